"""Operations that sample an image between its pixels."""

from __future__ import annotations

import math
from typing import Any

from lpt.errors import ModelError
from lpt.formats.onnx.translation import (
    InexpressibleError,
    Translation,
    axis_of,
    rank,
    shape_of,
    translates,
    values_of,
)
from lpt.graph import Constant, Tensor
from lpt.graph.types import size

_MODES = {
    "nearest": "nearest",
    "linear": "linear_onnx",
    "bilinear": "linear_onnx",
    "cubic": "cubic",
}
_COORDINATES = (
    "half_pixel",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
)
_ROUNDINGS = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
_NEGLIGIBLE_SHIFT = 1e-3
"""In pixels."""


def _one_of(node: Translation, name: str, allowed: tuple[str, ...]) -> str:
    """The first is the default."""
    return node.choice(name, allowed[0], {value: value for value in allowed})


@translates("Upsample")
def upsample(node: Translation, x: Tensor, scales: Tensor | None = None) -> Tensor:
    attrs = {
        "mode": node.choice("mode", "nearest", _MODES),
        "coordinate_transformation_mode": "asymmetric",
        "nearest_mode": "simple",
    }
    return _scaled(node, x, scales or Constant.of(node.numbers("scales")), [], attrs)


@translates("Resize")
def resize(
    node: Translation,
    x: Tensor,
    region: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
) -> Tensor:
    if node.opset < 11:
        return upsample(node, x, scales=region)
    by_size = sizes is not None and size(sizes.shape) != 0
    if (target := sizes if by_size else scales) is None:
        raise ModelError("it has neither scales nor sizes")
    mode = node.choice("mode", "nearest", _MODES)
    node.ignore("extrapolation_value")
    node.only("antialias", 0)
    if node.flag("exclude_outside") and mode == "cubic":
        raise InexpressibleError("exclude_outside is set")
    _one_of(node, "keep_aspect_ratio_policy", ("stretch",))
    axes = [axis_of(x, axis) if axis < 0 else axis for axis in node.integers("axes", ())]
    attrs: dict[str, Any] = {
        "mode": mode,
        "coordinate_transformation_mode": _one_of(
            node, "coordinate_transformation_mode", _COORDINATES
        ),
        "nearest_mode": _one_of(node, "nearest_mode", _ROUNDINGS),
        "cube_coeff": node.number("cubic_coeff_a", -0.75),
    }
    if by_size:
        return node.add(
            "Interpolate", x, target, axes or None, shape_calculation_mode="sizes", **attrs
        )
    return _scaled(node, x, target, axes, attrs)


def _scaled(
    node: Translation, x: Tensor, scales: Tensor, axes: list[int], attrs: dict[str, Any]
) -> Tensor:
    """Interpolate copies an axis whose length stays, where ONNX resamples it by its scale. Such an
    axis is padded until its length does change, and cut back afterwards.
    """
    attrs["shape_calculation_mode"] = "scales"
    y = node.add("Interpolate", x, scales, axes or None, **attrs)
    known = scales.constant and scales.constant.known and x.shape and y.shape != x.shape
    if not known or attrs["coordinate_transformation_mode"] == "align_corners":
        return y
    pads = [0] * rank(x)
    for axis, scale in zip(axes or range(rank(x)), values_of(scales).tolist(), strict=False):
        length = shape_of(x)[axis]
        if 1 < length == shape_of(y)[axis] and length * (scale - 1) > _NEGLIGIBLE_SHIFT:
            pads[axis] = math.ceil(1 / (scale - 1)) + 1 - length
    if not any(pads):
        return y
    node.nodes.pop()
    padded = node.add("Pad", x, [0] * len(pads), pads, pad_mode="edge")
    y = node.add_primary("Interpolate", padded, scales, axes or None, **attrs)
    cut = [axis for axis, pad in enumerate(pads) if pad]
    return node.add("Slice", y, [0] * len(cut), [shape_of(x)[a] for a in cut], [1] * len(cut), cut)


@translates("GridSample", "com.microsoft.GridSample")
def grid_sample(node: Translation, x: Tensor, grid: Tensor) -> Tensor:
    if rank(x) != 4:
        raise InexpressibleError("its input is not an image")
    modes = {"linear": "bilinear", "cubic": "bicubic", "nearest": "nearest"}
    return node.add(
        "GridSample",
        x,
        grid,
        align_corners=node.flag("align_corners"),
        mode=node.choice("mode", "linear", modes | {mode: mode for mode in modes.values()}),
        padding_mode=_one_of(node, "padding_mode", ("zeros", "border", "reflection")),
    )


@translates("RoiAlign")
def roi_align(node: Translation, x: Tensor, regions: Tensor, images: Tensor) -> Tensor:
    default = "half_pixel" if node.opset >= 16 else "output_half_pixel"
    alignments = {"half_pixel": "half_pixel_for_nn", "output_half_pixel": "asymmetric"}
    return node.add(
        "ROIAlign",
        x,
        regions,
        images,
        pooled_h=node.integer("output_height", 1),
        pooled_w=node.integer("output_width", 1),
        sampling_ratio=node.integer("sampling_ratio", 0),
        spatial_scale=node.number("spatial_scale", 1.0),
        mode=_one_of(node, "mode", ("avg",)),
        aligned_mode=node.choice("coordinate_transformation_mode", default, alignments),
    )
