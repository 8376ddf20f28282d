"""Where the boxes and wires of scenes go, for a view that draws them itself.

Graphviz only places empty boxes, so the many scenes of a run that differ in nothing but names and
numbers share one layout.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from rich.cells import cell_len

from lptviz.draw.boxes import Box, Wire
from lptviz.draw.scene import Scene
from lptviz.export import dot, run_dot

_MARGIN = 8
_WIDTHS = {
    **dict.fromkeys(" .,:;/[]()ijltfrI|'!·-", 0.34),
    **dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZw&", 0.74),
    **dict.fromkeys("mMW@%…→", 1.0),
}
"""In em, a little more than Helvetica's."""

Point: TypeAlias = tuple[int, int]


class Layout(NamedTuple):
    """One side, in points from its top left."""

    size: Point
    centres: list[Point]
    wires: dict[tuple[int, int], list[tuple[list[Point], Point]]]
    """By the boxes at their ends: the spline of each, and the centre of its label."""


def layouts(
    scenes: Sequence[tuple[Scene, Callable[[Box], Point]]], label_width: Callable[[Wire], int]
) -> list[list[Layout]]:
    """For each side of each scene, which comes with its boxes' sizes. Graphviz runs once."""
    forms = [_form(*each, label_width) for each in scenes]
    unlike = dict(zip(forms, scenes, strict=True))
    source = "".join(dot.empty_boxes(*each, label_width) for each in unlike.values())
    plain = run_dot.render(source, "plain").decode() if scenes else ""
    placed = map(_read_layout, plain.replace("\r", "").replace("\\\n", "").split("\nstop\n"))
    found = {form: [next(placed) for _ in scene.sides] for form, (scene, _) in unlike.items()}
    return [found[form] for form in forms]


def _form(scene: Scene, size: Callable[[Box], Point], label_width: Callable[[Wire], int]) -> object:
    """All that the layout depends on."""
    numbers: dict[str, int] = {}
    return tuple(
        (
            side,
            numbers.setdefault(box.name, len(numbers)),
            box.row,
            box.is_context,
            size(box),
            *((numbers.setdefault(w.source, len(numbers)), label_width(w)) for w in box.inputs),
        )
        for side, boxes in enumerate(scene.sides)
        for box in boxes
    )


@lru_cache(4096)
def ems(text: str) -> float:
    """The width of a text, in units of its font's size."""
    return sum(
        _WIDTHS.get(char) or (0.58 if char.isascii() else 0.3 + 0.4 * cell_len(char))
        for char in text
    )


def _read_layout(plain: str) -> Layout:
    """From Graphviz's format `plain`, which is in inches from the bottom left."""
    (_, _, *size), *statements = map(str.split, plain.splitlines())
    width, height = (float(each) * dot.POINTS_PER_INCH for each in size)

    def point(x: str, y: str) -> Point:
        right, up = float(x) * dot.POINTS_PER_INCH, float(y) * dot.POINTS_PER_INCH
        return round(right) + _MARGIN, round(height - up) + _MARGIN

    centres = {}
    wires: dict[tuple[int, int], list[tuple[list[Point], Point]]] = {}
    for kind, name, *words in statements:
        if kind == "node" and "_" not in name:
            centres[int(name[1:])] = point(*words[:2])
        elif kind == "edge" and "invis" not in words[-2:]:
            numbers = words[2 : 2 + 2 * int(words[1])]
            path = list(map(point, numbers[::2], numbers[1::2]))
            ends = int(name[1:]), int(words[0][1:])
            wires.setdefault(ends, []).append((path, point(*words[-4:-2])))
    outer = round(width) + 2 * _MARGIN, round(height) + 2 * _MARGIN
    return Layout(outer, [centres[index] for index in sorted(centres)], wires)
