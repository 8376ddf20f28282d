"""Quantization, and the integer operations that are defined by it."""

from __future__ import annotations

from lpt.errors import ModelError
from lpt.formats.onnx import arithmetic, layers, movement, normalization, pooling
from lpt.formats.onnx.translation import (
    InexpressibleError,
    Translation,
    axis_of,
    given,
    like,
    rank,
    shape_of,
    translates,
)
from lpt.graph import Tensor, Value
from lpt.graph.types import FLOATS, size, static


def _granularity(node: Translation, x: Tensor, scale: Tensor) -> dict[str, int]:
    axis, block = node.integer("axis", 1), node.integer("block_size", 0)
    # Some writers leave the block size to follow from the shapes.
    if not block and _is_matrix(scale) and (shape := static(x.shape)) and rank(scale) == len(shape):
        index = axis_of(x, axis)
        block = -(-shape[index] // max(shape_of(scale)[index], 1))
    return {"axis": axis, "block_size": block}


@translates("QuantizeLinear", "com.microsoft.QuantizeLinear")
def quantize_linear(
    node: Translation, x: Tensor, scale: Tensor, zero: Tensor | None = None
) -> Tensor:
    stated = node.element_type("output_dtype", "u8")
    codes = zero.type if zero else stated
    if not node.flag("saturate", True) and codes in FLOATS:
        raise InexpressibleError("it does not saturate")
    scale = node.convert(scale, node.element_type("precision", scale.type))
    return node.add("QuantizeLinear", x, scale, zero, type=codes, **_granularity(node, x, scale))


@translates("DequantizeLinear", "com.microsoft.DequantizeLinear")
def dequantize_linear(
    node: Translation, x: Tensor, scale: Tensor, zero: Tensor | None = None
) -> Tensor:
    real = node.element_type("output_dtype", scale.type)
    return node.add("DequantizeLinear", x, scale, zero, type=real, **_granularity(node, x, scale))


@translates("DynamicQuantizeLinear")
def dynamic_quantize_linear(node: Translation, x: Tensor) -> tuple[Value, ...]:
    return node.add_many("DynamicQuantizeLinear", x)


def _is_matrix(tensor: Tensor | None) -> bool:
    return tensor is not None and len(tensor.shape or ()) > 1 and size(tensor.shape) != 1


def _real(
    node: Translation, x: Tensor, scale: Tensor | None, zero: Tensor | None, axis: int = 1
) -> Tensor:
    (scale,) = given(scale)
    if _is_matrix(scale):
        return node.add("Multiply", _centred(node, x, zero, scale.type), scale)
    return node.add("DequantizeLinear", x, scale, zero, axis=axis)


def _centred(node: Translation, x: Tensor, zero: Tensor | None, to: str, after: int = 0) -> Tensor:
    """`x − zero` in the type `to`. A vector of zero points has `after` axes behind its own."""
    x = node.add("Convert", x, type=to)
    if zero is None:
        return x
    if after and size(zero.shape) != 1 and not _is_matrix(zero):
        zero = node.reshape(zero, (size(zero.shape) or -1, *[1] * after))
    return node.add("Subtract", x, node.add("Convert", zero, type=to))


def _codes(
    node: Translation, y: Tensor, scale: Tensor | None, zero: Tensor | None, like_input: Tensor
) -> Tensor:
    """Quantize the result of the operation that was just made, which is the primary one."""
    (scale,) = given(scale)
    if size(scale.shape) not in (1, None):
        raise InexpressibleError("its output has more than one scale")
    node.primary = node.primary or next(reversed(node.nodes), None)
    return node.add("QuantizeLinear", y, scale, zero, type=(zero or like_input).type)


def _real_bias(node: Translation, bias: Tensor | None, a: Tensor, b: Tensor) -> Tensor | None:
    """An integer bias is in steps of the product of the two scales."""
    return bias and node.add("Multiply", node.convert(bias, a.type), node.add("Multiply", a, b))


@translates("QLinearConv", "com.microsoft.QLinearConv")
def quantized_convolution(
    node: Translation,
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor,
    weights: Tensor,
    w_scale: Tensor,
    w_zero: Tensor,
    y_scale: Tensor,
    y_zero: Tensor,
    bias: Tensor | None = None,
) -> Tensor:
    node.only("channels_last", 0)
    real = _real(node, x, x_scale, x_zero), _real(node, weights, w_scale, w_zero, axis=0)
    y = layers.convolution(node, *real, _real_bias(node, bias, x_scale, w_scale))
    return _codes(node, y, y_scale, y_zero, x)


@translates("QLinearMatMul")
def quantized_mat_mul(
    node: Translation,
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    y_scale: Tensor,
    y_zero: Tensor,
) -> Tensor:
    real = _real(node, a, a_scale, a_zero, axis=-2), _real(node, b, b_scale, b_zero, axis=-1)
    return _codes(node, layers.mat_mul(node, *real), y_scale, y_zero, a)


@translates("com.microsoft.QGemm")
def quantized_gemm(
    node: Translation,
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    bias: Tensor | None = None,
    y_scale: Tensor | None = None,
    y_zero: Tensor | None = None,
) -> Tensor:
    columns = 0 if node.flag("transB") else 1
    real = _real(node, a, a_scale, a_zero), _real(node, b, b_scale, b_zero, columns)
    if bias and (alpha := node.number("alpha", 1.0)) != 1:
        a_scale = node.add("Multiply", a_scale, like(a_scale, alpha))
    y = layers.gemm(node, *real, _real_bias(node, bias, a_scale, b_scale))
    return _codes(node, y, y_scale, y_zero, a) if y_scale else y


@translates("ConvInteger")
def integer_convolution(
    node: Translation,
    x: Tensor,
    weights: Tensor,
    x_zero: Tensor | None = None,
    w_zero: Tensor | None = None,
) -> Tensor:
    x = _centred(node, x, x_zero, "i32")
    return layers.convolution(node, x, _centred(node, weights, w_zero, "i32", rank(weights) - 1))


@translates("MatMulInteger")
def integer_mat_mul(
    node: Translation,
    a: Tensor,
    b: Tensor,
    a_zero: Tensor | None = None,
    b_zero: Tensor | None = None,
) -> Tensor:
    a = _centred(node, a, a_zero, "i32", after=1)
    return layers.mat_mul(node, a, _centred(node, b, b_zero, "i32"))


@translates("com.microsoft.MatMulIntegerToFloat")
def scaled_integer_mat_mul(
    node: Translation,
    a: Tensor,
    b: Tensor,
    a_scale: Tensor,
    b_scale: Tensor,
    a_zero: Tensor | None = None,
    b_zero: Tensor | None = None,
    bias: Tensor | None = None,
) -> Tensor:
    sums = node.convert(integer_mat_mul(node, a, b, a_zero, b_zero), a_scale.type)
    y = node.add("Multiply", sums, node.add("Multiply", a_scale, b_scale))
    return node.add("Add", y, bias) if bias else y


@translates("com.microsoft.DynamicQuantizeMatMul")
def dynamically_quantized_mat_mul(
    node: Translation,
    a: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor | None = None,
    bias: Tensor | None = None,
) -> Tensor:
    codes, a_scale, a_zero = dynamic_quantize_linear(node, a)
    return scaled_integer_mat_mul(node, codes, b, a_scale, b_scale, a_zero, b_zero, bias)


@translates("com.microsoft.QLinearAdd", "com.microsoft.QLinearMul")
def quantized_binary(
    node: Translation,
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor | None = None,
    b: Tensor | None = None,
    b_scale: Tensor | None = None,
    b_zero: Tensor | None = None,
    y_scale: Tensor | None = None,
    y_zero: Tensor | None = None,
) -> Tensor:
    real = _real(node, a, a_scale, a_zero), _real(node, given(b)[0], b_scale, b_zero)
    y = node.add("Add" if node.operation.op == "QLinearAdd" else "Multiply", *real)
    return _codes(node, y, y_scale, y_zero, a)


def _softmax(node: Translation, x: Tensor) -> Tensor:
    axis, opset = node.integer("axis", -1), node.integer("opset")
    return normalization.normalize_exponentials(node, "Softmax", x, axis, opset)


_UNARY = {
    "com.microsoft.QLinearAveragePool": pooling.average_pool,
    "com.microsoft.QLinearGlobalAveragePool": pooling.global_pool,
    "com.microsoft.QLinearLeakyRelu": arithmetic.leaky_relu,
    "com.microsoft.QLinearSigmoid": lambda node, x: node.add("Sigmoid", x),
    "com.microsoft.QLinearSoftmax": _softmax,
}


@translates(*_UNARY)
def quantized_unary(
    node: Translation,
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor | None = None,
    y_scale: Tensor | None = None,
    y_zero: Tensor | None = None,
) -> Tensor:
    node.only("channels_last", 0)
    y = _UNARY[node.operation.kind](node, _real(node, x, x_scale, x_zero))
    return _codes(node, y, y_scale, y_zero, x)


def _real_triples(node: Translation, triples: list[Tensor]) -> list[Tensor]:
    if not triples or len(triples) % 3:
        raise ModelError("each of its inputs needs a scale and a zero point")
    return [
        _real(node, triples[i], triples[i + 1], triples[i + 2]) for i in range(0, len(triples), 3)
    ]


@translates("com.microsoft.QLinearConcat")
def quantized_concat(
    node: Translation, y_scale: Tensor, y_zero: Tensor, *triples: Tensor | None
) -> Tensor:
    y = movement.concat(node, *_real_triples(node, given(*triples)))
    return _codes(node, y, y_scale, y_zero, y_zero)


@translates("com.microsoft.QLinearWhere")
def quantized_where(node: Translation, condition: Tensor, *others: Tensor | None) -> Tensor:
    if len(others) != 8:
        raise ModelError(f"it has {len(others) + 1} inputs, but takes 9")
    *triples, y_scale, y_zero = given(*others)
    y = node.add("Select", condition, *_real_triples(node, triples))
    return _codes(node, y, y_scale, y_zero, y_zero)
