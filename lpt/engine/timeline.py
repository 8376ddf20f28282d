"""One run of the pipeline, worked out a turn at a time."""

from __future__ import annotations

from typing import NamedTuple

from lpt.engine.pipeline import Pipeline
from lpt.errors import RuleError
from lpt.graph import Graph, Hazard, Node, Patch
from lpt.rules.candidate import Candidate
from lpt.rules.log import Log, Rejection, Step

MAX_REQUEUES = 500
"""Steps in a row that one node's turn may lead to, beyond one for each node of the graph."""


class Place(NamedTuple):
    """Where the pipeline stands: it is enough to go on from."""

    sweep: int
    queue: tuple[str, ...]
    """The nodes that the sweep visits, as they were named when it began."""
    done: int
    requeue: tuple[str, ...] = ()


class Timeline(Log):
    """A log that extends itself. Another choice at some step makes another one, through `fork`."""

    def __init__(self, start: Graph, pipeline: Pipeline, as_runtime: bool) -> None:
        super().__init__(start, pipeline.rules, pipeline.markup)
        self.pipeline = pipeline
        self.finished = False
        self._as_runtime = as_runtime
        self._sweeps = pipeline.sweeps
        self._sweep, self._queue, self._done, self._requeue = Place(-1, (), 0)
        self._places: list[Place] = []
        """Where the pipeline stood after each step."""
        self._requeues = 0
        self._logged: set[tuple[str, str, str]] = set()

    def advance(self) -> None:
        """Give the next node its turn, or begin the next sweep."""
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
            self._begin_sweep()
            return
        if node := self.tip.get(name):
            self._offer(node)

    def reach(self, stage: str) -> Graph:
        """The graph as `stage` finds it."""
        while stage not in self.stage_starts and not self.finished:
            self.advance()
        return self.graph_at(self.stage_starts.get(stage, len(self.steps)))

    def _endless(self) -> RuleError:
        """Where rules undo each other, the built-in ones are not to blame."""
        cycle = {step.rule: step.candidate.definition for step in self.steps[-MAX_REQUEUES // 2 :]}
        rule = min(cycle.values(), key=lambda each: each.name not in self.pipeline.own_names)
        others = "".join(f", in turn with {name}" for name in cycle if name != rule.name)
        return RuleError(f"{rule.place}: rule {rule.name} never ends: it keeps matching{others}")

    def _begin_sweep(self) -> None:
        """A stage's next round is skipped if the one before it made no step."""
        last_change = self._places[-1].sweep if self._places else -1
        later = range(self._sweep + 1, len(self._sweeps))
        index = next((i for i in later if self._sweeps[i].repeats <= last_change), None)
        if index is None:
            self.finished = True
            return
        self._sweep, (stage, rules_at, _) = index, self._sweeps[index]
        self.stage_starts.setdefault(stage, len(self.steps))
        nodes = self.tip if rules_at else ()
        self._queue = tuple(node.name for node in nodes if node.op in rules_at and not node.opaque)
        self._done = 0

    def _offer(self, node: Node) -> None:
        sweep = self._sweeps[self._sweep]
        for candidate in self.pipeline.candidates(self.tip, node, sweep.rules_at.get(node.op, ())):
            if candidate.failure is None:
                self.apply(candidate, chosen=False)
                return
            hazards = self.pipeline.hazards(candidate, None)
            if patch := self._runtime_patch(hazards):
                self._record(candidate, patch, chosen=False)
                return
            key = candidate.rule, node.name, candidate.failure.condition.code
            if sweep.repeats < 0 or key not in self._logged:
                self._logged.add(key)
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
        if self._sweep >= 0 and stage == self._sweeps[self._sweep].stage:
            self._requeue = patch.requeue + self._requeue
        self._places.append(Place(self._sweep, self._queue, self._done, self._requeue))
        step = Step(len(self.steps) + 1, candidate, patch, self.tip, stage, chosen)
        self.steps.append(step)
        return step

    def fork(self, step: int) -> Timeline:
        """A timeline that has the first `step` steps of this one, and will go on from there."""
        fork = Timeline(self.start, self.pipeline, self._as_runtime)
        fork.steps, fork._places = self.steps[:step], self._places[:step]
        fork.rejections = [each for each in self.rejections if each.step < step]
        fork._logged = {(each.rule, each.node, each.code) for each in fork.rejections}
        fork.tip = self.graph_at(step).history.fork(step).at(step)
        if step:
            fork._sweep, fork._queue, fork._done, fork._requeue = fork._places[-1]
        begun = [sweep.stage for sweep in self._sweeps[: fork._sweep + 1]]
        fork.stage_starts = {stage: self.stage_starts[stage] for stage in begun}
        return fork
