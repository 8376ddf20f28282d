"""MaxPool and AvgPool."""

from __future__ import annotations

from collections.abc import Callable

from lpt.graph import DYNAMIC, Array, Constant, Node, Patch
from lpt.ops.windows import reach
from lpt.rules.algebra.constants import first_along
from lpt.rules.conditions import constant_along, fits_type, non_negative_scale, non_zero_scale
from lpt.rules.draft import Draft, sink
from lpt.rules.rule import Finding, Match, condition, dequantized, rule


@condition(
    "varies-in-window",
    "math",
    "one scale in each window",
    "codes with different scales or zero points share a window",
)
def uniform_within_window(match: Match) -> Finding:
    found = match.dequantization
    return constant_along(found.constants, range(2, found.rank), found.rank)


def _is_padded(node: Node) -> bool:
    """Whether windows may reach past the data, as they also do when their number is rounded up."""
    attrs = node.attrs
    padded = any(attrs["pads_begin"]) or any(attrs["pads_end"]) or "same" in attrs["auto_pad"]
    return padded or attrs["rounding_type"] != "floor"


def _misses_data(node: Node, axis: int) -> bool:
    """Whether along a spatial axis some window may cover nothing but padding."""
    attrs = node.attrs
    keys = ("kernel", "strides", "dilations", "pads_begin", "pads_end")
    kernel, stride, dilation, begin, end = (attrs[key][axis] for key in keys)
    length, count = (
        t.shape[axis + 2] if t.shape else DYNAMIC for t in (node.inputs[0], node.output)
    )
    window = reach(kernel, dilation)
    if DYNAMIC in (length, count):
        past_the_end = end + (stride - 1) * (attrs["rounding_type"] != "floor") >= window
    else:
        past_the_end = (count - 1) * stride >= begin + length
    straddles = kernel > 1 and max(length, 1) < dilation
    return bool(begin >= window or past_the_end or straddles)


def _missed_axes(node: Node) -> list[int]:
    axes = range(len(node.attrs["kernel"])) if _is_padded(node) else ()
    return [axis + 2 for axis in axes if _misses_data(node, axis)]


@condition(
    "empty-window",
    "math",
    "every window covers some data",
    "a window that covers only padding gives −∞, for which there is no code",
)
def windows_cover_data(match: Match) -> Finding:
    missed = _missed_axes(match.node)
    values = {"kernel": match.node.attrs["kernel"], **({"along axis": missed[0]} if missed else {})}
    return Finding(not missed, values, None)


@condition(
    "zero-scale",
    "math",
    "scale is not zero, if it gives indices",
    "a zero scale makes all values equal, and so moves the index of the maximum",
)
def indices_stay(match: Match) -> Finding:
    if len(match.node.outputs) > 1:
        return non_zero_scale.check(match)
    return Finding(True, {"indices": None})


@rule(
    "max-pool",
    at="MaxPool",
    requires=[non_negative_scale, uniform_within_window, windows_cover_data, indices_stay],
    keeps_integers=True,
)
def max_pool(match: Match) -> Patch:
    """max((q − z)·s) = (max(q) − z)·s

    With s ≥ 0 the largest code is the largest value, so the pooling can run on the integers.
    """
    return sink(match, keeps_integers=True, move=_per_window(match))


def counts_padding(node: Node) -> bool:
    """Whether an AvgPool has padding that takes part in its averages."""
    return not node.attrs["exclude-pad"] and _is_padded(node)


def _centres(match: Match) -> bool:
    """Whether the zero point must be taken off before an AvgPool."""
    node = match.node
    return bool(
        match.dequantization.zero_point.any() and (counts_padding(node) or _missed_axes(node))
    )


@condition(
    "centred", "no-rule", "has something to move", "only a zero point that must stay is left"
)
def has_something_to_move(match: Match) -> bool:
    return match.dequantization.multiply is not None or not _centres(match)


@rule(
    "avg-pool",
    at="AvgPool",
    pattern=[dequantized, has_something_to_move],
    requires=[uniform_within_window],
)
def avg_pool(match: Match) -> Patch:
    """mean((q − z)·s) = (mean(q) − z)·s

    Where a layer downstream wants integers, the averages are rounded to whole codes. Padding
    that counts is the real 0, not code 0, so the zero point is then taken off before pooling.
    """
    node, old = match.node, match.dequantization
    draft = Draft(match)
    rounded = old.is_low_precision and node.name in match.markup.integer_pools
    centres = _centres(match)
    if rounded and centres:
        rounded = fits_type(old.zero_point, old.data.type)
    if rounded:
        draft.rounds("the averages are rounded to whole codes", 0.5, old.scale)
    if not centres:
        return sink(match, keeps_integers=rounded, move=_per_window(match), draft=draft)
    zero_point, scale = map(_per_window(match), (old.zero_point, old.scale))
    centred = draft.dequantize(old.data, zero_point, None, like=old, base=f"{node.name}/centre")
    pooled = draft.change(node, {0: centred}, type="f32").output
    if rounded:
        pooled = draft.add("Add", [pooled, Constant.of(zero_point)], type=old.data.type)
    draft.dequantize(pooled, zero_point if rounded else None, scale, node.output, like=old)
    return draft.patch()


def _per_window(match: Match) -> Callable[[Array], Array]:
    rank = match.dequantization.rank
    return lambda constant: first_along(constant, range(2, rank), rank)
