"""OpenVINO's limits on Add, Concat and pooling."""

from __future__ import annotations

from lpt.graph.types import INT8
from lpt.rules import Finding, Match, condition
from lpt.rules.algebra.constants import spanned_axes
from lpt.rules.main.arithmetic import add_constant, has_quantized_constant, is_bias, scaled_input
from lpt.rules.main.concat import branches
from lpt.targets.openvino.preconditions import PRECONDITIONS


@condition("bias", "target", "is no bias", "a bias is left for the layer's kernel to add")
def is_no_bias(match: Match) -> bool:
    return not is_bias(match.graph, match.node)


@condition(
    "integer-zero-point",
    "target",
    "a zero point is stored as a float",
    "OpenVINO adds no constant to a zero point that is stored as an integer",
)
def zero_point_is_float(match: Match) -> Finding:
    found = scaled_input(match)
    values = {"zero point": found.zero_point, "stored as": found.zero_point_type}
    is_stored = found.zero_point_type in INT8 and found.zero_point.any()
    return Finding(not is_stored, values, match.node.inputs.index(found.output))


@condition(
    "quantized-constant",
    "target",
    "the constant has no FakeQuantize",
    "OpenVINO makes no zero point of a constant that passes a FakeQuantize",
)
def constant_is_folded(match: Match) -> Finding:
    return Finding(not has_quantized_constant(match), port=None)


ADD_CONSTANT = (*PRECONDITIONS, zero_point_is_float, constant_is_folded)


@condition(
    "routine",
    "target",
    "can be done, or keeps codes from a layer",
    "it cannot be done, and no layer loses codes by that",
)
def is_done_or_matters(match: Match) -> bool:
    """Transformers are full of such Adds: on floats, or just before the next quantizer."""
    if has_quantized_constant(match):
        return True
    consumer = match.graph.sole_consumer(match.node.output)
    if scaled_input(match).is_low_precision and not (consumer and consumer.op == "FakeQuantize"):
        return True
    return all(each.check(match).ok for each in (*add_constant.requires, *ADD_CONSTANT))


@condition(
    "varies-off-axis",
    "target",
    "constants vary only along the joined axis",
    "OpenVINO joins only scales and zero points that lie along the axis of the Concat",
)
def constants_lie_along_axis(match: Match) -> Finding:
    axis = match.node.attrs["axis"]
    for port, part in enumerate(branches(match)):
        for label, array in part.constants.items():
            if others := [a for a in spanned_axes(array.shape, part.rank) if a != axis % part.rank]:
                return Finding(False, {label: array, "along axis": others[0]}, port)
    return Finding(True, {"axis": axis})


@condition("dilated", "target", "no dilation", "OpenVINO keeps dilated pooling in float")
def no_dilation(match: Match) -> Finding:
    dilations = match.node.attrs["dilations"]
    return Finding(set(dilations) <= {1}, {"dilations": dilations}, None)


@condition(
    "torch-rounding",
    "target",
    "rounds its size as in version 1",
    "OpenVINO keeps pooling in float that rounds its size up as PyTorch and ONNX do",
)
def plain_rounding(match: Match) -> Finding:
    rounding = match.node.attrs["rounding_type"]
    return Finding(rounding != "ceil_torch", {"rounding": rounding}, None)


POOLING = (no_dilation, plain_rounding)
"""Its rules know only the first version of each pooling operation."""


@condition(
    "indices-used",
    "target",
    "its indices are not read",
    "OpenVINO keeps a MaxPool in float whose indices are read",
)
def indices_are_unused(match: Match) -> Finding:
    consumers = (
        consumer for each in match.node.outputs[1:] for consumer in match.graph.consumers(each)
    )
    return Finding(next(consumers, None) is None, port=None)
