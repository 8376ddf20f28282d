"""The wires beside the rail's rows, as in `git log --graph`.

A value has one lane, however many nodes read it. A node is a heavy bar across its wires, so a chain
is one unbroken line. A wire that another crosses stays whole, so no two values seem to merge.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

from lpt.analysis.neighbours import is_constant
from lpt.graph import Graph, Tensor, Value
from lptviz.draw.rail.rows import RailRow

MAX_INPUTS = 32
"""Of a wider node's inputs, only those whose producers are in sight get wires."""

# By how the wire meets the node's line: at its left end, in its middle, at its right end.
_LIGHT = {"ends": "╰ ╯", "passes": "├ ┤"}
_HEAVY = {"ends": "┕┷┙", "passes": "┝╪┥", "starts": "┍┯┑"}
_ARROWS = {(True, False): "↑", (False, True): "↓", (True, True): "↕"}
_NODES = {(True, True): "┿", (True, False): "┷", (False, True): "┯", (False, False): "━"}
"""By whether a wire comes from straight above, and whether one leaves below."""


class LaneWire:
    __slots__ = ("first", "lane", "last", "value")

    def __init__(self, value: Tensor, first: int) -> None:
        self.value = value
        self.first = self.last = first
        """The rows between which it runs. Either may be one past the rows that were given."""
        self.lane: int | None = None

    @property
    def rows(self) -> int:
        """The rows that it takes, as a bit set in which row r is bit r + 1."""
        return (1 << self.last + 2) - (1 << self.first + 1)


class Cell(NamedTuple):
    glyph: str
    type: str
    """The element type, which gives it its colour."""


