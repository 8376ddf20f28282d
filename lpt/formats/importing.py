"""Importing a graph as OpenVINO does: each composite node gives way to its expansion."""

from __future__ import annotations

from collections.abc import Iterator

from lpt.formats.building import Names
from lpt.graph import Graph, Node, Tensor
from lpt.ops import expansion


def expanded(graph: Graph) -> Graph:
    """`graph` in the operations of `lpt.ops`, as step 0 of a new history. They share values."""
    if not any(node.composite for node in graph):
        return graph.detached()
    nodes = tuple(expanded_nodes(graph))
    return Graph(nodes, graph.info | {"unexpanded": (nodes, graph)})


def unexpanded(graph: Graph) -> Graph:
    """The graph that `expanded` made this one from, if nothing has changed since; else itself."""
    nodes, source = graph.info.get("unexpanded", ((), graph))
    return source if tuple(graph) == nodes else graph


def expanded_nodes(graph: Graph) -> Iterator[Node]:
    names = Names(node.name for node in graph)
    bypassed: dict[Tensor, Tensor] = {}
    for node in graph:
        if bypassed and not bypassed.keys().isdisjoint(node.inputs):
            node = node.replace(inputs=tuple([bypassed.get(each, each) for each in node.inputs]))
        if node.composite is None:
            yield node
            continue
        parts, results = expansion(node)
        for part in parts:
            name = part.name if part.name == node.name else names.unique(part.name)
            yield part if name == part.name else part.replace(name=name)
        if results != node.outputs:
            pairs = zip(node.outputs, results, strict=False)
            bypassed |= {value: result for value, result in pairs if result is not value}
