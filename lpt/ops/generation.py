"""Operations that measure a shape, or build a tensor to one."""

from __future__ import annotations

import math

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Node, Shape, Tensor
from lpt.graph.types import FLOATS, TYPES, format_shape, size
from lpt.ops.definition import Arrays, Attr, Attrs, Inferred, Inputs, choice, define
from lpt.ops.inference import (
    along,
    as_shape,
    axes_in,
    axis_in,
    broadcast,
    integer,
    integers,
    product,
    promote,
)

_INDEX_TYPE = choice("i64", "i32")


def _rank_or_dynamic(tensor: Tensor) -> int:
    return DYNAMIC if tensor.shape is None else len(tensor.shape)


define(
    "ShapeOf",
    1,
    lambda inputs, attrs: [(attrs["output_type"], (_rank_or_dynamic(inputs[0]),))],
    lambda node, arrays: [np.array(arrays[0].shape, np.int64)],
    {"output_type": _INDEX_TYPE},
    version=3,
)
define(
    "NonZero",
    1,
    lambda inputs, attrs: [(attrs["output_type"], (_rank_or_dynamic(inputs[0]) or 1, DYNAMIC))],
    lambda node, arrays: [np.array(np.atleast_1d(arrays[0]).nonzero())],
    {"output_type": _INDEX_TYPE},
    version=3,
)


def _aligned(inputs: Inputs, attrs: Attrs, rank: int) -> Shape:
    """The shape of a Broadcast's data, with the axes that an explicit mapping puts in between."""
    data = inputs[0].shape
    if attrs["mode"] != "explicit":
        return data
    if len(inputs) < 3:
        raise ModelError("the explicit mode needs a third input, the mapping of axes")
    mapping = integers(inputs[2])
    if data is None or mapping is None:
        return None
    if len(mapping) != len(data) or list(mapping) != sorted(mapping):
        raise ModelError(f"{list(mapping)} does not map the axes of {format_shape(data)} in order")
    lengths = dict(zip(axes_in(mapping, rank), data, strict=True))
    return tuple(lengths.get(axis, 1) for axis in range(rank))


def _infer_broadcast(inputs: Inputs, attrs: Attrs) -> Inferred:
    target = as_shape(inputs[1])
    if target is None:
        return [(inputs[0].type, None)]
    both = broadcast(_aligned(inputs, attrs, len(target)), target)
    if attrs["mode"] == "bidirectional":
        return [(inputs[0].type, both)]
    if both is None:
        return [(inputs[0].type, target)]
    pairs = zip(target, both, strict=False)
    if len(both) != len(target) or any(a == 1 and b > 1 for a, b in pairs):
        shapes = f"{format_shape(inputs[0].shape)} to {format_shape(target)}"
        raise ModelError(f"cannot broadcast {shapes}")
    return [(inputs[0].type, tuple(1 if a == 1 else b for a, b in zip(target, both, strict=True)))]


def _broadcast(node: Node, arrays: Arrays) -> list[Array]:
    shape = node.output.shape or ()
    aligned = _aligned(node.inputs, node.attrs, len(shape)) or ()
    return [np.broadcast_to(arrays[0].reshape(aligned), shape)]


define(
    "Broadcast",
    (2, 3),
    _infer_broadcast,
    _broadcast,
    {"mode": choice("numpy", "bidirectional", "explicit")},
    indices=(1, 2),
    version=3,
    flow="moves",
    traits={"selects"},
    roles=("data", "shape"),
)


def _infer_tile(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, repeats = inputs[0].shape, as_shape(inputs[1])
    if data is None or repeats is None:
        return [(inputs[0].type, None)]
    rank = max(len(data), len(repeats))
    pairs = zip(*[(1,) * (rank - len(shape)) + shape for shape in (data, repeats)], strict=True)
    return [(inputs[0].type, tuple(product(pair) for pair in pairs))]


def _tile(node: Node, arrays: Arrays) -> list[Array]:
    if size(node.output.shape) == 0:
        return [np.empty(node.output.shape or (), arrays[0].dtype)]
    return [np.tile(arrays[0], integers(node.inputs[1]) or ())]


define("Tile", 2, _infer_tile, _tile, indices=(1,), flow="moves", traits={"selects"})


def _range_bounds(inputs: Inputs, element_type: str) -> list[float] | None:
    bounds = []
    for tensor in inputs:
        if size(tensor.shape) not in (1, None):
            raise ModelError(f"a bound must be one value, not {format_shape(tensor.shape)}")
        if tensor.constant is None or not tensor.constant.known:
            return None
        bounds.append(tensor.constant.array.item())
    if all(map(math.isfinite, bounds)):
        bounds = bounds if element_type in FLOATS else [int(bound) for bound in bounds]
        if bounds[2] and math.isfinite((bounds[1] - bounds[0]) / bounds[2]):
            return bounds
    raise ModelError("cannot count from {} to {} in steps of {}".format(*bounds))


def _infer_range(inputs: Inputs, attrs: Attrs) -> Inferred:
    bounds = _range_bounds(inputs, attrs["output_type"])
    count = DYNAMIC if bounds is None else max(math.ceil((bounds[1] - bounds[0]) / bounds[2]), 0)
    return [(attrs["output_type"], (count,))]


def _range(node: Node, arrays: Arrays) -> list[Array]:
    start, _, step = _range_bounds(node.inputs, node.attrs["output_type"]) or (0, 0, 0)
    return [start + step * np.arange(size(node.output.shape) or 0)]


define(
    "Range",
    3,
    _infer_range,
    _range,
    {"output_type": Attr("str", None, tuple(TYPES))},
    version=4,
    complete=lambda inputs, attrs: attrs.update({"output_type": promote(inputs)} | attrs),
)


def _infer_one_hot(inputs: Inputs, attrs: Attrs) -> Inferred:
    indices, depth = inputs[0].shape, integer(inputs[1])
    if depth is not None and depth < 0:
        raise ModelError(f"the depth is negative: {depth}")
    if indices is None:
        return [(promote(inputs[2:]), None)]
    axis = axis_in(attrs["axis"], len(indices) + 1)
    shape = (*indices[:axis], DYNAMIC if depth is None else depth, *indices[axis:])
    return [(promote(inputs[2:]), shape)]


def _one_hot(node: Node, arrays: Arrays) -> list[Array]:
    indices, depth, on, off = arrays
    axis = axis_in(node.attrs["axis"], indices.ndim + 1)
    if node.attrs.get("negative_indices_mode") == "normalize":
        indices = np.where(indices < 0, indices + depth.item(), indices)
    hot = np.expand_dims(indices, axis) == along(np.arange(depth.item()), axis, indices.ndim + 1)
    return [np.where(hot, on.reshape(()), off.reshape(()))]


define(
    "OneHot",
    4,
    _infer_one_hot,
    _one_hot,
    {
        "axis": Attr("int", -1),
        "negative_indices_mode": Attr("str", None, ("ignore_negative", "normalize")),
    },
    indices=(0, 1),
    version=lambda node: 16 if "negative_indices_mode" in node.attrs else 1,
)