class Lanes:
    """Lays out `rows` in at most `most` lanes. The values in `kept` stay in the lanes given.

    A wire that finds no lane is not drawn: an arrow beside each of its ends says so.
    """

    def __init__(
        self, graph: Graph, rows: list[RailRow], most: int, kept: Mapping[Tensor, int]
    ) -> None:
        self._graph = graph
        self._rows = rows
        self._most = most
        self._wires: dict[Tensor, LaneWire] = {}
        self._reads: list[list[LaneWire]] = []
        self._taken = [0] * most
        self._trace()
        self._prolong(kept)
        for value, lane in kept.items():
            if value in self._wires and lane < most:
                self._place(self._wires[value], [lane], shares_row=True)
        for wire in self._wires.values():
            if wire.first < 0:
                self._place(wire, [])
        self._node_lanes = [self._place_node(index) for index in range(len(rows))]

    @property
    def by_value(self) -> dict[Tensor, int]:
        return {value: wire.lane for value, wire in self._wires.items() if wire.lane is not None}

    def _trace(self) -> None:
        wires = self._wires
        for index, row in enumerate(self._rows):
            inputs = row.inputs
            if len(inputs) > MAX_INPUTS:
                inputs = (*inputs[:MAX_INPUTS], *wires.keys() & inputs)
            reads = []
            for tensor in dict.fromkeys(inputs):
                if type(tensor) is Value and tensor.constant is None:
                    if not is_constant(row.node):
                        reads.append(wires.setdefault(tensor, LaneWire(tensor, -1)))
                elif tensor in wires and self._rows[wires[tensor].first].place[0] == row.place[0]:
                    reads.append(wires[tensor])
            for wire in reads:
                wire.last = index
            self._reads.append(reads)
            wires.update((value, LaneWire(value, index)) for value in self._given(index))

    def _prolong(self, kept: Mapping[Tensor, int]) -> None:
        """Let the wires that are read further down run on, the kept ones among them."""
        graph, wires = self._graph, self._wires
        shown = {node for row in self._rows for node in row.nodes}
        top = min((graph.position(node) for node in shown if not is_constant(node)), default=())
        for value in [*wires, *(value for value in kept if value not in wires)]:
            if value.constant or (value not in wires and graph.position(graph.source(value)) > top):
                continue
            if any(
                graph.position(consumer) > top
                and consumer not in shown
                and not is_constant(consumer)
                for consumer in graph.consumers(value)
            ):
                wires.setdefault(value, LaneWire(value, -1)).last = len(self._rows)

    def _place(self, wire: LaneWire, preferred: list[int], shares_row: bool = False) -> None:
        """Give a wire a lane. With `shares_row`, it may start on the row where another ends."""
        if wire.lane is not None:
            return
        rows = wire.rows
        if wire.first == wire.last:
            rows |= rows << 1  # A gap shows that nothing reads it.
        below = rows & (rows - 1) if shares_row else rows
        choices = [*((lane, below) for lane in preferred), *((n, rows) for n in range(self._most))]
        for lane, needed in choices:
            if not self._taken[lane] & needed:
                self._taken[lane] |= rows
                wire.lane = lane
                return

    def _outputs(self, index: int) -> list[LaneWire]:
        return [self._wires[value] for value in self._given(index)]

    def _given(self, index: int) -> list[Value]:
        """The outputs that get wires: the first, and the others that are read."""
        outputs = self._rows[index].node.outputs[:MAX_INPUTS]
        return [*outputs[:1], *(each for each in outputs[1:] if any(self._graph.consumers(each)))]

    def _place_node(self, index: int) -> int:
        """A node stands in the lane of its first output, straight below an input if it can."""
        reads, outputs = self._reads[index], self._outputs(index)
        ending = sorted(w.lane for w in reads if w.last == index and w.lane is not None)
        free = [lane for lane in range(self._most) if not self._taken[lane] >> index + 1 & 1]
        preferred = [0, *ending] if len(ending) + len(free) == self._most else ending
        for wire in outputs:
            is_first = wire is outputs[0]
            self._place(wire, preferred if is_first else [], is_first)
        if outputs and outputs[0].lane is not None:
            return outputs[0].lane
        if outputs:
            return self._most
        lane = (ending or free or [self._most])[0]
        if lane < self._most:
            self._taken[lane] |= 1 << index + 1
        return lane

    def draw(self, index: int) -> list[Cell]:
        """The cells of one row, two for each lane."""
        node, own = self._rows[index].node, self._node_lanes[index]
        reads, outputs = self._reads[index], self._outputs(index)
        cells = {
            2 * wire.lane: Cell("│", wire.value.type)
            for wire in self._wires.values()
            if wire.lane is not None and wire.first < index < wire.last
        }
        meets = [(wire, "ends" if wire.last == index else "passes") for wire in reads]
        meets += [(wire, "starts") for wire in outputs[1:]]
        joints = sorted(
            (2 * wire.lane, way, wire.value.type) for wire, way in meets if wire.lane is not None
        )
        element_type = (node.outputs or node.inputs or (Value("", None),))[0].type
        for side in ([j for j in joints if j[0] < 2 * own], [j for j in joints if j[0] > 2 * own]):
            if side:
                _draw_side(cells, 2 * own, side, element_type)
        comes = any(wire.lane == own for wire in reads)
        leaves = any(wire.lane == own and wire.last > index for wire in outputs)
        cells[2 * own] = Cell(_NODES[comes, leaves], element_type)
        lacking = [any(wire.lane is None for wire in wires) for wires in (reads, outputs)]
        if arrow := _ARROWS.get((lacking[0], lacking[1])):
            cells[next(x for x in count(2 * own + 1, 2) if x not in cells)] = Cell(arrow, "")
        return [cells.get(x, Cell(" ", "")) for x in range(max(cells) + 1)]


def _draw_side(
    cells: dict[int, Cell], node_x: int, joints: list[tuple[int, str, str]], node_type: str
) -> None:
    is_bar = len(joints) > 1 or joints[0][1] == "starts"
    left, right = min(node_x, joints[0][0]), max(node_x, joints[-1][0])
    line = Cell("━", node_type) if is_bar else Cell("─", joints[0][2])
    for x in range(left, right):
        cells.setdefault(x, line)
    for x, way, element_type in joints:
        glyphs = (_HEAVY if is_bar else _LIGHT)[way]
        cells[x] = Cell(glyphs[(x > left) + (x == right)], element_type)
