"""The inputs of nodes at which a remedy is applied, and finding those of a hazard."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lpt.analysis.fixes.quantizers import MAX_NODES_BETWEEN
from lpt.graph import Graph, Node
from lpt.ops.layers import ANY_LAYER
from lpt.rules.algebra.dequantization import Dequantization
from lpt.rules.algebra.quantizer import input_interval


class Place(NamedTuple):
    """An input of a node, most often of a layer."""

    node: str
    port: int


def places_of(graph: Graph, name: str) -> list[Place]:
    """The inputs of a node; for a quantizer, those that read its real values."""
    if (node := graph.get(name)) is None:
        return []
    if input_interval(node) is None:
        return [Place(name, port) for port in range(len(node.inputs[:2]))]
    places, waiting = [], [node.output]
    while waiting:
        value = waiting.pop()
        for consumer in graph.consumers(value):
            if consumer.op in ("Convert", "DequantizeLinear") or _dequantizes(graph, consumer):
                waiting.append(consumer.output)
            else:
                places.append(Place(consumer.name, consumer.inputs.index(value)))
    return places


def _dequantizes(graph: Graph, node: Node) -> bool:
    return bool(node.outputs) and Dequantization.ending_in(graph, node.output).is_low_precision


def layers_below(graph: Graph, place: Place) -> Iterator[Place]:
    """The inputs of the nearest layers, short of another quantizer."""
    waiting = [place]
    for name, port in waiting:
        node = graph[name]
        if node.op in ANY_LAYER:
            yield Place(name, port)
        elif input_interval(node) is None and len(waiting) < MAX_NODES_BETWEEN:
            for value in node.outputs:
                waiting += (Place(n.name, n.inputs.index(value)) for n in graph.consumers(value))
