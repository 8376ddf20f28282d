"""The map in terminal cells, as it stands at one step."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from lpt.analysis.overview import Block
from lpt.graph import Graph
from lptviz.draw.map import captions
from lptviz.draw.map.layout import Box, Layout, Point, Wire
from lptviz.draw.map.view import SHARE_WIDTH, MapView
from lptviz.draw.palette import Palette

_FLOAT, _PENDING, _INTEGER = range(1, 4)
_DIRECTIONS = {(0, -1): "UP", (0, 1): "DOWN", (-1, 0): "LEFT", (1, 0): "RIGHT"}
_ICONS = {"input": "▽", "output": "□"}


def _joints() -> Iterator[tuple[frozenset[tuple[str, bool]], str]]:
    """Each box-drawing character by its arms, as Unicode names them: UP HEAVY AND RIGHT LIGHT."""
    both = {"VERTICAL": "UP DOWN", "HORIZONTAL": "LEFT RIGHT"}
    for char in map(chr, range(0x2500, 0x2580)):
        name, arms, is_heavy = unicodedata.name(char), set(), False
        if not any(word in name for word in ("DASH", "DOUBLE", "DIAGONAL")):
            for clause in name.split(" AND "):
                is_heavy = "HEAVY" in clause or (is_heavy and "LIGHT" not in clause)
                words = (arm for word in clause.split() for arm in both.get(word, word).split())
                arms |= {(arm, is_heavy) for arm in words if arm in _DIRECTIONS.values()}
            yield frozenset(arms), char


_JOINTS = dict(_joints())


class Moment(NamedTuple):
    """What changes on the map while its layout stays."""

    graph: Graph | None = None
    """The step to show; by default the end."""
    selected: Block | None = None
    mark: Callable[[Box], str] = lambda box: ""
    """A sign for a block without trouble of its own, such as one for a rule's matches."""


