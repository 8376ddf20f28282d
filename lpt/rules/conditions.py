"""Conditions of the maths that several families of rules share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from lpt.graph import Array
from lpt.graph.types import FLOATS, limits
from lpt.rules.algebra.constants import is_uniform, varying_axes
from lpt.rules.rule import Finding, Match, condition


def first_offender(label: str, array: Array, offends: Array) -> Finding:
    """Fail on the first element that offends, and name its channel."""
    if not offends.any():
        return Finding(True, {label: array})
    index = int(np.argmax(offends))
    where = {} if is_uniform(array) else {"in channel": index}
    return Finding(False, {label: array.flat[index], **where})


def fits_type(codes: Array, element_type: str) -> bool:
    """Whether the type holds them, once they are rounded."""
    if element_type in FLOATS:
        return True
    least, most = limits(element_type)
    return bool(least - 0.5 <= codes.min() and codes.max() <= most + 0.5)


def constant_along(
    constants: Mapping[str, Array], axes: Iterable[int], rank: int, port: int = 0
) -> Finding:
    """Fail on the first of the labelled constants that varies along one of the data's `axes`."""
    axes = set(axes)
    for label, array in constants.items():
        if clash := [axis for axis in varying_axes(array, rank) if axis in axes]:
            return Finding(False, {label: array, "along axis": clash[0]}, port)
    return Finding(True, constants, port)


@condition(
    "negative-scale",
    "math",
    "scale is not negative",
    "a negative scale reverses the order of the codes",
)
def non_negative_scale(match: Match) -> Finding:
    scale = match.dequantization.scale
    return first_offender("scale", scale, scale < 0)


@condition("zero-scale", "math", "scale is not zero", "a zero scale cannot be divided by")
def non_zero_scale(match: Match) -> Finding:
    scale = match.dequantization.scale
    return first_offender("scale", scale, scale == 0)


@condition("zero-point", "math", "no zero point", "code 0 is not the real 0")
def no_zero_point(match: Match) -> Finding:
    zero_point = match.dequantization.zero_point
    return first_offender("zero point", zero_point, zero_point != 0)


@condition("scale-varies", "math", "one scale for the tensor", "the scale varies")
def uniform_scale(match: Match) -> Finding:
    scale = match.dequantization.scale
    return Finding(is_uniform(scale), {"scale": scale})


@condition("zero-point-varies", "math", "one zero point for the tensor", "the zero point varies")
def uniform_zero_point(match: Match) -> Finding:
    zero_point = match.dequantization.zero_point
    return Finding(is_uniform(zero_point), {"zero point": zero_point})


@condition(
    "computed-argument",
    "no-rule",
    "other inputs are constant",
    "an argument is computed at run time",
)
def constant_arguments(match: Match) -> Finding:
    for port, tensor in enumerate(match.node.inputs[1:], 1):
        if tensor.constant is None:
            return Finding(False, {"input": port}, None)
    return Finding(True)
