"""The limits of 2020 on moving a dequantization."""

from __future__ import annotations

import numpy as np

from lpt.graph.types import INT8, INTEGERS, format_shape, static
from lpt.rules import Finding, Match, condition, uniform_scale
from lpt.rules.algebra.constants import spanned_axes
from lpt.rules.cleanup.scale_shift import is_marked
from lpt.rules.main.operands import Operand
from lpt.targets.openvino.movement_limits import (
    first_changed_axis,
    has_channels,
    keeps_batch,
    last_spanned_axis,
    reshape_limit,
    stated_arguments,
)
from lpt.targets.propagation.kernels import codes_at

_WHOLE_WITHIN = 0.1


@condition("dynamic-shape", "target", "shape is static", "the LPT of 2020 knows only static shapes")
def static_shape(match: Match) -> Finding:
    shapes = [tensor.shape for tensor in (*match.node.outputs, match.node.inputs[0])]
    shape = next((each for each in shapes if static(each) is None), shapes[0])
    return Finding(static(shape) is not None, {"shape": format_shape(shape)}, None)


@condition("rank-not-2-to-5", "target", "rank is 2 to 5", "the LPT of 2020 knows only ranks 2 to 5")
def usual_rank(match: Match) -> Finding:
    rank = len(match.node.output.shape or ())
    return Finding(2 <= rank <= 5, {"rank": rank}, None)


@condition(
    "not-per-channel",
    "target",
    "scale and zero point are per channel",
    "the LPT of 2020 moves only constants that vary along axis 1",
)
def along_axis_1(match: Match) -> Finding:
    found = match.dequantization
    for label, array in found.constants.items():
        others = [axis for axis in spanned_axes(array.shape, found.rank) if axis != 1]
        if others and array.ndim > 1:
            return Finding(False, {label: array, "along axis": others[0]})
    return Finding(True, found.constants)


OLD_PRECONDITIONS = (static_shape, usual_rank, along_axis_1)


@condition(
    "converted-zero-point",
    "target",
    "zero point is a plain constant",
    "the Clamp rule of 2020 does not look through the Convert of a zero point",
)
def plain_zero_point(match: Match) -> Finding:
    found = match.dequantization
    computed = found.subtract and match.graph.producer(found.subtract.inputs[1])
    values = {"zero point": found.zero_point, "type": found.zero_point_type}
    return Finding(not (computed and found.zero_point_type in INTEGERS), values)


def _flattens(before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    return (len(before), len(after)) == (4, 2)


@reshape_limit(
    "flattens-spatial-constant",
    "flattened constants are per channel",
    "the LPT of 2020 does not flatten a constant that varies in space",
)
def flattens_channels(match: Match, before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    return not _flattens(before, after) or last_spanned_axis(match) < 2


@reshape_limit(
    "channels-change",
    "the channels stay, or 4-D becomes 2-D",
    "the LPT of 2020 does not follow a change of the channels, even with one scale",
)
def keeps_channels(match: Match, before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    return _flattens(before, after) or before[1] == after[1]


@reshape_limit(
    "varies-on-changed-axis",
    "constants vary only on axes that stay",
    "the LPT of 2020 does not follow a constant along an axis that changes",
)
def varies_before_change(match: Match, before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    return _flattens(before, after) or last_spanned_axis(match) < first_changed_axis(before, after)


one_scale_of_a = uniform_scale._replace(
    kind="target",
    requirement="one scale for all of A",
    failure="the MatMul rule of 2020 takes only one scale for its first input",
)


@condition(
    "zero-point-not-a-code",
    "target",
    "A's zero point is nearly an 8-bit code",
    "the MatMul rule of 2020 takes only a zero point that is nearly a code of u8 or i8",
)
def zero_point_is_nearly_a_code(match: Match) -> Finding:
    a = Operand.of(match, 0)
    is_whole = bool(np.abs(a.zero_point - np.rint(a.zero_point)).max() < _WHOLE_WITHIN)
    is_code = a.type in INT8 and a.zero_point_fits and is_whole
    return Finding(is_code or not a.zero_point.any(), {"zero point": a.zero_point, "type": a.type})


@condition(
    "channels-not-summed",
    "target",
    "axis 1 of A is summed, or single scales",
    "the MatMul rule of 2020 splits a quantizer with several scales only if axis 1 of A "
    "is as long as axis 0 of B",
)
def channels_are_summed(match: Match) -> Finding:
    a, b, attrs = Operand.of(match, 0), Operand.of(match, 1), match.node.attrs
    of_a = (a.tensor.shape or ())[:2][0 if attrs["transpose_a"] else -1]
    of_b = (b.tensor.shape or ())[:2][-1 if attrs["transpose_b"] else 0]
    are_single = a.scale.size == b.scale.size == 1
    values = {"channels of A": of_a, "of B": of_b, "scale of B": b.scale}
    return Finding(b.quantizer is None or of_a == of_b or are_single, values, 1)


@condition(
    "left-for-2020",
    "target",
    "is no Reshape and no arithmetic",
    "it is left for reshape, mul-add or mul-or-add",
)
def has_no_rule_of_2020(match: Match) -> bool:
    return match.node.op not in ("Reshape", "Multiply", "Add", "Subtract")


@condition(
    "left-for-mul-add",
    "target",
    "the scale comes from a quantizer",
    "the model's own Multiply and Add are left for mul-add",
)
def scale_comes_from_quantizer(match: Match) -> bool:
    found = match.input(int(match.constant(0) is not None))
    assert found.multiply
    source = match.graph.producer(found.data)
    has_moved = is_marked(found.multiply) and match.graph.made_at(found.multiply) > 0
    return has_moved or bool(source and source.op == "FakeQuantize")


@condition(
    "activations-zero-point",
    "no-kernel",
    "a zero point meets constant weights",
    "the CPU's int8 kernel for two activations takes no zero point",
)
def zero_point_meets_weights(match: Match) -> Finding:
    zero_point = codes_at(match, 0).zero_point
    values = {"zero point": zero_point.array if zero_point else 0}
    return Finding(zero_point is None or match.constant(1) is not None, values)


RESHAPE = (
    stated_arguments,
    static_shape,
    has_channels,
    keeps_batch,
    flattens_channels,
    keeps_channels,
    varies_before_change,
    usual_rank,
    along_axis_1,
)
CLAMP = (*OLD_PRECONDITIONS, plain_zero_point)
MAT_MUL = (one_scale_of_a, *OLD_PRECONDITIONS, zero_point_is_nearly_a_code, channels_are_summed)
