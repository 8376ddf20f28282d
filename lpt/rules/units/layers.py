"""Rules that swap the unit of a Conv, MatMul or Gemm for one integer operation."""

from __future__ import annotations

import numpy as np

from lpt.graph import Array, Node, Patch, Tensor
from lpt.graph.types import size
from lpt.rules.algebra.constants import is_uniform
from lpt.rules.draft import Draft
from lpt.rules.rule import PASSED, Finding, Match, condition, rule
from lpt.rules.units.pairs import add_onnx, is_per_tensor, optional, zero_point
from lpt.rules.units.unit import (
    ONE_INPUT_SCALE,
    ONE_OUTPUT_SCALE,
    Unit,
    clipping_is_covered,
    is_quantized,
    reads_dequantized,
    scale_of,
)

BIAS_TOLERANCE = 0.01
"""The share by which a bias may change when it is read in steps of s_a·s_w."""


def output_axis(layer: Node) -> int:
    """The axis of a layer's weights that counts output channels."""
    if layer.op == "onnx.Conv" or layer.attrs.get("transB"):
        return 0
    return 1 if layer.op == "onnx.ConvTranspose" else len(layer.inputs[1].shape or (0,)) - 1


def channels(layer: Node) -> int | None:
    shape = layer.inputs[1].shape
    return shape[output_axis(layer)] if shape and len(shape) > 1 else None


def is_along_outputs(layer: Node, dq: Node) -> bool:
    rank = len(dq.output.shape or ())
    return rank > 1 and not dq.attrs["block_size"] and dq.attrs["axis"] % rank == output_axis(layer)


@condition("float-weights", "not-quantized", "a DQ gives its weights", "no DQ gives its weights")
def has_dequantized_weights(match: Match) -> Finding:
    return Finding(Unit.of(match).dequantizers[1] is not None, port=1)


@condition(
    "weights-scale-varies-in-sum",
    "math",
    "the weights have one scale, or one for each output channel",
    "the weights' scale varies along an axis that is summed over",
)
def weights_scale_factors_out(match: Match) -> Finding:
    node, dq = match.node, Unit.of(match).dq(1)
    if is_per_tensor(dq) or is_along_outputs(node, dq):
        return Finding(True, scale_of(dq))
    is_alike = all(each.constant and is_uniform(each.constant.array) for each in dq.inputs[1:])
    return Finding(is_alike and dq.inputs[1].shape == (channels(node),), scale_of(dq), 1)


@condition("float-bias", "not-quantized", "a DQ gives any bias", "its bias is not quantized")
def has_dequantized_bias(match: Match) -> Finding:
    return Finding(not optional(match.node, 2) or bool(Unit.of(match).dequantizers[2]), port=2)


def bias_scales(unit: Unit) -> tuple[Array, Array] | None:
    """The scale that the bias has, and s_a·s_w, if all are constant and fit each other."""
    found = [each for port in range(3) if (each := unit.dq(port).inputs[1].constant)]
    if len(found) < 3 or len({each.size for each in found} - {1}) > 1:
        return None
    data, weights, bias = (each.array.ravel() for each in found)
    return bias, data * weights


def bias_error(unit: Unit) -> tuple[Array, Array] | None:
    """The bias, and what a kernel makes of it that takes its codes for steps of s_a·s_w."""
    dq, scales = unit.dq(2), bias_scales(unit)
    right, codes = dq.output.constant, dq.inputs[0].constant
    if not (right and codes and scales) or (size(dq.output.shape) or 0) % scales[1].size:
        return None
    return right.array, codes.array * scales[1]


@condition(
    "bias-scale",
    "math",
    "any bias is in steps of s_a·s_w, with zero point 0",
    "the kernel adds the bias's codes to the sums, whose step is another",
)
def bias_is_in_steps(match: Match) -> Finding:
    unit = Unit.of(match)
    if not optional(match.node, 2):
        return PASSED
    scales, zero = bias_scales(unit), zero_point(unit.dq(2)).constant
    if not (scales and zero):
        return Finding(False, {"scale": "computed"}, 2)
    right, read = bias_error(unit) or scales
    is_near = np.abs(read - right) <= BIAS_TOLERANCE * np.abs(read)
    return bias_finding(scales, zero.array, is_near)


def bias_finding(scales: tuple[Array, Array], zero: Array, is_near: Array) -> Finding:
    if zero.any():
        return Finding(False, {"zero point": zero}, 2)
    return Finding(bool(is_near.all()), {"scale": scales[0], "s_a·s_w": scales[1]}, 2)


