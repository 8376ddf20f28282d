"""From a graph file to a graph."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET

from lpt.errors import ModelError
from lpt.formats.attributes import typed
from lpt.formats.building import Names, check_stated, in_order, result, result_name
from lpt.formats.files import read_whole
from lpt.formats.graph_file.document import (
    Data,
    Entry,
    Input,
    Operand,
    Output,
    checked_body,
    parse,
    validate,
)
from lpt.formats.graph_file.literals import to_array
from lpt.formats.graph_file.safetensors import Tensors
from lpt.formats.limits import check_shape
from lpt.formats.spelling import element_type, known_op, opaque_op, unknown
from lpt.formats.weights import beside
from lpt.graph import DYNAMIC, Constant, Graph, Node, Opaque, Tensor, Value
from lpt.graph.types import UNKNOWN_TYPE
from lpt.ops import ATTR_ALIASES, OPS, cause_of, fold, make_node


def read(path: Path) -> Graph:
    return build(parse(read_whole(path, b'"op"', b"[{")), path)


def build(data: Any, path: Path | None) -> Graph:
    return _Reader(data, path).graph()


class _Reader:
    def __init__(self, data: Any, path: Path | None) -> None:
        self.document = document = validate(data)
        self.entries: dict[str, Entry] = {}
        self.tensors: dict[str, tuple[Tensor, ...]] = {}
        self.read: set[str] = set()
        self.weights: Tensors | None = None
        for entry in document.nodes:
            if self.entries.setdefault(entry.name, entry) is not entry:
                raise ModelError(f"node {entry.name!r}: the name is repeated")
        if document.weights is not None:
            if path is None:
                raise ModelError("'weights' names a file, so the graph must be in a file too")
            self.weights = Tensors(beside(path, document.weights))

    def graph(self) -> Graph:
        sources = {
            name: [source for given in entry.inputs if (source := _source(given)) in self.entries]
            for name, entry in self.entries.items()
        }
        nodes = [node for name in in_order(sources) if (node := self._node(self.entries[name]))]
        nodes.sort(key=lambda node: node.op == "Result")
        return Graph([*nodes, *self._results(nodes)], self._info())

    def _info(self) -> dict[str, Any]:
        document = self.document
        unread = [
            tensors[0]
            for name, tensors in self.tensors.items()
            if name not in self.read and tensors and isinstance(tensors[0], Constant)
        ]
        info = {
            "title": document.title,
            "description": document.description,
            "target": document.target,
            "notes": msgspec.to_builtins(document.notes),
            "ir": document.ir,
            "unread_constants": tuple(unread),
            "sources": (self.weights.file.path,) if self.weights else (),
        }
        return {key: value for key, value in info.items() if value}

    def _results(self, nodes: list[Node]) -> list[Node]:
        outputs = self.document.outputs
        if outputs is None:
            outputs = {
                f"{name}.{port}" if port else name: Operand(node=name, port=port)
                for name in self.entries
                if name not in self.read
                for port in range(len(self.tensors[name]))
            }
        elif isinstance(outputs, list):
            outputs = {name: name for name in outputs}
        stated = [node.attrs["name"] for node in nodes if node.op == "Result"]
        names, output_names, results = Names(self.entries), Names(), []
        for output in (*stated, *outputs):
            if output_names.unique(output) != output:
                raise ModelError(f"output {output!r}: the name is repeated")
        for output, given in outputs.items():
            try:
                tensor = self._input(given, "f32")
            except ModelError as error:
                raise ModelError(f"output {output!r}: {error}") from None
            layer = self.document.results.get(output)
            name = names.unique(layer.name if layer else result_name(output))
            results.append(result(name, output, tensor, layer.meta if layer else None))
        return results

    def _node(self, entry: Entry) -> Node | None:
        op = None if entry.opaque else known_op(entry.op)
        try:
            if op == "Constant":
                if entry.inputs or entry.attrs or entry.outputs or entry.type is None:
                    raise ModelError("a Constant needs 'type', and has no inputs or attributes")
                self.tensors[entry.name] = (self._constant(entry, "", entry.name),)
                return None
            if entry.values is not None or entry.tensor or entry.missing:
                raise ModelError("only a Constant has values")
            node = self._operation(entry, op) if op else self._opaque(entry)
        except ModelError as error:
            cause = cause_of(error, entry.name, op or entry.op)
            raise ModelError(f"node {entry.name!r} ({entry.op}): {cause}") from None
        self.tensors[entry.name] = node.outputs
        return node

    def _operation(self, entry: Entry, op: str) -> Node:
        stated = _stated(entry)
        given = dict(entry.attrs)
        if op == "Convert" and "destination_type" in given:
            stated[0].type = stated[0].type or str(given["destination_type"])
            del given["destination_type"]
        if op in ("Parameter", "Convert") and stated[0].type is None:
            raise ModelError("needs 'type'")
        if op == "Parameter" and stated[0].shape is UNSET:
            raise ModelError("needs 'shape'")
        attrs = _attributes(op, given)
        if op == "Result":
            attrs, stated = {"name": str(given.get("name") or entry.name)}, []
        indices = OPS[op].index_inputs(len(entry.inputs), {**OPS[op].defaults, **attrs})
        inputs = self._inputs(entry, indices)
        node = make_node(entry.name, op, inputs, attrs, meta=entry.meta, version=entry.version)
        if len(stated) > len(node.outputs):
            raise ModelError(f"has {len(node.outputs)} outputs, not {len(stated)}")
        changed = [_apply(*pair) for pair in zip(stated, node.outputs, strict=False)]
        if not any(changed):
            return node
        for value in node.outputs:
            value.constant = value.partial = None
        return fold(node)

    def _opaque(self, entry: Entry) -> Node:
        stated = _stated(entry)
        if any(output.type is None or output.shape is UNSET for output in stated):
            error = unknown("operation", entry.op, [*OPS, "Constant"])
            raise ModelError(f"{error} (one that lptviz does not know needs 'type' and 'shape')")
        if entry.op in ("Parameter", "Result"):
            raise ModelError("cannot be opaque")
        outputs = tuple(Value(UNKNOWN_TYPE, None) for _ in stated)
        for output, value in zip(stated, outputs, strict=True):
            _apply(output, value)
        opaque = Opaque("json")
        if foreign := entry.opaque:
            body = foreign.body
            if foreign.constants is not None and isinstance(body, dict):
                constants = [self._constant(data, "f32") for data in foreign.constants]
                body = {**body, "constants": constants}
            elif isinstance(body, dict) and "constants" in body:
                raise ModelError("the 'constants' of an opaque node stand beside its 'body'")
            opaque = Opaque(foreign.format, checked_body(body))
        inputs = self._inputs(entry, ())
        attrs = {key: tuple(v) if isinstance(v, list) else v for key, v in entry.attrs.items()}
        op = opaque_op(entry.op, opaque.format)
        return Node(entry.name, op, inputs, outputs, attrs, entry.meta, None, entry.version, opaque)

    def _inputs(self, entry: Entry, indices: tuple[int, ...]) -> tuple[Tensor, ...]:
        inputs = []
        for index, given in enumerate(entry.inputs):
            try:
                inputs.append(self._input(given, "i64" if index in indices else "f32"))
            except ModelError as error:
                raise ModelError(f"input {index}: {error}") from None
        return tuple(inputs)

    def _input(self, given: Input, default_type: str) -> Tensor:
        name = _source(given)
        if name is None:
            data = given if isinstance(given, Operand) else Data(values=given)
            return self._constant(data, "boolean" if type(data.values) is bool else default_type)
        if name not in self.entries:
            raise unknown("node", name, self.entries)
        port = given.port if isinstance(given, Operand) else 0
        if isinstance(given, Operand) and given != Operand(node=name, port=port):
            raise ModelError("'node' goes only with 'port'")
        if port >= len(tensors := self.tensors[name]):
            raise ModelError(f"{name!r} has no port {port}; its last is {len(tensors) - 1}")
        self.read.add(name)
        return tensors[port]

    def _constant(self, data: Data, default_type: str, name: str | None = None) -> Constant:
        kind = element_type(default_type if data.type is None else data.type)
        shape = check_shape(data.shape) if isinstance(data.shape, tuple) else None
        if (kind == UNKNOWN_TYPE and not data.missing) or DYNAMIC in (shape or ()):
            raise ModelError("a constant cannot have a dynamic type or dimension")
        if (data.values is not None) + (data.tensor is not None) + data.missing != 1:
            raise ModelError("a constant needs 'values', or else 'tensor' or 'missing'")
        if data.values is not None:
            return Constant.of(to_array(data.values, kind, shape), kind, name, data.meta)
        if shape is None:
            raise ModelError("a constant without 'values' needs 'shape'")
        if data.tensor is None:
            return Constant(kind, shape, None, (), name, data.meta)
        if self.weights is None:
            raise ModelError(f"the graph names no 'weights' file to hold {data.tensor!r}")
        offset = self.weights.offset(data.tensor, kind, shape)
        return self.weights.file.constant(kind, shape, offset, name, data.meta)


def _source(given: Input) -> str | None:
    return given.node if isinstance(given, Operand) else given if isinstance(given, str) else None


def _stated(entry: Entry) -> list[Output]:
    first = Output(type=entry.type, shape=entry.shape, names=entry.names)
    if entry.outputs is None:
        return [first]
    if first != Output():
        raise ModelError("with 'outputs', each 'type', 'shape' and 'names' belongs inside it")
    return entry.outputs if entry.outputs or entry.opaque else [first]


def _apply(stated: Output, value: Value) -> bool:
    """Give `value` what the file states. Tell whether that is other than was inferred."""
    inferred = (value.type, value.shape)
    value.names = stated.names
    if stated.type is not None:
        value.type = element_type(stated.type)
    if stated.shape is not UNSET:
        check_stated(stated.shape, value.shape)
        value.shape = stated.shape and check_shape(stated.shape)
    return (value.type, value.shape) != inferred


def _attributes(op: str, given: dict[str, Any]) -> dict[str, Any]:
    known, attrs = OPS[op].attrs, {}
    for spelling, value in given.items():
        key = ATTR_ALIASES.get(spelling, spelling)
        if key not in known:
            raise unknown("attribute", spelling, known)
        attrs[key] = typed(key, known[key], value)
    return attrs
