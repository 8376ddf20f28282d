"""An attention mask, (1 − m)·k with a huge k, that a tool has quantized like any other tensor.

OpenVINO folds k into the bounds of a quantizer beside it, and works those out in f32.
"""

from __future__ import annotations

import numpy as np

from lpt.graph import Graph, Hazard, Node, Tensor
from lpt.graph.text import format_number
from lpt.graph.types import F32_MAX, INT8
from lpt.rules.algebra.quantizer import Quantizer, input_interval
from lpt.targets.openvino.faults.wording import hazard_at

_HUGE = 1e6
_LAST_PLACE = 2.0**-23
_PRODUCTS = ("Multiply", "onnx.Mul")
_SUMS = ("Add", "Subtract", "onnx.Add", "onnx.Sub")


def huge_factor(graph: Graph, node: Node) -> Hazard | None:
    """`graph` is the file's own."""
    if node.op not in _PRODUCTS or not (split := _with_scalar(node)):
        return None
    data, factor = split
    if abs(factor) < _HUGE:
        return None
    if before := Quantizer.ending_in(graph, data):
        largest = max(float(np.abs(end).max()) for end in before.ends)
        fate = "overflow" if largest * abs(factor) > F32_MAX else None
    else:
        fate = "fall together" if _collapses(graph, node, data, factor) else None
    if fate is None:
        return None
    text = (
        f"folds the factor {format_number(factor)} into a quantizer's bounds, which {fate}: "
        "it computes NaN where the result should be 0"
    )
    return hazard_at(node, "huge-mask", text)


def huge_range(graph: Graph, node: Node) -> Hazard | None:
    """The kernel multiplies the lower bound by the number of steps before it divides."""
    is_8_bit = node.op == "QuantizeLinear" and node.output.type in INT8
    scale = node.inputs[1].constant if is_8_bit and not node.output.constant else None
    if not (scale and scale.known and _HUGE < np.abs(scale.array).max(initial=0) < np.inf):
        return None
    interval, source = input_interval(node), graph.producer(node.inputs[0])
    if not interval or float(np.abs(interval[0]).max()) * 255 <= F32_MAX:
        return None
    scaled = _with_scalar(source) if source and source.op in _PRODUCTS else None
    if scaled and not Quantizer.ending_in(graph, scaled[0]):
        return None  # The factor is folded into the bounds first.
    text = (
        f"overflows on this quantizer's lower bound, {format_number(interval[0].min())}, "
        "and gives that for every input"
    )
    return hazard_at(node, "huge-mask", text)


def _collapses(graph: Graph, multiply: Node, data: Tensor, factor: float) -> bool:
    """Whether the range of the quantizer behind, divided by the factor, is lost beside a shift."""
    source, after = graph.producer(data), graph.sole_consumer(multiply.output)
    shifted = _with_scalar(source) if source and source.op in _SUMS else None
    if not (shifted and after and (interval := input_interval(after))):
        return False
    span = float(np.abs(interval[1] - interval[0]).min())
    return span / abs(factor) < abs(shifted[1]) * _LAST_PLACE / 2


def _with_scalar(node: Node) -> tuple[Tensor, float] | None:
    """The variable input of an arithmetic node, and its other one if that is a single number."""
    data, other = sorted(node.inputs, key=lambda each: each.constant is not None)
    constant = other.constant
    if data.constant or not (constant and constant.known and constant.size == 1):
        return None
    return data, float(constant.array.item())
