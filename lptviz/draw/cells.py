"""A scene as boxes and wires in terminal cells."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from lpt.graph.types import is_code
from lptviz.draw import contents
from lptviz.draw.boxes import Box
from lptviz.draw.contents import FORMS, Form, Inside, Line
from lptviz.draw.layout import GUTTER, Net, Slot, arrange, route, wires_by_value
from lptviz.draw.palette import Palette
from lptviz.draw.scene import Scene

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_JOINTS = " │││─╯╮┤─╰╭├─┴┬┼"
"""Indexed by the directions in which a wire leaves the cell."""


class Drawing(NamedTuple):
    lines: list[Text]
    areas: list[tuple[range, range, str]]
    """The columns, the lines and the node's name of each box."""

    def name_at(self, x: int, y: int) -> str | None:
        return next((name for xs, ys, name in self.areas if x in xs and y in ys), None)


def draw(scene: Scene, width: int, height: int, palette: Palette) -> list[Drawing]:
    """One drawing for each side, in the fullest form that fits, or else in the most compact."""
    for form in FORMS:
        sides = _kept(scene, form)
        if form is FORMS[-1] or _least_height(sides, form) <= height:
            plan = _Plan(sides, form, width)
            if plan.height <= height and plan.width <= width:
                break
    drawings = [_Painter(palette).paint(plan, side) for side in range(len(scene.sides))]
    for drawing in drawings:
        for line in drawing.lines:
            line.truncate(width, overflow="ellipsis")
    return drawings


def _kept(scene: Scene, form: Form) -> Sequence[list[Box]]:
    if form.keeps == "all":
        return scene.sides
    subject = [box for side in scene.sides for box in side if not box.is_context]
    kept = {box.name for box in subject}
    if form.keeps == "operands":
        # A box shows all of its operands or none, and then so does its other version.
        partly = {box.name for box in subject if len({w.source in kept for w in box.inputs}) > 1}
        kept |= {wire.source for box in subject if box.name in partly for wire in box.inputs}
    return [
        [
            box._replace(inputs=tuple(wire for wire in box.inputs if wire.source in kept))
            for box in side
            if box.name in kept
        ]
        for side in scene.sides
    ]


def _least_height(sides: Sequence[list[Box]], form: Form) -> int:
    rows = {box.row: contents.LEAST_HEIGHTS[form.fullness(box)] for side in sides for box in side}
    return sum(rows.values())


class _Plan:
    """A scene laid out in one form. Each row begins on the same line in every side."""

    def __init__(self, sides: Sequence[list[Box]], form: Form, width: int) -> None:
        self.form = form
        self.rows = arrange(
            sides, lambda box: contents.wanted_width(box, form.fullness(box)), form.beside, width
        )
        ends = (slot.x + slot.width for side in self.rows for row in side for slot in row)
        self.width = max(ends, default=0)
        self.channels = [
            [route(above, below, wires_by_value(side)) for above, below in pairwise([*rows, []])]
            for side, rows in zip(sides, self.rows, strict=True)
        ]
        self.insides: dict[Slot, Inside] = {}
        self.tops, self.bottoms, self.height = [], [], 0
        below_context = False
        for index, row in enumerate(zip(*self.rows, strict=True)):
            slots = [slot for side in row for slot in side]
            if index:
                nets = [net for channels in self.channels for net in channels[index - 1]]
                tracks = max((n.track + 1 for n in nets if n.track is not None), default=0)
                arrows = any(s.box and s.takes and self.is_flat(s.box) for s in slots)
                # Right below the context, a box without wires would seem to read it.
                apart = below_context and any(s.box and not s.takes for s in slots)
                self.height += max(tracks + arrows, apart)
            below_context = any(slot.box and slot.box.is_context for slot in slots)
            self.tops.append(self.height)
            self.height += max(map(self._fill, slots), default=0)
            self.bottoms.append(self.height)

    def is_flat(self, box: Box) -> bool:
        return self.form.fullness(box) == "flat"

    def _fill(self, slot: Slot) -> int:
        if not slot.box:
            return 0
        fullness = self.form.fullness(slot.box)
        self.insides[slot] = contents.inside(
            slot.box, fullness, slot.width - 2 * contents.padding(fullness)
        )
        return self.height_of(slot)

    def height_of(self, slot: Slot) -> int:
        if not slot.box:
            return 0
        return len(self.insides[slot].lines) + (0 if self.is_flat(slot.box) else 2)


