"""From a graph that came as ONNX to an ONNX file: the model as it was read, with the edits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from onnx import helper

from lpt.errors import MissingDataError, ModelError
from lpt.formats.building import Names, at_node, in_order
from lpt.formats.files import Plan, refuse_overwrite
from lpt.formats.importing import unexpanded
from lpt.formats.onnx.exporting import exported
from lpt.formats.onnx.external_data import ExternalData
from lpt.formats.onnx.large_tensors import without_pointers
from lpt.formats.onnx.messages import (
    MAX_BYTES,
    Operation,
    domain_of,
    nested,
    operation_of,
    rename_in_subgraphs,
)
from lpt.formats.onnx.nodes import OnnxOperation
from lpt.formats.onnx.opaque import with_captures
from lpt.formats.onnx.reader import Source
from lpt.formats.onnx.schema import proto
from lpt.formats.onnx.tensors import type_code
from lpt.formats.packing import byte_count
from lpt.formats.weights import chunks
from lpt.graph import DYNAMIC, OMITTED, Constant, Graph, Node, Tensor, Value
from lpt.graph.types import UNKNOWN_TYPE

_MIN_EXTERNAL_BYTES = 1024
"""Smaller tensors stay in the model, where shape inference can read them."""
_NEW = 1 << 60
"""The place of a new node. Sorting then moves it up to its first consumer."""


def plan(graph: Graph, path: Path) -> Plan:
    if "onnx" not in graph.info:
        raise ModelError("only a model that came as ONNX is saved as .onnx; choose .json or .xml")
    source: Source = graph.info["onnx"]
    data = ExternalData(path)
    model = _Writer(unexpanded(graph), source).model(data)
    parts = without_pointers(model.SerializeToString())
    if sum(map(len, parts)) > MAX_BYTES:
        raise ModelError("the model would be over ONNX's limit of 2 GiB")
    # The external data of a subgraph has only now been found.
    refuse_overwrite(Graph([], {"sources": source.files.paths}), data.path)
    return Plan(source.files.read(parts), data.path if data.placed else None, data.chunks())


class _Writer:
    def __init__(self, graph: Graph, source: Source) -> None:
        self._graph, self._source, self._old = graph, source, source.model.graph
        self._names: dict[Tensor, str] = {OMITTED: ""}
        self._tensors: dict[str, Tensor] = {}
        self._fresh = Names(source.tensor_names())
        self._new_constants: list[Constant] = []
        self._kept: set[int] = set()
        """The `id` of each message of the source that is written as it is."""
        self._edited: list[Operation] = []
        self._outputs = graph.outputs
        self._name_tensors()
        for node in graph:
            if node.op not in ("Parameter", "Result"):
                with at_node(node):
                    self._add(node)
        for name, tensor in self._outputs.items():
            if self._tensors[name] is not tensor:
                raise ModelError(f"the output {name!r} would have the name of an input")
            if self._name(tensor) != name:
                self._append(helper.make_node("Identity", [self._name(tensor)], [name]), _NEW)

    def _name_tensors(self) -> None:
        """The interface has the first claim on a name, then the file's constants, then the rest."""
        source, nodes = self._source, list(self._graph)
        for node in self._graph.parameters:
            self._claim(node.output, (*node.output.names, node.name)[0])
        for name, tensor in self._outputs.items():
            if (
                name not in self._tensors
                and isinstance(tensor, Value)
                and tensor not in self._names
            ):
                self._names[tensor] = name
            if self._tensors.setdefault(name, tensor) is tensor is source.tensors.get(name):
                self._names.setdefault(tensor, name)
        read = {tensor for node in nodes for tensor in node.inputs}
        was_read = source.read_names()
        for name, tensor in source.tensors.items():
            stays = tensor in read or (source.is_whole and name not in was_read)
            if isinstance(tensor, Constant) and stays and name not in self._tensors:
                self._claim(tensor, name)
        for node in nodes:
            for value in node.outputs:
                if value not in self._names and value.names:
                    self._claim(value, value.names[0])

    def _claim(self, tensor: Tensor, wanted: str) -> str:
        name = self._fresh.unique(wanted) if wanted in self._tensors else wanted
        self._fresh.take(name)
        self._names[tensor], self._tensors[name] = name, tensor
        return name

    def _name(self, tensor: Tensor, stem: str = "constant") -> str:
        if tensor not in self._names:
            own = tensor.name if isinstance(tensor, Constant) else None
            # A constant that replaces one of the file may have its name.
            was_constant = isinstance(self._source.tensors.get(own or ""), Constant)
            self._claim(tensor, own if own and was_constant else self._fresh.unique(own or stem))
            if isinstance(tensor, Constant):
                self._new_constants.append(tensor)
        return self._names[tensor]

    def _add(self, node: Node) -> None:
        was, old = self._source.nodes.get(node.name, (None, None))
        operation = was if old and old.op == node.op else None
        if isinstance(node.composite, OnnxOperation):
            operation = operation or node.composite.operation
        omitted = [not name for name in operation.outputs] if operation else []
        outputs = [
            ""
            if is_omitted and not self._is_read(value)
            else self._name(value, f"{node.name}_output")
            for value, is_omitted in zip(node.outputs, chain(omitted, repeat(False)), strict=False)
        ]
        if was and old and operation is was and self._is_unchanged(node, old, was, outputs):
            self._kept |= {id(each.message) for each in (was, was.split) if each}
            return
        if node.composite and operation:
            message = self._message(operation, node, node.inputs, node.attrs)
        else:
            op, inputs, attrs, domain = exported(node, self._source.opset, self._graph.producer)
            message = self._message(
                Operation(node.name, domain, op, [], [], {}), node, inputs, attrs
            )
        message.name, message.output[:] = node.name, outputs
        if operation and operation.split:
            self._append(_unjoined(message, self._fresh.unique(f"{node.name}_sequence")), _NEW)
        self._append(message, was.place if was else _NEW)

    def _is_read(self, value: Value) -> bool:
        return any(self._graph.consumers(value))

    def _is_unchanged(self, node: Node, old: Node, was: Operation, outputs: list[str]) -> bool:
        inputs = [self._names.get(tensor) for tensor in node.inputs]
        return (
            node.attrs == old.attrs
            and _trimmed(inputs) == _trimmed(was.inputs)
            and _trimmed(outputs)[: len(was.outputs)] == _trimmed(was.outputs)
            and (node.composite is not None or node.output.type == old.output.type)
        )

    def _message(
        self, operation: Operation, node: Node, inputs: Sequence[Tensor], attrs: Mapping[str, Any]
    ) -> proto.NodeProto:
        """`operation` with other inputs and attributes. The rest of its message stays."""
        message = proto.NodeProto(op_type=operation.op, domain=operation.domain or None)
        names = [self._name(each, f"{node.name}_input{port}") for port, each in enumerate(inputs)]
        if operation.message and not operation.split:
            message.CopyFrom(operation.message)
            if captured := operation.inputs[len(message.input) :]:
                renamed = dict(zip(captured, names[-len(captured) :], strict=True))
                rename_in_subgraphs(message, lambda name: renamed.get(name, name))
                del names[-len(captured) :]
        message.input[:] = names
        stated = {each.name: each for each in message.attribute}
        attributes = [
            stated[key]
            if key in stated and value == operation.attrs[key]
            else _attribute(key, value)
            for key, value in attrs.items()
        ]
        _set(message.attribute, attributes)
        return message

    def _append(self, message: proto.NodeProto, place: int) -> None:
        self._edited.append(with_captures(operation_of(message, place)))

    def model(self, data: ExternalData) -> proto.ModelProto:
        source, model = self._source, proto.ModelProto()
        model.CopyFrom(source.model)
        graph = model.graph
        _set(graph.node, self._messages())
        _set(graph.initializer, [t for t in self._old.initializer if self._stays(str(t.name))])
        sparse = self._old.sparse_initializer
        _set(graph.sparse_initializer, [t for t in sparse if self._stays(str(t.values.name))])
        if not source.is_whole:
            _strip(model, self._graph.info.get("description", ""))
        data.relocate(model, source.files)
        self._add_initializers(graph, data)
        self._declare_all(model)
        imported = {domain_of(each) for each in model.opset_import} | {""}
        known = {each.domain: each.version for f in model.functions for each in f.opset_import}
        for domain in sorted({domain_of(node) for node in graph.node} - imported):
            if self._edited:
                model.opset_import.add(domain=domain, version=known.get(domain, 1))
        return model

    def _stays(self, name: str) -> bool:
        """Whether a constant of the file is still in the graph, under its name."""
        tensor = self._source.tensors.get(name)
        return tensor is None or self._names.get(tensor) == name

    def _messages(self) -> list[proto.NodeProto]:
        """The nodes in order. A function's call stays, unless an edit touched its nodes."""
        for constant, operation in self._source.constant_nodes.items():
            if self._names.get(constant) == operation.outputs[0]:
                self._kept.add(id(operation.message))
        inlined = defaultdict(list)
        for operation in self._source.operations:
            inlined[operation.place].append(operation)
        wanted = {name for each in self._edited for name in each.inputs} | self._outputs.keys()
        found = []
        for place, message in enumerate(self._old.node):
            call = with_captures(operation_of(message, place))
            kept = [each for each in inlined[place] if id(each.message) in self._kept]
            inside = {name for each in kept for name in each.outputs}.difference(call.outputs)
            is_intact = len(kept) == len(inlined[place]) and wanted.isdisjoint(inside)
            found += [call] if is_intact else kept
        if self._edited:
            found = sorted(found + self._edited, key=lambda each: each.place)
            makers = {name: at for at, each in enumerate(found) for name in each.outputs if name}
            sources = {
                at: [makers[name] for name in each.inputs if name in makers]
                for at, each in enumerate(found)
            }
            found = [found[at] for at in in_order(sources)]
        return [each.message for each in found if each.message]

    def _add_initializers(self, graph: proto.GraphProto, data: ExternalData) -> None:
        lengths = {
            each: byte_count(each.type, each.shape) for each in self._new_constants if each.known
        }
        is_external = (
            data.placed or self._source.files.model.size + sum(lengths.values()) > MAX_BYTES * 0.99
        )
        for constant in self._new_constants:
            if not constant.known:
                raise MissingDataError(f"the values of {self._names[constant]} are missing")
            tensor = graph.initializer.add(
                name=self._names[constant], data_type=type_code(constant.type), dims=constant.shape
            )
            if is_external and lengths[constant] >= _MIN_EXTERNAL_BYTES:
                data.store(tensor, constant)
            else:
                tensor.raw_data = b"".join(chunks(constant))

    def _declare_all(self, model: proto.ModelProto) -> None:
        """The types of inputs, outputs and values. What the file states stays while it is true."""
        graph, old, tensors = model.graph, self._old, self._tensors
        inputs = [self._names[node.output] for node in self._graph.parameters]
        if model.ir_version < 4 and (self._edited or not self._source.is_whole):
            inputs += [tensor.name for tensor in graph.initializer]
        constants = [name for name, tensor in tensors.items() if isinstance(tensor, Constant)]
        stated = {str(info.name): info for info in (*old.value_info, *old.output, *old.input)}

        def declare(
            field: Any, olds: Iterable[proto.ValueInfoProto], needed: list[str], allowed: list[str]
        ) -> None:
            staying = {*needed, *allowed}
            found = [(str(info.name), info) for info in olds if str(info.name) in staying]
            listed = dict(found)
            added = [(name, stated.get(name)) for name in needed if name not in listed]
            _set(field, [self._declared(name, info) for name, info in (*found, *added)])

        declare(graph.input, old.input, inputs, constants)
        declare(graph.output, old.output, list(self._outputs), [])
        foreign = [name for name in stated if name not in self._source.tensors]
        declare(
            graph.value_info,
            old.value_info,
            [],
            [*tensors, *foreign] if self._source.is_whole else [],
        )

    def _declared(self, name: str, stated: proto.ValueInfoProto | None) -> proto.ValueInfoProto:
        if stated and name not in self._tensors:
            return stated
        now, was = self._tensors[name], self._source.tensors.get(name)
        is_as_read = was and (was.type, was.shape) == (now.type, now.shape)
        if stated and is_as_read and (self._source.is_whole or now.type == UNKNOWN_TYPE):
            return stated
        dims = stated.type.tensor_type.shape.dim if stated else ()
        symbols = [dim.dim_param or None for dim in dims if len(dims) == len(now.shape or ())]
        shape = now.shape and [
            length if length != DYNAMIC else symbols[axis] if symbols else None
            for axis, length in enumerate(now.shape)
        ]
        return helper.make_tensor_value_info(name, type_code(now.type), shape)


