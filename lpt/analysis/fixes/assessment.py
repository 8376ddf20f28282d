"""What a replayed fix gains and costs, and whether it should be applied."""

from __future__ import annotations

import math

from lpt.analysis.fixes.meter import Meter, Reading
from lpt.analysis.fixes.replay import Replay
from lpt.analysis.fixes.trials import NO_ERROR, Limits, Trial
from lpt.errors import ModelError
from lpt.graph.text import percent
from lpt.targets.cpu import AVX512_VNNI
from lpt.targets.remedies import FOLDED_FACTORS

LEEWAY_AT_LAYERS = 2
"""An error inside the model may be this many times the limit."""
INT8_SPEED_UP = 4


def assess(now: Replay, replay: Replay, meter: Meter, limits: Limits) -> Trial:
    """`replay` holds changes to the graph of `now`, whose run is that of the whole model."""
    layers = [layer for layer in now.diagnosis.layers if layer.name in replay.gained]
    macs = sum(layer.macs for layer in layers)
    trial = Trial(
        replay.changes,
        gained=tuple(layer.name for layer in layers),
        macs=macs,
        share=macs / max(now.diagnosis.coverage.macs, 1),
        repaired=tuple(hazard.code for hazard in replay.repaired),
        lost=tuple(sorted(replay.lost)),
    )
    if not trial.helps:
        return trial
    is_small = not trial.repaired and trial.share < limits.min_gain

    def is_refused(reading: Reading) -> bool:
        return bool(excess(reading, limits.max_error)) or (is_small and reading.own > NO_ERROR)

    try:
        if not all(meter.reaches(layer.node) for layer in layers):
            raise ModelError("the layer is behind an operation that cannot be run")
        # A layer that has taken in a factor gives other numbers on purpose.
        folds = (each for each in replay.changes if each.remedy == FOLDED_FACTORS)
        scaled = {place.node for each in folds for place in each.places}
        watched = [layer.node for layer in layers if layer.node not in scaled]
        reading = meter.read(replay.graph, now.graph, watched, is_refused, trial.is_finer)
        is_exact = max(reading.own, reading.at_layers) <= NO_ERROR
        if not is_exact and meter.is_blind:
            raise ModelError("the outputs are constant on these inputs")
    except ModelError as error:
        return trial._replace(objection=f"its error cannot be measured: {error}")
    harm, is_small = _harm(replay), is_small and not is_exact
    risk = None
    if replay.saturating:
        risk = f"{replay.saturating[0]} could then saturate on a CPU without VNNI"
    may_choose_cpu = not replay.diagnosis.rewriter.cpu
    too_far = excess(reading, limits.max_error)
    small = f"that costs accuracy for under {percent(limits.min_gain)} of the work"
    needed = max(reading.total.value, reading.at_layers / LEEWAY_AT_LAYERS)
    to_accept = None
    is_hopeless = harm or (risk and not may_choose_cpu) or not math.isfinite(needed)
    if (too_far or is_small or risk) and not is_hopeless:
        max_error = _rounded_up(needed) if too_far else limits.max_error
        to_accept = Limits(max_error, 0 if is_small else limits.min_gain)
    return trial._replace(
        error=reading.own,
        where=_where(reading, meter),
        is_partial=reading.is_partial,
        layer_error=reading.at_layers,
        objection=harm or too_far or risk or (small if is_small else None),
        to_accept=to_accept,
        cpu=AVX512_VNNI.name if risk else None,
    )


def _where(reading: Reading, meter: Meter) -> str:
    total = reading.total
    words = [f" in {total.place}"] if meter.has_several_outputs or total.part else []
    words += [f" at {reading.shape}"] if reading.shape else []
    return "".join([*words, " on quiet noise"] if reading.is_quiet else words)


def excess(reading: Reading, max_error: float) -> str | None:
    limit, total = max(max_error, NO_ERROR), reading.total.value
    if total > limit:
        what = "that is" if reading.own > limit else f"all fixes together, at {percent(total)}, are"
        over = "just over" if percent(total) == percent(max_error) else "over"
        return f"{what} {over} the limit of {percent(max_error)}"
    if reading.at_layers > limit * LEEWAY_AT_LAYERS:
        return f"a layer would be {percent(reading.at_layers)} off, over twice the limit"
    return None


def _harm(replay: Replay) -> str | None:
    """A right result in float is better than a wrong one in int8, so a repair may lose layers."""
    if replay.lost and not replay.repaired:
        return f"it turns {min(replay.lost)} to float"
    if replay.new_hazards:
        return f"it brings the hazard {replay.new_hazards[0].code}"
    macs = {layer.name: layer.macs for layer in replay.start.diagnosis.layers}
    layers = (each for each in replay.diagnosis.layers if macs.get(each.name))
    growth = max((each.macs / macs[each.name] for each in layers), default=1)
    return f"it needs {growth:.0f} times the MACs" if growth > INT8_SPEED_UP else None


def _rounded_up(fraction: float) -> float:
    """To two digits."""
    unit = 10.0 ** (math.floor(math.log10(fraction)) - 1)
    return math.ceil(fraction / unit) * unit
