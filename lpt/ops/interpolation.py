"""Interpolate, in its versions 1, 4 and 11."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Node
from lpt.graph.types import FLOATS, size
from lpt.ops.definition import Arrays, Attr, Attrs, Inferred, Inputs, choice, define
from lpt.ops.inference import along, as_floats, axes_in, check_size, elements, integers
from lpt.ops.slicing import shifted

_NEAREST: dict[str, Callable[[Array], Any]] = {
    "round_prefer_floor": lambda places: np.ceil(places - 0.5),
    "round_prefer_ceil": lambda places: np.floor(places + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
    "simple": np.trunc,
}
_COORDINATES = (
    "half_pixel",
    "pytorch_half_pixel",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "align_corners",
)
_MODES = ("nearest", "linear", "linear_onnx", "cubic", "bilinear_pillow", "bicubic_pillow")


def interpolate_version(inputs: Inputs, attrs: Attrs) -> int:
    """1 takes (x, sizes) with the attribute `axes`; 4 takes (x, sizes, scales[, axes]);
    11 takes (x, sizes or scales[, axes]).
    """
    if "axes" in attrs:
        return 1
    return 4 if len(inputs) == 4 or (len(inputs) == 3 and inputs[2].type in FLOATS) else 11


def interpolated_axes(inputs: Inputs, attrs: Attrs) -> tuple[int, ...] | None:
    """The axes that the sizes or scales are for, if they are known."""
    if inputs[0].shape is None:
        return None
    version, rank = interpolate_version(inputs, attrs), len(inputs[0].shape)
    if version == 1:
        return axes_in(sorted(attrs["axes"]), rank)
    axes = integers(inputs[-1]) if len(inputs) == (4 if version == 4 else 3) else range(rank)
    return None if axes is None else axes_in(axes, rank)


def _complete(inputs: Inputs, attrs: dict[str, Any]) -> None:
    """Version 1 gets the later versions' attributes, with the values that say what it does."""
    rank = len(inputs[0].shape or ())
    for key in "pads_begin", "pads_end":
        attrs[key] = (*attrs[key], *(0,) * rank)[: rank or None]
    if "axes" not in attrs:
        scales = len(inputs) < 4 and inputs[1].type in FLOATS
        attrs.setdefault("shape_calculation_mode", "scales" if scales else "sizes")
        return
    plain = not any(attrs["pads_begin"] + attrs["pads_end"])
    image = rank == 4 and sorted(attrs["axes"]) == [2, 3]
    centred = attrs["mode"].startswith("linear") and plain and not image
    coordinates = "half_pixel" if centred else "asymmetric"
    corners = attrs.setdefault("align_corners", True)
    attrs["coordinate_transformation_mode"] = "align_corners" if corners else coordinates
    attrs["shape_calculation_mode"], attrs["nearest_mode"] = "sizes", "simple"


def _padded(shape: tuple[int, ...], attrs: Attrs) -> list[int]:
    axes = zip(shape, attrs["pads_begin"], attrs["pads_end"], strict=False)
    return [n if n == DYNAMIC else n + begin + end for n, begin, end in axes]


def _scales(inputs: Inputs, attrs: Attrs) -> Any:
    constant = inputs[2 if interpolate_version(inputs, attrs) == 4 else 1].constant
    if constant is None or not constant.known:
        return None
    scales = constant.array.astype(np.float32).ravel()
    if not np.all((scales > 0) & np.isfinite(scales)):
        raise ModelError(f"scales must be positive, not {scales}")
    return scales


def _infer(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, axes = inputs[0].shape, interpolated_axes(inputs, attrs)
    if data is None or axes is None:
        return [(inputs[0].type, None if data is None else (DYNAMIC,) * len(data))]
    shape, by_scales = _padded(data, attrs), attrs["shape_calculation_mode"] == "scales"
    wanted = _scales(inputs, attrs) if by_scales else elements(inputs[1])
    if wanted is None:
        wanted = (None,) * len(axes)
    if len(wanted) < len(axes) or (len(wanted) > len(axes) and "axes" not in attrs):
        raise ModelError(
            f"has {len(wanted)} {attrs['shape_calculation_mode']} for {len(axes)} axes"
        )
    for axis, value in zip(axes, wanted, strict=False):
        if value is None or (by_scales and shape[axis] == DYNAMIC):
            shape[axis] = DYNAMIC
        elif value < 0:
            raise ModelError(f"a size is negative: {value}")
        elif not by_scales:
            shape[axis] = value
        elif value != 1:
            # OpenVINO's margin keeps 3 × (1/3) from rounding down to 0.
            shape[axis] = int(shape[axis] * (float(value) + 1e-6))
    return [(inputs[0].type, tuple(shape))]


def _source_places(old: int, new: int, scale: Any, mode: str) -> Any:
    """Where each cell of the output lies in the input. In f32, which decides the ties."""
    cells = np.arange(new, dtype=np.float32)
    if old == new:
        return cells
    if new == 1 and mode in ("align_corners", "pytorch_half_pixel"):
        return cells
    if mode == "align_corners":
        return cells * (old - 1) / (new - 1)
    if mode == "asymmetric":
        return cells / scale
    return (cells + 0.5) / scale - (0 if mode == "tf_half_pixel_for_nn" else 0.5)


def cubic_weight(distance: Array, a: float) -> Any:
    d = np.abs(distance)
    far = np.where(d < 2, a * (((d - 5) * d + 8) * d - 4), 0)
    return np.where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, far)


