"""Operations on each element: arithmetic, logic, activations and casts."""

from __future__ import annotations

import functools

import numpy as np

from lpt.formats.onnx.translation import (
    InexpressibleError,
    Translation,
    given,
    like,
    translates,
    values_of,
)
from lpt.graph import Tensor
from lpt.graph.types import F32_MAX, FLOATS, INTEGERS, UNKNOWN_TYPE, limits, size
from lpt.ops.narrow_floats import LARGEST

_TRIGONOMETRY = ("Sin", "Cos", "Tan", "Asin", "Acos", "Atan")
_SAME_NAME = ("Abs", "Erf", "Exp", "Floor", "IsNaN", "Log", "Mish", "Relu", "Round", "Sigmoid")
_UNARY = {
    **{op: op for op in (*_SAME_NAME, "Sign", "Sqrt", "BitwiseNot")},
    **{op + suffix: op + suffix for op in _TRIGONOMETRY for suffix in ("", "h")},
    "Ceil": "Ceiling",
    "HardSwish": "HSwish",
    "Neg": "Negative",
    "Not": "LogicalNot",
    "Softplus": "SoftPlus",
    "Softsign": "SoftSign",
}
_BINARY = {
    **{op: op for op in ("Add", "Equal", "Greater", "Less")},
    **{op: f"Logical{op}" for op in ("And", "Or", "Xor")},
    **{op: op for op in ("BitwiseAnd", "BitwiseOr", "BitwiseXor")},
    "GreaterOrEqual": "GreaterEqual",
    "LessOrEqual": "LessEqual",
    "Mul": "Multiply",
    "Sub": "Subtract",
}
_VARIADIC = {"Max": "Maximum", "Mean": "Add", "Min": "Minimum", "Sum": "Add"}


@translates(*_UNARY)
def unary(node: Translation, x: Tensor) -> Tensor:
    return node.add(_UNARY[node.operation.op], x)


@translates(*_BINARY)
def binary(node: Translation, a: Tensor, b: Tensor) -> Tensor:
    return node.add(_BINARY[node.operation.op], a, b)


@translates(*_VARIADIC)
def variadic(node: Translation, first: Tensor, *others: Tensor | None) -> Tensor:
    op = _VARIADIC[node.operation.op]
    result = functools.reduce(lambda a, b: node.add(op, a, b), given(*others), first)
    if node.operation.op == "Mean":
        return node.add("Divide", result, like(result, 1 + len(others)))
    return result


@translates("Div")
def divide(node: Translation, a: Tensor, b: Tensor) -> Tensor:
    """ONNX rounds an integer quotient towards zero."""
    if a.type in FLOATS:
        return node.add("Divide", a, b)
    return node.add("Divide", a, b, m_pythondiv=False)


@translates("Mod")
def modulo(node: Translation, a: Tensor, b: Tensor) -> Tensor:
    return node.add("Mod" if node.flag("fmod") else "FloorMod", a, b)


@translates("Pow")
def power(node: Translation, base: Tensor, exponent: Tensor) -> Tensor:
    if base.type in INTEGERS and exponent.type in FLOATS:
        result = node.add_primary("Power", node.convert(base, exponent.type), exponent)
        return node.convert(result, base.type)
    return node.add("Power", base, node.convert(exponent, base.type))


@translates("Reciprocal")
def reciprocal(node: Translation, x: Tensor) -> Tensor:
    return node.add("Divide", like(x, 1), x)


