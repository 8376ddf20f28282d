"""Pooling."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpt.formats.onnx.layers import window
from lpt.formats.onnx.translation import InexpressibleError, Translation, like, shape_of, translates
from lpt.graph import DYNAMIC, Array, Constant, Tensor, Value
from lpt.graph.types import cast
from lpt.ops.windows import reach


def _pooling(node: Translation) -> dict[str, Any]:
    kernel = node.integers("kernel_shape")
    attrs = window(node, len(kernel))
    # As in PyTorch, a window that would start in the padding at the end is dropped.
    ceil = node.flag("ceil_mode") and not attrs["auto_pad"].startswith("same")
    return {"kernel": kernel, "rounding_type": "ceil_torch" if ceil else "floor", **attrs}


def _padded_to_fit(x: Tensor, attrs: dict[str, Any]) -> dict[str, Any]:
    """Rounding up lets a window be larger than its axis, which OpenVINO's pools do not allow."""
    if attrs["rounding_type"] == "floor" or len(x.shape or ()) != 2 + len(attrs["kernel"]):
        return attrs
    ends = []
    for axis, length in enumerate(shape_of(x)[2:]):
        begin, end = attrs["pads_begin"][axis], attrs["pads_end"][axis]
        lack = reach(attrs["kernel"][axis], attrs["dilations"][axis]) - begin - length - end
        ends.append(end + lack if length > 0 and 0 < lack < attrs["strides"][axis] else end)
    is_same = tuple(ends) == attrs["pads_end"]
    return attrs if is_same else attrs | {"auto_pad": "explicit", "pads_end": tuple(ends)}


@translates("MaxPool")
def max_pool(node: Translation, x: Tensor) -> tuple[Value, ...]:
    attrs = _pooling(node)
    # OpenVINO imports it with plain rounding up, which is the same unless a window is dropped.
    if attrs["rounding_type"] != "floor" and all(
        stride + pad <= kernel
        for stride, pad, kernel in zip(
            attrs["strides"], attrs["pads_end"], attrs["kernel"], strict=True
        )
    ):
        attrs["rounding_type"] = "ceil"
    if node.wants(1):
        node.only("storage_order", 0)
        attrs["index_element_type"] = "i64"
    node.ignore("storage_order")
    return node.add_many("MaxPool", x, **_padded_to_fit(x, attrs))


@translates("AveragePool")
def average_pool(node: Translation, x: Tensor) -> Tensor:
    attrs, counts_pads = _pooling(node), node.flag("count_include_pad")
    fitted = _padded_to_fit(x, attrs)
    y = node.add_primary("AvgPool", x, exclude_pad=not counts_pads, **fitted)
    padded = any((*fitted["pads_begin"], *fitted["pads_end"]))
    if counts_pads and padded and attrs["rounding_type"] != "floor":
        for axis, stride in enumerate(attrs["strides"]):
            y = _without_overhang(node, x, y, axis, attrs) if stride > 1 else y
    return y


def _without_overhang(
    node: Translation, x: Tensor, y: Value, axis: int, attrs: dict[str, Any]
) -> Value:
    """Where a last window reaches past the pads, AvgPool counts those places and ONNX does not."""
    if x.shape is None or y.shape is None or x.shape[2 + axis] == DYNAMIC:
        raise InexpressibleError("what its last windows count depends on a dynamic shape")
    windows, kernel = y.shape[2 + axis], attrs["kernel"][axis]
    padded = attrs["pads_begin"][axis] + x.shape[2 + axis] + attrs["pads_end"][axis]
    inside = len(range((windows - 1) * attrs["strides"][axis], padded, attrs["dilations"][axis]))
    if not 0 < inside < kernel:
        return y
    shape = (windows, *[1] * (len(y.shape) - 3 - axis))

    def factors() -> Array:
        return cast(np.append(np.ones(windows - 1), kernel / inside).reshape(shape), kind)

    kind = like(y, 1).type
    return node.add("Multiply", y, Constant(kind, shape, factors))


@translates("GlobalAveragePool", "GlobalMaxPool")
def global_pool(node: Translation, x: Tensor) -> Tensor:
    op = "ReduceMax" if node.operation.op == "GlobalMaxPool" else "ReduceMean"
    return node.add_primary(op, x, node.axes_from(x, 2), keep_dims=True)
