"""Convolutions and matrix products."""

from __future__ import annotations

from typing import Any

from lpt.errors import ModelError
from lpt.formats.onnx.translation import InexpressibleError, Translation, like, rank, translates
from lpt.graph import Tensor, Value
from lpt.graph.types import UNKNOWN_TYPE, static

_AUTO_PAD = {"": "explicit", "NOTSET": "explicit"} | {
    name: name.lower() for name in ("VALID", "SAME_UPPER", "SAME_LOWER")
}


def window(node: Translation, axes: int) -> dict[str, Any]:
    """The attributes that convolutions and pooling share."""

    def per_axis(name: str, default: int, count: int) -> tuple[int, ...]:
        values = node.integers(name, ()) or (default,) * count
        if len(values) != count:
            raise ModelError(f"{name} has {len(values)} values, but needs {count}")
        return values

    pads = per_axis("pads", 0, 2 * axes)
    return {
        "strides": per_axis("strides", 1, axes),
        "dilations": per_axis("dilations", 1, axes),
        "pads_begin": pads[:axes],
        "pads_end": pads[axes:],
        "auto_pad": node.choice("auto_pad", "NOTSET", _AUTO_PAD),
    }


def _spatial_axes(node: Translation, x: Tensor, weights: Tensor) -> int:
    kernel = node.integers("kernel_shape", ())
    if weights.shape is None and kernel:
        return len(kernel)
    return rank(x if weights.shape is None else weights, least=3) - 2


def _grouped(node: Translation, op: str, weights: Tensor) -> tuple[str, Tensor]:
    """OpenVINO's grouped weights have the groups as an axis of their own."""
    groups = node.integer("group", 1)
    if groups == 1:
        return op, weights
    if shape := static(weights.shape):
        if groups < 1 or shape[0] % groups:
            raise ModelError(f"{shape[0]} channels do not divide into {groups} groups")
        return f"Group{op}", node.reshape(weights, (groups, shape[0] // groups, *shape[1:]))
    expanded = node.add("Unsqueeze", weights, [0])
    target = (groups, -1, *[0] * (rank(weights) - 1))
    return f"Group{op}", node.add("Reshape", expanded, target, special_zero=True)


def _layer(node: Translation, op: str, a: Tensor, b: Tensor, **attrs: Any) -> Value:
    """Both inputs have the output's type, so one tells it where the other is unknown."""
    return node.add_primary(op, a, b, type=b.type if a.type == UNKNOWN_TYPE else a.type, **attrs)


@translates("Conv")
def convolution(
    node: Translation, x: Tensor, weights: Tensor, bias: Tensor | None = None
) -> Tensor:
    axes = _spatial_axes(node, x, weights)
    op, weights = _grouped(node, "Convolution", weights)
    y = _layer(node, op, x, weights, **window(node, axes))
    return node.add("Add", y, node.per_channel(bias, axes + 2)) if bias else y


@translates("ConvTranspose")
def transposed_convolution(
    node: Translation, x: Tensor, weights: Tensor, bias: Tensor | None = None
) -> Tensor:
    axes = _spatial_axes(node, x, weights)
    attrs = window(node, axes)
    attrs["output_padding"] = node.integers("output_padding", ()) or (0,) * axes
    if len(attrs["output_padding"]) != axes:
        raise ModelError(f"output_padding needs {axes} values")
    if node.has("output_shape") or attrs["auto_pad"].startswith("same"):
        attrs |= _implied_pads(node, x, weights, attrs)
    op, weights = _grouped(node, "ConvolutionBackpropData", weights)
    y = _layer(node, op, x, weights, **attrs)
    return node.add("Add", y, node.per_channel(bias, axes + 2)) if bias else y


def _implied_pads(
    node: Translation, x: Tensor, weights: Tensor, attrs: dict[str, Any]
) -> dict[str, Any]:
    """The pads that give the output its stated size, or else the input's times the strides."""
    axes = len(attrs["strides"])
    kernel = static(weights.shape and weights.shape[2:])
    lengths, wanted = (1,) * axes, attrs["strides"]
    if node.has("output_shape"):
        lengths = static(x.shape and x.shape[2:]) or ()
        wanted = node.integers("output_shape")[-axes:]
    if not kernel or not len(lengths) == len(wanted) == axes:
        raise InexpressibleError("its pads depend on a dynamic shape")
    begin, end, extra = [], [], []
    for axis, padding in enumerate(attrs["output_padding"]):
        reach = (kernel[axis] - 1) * attrs["dilations"][axis] + 1
        excess = attrs["strides"][axis] * (lengths[axis] - 1) + reach + padding - wanted[axis]
        total = max(excess, 0)
        begin.append(total // 2 if attrs["auto_pad"] == "same_upper" else total - total // 2)
        end.append(total - begin[-1])
        # SAME only crops: a kernel smaller than the stride leaves the output short.
        extra.append(padding + total - excess if node.has("output_shape") else padding)
    pads = {"pads_begin": tuple(begin), "pads_end": tuple(end), "output_padding": tuple(extra)}
    return {"auto_pad": "explicit", **pads}


@translates("com.microsoft.FusedConv")
def fused_convolution(
    node: Translation,
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    z: Tensor | None = None,
) -> Tensor:
    y = convolution(node, x, weights, bias)
    y = node.add("Add", y, z) if z else y
    return _activated(node, y, node.numbers("activation_params", ()))


@translates("com.microsoft.FusedGemm")
def fused_gemm(node: Translation, a: Tensor, b: Tensor, c: Tensor | None = None) -> Tensor:
    names = filter(node.has, ("activation_alpha", "activation_beta"))
    return _activated(node, gemm(node, a, b, c), tuple(map(node.number, names)))


def _activated(node: Translation, x: Tensor, parameters: tuple[float, ...]) -> Tensor:
    match node.text("activation", ""), parameters:
        case "", ():
            return x
        case "Relu" | "Sigmoid" | "Tanh" as op, ():
            return node.add(op, x)
        case "LeakyRelu", (slope,):
            return node.add("PRelu", x, like(x, [slope]))
        case "Clip", (low, high):
            return node.add("Clamp", x, min=low, max=high)
        case "HardSigmoid", (alpha, beta):
            return node.add("HardSigmoid", x, like(x, alpha), like(x, beta))
    raise InexpressibleError("its activation is not known")


@translates("MatMul")
def mat_mul(node: Translation, a: Tensor, b: Tensor) -> Tensor:
    return _layer(node, "MatMul", a, b)


@translates("Gemm")
def gemm(node: Translation, a: Tensor, b: Tensor, c: Tensor | None = None) -> Tensor:
    node.ignore("broadcast")
    transposes = {"transpose_a": node.flag("transA"), "transpose_b": node.flag("transB")}
    y = _scaled(node, _layer(node, "MatMul", a, b, **transposes), node.number("alpha", 1.0))
    beta = node.number("beta", 1.0)
    return node.add("Add", y, _scaled(node, c, beta)) if c and beta else y


@translates("com.microsoft.FusedMatMul", "com.microsoft.TransposeMatMul")
def fused_mat_mul(node: Translation, a: Tensor, b: Tensor) -> Tensor:
    node.only("transBatchA", 0)
    node.only("transBatchB", 0)
    return gemm(node, a, b)


def _scaled(node: Translation, x: Tensor, factor: float) -> Tensor:
    return x if factor == 1 else node.add("Multiply", x, like(x, factor))


@translates("Einsum")
def einsum(node: Translation, first: Tensor, *others: Tensor | None) -> Tensor:
    return node.add("Einsum", first, *others, equation=node.text("equation").replace(" ", ""))
