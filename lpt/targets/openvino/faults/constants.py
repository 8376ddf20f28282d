"""Scales and zero points of a shape or type that OpenVINO accepts, and then mishandles."""

from __future__ import annotations

import numpy as np

from lpt.graph import Constant, Hazard, Patch
from lpt.graph.text import format_array
from lpt.graph.types import DYNAMIC, INT8, TYPES, format_shape
from lpt.ops import integers
from lpt.rules import Match
from lpt.rules.algebra.constants import is_uniform, round_half_away, spanned_axes, with_rank
from lpt.rules.algebra.quantizer import WIDENED
from lpt.rules.main.arithmetic import has_quantized_constant, is_bias
from lpt.rules.main.branches import HEAVY, is_flat
from lpt.rules.main.convolution import Layout
from lpt.rules.main.operands import Operand
from lpt.targets.openvino.faults.wording import fails_to_compile, hazard, instead_of


def stale_axis(match: Match, patch: Patch | None) -> Hazard | None:
    """A Gather that changes the rank leaves the constants as they are."""
    old, found = match.dequantization, integers(match.node.inputs[2])
    before, after = old.data.shape, match.node.output.shape
    if not (patch and before and after and found) or len(before) == len(after):
        return None
    axis = found[0] % len(before)
    for label, array in old.constants.items():
        spanned = spanned_axes(array.shape, len(before))
        if not spanned or axis in spanned or spanned[0] > axis:
            continue
        lengths = zip(array.shape[::-1], after[::-1], strict=False)
        if any(m != DYNAMIC and 1 not in (n, m) and n != m for n, m in lengths):
            shapes = f"{format_shape(array.shape)}, does not fit the result, {format_shape(after)}"
            return fails_to_compile(match, "gather-stale-axis", f"the {label}, {shapes}")
        if not is_uniform(array):
            moved = spanned[0] + len(after) - len(before)
            text = (
                f"applies the {label} along axis {moved} of the result, not axis {spanned[0]}: "
                f"a code may get {instead_of(array.max(), array.min())}"
            )
            return hazard(match, "gather-stale-axis", text)
        if array.ndim > len(after):
            text = f"gives the result {array.ndim} axes, as the {label} has, not {len(after)}"
            return hazard(match, "gather-stale-axis", text)
    return None


def scale_per_group(match: Match, patch: Patch | None) -> Hazard | None:
    if not patch:
        return None
    weights, (groups, outputs) = Operand.of(match, 1), Layout.of(match).weights[:2]
    scales = (weights.quantizer.low if weights.quantizer else weights.dequantization.scale).size
    source = weights.quantizer.node.output if weights.quantizer else weights.dequantization.output
    if source.shape != weights.tensor.shape or scales in (1, groups * outputs):
        return None
    reason = (
        f"the weights have {scales} scales, "
        f"and it takes only one, or one for each of the {groups}×{outputs} output channels"
    )
    return fails_to_compile(match, "scale-per-group", reason)


def repeated_zero_point(match: Match, patch: Patch | None) -> Hazard | None:
    """It takes equal zero points for one, and stretches that along the summed axis."""
    old = match.dequantization
    if not patch or old.zero_point.size == 1:
        return None
    summed = max(old.rank - 1 - match.node.attrs["transpose_a"], 0)
    others = [axis for axis in spanned_axes(old.zero_point.shape, old.rank) if axis != summed]
    if not (others and is_uniform(old.zero_point) and old.zero_point.any()):
        return None
    if (old.data.shape or ())[summed] == with_rank(old.zero_point, old.rank).shape[summed]:
        return None
    reason = (
        f"the zero point {format_array(old.zero_point)} is repeated along axis {others[0]}, "
        "as it is after a Concat, and that axis is not the summed one"
    )
    return fails_to_compile(match, "repeated-zero-point", reason)


def repeated_scale(match: Match, patch: Patch | None) -> Hazard | None:
    """Equal scales along the summed axis pass its check, and then meet those of the weights."""
    old, shape = match.dequantization, match.node.output.shape
    if not (patch and shape) or old.scale.size == 1 or old.rank < 2:
        return None
    summed = old.rank - 1 - match.node.attrs["transpose_a"]
    count, other = with_rank(old.scale, old.rank).shape[summed], Operand.of(match, 1).scale.size
    if count == 1 or other in (1, count):
        return None
    reason = (
        f"the scale {format_array(old.scale)} is repeated {count} times along the summed axis, "
        f"and does not fit the {other} scales of the second input"
    )
    return fails_to_compile(match, "repeated-scale", reason)


def quantized_operand(match: Match, patch: Patch | None) -> Hazard | None:
    """To choose between two quantized branches, it looks for what feeds the constant."""
    graph = match.graph
    operand, other = sorted(map(match.input, (0, 1)), key=lambda each: not each.output.constant)
    source = graph.producer(other.data)
    if not (operand and other and has_quantized_constant(match)):
        return None
    if source is None or source.op != "FakeQuantize":
        return None
    if not all(graph.sole_consumer(each) for each in (other.data, other.output)):
        return None
    parent = graph.producer(source.inputs[0])
    is_heavy = parent and (parent.op in HEAVY or is_bias(graph, parent))
    if not is_heavy and (is_flat(operand.output) or is_flat(other.output)):
        return None
    reason = (
        f"its constant, {format_shape(operand.output.shape)}, is quantized by a pair, and the "
        "other input comes straight from a quantizer; stored as codes it would do"
    )
    return fails_to_compile(match, "quantized-operand", reason)


def wrapped_weights(match: Match, patch: Patch | None) -> Hazard | None:
    """It declines weights with a zero point, and then folds q − z in the type of q."""
    activations, weights = match.dequantization, match.input(1)
    codes = weights.data
    if patch or not (isinstance(codes, Constant) and codes.known and codes.type in INT8):
        return None
    if not (activations.multiply and weights.subtract) or activations.zero_point.any():
        return None
    centred = codes.array.astype(np.int16) - round_half_away(weights.zero_point).astype(np.int16)
    wrapped = centred.astype(TYPES[codes.type].dtype)
    if not (count := np.count_nonzero(wrapped != centred)):
        return None
    text = (
        f"subtracts the weights' zero point {format_array(weights.zero_point)} in {codes.type}, "
        f"so {count:,} of {codes.size:,} wrap around: "
        f"one is {instead_of(wrapped * weights.scale, centred * weights.scale)}"
    )
    return hazard(match, "weights-wrap", text)


def pointwise_4_bit_pair(match: Match, patch: Patch | None) -> Hazard | None:
    weights = Operand.of(match, 1)
    if not patch or (weights.tensor.shape or ())[2:] != (1, 1):
        return None
    if WIDENED.get(weights.dequantization.data.type) != weights.type:
        return None
    text = "crashes on a 1×1 convolution whose weights come from a 4-bit pair"
    return hazard(match, "pointwise-4-bit", text)._replace(stops_loading=True)


def repeated_over_depth(match: Match, patch: Patch | None) -> Hazard | None:
    """A list of equal values passes for one, and is then moved as it is."""
    old, shape = match.dequantization, match.node.output.shape or ()
    if not patch or not (lists := [key for key, each in old.constants.items() if each.size > 1]):
        return None
    does = f"keeps the {lists[0]} as a list for the channels that it had before the DepthToSpace"
    if shape[1] == 1:
        return hazard(match, "repeated-scale", f"{does}, and so gives the result as many")
    return fails_to_compile(match, "repeated-scale", f"it {does}")
