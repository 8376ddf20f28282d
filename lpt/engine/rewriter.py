"""The debugger's engine: a cursor on a timeline."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable
from copy import copy
from functools import cached_property

from lpt.engine.pipeline import Pipeline
from lpt.engine.timeline import Timeline
from lpt.errors import ModelError
from lpt.formats.importing import imported
from lpt.graph import Graph, Hazard
from lpt.graph.collector import collector_paused
from lpt.rules import Rule
from lpt.rules.candidate import Candidate
from lpt.rules.log import Rejection, Step
from lpt.targets import DEFAULT_TARGET, Target, find_target


class Rewriter:
    """Steps through a target's rewrites of a graph, which it never changes.

    `rules` adds to the built-in rules, or replaces them by name. `only` leaves just the named
    ones. `cpu` names the processor to predict for. With `as_runtime`, the runtime's faulty rewrites
    replace ours where they change verdicts.
    """

    def __init__(
        self,
        graph: Graph,
        target: str | Target | None = None,
        *,
        rules: Iterable[Rule] = (),
        only: Collection[str] | None = None,
        cpu: str | None = None,
        as_runtime: bool = False,
    ) -> None:
        target = target or _own_target(graph)
        self.target = (find_target(target) if isinstance(target, str) else target).on(cpu)
        self.own_rules, self.only, self.cpu = tuple(rules), only, cpu
        self.source = graph
        """The graph as it was given, in its file's own operations."""
        with collector_paused():
            self.original = graph = self.target.imports(graph)
            """The graph at step 0: `source` as the target imports it."""
        self.pipeline = Pipeline(
            graph, self.target, self.own_rules, only, lambda stage: self.in_order.reach(stage)
        )
        self.in_order: Timeline = Timeline(self.original, self.pipeline, as_runtime)
        """The runtime's own order of steps. It is `timeline` until a step is made out of order."""
        self.timeline = self.in_order
        self.cursor = 0
        """How many steps of the timeline are applied."""

    def rerun(
        self,
        graph: Graph | None = None,
        target: str | Target | None = None,
        as_runtime: bool = False,
    ) -> Rewriter:
        """A new run with the same settings, on another graph or under another target."""
        return Rewriter(
            self.source if graph is None else graph,
            target or self.target,
            rules=self.own_rules,
            only=self.only,
            cpu=self.cpu,
            as_runtime=as_runtime,
        )

    @cached_property
    def expanded(self) -> Graph:
        """Step 0 in the operations of `lpt.ops`, for the analyses that know no others."""
        is_plain = not any(node.composite for node in self.original)
        return self.original if is_plain else imported(self.original)

    @property
    def graph(self) -> Graph:
        """The graph at the cursor."""
        return self.timeline.graph_at(self.cursor)

    @property
    def steps(self) -> list[Step]:
        """Those worked out so far, past the cursor too."""
        return self.timeline.steps

    @property
    def rejections(self) -> list[Rejection]:
        return self.timeline.rejections

    @property
    def hazards(self) -> list[Hazard]:
        found = [hazard for step in self.steps for hazard in step.patch.hazards]
        found += [hazard for each in self.rejections for hazard in each.hazards]
        return self._file_hazards + found

    @cached_property
    def _file_hazards(self) -> list[Hazard]:
        return self.target.file_faults(self.source)

    def candidates(self) -> list[Candidate]:
        """Every match in the graph as it stands, rejected ones too, whatever its stage."""
        graph = self.graph
        return [each for node in graph for each in self.pipeline.candidates(graph, node)]

    def peek(self) -> Step | None:
        """The next step, without moving the cursor; `None` at the end."""
        self.work_out(self.cursor + 1)
        return self.steps[self.cursor] if self.cursor < len(self.steps) else None

    def step(self, candidate: Candidate | None = None) -> Step | None:
        """Make the next step. A candidate is applied in its place, and the later steps are then
        worked out again.
        """
        step = self.peek()
        if candidate and not (step and step.candidate.is_like(candidate)):
            fork = self.timeline.fork(self.cursor)
            step = fork.apply(self._rematch(candidate, fork.tip), chosen=True)
            self.timeline = fork
        if step:
            self.cursor += 1
        return step

    def undo(self) -> Step | None:
        """Take back the last step. One that was made out of order is forgotten."""
        if not self.cursor:
            return None
        self.cursor -= 1
        step = self.steps[self.cursor]
        if step.chosen:
            is_own = any(each.chosen for each in self.steps[: self.cursor])
            self.timeline = self.timeline.fork(self.cursor) if is_own else self.in_order
        return step

    def restore_order(self) -> None:
        """Forget the steps made out of order. The cursor goes no further than the first of them."""
        first = next((step.number - 1 for step in self.steps if step.chosen), self.cursor)
        self.timeline, self.cursor = self.in_order, min(self.cursor, first)

    def in_runtime_order(self) -> Rewriter:
        """The same run without the steps made out of order, and with a cursor of its own."""
        other = copy(self)
        other.restore_order()
        return other

    def seek(self, step: int) -> Graph:
        """Go to a step, or as near to it as there are steps."""
        self.work_out(step)
        self.cursor = max(0, min(step, len(self.steps)))
        return self.graph

    def run(self) -> Graph:
        """Go to the end."""
        return self.seek(sys.maxsize)

    def work_out(self, steps: int = sys.maxsize) -> None:
        """Find this many steps, or all, without moving the cursor."""
        timeline = self.timeline
        with collector_paused():
            while len(timeline.steps) < steps and not timeline.finished:
                timeline.advance()

    def _rematch(self, candidate: Candidate, graph: Graph) -> Candidate:
        """A candidate may be from another step, so it is judged again."""
        node = graph.get(candidate.node)
        for each in self.pipeline.candidates(graph, node) if node else ():
            if each.rule == candidate.rule:
                if each.failure:
                    raise ValueError(f"{each.rule} rejects {each.node}: {each.failure.message}")
                return each
        raise ValueError(f"{candidate.rule} does not match {candidate.node} at this step")


def _own_target(graph: Graph) -> Target:
    try:
        return find_target(graph.info.get("target") or DEFAULT_TARGET)
    except ModelError as error:
        file = "".join(f"{each.name}: " for each in graph.info.get("sources", ())[:1])
        raise ModelError(f"{file}{error}") from None
