"""Where the map's boxes, frames and wires go in a grid of cells. It is the same at every step.

The children of a block stand in rows. An open child is a frame around a layout of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from lpt.analysis.overview import Block, Edge, Overview
from lptviz.draw.geometry import spread, tracks
from lptviz.draw.map.captions import example

Point: TypeAlias = tuple[int, int]
Links: TypeAlias = dict[int, list[Edge]]
"""The edges that enter a block, by a number for their source."""
Width: TypeAlias = Callable[[Block, int, bool], int]
"""How wide a block's caption is, given the most that it may take and whether it is open."""

_GAP = 3
_FRAME_PADDING = 3
_NARROWEST_BOX = 13
_MAX_PORTS = 10
"""Wires from further sources outside a block share the last one's way in."""


class Box(NamedTuple):
    block: Block
    x: int
    y: int
    width: int
    height: int = 1
    """More than 1 for the frame of an open block."""
    shifts: tuple[int, ...] = (0,)
    """Inside a repeat it stands for its like in each member, which lie so many leaves behind."""

    @property
    def last(self) -> Block:
        """Of all that it stands for, the one that the steps reach last."""
        return example(self.block).shifted(self.shifts[-1] + self.block.shifts[-1])


class Wire(NamedTuple):
    edges: list[Edge]
    points: list[Point]
    net: object
    """Equal for wires that may join. Others only cross."""


