"""From an ONNX file to a graph: tensors are linked by name, and each node stays whole."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any, NamedTuple

from lpt.errors import ModelError
from lpt.formats.building import Names, in_order, result, result_name
from lpt.formats.limits import check_node_count
from lpt.formats.onnx.functions import inline
from lpt.formats.onnx.messages import Operation, domain_of, nested, operations, parse
from lpt.formats.onnx.nodes import OnnxOperation, advice_on_opset
from lpt.formats.onnx.opaque import with_captures
from lpt.formats.onnx.schema import proto
from lpt.formats.onnx.sequences import without_sequences
from lpt.formats.onnx.tensors import Tensors, declared
from lpt.formats.weights import WeightsFile
from lpt.graph import DYNAMIC, Constant, Graph, Node, Tensor, Value
from lpt.graph.types import UNKNOWN_TYPE

_DEFAULT_OPSET = 20
_MAX_NAMES = 16
"""Each Identity gives its input one more name, and a long chain of them must stay linear."""


class Source(NamedTuple):
    """The ONNX model that a graph was read from, kept as `graph.info["onnx"]` for saving it."""

    model: proto.ModelProto
    opset: int
    files: Tensors
    tensors: dict[str, Tensor]
    """By their names in the file."""
    nodes: dict[str, tuple[Operation, Node]]
    """By their names in the graph."""
    constant_nodes: dict[Constant, Operation]
    operations: list[Operation]
    """The file's nodes, with its functions inlined."""
    is_whole: bool = True
    """False for an extracted part, which is saved without the model's metadata."""

    def read_names(self) -> set[str]:
        """The tensors that are outputs, or that some node reads."""
        names = {name for operation in self.operations for name in operation.inputs}
        return names.union(info.name for info in self.model.graph.output)

    def tensor_names(self) -> set[str]:
        """All that the file uses, in subgraphs too."""
        names = {*self.tensors, *(info.name for info in self.model.graph.value_info)}
        for operation in self.operations:
            names.update(operation.outputs)
            for body in nested(operation.message):
                names.update(info.name for info in body.input)
                names.update(tensor.name for tensor in body.initializer)
                names.update(name for node in body.node for name in node.output)
        return names


def read(path: Path) -> Graph:
    file = WeightsFile(path)
    model = parse(file)
    try:
        return _Reader(model, Tensors(file)).graph()
    except ModelError as error:
        raise ModelError(f"{error}{advice_on_opset(_default_opset(model))}") from None


def opset_of(graph: Graph) -> int:
    """The version of the standard domain in a graph, or one for a graph that was never ONNX."""
    source: Source | None = graph.info.get("onnx")
    return source.opset if source else _DEFAULT_OPSET


class _Reader:
    def __init__(self, model: proto.ModelProto, constants: Tensors) -> None:
        self._graph = model.graph
        inlined = inline(operations(model.graph.node), model.functions)
        found = [with_captures(operation) for operation in inlined]
        self._source = Source(model, _default_opset(model), constants, {}, {}, {}, found)
        outputs = [info.name for info in model.graph.output]
        self._operations = without_sequences(found, outputs)
        self._constants = constants
        self._tensors = self._source.tensors
        self._passed_on: dict[Tensor, Tensor] = {}
        """For the output of an Identity or the like, the tensor that it stands for."""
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
            except (ModelError, OverflowError) as error:
                raise ModelError(f"node {operation.name!r} ({operation.op}): {error}") from None
        self._add_results()
        check_node_count(len(self._nodes))
        kept = {"sources": self._constants.paths, "onnx": self._source}
        return Graph(self._nodes, kept | _rt_info(self._source.model))

    def _define(self, name: str, tensor: Tensor) -> None:
        if name in self._tensors:
            raise ModelError(f"the tensor name {name!r} is repeated")
        if name:
            self._tensors[name] = tensor
            if type(tensor) is Value:
                tensor.names = (name, *tensor.names)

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
        composite = OnnxOperation(operation, self._source.opset, self._constants)
        if operation.op == "Constant":
            made = composite.expand(operation.name, tuple(filter(None, inputs)), operation.attrs)
            if not made.nodes and made.results and isinstance(made.results[0], Constant):
                self._source.constant_nodes[made.results[0]] = operation
                self._define(operation.outputs[0], made.results[0])
                return
        node = composite.node(self._claim(operation.name), inputs)
        self._nodes.append(node)
        self._source.nodes[node.name] = operation, node
        results = node.expansion.results if node.expansion else node.outputs
        for name, value, computed in zip(operation.outputs, node.outputs, results, strict=False):
            self._define(name, value)
            if node.opaque or value.shape is None or value.type == UNKNOWN_TYPE:
                self._complete(value, name, node)
            if computed is not value:
                self._pass_on(value, self._passed_on.get(computed, computed), name)

    def _pass_on(self, output: Value, original: Tensor, name: str) -> None:
        """On import `original` replaces `output`, so it takes what the file says of that one."""
        self._passed_on[output] = original
        if isinstance(original, Value):
            if original.shape is None or original.type == UNKNOWN_TYPE:
                original.type, original.shape = output.type, output.shape
            if name and len(original.names) < _MAX_NAMES:
                original.names += (name,)

    def _claim(self, name: str) -> str:
        """Of those that share a name, the first keeps it. Inputs come first: they are fed by it."""
        if name not in self._unclaimed:
            return self._names.unique(name)
        self._unclaimed.remove(name)
        return name

    def _complete(self, value: Value, name: str, node: Node) -> None:
        """Take the type and the rank from the file. Its lengths go stale when models are edited,
        so they count only for an opaque node.
        """
        if name in self._stated:
            element_type, shape = declared(self._stated[name])
            if element_type != UNKNOWN_TYPE and (node.opaque or value.type == UNKNOWN_TYPE):
                value.type = element_type
            if shape is not None and (node.opaque or value.shape is None):
                value.shape = shape if node.opaque else (DYNAMIC,) * len(shape)

    @functools.cached_property
    def _stated(self) -> dict[str, proto.ValueInfoProto]:
        return {info.name: info for info in (*self._graph.output, *self._graph.value_info)}


def _rt_info(model: proto.ModelProto) -> dict[str, Any]:
    """The model's metadata, where OpenVINO puts it when it converts the model."""
    entries = [
        ["info", {"name": str(entry.key), "value": str(entry.value)}]
        for entry in model.metadata_props
    ]
    section = ["rt_info", {}, ["framework", {}, *entries]]
    return {"ir": ["net", {"name": str(model.graph.name)}, section]} if entries else {}


def _default_opset(model: proto.ModelProto) -> int:
    imports = [*model.opset_import, *[found for f in model.functions for found in f.opset_import]]
    return next((found.version for found in imports if not domain_of(found)), 0 if imports else 1)
