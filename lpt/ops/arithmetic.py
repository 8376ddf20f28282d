"""Arithmetic, comparisons and logic on operands that broadcast against each other."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.graph import Array, Node
from lpt.ops.definition import Arrays, Attr, Attrs, Inferred, Inputs, choice, define
from lpt.ops.inference import as_floats, broadcast, broadcast_all, promote, real, widened

AUTO_BROADCAST = {"auto_broadcast": choice("numpy", "none", "explicit")}


def _arithmetic(inputs: Inputs, attrs: Attrs) -> Inferred:
    a, b = inputs
    return [(a.type if a.type == b.type else promote(inputs), broadcast(a.shape, b.shape))]


def _truth(inputs: Inputs, attrs: Attrs) -> Inferred:
    return [("boolean", broadcast_all(inputs))]


def _binary(
    name: str,
    function: Callable[[Array, Array], Any],
    version: int = 1,
) -> None:
    define(
        name,
        2,
        _arithmetic,
        lambda node, arrays: [function(*widened(node, arrays))],
        AUTO_BROADCAST,
        version=version,
        flow="elementwise",
        traits={"elementwise"},
        roles=("data", "constant"),
    )


def _exact(name: str, function: Callable[[Array, Array], Any], bitwise: bool = False) -> None:
    define(
        name,
        2,
        _arithmetic if bitwise else _truth,
        lambda node, arrays: [function(*arrays)],
        AUTO_BROADCAST,
        version=13 if bitwise else 1,
        flow="elementwise",
        traits={"elementwise"},
    )


def _divide(node: Node, arrays: Arrays) -> list[Array]:
    a, b = widened(node, arrays)
    if a.dtype.kind == "f":
        return [a / b]
    if not b.all():
        raise ModelError("divides an integer by zero")
    return [a // b if node.attrs["m_pythondiv"] else (a - np.fmod(a, b)) // b]


def _power(base: Array, exponent: Array) -> Any:
    if base.dtype.kind != "f" and (exponent < 0).any():
        return np.trunc(np.float_power(base, exponent))
    return np.power(base, exponent)


_binary("Add", np.add)
_binary("Subtract", np.subtract)
_binary("Multiply", np.multiply)
_binary("Maximum", np.maximum)
_binary("Minimum", np.minimum)
_binary("Power", _power)
_binary("Mod", np.fmod, version=2)
_binary("FloorMod", np.mod)
_binary("SquaredDifference", lambda a, b: np.square(a - b))
_DIVIDE: Mapping[str, Attr] = {**AUTO_BROADCAST, "m_pythondiv": Attr("bool", True)}
define(
    "Divide",
    2,
    _arithmetic,
    _divide,
    _DIVIDE,
    flow="elementwise",
    traits={"elementwise"},
    roles=("data", "constant"),
)

_exact("Equal", np.equal)
_exact("NotEqual", np.not_equal)
_exact("Less", np.less)
_exact("LessEqual", np.less_equal)
_exact("Greater", np.greater)
_exact("GreaterEqual", np.greater_equal)
_exact("LogicalAnd", np.logical_and)
_exact("LogicalOr", np.logical_or)
_exact("LogicalXor", np.logical_xor)
_exact("BitwiseAnd", np.bitwise_and, bitwise=True)
_exact("BitwiseOr", np.bitwise_or, bitwise=True)
_exact("BitwiseXor", np.bitwise_xor, bitwise=True)

define(
    "LogicalNot",
    1,
    _truth,
    lambda node, arrays: [np.logical_not(arrays[0])],
    traits={"elementwise"},
)
define(
    "IsNaN",
    1,
    _truth,
    lambda node, arrays: [np.isnan(arrays[0])],
    version=10,
    traits={"elementwise"},
)
define(
    "IsFinite",
    1,
    _truth,
    lambda node, arrays: [np.isfinite(arrays[0])],
    version=10,
    traits={"elementwise"},
)
define(
    "IsInf",
    1,
    _truth,
    lambda node, arrays: [
        (np.isposinf(arrays[0]) & node.attrs["detect_positive"])
        | (np.isneginf(arrays[0]) & node.attrs["detect_negative"])
    ],
    {"detect_negative": Attr("bool", True), "detect_positive": Attr("bool", True)},
    version=10,
    traits={"elementwise"},
)
define(
    "Select",
    3,
    lambda inputs, attrs: [(promote(inputs[1:]), broadcast_all(inputs))],
    lambda node, arrays: [np.where(*arrays)],
    AUTO_BROADCAST,
    flow="elementwise",
    traits={"elementwise"},
)


def _scale_shift(node: Node, arrays: Arrays) -> list[Array]:
    x, weights, biases = widened(node, arrays)
    return [x * weights + biases]


def _power_ie(node: Node, arrays: Arrays) -> list[Array]:
    (x,) = as_floats(arrays, node.output.type)
    return [(x * node.attrs["scale"] + node.attrs["shift"]) ** node.attrs["power"]]


define(
    "ScaleShiftIE",
    3,
    lambda inputs, attrs: [(promote(inputs), broadcast_all(inputs))],
    _scale_shift,
    version=None,
    traits={"elementwise"},
    roles=("data", "scale", "shift"),
)
define(
    "PowerIE",
    1,
    real,
    _power_ie,
    {"power": Attr("float", 1.0), "scale": Attr("float", 1.0), "shift": Attr("float", 0.0)},
    version=None,
    traits={"elementwise"},
)
