"""Normalizations and softmax."""

from __future__ import annotations

from lpt.formats.onnx.movement import as_matrix
from lpt.formats.onnx.translation import (
    InexpressibleError,
    Operand,
    Translation,
    axis_of,
    like,
    rank,
    shape_of,
    translates,
)
from lpt.graph import Tensor
from lpt.graph.types import size


def _standardize(node: Translation, x: Tensor, axes: Operand, epsilon: float = 1e-5) -> Tensor:
    eps = node.number("epsilon", epsilon)
    return node.add_primary(
        "MVN", x, axes, eps=eps, eps_mode="inside_sqrt", normalize_variance=True
    )


def _affine(node: Translation, x: Tensor, scale: Tensor, bias: Tensor | None) -> Tensor:
    scaled = node.add("Multiply", x, scale)
    return node.add("Add", scaled, bias) if bias else scaled


def _trailing_axes(node: Translation, x: Tensor) -> Operand:
    node.ignore("stash_type")
    return node.axes_from(x, node.integer("axis", -1))


@translates("BatchNormalization")
def batch_normalization(
    node: Translation, x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor
) -> Tensor:
    node.ignore("momentum", "is_test")
    node.only("training_mode", 0)
    node.only("spatial", 1)
    epsilon = node.number("epsilon", 1e-5)
    return node.add("BatchNormInference", x, scale, bias, mean, variance, epsilon=epsilon)


@translates("InstanceNormalization")
def instance_normalization(node: Translation, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    y = _standardize(node, x, range(2, rank(x, least=3)))
    return _affine(node, y, node.per_channel(scale, rank(x)), node.per_channel(bias, rank(x)))


@translates("GroupNormalization")
def group_normalization(node: Translation, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    node.ignore("stash_type")
    groups, epsilon = node.integer("num_groups"), node.number("epsilon", 1e-5)
    if node.opset < 21 and size(scale.shape) != (channels := shape_of(x)[axis_of(x, 1)]):
        if not 0 < groups <= channels < 1 << 20:
            raise InexpressibleError("the size of its groups is not known")
        group_of = [channel * groups // channels for channel in range(channels)]
        scale, bias = (node.add("Gather", vector, group_of, 0) for vector in (scale, bias))
    return node.add("GroupNormalization", x, scale, bias, num_groups=groups, epsilon=epsilon)


@translates("LayerNormalization")
def layer_normalization(
    node: Translation, x: Tensor, scale: Tensor, bias: Tensor | None = None
) -> list[Tensor]:
    axes = _trailing_axes(node, x)
    y = _affine(node, _standardize(node, x, axes), scale, bias)
    if not node.wants(1):
        return [y]
    x = node.convert(x, "f32")
    mean = node.add("ReduceMean", x, axes, keep_dims=True)
    deviation = _root_mean_square(node, node.add("Subtract", x, mean), axes)
    return [y, mean, node.add("Divide", like(x, 1), deviation)]


@translates("RMSNormalization", "SimplifiedLayerNormalization")
def rms_normalization(
    node: Translation, x: Tensor, scale: Tensor, *, epsilon: float = 1e-5
) -> Tensor:
    wide = node.convert(x, "f32") if x.type == "f16" else x
    y = node.add("Divide", wide, _root_mean_square(node, wide, _trailing_axes(node, x), epsilon))
    return node.add("Multiply", node.convert(y, scale.type), scale)


def _root_mean_square(node: Translation, x: Tensor, axes: Operand, epsilon: float = 1e-5) -> Tensor:
    mean = node.add("ReduceMean", node.add("Multiply", x, x), axes, keep_dims=True)
    return node.add("Sqrt", node.add("Add", mean, like(x, node.number("epsilon", epsilon))))


@translates("com.microsoft.SkipLayerNormalization")
def skip_layer_normalization(
    node: Translation,
    x: Tensor,
    skip: Tensor,
    scale: Tensor,
    shift: Tensor | None = None,
    bias: Tensor | None = None,
) -> list[Tensor]:
    total = _residual(node, x, skip, bias)
    return [_affine(node, _standardize(node, total, [-1], 1e-12), scale, shift), *[total] * 3]


@translates("com.microsoft.SkipSimplifiedLayerNormalization")
def skip_rms_normalization(
    node: Translation, x: Tensor, skip: Tensor, scale: Tensor, bias: Tensor | None = None
) -> list[Tensor]:
    total = _residual(node, x, skip, bias)
    return [rms_normalization(node, total, scale, epsilon=1e-12), *[total] * 3]


def _residual(node: Translation, x: Tensor, skip: Tensor, bias: Tensor | None) -> Tensor:
    """The sum is the fourth output. The two before it are statistics for training."""
    if any(node.operation.outputs[1:3]):
        raise InexpressibleError("its statistics are wanted")
    total = node.add("Add", x, skip)
    return node.add("Add", total, bias) if bias else total


@translates("MeanVarianceNormalization")
def mean_variance_normalization(node: Translation, x: Tensor) -> Tensor:
    axes, eps = node.integers("axes", (0, 2, 3)), node.number("epsilon", 1e-9)
    return node.add("MVN", x, axes, eps=eps, eps_mode="outside_sqrt", normalize_variance=True)


@translates("LpNormalization")
def lp_normalization(node: Translation, x: Tensor) -> Tensor:
    if (order := node.integer("p", 2)) not in (1, 2):
        raise InexpressibleError(f"p is {order}")
    norm = node.add(f"ReduceL{order}", x, [node.integer("axis", -1)], keep_dims=True)
    is_zero = node.add("Equal", norm, like(x, 0))
    return node.add("Divide", x, node.add("Select", is_zero, like(x, 1), norm))


@translates("LRN")
def local_response_normalization(node: Translation, x: Tensor) -> Tensor:
    defaults = {"alpha": 1e-4, "beta": 0.75, "bias": 1.0}
    attrs = {name: node.number(name, default) for name, default in defaults.items()}
    if (window := node.integer("size")) % 2 == 0:
        raise InexpressibleError("its window has no centre")
    return node.add_primary("LRN", x, [1], size=window, **attrs)


@translates("Softmax", "LogSoftmax")
def softmax(node: Translation, x: Tensor) -> Tensor:
    axis = node.integer("axis", -1 if node.opset >= 13 else 1)
    return normalize_exponentials(node, node.operation.op, x, axis, node.opset)


def normalize_exponentials(node: Translation, op: str, x: Tensor, axis: int, opset: int) -> Tensor:
    """Before opset 13 the sum runs over `axis` and all the axes after it."""
    if opset >= 13 or axis == -1 or size(shape_of(x)[axis_of(x, axis) + 1 :]) == 1:
        return node.add_primary(op, x, axis=axis)
    y = node.add_primary(op, as_matrix(node, x, axis_of(x, axis)), axis=1)
    return node.add("Reshape", y, node.add("ShapeOf", x), special_zero=False)
