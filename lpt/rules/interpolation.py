"""Interpolate."""

from __future__ import annotations

from lpt.graph import DYNAMIC, Patch
from lpt.ops.interpolation import interpolated_axes
from lpt.rules.conditions import constant_along, no_zero_point
from lpt.rules.constants import first_along
from lpt.rules.draft import sink
from lpt.rules.rule import Finding, Match, condition, dequantized, rule


def _pads(match: Match) -> list[bool]:
    attrs = match.node.attrs
    return [any(ends) for ends in zip(attrs["pads_begin"], attrs["pads_end"], strict=False)]


def is_padded(match: Match) -> bool:
    return any(_pads(match))


def _blurs(match: Match) -> bool:
    """Whether its filter is stretched, which may reach along any axis, or miss every element."""
    return bool(match.node.attrs["antialias"]) and match.node.attrs["mode"] == "linear"


def _resized_axes(match: Match) -> list[int]:
    node = match.node
    before, after = node.inputs[0].shape or (), node.output.shape or ()
    blurred = interpolated_axes(node.inputs, node.attrs) or () if _blurs(match) else ()
    axes = enumerate(zip(before, after, _pads(match), strict=False))
    changed = [axis for axis, (old, new, padded) in axes if padded or new != old or new == DYNAMIC]
    return [*changed, *blurred]


@condition(
    "varies-in-resize",
    "math",
    "one scale along the resized axes",
    "codes end up in places that have another scale or zero point",
)
def uniform_along_resized_axes(match: Match) -> Finding:
    found = match.dequantization
    return constant_along(found.constants, _resized_axes(match), found.rank)


@condition(
    "padded-zero-point", "math", "no zero point, if it pads", "it pads with code 0, not the real 0"
)
def pads_with_real_zero(match: Match) -> Finding:
    return no_zero_point.check(match) if is_padded(match) else Finding(True, {"pads": None})


@condition(
    "blurred-zero-point",
    "math",
    "no zero point, with antialiasing",
    "an antialiasing filter that misses every element gives code 0, not the real 0",
)
def weights_add_up(match: Match) -> Finding:
    return no_zero_point.check(match) if _blurs(match) else Finding(True, {"antialias": False})


@condition("not-nearest", "math", "copies the nearest element", "a blend of codes is no whole code")
def copies_nearest(match: Match) -> Finding:
    mode = match.node.attrs["mode"]
    return Finding(mode == "nearest", {"mode": mode}, None)


@condition("nearest", "no-rule", "blends its neighbours", "it only copies elements")
def blends(match: Match) -> bool:
    return not copies_nearest.check(match).ok


def _sink(match: Match, keeps_integers: bool) -> Patch:
    axes, rank = _resized_axes(match), match.dequantization.rank
    return sink(match, keeps_integers=keeps_integers, move=lambda c: first_along(c, axes, rank))


@rule(
    "interpolate-in-float",
    at="Interpolate",
    pattern=[dequantized, blends],
    requires=[uniform_along_resized_axes, pads_with_real_zero, weights_add_up],
)
def interpolate_in_float(match: Match) -> Patch:
    """Σ w·(q − z)·s = (Σ w·q − z)·s, where Σ w = 1

    Linear and cubic resizing take weighted means. These fall between the codes, so the output
    is float.
    """
    return _sink(match, keeps_integers=False)


@rule(
    "interpolate",
    at="Interpolate",
    requires=[copies_nearest, uniform_along_resized_axes, pads_with_real_zero],
    keeps_integers=True,
)
def interpolate(match: Match) -> Patch:
    """nearest((q − z)·s) = (nearest(q) − z)·s

    Resizing to the nearest neighbour only copies elements, so it can run on the integers.
    """
    return _sink(match, keeps_integers=True)
