"""Ways to make a graph of fewer nodes that is still a valid one."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from lpt.formats import expanded
from lpt.formats.building import Names, result, result_name
from lpt.graph import Graph, Node, Shape, Tensor, Value
from lpt.graph.types import FLOATS, UNKNOWN_TYPE
from lpt.ops import OPS, expansion, having
from lpt.rules import Dequantization

_QUANTIZING = {*having("quantizes"), "Convert"}


def cut(graph: Graph, chosen: Iterable[Node]) -> Graph:
    """The nodes with their constants and whole quantizers. What they read becomes an input."""
    kept: set[Node] = set()
    stack, imported = list(chosen), _imported(graph)
    while stack:
        if (node := stack.pop()) not in kept:
            kept.add(node)
            stack += (
                graph.source(t) for t in node.inputs if _needs_producer(graph, imported, node, t)
            )
    nodes: list[Node] = []
    swapped: dict[Tensor, Tensor] = {}
    names = Names(node.name for node in kept)
    produced = {value for node in kept for value in node.outputs}
    for node in sorted(kept, key=graph.position):
        for tensor in node.inputs:
            if isinstance(tensor, Value) and tensor not in produced and tensor not in swapped:
                swapped[tensor] = tensor.constant or tensor
                if not tensor.constant:
                    name = names.unique(graph.source(tensor).name)
                    nodes.append(Node(name, "Parameter", (), (tensor,)))
        nodes.append(node.replace(inputs=tuple(swapped.get(t, t) for t in node.inputs)))
    read = {tensor for node in nodes for tensor in node.inputs}
    outputs = Names(node.attrs["name"] for node in nodes if node.op == "Result")
    for name in (name for node in nodes if node.op == "Parameter" for name in node.output.names):
        outputs.take(name)
    for node in list(nodes):
        if node.outputs and read.isdisjoint(node.outputs):
            output = outputs.unique(node.name)
            nodes.append(result(names.unique(result_name(output)), output, node.output))
    return Graph(nodes)


def _imported(graph: Graph) -> Graph:
    """The graph in lpt's own operations, in which quantizers are recognized."""
    return expanded(graph) if any(node.composite for node in graph) else graph


def _parts_reading(node: Node, tensor: Tensor) -> list[Node]:
    return [part for part in expansion(node).nodes if tensor in part.inputs]


def _needs_producer(graph: Graph, imported: Graph, consumer: Node, tensor: Tensor) -> bool:
    """Only plain floats make good inputs: not codes, shapes, or what is half dequantized."""
    if (whole := graph.producer(tensor)) is None:
        return False
    node = imported.producer(tensor) or whole
    consumer = next(iter(_parts_reading(consumer, tensor)), consumer)
    if tensor.constant:
        return consumer.op != "ShapeOf" and (
            tensor.type in FLOATS or not is_index(consumer, tensor)
        )
    if tensor.type not in FLOATS or tensor.shape is None:
        return tensor.type != UNKNOWN_TYPE or not node.opaque
    if consumer.op == "Convert" and node.op == "FakeQuantize":
        return True
    is_stage = consumer.op in ("Subtract", "Multiply")
    return is_stage and node in Dequantization.ending_in(imported, consumer.output).nodes


def is_index(node: Node, tensor: Tensor) -> bool:
    """Whether `node` reads `tensor` as a shape, axes or indices."""
    return not node.opaque and any(
        part.inputs.index(tensor) in OPS[part.op].index_inputs(len(part.inputs), part.attrs)
        for part in _parts_reading(node, tensor)
    )


def pass_through_nodes(graph: Graph) -> list[Node]:
    """The nodes that take data to data, and are no part of a quantizer."""
    imported = _imported(graph)
    return [
        node
        for node in graph
        if node.inputs and len(node.outputs) == 1 and not node.inputs[0].constant
        if not any(part.op in _QUANTIZING for part in expansion(node).nodes)
        if not Dequantization.ending_in(imported, node.output).is_low_precision
    ]


def bypassed(graph: Graph, nodes_to_skip: Collection[Node]) -> Graph:
    """Without each run of `nodes_to_skip` that ends in the type and shape that it began with."""
    swapped: dict[Tensor, Tensor] = {}
    earlier: dict[Tensor, dict[tuple[str, Shape], Tensor]] = {}
    nodes = []
    for old in graph:
        nodes.append(node := old.replace(inputs=tuple(swapped.get(t, t) for t in old.inputs)))
        if old in nodes_to_skip:
            data, value = node.inputs[0], node.output
            earlier[value] = {(data.type, data.shape): data} | earlier.get(data, {})
            swapped[value] = earlier[value].get((value.type, value.shape), value)
    return without_unread(nodes)


def without_unread(nodes: list[Node]) -> Graph:
    read: set[Tensor] = set()
    kept = []
    for node in reversed(nodes):
        if not node.outputs or not read.isdisjoint(node.outputs):
            read.update(node.inputs)
            kept.append(node)
    return Graph(reversed(kept))
