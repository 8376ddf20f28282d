"""One run of the pipeline, and what the panes need of it, worked out a slice at a time."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from typing import TYPE_CHECKING

from lpt import Graph, Rewriter, RuleError
from lpt.analysis.verdicts import Coverage, Judge, Layer, coverage_by_step, verdicts
from lpt.engine import Candidate, Step
from lpt.engine.counts import Counts, MatchCounter
from lpt.graph import Node
from lptviz.draw.rail.rows import shown_slots
from lptviz.draw.rail.window import Columns
from lptviz.tui.search import Index
from lptviz.tui.setup import Setup

if TYPE_CHECKING:
    from lpt.analysis.fixes import Offer
    from lpt.analysis.proof import Proof

SMALL = 40
"""Up to this many nodes, a graph is there to be read whole, as a lesson is."""


class Run:
    """Making one takes time in proportion to the model, so do it off the event loop."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.rewriter = Rewriter(setup.input_graph(), setup.options.target, rules=setup.rules)
        self.start = self.rewriter.timeline.start
        self.is_small = len(self.start) <= SMALL
        self.proofs: dict[Candidate, Proof] = {}
        """Of the steps that have been checked."""
        self.offers: dict[str, Offer] = {}
        """The fixes that have been tried, by the node that was asked about."""
        self.slots = shown_slots(self.start)
        self.columns = Columns.needed_by(self.start)
        self.index = Index(self.start)
        self.coverage: list[Coverage] = []
        """By step, as far as the run is known."""
        self.counts: dict[int, Counts] = {}
        """For the steps that have been looked at."""
        self._judge = Judge(self.rewriter)
        self._layers = {
            name: layer for layer in self._judge.layers for name in (layer.node, layer.rewritten_as)
        }
        self._follow(0)
        self.advance()

    def _follow(self, shared: int) -> None:
        """Start over on the rewriter's timeline, whose first `shared` steps are known."""
        self._timeline = self.rewriter.timeline
        self.failure: str | None = None
        """What a rule did to stop the run."""
        self.is_finished = False
        self.last_steps: dict[str, int] = {}
        """For each rule that has been applied, its last step."""
        self.applied_at: dict[tuple[str, str], int] = {}
        """By rule and node, the step."""
        self.counts = {step: each for step, each in self.counts.items() if step <= shared}
        self.coverage = []
        self._advancing = self._cover()
        self._counter = MatchCounter(self._timeline)

    def _cover(self) -> Iterator[None]:
        timeline, coverages = self._timeline, coverage_by_step(self.rewriter)
        self.coverage.append(next(coverages))
        while not timeline.finished or self.known < len(timeline.steps):
            yield
            if self.known == len(timeline.steps):
                timeline.advance()
                continue
            step = timeline.steps[self.known]
            self.coverage.append(next(coverages))
            self.last_steps[step.rule] = self.applied_at[step.rule, step.node] = step.number
            self.index.add(step)
        if any(hazard.runtime_patch for hazard in self.rewriter.hazards):
            self.coverage[-1] = Coverage.of(verdicts(self.rewriter))
        self.is_finished = True

    def advance(self) -> None:
        """A small piece of work towards the last step."""
        try:
            next(self._advancing, None)
        except RuleError as error:
            self.failure, self.is_finished = str(error), True

    def count(self, step: int) -> None:
        """A small piece of work towards the counts of matches at `step`."""
        try:
            counts = self._counter.work_towards(step)
        except RuleError as error:
            self.failure = self.failure or str(error)
            return
        if counts is not None:
            self.counts[step] = counts

    @property
    def known(self) -> int:
        """How many steps can be shown."""
        return len(self.coverage) - 1

    def step_after(self, cursor: int) -> Step | None:
        return self.rewriter.steps[cursor] if 0 <= cursor < self.known else None

    def apply(self, candidate: Candidate) -> None:
        self.rewriter.step(candidate)
        if self.rewriter.timeline is not self._timeline:
            self._follow(self.rewriter.cursor - 1)

    def undo(self) -> None:
        self.rewriter.undo()
        if self.rewriter.timeline is not self._timeline:
            self._follow(self.rewriter.cursor)

    def finished(self) -> Rewriter:
        """The finished run with a cursor of its own, which another thread may read."""
        if self.failure:
            raise RuleError(self.failure)
        return copy(self.rewriter)

    def layer(self, graph: Graph, node: Node) -> Layer | None:
        """`node` with its verdict in `graph`, if it is a layer."""
        layer = self._layers.get(node.name)
        return layer and self._judge.judge(graph, layer)
