"""How many matches each rule has at each step, found by looking only near each patch."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

from lpt.engine.timeline import Timeline
from lpt.graph import Graph, Node, Tensor

Counts: TypeAlias = Counter[tuple[str, bool]]
"""By rule name and whether the matches are accepted."""
_Question: TypeAlias = tuple[str, Tensor]


class _Watched(Graph):
    """A view that notes what a rule asks of it."""

    __slots__ = ("asked",)

    def __init__(self, graph: Graph) -> None:
        self.history, self.step = graph.history, graph.step
        self.asked: list[_Question] = []

    def producer(self, tensor: Tensor) -> Node | None:
        self.asked.append(("producer", tensor))
        return super().producer(tensor)

    def readers(self, tensor: Tensor) -> Iterator[Node]:
        self.asked.append(("readers", tensor))
        return super().readers(tensor)


def count_matches(timeline: Timeline, counts: list[Counts]) -> Iterator[None]:
    """Extend `counts`, which is indexed by step, to the timeline's end, pausing after each node.

    `counts` may begin with the steps that the timeline shares with the one it was forked from.
    """
    found: dict[str, list[tuple[str, bool]]] = {}
    askers: dict[_Question, list[str]] = {}
    total: Counts = Counter()

    def rematch(graph: Graph, name: str) -> None:
        total.subtract(found.pop(name, ()))
        node = graph.get(name)
        if node and node.op in timeline.pipeline.rules_at:
            watched = _Watched(graph)
            matches = timeline.pipeline.candidates(watched, node)
            found[name] = [(each.rule, each.accepted) for each in matches]
            total.update(found[name])
            for question in set(watched.asked):
                askers.setdefault(question, []).append(name)

    stale: set[str] | None = None
    while True:
        step = len(counts)
        while step > len(timeline.steps):
            if timeline.finished:
                return
            timeline.advance()
            yield
        graph = timeline.graph_at(step)
        if stale is None:
            stale = {node.name for node in graph}
        else:
            patch = timeline.steps[step - 1].patch
            for node in patch.removed + patch.added:
                stale.add(node.name)
                for value in node.outputs:
                    stale.update(askers.pop(("producer", value), ()))
                for tensor in node.inputs:
                    stale.update(askers.pop(("readers", tensor), ()))
        while stale:
            rematch(graph, stale.pop())
            yield
        counts.append(+total)
