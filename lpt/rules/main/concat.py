"""Concat."""

from __future__ import annotations

import numpy as np

from lpt.graph import DYNAMIC, Array, Patch
from lpt.rules.algebra.constants import is_uniform, scalar_if_uniform, with_rank
from lpt.rules.algebra.dequantization import Dequantization
from lpt.rules.draft import Draft
from lpt.rules.rule import Finding, Match, condition, rule

SPELLS_OUT_INTEGER_ZERO_POINTS = "concat-spells-out-integer-zero-points"
"""Zero points that are stored as integers become a list along the axis, even if all are equal."""


def branches(match: Match) -> list[Dequantization]:
    return [match.input(port) for port in range(len(match.node.inputs))]


@condition("not-dequantized", "not-quantized", "an input holds codes", "no input holds codes")
def some_input_has_codes(match: Match) -> bool:
    ports = range(len(match.node.inputs))
    return not match.node.output.constant and any(match.input(p).is_low_precision for p in ports)


@condition("float-input", "not-quantized", "every input holds codes", "one of its inputs is float")
def all_inputs_have_codes(match: Match) -> Finding:
    # From the last, which the pipeline reaches last: a wide Concat is then judged at once.
    for port in reversed(range(len(match.node.inputs))):
        if not match.input(port).is_low_precision:
            return Finding(False, {"input": port}, port)
    return Finding(True, {"inputs": len(match.node.inputs)})


@condition("mixed-types", "math", "one integer type", "codes of two types cannot share a tensor")
def one_integer_type(match: Match) -> Finding:
    types = [branch.data.type for branch in branches(match)]
    port = next((port for port, each in enumerate(types) if each != types[0]), 0)
    return Finding(port == 0, {"types": list(dict.fromkeys(types))}, port)


@condition(
    "dynamic-axis",
    "math",
    "the parts have known lengths",
    "the parts differ in scale or zero point, and where each begins is not known",
)
def known_lengths(match: Match) -> Finding:
    parts = branches(match)
    axis = match.node.attrs["axis"]
    if all(part.data.shape and part.data.shape[axis] != DYNAMIC for part in parts):
        return Finding(True, {"axis": axis}, None)
    alike = _alike([part.scale for part in parts]) and _alike([p.zero_point for p in parts])
    return Finding(alike, {"axis": axis}, None)


def _alike(constants: list[Array]) -> bool:
    return all(is_uniform(each) and each.flat[0] == constants[0].flat[0] for each in constants)


def _joined(match: Match, constants: list[Array], *, spelt_out: bool = False) -> Array:
    shape, axis = match.node.output.shape, match.node.attrs["axis"]
    if _alike(constants) and not (spelt_out and shape and shape[axis] != DYNAMIC):
        return scalar_if_uniform(constants[0])
    rank = match.dequantization.rank
    axis %= rank
    constants = [with_rank(scalar_if_uniform(each), rank) for each in constants]
    piece = [max(lengths) for lengths in zip(*(each.shape for each in constants), strict=True)]
    pieces = []
    for constant, tensor in zip(constants, match.node.inputs, strict=True):
        assert tensor.shape
        piece[axis] = tensor.shape[axis]
        pieces.append(np.broadcast_to(constant, piece))
    return np.concatenate(pieces, axis)


@rule(
    "concat",
    at="Concat",
    pattern=[some_input_has_codes],
    requires=[all_inputs_have_codes, one_integer_type, known_lengths],
    keeps_integers=True,
)
def concat(match: Match) -> Patch:
    """concat((q₁ − z₁)·s₁, (q₂ − z₂)·s₂) = (concat(q₁, q₂) − concat(z₁, z₂))·concat(s₁, s₂)

    Parts with different scales give a scale for each channel, which a convolution cannot take.
    That is why their quantizers are aligned beforehand.
    """
    parts = branches(match)
    draft = Draft(match)
    codes = {port: part.data for port, part in enumerate(parts)}
    joined = draft.change(match.node, codes, type=parts[0].data.type)
    stored_as = {part.zero_point_type for part in parts if part.zero_point.any()}
    zero_points = [part.zero_point for part in parts]
    spelt_out = SPELLS_OUT_INTEGER_ZERO_POINTS in match.options and "f32" not in stored_as
    draft.dequantize(
        joined.output,
        _joined(match, zero_points, spelt_out=spelt_out) if stored_as else None,
        _joined(match, [part.scale for part in parts]),
        match.node.output,
        like=parts[0],
        zero_point_type=stored_as.pop() if len(stored_as) == 1 else "f32",
    )
    return draft.patch()
