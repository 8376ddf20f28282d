"""Softmax, and the operations that normalise by a mean or a norm."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.graph import Array, Node
from lpt.graph.types import size
from lpt.ops.definition import Arrays, Attr, Attrs, Inferred, Inputs, choice, define
from lpt.ops.inference import (
    agree,
    along,
    as_floats,
    axes_in,
    axis_in,
    divided,
    integers,
    need_rank,
    real,
    whole,
)


def softmax(x: Array, axis: int) -> Any:
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return powers / powers.sum(axis, keepdims=True)


def _infer_softmax(inputs: Inputs, attrs: Attrs) -> Inferred:
    if inputs[0].shape is not None:
        axis_in(attrs["axis"], len(inputs[0].shape))
    return real(inputs, attrs)


def _log_softmax(node: Node, arrays: Arrays) -> list[Array]:
    (x,), axis = as_floats(arrays, node.output.type), node.attrs["axis"]
    x = x - x.max(axis, keepdims=True, initial=-np.inf)
    return [x - np.log(np.exp(x).sum(axis, keepdims=True))]


define(
    "Softmax",
    1,
    _infer_softmax,
    lambda node, arrays: [softmax(as_floats(arrays, node.output.type)[0], node.attrs["axis"])],
    {"axis": Attr("int", 1)},
    version=lambda node: 8 if node.attrs["axis"] < 0 else 1,
    bounds=(0, 1),
)
define("LogSoftmax", 1, _infer_softmax, _log_softmax, {"axis": Attr("int", 1)}, version=5)


def _infer_over_axes(inputs: Inputs, attrs: Attrs) -> Inferred:
    if inputs[0].shape is not None and (axes := integers(inputs[1])):
        axes_in(axes, len(inputs[0].shape))
    return real(inputs, attrs)


def mvn_axes(inputs: Inputs, attrs: Attrs) -> tuple[int, ...] | None:
    """The axes that an MVN of either version averages over, if they are known."""
    if inputs[0].shape is None:
        return None
    rank = len(inputs[0].shape)
    if len(inputs) > 1:
        axes = integers(inputs[1])
    else:
        first = 1 if attrs.get("across_channels") else 2
        axes = attrs.get("reduction_axes") or tuple(range(first, rank))
    return None if axes is None else axes_in(axes, rank)


def _infer_mvn(inputs: Inputs, attrs: Attrs) -> Inferred:
    mvn_axes(inputs, attrs)
    return real(inputs, attrs)


def _standardised(x: Array, axes: Any, eps: float, inside: bool = True) -> Any:
    centred = x - x.mean(axes, keepdims=True)
    variance = np.square(centred).mean(axes, keepdims=True)
    return centred / (np.sqrt(variance + eps) if inside else np.sqrt(variance) + eps)


def _mvn(node: Node, arrays: Arrays) -> list[Array]:
    (x,), attrs = as_floats(arrays[:1], node.output.type), node.attrs
    axes = mvn_axes(node.inputs, attrs)
    if not attrs["normalize_variance"]:
        return [x - x.mean(axes, keepdims=True)]
    return [_standardised(x, axes, attrs["eps"], attrs["eps_mode"] == "inside_sqrt")]


def _complete_mvn(inputs: Inputs, attrs: dict[str, Any]) -> None:
    if len(inputs) == 1:
        attrs.setdefault("across_channels", False)


define(
    "MVN",
    (1, 2),
    _infer_mvn,
    _mvn,
    {
        "eps": Attr("float", 1e-9),
        "normalize_variance": Attr("bool", True),
        "eps_mode": choice("inside_sqrt", "outside_sqrt"),
        "across_channels": Attr("bool"),
        "reduction_axes": Attr("ints"),
    },
    indices=(1,),
    version=lambda node: 6 if len(node.inputs) > 1 else 2,
    complete=_complete_mvn,
    roles=("data", "axes"),
)


def _normalize_l2(node: Node, arrays: Arrays) -> list[Array]:
    (x,), eps = as_floats(arrays[:1], node.output.type), node.attrs["eps"]
    if not arrays[1].size:
        return [x != 0]
    squares = np.square(x).sum(tuple(whole(arrays[1])), keepdims=True)
    guarded = squares + eps if node.attrs["eps_mode"] == "add" else np.maximum(squares, eps)
    return [x / np.sqrt(guarded)]


_NORMALIZE = {"eps": Attr("float", 1e-10), "eps_mode": choice("add", "max")}
define("NormalizeL2", 2, _infer_over_axes, _normalize_l2, _NORMALIZE, indices=(1,), bounds=(-1, 1))


def _lrn(node: Node, arrays: Arrays) -> list[Array]:
    (x,), attrs, axes = as_floats(arrays[:1], node.output.type), node.attrs, whole(arrays[1])
    if attrs["size"] < 1:
        raise ModelError(f"size must be positive, not {attrs['size']}")
    sums, half = np.square(x), (attrs["size"] - 1) // 2
    for axis in axes:
        squares = np.moveaxis(sums, axis, 0)
        sums = squares.copy()
        for offset in range(1, min(half + 1, len(squares))):
            sums[offset:] += squares[:-offset]
            sums[:-offset] += squares[offset:]
        sums = np.moveaxis(sums, 0, axis)
    weight = attrs["alpha"] / attrs["size"] ** len(axes)
    return [x / (attrs["bias"] + weight * sums) ** attrs["beta"]]


_LRN = {
    "alpha": Attr("float", 1e-4),
    "beta": Attr("float", 0.75),
    "bias": Attr("float", 1.0),
    "size": Attr("int", required=True),
}
define("LRN", 2, _infer_over_axes, _lrn, _LRN, indices=(1,))


def _infer_per_channel(inputs: Inputs, attrs: Attrs) -> Inferred:
    """Data, and then vectors with a value for each channel."""
    if (shape := inputs[0].shape) is not None:
        need_rank(shape, 2)
        divided(shape[1], attrs.get("num_groups", 1))
        for tensor in inputs[1:]:
            if (count := size(tensor.shape)) not in (None, 1):
                agree(shape[1], count or 0, "the counts of channels and of their parameters")
    return real(inputs, attrs)


def batch_norm_order(inputs: Inputs) -> tuple[int, ...]:
    """Where data, gamma, beta, mean and variance are: version 1 has the data third."""
    old = len(inputs[0].shape or ()) == 1 and len(inputs[2].shape or (0, 0)) > 1
    return (2, 0, 1, 3, 4) if old else (0, 1, 2, 3, 4)


def _batch_norm(node: Node, arrays: Arrays) -> list[Array]:
    x, *vectors = as_floats([arrays[i] for i in batch_norm_order(node.inputs)], node.output.type)
    gamma, beta, mean, variance = (along(vector, 1, x.ndim) for vector in vectors)
    return [(x - mean) * (gamma / np.sqrt(variance + node.attrs["epsilon"])) + beta]


def _group_norm(node: Node, arrays: Arrays) -> list[Array]:
    (x, scale, bias), groups = as_floats(arrays, node.output.type), node.attrs["num_groups"]
    grouped = x.reshape(len(x), groups, math.prod(x.shape[1:]) // groups)
    x = _standardised(grouped, 2, node.attrs["epsilon"]).reshape(x.shape)
    return [x * along(scale, 1, x.ndim) + along(bias, 1, x.ndim)]


_EPSILON = {"epsilon": Attr("float", 1e-5)}
define(
    "BatchNormInference",
    5,
    lambda inputs, attrs: _infer_per_channel([inputs[i] for i in batch_norm_order(inputs)], attrs),
    _batch_norm,
    _EPSILON,
    version=lambda node: 1 if batch_norm_order(node.inputs)[0] else 5,
)
_GROUPS = {"num_groups": Attr("int", required=True), **_EPSILON}
define("GroupNormalization", 3, _infer_per_channel, _group_norm, _GROUPS, version=12)
