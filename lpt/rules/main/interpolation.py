"""Interpolate."""

from __future__ import annotations

from lpt.graph import DYNAMIC, Patch
from lpt.rules.algebra.constants import first_along
from lpt.rules.conditions import constant_along, no_zero_point
from lpt.rules.draft import sink
from lpt.rules.rule import Finding, Match, condition, dequantized, rule


def _pads(match: Match) -> list[bool]:
    attrs = match.node.attrs
    return [any(ends) for ends in zip(attrs["pads_begin"], attrs["pads_end"], strict=False)]


def is_padded(match: Match) -> bool:
    return any(_pads(match))


def _lengths(match: Match) -> list[tuple[int, int]]:
    """Of each axis, before and after."""
    before, after = match.node.inputs[0].shape or (), match.node.output.shape or ()
    return list(zip(before, after, strict=False))


def _resized_axes(match: Match) -> list[int]:
    axes = enumerate(zip(_lengths(match), _pads(match), strict=False))
    return [axis for axis, ((old, new), padded) in axes if padded or new != old or new == DYNAMIC]


def _may_miss_elements(match: Match) -> bool:
    """Antialiasing for an axis that shrinks narrows the filter along one that grows."""
    attrs, lengths = match.node.attrs, _lengths(match)
    if not (attrs["antialias"] and attrs["mode"] == "linear"):
        return False
    if not lengths or any(DYNAMIC in each for each in lengths):
        return True
    return any(new < old for old, new in lengths) and any(new > old for old, new in lengths)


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
    "no zero point, if its filter may miss",
    "an antialiasing filter that misses every element gives code 0, not the real 0",
)
def weights_add_up(match: Match) -> Finding:
    if _may_miss_elements(match):
        return no_zero_point.check(match)
    return Finding(True, {"antialias": match.node.attrs["antialias"]})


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
