"""Finding nodes, at any step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from lpt.analysis.filters import words_of
from lpt.engine import Step
from lpt.graph import Graph, Node


def _words(node: Node) -> str:
    return "\n".join([*words_of(node), ""]).casefold()


class Index:
    """The words of all nodes that ever stood in each slot, so that a search skips most slots."""

    def __init__(self, start: Graph) -> None:
        self._words = [_words(node) for node in start]

    def add(self, step: Step) -> None:
        for node in step.patch.added:
            slot, words = step.after.position(node)[0], _words(node)
            if words not in self._words[slot]:
                self._words[slot] += words

    def find(
        self,
        graph: Graph,
        after: Node,
        direction: int,
        literals: list[str],
        test: Callable[[Node], object],
    ) -> Node | None:
        """The nearest node that passes `test`, which only those with all the `literals` can."""
        words, longest = self._words, max(literals, key=len, default="")
        slots = (slot for slot in _slots_from(graph, after, direction) if longest in words[slot])
        return _first(graph, after, direction, slots, test)


def next_node(
    graph: Graph, after: Node, direction: int, test: Callable[[Node], object]
) -> Node | None:
    """The nearest node in that direction that passes `test`, going round at the end."""
    return _first(graph, after, direction, _slots_from(graph, after, direction), test)


def _slots_from(graph: Graph, node: Node, direction: int) -> Iterator[int]:
    slot, count = graph.position(node)[0], graph.slot_count
    if direction > 0:
        return chain(range(slot + 1, count), range(slot))
    return chain(range(slot - 1, -1, -1), range(count - 1, slot, -1))


def _first(
    graph: Graph, after: Node, direction: int, slots: Iterable[int], test: Callable[[Node], object]
) -> Node | None:
    own = graph.slot(graph.position(after)[0])[::direction]
    split = own.index(after) + 1
    others = (node for slot in slots for node in graph.slot(slot)[::direction])
    return next(filter(test, chain(own[split:], others, own[:split])), None)
