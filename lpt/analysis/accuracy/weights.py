"""Quantized weights as sites, whose bypass is the float model's own weights."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from lpt.analysis.accuracy.sites import Site
from lpt.analysis.distances import relative_l2
from lpt.analysis.fixes.editor import GraphEditor
from lpt.analysis.fixes.weights import as_stored
from lpt.analysis.flaws import OUTLIER_RATIO, USED_SHARE, figure, span
from lpt.graph import Array, Constant, Graph, Node, Tensor
from lpt.graph.text import percent
from lpt.graph.types import FLOATS, size
from lpt.ops.layers import LAYERS
from lpt.rules.algebra.quantizer import Quantizer

_COMPARED_VALUES = 1000
_ALIKE = 0.5
"""The cosine between two tensors of weights that are taken for the same."""


class Weights(Site):
    """The constant input of a layer or of its bias, with the floats that it was made from."""

    def __init__(self, graph: Graph, layer: Node, tensor: Tensor, floats: Constant) -> None:
        super().__init__(graph.source(tensor), tensor)
        self.layer, self.floats = layer, floats
        self.quantizer = Quantizer.ending_in(graph, tensor)
        self.switches[self.node] = None, partial(_as_given, self)

    @property
    def values(self) -> Array:
        return self.floats.array.reshape(self.tensor.shape or ()).astype(np.float32)

    def harm(self) -> tuple[str, str]:
        """The kind, and a sentence with the numbers."""
        assert self.tensor.constant
        right, quantizer = self.values, self.quantizer
        error = percent(relative_l2(self.tensor.constant.array, right))
        if quantizer is None or self.layer.op not in LAYERS:
            return "bias", f"the bias {self.name} differs from the reference's by {error}"
        text = f"the weights of {self.layer.origin[0]} are {error} from the reference's"
        (low, high), step = quantizer.bounds, quantizer.step
        ranges = f"{self.name} covers {span(low.min(), high.max())}"
        ranges += f" for weights of {span(right.min(), right.max())}"
        if ((right < low - 2 * step) | (right > high + 2 * step)).any():
            return "clipping", f"{text}: {ranges}"
        if np.ptp(right) < USED_SHARE * (high - low).max():
            return "coarse", f"{text}: {ranges}"
        rows = np.abs(right).reshape(len(right), -1)
        ratio = max(p.max() / (np.median(p) or np.inf) for p in (rows.max(0), rows.max(1)))
        if step.size == 1 and ratio >= OUTLIER_RATIO:
            unlike = f"though one channel is {figure(ratio)} times the median"
            return "outlier", f"{text}: {self.name} has one scale, {unlike}"
        return "rounding", f"{text}: {self.name} has {quantizer.levels:,} levels"


def _as_given(site: Weights, *_: Array) -> list[Array]:
    return [site.values]


def find_weights(graph: Graph, reference: Graph) -> list[Weights]:
    """Each is matched with the likest constant of its size, since tools rename and fuse layers."""
    offered: dict[int | None, list[tuple[Constant, Array]]] = {}
    for _, tensor in _constants(reference):
        assert tensor.constant
        offered.setdefault(size(tensor.shape), []).append((tensor.constant, _sampled(tensor)))
    found = {}
    for layer, tensor in _constants(graph):
        node = graph.producer(tensor)
        is_bias = node and node.op == "DequantizeLinear" and node.inputs[0].type == "i32"
        is_weights = layer.op in LAYERS and Quantizer.ending_in(graph, tensor)
        if (is_bias or is_weights) and (others := offered.get(size(tensor.shape))):
            own = _sampled(tensor)
            likeness = [_likeness(own, other) for _, other in others]
            if max(likeness) > _ALIKE or len(others) == 1:
                found[tensor] = Weights(graph, layer, tensor, others[np.argmax(likeness)][0])
    return list(found.values())


def _constants(graph: Graph) -> Iterator[tuple[Node, Tensor]]:
    for node in graph:
        if node.op in (*LAYERS, "Add") and not node.opaque and not node.output.constant:
            for tensor in node.inputs:
                if tensor.constant and tensor.constant.size > 1 and tensor.type in FLOATS:
                    yield node, as_stored(graph, tensor)[0]


def _sampled(tensor: Tensor) -> Array:
    assert tensor.constant
    flat = tensor.constant.array.ravel()
    return flat[:: flat.size // _COMPARED_VALUES | 1].astype(np.float64)


def _likeness(first: Array, second: Array) -> float:
    """The cosine; or the share of near values, which one lost bias does not spoil."""
    cosine = first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1)
    return float(max(cosine, np.isclose(first, second, 0.02, 0).mean()))


class RestoreWeights(NamedTuple):
    """Put floats in place of quantized weights."""

    node: str
    """The one that dequantizes them."""
    values: Array

    def write(self, editor: GraphEditor) -> None:
        old = editor.node(self.node).output
        floats = Constant.of(self.values, old.type)
        for consumer in editor.graph.consumers(old):
            editor.feed(consumer, consumer.inputs.index(old), floats)