@translates("Where")
def where(node: Translation, condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return node.add("Select", condition, a, b)


@translates("IsInf")
def is_infinite(node: Translation, x: Tensor) -> Tensor:
    signs = {name: node.flag(name, True) for name in ("detect_negative", "detect_positive")}
    return node.add("IsInf", x, type=None, **signs)


@translates("Cast")
def cast(node: Translation, x: Tensor) -> Tensor:
    return _cast(node, x, node.element_type("to"))


@translates("CastLike")
def cast_like(node: Translation, x: Tensor, model: Tensor) -> Tensor:
    return _cast(node, x, model.type)


def _cast(node: Translation, x: Tensor, to: str) -> Tensor:
    node.ignore("round_mode")
    if to in (UNKNOWN_TYPE, "f8e8m0"):
        raise InexpressibleError(f"lpt cannot round to {to}")
    if node.flag("saturate", True) and to in LARGEST and to != x.type:
        x = node.add("Clamp", x, min=-LARGEST[to], max=LARGEST[to])
    return node.convert(x, to)


@translates("Clip")
def clip(
    node: Translation, x: Tensor, low: Tensor | None = None, high: Tensor | None = None
) -> Tensor:
    """OpenVINO reads it as Maximum and Minimum, and fuses them into Clamp if it can."""
    least, most = limits(x.type) if x.type in INTEGERS else (-F32_MAX, F32_MAX)
    bounds = [node.number("min", float(least)), node.number("max", float(most))]
    for index, bound in enumerate((low, high)):
        if bound is not None:
            fixed = bound.constant and size(bound.shape) == 1
            bounds[index] = float(values_of(bound)[0]) if fixed else np.nan
    if x.type not in INTEGERS and bounds[0] <= bounds[1]:
        return node.add("Clamp", x, min=bounds[0], max=bounds[1])
    low = like(x, bounds[0]) if node.has("min") else low
    high = like(x, bounds[1]) if node.has("max") else high
    x = node.add("Maximum", x, low) if low else x
    return node.add("Minimum", x, high) if high else x


@translates("PRelu")
def parametric_relu(node: Translation, x: Tensor, slope: Tensor) -> Tensor:
    """OpenVINO lays a vector of slopes along the channels, and ONNX along the last axis."""
    vector = slope.shape is not None and len(slope.shape) == 1 and slope.shape != (1,)
    if vector and node.opset >= 7 and (x.shape is None or len(x.shape) > 2):
        slope = node.reshape(slope, (1, size(slope.shape) or -1))
    return node.add("PRelu", x, slope)


@translates("LeakyRelu")
def leaky_relu(node: Translation, x: Tensor) -> Tensor:
    return node.add("PRelu", x, like(x, [node.number("alpha", 0.01)]))


@translates("ThresholdedRelu")
def thresholded_relu(node: Translation, x: Tensor) -> Tensor:
    above = node.add("Greater", x, like(x, node.number("alpha", 1.0)))
    return node.add("Select", above, x, like(x, 0))


@translates("Shrink")
def shrink(node: Translation, x: Tensor) -> Tensor:
    outside = node.add("Greater", node.add("Abs", x), like(x, node.number("lambd", 0.5)))
    step = node.add("Multiply", node.add("Sign", x), like(x, node.number("bias", 0.0)))
    return node.add("Select", outside, node.add("Subtract", x, step), like(x, 0))


@translates("Elu")
def elu(node: Translation, x: Tensor) -> Tensor:
    return node.add("Elu", x, alpha=node.number("alpha", 1.0))


@translates("Celu")
def celu(node: Translation, x: Tensor) -> Tensor:
    alpha = like(x, node.number("alpha", 1.0))
    return node.add(
        "Multiply", node.add_primary("Elu", node.add("Divide", x, alpha), alpha=1.0), alpha
    )


@translates("Selu")
def selu(node: Translation, x: Tensor) -> Tensor:
    alpha, gamma = node.number("alpha", 1.67326319), node.number("gamma", 1.05070102)
    return node.add("Selu", x, like(x, [alpha]), like(x, [gamma]))


@translates("HardSigmoid")
def hard_sigmoid(node: Translation, x: Tensor) -> Tensor:
    alpha, beta = node.number("alpha", 0.2), node.number("beta", 0.5)
    return node.add("HardSigmoid", x, like(x, alpha), like(x, beta))


@translates("Swish", "com.microsoft.QuickGelu")
def swish(node: Translation, x: Tensor) -> Tensor:
    alpha = node.number("alpha", 1.702 if node.operation.domain else 1.0)
    return node.add("Swish", x, like(x, alpha))


@translates("Gelu", "com.microsoft.Gelu")
def gelu(node: Translation, x: Tensor) -> Tensor:
    mode = node.choice("approximate", "none", {"none": "erf", "tanh": "tanh"})
    return node.add("Gelu", x, approximation_mode=mode)


@translates("SwiGLU", "GeGLU")
def gated(node: Translation, gate: Tensor, x: Tensor) -> Tensor:
    activation = swish if node.operation.op == "SwiGLU" else gelu
    return node.add("Multiply", activation(node, gate), x)


@translates("com.microsoft.BiasGelu", "com.microsoft.FastGelu")
def gelu_with_bias(node: Translation, x: Tensor, bias: Tensor | None = None) -> Tensor:
    mode = "tanh" if node.operation.op == "FastGelu" else "erf"
    return node.add("Gelu", node.add("Add", x, bias) if bias else x, approximation_mode=mode)