def _resample(x: Array, axis: int, new: int, scale: Any, attrs: Attrs, antialias: bool) -> Any:
    old, mode = x.shape[axis], attrs["mode"]
    places = _source_places(old, new, scale, attrs["coordinate_transformation_mode"])
    if mode == "nearest":
        rounding = attrs["nearest_mode"]
        nearest = _NEAREST["ceil" if rounding == "simple" and scale < 1 else rounding](places)
        return x.take(nearest.astype(np.int64), axis, mode="clip")
    stretch = 1 / scale if antialias and mode == "linear" else 1
    if mode.endswith("pillow"):
        places, stretch = _source_places(old, new, new / old, "half_pixel"), max(old / new, 1)
    radius = math.ceil((2 if "cubic" in mode else 1) * stretch)
    check_size((new, 2 * radius))
    taps = np.floor(places).astype(np.int64) + np.arange(1 - radius, radius + 1)[:, None]
    distances = (taps - places) / stretch
    if "cubic" in mode:
        weights = cubic_weight(distances, attrs["cube_coeff"])
    else:
        weights = np.maximum(1 - np.abs(distances), 0)
    # These two repeat the edge. The others leave out what lies beyond it.
    if mode not in ("linear_onnx", "cubic"):
        weights = np.where((taps >= 0) & (taps < old), weights, 0)
        weights = weights / np.where(weights.any(0), weights.sum(0), 1)
    return sum(
        x.take(tap, axis, mode="clip") * along(weight.astype(x.dtype), axis, x.ndim)
        for tap, weight in zip(taps, weights, strict=True)
    )


def _interpolate(node: Node, arrays: Arrays) -> list[Array]:
    attrs, shape = node.attrs, node.output.shape or ()
    x = arrays[0] if attrs["mode"] == "nearest" else as_floats(arrays[:1], node.output.type)[0]
    if not size(shape):
        return [np.empty(shape, x.dtype)]
    x = shifted(x, _padded(x.shape, attrs), attrs["pads_begin"], 0)
    axes = interpolated_axes(node.inputs, attrs) or ()
    if attrs["shape_calculation_mode"] == "scales":
        scales = _scales(node.inputs, attrs)
    else:
        scales = [np.float32(shape[axis]) / np.float32(x.shape[axis]) for axis in axes]
    antialias = attrs["antialias"] and min(scales, default=1) < 1
    for scale, axis in sorted(zip(scales, axes, strict=True)):
        if scale != 1:
            x = _resample(x, axis, shape[axis], scale, attrs, antialias)
    return [x]


def _index_inputs(count: int, attrs: Attrs) -> tuple[int, ...]:
    if count == 4:
        return 1, 3
    return (2,) if attrs.get("shape_calculation_mode") == "scales" else (1, 2)


define(
    "Interpolate",
    (2, 4),
    _infer,
    _interpolate,
    {
        "mode": choice(*_MODES),
        "shape_calculation_mode": Attr("str", None, ("sizes", "scales")),
        "coordinate_transformation_mode": choice(*_COORDINATES),
        "nearest_mode": choice(*_NEAREST),
        "antialias": Attr("bool", False),
        "cube_coeff": Attr("float", -0.75),
        "pads_begin": Attr("ints", ()),
        "pads_end": Attr("ints", ()),
        "axes": Attr("ints"),
        "align_corners": Attr("bool"),
    },
    indices=_index_inputs,
    version=lambda node: interpolate_version(node.inputs, node.attrs),
    complete=_complete,
    traits={"averages"},
)
