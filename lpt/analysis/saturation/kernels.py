"""What an int8 kernel multiplies, and which two of its products it adds first."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from lpt.graph import Array, Graph, Node, Tensor
from lpt.graph.types import INT8
from lpt.ops import evaluate_nodes
from lpt.ops.layers import OUTPUT_AXES
from lpt.targets.cpu import Pairing

_DEQUANTIZE = ("Convert", "Subtract", "Multiply", "DequantizeLinear")
_REARRANGE = ("Reshape", "Transpose", "Squeeze", "Unsqueeze")


class Codes(NamedTuple):
    """The 8-bit codes behind one input of a layer, and the nodes between the two."""

    tensor: Tensor
    way: tuple[Node, ...]

    @classmethod
    def behind(cls, graph: Graph, tensor: Tensor) -> Codes | None:
        way: list[Node] = []
        while tensor.type not in INT8:
            node = graph.producer(tensor)
            if node is None or node.op not in (*_DEQUANTIZE, *_REARRANGE):
                return None
            way.insert(0, node)
            tensor = node.inputs[0]
        return cls(tensor, tuple(way))

    @property
    def inputs(self) -> list[Tensor]:
        """The codes, and all else that the way reads."""
        return [self.tensor, *(each for node in self.way for each in node.inputs[1:])]

    def arranged(self, codes: Array) -> Array:
        """An array of the codes' shape, laid out as the layer reads it."""
        for node in self.way:
            if node.op == "Transpose" and (order := node.inputs[1].constant):
                codes = codes.transpose(order.array.tolist() or None)
            elif node.op in _REARRANGE and node.output.constant:
                codes = codes.reshape(node.output.constant.shape)
        return codes

    def scale(self, arrays: list[Array]) -> Array:
        """What one code is worth at each place of the layer's input, given `inputs`."""
        given: dict[Any, Array] = dict(zip(self.inputs, arrays, strict=True))
        end = self.way[-1].output if self.way else self.tensor
        worth = []
        for code in 1, 0:
            given[self.tensor] = np.full_like(arrays[0], code)
            worth += evaluate_nodes(self.way, given, [end])
        return np.subtract(worth[0], worth[1], dtype=np.float32)


def as_rows(layer: Node, weights: Array) -> Array:
    """A view of a layer's second input, with its axes in the order outputs, taps, channels."""
    if layer.op == "MatMul":
        rows = weights if layer.attrs["transpose_b"] or weights.ndim == 1 else weights.mT
        return np.atleast_2d(rows)
    outputs = OUTPUT_AXES[layer.op]
    (channel,) = set(range(len(outputs) + 1)).difference(outputs)
    return np.moveaxis(weights, channel, -1)


def taps_of(layer: Node) -> int:
    """How many places its window has."""
    if layer.op not in OUTPUT_AXES:
        return 1
    return math.prod((layer.inputs[1].shape or ())[len(OUTPUT_AXES[layer.op]) + 1 :])


def as_matrix(layer: Node, weights: Array) -> Array:
    """A layer's second input with a row for each output, in the order of its sum."""
    rows = as_rows(layer, weights)
    return rows.reshape(-1, max(taps_of(layer) * rows.shape[-1], 1))


def first_of_pairs(terms: int, taps: int, pairing: Pairing) -> Array:
    """The places in a sum whose products are added to the next one's in 16 bits."""
    run = terms // taps if pairing == "channels" else terms
    return (np.arange(0, terms, max(run, 1))[:, None] + np.arange(0, run - 1, 2)).ravel()


def reach(matrix: Array, firsts: Array) -> Array:
    """The size of each pair's sum. Weights of opposite signs are safe, as each is on its own."""
    return np.abs(np.add(matrix[:, :-1], matrix[:, 1:], dtype=np.int16).take(firsts, 1))
