"""The log of a run: the steps that were made, and the matches that were rejected."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from lpt.graph import Graph, Hazard, Patch
from lpt.graph.display import as_html
from lpt.rules.candidate import Candidate, Check
from lpt.rules.markup import Markup
from lpt.rules.rule import Rule


class Step(NamedTuple):
    number: int
    """Counted from 1: `after` is the graph at this step."""
    candidate: Candidate
    patch: Patch
    after: Graph
    stage: str
    chosen: bool
    """Whether it was applied out of order."""

    @property
    def rule(self) -> str:
        return self.candidate.rule

    @property
    def node(self) -> str:
        return self.candidate.node

    @property
    def before(self) -> Graph:
        return self.candidate.match.graph

    def _repr_html_(self) -> str | None:
        return as_html(self)


class Rejection(NamedTuple):
    """A match that a rule declined when the node had its turn."""

    candidate: Candidate
    check: Check
    hazards: tuple[Hazard, ...]

    @property
    def step(self) -> int:
        """How many steps had been made by then."""
        return self.candidate.match.graph.step

    @property
    def rule(self) -> str:
        return self.candidate.rule

    @property
    def node(self) -> str:
        return self.candidate.node

    @property
    def code(self) -> str:
        return self.check.condition.code

    def _repr_html_(self) -> str | None:
        return as_html(self)

    @property
    def kind(self) -> str:
        return self.check.condition.kind

    @property
    def message(self) -> str:
        return self.check.message


class Log:
    """What a run has done so far. A target traces its causes through it."""

    def __init__(
        self, start: Graph, rules: Mapping[str, Rule], markup: Callable[[], Markup]
    ) -> None:
        self.start = self.tip = start
        self.rules = rules
        self.markup = markup
        self.steps: list[Step] = []
        self.rejections: list[Rejection] = []
        self.stage_starts: dict[str, int] = {}
        """For each stage that has begun, how many steps came before it."""

    def graph_at(self, step: int) -> Graph:
        return self.steps[step - 1].after if step else self.start

    def after_stage(self, stage: str) -> Graph:
        """The graph as `stage` leaves it."""
        stages = list(self.stage_starts)
        later = stages[stages.index(stage) + 1 :]
        return self.graph_at(self.stage_starts[later[0]]) if later else self.tip
