"""The 1×1 convolutions with compressed weights that OpenVINO runs as MatMuls.

It takes a Transpose or Reshape beside one for a change of layout, and does not check which.
"""

from __future__ import annotations

from typing import NamedTuple

from lpt.graph import Graph, Node, Tensor
from lpt.graph.types import INTEGERS
from lpt.rules import Dequantization
from lpt.rules.algebra.dequantization import data_and_constant, is_between_floats
from lpt.rules.main.arithmetic import is_bias
from lpt.rules.prepasses.rearranging import keeps_order, order_of

_TO_FIRST, _TO_LAST = (0, 3, 1, 2), (0, 2, 3, 1)


class Pointwise(NamedTuple):
    before: Node | None
    """The Transpose, or the Reshape of a matrix, that gives its input."""
    after: Node | None
    """The Transpose or Reshape that alone reads the result."""
    has_bias: bool
    follows_another: bool
    """Whether `before` belongs to a convolution upstream, which hands its layout on."""

    @classmethod
    def of(cls, graph: Graph, layer: Node) -> Pointwise | None:
        if layer.op != "Convolution" or not _is_one_pixel(layer.inputs[1]):
            return None
        if not _is_compressed(graph, layer.inputs[1]):
            return None
        before, after = graph.producer(layer.inputs[0]), graph.sole_consumer(layer.output)
        has_bias = after is not None and is_bias(graph, after)
        if after and has_bias:
            after = graph.sole_consumer(after.output)
        is_moved = before and (_is_transpose(before) or _is_of_matrix(before))
        found = cls(
            before if is_moved else _handed_on(graph, before),
            after if after and after.op in ("Transpose", "Reshape", "Squeeze") else None,
            has_bias,
            not is_moved,
        )
        if before and after and _is_transpose(before) and _is_transpose(after):
            is_paired = (order_of(before) == _TO_FIRST) == (order_of(after) == _TO_LAST)
            return found if is_paired else None
        return found if found.before or found.after else None

    @property
    def misread(self) -> Node | None:
        """A neighbour that is not the change of layout that OpenVINO takes it for."""
        if self.before and _is_of_matrix(self.before) and not self.follows_another:
            rows = (self.before.output.shape or ())[0]
            return self.before if (rows != 1 if self.has_bias else not self.after) else None
        for node, order in (self.before, _TO_FIRST), (self.after, _TO_LAST):
            if node and _is_transpose(node) and order_of(node) != order:
                return node
        return None


def _handed_on(graph: Graph, source: Node | None) -> Node | None:
    """A convolution that became a MatMul undoes the change of layout behind it, for the next."""
    if source and is_bias(graph, source):
        source = graph.producer(data_and_constant(graph, source)[0])
    earlier = Pointwise.of(graph, source) if source else None
    return earlier.before if earlier and not earlier.after and not earlier.misread else None


def _is_transpose(node: Node) -> bool:
    """One that keeps the order of the elements has become a Reshape by then."""
    return node.op == "Transpose" and not keeps_order(node)


def _is_of_matrix(node: Node) -> bool:
    """As in a squeeze-and-excitation block."""
    is_reshape = node.op in ("Reshape", "Unsqueeze")
    return is_reshape and len(node.inputs[0].shape or ()) == 2 and _is_one_pixel(node.output)


def _is_one_pixel(tensor: Tensor) -> bool:
    return (tensor.shape or ())[2:] == (1, 1)


def _is_compressed(graph: Graph, weights: Tensor) -> bool:
    source = graph.producer(weights)
    if source and is_between_floats(source):
        weights, source = source.inputs[0], graph.producer(source.inputs[0])
    if source and source.op == "DequantizeLinear":
        return weights.constant is not None
    found = Dequantization.ending_in(graph, weights)
    is_stored = not found.subtract or found.zero_point_type in INTEGERS
    return found.is_low_precision and is_stored and weights.constant is not None