class _Painter:
    def __init__(self, view: MapView, palette: Palette, moment: Moment, lines: range) -> None:
        self._view, self._overview = view, view.overview
        self._palette, self._moment, self._lines = palette, moment, lines
        self._end = view.overview.end
        self._now = self._end if moment.graph is None else moment.graph
        self.cells: dict[Point, tuple[str, str]] = {}

    def _put(self, x: int, y: int, parts: list[tuple[str, str]]) -> None:
        for text, style in parts if y in self._lines else ():
            for char in text:
                for covered in range(cell_len(char)):
                    self.cells[x + covered, y] = "" if covered else char, style
                x += cell_len(char)

    def _state(self, wire: Wire) -> tuple[int, str | None]:
        for state, graph in ((_INTEGER, self._now), (_PENDING, self._end)):
            if codes := self._overview.codes_on(wire.edges, graph):
                return state, codes
        return _FLOAT, None

    def _wire_colour(self, state: int) -> str:
        palette = self._palette
        pending = palette.tint(palette.integer, 0.55)
        return {_FLOAT: palette.muted, _PENDING: pending, _INTEGER: palette.integer}[state]

    def wires(self, wires: list[Wire]) -> None:
        arms: dict[Point, dict[object, dict[str, int]]] = {}
        for wire in wires:
            state = self._state(wire)[0]
            for (x, y), end in pairwise(wire.points):
                dx, dy = (end[0] > x) - (end[0] < x), (end[1] > y) - (end[1] < y)
                while (x, y) != end:
                    for point, way in (((x, y), (dx, dy)), ((x + dx, y + dy), (-dx, -dy))):
                        net = arms.setdefault(point, {}).setdefault(wire.net, {})
                        net[_DIRECTIONS[way]] = max(net.get(_DIRECTIONS[way], 0), state)
                    x, y = x + dx, y + dy
        for (x, y), nets in arms.items():
            # Where two wires cross, the upright one stays whole.
            net = max(nets.values(), key=lambda each: ("UP" in each or "DOWN" in each, len(each)))
            state = max(net.values())
            net = net if len(net) > 1 else {"UP": state, "DOWN": state}
            char = _JOINTS[frozenset((arm, each > _FLOAT) for arm, each in net.items())]
            self._put(x, y, [(char, self._wire_colour(state))])

    def wire_labels(self, wires: list[Wire], width: int) -> None:
        """Beside a straight wire, where there is room and the tensor is not the one above."""
        last = ""
        for wire in sorted(wires, key=lambda wire: wire.points[1][1]):
            (x, _), (_, y), *_, (end, _) = wire.points
            text = captions.wire_text(wire.edges, self._state(wire)[1])
            needed = range(x + 1, x + len(text) + 3)
            is_free = needed.stop <= width and not any((each, y) in self.cells for each in needed)
            if x == end and text != last and is_free and sum(w.net == wire.net for w in wires) == 1:
                self._put(x + 2, y, [(last := text, self._palette.muted)])

    def _parts(self, box: Box, room: int, fill: str) -> list[tuple[str, str]]:
        block, palette = box.block, self._palette
        (title, detail, count), has_share, _ = self._view.face(block, room, box.height > 1)
        icon = _ICONS.get(block.kind) or ("▾" if box.height > 1 else "▸")
        parts = [] if block.kind == "node" else [(f" {icon}", palette.muted)]
        parts.append((f" {title}", f"bold {palette.text}" if block.children else palette.text))
        if count > 1:
            parts.append((f" ×{count}", f"bold {palette.focus}"))
        if detail:
            parts.append((f" {detail}", palette.muted))
        step = None if self._moment.graph is None else self._moment.graph.step
        if box.height == 1 and (signs := captions.signs(self._overview, box.last, step)):
            parts += [(" ", ""), *((sign, captions.colour_of(sign, palette)) for sign in signs)]
        if has_share:
            share = captions.share_text(self._view.share(box)).rjust(SHARE_WIDTH)
            parts.append((share, f"bold {palette.text}" if self._view.heat else palette.muted))
        if block is self._moment.selected:
            selected = f"bold reverse {palette.focus} on {palette.background}"
            return [(text, selected) for text, _ in (*parts, (" ", ""))]
        return [(text, f"{style} {fill}") for text, style in (*parts, (" ", ""))]

    def frame(self, box: Box) -> None:
        palette, right, bottom = self._palette, box.x + box.width - 1, box.y + box.height - 1
        is_selected = box.block is self._moment.selected
        colour = palette.focus if is_selected else palette.tint(palette.muted, 0.6)
        self._put(box.x, box.y, [(f"╭{'─' * (box.width - 2)}╮", colour)])
        self._put(box.x, bottom, [(f"╰{'─' * (box.width - 2)}╯", colour)])
        for y in range(max(box.y + 1, self._lines.start), min(bottom, self._lines.stop)):
            self.cells[box.x, y] = self.cells[right, y] = "│", colour

    def label(self, box: Box) -> None:
        if box.y not in self._lines:
            return
        if box.height > 1:
            wanted = self._view.face(box.block, box.width, True).width + 2
            stops = [x for x in range(box.x, box.x + box.width) if self.cells[x, box.y][0] != "─"]
            left, right = max(pairwise(stops), key=lambda gap: min(gap[1] - gap[0], wanted))
            self._put(left + 2, box.y, self._parts(box, right - left - 2, ""))
            return
        block, palette, overview = box.block, self._palette, self._overview
        fill = "" if block.kind in _ICONS else f"on {self._view.fill(box, palette)}"
        self._put(box.x, box.y, self._parts(box, box.width, fill))
        if overview.hazards.of(block):
            self._put(box.x - 1, box.y, [("!", f"bold reverse {palette.removed}")])
        elif mark := self._moment.mark(box):
            self._put(box.x - 2, box.y, [(mark, f"bold {palette.focus}")])
        elif overview.roots.of(block, box.shifts) and not overview.verdicts_in(block)["float"]:
            self._put(box.x - 2, box.y, [("✗", f"bold {palette.removed}")])


def paint(
    view: MapView, layout: Layout, palette: Palette, moment: Moment, columns: range, lines: range
) -> list[Text]:
    """The part of the map that lies in these columns and lines, which may be negative."""
    painter = _Painter(view, palette, moment, lines)
    boxes = [box for box in layout.boxes if box.y < lines.stop and box.y + box.height > lines.start]
    wires = [
        w for w in layout.wires if w.points[0][1] < lines.stop and w.points[-1][1] >= lines.start
    ]
    for box in boxes:
        if box.height > 1:
            painter.frame(box)
    painter.wires(wires)
    for box in boxes:
        painter.label(box)
    painter.wire_labels(wires, columns.stop)
    rows = ((painter.cells.get((x, y), (" ", "")) for x in columns) for y in lines)
    return [Text.assemble(*_runs(row), no_wrap=True) for row in rows]


def _runs(cells: Iterator[tuple[str, str]]) -> list[tuple[str, str]]:
    runs: list[tuple[str, str]] = []
    for char, style in cells:
        if runs and runs[-1][1] == style:
            runs[-1] = runs[-1][0] + char, style
        else:
            runs.append((char, style))
    return runs
