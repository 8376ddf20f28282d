"""Functions of one element: activations, rounding and the rest of unary maths."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Node, Shape
from lpt.graph.types import FLOATS, format_shape
from lpt.ops.definition import Arrays, Attr, Attrs, Inferred, Inputs, Trait, choice, define
from lpt.ops.inference import as_floats, broadcast, promote, real, same, widened

_ERFC = (
    0.17087277,
    -0.82215223,
    1.48851587,
    -1.13520398,
    0.27886807,
    -0.18628806,
    0.09678418,
    0.37409196,
    1.00002368,
    -1.26551223,
)


def _erfc(x: Array) -> Any:
    """The classic Chebyshev fit, good to 1.2e-7 of its value: numpy has no error function."""
    z = np.abs(x, dtype=np.float64)
    t = 1 / (1 + z / 2)
    tail = t * np.exp(np.polyval(_ERFC, t) - z * z)
    return np.where(x < 0, 2 - tail, tail)


def _erf(x: Array) -> Any:
    near_zero = 2 / math.sqrt(math.pi) * x * (1 - x * x / 3 + x**4 / 10)
    return np.where(np.abs(x) < 0.1, near_zero, 1 - _erfc(x))


def _sigmoid(x: Array) -> Any:
    return 1 / (1 + np.exp(-x))


def _hard_sigmoid(x: Array) -> Any:
    return np.clip(x + 3, 0, 6) / 6


def _gelu(x: Array, approximation_mode: str) -> Any:
    if approximation_mode == "tanh":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return x / 2 * _erfc(-x / math.sqrt(2))


def _elu(x: Array, alpha: Any) -> Any:
    return np.where(x > 0, x, alpha * np.expm1(x))


_CURVE: tuple[Trait, ...] = ("elementwise", "curve")
_POSITIVE = 0, np.inf


def _real(
    name: str,
    function: Callable[..., Any],
    version: int = 1,
    arity: int | tuple[int, int] = 1,
    attrs: Mapping[str, Attr] | None = None,
    bounds: tuple[float, float] | None = None,
    is_curve: bool = True,
) -> None:
    """`function` takes the inputs as floats, and then the attributes by name."""

    def evaluate(node: Node, arrays: Arrays) -> list[Array]:
        x, *scalars = as_floats(arrays, node.output.type)
        named = {key: node.attrs[key] for key in attrs or ()}
        return [function(x, *[scalar.reshape(()) for scalar in scalars], **named)]

    traits = _CURVE if is_curve else _CURVE[:1]
    define(name, arity, real, evaluate, attrs, version=version, traits=traits, bounds=bounds)


_real("Exp", np.exp, bounds=_POSITIVE)
_real("Log", np.log)
_real("Sqrt", np.sqrt, bounds=_POSITIVE)
_real("Erf", _erf)
_real("Sin", np.sin, bounds=(-1, 1), is_curve=False)
_real("Cos", np.cos, bounds=(-1, 1), is_curve=False)
_real("Tan", np.tan, is_curve=False)
_real("Asin", np.arcsin)
_real("Acos", np.arccos)
_real("Atan", np.arctan)
_real("Sinh", np.sinh)
_real("Cosh", np.cosh)
_real("Tanh", np.tanh, bounds=(-1, 1))
_real("Asinh", np.arcsinh, 4)
_real("Acosh", np.arccosh, 4)
_real("Atanh", np.arctanh, 4)
_real("Sigmoid", _sigmoid, bounds=(0, 1))
_real("HSigmoid", _hard_sigmoid, 5, bounds=(0, 1))
_real("HSwish", lambda x: x * _hard_sigmoid(x), 4)
_real("HardSigmoid", lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1), arity=3, bounds=(0, 1))
_real("Swish", lambda x, beta=1: x * _sigmoid(beta * x), 4, arity=(1, 2))
_real("SoftPlus", lambda x: np.logaddexp(x, 0), 4, bounds=_POSITIVE)
_real("SoftSign", lambda x: x / (1 + np.abs(x)), 9)
_real("Mish", lambda x: x * np.tanh(np.logaddexp(x, 0)), 4)
_real("Elu", _elu, attrs={"alpha": Attr("float", 1.0)})
_real("Selu", lambda x, alpha, scale: scale * _elu(x, alpha), arity=3)
_real("Gelu", _gelu, 7, attrs={"approximation_mode": choice("erf", "tanh")})


def _keeps_integers(
    name: str, function: Callable[[Array], Any], bounds: tuple[float, float] | None = None
) -> None:
    define(
        name,
        1,
        same,
        lambda node, arrays: [function(*widened(node, arrays))],
        traits=_CURVE,
        bounds=bounds,
    )


_keeps_integers("Abs", np.abs, _POSITIVE)
_keeps_integers("Negative", np.negative)
_keeps_integers("Sign", np.sign)
_keeps_integers("Floor", lambda x: np.floor(x) if x.dtype.kind == "f" else x)
_keeps_integers("Ceiling", lambda x: np.ceil(x) if x.dtype.kind == "f" else x)
define(
    "Relu",
    1,
    same,
    lambda node, arrays: [np.maximum(arrays[0], 0)],
    traits=_CURVE,
    bounds=(0, np.inf),
)
define(
    "BitwiseNot",
    1,
    same,
    lambda node, arrays: [np.invert(arrays[0])],
    version=13,
    traits={"elementwise"},
)


def _round(node: Node, arrays: Arrays) -> list[Array]:
    x = arrays[0]
    if x.dtype.kind != "f":
        return [x]
    if node.attrs["mode"] == "half_to_even":
        return [np.rint(x)]
    return [np.where(np.abs(x - np.trunc(x)) == 0.5, np.trunc(x) + np.sign(x), np.rint(x))]


_ROUND = {"mode": choice("half_to_even", "half_away_from_zero")}
define("Round", 1, same, _round, _ROUND, version=5, traits=_CURVE)


def _infer_clamp(inputs: Inputs, attrs: Attrs) -> Inferred:
    if not attrs["min"] <= attrs["max"]:
        raise ModelError(f"min {attrs['min']} is above max {attrs['max']}")
    return same(inputs, attrs)


def _clamp(node: Node, arrays: Arrays) -> list[Array]:
    x, low, high = arrays[0], node.attrs["min"], node.attrs["max"]
    if x.dtype.kind == "f" or node.output.type in FLOATS:
        return [np.clip(as_floats(arrays, node.output.type)[0], float(low), float(high))]
    # From integers to integers, the bounds move inwards to whole numbers.
    limits = np.iinfo(x.dtype)
    low, high = (min(max(bound, limits.min), limits.max) for bound in (low, high))
    return [np.clip(x, math.ceil(low), math.floor(high))]


_BOUND = Attr("float", required=True)
define("Clamp", 1, _infer_clamp, _clamp, {"min": _BOUND, "max": _BOUND}, traits=_CURVE)


def slope_shape(data: Shape, slope: Shape) -> Shape:
    """How PRelu's slope broadcasts: a vector as long as the channels lies along them."""
    if data and slope and len(data) > 1 and len(slope) == 1 and data[1] in (slope[0], DYNAMIC):
        return slope + (1,) * (len(data) - 2)
    return slope


def _infer_prelu(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, slope = inputs[0].shape, inputs[1].shape
    both = broadcast(data, slope_shape(data, slope))
    if data is not None and both is not None and DYNAMIC not in data + both and both != data:
        raise ModelError(f"a slope of {format_shape(slope)} does not fit {format_shape(data)}")
    return [(promote(inputs), data)]


def _prelu(node: Node, arrays: Arrays) -> list[Array]:
    x, slope = widened(node, arrays)
    return [np.where(x < 0, x * slope.reshape(slope_shape(x.shape, slope.shape) or ()), x)]


define("PRelu", 2, _infer_prelu, _prelu, roles=("data", "slope"))
