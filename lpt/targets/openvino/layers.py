"""OpenVINO's limits on rewriting convolutions and MatMuls."""

from __future__ import annotations

import numpy as np

from lpt.graph.types import INT8, TYPES, format_shape
from lpt.ops.layers import OUTPUT_AXES
from lpt.rules import Dequantization, Finding, Match, condition
from lpt.rules.algebra.constants import spanned_axes
from lpt.rules.algebra.dequantization import data_and_constant, is_between_floats
from lpt.rules.algebra.quantizer import BITS_FOR_LEVELS, WIDENED, Quantizer
from lpt.rules.main.mat_mul import summed_axis
from lpt.rules.main.operands import Operand
from lpt.targets.openvino.weights import CodePath


@condition(
    "weights-rescaled",
    "target",
    "no Multiply has gone into the weights",
    "OpenVINO folds a Multiply before a convolution into the weights, which become float",
)
def weights_not_rescaled(match: Match) -> Finding:
    graph = match.graph
    source = graph.producer(match.node.inputs[1])
    if source and source.op == "Multiply" and source.output.constant:
        earlier = graph.versions(source.name)[:-1]
        if earlier and not earlier[-1].output.constant:
            factor = source.inputs[1].constant
            return Finding(False, {"factor": factor and factor.array}, None, (source.name,))
    return Finding(True)


@condition(
    "too-wide",
    "target",
    "activations have at most 8 bits",
    "its activations have more than 8 bits",
)
def narrow_activations(match: Match) -> Finding:
    found = Operand.of(match, 0).type
    return Finding(TYPES[found].bits <= 8, {"type": found})


@condition(
    "variable-weights",
    "target",
    "weights are constant, or straight from a quantizer",
    "OpenVINO takes only weights that are constant, or come straight from a quantizer",
)
def constant_weights(match: Match) -> Finding:
    weights = Operand.of(match, 1)
    source = match.graph.producer(weights.dequantization.data)
    return Finding(weights.is_constant or bool(source and source.op == "FakeQuantize"), port=1)


@condition(
    "scale-first",
    "target",
    "the weights come before their scale",
    "OpenVINO mistakes converted weights for the scale when the Multiply has them second",
)
def weights_precede_scale(match: Match) -> Finding:
    weights = Operand.of(match, 1)
    found = weights.dequantization
    is_put_in_order = match.node.op != "MatMul" and weights.stored.shape == weights.tensor.shape
    if (
        is_put_in_order
        or not (found.multiply and found.convert)
        or match.graph.producer(found.data)
    ):
        return Finding(True)
    is_swapped = data_and_constant(match.graph, found.multiply)[0] is found.multiply.inputs[1]
    return Finding(not is_swapped or bool(found.zero_point.any()), port=1)


@condition(
    "weights-reshaped",
    "target",
    "weights come straight from their dequantization",
    "OpenVINO follows no Reshape of these weights",
)
def weights_not_reshaped(match: Match) -> Finding:
    weights = Operand.of(match, 1)
    before, after = weights.stored.shape, weights.tensor.shape
    values = {"from": format_shape(before), "to": format_shape(after)}
    return Finding(before == after or not weights.has_codes, values, 1)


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
    rank, axes = len(weights.stored.shape or ()), OUTPUT_AXES[match.node.op]
    allowed = axes if rank == weights.rank else axes[:1]
    for label, array in weights.stored_constants.items():
        if clash := [axis for axis in spanned_axes(array.shape, rank) if axis not in allowed]:
            return Finding(False, {label: array, "along axis": clash[0]}, 1)
    return Finding(True, {"scale": weights.scale}, 1)


@condition(
    "weights-not-per-output",
    "target",
    "a quantizer on B has 8 bits, and bounds for each column",
    "OpenVINO splits the second input's quantizer only with 8 bits, and one range in each sum",
)
def can_split_second_input(match: Match) -> Finding:
    b = Operand.of(match, 1)
    if not b.quantizer:
        return Finding(True)
    levels, spanned = b.quantizer.levels, spanned_axes(b.scale.shape, b.rank)
    fits = levels in (255, 256) and summed_axis(match, 1) not in spanned
    return Finding(fits, {"levels": levels, "scale": b.scale}, 1)


@condition(
    "weights-not-8-bit",
    "target",
    "the weights come from no 4-bit pair",
    "OpenVINO keeps a MatMul's weights from a 4-bit pair compressed, and computes in float",
)
def no_4_bit_pair(match: Match) -> Finding:
    weights = Operand.of(match, 1)
    stored = weights.dequantization.data.type
    return Finding(WIDENED.get(stored) != weights.type, {"type": stored}, 1)


@condition(
    "unsupported-levels",
    "target",
    "second input does not have 15 levels",
    "OpenVINO has no signed codes for 15 levels",
)
def has_signed_codes(match: Match) -> Finding:
    source = match.graph.producer(Operand.of(match, 1).dequantization.data)
    levels = source.attrs["levels"] if source and source.op == "FakeQuantize" else None
    return Finding(levels != 15, {"levels": levels} if levels else {}, 1)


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


def _without_zero_point(match: Match, port: int, within: float = 0.0) -> Finding:
    operand = Operand.of(match, port)
    absent = float(np.abs(operand.zero_point).max()) <= within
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
    return _without_zero_point(
        match, 1, 0 if Operand.of(match, 1).quantizer else np.nextafter(0.5, 0)
    )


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


@condition(
    "float-weights",
    "target",
    "a convolution has weights that it can use",
    "a convolution without usable weights asks for no type",
)
def has_usable_weights(match: Match) -> bool:
    """The markup asks this, so it cannot use `Operand`, which asks the markup."""
    if match.node.op not in OUTPUT_AXES:
        return True
    graph = match.graph
    source = graph.producer(match.node.inputs[1])
    is_reshaped = bool(source and source.op == "Reshape" and match.node.op == "GroupConvolution")
    tensor = source.inputs[0] if source and is_reshaped else match.node.inputs[1]
    source = graph.producer(tensor)
    if source and is_between_floats(source):
        tensor = source.inputs[0]
    if quantizer := Quantizer.of(graph.producer(tensor)):
        return quantizer.levels in BITS_FOR_LEVELS
    found = Dequantization.ending_in(graph, tensor)
    if not found.is_low_precision or CodePath.to(graph, found.data).nodes:
        return False
    allowed = OUTPUT_AXES[match.node.op][: 1 if is_reshaped else None]
    spanned = (spanned_axes(array.shape, found.rank) for array in found.constants.values())
    if graph.producer(found.data):
        return True
    return found.data.type in INT8 and all(axis in allowed for each in spanned for axis in each)
