"""From an ONNX file to a graph: tensors are linked by name, and each node is expanded."""

from __future__ import annotations

import functools
from pathlib import Path

from lpt.errors import ModelError
from lpt.formats.limits import check_node_count
from lpt.formats.onnx.expansion import Expansion, InexpressibleError
from lpt.formats.onnx.functions import inline
from lpt.formats.onnx.messages import MODEL, VALUE_INFO, Operation, domain_of, operations
from lpt.formats.onnx.opaque import opaque_node, with_captures
from lpt.formats.onnx.tensors import Tensors, declared
from lpt.formats.onnx.wire import Message, decode
from lpt.formats.reading import Names, in_order, result, result_name
from lpt.formats.weights import WeightsFile
from lpt.graph import DYNAMIC, Graph, Node, Tensor, Value
from lpt.graph.types import UNKNOWN_TYPE


def read(path: Path) -> Graph:
    return _Reader(WeightsFile(path)).graph()


class _Reader:
    def __init__(self, file: WeightsFile) -> None:
        self._data = data = file.read(0, file.size)
        model = decode(data, 0, len(data), MODEL)
        if "graph" not in model:
            raise ModelError("the file has no graph: it is cut off, or is not an ONNX model")
        if "opset_import" not in model and model.get("ir_version", 0) >= 3:
            raise ModelError("the file names no operator set: it may be cut off")
        self._graph: Message = model["graph"]
        functions = model.get("functions", [])
        self._opset = _default_opset([model, *functions])
        found = [with_captures(data, operation) for operation in operations(data, self._graph)]
        self._operations = inline(data, found, functions)
        self._constants = Tensors(file)
        self._tensors: dict[str, Tensor] = {}
        self._nodes: list[Node] = []
        self._unclaimed = {operation.name for operation in self._operations}
        self._names = Names(self._unclaimed)

    def graph(self) -> Graph:
        for field in ("initializer", "sparse_initializer"):
            for message in self._graph.get(field, ()):
                constant = self._constants.constant(message)
                self._define(constant.name or "", constant)
        # An input that has an initializer is a weight; old exporters list them all.
        weights = set(self._tensors)
        for info in self._graph.get("input", ()):
            if info.get("name") not in weights:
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
            if isinstance(tensor, Value):
                tensor.names += (name,)

    def _add_parameter(self, info: Message) -> None:
        if not (name := info.get("name")):
            raise ModelError("an input has no name")
        try:
            value = Value(*declared(info))
        except ModelError as error:
            raise ModelError(f"input {name!r}: {error}") from None
        self._define(name, value)
        # Values are fed by this name, so a node that shares it has to give way.
        self._unclaimed.discard(name)
        self._names.unique(name)
        self._nodes.append(Node(name, "Parameter", (), (value,)))

    def _add_results(self) -> None:
        outputs = dict.fromkeys(info.get("name", "") for info in self._graph.get("output", ()))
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
        while inputs and inputs[-1] is None:
            inputs.pop()
        expansion = Expansion(operation, self._opset, self._constants)
        try:
            outputs = expansion.translate(inputs)
        except InexpressibleError as reason:
            node = opaque_node(self._data, self._constants, operation, inputs, str(reason))
            expansion.nodes, expansion.chief, outputs = [node], node, node.outputs
        if expansion.nodes:
            self._adopt(operation.name, expansion.nodes, expansion.chief or expansion.nodes[-1])
        for name, tensor in zip(operation.outputs, outputs, strict=False):
            if isinstance(tensor, Value) and (tensor.shape is None or tensor.type == UNKNOWN_TYPE):
                self._complete(tensor, name)
            self._define(name, tensor)

    def _adopt(self, name: str, nodes: list[Node], chief: Node) -> None:
        if name in self._unclaimed:
            self._unclaimed.remove(name)
        else:
            name = self._names.unique(name)
        for node in nodes:
            node.name = name if node is chief else self._names.unique(f"{name}/{node.op}")
            node.origin = (name,)
        self._nodes += nodes

    def _complete(self, value: Value, name: str) -> None:
        """Take from the file what inference cannot tell."""
        element_type, shape = declared(self._stated.get(name, {}))
        if value.type == UNKNOWN_TYPE:
            value.type = element_type
        if value.shape is None and shape is not None:
            # Stated lengths go stale when a model is resized, so only the rank is believed
            # wherever the operation itself decides them.
            opaque = self._nodes[-1].opaque
            value.shape = shape if opaque else (DYNAMIC,) * len(shape)

    @functools.cached_property
    def _stated(self) -> dict[str, Message]:
        places = self._graph.get("value_info", ())
        infos = [decode(self._data, place.start, place.stop, VALUE_INFO) for place in places]
        return {info.get("name", ""): info for info in (*self._graph.get("output", ()), *infos)}


def _default_opset(importers: list[Message]) -> int:
    imports = (found for importer in importers for found in importer.get("opset_import", ()))
    return next((found.get("version", 1) for found in imports if not domain_of(found)), 1)
