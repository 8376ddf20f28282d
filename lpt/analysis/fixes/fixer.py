"""Trying the fixes for a cause, judging them, and applying the best."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from lpt.analysis.causes import Cause, Diagnosis, Trace, diagnose
from lpt.analysis.causes.suggestions import STATIC
from lpt.analysis.fixes.meter import Meter, Reading, error_between, without_rounding
from lpt.analysis.fixes.search import Replay, Search
from lpt.analysis.fixes.trials import NO_ERROR, Offer, Trial, percent
from lpt.analysis.why import find_node
from lpt.engine import Rewriter
from lpt.errors import ModelError
from lpt.graph import Graph

MOST_ERROR = 0.05
LEEWAY_AT_LAYERS = 2
"""An error inside the model may be this many times the limit."""
NOISES = 1.5
"""Two roundings of one model differ by √2 times what each differs from the unrounded one."""
INT8_SPEED_UP = 4
MOST_OFFERED = 4
MOST_HALVINGS = 2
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
    The default limit is `MOST_ERROR`, or the model's own rounding noise if that is more.
    """

    def __init__(
        self,
        rewriter: Rewriter,
        inputs: Mapping[str, Any] | None = None,
        most_error: float | None = None,
        original: Graph | None = None,
    ) -> None:
        self._now = Replay(diagnose(rewriter))
        self._original = original or self._now.graph
        self._inputs = inputs
        self._most_error = MOST_ERROR if most_error is None else most_error
        self._allows_noise = most_error is None
        self._offers: dict[tuple[str, ...], Offer] = {}
        self._readings: dict[object, Reading] = {}

    @cached_property
    def _meter(self) -> Meter:
        return Meter(self._now.graph, self._inputs, list(self._now.diagnosis.traces))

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
            for _ in range(MOST_HALVINGS + 1):
                offers = []
                for part in parts:
                    offers.append(self._offer(part))
                    trial = offers[-1].best
                    allowed = self._most_error * len(part) / len(cause.traces)
                    if trial and (part is cause.traces or trial.cost <= allowed):
                        return trial
                # A few layers may be what costs too much. The others get their share of the limit.
                parts = [
                    half
                    for part, offer in zip(parts, offers, strict=True)
                    if len(part) > 1 and any(t.gained and t.error is not None for t in offer.trials)
                    for half in (part[: len(part) // 2], part[len(part) // 2 :])
                ]
        return None

    def fix_all(self, progress: Callable[[int, int], None] = lambda done, total: None) -> Outcome:
        """Apply the best fix for each cause, again until nothing more is gained."""
        before, applied = self._now.diagnosis, []
        while trial := self.best():
            applied.append(trial)
            old = self._now.diagnosis.rewriter
            rewriter = Rewriter(trial.apply(self._now.graph), old.target, rules=old.own_rules)
            self._now = Replay(diagnose(rewriter))
            self._offers = {key: each for key, each in self._offers.items() if not each.best}
            progress(len(before.traces) - len(self._now.diagnosis.traces), len(before.traces))
        graph, after = self._now.graph, self._now.diagnosis
        error = error_between(self._read(self._original), self._read(graph)) if applied else None
        left = [(cause, self._offer(cause.traces)) for cause in after.causes]
        return Outcome(graph, applied, before, after, error, self._method(applied), left)

    def _offer(self, traces: list[Trace]) -> Offer:
        key = tuple(name for trace in traces for name in (trace.layer.name, trace.root.code))
        if key not in self._offers:
            self._offers[key] = self._search(traces)
        return self._offers[key]

    def _search(self, traces: list[Trace]) -> Offer:
        remark, root = self._now.diagnosis.remark, traces[0].root
        if remark and self._inputs is None:
            return Offer([], f"{remark} {_NOT_GUESSED}")
        if root.kind == "unknown":
            return Offer([], "Without a verdict there is nothing to try.")
        if STATIC.suits(root):
            return Offer([], f"This cause cannot be removed from the file: {STATIC.text}.")
        search = Search(self._now, self._meter)
        trials: list[Trial] = []
        for replay in search.replays(traces):
            if not any(_outdoes(trial, replay, self._now) for trial in trials):
                trials.append(self._judged(search.trimmed(replay)))
        trials.sort(key=lambda trial: trial.rank)
        notes = [self._method(trials)] if any(trial.error is not None for trial in trials) else []
        if search.lacking_range and self._inputs is None:
            notes.append(
                f"No quantizer bounds the input of {search.lacking_range[0]}, "
                "so a new one there needs real inputs (--input)."
            )
        elif not any(trial.gained for trial in trials):
            notes.append("None of the known fixes removes this cause.")
        elif self._inputs is None and trials[0].objection and trials[0].adds_quantizer:
            notes.append("Real inputs (--input) may give a new quantizer a narrower range.")
        return Offer(trials[:MOST_OFFERED], " ".join(notes))

    def _judged(self, replay: Replay) -> Trial:
        now, int8 = self._now, replay.int8
        trial = Trial(replay.changes, "; then ".join(replay.texts))
        layers = [t.layer for t in now.diagnosis.traces.values() if t.layer.name in int8]
        if not layers:
            return trial
        gained, macs = tuple(layer.name for layer in layers), sum(layer.macs for layer in layers)
        share = macs / max(now.diagnosis.coverage.macs, 1)
        trial = trial._replace(gained=gained, macs=macs, share=share)
        try:
            if not all(map(self._meter.reaches, gained)):
                raise ModelError("the layer is behind an operation that cannot be run")
            before, after = self._read(now.graph), self._meter.read(replay.graph)
            total = error_between(self._read(self._original), after)
            at_layers = self._meter.error_at(replay.graph, gained, before)
        except ModelError as error:
            return trial._replace(objection=f"its error cannot be measured: {error}")
        is_drowned = self._allows_noise and self._most_error < total <= NOISES * self._own_noise
        objection = self._objection(replay, 0 if is_drowned else total, at_layers)
        return trial._replace(
            error=error_between(before, after),
            layer_error=at_layers,
            is_drowned=is_drowned,
            objection=objection,
        )

    @cached_property
    def _own_noise(self) -> float:
        """How far the original is from what it would give if it did not round its activations."""
        return error_between(
            self._read(self._original), self._meter.read(without_rounding(self._original))
        )

    def _method(self, trials: list[Trial]) -> str:
        method = f"The error is {self._meter.method}."
        if any(trial.is_drowned for trial in trials):
            method += (
                f" The model's own rounding moves its outputs by {percent(self._own_noise)} there, "
                "so any change shows about as much, and the error at the layers decides."
            )
        return method

    def _objection(self, replay: Replay, total: float, at_layers: float) -> str | None:
        if lost := sorted(self._now.int8 - replay.int8):
            return f"it turns {lost[0]} to float"
        old, new = (Counter(h.code for h in each.diagnosis.hazards) for each in (self._now, replay))
        if brought := new - old:
            return f"it brings the hazard {next(iter(brought))}"
        macs = {layer.name: layer.macs for layer in self._now.diagnosis.layers}
        growth = max(each.macs / (macs[each.name] or 1) for each in replay.diagnosis.layers)
        if growth > INT8_SPEED_UP:
            return f"it needs {growth:.0f} times the MACs"
        limit = max(self._most_error, NO_ERROR)
        if total > limit:
            return f"the outputs would be over {percent(self._most_error)} off the original's"
        if at_layers > limit * LEEWAY_AT_LAYERS:
            return f"a layer would be {percent(at_layers)} off"
        return None

    def _read(self, graph: Graph) -> Reading:
        """Only the readings of the original and of the present graph are kept."""
        kept = (self._original.history, self._now.graph.history)
        self._readings = {key: each for key, each in self._readings.items() if key in kept}
        if graph.history not in self._readings:
            self._readings[graph.history] = self._meter.read(graph)
        return self._readings[graph.history]


def _outdoes(trial: Trial, other: Replay, start: Replay) -> bool:
    """Whether it gains more, or as much with only some of the other's remedies."""
    own, others = ({change.remedy for change in each.changes} for each in (trial, other))
    gained = other.int8 - start.int8
    is_better = gained < set(trial.gained) or (gained == set(trial.gained) and own < others)
    return bool(gained) and is_better and trial.objection is None
