"""Step 0: the file's own nodes, as the runtime would read them."""

from __future__ import annotations

from collections import Counter
from functools import cached_property

from lpt.errors import ModelError
from lpt.formats.onnx import onnx_node, opset_of
from lpt.formats.onnx.exporting import exported
from lpt.graph import Constant, Graph, Node, Tensor
from lpt.rules.units.pairs import DQ, OVERRIDABLE, Q
from lpt.rules.units.simplifying import identity

SHARED = "shared"
"""The key in a graph's `info` for the constants that several nodes read."""
_KEPT = ("Parameter", "Result", Q, DQ, "DynamicQuantizeLinear")
_ADVICE = "give it the model as .onnx, or choose the target openvino"


class _Shared:
    """The constants that several nodes read, once each reader of a DQ has its own."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    @cached_property
    def _reads(self) -> Counter[object]:
        reads = Counter[object]()
        for node in self._graph:
            copies = len(list(self._graph.consumers(node.output))) if node.op == DQ else 1
            # The Q of float weights is folded away.
            for tensor in () if node.op == Q and node.output.constant else node.inputs:
                if tensor.constant:
                    reads[identity(tensor.constant)] += copies
        return reads

    def __contains__(self, constant: Constant) -> bool:
        return self._reads[identity(constant)] > 1


def imported(graph: Graph) -> Graph:
    """An operation of lptviz's own, from a fix or a graph file, becomes ONNX's of that meaning."""
    files = graph.info.get("sources", ())[:1]
    if any(each.suffix.lower() == ".xml" for each in files):
        raise ModelError(f"{files[0].name}: ONNX Runtime does not read OpenVINO's IR; {_ADVICE}")
    nodes = [_as_onnx(graph, node) for node in graph]
    return Graph(nodes, graph.info | {OVERRIDABLE: _overridable(graph), SHARED: _Shared(graph)})


def _as_onnx(graph: Graph, node: Node) -> Node:
    if node.composite or node.opaque or node.op in _KEPT:
        return node
    opset = opset_of(graph)
    try:
        op, inputs, attrs, _ = exported(node, opset, graph.producer)
    except ModelError:
        raise ModelError(f"{node.name}: ONNX Runtime has no such {node.op}; {_ADVICE}") from None
    made = onnx_node(node.name, op, inputs, attrs, opset=opset)
    return made.replace(outputs=node.outputs, origin=node.origin, meta=node.meta)


def _overridable(graph: Graph) -> set[Tensor]:
    """Since version 4 of the format, an initializer that is also an input is only a default."""
    source = graph.info.get("onnx")
    if source is None or source.model.ir_version < 4:
        return set()
    inputs = (source.tensors[each.name] for each in source.model.graph.input)
    return {each for each in inputs if isinstance(each, Constant)}