def _trimmed(names: Sequence[str | None]) -> list[str | None]:
    """Without the omitted ones at the end."""
    kept = list(names)
    while kept and kept[-1] == "":
        kept.pop()
    return kept


def _set(field: Any, messages: list[Any]) -> None:
    del field[:]
    field.extend(messages)


def _attribute(name: str, value: Any) -> proto.AttributeProto:
    kind = proto.AttributeProto.INTS if isinstance(value, tuple | list) and not value else None
    return helper.make_attribute(name, value, attr_type=kind)


def _unjoined(message: proto.NodeProto, sequence: str) -> proto.NodeProto:
    """Turn a SplitAt back into a SequenceAt, and give the SplitToSequence that it reads."""
    x, position, *lengths = message.input
    split = helper.make_node("SplitToSequence", [x, *lengths], [sequence])
    split.attribute.extend(message.attribute)
    message.op_type, message.input[:] = "SequenceAt", [sequence, position]
    del message.attribute[:]
    return split


def _strip(model: proto.ModelProto, description: str) -> None:
    """A part of a model goes to strangers, so it keeps nothing that it does not need."""
    graph = model.graph
    holders: list[Any] = [model, graph, *graph.node, *graph.initializer]
    for holder in holders:
        holder.ClearField("doc_string")
        holder.ClearField("metadata_props")
    model.ClearField("training_info")
    graph.ClearField("quantization_annotation")
    model.doc_string = description
    inner = [node for holder in graph.node for body in nested(holder) for node in body.node]
    domains = {function.domain for function in model.functions}
    if not any(node.domain in domains for node in (*graph.node, *inner)):
        model.ClearField("functions")
