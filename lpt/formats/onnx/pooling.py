"""Pooling."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpt.formats.onnx.layers import window
from lpt.formats.onnx.translation import InexpressibleError, Translation, like, translates
from lpt.graph import DYNAMIC, Array, Constant, Tensor, Value
from lpt.graph.types import cast


def _pooling(node: Translation) -> dict[str, Any]:
    kernel = node.integers("kernel_shape")
    attrs = window(node, len(kernel))
    # As in PyTorch, a window that would start in the padding at the end is dropped.
    ceil = node.flag("ceil_mode") and attrs["auto_pad"] == "explicit"
    return {"kernel": kernel, "rounding_type": "ceil_torch" if ceil else "floor", **attrs}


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
    return node.add_many("MaxPool", x, **attrs)


@translates("AveragePool")
def average_pool(node: Translation, x: Tensor) -> Tensor:
    attrs, counts_pads = _pooling(node), node.flag("count_include_pad")
    y = node.add_primary("AvgPool", x, exclude_pad=not counts_pads, **attrs)
    padded = any((*attrs["pads_begin"], *attrs["pads_end"]))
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
