"""The ends of detectors: prior boxes, their decoding, and non-maximum suppression."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Node
from lpt.graph.types import size
from lpt.ops.definition import Arrays, Attr, Attrs, Inferred, Inputs, choice, define
from lpt.ops.inference import (
    agree,
    as_floats,
    as_shape,
    divided,
    float_type,
    product,
    shape_of_rank,
    whole,
)


def _overlaps(box: Array, boxes: Array) -> Any:
    """Intersection over union. A box is its lowest corner and then its highest."""
    sides = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
    common = np.maximum(sides, 0).prod(1)
    union = (box[2:] - box[:2]).prod() + (boxes[:, 2:] - boxes[:, :2]).prod(1) - common
    return np.where(common > 0, common / union, 0)


def _suppress(
    boxes: Array, scores: Array, floor: float, overlap: float, most: int, sigma: float = 0
) -> list[tuple[float, int]]:
    """The scores and indices of the boxes that survive, best first.

    With `sigma`, a box that overlaps a better one is not dropped but loses some of its score.
    """
    indices = np.flatnonzero(scores > floor)
    scores = scores[indices]
    kept: list[tuple[float, int]] = []
    while len(indices) and len(kept) < most:
        best = scores.argmax()
        kept.append((float(scores[best]), int(indices[best])))
        overlaps = _overlaps(boxes[indices[best]], boxes[indices])
        if sigma:
            scores = scores * np.exp(-0.5 * overlaps**2 / sigma)
        alive = scores > floor if sigma else overlaps <= overlap
        alive[best] = False
        indices, scores = indices[alive], scores[alive]
    return kept


def _infer_suppression(inputs: Inputs, attrs: Attrs) -> Inferred:
    boxes, scores = shape_of_rank(inputs[0], 3), shape_of_rank(inputs[1], 3)
    agree(boxes[0], scores[0], "the batches of boxes and scores")
    agree(boxes[1], scores[2], "the counts of boxes and scores")
    agree(boxes[2], 4, "a box's length and the number of coordinates")
    index_type = attrs["output_type"]
    return [(index_type, (DYNAMIC, 3)), ("f32", (DYNAMIC, 3)), (index_type, (1,))]


def _non_max_suppression(node: Node, arrays: Arrays) -> list[Array]:
    boxes, scores = as_floats(arrays[:2])
    most, overlap, floor, sigma = [*(array.item() for array in arrays[2:]), 0, 0, 0, 0][:4]
    first, second = boxes[..., :2], boxes[..., 2:]
    if node.attrs["box_encoding"] == "center":
        first, second = first - second / 2, first + second / 2
    boxes = np.concatenate([np.minimum(first, second), np.maximum(first, second)], -1)
    rows = [
        (item, label, index, score)
        for item, label in np.ndindex(*scores.shape[:2])
        for score, index in _suppress(boxes[item], scores[item, label], floor, overlap, most, sigma)
    ]
    if node.attrs["sort_result_descending"]:
        rows.sort(key=lambda row: -row[3])
    table = np.array(rows).reshape(-1, 4)
    return [table[:, :3], table[:, [0, 1, 3]], np.array([len(rows)])]


define(
    "NonMaxSuppression",
    (2, 6),
    _infer_suppression,
    _non_max_suppression,
    {
        "box_encoding": choice("corner", "center"),
        "sort_result_descending": Attr("bool", True),
        "output_type": choice("i64", "i32"),
    },
    indices=(2,),
    version=9,
)


def _infer_priors(inputs: Inputs, attrs: Attrs) -> Inferred:
    count = agree(len(attrs["width"]), len(attrs["height"]), "the counts of widths and heights")
    return [("f32", (2, product((4, count, *(as_shape(inputs[0]) or (DYNAMIC,))))))]


def _priors(node: Node, arrays: Arrays) -> list[Array]:
    """A box of each size around every cell of a feature map, and then their variances."""
    attrs, (rows, columns), (height, width) = node.attrs, whole(arrays[0]), whole(arrays[1])
    steps = np.array([attrs["step_w"] or attrs["step"], attrs["step_h"] or attrs["step"]])
    if not steps.any():
        steps = np.array([width, height]) / (columns, rows)
    cells = np.moveaxis(np.indices((rows, columns))[::-1], 0, -1)[:, :, None]
    centres = (cells + attrs["offset"]) * steps
    halves = np.array([attrs["width"], attrs["height"]]).T / 2
    boxes = np.concatenate([centres - halves, centres + halves], -1) / ((width, height) * 2)
    if attrs["clip"]:
        boxes = boxes.clip(0, 1)
    variances = np.broadcast_to(attrs["variance"] or 0.1, boxes.shape)
    return [np.stack([boxes, variances]).reshape(2, -1)]


define(
    "PriorBoxClustered",
    2,
    _infer_priors,
    _priors,
    {
        "width": Attr("floats", (1.0,)),
        "height": Attr("floats", (1.0,)),
        "clip": Attr("bool", True),
        "offset": Attr("float", required=True),
        "variance": Attr("floats", ()),
        **dict.fromkeys(("step", "step_w", "step_h"), Attr("float", 0.0)),
    },
    indices=(0, 1),
)


def _prior_width(attrs: Attrs) -> int:
    """Priors in pixels start with a batch index."""
    return 4 if attrs["normalized"] else 5


def _infer_detections(inputs: Inputs, attrs: Attrs) -> Inferred:
    shape_of_rank(inputs[0], 2)
    batch, confidences = shape_of_rank(inputs[1], 2)
    priors = divided(shape_of_rank(inputs[2], 3)[2], _prior_width(attrs))
    classes = DYNAMIC if priors < 1 else divided(confidences, priors)
    if (keep := (*attrs["keep_top_k"], -1)[0]) > 0:
        rows = product((batch, keep))
    else:
        rows = product((batch, classes, attrs["top_k"] if attrs["top_k"] > 0 else priors))
    return [(float_type(inputs[0]), (1, 1, rows, 7))]


def _decoded(offsets: Array, priors: Array, attrs: Attrs) -> Any:
    """Boxes from offsets of shape (prior, class or 1, 4)."""
    corners = priors[0].reshape(len(offsets), 1, -1)[..., -4:]
    if not attrs["normalized"]:
        corners = corners / np.array((attrs["input_width"], attrs["input_height"]) * 2, "f4")
    if not attrs["variance_encoded_in_target"]:
        offsets = offsets * priors[1, : 4 * len(offsets)].reshape(-1, 1, 4)
    if attrs["code_type"].lower().endswith("corner"):
        boxes = corners + offsets
    else:
        sides = corners[..., 2:] - corners[..., :2]
        centres = (corners[..., :2] + corners[..., 2:]) / 2 + offsets[..., :2] * sides
        halves = np.exp(offsets[..., 2:]) * sides / 2
        boxes = np.concatenate([centres - halves, centres + halves], -1)
    return boxes.clip(0, 1) if attrs["clip_before_nms"] else boxes


def _detect(boxes: Array, scores: Array, attrs: Attrs) -> list[tuple[Any, ...]]:
    """One image's detections as (label, score, *box), by label and then from the best down."""
    found = []
    for label, column in enumerate(scores.T):
        if label == attrs["background_label_id"]:
            continue
        best = np.argsort(-column, kind="stable")[: attrs["top_k"] if attrs["top_k"] >= 0 else None]
        own = boxes[best, 0 if attrs["share_location"] else label]
        limits = attrs["confidence_threshold"], attrs["nms_threshold"], len(best)
        found += [(label, score, *own[i]) for score, i in _suppress(own, column[best], *limits)]
    found.sort(key=lambda row: -row[1])
    keep = (*attrs["keep_top_k"], -1)[0]
    return sorted(found[: keep if keep >= 0 else None], key=lambda row: row[0])


