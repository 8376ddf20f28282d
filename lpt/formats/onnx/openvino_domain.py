"""The domain `org.openvinotoolkit`, which NNCF's PyTorch export and OpenVINO's model zoo write."""

from __future__ import annotations

from typing import Any

from lpt.formats.onnx.translation import OPENVINO_DOMAIN, Translation, given, like, rank, translates
from lpt.graph import Tensor
from lpt.graph.types import size

_CAFFE = "caffe.PriorBoxParameter."


@translates(f"{OPENVINO_DOMAIN}.FakeQuantize")
def fake_quantize(
    node: Translation, x: Tensor, low: Tensor, high: Tensor, out_low: Tensor, out_high: Tensor
) -> Tensor:
    return node.add("FakeQuantize", x, low, high, out_low, out_high, levels=node.integer("levels"))


@translates(f"{OPENVINO_DOMAIN}.Swish")
def swish(node: Translation, x: Tensor, beta: Tensor | None = None) -> Tensor:
    return node.add("Swish", x, node.reshape(beta, ()) if beta else like(x, 1))


@translates(f"{OPENVINO_DOMAIN}.GroupNorm", f"{OPENVINO_DOMAIN}.ExperimentalDetectronGroupNorm")
def group_normalization(node: Translation, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    vectors = [node.reshape(vector, (size(vector.shape) or -1,)) for vector in (scale, bias)]
    groups, epsilon = node.integer("num_groups"), node.number("eps", 1e-6)
    return node.add("GroupNormalization", x, *vectors, num_groups=groups, epsilon=epsilon)


@translates(f"{OPENVINO_DOMAIN}.Normalize")
def normalize(node: Translation, x: Tensor, weights: Tensor) -> Tensor:
    axes = node.axes_from(x, 1) if node.flag("across_spatial") else [1]
    y = node.add_primary("NormalizeL2", x, axes, eps=node.number("eps", 0.0), eps_mode="add")
    if not node.flag("channel_shared"):
        weights = node.per_channel(weights, rank(x))
    return node.add("Multiply", y, weights)


@translates(f"{OPENVINO_DOMAIN}.PriorBoxClustered")
def prior_boxes(node: Translation, features: Tensor, image: Tensor) -> Tensor:
    sizes = [node.add("Slice", node.add("ShapeOf", x), [2], [4], [1]) for x in (features, image)]
    attrs: dict[str, Any] = {
        "width": node.numbers("width"),
        "height": node.numbers("height"),
        "variance": node.numbers("variance", (0.1,)),
        "clip": node.flag("clip"),
        **{name: node.number(name, 0.0) for name in ("offset", "step", "step_w", "step_h")},
    }
    return node.add("Unsqueeze", node.add_primary("PriorBoxClustered", *sizes, **attrs), [0])


@translates(f"{OPENVINO_DOMAIN}.DetectionOutput")
def detections(
    node: Translation, offsets: Tensor, scores: Tensor, priors: Tensor, *refined: Tensor | None
) -> Tensor:
    off = ("clip_after_nms", "clip_before_nms", "decrease_label_id", "variance_encoded_in_target")
    integers = {"background_label_id": 0, "top_k": -1, "input_width": 1, "input_height": 1}
    attrs: dict[str, Any] = {
        "code_type": _CAFFE + node.text("code_type", "CORNER").removeprefix(_CAFFE),
        "keep_top_k": (node.integer("keep_top_k", 1),),
        "nms_threshold": node.number("nms_threshold"),
        **{name: node.number(name, 0.0) for name in ("confidence_threshold", "objectness_score")},
        **{name: node.integer(name, default) for name, default in integers.items()},
        **{name: node.flag(name) for name in off},
        **{name: node.flag(name, True) for name in ("share_location", "normalized")},
    }
    return node.add("DetectionOutput", offsets, scores, priors, *given(*refined), **attrs)
