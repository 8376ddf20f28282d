"""MVN and NormalizeL2, which divide by the data's own size and so cancel a scale."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lpt.graph import Array, Patch
from lpt.ops import integers
from lpt.ops.normalization import mvn_axes
from lpt.rules.algebra.constants import first_along, is_uniform, varying_axes
from lpt.rules.conditions import constant_along, no_zero_point, non_zero_scale
from lpt.rules.draft import Draft
from lpt.rules.main.reduction import reduced_axes
from lpt.rules.rule import Finding, Match, condition, rule


def normalized_axes(match: Match) -> Sequence[int]:
    if match.node.op == "NormalizeL2":
        return reduced_axes(match)
    axes = mvn_axes(match.node.inputs, match.node.attrs)
    return range(match.dequantization.rank) if axes is None else axes


def divides(match: Match) -> bool:
    return bool(match.node.attrs.get("normalize_variance", True))


def epsilon_power(match: Match) -> int:
    """Whether epsilon is added to a deviation (1) or to squares (2)."""
    return 1 if match.node.attrs["eps_mode"] == "outside_sqrt" else 2


@condition(
    "varies-in-norm",
    "math",
    "one scale along the normalized axes",
    "codes with different scales or zero points are normalized together",
)
def uniform_along_normalized_axes(match: Match) -> Finding:
    found = match.dequantization
    return constant_along(found.constants, normalized_axes(match), found.rank)


@condition("zero-scale", "math", "scale is not zero", "epsilon cannot be divided by a zero scale")
def epsilon_can_be_rescaled(match: Match) -> Finding:
    return non_zero_scale.check(match) if divides(match) else Finding(True, {"divides": False})


def _scale(match: Match) -> Array:
    old = match.dequantization
    axes = set(normalized_axes(match)).intersection(varying_axes(old.scale, old.rank))
    return first_along(old.scale, axes, old.rank)


def _cancel_scale(match: Match) -> Patch:
    """There is one epsilon, so scales of several sizes leave their ratios in front."""
    node, old, draft = match.node, match.dequantization, Draft(match)
    sizes, data = np.abs(_scale(match)), old.data
    if not is_uniform(sizes):
        data = draft.dequantize(data, None, sizes / sizes.max(), base=f"{node.name}/ratio")
    epsilon = node.attrs["eps"] / float(sizes.max()) ** epsilon_power(match)
    normalized = draft.change(node, {0: data}, {"eps": epsilon}, type="f32").output
    draft.dequantize(normalized, None, np.asarray(np.sign(_scale(match))), node.output, like=old)
    return draft.patch()


@rule("mvn", at="MVN", requires=[uniform_along_normalized_axes, epsilon_can_be_rescaled])
def mvn(match: Match) -> Patch:
    """MVN((q − z)·s, ε) = MVN(q, ε/s²)·sign(s)

    Taking off the mean cancels the zero point, and dividing by the deviation cancels all of the
    scale but its sign. An MVN that does not divide hands the whole scale on.
    """
    if divides(match):
        return _cancel_scale(match)
    node, old, draft = match.node, match.dequantization, Draft(match)
    centred = draft.change(node, {0: old.data}, type="f32").output
    draft.dequantize(centred, None, _scale(match), node.output, like=old)
    return draft.patch()


@condition("no-axes", "no-rule", "normalizes along some axes", "its axes are computed, or none")
def has_axes(match: Match) -> Finding:
    axes = integers(match.node.inputs[1])
    return Finding(bool(axes), {"axes": axes}, None)


@rule(
    "normalize-l2",
    at="NormalizeL2",
    requires=[has_axes, no_zero_point, uniform_along_normalized_axes, epsilon_can_be_rescaled],
)
def normalize_l2(match: Match) -> Patch:
    """q·s / √(Σ (q·s)² + ε) = q / √(Σ q² + ε/s²) · sign(s)

    Dividing by the norm cancels all of the scale but its sign.
    """
    return _cancel_scale(match)
