"""Deleting a 16-bit quantizer, whose steps are too fine to matter."""

from __future__ import annotations

import numpy as np

from lpt.graph import Array, Patch, Value
from lpt.rules.algebra.intervals import Interval
from lpt.rules.algebra.quantizer import Quantizer
from lpt.rules.algebra.ranges import interval_of
from lpt.rules.draft import Draft
from lpt.rules.rule import Finding, Match, condition, rule

LEVELS = 65536
_SAME_WITHIN = 1e-6


def as_a_whole(match: Match) -> tuple[Quantizer, Value]:
    """The quantizer with its dequantization, if it has one, and the real values that they give."""
    quantizer = Quantizer.of(match.node)
    assert quantizer
    whole, after = quantizer.dequantized(match.graph)
    assert isinstance(after.output, Value)
    return whole, after.output


def clipped_at(match: Match) -> tuple[Array, Array]:
    quantizer = as_a_whole(match)[0]
    return np.minimum(quantizer.low, quantizer.high), np.maximum(quantizer.low, quantizer.high)


def interval_of_input(match: Match) -> Interval:
    data = match.node.inputs[0]
    if data.constant:
        return Interval(data.constant.array, data.constant.array)
    assert isinstance(data, Value)
    return interval_of(match.graph, data)


def _step(match: Match) -> Array:
    low, high = clipped_at(match)
    return np.asarray((high.astype(np.float64) - low) / (LEVELS - 1))


@condition("not-16-bit", "no-rule", "has 65536 levels", "it does not have 65536 levels")
def has_16_bits(match: Match) -> bool:
    return bool(match.node.attrs["levels"] == LEVELS)


@condition("rescales", "no-rule", "only rounds and clips", "it gives other values than it takes")
def keeps_its_interval(match: Match) -> bool:
    if not Quantizer.of(match.node):
        return False
    whole, output = as_a_whole(match)
    data, *bounds = match.node.inputs[:3]
    return (data.type, data.shape) == (output.type, output.shape) and all(
        taken.constant and (np.abs(taken.constant.array - given) < _SAME_WITHIN).all()
        for taken, given in zip(bounds, (whole.low, whole.high), strict=True)
    )


@condition("clips", "math", "its input lies within its range", "its clipping would be lost")
def clips_nothing(match: Match) -> Finding:
    (low, high), slack = clipped_at(match), _step(match) / 2
    ends = interval_of_input(match)[:2]
    least, most = np.minimum(*ends), np.maximum(*ends)
    within = (low - slack <= least).all() and (most <= high + slack).all()
    values = {"range": [low.min(), high.max()], "input": [least.min(), most.max()]}
    return Finding(bool(within), values, None)


@rule(
    "strip-quantizer",
    at="FakeQuantize",
    pattern=[has_16_bits, keeps_its_interval],
    requires=[clips_nothing],
)
def strip_quantizer(match: Match) -> Patch:
    """FakeQuantize(x) ≈ x, for 65536 levels and x within the range

    A quantizer rounds and clips. With 16 bits the rounding hardly matters, but the clipping does.
    """
    draft = Draft(match)
    # An Identity, for the next step to drop: behind its consumers the error would be another.
    output = as_a_whole(match)[1]
    draft.add("Identity", match.node.inputs[:1], output=output, like=match.node, requeue=True)
    draft.rounds("the values are no longer rounded to 16 bits", 0.5, _step(match))
    return draft.patch()
