"""MaxPool and AvgPool."""

from __future__ import annotations

from collections.abc import Callable

from lpt.graph import Array, Constant, Node, Patch
from lpt.rules.conditions import constant_along, non_negative_scale
from lpt.rules.constants import first_along
from lpt.rules.draft import Draft, sink
from lpt.rules.rule import Finding, Match, condition, rule


@condition(
    "varies-in-window",
    "math",
    "one scale in each window",
    "codes with different scales or zero points share a window",
)
def uniform_within_window(match: Match) -> Finding:
    found = match.dequantization
    return constant_along(found.constants, range(2, found.rank), found.rank)


@rule(
    "max-pool",
    at="MaxPool",
    requires=[non_negative_scale, uniform_within_window],
    keeps_integers=True,
)
def max_pool(match: Match) -> Patch:
    """max((q − z)·s) = (max(q) − z)·s

    With s ≥ 0 the largest code is the largest value, so the pooling can run on the integers.
    """
    return sink(match, keeps_integers=True, move=_per_window(match))


def counts_padding(node: Node) -> bool:
    """Whether an AvgPool has padding that takes part in its averages."""
    attrs = node.attrs
    padded = any(attrs["pads_begin"]) or any(attrs["pads_end"]) or "same" in attrs["auto_pad"]
    return not attrs["exclude-pad"] and (padded or attrs["rounding_type"] != "floor")


@rule("avg-pool", at="AvgPool", requires=[uniform_within_window])
def avg_pool(match: Match) -> Patch:
    """mean((q − z)·s) = (mean(q) − z)·s

    Where a layer downstream wants integers, the averages are rounded to whole codes. Padding
    that counts is the real 0, not code 0, so the zero point is then taken off before pooling.
    """
    node, old = match.node, match.dequantization
    draft = Draft(match)
    rounded = old.is_low_precision and node.name in match.markup.integer_pools
    if rounded:
        draft.rounds("the averages are rounded to whole codes", 0.5, old.scale)
    if not (counts_padding(node) and old.zero_point.any()):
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
