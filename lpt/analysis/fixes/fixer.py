"""Trying the fixes for each cause, and applying the best."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from lpt.analysis.causes import Cause, Diagnosis, Trace, diagnose
from lpt.analysis.causes.suggestions import STATIC, suggested
from lpt.analysis.fixes.assessment import Assessor
from lpt.analysis.fixes.meter import Meter
from lpt.analysis.fixes.search import Replay, Search
from lpt.analysis.fixes.trials import Offer, Trial
from lpt.analysis.why import find_node
from lpt.engine import Rewriter
from lpt.graph import Graph
from lpt.targets.cpu import may_saturate

MAX_OFFERED = 4
MAX_HALVINGS = 2
_NOT_GUESSED = "Ranges for its activations are never guessed: they need real inputs (--input)."


class Outcome(NamedTuple):
    graph: Graph
    applied: list[Trial]
    before: Diagnosis
    after: Diagnosis
    error: float | None
    """Of all the fixes together. `None` if there are none."""
    method: str
    left: list[tuple[Cause, Offer]]
    """The causes that remain, with what was tried for each."""


class Fixer:
    """`inputs` are real ones, for ranges and for the error. No fix is chosen that takes the
    outputs further than `most_error` from those of `original`, by default the rewriter's graph.
    """

    def __init__(
        self,
        rewriter: Rewriter,
        inputs: Mapping[str, Any] | None = None,
        most_error: float | None = None,
        original: Graph | None = None,
        cpu: str | None = None,
    ) -> None:
        self._now = Replay(diagnose(rewriter))
        self._meter = Meter(self._now.graph, inputs, list(self._now.diagnosis.traces))
        self._assessor = Assessor(
            original or self._now.graph, self._meter, most_error, may_saturate(cpu)
        )
        self._offers: dict[tuple[str, ...], Offer] = {}

    def offer(self, name: str) -> Offer:
        """For the cause of a float layer, or the costliest in which any other node has a part."""
        diagnosis = self._now.diagnosis
        if name not in diagnosis.traces:
            held = diagnosis.held_back_by(find_node(self._now.graph, name).name)
            if not held:
                return Offer([], "It keeps no layer from int8, so there is nothing to fix.")
            name = held[0].layer.name
        return self._offer(next(c.traces for c in diagnosis.causes if name in c.layers))

    def best(self) -> Trial | None:
        """The next fix that `fix_all` would apply."""
        for cause in self._now.diagnosis.causes:
            parts = [cause.traces]
            for _ in range(MAX_HALVINGS + 1):
                offers = []
                for part in parts:
                    offers.append(self._offer(part))
                    trial = offers[-1].best
                    allowed = self._assessor.limit * len(part) / len(cause.traces)
                    if trial and (part is cause.traces or trial.cost <= allowed):
                        return trial
                # A few layers may cost too much, or block a quantizer that all would share.
                # The others get their share of the limit.
                parts = [
                    half
                    for part, offer in zip(parts, offers, strict=True)
                    if len(part) > 1 and any(_may_be_for_a_part(trial) for trial in offer.trials)
                    for half in (part[: len(part) // 2], part[len(part) // 2 :])
                ]
        return None

    def fix_all(self, progress: Callable[[int, int], None] = lambda done, total: None) -> Outcome:
        """Apply the best fix for each cause, again until nothing more is gained."""
        before, applied = self._now.diagnosis, []
        while trial := self.best():
            applied.append(trial)
            old = self._now.diagnosis.rewriter
            rewriter = old.rerun(trial.apply(self._now.graph))
            self._now = Replay(diagnose(rewriter))
            self._offers = {key: each for key, each in self._offers.items() if not each.best}
            progress(len(before.traces) - len(self._now.diagnosis.traces), len(before.traces))
        graph, after = self._now.graph, self._now.diagnosis
        error = self._assessor.total_error(graph) if applied else None
        left = [(cause, self._offer(cause.traces)) for cause in after.causes]
        return Outcome(graph, applied, before, after, error, self._assessor.method(applied), left)

    def _offer(self, traces: list[Trace]) -> Offer:
        key = tuple(name for trace in traces for name in (trace.layer.name, trace.root.code))
        if key not in self._offers:
            self._offers[key] = self._search(traces)
        return self._offers[key]

    def _search(self, traces: list[Trace]) -> Offer:
        remark, root = self._now.diagnosis.remark, traces[0].root
        if remark and not self._meter.has_real_inputs:
            return Offer([], f"{remark} {_NOT_GUESSED}")
        if root.kind == "unknown":
            return Offer([], "Without a verdict there is nothing to try.")
        if STATIC in suggested(traces[0]):
            return Offer([], f"This cause cannot be removed from the file: {STATIC.text}.")
        search = Search(self._now, self._meter)
        trials: list[Trial] = []
        for replay in search.replays(traces):
            if not any(_outdoes(trial, replay, self._now) for trial in trials):
                trials.append(self._assessor.trial(self._now, search.trimmed(replay)))
        trials.sort(key=lambda trial: trial.rank)
        notes = (
            [self._assessor.method(trials)]
            if any(trial.error is not None for trial in trials)
            else []
        )
        if search.lacking_range and not self._meter.has_real_inputs:
            notes.append(
                f"No quantizer bounds the input of {search.lacking_range[0]}, "
                "so a new one there needs real inputs (--input)."
            )
        elif not any(trial.gained for trial in trials):
            notes.append("None of the known fixes removes this cause.")
        elif not self._meter.has_real_inputs and trials[0].objection and trials[0].adds_quantizer:
            notes.append("Real inputs (--input) may give a new quantizer a narrower range.")
        return Offer(trials[:MAX_OFFERED], " ".join(notes))


def _may_be_for_a_part(trial: Trial) -> bool:
    return trial.error is not None if trial.gained else trial.adds_quantizer


def _outdoes(trial: Trial, other: Replay, start: Replay) -> bool:
    """Whether it gains more, or as much with only some of the other's remedies."""
    own, others = ({change.remedy for change in each.changes} for each in (trial, other))
    gained = other.int8 - start.int8
    is_better = gained < set(trial.gained) or (gained == set(trial.gained) and own < others)
    return bool(gained) and is_better and not (trial.objection or trial.doubts)
