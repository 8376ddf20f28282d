"""Bringing arithmetic with constants into one form, x·a + b, before the quantizers are split."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from lpt.graph import Array, Constant, Node, Patch, Tensor
from lpt.ops.normalization import batch_norm_order
from lpt.rules.algebra.constants import combined, enlarges
from lpt.rules.algebra.dequantization import (
    REALS,
    Dequantization,
    data_and_plain_constant,
    spells_dequantization,
)
from lpt.rules.algebra.quantizer import WIDENED
from lpt.rules.draft import Draft
from lpt.rules.rule import Match, Pattern, condition, pattern, rule

ADDS_4_BIT_ZERO_POINTS = "adds-4-bit-zero-points"
"""The zero point of a 4-bit pair is taken for plain arithmetic."""
_MINUS_ONE = Constant.of(-1.0)


@condition(
    "not-real",
    "no-rule",
    "computes on real activations or quantized weights",
    "it computes on integers, or on constants that are not quantized",
)
def on_real_data(match: Match) -> bool:
    node = match.node
    real = node.output.type
    if real not in REALS or any(each.type != real and not each.constant for each in node.inputs):
        return False
    if node.output.constant is None:
        return True
    source = match.graph.producer(node.inputs[0])
    if source is None or source.op not in ("FakeQuantize", "Multiply"):
        return False
    return source.op == "FakeQuantize" or match.dequantization.is_low_precision


def _multiply_add(match: Match, data: Tensor, factor: Constant, term: Constant) -> Patch:
    draft = Draft(match)
    scaled = draft.add("Multiply", [data, factor], type=match.node.output.type, requeue=True)
    return draft.become("Add", scaled, term)


@condition(
    "computed-argument",
    "no-rule",
    "its statistics are constant",
    "its statistics are computed at run time, or the rank is not known",
)
def constant_statistics(match: Match) -> bool:
    data, *statistics = (match.node.inputs[port] for port in batch_norm_order(match.node.inputs))
    return data.shape is not None and all(each.constant for each in statistics)


@rule("split-batch-norm", at="BatchNormInference", pattern=[on_real_data, constant_statistics])
def split_batch_norm(match: Match) -> Patch:
    """(x − mean)·a + b = x·a + (b − mean·a), where a = gamma/√(variance + ε)"""
    node = match.node
    data, *statistics = (node.inputs[port] for port in batch_norm_order(node.inputs))
    gamma, beta, mean, variance = filter(None, (each.constant for each in statistics))
    shape = (1, *gamma.shape, *[1] * (len(data.shape or ()) - 2))
    epsilon = node.attrs["epsilon"]
    factor = combined(lambda g, v: g / np.sqrt(v + epsilon), gamma, variance)
    term = combined(lambda b, m, a: b - m * a, beta, mean, factor)
    factor, term = (
        Constant("f32", shape, lambda a: a.reshape(shape), (c,)) for c in (factor, term)
    )
    return _multiply_add(match, data, factor, term)


@pattern("no-divisor", "divides by a constant that is not nearly 0")
def _divisor(match: Match) -> Constant | None:
    divisor = match.constant(1)
    return divisor if divisor and (np.abs(divisor.array.astype(np.float32)) > 1e-30).all() else None


@_divisor.rule("divide-to-multiply", at="Divide", first=[on_real_data])
def divide_to_multiply(match: Match, divisor: Constant) -> Patch:
    """x/c = x·(1/c)"""
    return Draft(match).become("Multiply", match.node.inputs[0], combined(np.reciprocal, divisor))


@rule("negative-to-multiply", at="Negative", pattern=[on_real_data])
def negative_to_multiply(match: Match) -> Patch:
    """−x = x·(−1)"""
    return Draft(match).become("Multiply", match.node.inputs[0], _MINUS_ONE)


@condition(
    "no-shift",
    "no-rule",
    "has a constant, and is no zero point",
    "it has no constant, or takes the zero point off codes",
)
def shifts_real_values(match: Match) -> bool:
    node, graph = match.node, match.graph
    if not any(each.constant for each in node.inputs):
        return False
    found = Dequantization.ending_in(graph, node.output)
    codes = found.data
    is_4_bit = codes.type in WIDENED and not codes.constant and graph.source(codes).op == "Convert"
    is_added = is_4_bit and ADDS_4_BIT_ZERO_POINTS in match.options and found.zero_point.any()
    return bool(is_added) or not spells_dequantization(graph, node)


@rule("subtract-to-add", at="Subtract", pattern=[on_real_data, shifts_real_values])
def subtract_to_add(match: Match) -> Patch:
    """x − c = x + (−c), and c − x = x·(−1) + c

    Each Subtract that is left is then a zero point.
    """
    (first, second), subtrahend, minuend = match.node.inputs, match.constant(1), match.constant(0)
    if subtrahend:
        return Draft(match).become("Add", first, combined(np.negative, subtrahend))
    assert minuend
    return _multiply_add(match, second, _MINUS_ONE, minuend)


_Chain: TypeAlias = tuple[Tensor, Constant, Constant]


def _sequence(match: Match, op: str) -> _Chain | None:
    """The data and the two constants, if the matched node is the only consumer of an `op`."""
    graph, node = match.graph, match.node
    first, second = node.inputs
    inner: Node | None = graph.producer(second if first.constant and not second.constant else first)
    if inner is None or inner.op != op or graph.sole_consumer(inner.output) is None:
        return None
    between, outer_constant = data_and_plain_constant(graph, node)
    data, inner_constant = data_and_plain_constant(graph, inner)
    if between is not inner.output or not (inner_constant and outer_constant):
        return None
    if (outer_constant.array == (node.op == "Multiply")).all():  # It is dropped instead.
        return None
    if inner.output.type != node.output.type or enlarges(outer_constant.shape, data.shape):
        return None
    return data, inner_constant, outer_constant


def _follows(op: str) -> Pattern[_Chain]:
    needs = f"has a constant, and alone reads {op} of a constant"
    return Pattern("no-sequence", needs, lambda match: _sequence(match, op))


_after_multiply, _after_add = _follows("Multiply"), _follows("Add")


def _merge(match: Match, found: _Chain, join: Callable[[Array, Array], Array]) -> Patch:
    data, inner, outer = found
    draft = Draft(match)
    draft.change(match.node, {0: data, 1: combined(join, inner, outer)}, requeue=True)
    return draft.patch()


@_after_multiply.rule("merge-multiplies", at="Multiply", then=[on_real_data])
def merge_multiplies(match: Match, found: _Chain) -> Patch:
    """(x·a)·b = x·(a·b)

    A factor that follows a dequantization thus joins its scale.
    """
    return _merge(match, found, np.multiply)


@_after_add.rule("merge-adds", at="Add", then=[on_real_data])
def merge_adds(match: Match, found: _Chain) -> Patch:
    """(x + a) + b = x + (a + b)"""
    return _merge(match, found, np.add)


@_after_add.rule("swap-add-multiply", at="Multiply", then=[on_real_data])
def swap_add_multiply(match: Match, found: _Chain) -> Patch:
    """(x + b)·a = x·a + b·a

    The factor can then join a scale or the weights of a layer further up.
    """
    data, term, factor = found
    return _multiply_add(match, data, factor, combined(np.multiply, term, factor))