def _bias(draft: Draft, unit: Unit) -> Tensor | None:
    """Its codes. The draft admits what a scale that is slightly off does to the result."""
    if not optional(unit.node, 2):
        return None
    right, read = bias_error(unit) or (np.zeros(1), np.zeros(1))
    error = float(np.abs(read - right).max(initial=0))
    step = unit.quantizer and unit.quantizer.inputs[1].constant
    if error > 1e-6 * np.abs(right).max(initial=0):
        reason = "the bias's scale is taken for s_a·s_w"
        if step:
            draft.rounds(reason, np.ceil(error / np.abs(step.array).min()), np.ones(()))
        else:
            draft.rounds(reason, 1, np.asarray(error))
    return unit.dq(2).inputs[0]


@condition("quantized", "no-rule", "no Q reads the result", "a Q reads its result")
def is_not_quantized(match: Match) -> bool:
    return Unit.of(match).quantizer is None


_DEQUANTIZED = (reads_dequantized, has_dequantized_weights)
_FACTORS_OUT = (ONE_INPUT_SCALE, weights_scale_factors_out)


@rule(
    "conv-unit",
    at="onnx.Conv",
    pattern=_DEQUANTIZED,
    requires=[
        *(is_quantized, clipping_is_covered, has_dequantized_bias),
        *(*_FACTORS_OUT, ONE_OUTPUT_SCALE, bias_is_in_steps),
    ],
)
def conv_unit(match: Match) -> Patch:
    """Q(conv(DQ(x), DQ(W)) + DQ(b)) = QLinearConv(x, W, b)

    No convolution reads codes and gives floats, so a Conv without a Q behind it stays float.
    """
    draft, node, unit = Draft(match), match.node, Unit.of(match)
    inputs = [*unit.operands, *unit.result, _bias(draft, unit)]
    add_onnx(draft, "QLinearConv", inputs, node.attrs, like=node, output=unit.output)
    return draft.patch()


@rule(
    "mat-mul-unit",
    at="onnx.MatMul",
    pattern=(*_DEQUANTIZED, is_quantized),
    requires=[clipping_is_covered, *_FACTORS_OUT, ONE_OUTPUT_SCALE],
)
def mat_mul_unit(match: Match) -> Patch:
    """Q(DQ(A)·DQ(B)) = QLinearMatMul(A, B)"""
    draft, unit = Draft(match), Unit.of(match)
    inputs = [*unit.operands, *unit.result]
    add_onnx(draft, "QLinearMatMul", inputs, like=match.node, output=unit.output)
    return draft.patch()


@rule(
    "mat-mul-to-float",
    at="onnx.MatMul",
    pattern=(*_DEQUANTIZED, is_not_quantized),
    requires=_FACTORS_OUT,
)
def mat_mul_to_float(match: Match) -> Patch:
    """DQ(A)·DQ(B) = ((A − z_a)·(B − z_b))·s_a·s_b"""
    draft, unit = Draft(match), Unit.of(match)
    inputs = [unit.operands[index] for index in (0, 3, 1, 4, 2, 5)]
    op = "com.microsoft.MatMulIntegerToFloat"
    add_onnx(draft, op, inputs, like=match.node, output=unit.output)
    return draft.patch()


@condition(
    "scaled-gemm", "no-kernel", "with a bias, alpha and beta are 1", "alpha or beta is not 1"
)
def is_unscaled(match: Match) -> Finding:
    factors = {name: match.node.attrs.get(name, 1) for name in ("alpha", "beta")}
    return Finding(not optional(match.node, 2) or set(factors.values()) == {1}, factors, None)


@rule(
    "gemm-unit",
    at="onnx.Gemm",
    pattern=_DEQUANTIZED,
    requires=[
        *(clipping_is_covered, has_dequantized_bias, is_unscaled),
        *(ONE_OUTPUT_SCALE, *_FACTORS_OUT, bias_is_in_steps),
    ],
)
def gemm_unit(match: Match) -> Patch:
    """DQ(A)·DQ(B) + DQ(C) = QGemm(A, B, C), with or without a Q behind it"""
    draft, node, unit = Draft(match), match.node, Unit.of(match)
    inputs = [*unit.operands, _bias(draft, unit)]
    inputs += unit.result if unit.quantizer else []
    attrs = {key: value for key, value in node.attrs.items() if key not in ("beta", "broadcast")}
    add_onnx(draft, "com.microsoft.QGemm", inputs, attrs, like=node, output=unit.output)
    return draft.patch()
