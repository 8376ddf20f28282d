"""From an ONNX file to a graph: tensors are linked by name, and each node is expanded."""

from __future__ import annotations

import functools
from pathlib import Path

from lpt.errors import ModelError
from lpt.formats.building import Names, in_order, result, result_name
from lpt.formats.limits import check_node_count
from lpt.formats.onnx.expansion import Expansion, InexpressibleError
from lpt.formats.onnx.functions import inline
from lpt.formats.onnx.messages import Operation, domain_of, operations, parse
from lpt.formats.onnx.opaque import opaque_node, with_captures
from lpt.formats.onnx.schema import proto
from lpt.formats.onnx.sequences import without_sequences
from lpt.formats.onnx.tensors import Tensors, declared
from lpt.formats.weights import WeightsFile
from lpt.graph import DYNAMIC, Graph, Node, Tensor, Value
from lpt.graph.types import UNKNOWN_TYPE

_MAX_NAMES = 16
"""Each Identity gives its input one more name, and a long chain of them must stay linear."""


def read(path: Path) -> Graph:
    file = WeightsFile(path)
    return _Reader(parse(file), Tensors(file)).graph()


class _Reader:
    def __init__(self, model: proto.ModelProto, constants: Tensors) -> None:
        self._graph = model.graph
        self._opset = _default_opset(model)
        found = [with_captures(operation) for operation in operations(model.graph.node)]
        outputs = [info.name for info in model.graph.output]
        self._operations = without_sequences(inline(found, model.functions), outputs)
        self._constants = constants
        self._tensors: dict[str, Tensor] = {}
        self._nodes: list[Node] = []
        self._unclaimed = {operation.name for operation in self._operations}
        self._names = Names(self._unclaimed)

    def graph(self) -> Graph:
        for dense in self._graph.initializer:
            self._define(str(dense.name), self._constants.constant(dense))
        for sparse in self._graph.sparse_initializer:
            self._define(str(sparse.values.name), self._constants.constant(sparse))
        # An input that has an initializer is a weight; old exporters list them all.
        weights = set(self._tensors)
        for info in self._graph.input:
            if str(info.name) not in weights:
                self._add_parameter(info)
        for operation in self._ordered():
            try:
                self._add(operation)
            except ModelError as error:
                raise ModelError(f"node {operation.name!r} ({operation.op}): {error}") from None
        self._add_results()
        check_node_count(len(self._nodes))
        return Graph(self._nodes, {"sources": self._constants.paths})

    def _define(self, name: str, tensor: Tensor) -> None:
        if name in self._tensors:
            raise ModelError(f"the tensor name {name!r} is repeated")
        if name:
            self._tensors[name] = tensor
            if isinstance(tensor, Value) and len(tensor.names) < _MAX_NAMES:
                tensor.names += (name,)

    def _add_parameter(self, info: proto.ValueInfoProto) -> None:
        if not (name := str(info.name)):
            raise ModelError("an input has no name")
        try:
            value = Value(*declared(info))
        except ModelError as error:
            raise ModelError(f"input {name!r}: {error}") from None
        self._define(name, value)
        self._nodes.append(Node(self._claim(name), "Parameter", (), (value,)))

    def _add_results(self) -> None:
        outputs = dict.fromkeys(str(info.name) for info in self._graph.output)
        if not outputs:
            raise ModelError("the graph has no outputs")
        for name in outputs:
            if name not in self._tensors:
                raise ModelError(f"no node computes the output {name!r}")
            node_name = self._names.unique(result_name(name))
            self._nodes.append(result(node_name, name, self._tensors[name]))

    def _ordered(self) -> list[Operation]:
        found = self._operations
        makers = {name: index for index, node in enumerate(found) for name in node.outputs if name}
        sources = {
            index: [makers[name] for name in node.inputs if name in makers]
            for index, node in enumerate(found)
        }
        names = {index: node.name for index, node in enumerate(found)}
        return [found[index] for index in in_order(sources, names)]

    def _add(self, operation: Operation) -> None:
        try:
            inputs = [self._tensors[name] if name else None for name in operation.inputs]
        except KeyError as error:
            raise ModelError(f"its input {error} is not defined") from None
        expansion = Expansion(operation, self._opset, self._constants)
        try:
            outputs = expansion.translate(inputs)
        except InexpressibleError as reason:
            node = opaque_node(operation, inputs, str(reason), self._stated)
            expansion.nodes, expansion.primary, outputs = [node], node, node.outputs
        if expansion.nodes:
            self._adopt(operation.name, expansion.nodes, expansion.primary or expansion.nodes[-1])
        for name, tensor in zip(operation.outputs, outputs, strict=False):
            if isinstance(tensor, Value) and (tensor.shape is None or tensor.type == UNKNOWN_TYPE):
                self._complete(tensor, name)
            self._define(name, tensor)

    def _claim(self, name: str) -> str:
        """Of those that share a name, the first keeps it. Inputs come first: they are fed by it."""
        if name not in self._unclaimed:
            return self._names.unique(name)
        self._unclaimed.remove(name)
        return name

    def _adopt(self, name: str, nodes: list[Node], primary: Node) -> None:
        name = self._claim(name)
        for node in nodes:
            node.name = name if node is primary else self._names.unique(f"{name}/{node.op}")
            node.origin = (name,)
        self._nodes += nodes

    def _complete(self, value: Value, name: str) -> None:
        """Take the type and the rank from the file. Its lengths go stale when models are edited."""
        if name in self._stated:
            element_type, shape = declared(self._stated[name])
            if value.type == UNKNOWN_TYPE:
                value.type = element_type
            if value.shape is None and shape is not None:
                value.shape = (DYNAMIC,) * len(shape)

    @functools.cached_property
    def _stated(self) -> dict[str, proto.ValueInfoProto]:
        return {info.name: info for info in (*self._graph.output, *self._graph.value_info)}


def _default_opset(model: proto.ModelProto) -> int:
    imports = [*model.opset_import, *[found for f in model.functions for found in f.opset_import]]
    return next((found.version for found in imports if not domain_of(found)), 1)
