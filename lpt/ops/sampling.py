"""Reading an image at points between its pixels: GridSample and ROIAlign."""

from __future__ import annotations

import math
from itertools import product
from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.graph import Array, Node
from lpt.ops.definition import Arrays, Attr, Attrs, Inferred, Inputs, choice, define
from lpt.ops.inference import agree, as_floats, check_size, shape_of_rank
from lpt.ops.interpolation import cubic_weight


def _taps(places: Array, mode: str) -> list[tuple[Array, Any]]:
    """The pixels along one axis that make up each point, with their weights."""
    if mode == "nearest":
        return [(np.rint(places), 1)]
    low = np.floor(places)
    if mode == "bilinear":
        return [(low, 1 - (places - low)), (low + 1, places - low)]
    return [(low + k, cubic_weight(low + k - places, -0.75)) for k in range(-1, 3)]


def _grid_taps(grid: Array, length: int, attrs: Attrs) -> list[tuple[Array, Any]]:
    corners = attrs["align_corners"]
    places = (grid + 1) / 2 * (length - 1) if corners else ((grid + 1) * length - 1) / 2
    taps = []
    for pixels, weight in _taps(places, attrs["mode"]):
        if attrs["padding_mode"] == "zeros":
            weight = weight * ((pixels >= 0) & (pixels < length))
        elif attrs["padding_mode"] == "reflection":
            period = max(2 * length - 2, 1) if corners else 2 * length
            pixels = np.minimum(pixels % period, period - pixels % period - (not corners))
        taps.append((np.clip(np.nan_to_num(pixels), 0, length - 1).astype(np.int64), weight))
    return taps


def _infer_grid_sample(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, grid = shape_of_rank(inputs[0], 4), shape_of_rank(inputs[1], 4)
    agree(grid[3], 2, "the grid's last length and the number of coordinates")
    batch = agree(data[0], grid[0], "the batches of the data and the grid")
    return [(inputs[0].type, (batch, data[1], *grid[1:3]))]


def _grid_sample(node: Node, arrays: Arrays) -> list[Array]:
    x, grid = as_floats(arrays, node.output.type)
    rows = _grid_taps(grid[..., 1], x.shape[2], node.attrs)
    columns = _grid_taps(grid[..., 0], x.shape[3], node.attrs)
    items = np.arange(len(x))[:, None, None]
    result: Any = sum(
        x[items, :, row, column] * np.asarray(a * b, x.dtype)[..., None]
        for (row, a), (column, b) in product(rows, columns)
    )
    return [result.transpose(0, 3, 1, 2)]


define(
    "GridSample",
    2,
    _infer_grid_sample,
    _grid_sample,
    {
        "align_corners": Attr("bool", False),
        "mode": choice("bilinear", "bicubic", "nearest"),
        "padding_mode": choice("zeros", "border", "reflection"),
    },
    version=9,
    traits={"averages"},
)


def _infer_roi_align(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, boxes = shape_of_rank(inputs[0], 4), shape_of_rank(inputs[1], 2)
    agree(boxes[1], 4, "a box's length and the number of coordinates")
    if min(attrs["pooled_h"], attrs["pooled_w"]) < 1 or attrs["sampling_ratio"] < 0:
        raise ModelError("the pooled lengths must be positive, and sampling_ratio not negative")
    count = agree(boxes[0], shape_of_rank(inputs[2], 1)[0], "the counts of boxes and batch indices")
    return [(inputs[0].type, (count, data[1], attrs["pooled_h"], attrs["pooled_w"]))]


def _bin_weights(start: float, stop: float, bins: int, length: int, attrs: Attrs) -> Array:
    """For each bin along one axis, and each sample in it, the weight of every pixel."""
    extent = stop - start if attrs["aligned_mode"] != "asymmetric" else max(stop - start, 1)
    samples = attrs["sampling_ratio"] or max(math.ceil(extent / bins), 1)
    check_size((bins, samples, length))
    places = start + (np.arange(bins * samples) + 0.5) * extent / (bins * samples)
    distances = np.abs(np.clip(places, 0, length - 1)[:, None] - np.arange(length))
    weights: Array = np.maximum(1 - distances, 0) * ((places >= -1) & (places <= length))[:, None]
    return weights.reshape(bins, samples, length)


def _roi_align(node: Node, arrays: Arrays) -> list[Array]:
    (x, boxes), attrs = as_floats(arrays[:2], node.output.type), node.attrs
    before = 0.5 if attrs["aligned_mode"] == "half_pixel" else 0
    after = 0 if attrs["aligned_mode"] == "asymmetric" else 0.5
    boxes = (boxes + before) * attrs["spatial_scale"] - after
    result = np.empty(node.output.shape or (), x.dtype)
    for index, ((left, top, right, bottom), item) in enumerate(zip(boxes, arrays[2], strict=True)):
        rows = _bin_weights(top, bottom, attrs["pooled_h"], x.shape[2], attrs)
        columns = _bin_weights(left, right, attrs["pooled_w"], x.shape[3], attrs)
        if attrs["mode"] == "avg":
            result[index] = rows.mean(1) @ x[item] @ columns.mean(1).T
        else:
            check_size((x.shape[1], *rows.shape[:2], *columns.shape[:2]))
            samples = np.einsum("ash,chw,btw->cabst", rows, x[item], columns, optimize=True)
            result[index] = samples.max((3, 4), initial=0)
    return [result]


define(
    "ROIAlign",
    3,
    _infer_roi_align,
    _roi_align,
    {
        "pooled_h": Attr("int", required=True),
        "pooled_w": Attr("int", required=True),
        "sampling_ratio": Attr("int", 0),
        "spatial_scale": Attr("float", 1.0),
        "mode": choice("avg", "max"),
        "aligned_mode": choice("asymmetric", "half_pixel_for_nn", "half_pixel"),
    },
    indices=(2,),
    version=lambda node: 3 if node.attrs["aligned_mode"] == "asymmetric" else 9,
    traits={"averages"},
)
