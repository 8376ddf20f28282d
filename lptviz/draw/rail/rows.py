"""Which rows the rail has. They are found near a place, never counted from the top."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from lpt.analysis.neighbours import is_constant
from lpt.graph import Graph, Node, Tensor
from lpt.rules import Dequantization
from lptviz.draw.labels import folded_at, is_folded_away

MAX_COLLAPSED = 24
"""Rows that the constant subgraphs of one node may unfold to."""


class RowIndex(NamedTuple):
    """Where a row stands. It still means "about here" at any other step."""

    slot: int
    """An index into the slots that have rows."""
    offset: int


class RailRow(NamedTuple):
    place: RowIndex
    node: Node
    dequantization: Dequantization | None
    """The chain that is folded into this row."""

    @property
    def nodes(self) -> list[Node]:
        return self.dequantization.nodes if self.dequantization else [self.node]

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        if self.dequantization:
            operands = (tensor for node in self.nodes for tensor in node.inputs if tensor.constant)
            return self.dequantization.data, *operands
        return self.node.inputs


def _collapsed_into(graph: Graph, node: Node) -> Node | None:
    """The one consumer that shows a constant node, so that a shared one has a single row."""
    if not is_constant(node):
        return None
    return next((consumer for value in node.outputs for consumer in graph.consumers(value)), None)


def parent(graph: Graph, node: Node) -> Node:
    """The node in whose slot `node` is shown."""
    while consumer := _collapsed_into(graph, node):
        node = consumer
    while is_folded_away(graph, node) and (consumer := graph.sole_consumer(node.output)):
        node = consumer
    return node


def shown_slots(start: Graph) -> list[int]:
    """The slots that can have rows. A file may list thousands of weights before its first layer."""
    return [slot for slot, node in enumerate(start) if not _collapsed_into(start, node)]


class Rows:
    """The rows of one graph. Constant subgraphs are collapsed into their consumer's row; those of
    `opened`, or all with `constants`, are unfolded just above it.
    """

    def __init__(
        self, graph: Graph, slots: list[int], fold: bool, constants: bool, opened: Node | None
    ) -> None:
        self.graph = graph
        self._slots = slots
        self._fold = fold
        self._constants = constants
        self._opened = opened
        self._found: dict[int, list[RailRow]] = {}

    def downwards(self, place: RowIndex) -> Iterator[RailRow]:
        """The rows from the one at `place`, or the next one, down."""
        for slot in range(place.slot, len(self._slots)):
            yield from self._in_slot(slot)[place.offset if slot == place.slot else 0 :]

    def upwards(self, place: RowIndex) -> Iterator[RailRow]:
        """The rows from the one before `place` up."""
        for slot in range(min(place.slot, len(self._slots) - 1), -1, -1):
            yield from reversed(self._in_slot(slot)[: place.offset if slot == place.slot else None])

    @property
    def end(self) -> RowIndex:
        return RowIndex(len(self._slots), 0)

    def window(self, top: RowIndex, height: int) -> list[RailRow]:
        """`height` rows from `top`, or the last ones if too few follow it."""
        rows = list(islice(self.downwards(top), height))
        return [*reversed(list(islice(self.upwards(top), height - len(rows)))), *rows]

    def moved(self, place: RowIndex, by: int) -> RailRow | None:
        """The row `by` rows on, or the one at that end."""
        rows = (
            islice(self.downwards(place), by + 1) if by >= 0 else islice(self.upwards(place), -by)
        )
        return next(reversed(list(rows)), None)

    def row_of(self, node: Node) -> RailRow | None:
        """The row that shows `node`, or else the one that it is collapsed into."""
        around = parent(self.graph, node)
        homes = (bisect_left(self._slots, self.graph.position(each)[0]) for each in (node, around))
        rows = [row for slot in homes if slot < len(self._slots) for row in self._in_slot(slot)]
        return next((row for each in (node, around) for row in rows if each in row.nodes), None)

    def _in_slot(self, slot: int) -> list[RailRow]:
        if slot not in self._found:
            rows: list[RailRow] = []
            for node in self.graph.slot(self._slots[slot]):
                if _collapsed_into(self.graph, node) or self._is_folded_away(node):
                    continue
                unfolds = self._constants or node is self._opened
                for each in (*self.collapsed(node), node) if unfolds else (node,):
                    rows.append(RailRow(RowIndex(slot, len(rows)), each, self._folded_at(each)))
            self._found[slot] = rows
        return self._found[slot]

    def collapsed(self, node: Node) -> list[Node]:
        """The constant nodes that `node` shows, from producers to consumers."""
        found: list[Node] = []
        chain = self._folded_at(node)
        stack = list(chain.nodes) if chain else [node]
        own = set(stack)
        while stack and len(found) < MAX_COLLAPSED:
            consumer = stack.pop()
            if consumer not in own and not self._is_folded_away(consumer):
                found.append(consumer)
            sources = filter(None, map(self.graph.producer, dict.fromkeys(consumer.inputs)))
            stack += [each for each in sources if _collapsed_into(self.graph, each) is consumer]
        return found[::-1]

    def _folded_at(self, node: Node) -> Dequantization | None:
        return folded_at(self.graph, node) if self._fold else None

    def _is_folded_away(self, node: Node) -> bool:
        return self._fold and is_folded_away(self.graph, node)
