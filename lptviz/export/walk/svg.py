"""Scenes as SVG that the page's theme colours."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from lpt.analysis.diff import ADDED, CHANGED, REMOVED
from lpt.graph.types import is_code
from lptviz.draw.boxes import Box, Wire
from lptviz.draw.palette import LIGHT
from lptviz.draw.scene import FOCUS, REJECTED, SIDES, Scene
from lptviz.export import looks
from lptviz.export.layouts import Layout, Point, ems, layouts
from lptviz.export.walk.html_tree import Element, markup, tag

_MARKS = {REMOVED: "gone", ADDED: "new", CHANGED: "altered", REJECTED: "refused", FOCUS: "chosen"}
_INKS = {LIGHT.text: "", LIGHT.real: " soft", LIGHT.muted: " soft"}
_SMALLEST_TEXT = 10
_COLUMNS = 26
_LEADING = 1.25
_MARK_WIDTH = 16
_MARGIN = 8


def figures(scenes: Sequence[Scene]) -> list[Element]:
    """A figure for each scene, from one run of Graphviz."""
    lines = {
        box: looks.box_lines(box, _COLUMNS)
        for each in scenes
        for side in each.sides
        for box in side
    }
    sizes = {box: _size(box, its_lines) for box, its_lines in lines.items()}

    def figure(scene: Scene, placed: list[Layout]) -> Element:
        sides = []
        names = SIDES if len(scene.sides) > 1 else ("",)
        for name, boxes, layout in zip(names, scene.sides, placed, strict=True):
            drawn = zip(boxes, layout.centres, strict=True)
            shapes = [*_wires(boxes, layout), *(_box(b, at, sizes[b], lines[b]) for b, at in drawn)]
            width, height = layout.size
            svg = tag("svg", shapes, viewBox=f"0 0 {width} {height}")
            sides.append(tag("div", name and tag("h3", name), svg, style=f"--width:{width}"))
        caption = scene.note and tag("figcaption", scene.note)
        return tag("figure", tag("div.sides", sides, title="Enlarge"), caption)

    return list(
        map(figure, scenes, layouts([(each, sizes.__getitem__) for each in scenes], _label_width))
    )


def _rounded_up(points: float) -> int:
    """The next of a few widths, each an eighth above the last, so that more scenes are alike."""
    return math.ceil(1.125 ** math.ceil(math.log(points, 1.125)))


def _font(line: looks.Line) -> int:
    return max(round(line.size), _SMALLEST_TEXT)


def _size(box: Box, lines: list[looks.Line]) -> Point:
    widest = max(ems(line.text) * _font(line) * (1.1 if line.bold else 1) for line in lines)
    height = round(sum(map(_font, lines)) * _LEADING) + _MARGIN
    return _rounded_up(widest + _MARGIN + (_MARK_WIDTH if box.mark else 0) + 4), height


def _label_width(wire: Wire) -> int:
    return _rounded_up(ems(looks.wire_words(wire)) * _SMALLEST_TEXT + _MARGIN)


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


def _wires(boxes: list[Box], layout: Layout) -> Iterator[Element]:
    numbers = {box.name: index for index, box in enumerate(boxes)}
    routes = {ends: iter(each) for ends, each in layout.wires.items()}
    for index, box in enumerate(boxes):
        for wire in box.inputs:
            points, (x, y) = next(routes[numbers[wire.source], index])
            label = f'<text x="{x}" y="{y + 3}">{markup(looks.wire_words(wire))}</text>'
            classes = "wire codes" if is_code(wire.tensor.type) else "wire"
            yield Element(f'<g class="{classes}"><path d="{_arrow(points)}"/>{label}</g>')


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
