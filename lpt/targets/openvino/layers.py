"""OpenVINO's limits on rewriting convolutions and MatMuls."""

from __future__ import annotations

import numpy as np

from lpt.graph.types import INT8
from lpt.rules import Finding, Match, condition
from lpt.rules.constants import spanned_axes
from lpt.rules.convolution import Layout
from lpt.rules.operands import Operand


@condition(
    "weights-not-8-bit",
    "target",
    "weights have 255 or 256 levels",
    "OpenVINO takes only weights with 255 or 256 levels",
)
def eight_bit_weights(match: Match) -> Finding:
    weights = Operand.of(match, 1)
    if weights.quantizer:
        levels = weights.quantizer.levels
        return Finding(levels in (255, 256), {"levels": levels}, 1)
    return Finding(weights.type in INT8, {"type": weights.type}, 1)


@condition(
    "weights-not-per-output",
    "target",
    "weight constants are per output channel",
    "OpenVINO takes only weight scales and zero points for each output channel",
)
def weights_per_output_channel(match: Match) -> Finding:
    weights = Operand.of(match, 1)
    summed = Layout.of(match).summed_axes
    for label, array in (("scale", weights.scale), ("zero point", weights.zero_point)):
        if clash := [axis for axis in spanned_axes(array.shape, weights.rank) if axis in summed]:
            return Finding(False, {label: array, "along axis": clash[0]}, 1)
    return Finding(True, {"scale": weights.scale}, 1)


@condition(
    "zero-point-out-of-range",
    "target",
    "zero points are 8-bit codes",
    "a zero point is no 8-bit code of its tensor's type",
)
def zero_points_are_codes(match: Match) -> Finding:
    for port in (0, 1):
        operand = Operand.of(match, port)
        if operand.zero_point.any() and not (operand.type in INT8 and operand.zero_point_fits):
            return Finding(False, {"zero point": operand.zero_point, "type": operand.type}, port)
    return Finding(True, {"zero point": Operand.of(match, 0).zero_point})


def _without_zero_point(match: Match, port: int, within: float = 0) -> Finding:
    operand = Operand.of(match, port)
    absent = bool(np.abs(operand.zero_point).max() <= within)
    return Finding(absent, {"zero point": operand.zero_point, "type": operand.type}, port)


@condition(
    "activations-zero-point",
    "target",
    "activations have no zero point",
    "OpenVINO takes no zero point on this layer's activations",
)
def no_activation_zero_point(match: Match) -> Finding:
    return _without_zero_point(match, 0)


@condition(
    "weights-zero-point",
    "target",
    "second input has no zero point",
    "OpenVINO takes no zero point on this layer's second input",
)
def no_weights_zero_point(match: Match) -> Finding:
    return _without_zero_point(match, 1, 0 if Operand.of(match, 1).quantizer else 0.499)


@condition(
    "activations-zero-point",
    "target",
    "a zero point on A meets constant weights",
    "OpenVINO takes no zero point in a MatMul of two activations",
)
def zero_point_meets_constant(match: Match) -> Finding:
    if Operand.of(match, 1).is_constant:
        return Finding(True, {"zero point": Operand.of(match, 0).zero_point})
    return _without_zero_point(match, 0)
