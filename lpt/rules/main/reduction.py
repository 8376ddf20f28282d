"""ReduceMax, ReduceMin, ReduceMean and ReduceSum."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from lpt.graph import Array, Patch
from lpt.graph.types import size
from lpt.ops import integers
from lpt.rules.algebra.constants import first_along, with_rank
from lpt.rules.conditions import constant_along, non_negative_scale
from lpt.rules.draft import Draft, sink
from lpt.rules.rule import Finding, Match, condition, rule


def reduced_axes(match: Match) -> Sequence[int]:
    """Axes that are computed at run time may be any."""
    rank, axes = match.dequantization.rank, integers(match.node.inputs[1])
    return range(rank) if axes is None or not rank else sorted({axis % rank for axis in axes})


@condition(
    "varies-in-reduction",
    "math",
    "one scale along the reduced axes",
    "codes with different scales or zero points are combined",
)
def uniform_along_reduced_axes(match: Match) -> Finding:
    found = match.dequantization
    return constant_along(found.constants, reduced_axes(match), found.rank)


def _reduced(match: Match) -> Callable[[Array], Array]:
    rank, axes = match.dequantization.rank, reduced_axes(match)

    def move(constant: Array) -> Array:
        constant = first_along(with_rank(constant, rank), axes, rank)
        if constant.size == 1:
            return constant.reshape(())
        return constant if match.node.attrs["keep_dims"] else constant.squeeze(tuple(axes))

    return move


_ORDER_KEPT = (non_negative_scale, uniform_along_reduced_axes)


@rule("reduce-max", at="ReduceMax", requires=_ORDER_KEPT, keeps_integers=True)
def reduce_max(match: Match) -> Patch:
    """max((q − z)·s) = (max(q) − z)·s

    With s ≥ 0 the largest code is the largest value.
    """
    return sink(match, keeps_integers=True, move=_reduced(match))


@rule("reduce-min", at="ReduceMin", requires=_ORDER_KEPT, keeps_integers=True)
def reduce_min(match: Match) -> Patch:
    """min((q − z)·s) = (min(q) − z)·s

    With s ≥ 0 the smallest code is the smallest value.
    """
    return sink(match, keeps_integers=True, move=_reduced(match))


@rule("reduce-mean", at="ReduceMean", requires=[uniform_along_reduced_axes])
def reduce_mean(match: Match) -> Patch:
    """mean((q − z)·s) = (mean(q) − z)·s

    The mean of whole codes is a fraction, so the output is float.
    """
    return sink(match, keeps_integers=False, move=_reduced(match))


def _terms(match: Match) -> int | None:
    """How many elements each sum has, if that is known."""
    shape = match.node.inputs[0].shape
    if shape is None or integers(match.node.inputs[1]) is None:
        return None
    return size(tuple(shape[axis] for axis in reduced_axes(match)))


@condition(
    "dynamic-count",
    "math",
    "a zero point is summed a known number of times",
    "the zero point is summed with each code, and their number is not known",
)
def zero_points_can_be_counted(match: Match) -> Finding:
    zero_point, terms = match.dequantization.zero_point, _terms(match)
    values = {"zero point": zero_point, "terms": "dynamic" if terms is None else terms}
    return Finding(terms is not None or not zero_point.any(), values)


@rule(
    "reduce-sum", at="ReduceSum", requires=[uniform_along_reduced_axes, zero_points_can_be_counted]
)
def reduce_sum(match: Match) -> Patch:
    """Σ (q − z)·s = (Σ q − n·z)·s

    Each of the n terms brings its zero point along. The sums outgrow the codes' type.
    """
    node, old, draft, move = match.node, match.dequantization, Draft(match), _reduced(match)
    sums = draft.change(node, {0: old.data}, type="f32").output
    zero_point = np.asarray(move(old.zero_point) * (_terms(match) or 0)) if old.subtract else None
    draft.dequantize(sums, zero_point, move(old.scale), node.output, like=old)
    return draft.patch()
