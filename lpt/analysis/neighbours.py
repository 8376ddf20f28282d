"""The part of a graph around some nodes. No cost depends on the graph's size."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from lpt.graph import Graph, Node


def is_constant(node: Node) -> bool:
    """Whether `node` only works out a constant, as those that dequantize weights do."""
    return bool(node.outputs) and node.output.constant is not None


def upstream(graph: Graph, nodes: Iterable[Node], most: int) -> list[Node]:
    """For each node, the producers of its first `most` inputs that are not constant."""
    found: dict[Node | None, None] = {}
    for node in nodes:
        inputs = (each for each in node.inputs if each.constant is None or is_constant(node))
        found.update(dict.fromkeys(islice(filter(None, map(graph.producer, inputs)), most)))
    return list(filter(None, found))


def downstream(graph: Graph, nodes: Iterable[Node], most: int) -> list[Node]:
    """For each node, at most `most` of its consumers."""
    found: dict[Node, None] = {}
    for node in nodes:
        consumers = (consumer for value in node.outputs for consumer in graph.consumers(value))
        found.update(dict.fromkeys(reversed(list(islice(consumers, most)))))
    return list(found)


def neighbourhood(graph: Graph, centre: Node, size: int, fan: int) -> list[Node]:
    """The `size` nodes nearest to `centre`, following at most `fan` edges each way from each."""
    found = [centre]
    for node in found:
        for near in upstream(graph, [node], fan) + downstream(graph, [node], fan):
            if near not in found and len(found) < size:
                found.append(near)
    return found
