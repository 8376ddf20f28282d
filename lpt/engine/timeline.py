"""One run of the pipeline, worked out a turn at a time."""

from __future__ import annotations

from typing import NamedTuple

from lpt.engine.candidate import Candidate, Check
from lpt.engine.pipeline import MAIN_STAGE, Pipeline
from lpt.errors import RuleError
from lpt.graph import Graph, Hazard, Node, Patch

MAX_REQUEUES = 500
"""Steps in a row that one node's turn may lead to, beyond one for each node of the graph."""


class Turn(NamedTuple):
    """Where the pipeline stands: it is enough to go on from."""

    stage: int
    queue: tuple[str, ...]
    """The nodes that the stage looks at, as they were named when it began."""
    done: int
    requeue: tuple[str, ...] = ()


class Step(NamedTuple):
    number: int
    """Counted from 1: `after` is the graph at this step."""
    candidate: Candidate
    patch: Patch
    after: Graph
    stage: str
    chosen: bool
    """Whether it was applied out of order."""
    resume: Turn

    @property
    def rule(self) -> str:
        return self.candidate.rule

    @property
    def node(self) -> str:
        return self.candidate.node

    @property
    def before(self) -> Graph:
        return self.candidate.match.graph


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

    @property
    def kind(self) -> str:
        return self.check.condition.kind

    @property
    def message(self) -> str:
        return self.check.message


class Timeline:
    """Its lists only grow. Another choice at some step makes another timeline, through `fork`."""

    def __init__(self, start: Graph, pipeline: Pipeline, as_runtime: bool) -> None:
        self.pipeline = pipeline
        self.start = self.tip = start
        self.steps: list[Step] = []
        self.rejections: list[Rejection] = []
        self.stage_starts: dict[str, int] = {}
        """For each stage that has begun, how many steps came before it."""
        self.finished = False
        self._as_runtime = as_runtime
        self._stages = list(pipeline.stages.items())
        self._stage, self._queue, self._done, self._requeue = Turn(-1, (), 0)
        self._requeues = 0

    def graph_at(self, step: int) -> Graph:
        return self.steps[step - 1].after if step else self.start

    def advance(self) -> None:
        """Give the next node its turn, or begin the next stage."""
        if self._requeue:
            name, self._requeue = self._requeue[0], self._requeue[1:]
            self._requeues += 1
            if self._requeues > MAX_REQUEUES + self.start.slot_count:
                raise self._endless()
        elif self._done < len(self._queue):
            name = self._queue[self._done]
            self._done += 1
            self._requeues = 0
        else:
            self._begin_stage()
            return
        if node := self.tip.get(name):
            self._offer(node)

    def reach_main(self) -> Graph:
        """The graph as the main stage finds it."""
        while MAIN_STAGE not in self.stage_starts and not self.finished:
            self.advance()
        return self.graph_at(self.stage_starts.get(MAIN_STAGE, len(self.steps)))

    def _endless(self) -> RuleError:
        """Where rules undo each other, the built-in ones are not to blame."""
        cycle = {step.rule: step.candidate.definition for step in self.steps[-MAX_REQUEUES // 2 :]}
        rule = min(cycle.values(), key=lambda each: each.name not in self.pipeline.own_names)
        others = "".join(f", in turn with {name}" for name in cycle if name != rule.name)
        return RuleError(f"{rule.place}: rule {rule.name} never ends: it keeps matching{others}")

    def _begin_stage(self) -> None:
        if self._stage + 1 == len(self._stages):
            self.finished = True
            return
        self._stage += 1
        stage, rules_at = self._stages[self._stage]
        self.stage_starts[stage] = len(self.steps)
        nodes = self.tip if rules_at else ()
        self._queue = tuple(node.name for node in nodes if node.op in rules_at and not node.opaque)
        self._done = 0

    def _offer(self, node: Node) -> None:
        rules = self._stages[self._stage][1].get(node.op, ())
        for candidate in self.pipeline.candidates(self.tip, node, rules):
            if candidate.failure is None:
                self.apply(candidate, chosen=False)
                return
            hazards = self.pipeline.hazards(candidate, None)
            if patch := self._runtime_patch(hazards):
                self._record(candidate, patch, chosen=False)
                return
            self.rejections.append(Rejection(candidate, candidate.failure, hazards))

    def apply(self, candidate: Candidate, chosen: bool) -> Step:
        patch = candidate.patch()
        if hazards := self.pipeline.hazards(candidate, patch):
            patch = self._runtime_patch(hazards) or patch._replace(hazards=hazards)
        return self._record(candidate, patch, chosen)

    def _runtime_patch(self, hazards: tuple[Hazard, ...]) -> Patch | None:
        for hazard in hazards:
            if self._as_runtime and hazard.runtime_patch:
                return hazard.runtime_patch._replace(hazards=hazards)
        return None

    def _record(self, candidate: Candidate, patch: Patch, chosen: bool) -> Step:
        self.tip = self.tip.apply(patch)
        self.pipeline.note(candidate.definition, patch)
        stage = candidate.definition.stage
        if self._stage >= 0 and stage == self._stages[self._stage][0]:
            self._requeue = patch.requeue + self._requeue
        resume = Turn(self._stage, self._queue, self._done, self._requeue)
        step = Step(len(self.steps) + 1, candidate, patch, self.tip, stage, chosen, resume)
        self.steps.append(step)
        return step

    def fork(self, step: int) -> Timeline:
        """A timeline that has the first `step` steps of this one, and will go on from there."""
        fork = Timeline(self.start, self.pipeline, self._as_runtime)
        fork.steps = self.steps[:step]
        fork.rejections = [each for each in self.rejections if each.step < step]
        fork.tip = self.graph_at(step).history.fork(step).at(step)
        if step:
            fork._stage, fork._queue, fork._done, fork._requeue = fork.steps[-1].resume
        begun = [stage for stage, _ in self._stages[: fork._stage + 1]]
        fork.stage_starts = {stage: self.stage_starts[stage] for stage in begun}
        return fork
