"""Attributes that are meant for real values, and that OpenVINO applies to the codes."""

from __future__ import annotations

import math

import numpy as np

from lpt.graph import Hazard, Patch, Value
from lpt.graph.text import format_number
from lpt.graph.types import INTEGERS
from lpt.rules import Match
from lpt.rules.domains import domain_of
from lpt.rules.normalization import divides, epsilon_power
from lpt.targets.openvino.faults.wording import hazard, instead_of

_SPREAD = 16
"""In codes: the least size of data for which a normalization is expected to be right."""
_NOTICEABLE = 0.01


def truncated_bounds(match: Match, patch: Patch | None) -> Hazard | None:
    old = match.dequantization
    if not (patch and old.data.type in INTEGERS and isinstance(old.data, Value)):
        return None
    moved = next(node for node in patch.added if node.name == match.node.name)
    codes = domain_of(match.graph, old.data).hull()
    with np.errstate(over="ignore"):
        bounds = np.array([moved.attrs["min"], moved.attrs["max"]], np.float32)
    due, got = (np.clip([codes.low, codes.high], *each) for each in (bounds, np.trunc(bounds)))
    if np.abs(due - got).max() < _NOTICEABLE:
        return None
    wrong, right = ((each - old.zero_point.flat[0]) * old.scale.flat[0] for each in (got, due))
    # A bound that is 0 should not be shown as the noise of working it out again.
    right[np.abs(right) < _NOTICEABLE * abs(old.scale.flat[0])] = 0
    text = f"truncates the bounds to whole codes: it clamps at {instead_of(wrong, right)}"
    return hazard(match, "clamp-truncated", text)


def unscaled_epsilon(match: Match, patch: Patch | None) -> Hazard | None:
    if not (patch and divides(match)):
        return None
    epsilon, power = float(match.node.attrs["eps"]), epsilon_power(match)
    sizes = np.abs(match.dequantization.scale)
    combine = max if match.node.attrs["eps_mode"] == "max" else lambda a, b: a + b

    def gain(scale: float) -> float:
        due = combine(_SPREAD**power, epsilon / scale**power)
        return math.pow(due / combine(_SPREAD**power, epsilon), 1 / power)

    scale = max(float(sizes.min()), float(sizes.max()), key=lambda each: abs(gain(each) - 1))
    if abs(gain(scale) - 1) < _NOTICEABLE:
        return None
    text = (
        f"adds epsilon {format_number(epsilon)} to the codes without dividing it by the scale "
        f"{format_number(scale)}: data with a spread of {_SPREAD} codes comes out "
        f"{gain(scale):.3g} times as large as it should"
    )
    return hazard(match, "epsilon-unscaled", text)
