"""MatMul."""

from __future__ import annotations

import numpy as np

from lpt.graph import DYNAMIC, Array, Constant, Patch
from lpt.rules.algebra.constants import first_along, scalar_if_uniform, with_rank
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

ZERO_POINT_AFTER = "zero-point-after-mat-mul"
_MAX_DYNAMIC_SUM = 1 << 16
"""Stands in for a dynamic length in the bound on a rounding error."""


def _is_transposed(match: Match, port: int) -> bool:
    return bool(match.node.attrs[("transpose_a", "transpose_b")[port]])


def summed_axis(match: Match, port: int) -> int:
    rank = len(match.node.inputs[port].shape or ())
    return max(rank - (1 if _is_transposed(match, port) == bool(port) else 2), 0)


def _as_matrices(match: Match, port: int, array: Array) -> Array:
    """An operand or its constant, laid out so that `@` applies."""
    rank = len(match.node.inputs[port].shape or ())
    array = with_rank(array, rank)
    if rank == 1:
        return array[:, None] if port else array[None, :]
    return array.swapaxes(-1, -2) if _is_transposed(match, port) else array


def _as_output(match: Match, array: Array) -> Array:
    """Drop the axis that a vector operand was given."""
    vectors = [port - 2 for port in (0, 1) if len(match.node.inputs[port].shape or ()) == 1]
    return array.squeeze(tuple(vectors)) if vectors else array


def _one_scale_per_sum(match: Match, port: int) -> Finding:
    operand = Operand.of(match, port)
    return constant_along({"scale": operand.scale}, [summed_axis(match, port)], operand.rank, port)


@condition(
    "scale-varies-in-sum",
    "math",
    "one scale of A in each sum",
    "elements of the first input with different scales are added up",
)
def one_scale_of_a_per_sum(match: Match) -> Finding:
    return _one_scale_per_sum(match, 0)


@condition(
    "weights-scale-varies-in-sum",
    "math",
    "one scale of B in each sum",
    "elements of the second input with different scales are added up",
)
def one_scale_of_b_per_sum(match: Match) -> Finding:
    return _one_scale_per_sum(match, 1)


def _zero_point_times(match: Match, a: Operand, weights: Constant) -> Constant:
    """z·B. It is worked out when it is read, since that reads all the weights."""
    rows = _as_matrices(match, 0, scalar_if_uniform(a.zero_point))
    columns = _as_matrices(match, 1, np.broadcast_to(False, weights.shape)).shape
    batch = np.broadcast_shapes(rows.shape[:-2], columns[:-2])
    shape = _as_output(match, np.broadcast_to(False, (*batch, rows.shape[-2], columns[-1]))).shape

    def product(codes: Array) -> Array:
        matrices = _as_matrices(match, 1, codes)
        if rows.shape[-1] == 1:
            matrices = matrices.sum(-2, np.float64, keepdims=True)
        return np.asarray(rows.astype(np.float64) @ matrices, np.float32).reshape(shape)

    return Constant("f32", shape, product, (weights,))


@rule(
    "mat-mul",
    at="MatMul",
    pattern=LAYER_PATTERN,
    requires=[
        second_input_has_codes,
        activations_have_codes,
        known_ranks,
        one_scale_of_a_per_sum,
        one_scale_of_b_per_sum,
    ],
)
def mat_mul(match: Match) -> Patch:
    """((A − z)·s) × (B·t) = (A × B − z × B)·(s·t)

    A scale may differ between the rows of A and between the columns of B, but not inside a sum.
    With constant weights z × B is a constant too; otherwise the zero points stay in front.
    """
    draft = Draft(match)
    a, b = Operand.of(match, 0), Operand.of(match, 1)
    weights = b.centred(draft)
    if ZERO_POINT_AFTER in match.options and isinstance(weights, Constant) and a.zero_point.any():
        data, zero_point = a.codes(draft), _zero_point_times(match, a, weights)
    else:
        data, zero_point = a.centred(draft), None
    sums = draft.change(match.node, {0: data, 1: weights}, type="f32").output
    rows, columns = (
        _as_matrices(
            match,
            x.port,
            first_along(scalar_if_uniform(x.scale), [summed_axis(match, x.port)], x.rank),
        )
        for x in (a, b)
    )
    scale = scalar_if_uniform(_as_output(match, rows * columns))
    draft.dequantize(sums, zero_point, scale, match.node.output)
    length = max((x.tensor.shape or (1,))[summed_axis(match, x.port)] for x in (a, b))
    admit_rounding(draft, _MAX_DYNAMIC_SUM if length == DYNAMIC else length, a, b)
    return draft.patch()
