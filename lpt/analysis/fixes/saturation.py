"""Which int8 layers can saturate on a CPU that adds two products of codes in 16 bits."""

from __future__ import annotations

import math

import numpy as np

from lpt.analysis.causes import Diagnosis
from lpt.analysis.fixes.places import layers_below, places_of
from lpt.analysis.fixes.quantizers import Rounding, quantizers_above
from lpt.analysis.fixes.ranges import Ranges
from lpt.analysis.fixes.weights import stored_step
from lpt.graph import Graph, Hazard, Node, Tensor
from lpt.ops.layers import LAYERS
from lpt.targets.cpu import LARGEST_SAFE_WEIGHT


def has_pairwise_sums(layer: Node) -> bool:
    """Whether it is a layer whose kernel adds in 16 bits, as all but a depthwise one's do."""
    is_depthwise = layer.op == "GroupConvolution" and (layer.inputs[1].shape or ())[1:3] == (1, 1)
    return layer.op in LAYERS and not is_depthwise


def largest_code(graph: Graph, tensor: Tensor) -> float:
    """How far from 0 the signed codes of a layer's second input can be."""
    if tensor.constant:
        if (step := stored_step(graph, tensor)) is None:
            return math.inf
        stored = tensor
        while (node := graph.producer(stored)) and node.op in ("Reshape", "Transpose", "Unsqueeze"):
            stored = node.inputs[0]
        assert stored.constant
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


def start_to_saturate(
    before: Diagnosis, after: Diagnosis, graph: Graph, repaired: list[Hazard]
) -> list[str]:
    """The layers that get other codes in an int8 kernel, and can saturate on them: those with new
    types, and those behind a repaired hazard. `graph` is the whole of what `after` is about.
    """
    old = {layer.name: layer.input_types for layer in before.layers if layer.verdict == "int8"}
    view = before.rewriter.original
    places = (place for hazard in repaired for place in places_of(view, hazard.node))
    behind = {layer.node for place in places for layer in layers_below(view, place)}
    return [
        layer.name
        for layer in after.layers
        if layer.verdict == "int8"
        and (layer.input_types != old.get(layer.name) or layer.node in behind)
        and layer.input_types[1] == "i8"
        and has_pairwise_sums(node := graph[layer.node])
        and largest_code(graph, node.inputs[1]) > LARGEST_SAFE_WEIGHT
    ]
