"""Relu, PRelu and Clamp."""

from __future__ import annotations

import numpy as np

from lpt.graph import Patch
from lpt.graph.types import F32_MAX
from lpt.rules.conditions import (
    no_zero_point,
    non_negative_scale,
    non_zero_scale,
    uniform_scale,
    uniform_zero_point,
)
from lpt.rules.draft import sink
from lpt.rules.rule import Match, rule


@rule("relu", at="Relu", requires=[no_zero_point, non_negative_scale], keeps_integers=True)
def relu(match: Match) -> Patch:
    """max(q·s, 0) = max(q, 0)·s

    Without a zero point, and with s ≥ 0, a code has the sign of its value.
    """
    return sink(match, keeps_integers=True)


@rule("prelu", at="PRelu", requires=[no_zero_point, non_negative_scale])
def prelu(match: Match) -> Patch:
    """PRelu(q·s) = PRelu(q)·s

    The slope makes fractions of the codes, so the output is float.
    """
    return sink(match, keeps_integers=False)


@rule("clamp", at="Clamp", requires=[uniform_scale, uniform_zero_point, non_zero_scale])
def clamp(match: Match) -> Patch:
    """clamp((q − z)·s, a, b) = (clamp(q, a/s + z, b/s + z) − z)·s

    A negative scale swaps the two bounds. They need not be whole codes, so the output is float.
    """
    scale = match.dequantization.scale.astype(float).flat[0]
    zero_point = match.dequantization.zero_point.astype(float).flat[0]
    bounds = (match.node.attrs[end] / scale + zero_point for end in ("min", "max"))
    # An open end is written as the largest f32, which a small scale would overflow.
    low, high = sorted(float(np.clip(bound, -F32_MAX, F32_MAX)) for bound in bounds)
    return sink(match, keeps_integers=False, attrs={"min": low, "max": high})
