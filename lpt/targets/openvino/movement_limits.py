"""OpenVINO's limits on moving a dequantization past operations that rearrange or pick elements."""

from __future__ import annotations

from collections.abc import Callable

from lpt.graph import DYNAMIC, Array
from lpt.graph.types import INTEGERS, format_shape, limits, static
from lpt.ops import integers
from lpt.ops.interpolation import interpolate_version
from lpt.rules import Condition, Finding, Match, condition
from lpt.rules.algebra.constants import is_uniform, spanned_axes, with_rank
from lpt.rules.main.interpolation import is_padded
from lpt.rules.main.padding import fill_of, filled_axes, margins


def _every_constant(match: Match, holds: Callable[[Array], bool]) -> Finding:
    constants = match.dequantization.constants
    for label, array in constants.items():
        if not holds(array):
            return Finding(False, {label: array, "shape": array.shape})
    return Finding(True, constants)


def _are_uniform(match: Match) -> bool:
    return all(map(is_uniform, match.dequantization.constants.values()))


def _are_single(match: Match) -> bool:
    return all(array.size == 1 for array in match.dequantization.constants.values())


@condition(
    "not-per-tensor",
    "target",
    "one scale and zero point for the tensor",
    "OpenVINO moves only one scale and one zero point past this operation",
)
def uniform_constants(match: Match) -> Finding:
    return _every_constant(match, is_uniform)


@condition(
    "not-single",
    "target",
    "scale and zero point are single numbers",
    "OpenVINO moves only single numbers past this operation, not even a list of equal ones",
)
def single_constants(match: Match) -> Finding:
    return _every_constant(match, lambda array: array.size == 1)


@condition(
    "computed-argument",
    "target",
    "other inputs are constant",
    "OpenVINO takes no argument here that is computed at run time",
)
def stated_arguments(match: Match) -> Finding:
    computed = [port for port, tensor in enumerate(match.node.inputs) if not tensor.constant]
    return Finding(computed == [0], {"input": computed[1]} if computed[1:] else {}, None)


def _stated_unless(exempt: Callable[[Match], bool], exemption: str) -> Condition:
    return stated_arguments._replace(
        requirement=f"other inputs are constant, or {exemption}",
        test=lambda match: exempt(match) or stated_arguments.test(match),
    )


@condition("zero-point", "target", "no zero point", "OpenVINO takes no zero point here")
def no_subtract(match: Match) -> Finding:
    zero_point = match.dequantization.zero_point
    return Finding(not zero_point.any(), {"zero point": zero_point})


def shapes_of(match: Match) -> tuple[tuple[int, ...], tuple[int, ...]]:
    return match.node.inputs[0].shape or (), match.node.output.shape or ()


def reshape_limit(
    code: str, requirement: str, failure: str
) -> Callable[[Callable[[Match, tuple[int, ...], tuple[int, ...]], bool]], Condition]:
    """Make a condition of a test on the shapes before and after a Reshape."""

    def make(holds: Callable[[Match, tuple[int, ...], tuple[int, ...]], bool]) -> Condition:
        def test(match: Match) -> Finding:
            before, after = shapes_of(match)
            values = {"from": format_shape(before), "to": format_shape(after)}
            return Finding(holds(match, before, after), values | match.dequantization.constants)

        return Condition(code, "target", requirement, failure, test)

    return make


def last_spanned_axis(match: Match) -> int:
    found = match.dequantization
    spanned = (spanned_axes(array.shape, found.rank) for array in found.constants.values())
    return max((axes[-1] for axes in spanned if axes), default=0)


def first_changed_axis(before: tuple[int, ...], after: tuple[int, ...]) -> int:
    changed = (axis for axis, (a, b) in enumerate(zip(before, after, strict=False)) if a != b)
    return next(changed, min(len(before), len(after)))


