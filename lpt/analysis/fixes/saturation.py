"""Which int8 layers can saturate on a CPU that adds two products of codes in 16 bits."""

from __future__ import annotations

import math

import numpy as np

from lpt.analysis.fixes.quantizers import Rounding, quantizers_above
from lpt.analysis.fixes.ranges import Ranges
from lpt.analysis.fixes.weights import as_stored
from lpt.analysis.verdicts import Layer
from lpt.graph import Graph, Node, Tensor
from lpt.ops.layers import ANY_LAYER, RECURRENT
from lpt.targets.cpu import LARGEST_SAFE_WEIGHT


def has_pairwise_sums(layer: Node) -> bool:
    """Whether it is a layer whose kernel adds in 16 bits, as all but a depthwise one's do."""
    is_depthwise = layer.op == "GroupConvolution" and (layer.inputs[1].shape or ())[1:3] == (1, 1)
    return layer.op in ANY_LAYER and not is_depthwise


def largest_code(graph: Graph, tensor: Tensor) -> float:
    """How far from 0 the signed codes of a layer's second input can be."""
    if tensor.constant:
        stored, step = as_stored(graph, tensor)
        assert stored.constant
        if step is None:
            return math.inf
        return round(float(np.abs(stored.constant.array / step).max(initial=0)))
    largest = 0.0
    for quantizer in quantizers_above(graph, tensor).values():
        rounding, (low, high) = Rounding.of(quantizer), quantizer.bounds
        if rounding is None:
            return math.inf
        given = Ranges(graph).of(quantizer.node.inputs[0])
        for end in given.low, given.high:
            value = np.clip(end * rounding.gain + rounding.offset, low, high)
            code = (value - low) / quantizer.step - quantizer.levels // 2
            largest = max(largest, round(float(np.abs(code).max())))
    return largest or math.inf


def can_saturate(graph: Graph, layer: Layer) -> bool:
    if layer.verdict != "int8" or layer.input_types[1] != "i8":
        return False
    node = graph[layer.node]
    seconds = node.inputs[-3:-1] if node.op in RECURRENT else node.inputs[1:2]
    is_wide = (largest_code(graph, each) > LARGEST_SAFE_WEIGHT for each in seconds)
    return has_pairwise_sums(node) and any(is_wide)
