"""Scenes as SVG that the page's theme colours.

Graphviz only places empty boxes, so the many scenes of a run that differ in nothing but names and
numbers share one layout.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from rich.cells import cell_len

from lpt.analysis.diff import ADDED, CHANGED, REMOVED
from lpt.graph.types import is_code
from lptviz.draw.boxes import Box, Wire
from lptviz.draw.palette import LIGHT
from lptviz.draw.scene import FOCUS, REJECTED, SIDES, Scene
from lptviz.export import dot, looks, run_dot
from lptviz.export.walk.html_tree import Element, markup, tag

_MARKS = {REMOVED: "gone", ADDED: "new", CHANGED: "altered", REJECTED: "refused", FOCUS: "chosen"}
_INKS = {LIGHT.text: "", LIGHT.real: " soft", LIGHT.muted: " soft"}
_SMALLEST_TEXT = 10
_COLUMNS = 26
_LEADING = 1.25
_MARK_WIDTH = 16
_MARGIN = 8
_WIDTHS = {
    **dict.fromkeys(" .,:;/[]()ijltfrI|'!·-", 0.34),
    **dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZw&", 0.74),
    **dict.fromkeys("mMW@%…→", 1.0),
}
"""In em, a little more than Helvetica's. The style sheet scales any other font to match."""

Point: TypeAlias = tuple[int, int]


class _Layout(NamedTuple):
    """One side, in points from its top left."""

    size: Point
    centres: list[Point]
    wires: dict[tuple[int, int], list[tuple[str, Point]]]
    """By the boxes at their ends: the path of each, and the centre of its label."""


def figures(scenes: Sequence[Scene]) -> list[Element]:
    """A figure for each scene, from one run of Graphviz."""
    lines = {
        box: looks.box_lines(box, _COLUMNS)
        for each in scenes
        for side in each.sides
        for box in side
    }
    sizes = {box: _size(box, its_lines) for box, its_lines in lines.items()}
    forms = [_form(scene, sizes) for scene in scenes]
    unlike = dict(zip(forms, scenes, strict=True))
    source = "".join(
        dot.empty_boxes(each, sizes.__getitem__, _label_width) for each in unlike.values()
    )
    plain = run_dot.render(source, "plain").decode() if scenes else ""
    placed = map(_read_layout, plain.replace("\r", "").replace("\\\n", "").split("\nstop\n"))
    layouts = {form: [next(placed) for _ in scene.sides] for form, scene in unlike.items()}

    def figure(scene: Scene, form: object) -> Element:
        sides = []
        names = SIDES if len(scene.sides) > 1 else ("",)
        for name, boxes, layout in zip(names, scene.sides, layouts[form], strict=True):
            drawn = zip(boxes, layout.centres, strict=True)
            shapes = [*_wires(boxes, layout), *(_box(b, at, sizes[b], lines[b]) for b, at in drawn)]
            width, height = layout.size
            svg = tag("svg", shapes, viewBox=f"0 0 {width} {height}")
            sides.append(tag("div", name and tag("h3", name), svg, style=f"--width:{width}"))
        caption = scene.note and tag("figcaption", scene.note)
        return tag("figure", tag("div.sides", sides, title="Enlarge"), caption)

    return list(map(figure, scenes, forms))


def _form(scene: Scene, sizes: dict[Box, Point]) -> object:
    """All that the layout depends on."""
    numbers: dict[str, int] = {}
    return tuple(
        (
            side,
            numbers.setdefault(box.name, len(numbers)),
            box.row,
            box.is_context,
            sizes[box],
            *((numbers.setdefault(w.source, len(numbers)), _label_width(w)) for w in box.inputs),
        )
        for side, boxes in enumerate(scene.sides)
        for box in boxes
    )


@lru_cache(4096)
def _ems(text: str) -> float:
    return sum(
        _WIDTHS.get(char) or (0.58 if char.isascii() else 0.3 + 0.4 * cell_len(char))
        for char in text
    )


def _rounded_up(points: float) -> int:
    """The next of a few widths, each an eighth above the last, so that more scenes are alike."""
    return math.ceil(1.125 ** math.ceil(math.log(points, 1.125)))


