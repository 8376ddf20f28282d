"""Convolutions: plain, grouped and transposed."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lpt.graph import Array, Patch
from lpt.graph.types import static
from lpt.ops.layers import OUTPUT_AXES
from lpt.rules.algebra.constants import first_along, is_uniform, scalar_if_uniform, with_rank
from lpt.rules.conditions import constant_along
from lpt.rules.draft import Draft
from lpt.rules.main.operands import (
    LAYER_PATTERN,
    Operand,
    activations_have_codes,
    admit_rounding,
    known_ranks,
    second_input_has_codes,
)
from lpt.rules.rule import Finding, Match, condition, rule


class Layout(NamedTuple):
    weights: tuple[int, ...]
    output_axes: tuple[int, ...]

    @classmethod
    def of(cls, match: Match) -> Layout:
        return cls(static(match.node.inputs[1].shape) or (), OUTPUT_AXES[match.node.op])

    @property
    def groups(self) -> int:
        return self.weights[0] if len(self.output_axes) == 2 else 1

    @property
    def summed_axes(self) -> list[int]:
        return [axis for axis in range(len(self.weights)) if axis not in self.output_axes]


@condition("dynamic-weights", "no-rule", "weights have a static shape", "its weights are dynamic")
def static_weights(match: Match) -> Finding:
    return Finding(bool(Layout.of(match).weights), port=1)


@condition(
    "scale-varies-in-sum",
    "math",
    "one activation scale in each sum",
    "activations with different scales are added up",
)
def one_activation_scale_per_sum(match: Match) -> Finding:
    scale, rank = match.dequantization.scale, match.dequantization.rank
    found = constant_along({"scale": scale}, range(2, rank), rank)
    if not found.ok or is_uniform(scale):
        return found
    groups = _by_group(scale, rank, Layout.of(match).groups)
    if (groups == groups[..., :1]).all():
        return found
    return Finding(False, {"scale": scale, "along axis": 1})


def _by_group(scale: Array, rank: int, groups: int) -> Array:
    """The activations' scale as batch × group × channel."""
    scale = with_rank(first_along(scale, range(2, rank), rank), rank)
    return scale.reshape(len(scale), groups if scale.shape[1] > 1 else 1, -1)


@condition(
    "weights-scale-varies-in-sum",
    "math",
    "one weight scale for each output channel",
    "weights with different scales are added up",
)
def one_weight_scale_per_sum(match: Match) -> Finding:
    weights = Operand.of(match, 1)
    return constant_along({"scale": weights.scale}, Layout.of(match).summed_axes, weights.rank, 1)


def _output_scale(layout: Layout, activations: Operand, weights: Operand) -> Array:
    of_weights = first_along(weights.scale, layout.summed_axes, weights.rank)
    if activations.scale.size == 1 and of_weights.size == 1:
        return np.asarray(activations.scale.flat[0] * of_weights.flat[0])
    channels = [layout.weights[axis] for axis in layout.output_axes]
    of_weights = with_rank(of_weights, weights.rank)
    of_weights = of_weights.reshape([of_weights.shape[axis] for axis in layout.output_axes])
    of_groups = _by_group(activations.scale, activations.rank, layout.groups)[..., :1]
    scale = np.empty((len(of_groups), layout.groups, channels[-1]), np.float32)
    np.multiply(of_groups, of_weights, out=scale)
    return scalar_if_uniform(scale.reshape(len(scale), -1, *[1] * (activations.rank - 2)))


def _convolve_codes(match: Match) -> Patch:
    draft = Draft(match)
    activations, weights = Operand.of(match, 0), Operand.of(match, 1)
    layout = Layout.of(match)
    centred = {0: activations.centred(draft), 1: weights.centred(draft)}
    sums = draft.change(match.node, centred, type="f32").output
    scale = _output_scale(layout, activations, weights)
    draft.dequantize(sums, None, scale, match.node.output)
    summed = math.prod(layout.weights[axis] for axis in layout.summed_axes)
    admit_rounding(draft, summed, activations, weights)
    return draft.patch()


_REQUIRED = [
    second_input_has_codes,
    activations_have_codes,
    known_ranks,
    static_weights,
    one_activation_scale_per_sum,
    one_weight_scale_per_sum,
]


@rule("convolution", at="Convolution", pattern=LAYER_PATTERN, requires=_REQUIRED)
def convolution(match: Match) -> Patch:
    """((q − z)·s) ∗ (w·t) = ((q − z) ∗ w)·(s·t)

    A scale that is the same in every term of a sum can be taken out of it. The zero point stays
    in front, where the padding then still is the real 0; the kernel subtracts it.
    """
    return _convolve_codes(match)


@rule("group-convolution", at="GroupConvolution", pattern=LAYER_PATTERN, requires=_REQUIRED)
def group_convolution(match: Match) -> Patch:
    """((q − z)·s) ∗ (w·t) = ((q − z) ∗ w)·(s·t), group by group

    No sum crosses a group, so each group of channels may have a scale of its own.
    """
    return _convolve_codes(match)


@rule("deconvolution", at="ConvolutionBackpropData", pattern=LAYER_PATTERN, requires=_REQUIRED)
def deconvolution(match: Match) -> Patch:
    """((q − z)·s) ∗ᵀ (w·t) = ((q − z) ∗ᵀ w)·(s·t)

    The output channels of a transposed convolution are axis 1 of its weights, not axis 0.
    """
    return _convolve_codes(match)


@rule(
    "group-deconvolution",
    at="GroupConvolutionBackpropData",
    pattern=LAYER_PATTERN,
    requires=_REQUIRED,
)
def group_deconvolution(match: Match) -> Patch:
    """((q − z)·s) ∗ᵀ (w·t) = ((q − z) ∗ᵀ w)·(s·t), group by group"""
    return _convolve_codes(match)
