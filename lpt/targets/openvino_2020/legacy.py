"""Which arithmetic the legacy conversion of 2020 made a ScaleShift or a Power."""

from __future__ import annotations

from collections.abc import Callable

from lpt.graph.types import FLOATS, format_shape, static
from lpt.ops.layers import LAYERS
from lpt.rules import Condition, Finding, Match, condition
from lpt.rules.algebra.constants import enlarges, spanned_axes
from lpt.rules.cleanup.scale_shift import Affine, Term, changes_nothing, pair_at, single_at
from lpt.targets.openvino.preconditions import static_rank
from lpt.targets.propagation.kernels import Codes


def _is_scalar_or_per_channel(term: Term) -> bool:
    """The shape decides, not the values."""
    shape, data = term.constant.shape, term.data.shape
    if data is None or enlarges(shape, data):
        return False
    axes = spanned_axes(shape, len(data))
    if not axes:
        return True
    return axes == [1] and term.constant.size == data[1]


def _stated(affine: Affine) -> dict[str, object]:
    shapes = {term.node.op.lower(): format_shape(term.constant.shape) for term in affine.terms}
    return {"data": format_shape(affine.data.shape), **shapes, "marked": affine.is_marked}


def _limit(
    code: str, requirement: str, failure: str
) -> Callable[[Callable[[Affine], bool]], Condition]:
    """Make a condition on a pair's shapes. They do not matter for a pair that just goes."""

    def make(holds: Callable[[Affine], bool]) -> Condition:
        def test(match: Match) -> Finding:
            pair = pair_at.capture(match)
            return Finding(holds(pair) or changes_nothing(match, pair), _stated(pair), None)

        return Condition(code, "target", requirement, failure, test)

    return make


@condition("not-float", "target", "the sum is float", "integer arithmetic is left as it is")
def sum_is_float(match: Match) -> Finding:
    return Finding(match.node.output.type in FLOATS, {"type": match.node.output.type}, None)


@condition(
    "constant-type",
    "target",
    "constants have their operation's type",
    "a constant has another type than its operation's output",
)
def constants_have_output_type(match: Match) -> Finding:
    for node, _, constant in pair_at.capture(match).terms:
        if constant.type != node.output.type:
            return Finding(False, {"constant": constant.type, "output": node.output.type}, None)
    return Finding(True, {"type": match.node.output.type})


def _fits_channels(affine: Affine) -> bool:
    return all(map(_is_scalar_or_per_channel, affine.terms))


def _has_rank_for_channels(affine: Affine) -> bool:
    are_scalars = all(term.constant.size == 1 for term in affine.terms)
    return affine.is_marked or are_scalars or len(affine.data.shape or ()) >= 4


def _can_be_widened(affine: Affine) -> bool:
    return not affine.is_marked or len(static(affine.data.shape) or ()) >= 2


MUL_ADD = (
    sum_is_float,
    constants_have_output_type,
    static_rank,
    _limit(
        "not-per-channel",
        "constants are scalars or per channel",
        "ScaleShift and Power take only a scalar, or a constant that lies along axis 1",
    )(_fits_channels),
    _limit(
        "rank-below-4",
        "marked, scalars, or rank 4 and up",
        "an unmarked pair with a constant for each channel is folded only from rank 4 up",
    )(_has_rank_for_channels),
    _limit(
        "no-static-channels",
        "a marked pair has a static shape with channels",
        "a marked pair gets constants for each channel, so it needs a static shape with channels",
    )(_can_be_widened),
)


@condition(
    "stays-eltwise",
    "target",
    "its constant suits a ScaleShift or a Power",
    "with a constant of this shape it stays an element-wise operation",
)
def suits_scale_shift(match: Match) -> Finding:
    single = single_at.capture(match)
    suits = _fits_channels(single) and _has_rank_for_channels(single)
    return Finding(suits or changes_nothing(match, single), _stated(single), None)


@condition(
    "kernel-zero-point",
    "target",
    "is no zero point of a layer",
    "the layer's kernel subtracts this zero point itself",
)
def is_no_kernel_zero_point(match: Match) -> bool:
    output = match.node.output
    if Codes.of(match.graph, output).zero_point is None:
        return True
    return not any(consumer.op in LAYERS for consumer in match.graph.consumers(output))


MUL_OR_ADD = (is_no_kernel_zero_point, suits_scale_shift)