class Layout(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    wires: list[Wire]
    ports: dict[int, int]
    """For each source outside, the column at which its wire comes in from above."""
    exit: int
    """The column at which a wire leaves below."""


class _Cell:
    """A place in a row: a box, or one column through which a source's wire passes."""

    def __init__(self, source: int, links: Links, block: Block | None = None, width: int = 1):
        self.source, self.links, self.block, self.width = source, links, block, width
        self.inner: Layout | None = None
        self.x = 0

    @property
    def centre(self) -> int:
        return self.x + self.width // 2

    @property
    def inset(self) -> int:
        return self.x + (self.width - self.inner.width) // 2 if self.inner else self.x

    @property
    def outlet(self) -> int:
        return self.inset + self.inner.exit if self.inner else self.centre

    def ports_of(self, source: int) -> set[int]:
        """The columns of an open block's own layout at which a source's wire comes in."""
        ports = self.inner.ports if self.inner else {}
        return {ports.get(~e.source, ports[min(ports)]) for e in self.links[source] if ports}

    def inlet(self, source: int) -> int:
        return min((self.inset + port for port in self.ports_of(source)), default=self.centre)

    @property
    def height(self) -> int:
        return self.inner.height + 2 if self.inner else 1


def members(block: Block, is_root: bool) -> list[Block]:
    """What a block shows when it is open. In a frame, a repeat shows one member's insides."""
    return list(block.children if is_root else example(block).children)


def links_between(overview: Overview, blocks: list[Block]) -> list[Links]:
    """What enters each of some neighbours. A source is one's index, or negative if outside."""
    owner = {leaf: n for n, block in enumerate(blocks) for leaf in range(block.start, block.stop)}
    found: list[Links] = []
    for block in blocks:
        found.append({})
        for edges in overview.skeleton.edges[block.start : block.stop]:
            for edge in edges:
                if edge.source < block.start:
                    found[-1].setdefault(owner.get(edge.source, ~edge.source), []).append(edge)
    return found


class Planner:
    """Lays out blocks, and remembers what does not depend on which are open."""

    def __init__(self, overview: Overview, width_of: Width) -> None:
        self._overview, self._width_of = overview, width_of
        self._links: dict[tuple[Block, bool], list[Links]] = {}

    def lay_out(
        self, block: Block, opened: Container[Block], room: int, root: bool = True
    ) -> Layout:
        blocks = members(block, root)
        if (block, root) not in self._links:
            self._links[block, root] = _with_few_ports(links_between(self._overview, blocks))
        rows = self._rows(blocks, self._links[block, root], opened, room)
        if block.parent and (edges := self._leaving(blocks)):
            rows.append([_Cell(len(blocks), edges)])
        rows = _with_lanes(rows)
        _place(rows, room)
        return _assembled(rows)

    def _leaving(self, blocks: list[Block]) -> Links:
        stop, leaving = blocks[-1].stop, self._overview.leaving
        found = {n: leaving(block, stop) for n, block in enumerate(blocks)}
        return {source: edges for source, edges in found.items() if edges}

    def _rows(
        self, blocks: list[Block], links: list[Links], opened: Container[Block], room: int
    ) -> list[list[_Cell]]:
        outside = sorted({source for each in links for source in each if source < 0}, reverse=True)
        last_use = {source: index for index, each in enumerate(links) for source in each}
        rank = dict.fromkeys(outside, -1)
        ranks: list[list[int]] = []
        for index, block in enumerate(blocks):
            row = max((rank[source] + 1 for source in links[index]), default=0)
            most = 1 if block in opened else max(1, room // (_NARROWEST_BOX + _GAP))
            while row < len(ranks) and (len(ranks[row]) >= most or blocks[ranks[row][0]] in opened):
                row += 1
            ranks += [[] for _ in range(row + 1 - len(ranks))]
            ranks[row].append(index)
            rank[index] = row
        ends = {
            source: max(rank[n] for n, each in enumerate(links) if source in each)
            for source in last_use
        }
        rows = [[_Cell(source, {}) for source in outside]] if outside else []
        for row, indices in enumerate(ranks):
            lanes = sum(rank[source] < row < end for source, end in ends.items())
            share = (room - 2 * _GAP * min(lanes, 2) - lanes) // len(indices) - _GAP
            rows.append([self._cell(n, blocks[n], links[n], opened, share) for n in indices])
        return rows

    def _cell(
        self, index: int, block: Block, links: Links, opened: Container[Block], room: int
    ) -> _Cell:
        width = self._width_of(block, max(room, _NARROWEST_BOX - _GAP), block in opened)
        cell = _Cell(index, links, block, width)
        if block in opened:
            cell.inner = inner = self.lay_out(block, opened, room - 2 * _FRAME_PADDING, root=False)
            # The title stands on the frame's top, to the left of the wires that come in.
            margin = width + 3 - min(inner.ports.values(), default=inner.width)
            margin = max(_FRAME_PADDING, min(margin, (room - inner.width) // 2))
            cell.width = inner.width + 2 * margin
        return cell


def _with_few_ports(links: list[Links]) -> list[Links]:
    outside = sorted({source for each in links for source in each if source < 0}, reverse=True)
    merged = dict.fromkeys(outside[_MAX_PORTS:], outside[:_MAX_PORTS][-1] if outside else 0)
    for each in links:
        for source in merged.keys() & each.keys():
            each.setdefault(merged[source], []).extend(each.pop(source))
    return links


def _with_lanes(rows: list[list[_Cell]]) -> list[list[_Cell]]:
    """Each row also gets a cell for each wire that passes it, and its order from left to right."""
    wanted: Links = {}
    for row in reversed(rows):
        boxes = list(row)
        for cell in boxes:
            wanted.pop(cell.source, None)
        row += [_Cell(source, {source: edges}) for source, edges in wanted.items()]
        for source, edges in (link for cell in boxes for link in cell.links.items()):
            wanted[source] = wanted.get(source, []) + edges
    pairs = list(pairwise(rows))
    for is_last in (False, True):
        for above, row in pairs:
            places = {cell.source: place for place, cell in enumerate(above)}
            row.sort(key=lambda cell: _mean([places[each] for each in cell.links] or [len(above)]))
        for row, below in () if is_last else reversed(pairs):
            _sort_by_consumers(row, below)
    return rows


def _sort_by_consumers(row: list[_Cell], below: list[_Cell]) -> None:
    places: dict[int, list[float]] = {}
    for place, cell in enumerate(below):
        for source in cell.links:
            ports = cell.ports_of(source)
            places.setdefault(source, []).append(place + min(ports, default=0) / cell.width)
    row.sort(key=lambda cell: _mean(places.get(cell.source, [len(below)])))


def _mean(numbers: Sequence[float]) -> float:
    return sum(numbers) / len(numbers)


def _place(rows: list[list[_Cell]], room: int) -> None:
    """Stand each cell below its sources, and a lone join on the axis. Lanes end up straight."""
    lanes: dict[int, list[int]] = {}
    inlets: dict[int, float] = {}
    for _ in range(4):
        outermost = {source: max(columns, key=abs) for source, columns in lanes.items()}
        lanes, outlets = {}, dict[int, int]()
        for row in rows:
            is_alone = sum(cell.block is not None for cell in row) <= 1
            wishes = [
                outermost.get(cell.source, outlets[cell.source])
                if _is_lane(cell)
                else _wish(cell, outlets, is_alone)
                if cell.links
                else inlets.get(cell.source, 0)
                for cell in row
            ]
            weights = [0.01 if _is_lane(cell) else 1.0 for cell in row]
            lefts = spread(
                [cell.width for cell in row], wishes, _GAP, weights, -room // 2, room // 2
            )
            for cell, x in zip(row, lefts, strict=True):
                cell.x = x
                if _is_lane(cell):
                    lanes.setdefault(cell.source, []).append(x)
            outlets = {cell.source: cell.outlet for cell in row}
        below = rows[1] if len(rows) > 1 and len(rows[0]) > 1 else []
        for source in {source for cell in below for source in cell.links}:
            inlets[source] = _mean([cell.inlet(source) for cell in below if source in cell.links])
    left = min(cell.x for row in rows for cell in row)
    for cell in (cell for row in rows for cell in row):
        cell.x -= left


def _wish(cell: _Cell, outlets: dict[int, int], is_alone: bool) -> float:
    """Where a box would have its centre."""
    if is_alone and len(cell.links) > 1:
        return 0
    if cell.inner and len(cell.inner.ports) == 1:
        (port,), (source, *_) = cell.inner.ports.values(), cell.links
        return outlets[source] + cell.centre - cell.inset - port
    return _mean([outlets[source] for source in cell.links])


def _is_lane(cell: _Cell) -> bool:
    return cell.source in cell.links


def _pins(cell: _Cell, outlets: dict[int, int]) -> Iterator[tuple[int, int]]:
    """The column at which each source's wire enters a cell: straight down, where it can."""
    taken = set(outlets.values()) if cell.block else set()
    inside = range(cell.x + 1, cell.x + cell.width - 1) if cell.block else [cell.x]
    for source in cell.links:
        top = outlets[source]
        if ports := cell.ports_of(source):
            yield from ((source, cell.inset + column) for column in ports)
        elif top in inside and (len(cell.links) > 1 or abs(top - cell.centre) <= 2):
            yield source, top
        else:
            wish = cell.centre
            if len(cell.links) > 1:
                wish = min(max(top, cell.x + 2), cell.x + cell.width - 3)
            column = min(inside, key=lambda x: (bool(taken & {x - 1, x, x + 1}), abs(x - wish)))
            taken.add(column)
            yield source, column


def _assembled(rows: list[list[_Cell]]) -> Layout:
    boxes: list[Box] = []
    wires: list[Wire] = []
    y, starts = -1 if rows[0][0].block is None else 0, dict[int, Point]()
    level = object()
    for row in rows:
        if starts:
            outlets = {source: x for source, (x, _) in starts.items()}
            pins = [(cell, *pin) for cell in row for pin in _pins(cell, outlets)]
            ends = {source: [x for _, other, x in pins if other == source] for source in starts}
            track = dict(zip(starts, tracks([(outlets[s], ends[s]) for s in starts]), strict=True))
            channel, y = y, y + 1 + max(each or 0 for each in track.values())
            for cell, source, x in pins:
                turn = channel + (track[source] or 0)
                points = [starts[source], (outlets[source], turn), (x, turn), (x, y)]
                wires.append(Wire(cell.links[source], points, (level, source)))
        for cell in row:
            if cell.block:
                boxes.append(Box(cell.block, cell.x, y, cell.width, cell.height))
            if cell.block and (inner := cell.inner):
                dx, dy = cell.inset, y + 1
                for box in inner.boxes:
                    shifts = tuple(a + b for a in cell.block.shifts for b in box.shifts)
                    boxes.append(box._replace(x=box.x + dx, y=box.y + dy, shifts=shifts))
                for wire in inner.wires:
                    wires.append(wire._replace(points=[(a + dx, b + dy) for a, b in wire.points]))
        starts = {cell.source: (cell.outlet, y + cell.height - 1) for cell in row}
        y += max(cell.height for cell in row)
    width = max(cell.x + cell.width for row in rows for cell in row)
    ports = {cell.source: cell.x for cell in rows[0] if cell.source < 0}
    height = y - (rows[-1][0].block is None)
    return Layout(width, height, boxes, wires, ports, rows[-1][0].outlet)
