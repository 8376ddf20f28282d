"""The kind of harm that a quantizer does, told from the values that it is given."""

from __future__ import annotations

import numpy as np

from lpt.analysis.accuracy.observation import Observation
from lpt.analysis.accuracy.weights import Weights
from lpt.analysis.flaws import (
    INFINITE_SCALE,
    MASKED,
    OUTLIER_RATIO,
    USED_SHARE,
    feeds_softmax,
    figure,
    maker_name,
    span,
    unequal_zero_points,
)
from lpt.graph import Graph
from lpt.graph.text import percent

CLIPPED_SHARE = 0.02
"""Of the values. Fewer, if they are large, are outliers that a wider range would only round."""
UNLIKE_RATIO = 4


@np.errstate(all="ignore")  # A mask's range may be infinite.
def harm(graph: Graph, seen: Observation) -> tuple[str, str]:
    """The kind, and a sentence with the numbers."""
    site = seen.site
    if isinstance(site, Weights):
        return site.harm()
    name, values = site.name, span(seen.low, seen.high)
    if site.shift:
        return "zero-point", unequal_zero_points(name, site.shift)
    if site.interval is None and site.node.op != "DynamicQuantizeLinear":
        return "rounding", f"{name} rounds values of {values} to an 8-bit float"
    low, high = site.interval or (np.minimum(seen.low, 0), np.maximum(seen.high, 0))
    width = float(np.abs(high - low).max())
    step, covered = width / (site.levels - 1), span(np.min(low), np.max(high))
    if not np.isfinite(width):
        return "mask", f"{name} {INFINITE_SCALE}"
    if seen.low < MASKED and seen.high <= 0 and np.min(low) > MASKED:
        return "mask", f"{name} covers {covered}, which erases a mask of {figure(seen.low)}"
    if np.min(low) < MASKED and any(feeds_softmax(graph, end.output) for end in site.ends):
        scores = span(seen.least_unmasked, seen.high)
        if seen.high - seen.least_unmasked < USED_SHARE * width:
            text = f"{name} has a mask in its range, so its step is {figure(step)}"
            return "mask", f"{text} for scores of {scores}"
    share = seen.clipped / max(seen.count, 1)
    clips = f"{name} covers {covered} but gets {values}, so it clips {percent(share)} of the values"
    if seen.clipping > seen.rounding and share > CLIPPED_SHARE:
        if seen.high - seen.low <= 1.1 * width:
            return "zero-point", f"{clips}; the range is wide enough, but its zero point is off"
        return "clipping", clips
    if seen.high - seen.low < USED_SHARE * width:
        used = min(round((seen.high - seen.low) / step) + 1, site.levels)
        text = f"{name} covers {covered} but gets only {values}"
        return "coarse", f"{text}, so it uses {used} of its {site.levels:,} levels"
    if unlike := _unlike_parts(graph, seen, step):
        return "concat", unlike
    peaks = np.maximum(-seen.lows, seen.highs).ravel()
    usual = float(np.median(peaks[peaks > 0])) if peaks.any() else 0
    if usual and peaks.max() >= OUTLIER_RATIO * usual:
        text = f"channel {peaks.argmax()} reaches {figure(peaks.max())} and the median channel"
        return "outlier", f"{name} has one step of {figure(step)}, though {text} {figure(usual)}"
    if seen.clipping > seen.rounding:
        return "clipping", clips
    text = f"{name} rounds {values} in steps of {figure(step)}"
    return "rounding", f"{text}, which changes the tensor by {percent(seen.error)}"


def _unlike_parts(graph: Graph, seen: Observation, step: float) -> str | None:
    peaks = {at: peak for at, (low, high) in seen.parts.items() if (peak := max(-low, high)) > 0}
    if not seen.concat or not peaks or max(peaks.values()) < UNLIKE_RATIO * min(peaks.values()):
        return None
    small, *_, large = sorted(peaks, key=peaks.__getitem__)
    names = {at: maker_name(graph, seen.concat.inputs[at]) for at in (small, large)}
    both = " and for ".join(f"{names[at]} ({span(*seen.parts[at])})" for at in (large, small))
    levels = round((seen.parts[small][1] - seen.parts[small][0]) / step) + 1
    fate = f"{names[small]} keeps {max(levels, 2)} levels"
    fate = f"all of {names[small]} becomes 0" if peaks[small] < step / 2 else fate
    return f"{seen.site.name} has one step of {figure(step)} for {both}, so {fate}"
