"""Importing a graph as OpenVINO does: each composite node gives way to its expansion."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lpt.formats.building import Names
from lpt.graph import Graph, Node, Tensor
from lpt.ops import expansion

_ALWAYS_USED = ("Parameter", "Assign", "ir.Assign")
"""Older graph files hold an Assign as an opaque node."""


def expanded(graph: Graph) -> Graph:
    """`graph` in the operations of `lpt.ops`, as step 0 of a new history. They share values."""
    if not any(node.composite for node in graph):
        return graph.detached()
    nodes = tuple(expanded_nodes(graph))
    return Graph(nodes, graph.info | {"unexpanded": (nodes, graph)})


def imported(graph: Graph) -> Graph:
    """`expanded`, without the nodes that reach no output. A runtime never sees those."""
    nodes = tuple(used_nodes(expanded_nodes(graph)))
    if nodes == tuple(graph):
        return graph.detached()
    return Graph(nodes, graph.info | {"unexpanded": (nodes, graph)})


def used_nodes(nodes: Iterable[Node]) -> list[Node]:
    """The inputs, and the nodes that lead to an output or to a state."""
    used, read = [], set[Tensor]()
    for node in reversed(list(nodes)):
        if not node.outputs or not read.isdisjoint(node.outputs) or node.op in _ALWAYS_USED:
            used.append(node)
            read.update(node.inputs)
    return used[::-1]


def unexpanded(graph: Graph) -> Graph:
    """The graph that this one was expanded or imported from, if it is unchanged; else itself."""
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