def _detections(node: Node, arrays: Arrays) -> list[Array]:
    attrs = node.attrs
    if len(arrays) > 3 or attrs["decrease_label_id"]:
        raise ModelError("cannot evaluate its RefineDet and MXNet forms")
    offsets, scores, priors = as_floats(arrays)
    count = priors.shape[2] // _prior_width(attrs)
    rows = []
    for item in range(len(offsets)):
        boxes = _decoded(offsets[item].reshape(count, -1, 4), priors[item % len(priors)], attrs)
        rows += [(item, *row) for row in _detect(boxes, scores[item].reshape(count, -1), attrs)]
    table = np.zeros(((size(node.output.shape) or 0) // 7, 7), np.float32)
    table[: len(rows)] = np.reshape(rows, (-1, 7))
    table[len(rows) : len(rows) + 1, 0] = -1
    if attrs["clip_after_nms"]:
        table[:, 3:] = table[:, 3:].clip(0, 1)
    return [table[None, None]]


_FLAGS = ("clip_after_nms", "clip_before_nms", "decrease_label_id", "normalized")
define(
    "DetectionOutput",
    (3, 5),
    _infer_detections,
    _detections,
    {
        "background_label_id": Attr("int", 0),
        "code_type": Attr("str", "caffe.PriorBoxParameter.CORNER"),
        "confidence_threshold": Attr("float", 0.0),
        "input_height": Attr("int", 1),
        "input_width": Attr("int", 1),
        "keep_top_k": Attr("ints", required=True),
        "nms_threshold": Attr("float", required=True),
        "num_classes": Attr("int"),
        "objectness_score": Attr("float", 0.0),
        "share_location": Attr("bool", True),
        "top_k": Attr("int", -1),
        **dict.fromkeys((*_FLAGS, "variance_encoded_in_target"), Attr("bool", False)),
    },
    version=lambda node: 1 if "num_classes" in node.attrs else 8,
)
