"""What a replayed fix gains and costs, and whether it should be applied."""

from __future__ import annotations

from functools import cached_property

from lpt.analysis.fixes.meter import Meter, Reading, error_between, without_rounding
from lpt.analysis.fixes.search import Replay
from lpt.analysis.fixes.trials import NO_ERROR, Trial
from lpt.errors import ModelError
from lpt.graph import Graph, History
from lpt.graph.text import percent

MAX_ERROR = 0.05
LEEWAY_AT_LAYERS = 2
"""An error inside the model may be this many times the limit."""
NOISES = 1.5
"""Two roundings of one model differ by √2 times what each differs from the unrounded one."""
INT8_SPEED_UP = 4


class Assessor:
    """Without `most_error`, the limit is `MAX_ERROR` or the original's own rounding noise."""

    def __init__(
        self, original: Graph, meter: Meter, most_error: float | None, saturates: bool
    ) -> None:
        self._saturates = saturates
        self._original = original
        self._meter = meter
        self.limit = MAX_ERROR if most_error is None else most_error
        self._allows_noise = most_error is None
        self._readings: dict[History, Reading] = {}

    def trial(self, now: Replay, replay: Replay) -> Trial:
        meter, int8 = self._meter, replay.int8
        trial = Trial(replay.changes, "; then ".join(replay.texts))
        layers = [each.layer for each in now.diagnosis.traces.values() if each.layer.name in int8]
        if not layers:
            return trial
        gained, macs = tuple(layer.name for layer in layers), sum(layer.macs for layer in layers)
        share = macs / max(now.diagnosis.coverage.macs, 1)
        trial = trial._replace(gained=gained, macs=macs, share=share)
        try:
            if not all(map(meter.reaches, gained)):
                raise ModelError("the layer is behind an operation that cannot be run")
            before, after = self._read(now.graph), meter.read(replay.graph)
            total = error_between(self._read(self._original), after)
            at_layers = meter.error_at(replay.graph, gained, before)
            may_drown = self._allows_noise and at_layers is not None
            is_drowned = may_drown and self.limit < total <= NOISES * self._own_noise
        except ModelError as error:
            return trial._replace(objection=f"its error cannot be measured: {error}")
        return trial._replace(
            error=error_between(before, after),
            layer_error=at_layers or 0,
            is_drowned=is_drowned,
            clips_less=replay.clips_less and not meter.has_real_inputs,
            saturates=self._saturates and bool(replay.saturating(now)),
            objection=_harm(now, replay)
            or self._excess(0 if is_drowned else total, at_layers or 0),
        )

    def total_error(self, graph: Graph) -> float:
        return error_between(self._read(self._original), self._read(graph))

    def method(self, trials: list[Trial]) -> str:
        method = f"The error is {self._meter.method}."
        if any(trial.is_drowned for trial in trials):
            method += (
                f" The model's own rounding moves its outputs by {percent(self._own_noise)} there, "
                "so any change shows about as much, and the error at the layers decides."
            )
        return method

    @cached_property
    def _own_noise(self) -> float:
        """How far the original is from what it would give if it did not round its activations."""
        unrounded = self._meter.read(without_rounding(self._original))
        return error_between(self._read(self._original), unrounded)

    def _excess(self, total: float, at_layers: float) -> str | None:
        limit = max(self.limit, NO_ERROR)
        if total > limit:
            return f"the outputs would be over {percent(self.limit)} off the original's"
        if at_layers > limit * LEEWAY_AT_LAYERS:
            return f"a layer would be {percent(at_layers)} off"
        return None

    def _read(self, graph: Graph) -> Reading:
        """The original's reading is kept, and that of the last other graph."""
        if graph.history not in self._readings:
            first = self._original.history
            self._readings = {key: each for key, each in self._readings.items() if key is first}
            self._readings[graph.history] = self._meter.read(graph)
        return self._readings[graph.history]


def _harm(now: Replay, replay: Replay) -> str | None:
    if lost := sorted(now.int8 - replay.int8):
        return f"it turns {lost[0]} to float"
    if hazard := replay.new_hazard(now):
        return f"it brings the hazard {hazard}"
    macs = {layer.name: layer.macs for layer in now.diagnosis.layers}
    growth = max(each.macs / (macs[each.name] or 1) for each in replay.diagnosis.layers)
    return f"it needs {growth:.0f} times the MACs" if growth > INT8_SPEED_UP else None
