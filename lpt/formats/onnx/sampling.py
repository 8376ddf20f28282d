"""Operations that sample an image between its pixels."""

from __future__ import annotations

from lpt.errors import ModelError
from lpt.formats.onnx.translation import InexpressibleError, Translation, rank, translates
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


def _one_of(node: Translation, name: str, allowed: tuple[str, ...]) -> str:
    """The first is the default."""
    return node.choice(name, allowed[0], {value: value for value in allowed})


@translates("Upsample")
def upsample(node: Translation, x: Tensor, scales: Tensor | None = None) -> Tensor:
    return node.add(
        "Interpolate",
        x,
        scales or Constant.of(node.numbers("scales")),
        mode=node.choice("mode", "nearest", _MODES),
        shape_calculation_mode="scales",
        coordinate_transformation_mode="asymmetric",
        nearest_mode="simple",
    )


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
    return node.add(
        "Interpolate",
        x,
        target,
        node.integers("axes", ()) or None,
        mode=mode,
        shape_calculation_mode="sizes" if by_size else "scales",
        coordinate_transformation_mode=_one_of(
            node, "coordinate_transformation_mode", _COORDINATES
        ),
        nearest_mode=_one_of(node, "nearest_mode", _ROUNDINGS),
        cube_coeff=node.number("cubic_coeff_a", -0.75),
    )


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
