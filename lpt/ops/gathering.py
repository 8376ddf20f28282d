"""Operations that read or write the elements that a tensor of indices names."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Node
from lpt.graph.types import format_shape
from lpt.ops.definition import Arrays, Attr, Attrs, Inferred, Inputs, choice, define
from lpt.ops.inference import agree, axis_in, integer, same, unknown, whole


def _checked(indices: Array, length: int) -> Array:
    """Indices counted from the front."""
    indices = indices.astype(np.int64)
    outside = (indices < -length) | (indices >= length)
    if outside.any():
        raise ModelError(f"index {indices[outside][0]} is out of range for a length of {length}")
    return np.where(indices < 0, indices + length, indices)


def _batch_shape(data: tuple[int, ...], indices: tuple[int, ...], count: int) -> tuple[int, ...]:
    if not 0 <= count <= min(len(data), len(indices)):
        raise ModelError(
            f"batch_dims does not fit {format_shape(data)} and {format_shape(indices)}"
        )
    pairs = zip(data[:count], indices[:count], strict=True)
    return tuple(agree(a, b, "the batches of the data and the indices") for a, b in pairs)


def _batch_dims(attrs: Attrs, rank: int) -> int:
    count: int = attrs["batch_dims"]
    return count + rank if count < 0 else count


def _infer_gather(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, indices, axis = inputs[0].shape, inputs[1].shape, integer(inputs[2])
    if data is None or indices is None:
        return [(inputs[0].type, None)]
    count = _batch_dims(attrs, len(indices))
    batch = _batch_shape(data, indices, count)
    if axis is None:
        return [(inputs[0].type, unknown(len(data) + len(indices) - 1 - count))]
    axis = axis_in(axis, len(data))
    if count > axis:
        raise ModelError(f"batch_dims {count} reaches past axis {axis}")
    return [(inputs[0].type, batch + data[count:axis] + indices[count:] + data[axis + 1 :])]


def _gather(node: Node, arrays: Arrays) -> list[Array]:
    """An index out of range gives 0. Before version 8, a negative one is out of range."""
    x, axis = arrays[0], axis_in(whole(arrays[2])[0], arrays[0].ndim)
    indices, length = arrays[1].astype(np.int64), x.shape[axis]
    outside = (indices < (0 if node.version in ("opset1", "opset7") else -length)) | (
        indices >= length
    )
    if outside.any():
        x = np.pad(x, [(0, int(each == axis)) for each in range(x.ndim)])
        indices = np.where(outside, length, indices % max(length, 1))
    count = _batch_dims(node.attrs, indices.ndim)
    result = np.empty(node.output.shape or (), x.dtype)
    for item in np.ndindex(*x.shape[:count]):
        result[item] = x[item].take(indices[item], axis - count)
    return [result]


_BATCH_DIMS = {"batch_dims": Attr("int", 0)}
define(
    "Gather",
    3,
    _infer_gather,
    _gather,
    _BATCH_DIMS,
    indices=(1, 2),
    version=8,
    flow="moves",
    traits={"selects"},
    roles=("data", "indices", "axis"),
)


def _infer_gather_elements(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, indices = inputs[0].shape, inputs[1].shape
    if data is not None and indices is not None:
        axis_in(attrs["axis"], agree(len(data), len(indices), "the ranks of data and indices"))
    return [(inputs[0].type, indices)]


def _element_index(x: Array, indices: Array, axis: int) -> tuple[Array, ...]:
    index: list[Array] = list(np.indices(indices.shape, sparse=True))
    index[axis] = _checked(indices, x.shape[axis])
    return tuple(index)


define(
    "GatherElements",
    2,
    _infer_gather_elements,
    lambda node, arrays: [arrays[0][_element_index(arrays[0], arrays[1], node.attrs["axis"])]],
    {"axis": Attr("int", 0)},
    indices=(1,),
    version=6,
    traits={"selects"},
)


def _infer_gather_nd(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, indices, count = inputs[0].shape, inputs[1].shape, attrs["batch_dims"]
    if data is None or indices is None or indices[-1:] == (DYNAMIC,):
        return [(inputs[0].type, None)]
    if not indices or count + indices[-1] > len(data):
        raise ModelError(f"indices of {format_shape(indices)} do not fit {format_shape(data)}")
    batch = _batch_shape(data, indices[:-1], count)
    return [(inputs[0].type, batch + indices[count:-1] + data[count + indices[-1] :])]


def _nd_index(x: Array, indices: Array, batch_dims: int = 0) -> tuple[Array, ...]:
    batch = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    named = (_checked(indices[..., k], x.shape[batch_dims + k]) for k in range(indices.shape[-1]))
    return (*batch, *named)


define(
    "GatherND",
    2,
    _infer_gather_nd,
    lambda node, arrays: [arrays[0][_nd_index(arrays[0], arrays[1], node.attrs["batch_dims"])]],
    _BATCH_DIMS,
    indices=(1,),
    version=8,
    traits={"selects"},
)

_REDUCTIONS: dict[str, np.ufunc] = {
    "sum": np.add,
    "sub": np.subtract,
    "prod": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "mean": np.add,
}


def _scatter(x: Array, index: tuple[Any, ...], updates: Array, attrs: Attrs) -> list[Array]:
    result, reduction = x.astype(np.result_type(x, updates)), attrs.get("reduction", "none")
    keeps_old = attrs.get("use_init_val", True)
    if reduction == "none":
        result[index] = updates
        return [result]
    if not keeps_old:
        result[index] = {"prod": 1, "sum": 0, "mean": 0}.get(reduction, updates)
    _REDUCTIONS[reduction].at(result, index, updates)
    if reduction != "mean":
        return [result]
    counts = np.full(x.shape, int(keeps_old))
    np.add.at(counts, index, 1)
    counts = np.maximum(counts, 1)
    return [result / counts if result.dtype.kind == "f" else result // counts]


def _scatter_nd(node: Node, arrays: Arrays) -> list[Array]:
    x, indices, updates = arrays
    return _scatter(x, _nd_index(x, indices), updates, node.attrs)


def _scatter_elements(node: Node, arrays: Arrays) -> list[Array]:
    x, indices, updates, axis = arrays
    index = _element_index(x, indices, axis_in(whole(axis)[0], x.ndim))
    return _scatter(x, index, updates, node.attrs)


def _scatter_slices(node: Node, arrays: Arrays) -> list[Array]:
    x, indices, updates = arrays[:3]
    axis = axis_in(whole(arrays[3])[0], x.ndim)
    return _scatter(x, (*[slice(None)] * axis, _checked(indices, x.shape[axis])), updates, {})


define(
    "ScatterNDUpdate",
    3,
    same,
    _scatter_nd,
    {"reduction": choice("none", "sum", "sub", "prod", "min", "max")},
    indices=(1,),
    version=lambda node: 4 if node.attrs["reduction"] == "none" else 15,
)
define(
    "ScatterElementsUpdate",
    4,
    same,
    _scatter_elements,
    {
        "reduction": choice("none", "sum", "prod", "min", "max", "mean"),
        "use_init_val": Attr("bool", True),
    },
    indices=(1, 3),
    version=12,
)
define("ScatterUpdate", 4, same, _scatter_slices, indices=(1, 3), version=3, flow="moves")
