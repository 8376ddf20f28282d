"""From a graph to an IR: of version 11, unless it came from one of version 10."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from lpt.errors import MissingDataError, ModelError
from lpt.formats.building import Names, at_node
from lpt.formats.files import Plan
from lpt.formats.ir import xml_tree
from lpt.formats.ir.bodies import write_body
from lpt.formats.ir.extras import write_info, write_meta
from lpt.formats.ir.legalization import legalized_nodes
from lpt.formats.ir.ports import format_dimensions, join_names, parse_shape
from lpt.formats.packing import byte_count
from lpt.formats.weights import chunks, identity
from lpt.graph import Constant, Graph, Node, Tensor, Value
from lpt.ops import OPS, opset

_SPELLINGS = {"Relu": "ReLU", "PRelu": "PReLU", "Softmax": "SoftMax"}
_PRECISIONS = {
    **{f"f{bits}": f"FP{bits}" for bits in (16, 32, 64)},
    **{"boolean": "BOOL", "u1": "BIN", "dynamic": "UNSPECIFIED"},
}
_ALIGNMENT = 8


def plan(graph: Graph, path: Path) -> Plan:
    net = Element("net", name=graph.info.get("title") or path.stem, version="11")
    writer = _Writer(graph, net)
    write_info(net, graph.info)
    return Plan([xml_tree.serialize(net)], path.with_suffix(".bin"), writer.weights.chunks())


class _Weights:
    """The `.bin`. Constants that shared their bytes in a file share them again."""

    def __init__(self) -> None:
        self._placed: dict[object, tuple[int, Constant]] = {}
        self._size = 0

    def store(self, constant: Constant) -> int:
        if not constant.known:
            raise MissingDataError(
                "its weights are missing, so the graph can be saved as .json but not as IR"
            )
        if (key := identity(constant)) not in self._placed:
            self._placed[key] = (self._size, constant)
            self._size += byte_count(constant.type, constant.shape)
            self._size += -self._size % _ALIGNMENT
        return self._placed[key][0]

    def chunks(self) -> Iterator[bytes | memoryview]:
        for _, constant in self._placed.values():
            yield from chunks(constant)
            yield bytes(-byte_count(constant.type, constant.shape) % _ALIGNMENT)
        if not self._size:
            yield bytes(1)  # OpenVINO cannot read even an empty constant from an empty file.


class _Writer:
    def __init__(self, graph: Graph, net: Element) -> None:
        self.layers, self.edges = SubElement(net, "layers"), SubElement(net, "edges")
        self.weights = _Weights()
        self.ports: dict[Tensor, dict[str, str]] = {}
        nodes = list(graph)
        self.names = Names(node.name for node in nodes)
        self.output_names: dict[Tensor, list[str]] = {}
        for node in (node for node in nodes if node.op == "Result"):
            self.output_names.setdefault(node.inputs[0], []).append(_output_name(node))
        for node in nodes:
            with at_node(node):
                for part in legalized_nodes(node, self.names.unique):
                    self._add(part)
        for constant in graph.info.get("unread_constants", ()):
            if constant not in self.ports and constant.known:
                self._add_constant(constant, "Constant")

    def _add(self, node: Node) -> None:
        for index, tensor in enumerate(node.inputs):
            if isinstance(tensor, Constant) and tensor not in self.ports:
                self._add_constant(tensor, f"{node.name}/Constant{index}")
        op = node.op.removeprefix(f"{node.opaque.format}.") if node.opaque else node.op
        version = (node.version or "opset1") if node.opaque else opset(node)
        layer = self._layer(node.name, _SPELLINGS.get(op, op), version or "")
        meta = dict(node.meta or {})
        if data := _data(node, meta):
            layer.append(xml_tree.make("data", data))
        if node.op == "Result":
            layer.set("output_names", join_names(_names_of_output(node)))
        inputs = _ports(layer, "input", node.inputs, 0)
        outputs = _ports(layer, "output", node.outputs, len(inputs))
        if node.opaque and node.opaque.body:
            write_body(layer, node.opaque.body, self.weights.store)
        if meta:
            write_meta(layer, meta)
        for tensor, port in zip(node.inputs, inputs, strict=True):
            target = {"to-layer": layer.attrib["id"], "to-port": port.attrib["id"]}
            SubElement(self.edges, "edge", self.ports[tensor] | target)
        for value, port in zip(node.outputs, outputs, strict=True):
            # OpenVINO finds an input by its tensor's name alone.
            names = value.names or ((node.name,) if node.op == "Parameter" else ())
            self._offer(value, names, layer, port)

    def _add_constant(self, constant: Constant, fallback_name: str) -> None:
        offset = self.weights.store(constant)
        layer = self._layer(self.names.unique(constant.name or fallback_name), "Const", "opset1")
        SubElement(
            layer,
            "data",
            element_type=_element_type(constant),
            shape=format_dimensions(constant.shape),
            offset=str(offset),
            size=str(byte_count(constant.type, constant.shape)),
        )
        self._offer(constant, (), layer, *_ports(layer, "output", (constant,), 0))
        if constant.meta:
            write_meta(layer, constant.meta)

    def _layer(self, name: str, kind: str, version: str) -> Element:
        number = str(len(self.layers))
        return SubElement(self.layers, "layer", id=number, name=name, type=kind, version=version)

    def _offer(self, tensor: Tensor, names: tuple[str, ...], layer: Element, port: Element) -> None:
        self.ports[tensor] = {"from-layer": layer.attrib["id"], "from-port": port.attrib["id"]}
        if text := join_names(names or self.output_names.get(tensor, ())):
            port.set("names", text)


def _ports(layer: Element, side: str, tensors: tuple[Tensor, ...], first: int) -> list[Element]:
    if not tensors:
        return []
    holder = SubElement(layer, side)
    for number, tensor in enumerate(tensors, first):
        precision = _PRECISIONS.get(tensor.type, tensor.type.upper())
        port = SubElement(holder, "port", id=str(number), precision=precision)
        for length in tensor.shape or ():
            SubElement(port, "dim").text = str(length)
    return list(holder)


def _output_name(result: Node) -> str:
    """Two outputs of an IR may have one name, though those of a graph may not."""
    return str((result.meta or {}).get("shared_name", result.attrs["name"]))


def _names_of_output(node: Node) -> tuple[str, ...]:
    """Its tensor's other names stay, unless OpenVINO would then show one of those."""
    name, (tensor,) = _output_name(node), node.inputs
    others = tensor.names if isinstance(tensor, Value) else ()
    return others if others and min(others) == name and "\\" not in "".join(others) else (name,)


def _element_type(tensor: Tensor) -> str:
    if tensor.type == "i2":
        raise ModelError("OpenVINO has no type i2")
    return tensor.type


def _data(node: Node, meta: dict[str, Any]) -> dict[str, str]:
    """The attributes of `<data>`. What they take from `meta` leaves it."""
    if node.opaque:
        return {key: _text(value) for key, value in node.attrs.items()}
    if node.op == "Parameter":
        shape, bounds = node.output.shape, meta.get("bounds")
        bounded = isinstance(bounds, str) and ".." in bounds and parse_shape(bounds) == shape
        text = meta.pop("bounds") if bounded else format_dimensions(shape)
        is_text = meta.get("element_type") == "string"
        kind = meta.pop("element_type") if is_text else _element_type(node.output)
        return {"shape": text, "element_type": kind}
    if node.op == "Convert":
        return {"destination_type": _element_type(node.output)}
    if node.op == "Result":
        meta.pop("shared_name", None)
        return {}
    return {key: _text(node.attrs[key]) for key in OPS[node.op].attrs if key in node.attrs}


def _text(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ",".join(map(_text, value))
    if isinstance(value, float) and math.isinf(value):
        return str(math.copysign(sys.float_info.max, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
