"""From a graph to a graph file, one node to a line."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lpt.errors import ModelError
from lpt.formats.building import Names, at_node, check_stated, result_name
from lpt.formats.files import Plan
from lpt.formats.graph_file import safetensors
from lpt.formats.graph_file.document import VERSION
from lpt.formats.graph_file.literals import to_number, to_values
from lpt.formats.spelling import known_op
from lpt.graph import Constant, Graph, Node, Opaque, Tensor, Value
from lpt.ops import OPS, make_node

MAX_VALUES_IN_PLACE = 4096


def plan(graph: Graph, path: Path) -> Plan:
    writer = _Writer(graph)
    weights = path.with_name(f"{path.name}.safetensors") if writer.tensors else None
    document: dict[str, Any] = {
        "version": VERSION,
        **{key: graph.info.get(key) for key in ("title", "description", "target", "notes")},
        "weights": weights and weights.name,
        "nodes": writer.entries,
        "outputs": writer.outputs,
        "results": writer.results or None,
        "ir": graph.info.get("ir"),
    }
    parts = []
    for key, value in document.items():
        if key == "nodes":
            parts.append('  "nodes": [\n    ' + ",\n    ".join(map(_dumps, value)) + "\n  ]")
        elif key == "notes" and value:
            parts.append('  "notes": ' + _dumps(value, indent=2).replace("\n", "\n  "))
        elif value is not None:
            parts.append(f'  "{key}": {_dumps(value)}')
    text = "{\n" + ",\n".join(parts) + "\n}\n"
    # Half of a surrogate pair has no UTF-8, and Python's escape for it is JSON's too.
    data = text.encode(errors="backslashreplace")
    return Plan([data], weights, safetensors.encode(writer.tensors))


def _dumps(value: Any, indent: int | None = None) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, indent=indent)
    except (TypeError, ValueError) as error:
        place = f"node {value['name']!r}: " if isinstance(value, dict) and "op" in value else ""
        raise ModelError(f"{place}cannot be written as JSON: {error}") from None


class _Writer:
    def __init__(self, graph: Graph) -> None:
        nodes = list(graph)
        self.names = Names(node.name for node in nodes)
        self.references: dict[Tensor, Any] = {}
        self.tensors: dict[str, Constant] = {}
        self.keys: dict[Constant, str] = {}
        self.entries: list[dict[str, Any]] = []
        self.outputs: dict[str, Any] = {}
        self.results: dict[str, Any] = {}
        for node in nodes:
            if node.op != "Result":
                with at_node(node):
                    self._add(node)
        for node in nodes:
            if node.op == "Result":
                self._add_output(node)
        for constant in graph.info.get("unread_constants", ()):
            self._input(constant, "")

    def _add_output(self, node: Node) -> None:
        output = node.attrs["name"]
        self.outputs[output] = self._input(node.inputs[0], "")
        if node.meta or node.name != result_name(output):
            self.results[output] = {"name": node.name, **_present(meta=node.meta)}

    def _add(self, node: Node) -> None:
        indices = () if node.opaque else OPS[node.op].index_inputs(len(node.inputs), node.attrs)
        inputs = [
            self._input(tensor, "i64" if index in indices else "f32")
            for index, tensor in enumerate(node.inputs)
        ]
        entry = {"name": node.name, "op": node.op, **_present(inputs=inputs)}
        outputs = _outputs(node)
        if len(outputs) == 1:
            entry |= outputs[0]
        elif node.opaque or any(outputs):
            entry["outputs"] = outputs
        attrs = node.attrs if node.opaque else _attributes(node)
        entry |= _present(attrs=attrs, version=node.version, meta=node.meta)
        if node.opaque and (node.opaque != Opaque("json") or known_op(node.op) or not outputs):
            entry["opaque"] = self._foreign(node.opaque)
        self.entries.append(entry)
        for port, value in enumerate(node.outputs):
            self.references[value] = {"node": node.name, "port": port} if port else node.name

    def _foreign(self, opaque: Opaque) -> dict[str, Any]:
        foreign: dict[str, Any] = {"format": opaque.format, "body": opaque.body}
        if isinstance(opaque.body, dict) and "constants" in opaque.body:
            body = foreign["body"] = dict(opaque.body)
            foreign["constants"] = [self._data(constant) for constant in body.pop("constants")]
        return foreign

    def _input(self, tensor: Tensor, default_type: str) -> Any:
        if isinstance(tensor, Value) or tensor in self.references:
            return self.references[tensor]
        data = self._data(tensor)
        if tensor.name:
            name = self.references[tensor] = self.names.unique(tensor.name)
            self.entries.append({"name": name, "op": "Constant", **data})
            return name
        values = data.get("values")
        if values and tensor.type == default_type and not tensor.meta:
            if tensor.shape == (len(values),):
                return values
            if not tensor.shape and not isinstance(values[0], str):
                return values[0]
        return data

    def _data(self, constant: Constant) -> dict[str, Any]:
        data: dict[str, Any] = {"type": constant.type, "shape": constant.shape}
        if not constant.known:
            data["missing"] = True
        elif constant.size <= MAX_VALUES_IN_PLACE:
            data["values"] = to_values(constant.array)
        else:
            data["tensor"] = self.keys.setdefault(constant, str(len(self.keys)))
            self.tensors[data["tensor"]] = constant
        return data | _present(meta=constant.meta)


def _present(**fields: Any) -> dict[str, Any]:
    return {
        key: dict(value) if isinstance(value, Mapping) else value
        for key, value in fields.items()
        if value
    }


def _attributes(node: Node) -> dict[str, Any]:
    """Defaults are left out, except in a PowerIE, which is nothing but its three numbers."""
    definition = OPS[node.op]
    defaults = {} if node.op == "PowerIE" else definition.defaults
    return {
        key: to_number(value) if isinstance(value, float) else value
        for key in definition.attrs
        if (value := node.attrs.get(key)) is not None and value != defaults.get(key)
    }


def _outputs(node: Node) -> list[dict[str, Any]]:
    """Of each output, what the reader would not infer."""
    if node.opaque or node.op == "Parameter":
        return [
            {"type": value.type, "shape": value.shape, **_present(names=value.names)}
            for value in node.outputs
        ]
    outputs = []
    fresh = make_node(node.name, node.op, node.inputs, node.attrs, version=node.version)
    for value, inferred in zip(node.outputs, fresh.outputs, strict=False):
        stated: dict[str, Any] = {}
        if value.type != inferred.type or node.op == "Convert":
            stated["type"] = value.type
        check_stated(value.shape, inferred.shape)
        if value.shape != inferred.shape:
            stated["shape"] = value.shape
        outputs.append(stated | _present(names=value.names))
    return outputs
