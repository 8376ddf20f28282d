"""Attributes that are meant for real values, and that OpenVINO applies to the codes."""

from __future__ import annotations

import math
from collections.abc import Callable
from operator import add

import numpy as np

from lpt.graph import Hazard, Patch, Value
from lpt.graph.text import format_number
from lpt.graph.types import FLOATS, INTEGERS
from lpt.rules import Match
from lpt.rules.algebra.quantizer import Quantizer, code_range
from lpt.rules.algebra.ranges import interval_of
from lpt.rules.main.normalization import divides, epsilon_power
from lpt.targets.openvino.faults.wording import NOTICEABLE, hazard, instead_of

_SPREAD = 16
"""In codes: the least size of data for which a normalization is expected to be right."""
_WHOLE_WITHIN = 0.01


def truncated_bounds(match: Match, patch: Patch | None) -> Hazard | None:
    """It loses less than one code, which matters only where the Clamp lets few through."""
    old = match.dequantization
    if not (patch and old.data.type in INTEGERS and isinstance(old.data, Value)):
        return None
    zero_point, scale = _to_the_last_bit(match)
    bounds = np.array([match.node.attrs["min"], match.node.attrs["max"]], np.float64)
    truncated = (np.trunc(bounds / scale + zero_point) - zero_point) * scale
    ends = (np.array(interval_of(match.graph, old.data).hull()[:2]) - zero_point) * scale
    got, due = np.clip(ends, *truncated), np.clip(ends, *bounds)
    if np.abs(got - due).max() <= max(NOTICEABLE * np.ptp(due), _WHOLE_WITHIN * abs(scale)):
        return None
    text = f"truncates the bounds to whole codes: it clamps at {instead_of(got, due)}"
    return hazard(match, "clamp-truncated", text)


def _to_the_last_bit(match: Match) -> tuple[float, float]:
    """The zero point and the scale. Where OpenVINO splits a quantizer, it works in f32."""
    old = match.dequantization
    ours = float(old.zero_point.flat[0]), float(old.scale.flat[0])
    versions = match.graph.versions(old.nodes[-1].origin[0])
    unsplit = [node for node in versions if node.outputs and node.output.type in FLOATS]
    if old.subtract and unsplit and (quantizer := Quantizer.of(unsplit[-1])):
        first, last = map(np.float32, code_range(quantizer.levels, old.data.type))
        low, high = quantizer.low.flat[0], quantizer.high.flat[0]
        with np.errstate(all="ignore"):
            theirs = (first * high - last * low) / (high - low), (high - low) / (last - first)
        if np.allclose(theirs, ours, 1e-5, 0):
            return float(theirs[0]), float(theirs[1])
    return ours


def unscaled_epsilon(match: Match, patch: Patch | None) -> Hazard | None:
    if not (patch and divides(match) and match.node.attrs["eps"] > 0):
        return None
    epsilon, power = float(match.node.attrs["eps"]), epsilon_power(match)
    sizes = np.abs(match.dequantization.scale)
    combine: Callable[[float, float], float] = max if match.node.attrs["eps_mode"] == "max" else add

    def gain(scale: float) -> float:
        due = combine(_SPREAD**power, epsilon / scale**power)
        return math.pow(due / combine(_SPREAD**power, epsilon), 1 / power)

    scale = max(float(sizes.min()), float(sizes.max()), key=lambda each: abs(gain(each) - 1))
    if abs(gain(scale) - 1) < NOTICEABLE:
        return None
    text = (
        f"adds epsilon {format_number(epsilon)} to the codes without dividing it by the scale "
        f"{format_number(scale)}: data with a spread of {_SPREAD} codes comes out "
        f"{gain(scale):.3g} times as large as it should"
    )
    return hazard(match, "epsilon-unscaled", text)
