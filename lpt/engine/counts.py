"""How many matches each rule has at a step, found by looking only near each patch."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

from lpt.engine.timeline import Timeline
from lpt.graph import Graph, Node, Patch, Tensor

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

    def consumers(self, tensor: Tensor) -> Iterator[Node]:
        self.asked.append(("consumers", tensor))
        return super().consumers(tensor)


class MatchCounter:
    """It moves to the step that is asked for, and matches again only what changed on the way."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._step: int | None = None
        self._stale: set[str] = set()
        self._found: dict[str, list[tuple[str, bool]]] = {}
        self._askers: dict[_Question, set[str]] = {}
        self._total: Counts = Counter()

    def work_towards(self, step: int) -> Counts | None:
        """One small piece of work. Once none is left, it gives the counts at `step`."""
        graph = self._timeline.graph_at(step)
        if self._step is None:
            self._step, self._stale = step, {node.name for node in graph}
        elif self._step != step:
            self._pass(self._timeline.steps[self._step - (step < self._step)].patch)
            self._step += 1 if step > self._step else -1
        elif self._stale:
            self._rematch(graph, self._stale.pop())
        else:
            return +self._total
        return None

    def _pass(self, patch: Patch) -> None:
        for node in patch.removed + patch.added:
            self._stale.add(node.name)
            for value in node.outputs:
                self._stale.update(self._askers.pop(("producer", value), ()))
            for tensor in node.inputs:
                self._stale.update(self._askers.pop(("consumers", tensor), ()))

    def _rematch(self, graph: Graph, name: str) -> None:
        pipeline, node = self._timeline.pipeline, graph.get(name)
        self._total.subtract(self._found.pop(name, ()))
        if node and node.op in pipeline.rules_at:
            watched = _Watched(graph)
            found = [(each.rule, each.accepted) for each in pipeline.candidates(watched, node)]
            self._found[name] = found
            self._total.update(found)
            for question in watched.asked:
                self._askers.setdefault(question, set()).add(name)
