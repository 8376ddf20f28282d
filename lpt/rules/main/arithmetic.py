"""Add, Subtract and Multiply with a constant."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lpt.graph import Array, Constant, Graph, Node, Patch
from lpt.graph.types import F32_MAX, FLOATS
from lpt.ops.layers import LAYERS
from lpt.rules.algebra.constants import scalar_if_uniform, spanned_axes
from lpt.rules.algebra.dequantization import Dequantization, data_and_constant
from lpt.rules.conditions import first_offender
from lpt.rules.draft import Draft
from lpt.rules.rule import Condition, Finding, Match, condition, rule

_SMALLEST_SCALE = 1e-32


def is_bias(graph: Graph, node: Node) -> bool:
    """Whether `node` adds a number for each channel to a layer's output, dequantized or not."""
    if node.op != "Add":
        return False
    data, constant = data_and_constant(graph, node)
    if constant is None or len(spanned_axes(constant.shape, 0)) > 1:
        return False
    layer = graph.producer(data)
    while layer and layer.op in ("Multiply", "Subtract") and graph.made_at(layer):
        layer = graph.producer(layer.inputs[0])
    return layer is not None and layer.op in LAYERS


def _variable_port(match: Match) -> int:
    return int(match.node.inputs[0].constant is not None)


def has_quantized_constant(match: Match) -> bool:
    """Whether an input is a constant that a quantizer is yet to round."""
    for found in (match.input(port) for port in (0, 1) if match.constant(port)):
        source = match.graph.producer(found.data)
        if source and source.op == "Convert":
            source = match.graph.producer(source.inputs[0])
        if source and source.op == "FakeQuantize":
            return True
    return False


def scaled_input(match: Match) -> Dequantization:
    """Of a node that has a constant, the other input."""
    return match.input(_variable_port(match))


def _scaled_input_and_constant(match: Match) -> tuple[Dequantization, Array]:
    port = _variable_port(match)
    constant = match.constant(1 - port)
    assert constant
    return match.input(port), constant.array.astype(np.float64)


@condition(
    "not-dequantized",
    "not-quantized",
    "one input is scaled, the other constant",
    "it does not join a scaled input and a constant",
)
def scaled_and_constant(match: Match) -> bool:
    node = match.node
    if node.output.constant or node.output.type not in FLOATS:
        return False
    if data_and_constant(match.graph, node)[1] is None:
        return False
    return scaled_input(match).multiply is not None


@condition("zero-scale", "math", "no scale is zero", "a zero scale cannot be divided by")
def scales_can_divide(match: Match) -> Finding:
    scales = [(port, match.input(port).scale) for port in (0, 1) if not match.constant(port)]
    for port, scale in scales:
        found = first_offender("scale", scale, np.abs(scale) < _SMALLEST_SCALE)
        if not found.ok:
            return found._replace(port=port)
    return Finding(True, {f"scale {port}": scale for port, scale in scales})


def stays_finite(new_constants: Callable[[Match], tuple[Array, ...]]) -> Condition:
    @condition("overflow", "math", "the new constants are finite", "a new constant would overflow")
    def is_finite(match: Match) -> Finding:
        with np.errstate(all="ignore"):  # The checklist asks even past a zero scale.
            largest = max(float(np.abs(each).max()) for each in new_constants(match))
        return Finding(largest <= F32_MAX, {"largest": largest}, None)

    return is_finite


def _shifted_zero_point(match: Match) -> tuple[Array]:
    old, constant = _scaled_input_and_constant(match)
    shift = constant / old.scale
    return (np.asarray(old.zero_point + (shift if match.node.op == "Subtract" else -shift)),)


def _shift(match: Match) -> Patch:
    old, draft = scaled_input(match), Draft(match)
    zero_point = scalar_if_uniform(*_shifted_zero_point(match))
    draft.dequantize(old.data, zero_point, old.scale, match.node.output, like=old)
    return draft.patch()


_CAN_SHIFT = (scales_can_divide, stays_finite(_shifted_zero_point))


@rule("add-constant", at="Add", pattern=[scaled_and_constant], requires=_CAN_SHIFT)
def add_constant(match: Match) -> Patch:
    """(q − z)·s + b = (q − (z − b/s))·s

    The constant joins the zero point, so that the result is a dequantization again.
    """
    return _shift(match)


@rule("subtract-constant", at="Subtract", pattern=[scaled_and_constant], requires=_CAN_SHIFT)
def subtract_constant(match: Match) -> Patch:
    """(q − z)·s − c = (q − (z + c/s))·s"""
    return _shift(match)


def _joined_scale(match: Match) -> tuple[Array]:
    old, constant = _scaled_input_and_constant(match)
    return (np.asarray(old.scale * constant),)


@rule(
    "multiply-constant",
    at="Multiply",
    pattern=[scaled_and_constant],
    requires=[stays_finite(_joined_scale)],
)
def multiply_constant(match: Match) -> Patch:
    """(q − z)·s·c = (q − z)·(s·c)

    The constant joins the scale.
    """
    old = scaled_input(match)
    assert old.multiply
    draft = Draft(match)
    unscaled = data_and_constant(match.graph, old.multiply)[0]
    scale = Constant.of(*_joined_scale(match))
    draft.change(match.node, {0: unscaled, 1: scale})
    return draft.patch()