@reshape_limit(
    "rank-below-2", "both ranks are at least 2", "OpenVINO needs a channel axis on both sides"
)
def has_channels(match: Match, before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    return min(len(before), len(after)) >= 2


@reshape_limit("batch-changes", "the batch stays", "OpenVINO does not follow a change of the batch")
def keeps_batch(match: Match, before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    return before[0] == after[0]


@reshape_limit(
    "channels-merge",
    "each channel becomes whole channels",
    "OpenVINO needs each channel to become a known number of channels",
)
def splits_channels(match: Match, before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    found = match.dequantization
    shapes = [with_rank(array, found.rank).shape for array in found.constants.values()]
    return all(after[1] >= n and not (static(after) and after[1] % n) for _, n, *_ in shapes)


@reshape_limit(
    "varies-on-changed-axis",
    "constants vary only on axes that stay",
    "OpenVINO does not follow a constant along an axis that changes",
)
def varies_before_change(match: Match, before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    last, changed = last_spanned_axis(match), first_changed_axis(before, after)
    return last < changed or last == changed == 1


def _unless_uniform(limit: Condition) -> Condition:
    def test(match: Match) -> Finding | bool:
        return uniform_constants.test(match) if _are_uniform(match) else limit.test(match)

    return limit._replace(requirement=f"{limit.requirement}, or one scale", test=test)


@condition(
    "channels-move",
    "target",
    "batch and channels stay in place, or one scale",
    "OpenVINO does not follow a scale for each channel when the channels move to another axis",
)
def channels_stay(match: Match) -> Finding:
    order = integers(match.node.inputs[1]) or ()
    values = {"order": order, **match.dequantization.constants}
    return Finding(_are_uniform(match) or order[:2] == (0, 1), values)


@condition(
    "constant-rank",
    "target",
    "constants lack at most the batch axis",
    "OpenVINO does not transpose a constant that lacks several axes",
)
def constants_have_rank(match: Match) -> Finding:
    rank = match.dequantization.rank
    return _every_constant(match, lambda array: array.ndim < 2 or array.ndim >= rank - 1)


@condition(
    "indices-rank",
    "target",
    "constants are gathered by a list",
    "OpenVINO gathers a scale or zero point only by constant indices of rank 0 or 1",
)
def gathers_by_list(match: Match) -> Finding:
    found, (_, indices, axes) = match.dequantization, match.node.inputs
    values = {"indices": format_shape(indices.shape), **found.constants}
    if _are_uniform(match) or (indices.constant and len(indices.constant.shape) <= 1):
        return Finding(True, values)
    axis = (integers(axes) or (0,))[0] % found.rank
    spanned = (spanned_axes(array.shape, found.rank) for array in found.constants.values())
    return Finding(all(axis not in each for each in spanned), values)


@condition(
    "channels-broadcast",
    "target",
    "the channels stay as they are, or single numbers",
    "OpenVINO does not follow a scale for each channel when the channels move to another axis",
)
def broadcast_keeps_channels(match: Match) -> Finding:
    node, (before, after) = match.node, shapes_of(match)
    mapping = integers(node.inputs[2]) if node.attrs["mode"] == "explicit" else None
    in_place = mapping[1:2] == (1,) if mapping else len(before) == len(after)
    stays = in_place and len(before) > 1 and DYNAMIC != before[1] == after[1]
    values = {"from": format_shape(before), "to": format_shape(after)}
    return Finding(_are_single(match) or stays, values | match.dequantization.constants)


@condition(
    "resize-options",
    "target",
    "no padding and no aligned corners",
    "OpenVINO keeps an Interpolate in float that pads or aligns corners, "
    "or in version 1 names axis 0 or 1",
)
def plain_resize(match: Match) -> Finding:
    attrs = match.node.attrs
    coordinates = attrs["coordinate_transformation_mode"]
    values = {"coordinates": coordinates, "pads": is_padded(match)}
    if interpolate_version(match.node.inputs, attrs) == 1 and {0, 1} & set(attrs["axes"]):
        return Finding(False, {"axes": attrs["axes"]}, None)
    return Finding(coordinates != "align_corners" and not is_padded(match), values, None)


@condition(
    "pads-several-axes",
    "target",
    "a zero point or a fill is padded along one axis",
    "OpenVINO pads a zero point, or with a fill other than 0, only along one static axis, "
    "and only if the constant varies along no other",
)
def pads_one_axis(match: Match) -> Finding:
    found, shape = match.dequantization, shapes_of(match)[0]
    axes = [axis for axis, ends in enumerate(margins(match)) if any(ends)]
    affected = {"zero point": found.zero_point} if found.zero_point.any() else {}
    affected |= {"scale": found.scale} if fill_of(match) else {}
    values = {"padded axes": axes, "fill": fill_of(match), **affected}
    if not (affected and filled_axes(match)):
        return Finding(True, values)
    spanned = {a for array in affected.values() for a in spanned_axes(array.shape, found.rank)}
    return Finding(len(axes) == 1 and shape[axes[0]] != DYNAMIC and spanned <= set(axes), values)


@condition(
    "fill-out-of-range",
    "target",
    "the fill is in the range of the codes' type",
    "OpenVINO pads codes with the fill itself, and that is outside their type",
)
def fill_fits_codes(match: Match) -> Finding:
    fill, codes = fill_of(match), match.dequantization.data.type
    values = {"fill": fill, "type": codes}
    if codes not in INTEGERS or not filled_axes(match):
        return Finding(True, values)
    return Finding(limits(codes)[0] <= fill <= limits(codes)[1], values, None)


@condition(
    "reflects-scale",
    "target",
    "no scale is reflected",
    "OpenVINO does not reflect along an axis on which the scale has several elements",
)
def reflects_no_scale(match: Match) -> Finding:
    found, pads, mode = match.dequantization, margins(match), match.node.attrs["pad_mode"]
    reflects = mode == "reflect" and any(max(ends) > 0 for ends in pads)
    clash = reflects and any(any(pads[a]) for a in spanned_axes(found.scale.shape, found.rank))
    return Finding(not clash, {"mode": mode, "scale": found.scale})


@condition(
    "norm-axes",
    "target",
    "normalizes along axis 1, or 1 to 3",
    "OpenVINO takes only a NormalizeL2 along axis 1, or along 1, 2 and 3",
)
def normalizes_channels(match: Match) -> Finding:
    axes = integers(match.node.inputs[1])
    return Finding(axes in ((1,), (1, 2, 3)), {"axes": axes}, None)


@condition(
    "spans-reduced-axis",
    "target",
    "no constant lies along a reduced axis",
    "OpenVINO reduces no axis along which a scale or zero point lies, not even equal ones",
)
def spans_no_reduced_axis(match: Match) -> Finding:
    rank = match.dequantization.rank
    reduced = {axis % rank for axis in integers(match.node.inputs[1]) or () if rank}
    return _every_constant(match, lambda array: reduced.isdisjoint(spanned_axes(array.shape, rank)))


def _has_single_zero_point_and_scale(match: Match) -> bool:
    return len(match.dequantization.constants) == 2 and _are_single(match)


RESHAPE = (
    _stated_unless(lambda match: match.dequantization.scale.size == 1, "a single scale"),
    *map(_unless_uniform, (has_channels, keeps_batch, splits_channels, varies_before_change)),
)
STRIDED_SLICE = (_stated_unless(_has_single_zero_point_and_scale, "a single zero point"),)
PAD = (stated_arguments, pads_one_axis, fill_fits_codes, reflects_no_scale)
REDUCE = (stated_arguments, spans_no_reduced_axis)