def _font(line: looks.Line) -> int:
    return max(line.size, _SMALLEST_TEXT)


def _size(box: Box, lines: list[looks.Line]) -> Point:
    widest = max(_ems(line.text) * _font(line) * (1.1 if line.bold else 1) for line in lines)
    height = round(sum(map(_font, lines)) * _LEADING) + _MARGIN
    return _rounded_up(widest + _MARGIN + (_MARK_WIDTH if box.mark else 0) + 4), height


def _label_width(wire: Wire) -> int:
    return _rounded_up(_ems(looks.wire_words(wire)) * _SMALLEST_TEXT + _MARGIN)


def _read_layout(plain: str) -> _Layout:
    """From Graphviz's format `plain`, which is in inches from the bottom left."""
    (_, _, *size), *statements = map(str.split, plain.splitlines())
    width, height = (float(each) * dot.POINTS_PER_INCH for each in size)

    def point(x: str, y: str) -> Point:
        right, up = float(x) * dot.POINTS_PER_INCH, float(y) * dot.POINTS_PER_INCH
        return round(right) + _MARGIN, round(height - up) + _MARGIN

    centres = {}
    wires: dict[tuple[int, int], list[tuple[str, Point]]] = {}
    for kind, name, *words in statements:
        if kind == "node" and "_" not in name:
            centres[int(name[1:])] = point(*words[:2])
        elif kind == "edge" and "invis" not in words[-2:]:
            numbers = words[2 : 2 + 2 * int(words[1])]
            path = _arrow(list(map(point, numbers[::2], numbers[1::2])))
            ends = int(name[1:]), int(words[0][1:])
            wires.setdefault(ends, []).append((path, point(*words[-4:-2])))
    outer = round(width) + 2 * _MARGIN, round(height) + 2 * _MARGIN
    return _Layout(outer, [centres[index] for index in sorted(centres)], wires)


def _arrow(points: list[Point]) -> str:
    """A spline with an open head."""
    first, *rest = (f"{x} {y}" for x, y in points)
    x, y = points[-1]
    before = next((each for each in reversed(points) if math.dist(each, (x, y)) > 3), (x, y - 1))
    back = math.atan2(before[1] - y, before[0] - x)
    left, right = (
        f"{x + 6 * math.cos(back + turn):.0f} {y + 6 * math.sin(back + turn):.0f}"
        for turn in (-0.55, 0.55)
    )
    return f"M{first}C{' '.join(rest)}M{left} {rest[-1]} {right}"


def _wires(boxes: list[Box], layout: _Layout) -> Iterator[Element]:
    numbers = {box.name: index for index, box in enumerate(boxes)}
    routes = {ends: iter(each) for ends, each in layout.wires.items()}
    for index, box in enumerate(boxes):
        for wire in box.inputs:
            path, (x, y) = next(routes[numbers[wire.source], index])
            label = f'<text x="{x}" y="{y + 3}">{markup(looks.wire_words(wire))}</text>'
            classes = "wire codes" if is_code(wire.tensor.type) else "wire"
            yield Element(f'<g class="{classes}"><path d="{path}"/>{label}</g>')


def _box(box: Box, centre: Point, size: Point, lines: list[looks.Line]) -> Element:
    (x, y), (width, height) = centre, size
    left, top = x - width // 2, y - height // 2
    look = _MARKS.get(box.mark) or ("context" if box.is_context else "plain")
    parts = [
        f'<g class="box {look}{" codes" if box.on_codes else ""}">',
        f'<rect x="{left}" y="{top}" width="{width}" height="{height}" rx="9"/>',
    ]
    if box.mark:
        parts.append(f'<text class="mark" x="{left + 12}" y="{y + 5}">{markup(box.mark)}</text>')
        x += _MARK_WIDTH // 2
    baseline = top + 0.5
    for line in lines:
        baseline += _font(line) * _LEADING
        start = f'text class="s{_font(line)}{_INKS[line.colour]}" x="{x}" y="{baseline:.0f}"'
        parts.append(f"<{start}>{markup(line.text)}</text>")
    return Element("".join([*parts, "</g>"]))
