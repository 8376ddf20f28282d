"""Maximum and average pooling."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Node
from lpt.ops.definition import Arrays, Attr, Attrs, Inferred, Inputs, choice, define
from lpt.ops.inference import along, as_floats, axis_in, check_size, elements, need_rank
from lpt.ops.windows import (
    WINDOW,
    complete_window,
    output_lengths,
    pad_for_windows,
    reach,
    windows,
)

_POOL = {
    **WINDOW,
    "kernel": Attr("ints", required=True),
    "rounding_type": choice("floor", "ceil", "ceil_torch"),
}


def _complete(inputs: Inputs, attrs: dict[str, Any]) -> None:
    complete_window(attrs, inputs[0].shape, tuple(attrs["kernel"]))


def _infer(inputs: Inputs, attrs: Attrs) -> Inferred:
    data = inputs[0].shape
    lengths = output_lengths(data, tuple(attrs["kernel"]), attrs)
    shape = (data or (DYNAMIC, DYNAMIC))[:2] + lengths
    if "index_element_type" in attrs:
        return [(inputs[0].type, shape), (attrs["index_element_type"], shape)]
    return [(inputs[0].type, shape)]


def _pool(x: Array, node: Node, combine: np.ufunc, fill: Any) -> Array:
    """One axis at a time, which takes the sum of the kernel's lengths and not their product."""
    attrs, lengths = node.attrs, (node.output.shape or ())[2:]
    x = pad_for_windows(x, attrs["kernel"], lengths, attrs, fill)
    axes = zip(lengths, attrs["kernel"], attrs["strides"], attrs["dilations"], strict=True)
    for axis, (length, kernel, stride, dilation) in enumerate(axes, 2):
        taps = (
            x[(*[slice(None)] * axis, slice(start, start + (length - 1) * stride + 1, stride))]
            for start in range(0, reach(kernel, dilation), dilation)
        )
        result = next(taps).copy()
        for tap in taps:
            combine(result, tap, out=result)
        x = result
    return x


def _max_pool(node: Node, arrays: Arrays) -> list[Array]:
    x = arrays[0]
    lowest = -np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min
    maxima = _pool(x, node, np.maximum, lowest)
    return [maxima, _max_indices(x, maxima, node)] if len(node.outputs) > 1 else [maxima]


def _max_indices(x: Array, maxima: Array, node: Node) -> Array:
    """Where each window first has its maximum, in the input flattened from `axis` on."""
    attrs, kernel, lengths = node.attrs, node.attrs["kernel"], maxima.shape[2:]
    area = math.prod(x.shape[2:])
    places = np.arange(area).reshape(1, 1, *x.shape[2:])
    values, places = (
        windows(pad_for_windows(array, kernel, lengths, attrs, fill), kernel, lengths, attrs)
        for array, fill in ((x, 0), (places, -1))
    )
    found = np.zeros(maxima.shape, np.int64)
    for tap in reversed(list(np.ndindex(*kernel))):
        at = (slice(None), slice(None), *tap)
        found = np.where((values[at] == maxima) & (places[at] >= 0), places[at], found)
    found += area * np.arange(x.shape[0] * x.shape[1]).reshape(x.shape[:2] + (1,) * len(kernel))
    axis = axis_in(attrs.get("axis", 0), x.ndim)
    return found % math.prod(x.shape[axis:]) if axis else found


def _avg_pool(node: Node, arrays: Arrays) -> list[Array]:
    (x,) = as_floats(arrays, node.output.type)
    attrs = node.attrs
    sums = _pool(x, node, np.add, 0)
    # Once there are pads that count, so does all that a window rounded up covers beyond them.
    if not attrs["exclude-pad"] and any((*attrs["pads_begin"], *attrs["pads_end"])):
        return [sums / math.prod(attrs["kernel"])]
    counts = _pool(np.ones((1, 1, *x.shape[2:]), x.dtype), node, np.add, 0)
    return [sums / np.maximum(counts, 1)]


def _is_dilated(node: Node) -> bool:
    return any(dilation != 1 for dilation in node.attrs.get("dilations", ()))


def _max_pool_version(node: Node) -> int:
    if node.attrs["rounding_type"] == "ceil_torch":
        return 14
    return 8 if len(node.outputs) > 1 or _is_dilated(node) else 1


def _avg_pool_version(node: Node) -> int:
    return 16 if _is_dilated(node) else 14 if node.attrs["rounding_type"] == "ceil_torch" else 1


define(
    "MaxPool",
    1,
    _infer,
    _max_pool,
    {**_POOL, "index_element_type": Attr("str", None, ("i64", "i32")), "axis": Attr("int")},
    version=_max_pool_version,
    complete=_complete,
    traits={"selects"},
)
define(
    "AvgPool",
    1,
    _infer,
    _avg_pool,
    {**_POOL, "exclude-pad": Attr("bool", True)},
    version=_avg_pool_version,
    complete=_complete,
    traits={"averages"},
)


def _infer_adaptive(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, lengths = inputs[0].shape, elements(inputs[1])
    if data is None:
        return [(inputs[0].type, None)]
    need_rank(data, 3)
    lengths = lengths or (None,) * (len(data) - 2)
    if len(lengths) != len(data) - 2 or any(n is not None and n < 1 for n in lengths):
        raise ModelError(f"cannot pool {len(data) - 2} spatial axes to {list(lengths)}")
    return [(inputs[0].type, (*data[:2], *(n or DYNAMIC for n in lengths)))]


def _adaptive_avg_pool(node: Node, arrays: Arrays) -> list[Array]:
    (x,) = as_floats(arrays[:1], node.output.type)
    for axis, new in enumerate((node.output.shape or ())[2:], 2):
        old, cells = x.shape[axis], np.arange(new)
        check_size((x.size // max(old, 1), new))
        starts, stops = cells * old // new, -(-(cells + 1) * old // new)
        # `reduceat` also sums from each stop to the next start, and needs a cell past the end.
        x = np.concatenate([x, x.take([0], axis)], axis)
        sums = np.add.reduceat(x, np.stack([starts, stops], 1).ravel(), axis)
        x = sums.take(2 * cells, axis) / along((stops - starts).astype(x.dtype), axis, x.ndim)
    return [x]


define(
    "AdaptiveAvgPool",
    2,
    _infer_adaptive,
    _adaptive_avg_pool,
    indices=(1,),
    version=8,
    traits={"averages"},
)