class _Painter:
    def __init__(self, palette: Palette) -> None:
        self._palette = palette
        self._cells: dict[tuple[int, int], tuple[str, str]] = {}
        """By line and column: a piece of text, which may be many cells wide, and its style."""

    def paint(self, plan: _Plan, side: int) -> Drawing:
        rows, areas = plan.rows[side], []
        for row, top in zip(rows, plan.tops, strict=True):
            for slot in row:
                if slot.box:
                    lines = plan.insides[slot].lines
                    self._box(slot.box, slot, top, lines, plan.is_flat(slot.box))
                    columns = range(slot.x - GUTTER, slot.x + slot.width)
                    areas.append((columns, range(top, top + plan.height_of(slot)), slot.box.name))
        for index, nets in enumerate(plan.channels[side]):
            for net in nets:
                self._net(plan, net, index, rows[index], rows[index + 1])
        for row, top in zip(rows, plan.tops, strict=True):
            for slot in row:
                if slot.box and (kind := plan.insides[slot].on_border):
                    self._type_on_border(kind, slot, top + plan.height_of(slot) - 1)
        return Drawing(self._lines(plan.height), areas)

    def _type_on_border(self, kind: str, slot: Slot, y: int) -> None:
        """As far right as the wires that leave the box allow."""
        for left in range(slot.x + slot.width - len(kind) - 3, slot.x, -1):
            if all(self._cells[y, x][0] != "┬" for x in range(left, left + len(kind) + 2)):
                for x, char in enumerate(f" {kind} ", left):
                    self._cells[y, x] = char, self._type_style(kind)
                return

    def _box(self, box: Box, slot: Slot, top: int, lines: list[Line], flat: bool) -> None:
        palette, cells, left, right = self._palette, self._cells, slot.x, slot.x + slot.width - 1
        edge = palette.integer if box.on_codes else palette.real
        edge = palette.of_mark(box.mark) if box.mark else palette.muted if box.is_context else edge
        text = palette.muted if box.is_context else palette.text
        styles = {
            "op": text if box.is_context else f"bold {palette.integer if box.on_codes else text}",
            "plain": text,
            "muted": palette.muted,
            "type": self._type_style(
                "i8" if box.operands else box.output.type if box.output else ""
            ),
        }
        across, upright = ("╌", "╎") if box.is_context else ("─", "│")
        sides = ("()" if box.is_context else "[]") if flat else upright * 2
        if not flat:
            for y, corners in ((top, "╭╮"), (top + len(lines) + 1, "╰╯")):
                for x, char in enumerate(across * (slot.width - 2), left + 1):
                    cells[y, x] = char, edge
                cells[y, left], cells[y, right] = (corners[0], edge), (corners[1], edge)
            top += 1
        if box.mark:
            cells[top, left - GUTTER] = box.mark, f"bold {edge}"
        for y, line in enumerate(lines, top):
            cells[y, left], cells[y, right] = (sides[0], edge), (sides[1], edge)
            x = left + (1 if flat else 2)
            for piece, role in line:
                if cell_len(piece):
                    cells[y, x] = piece, styles[role]
                    x += cell_len(piece)

    def _type_style(self, element_type: str) -> str:
        return f"bold {self._palette.integer}" if is_code(element_type) else self._palette.real

    def _net(self, plan: _Plan, net: Net, row: int, above: list[Slot], below: list[Slot]) -> None:
        cells, style = self._cells, self._palette.of_type(net.wire.tensor.type)
        source = _slot_at(above, net.top)
        start = plan.tops[row] + plan.height_of(source)
        if source.box and not plan.is_flat(source.box):
            cells[start - 1, net.top] = "┬", cells[start - 1, net.top][1]
        turn = plan.bottoms[row] + (net.track or 0)
        ends = {} if net.lane is None else {net.lane: plan.tops[row + 1]}
        for x, label in net.pins:
            target = _slot_at(below, x).box
            ends[x] = plan.tops[row + 1] - bool(target and plan.is_flat(target))
            for offset, char in enumerate(f"▼{label}"):
                cells[ends[x], x + offset] = char, style
        for y in range(start, turn):
            cells[y, net.top] = "│", style
        for x, end in ends.items():
            for y in range(turn, end):
                cells[y, x] = "│", style
        if net.track is not None:
            left, right = min(net.columns), max(net.columns)
            for x in range(left, right + 1):
                joint = _UP * (x == net.top) | _DOWN * (x in ends)
                # Another value's wire is crossed without a joint: the upright one stays whole.
                if joint or (turn, x) not in cells:
                    joint |= _LEFT * (x > left) | _RIGHT * (x < right)
                    cells[turn, x] = _JOINTS[joint], style

    def _lines(self, height: int) -> list[Text]:
        lines: list[list[tuple[str, str]]] = [[] for _ in range(height)]
        ends = [0] * height
        for (y, x), (piece, style) in sorted(self._cells.items()):
            line, gap = lines[y], " " * (x - ends[y])
            ends[y] = x + cell_len(piece)
            if line and line[-1][1] == style:
                line[-1] = line[-1][0] + gap + piece, style
            else:
                line.append((gap + piece, style))
        return [Text.assemble(*line, no_wrap=True) for line in lines]


def _slot_at(row: list[Slot], x: int) -> Slot:
    return next(slot for slot in row if slot.x <= x < slot.x + slot.width)
