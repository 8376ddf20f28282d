"""From an IR to a graph.

A shape that would take evaluating a subgraph to infer is taken from the file. The others are
inferred, once for all the layers that are alike: that costs little more than reading them, and it
checks the file. If they show that someone has edited it, all shapes are inferred from there on,
as OpenVINO does.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from lpt.errors import ModelError
from lpt.formats.building import Names, result
from lpt.formats.files import read_whole
from lpt.formats.ir import xml_tree
from lpt.formats.ir.bodies import read_body, whole_number
from lpt.formats.ir.extras import read_info, read_meta
from lpt.formats.ir.operations import attributes, check_unknown_type
from lpt.formats.ir.ports import parse_dimensions, parse_shape, split_names
from lpt.formats.ir.wiring import Port, layers_in_order
from lpt.formats.limits import check_shape
from lpt.formats.packing import byte_count
from lpt.formats.spelling import element_type, known_op, known_type, opaque_op
from lpt.formats.weights import WeightsFile, identity
from lpt.graph import DYNAMIC, Constant, Graph, Node, Opaque, Shape, Tensor, Value
from lpt.graph.types import TYPES, UNKNOWN_TYPE, compatible, format_shape
from lpt.ops import OPS, cause_of, fold, make_node

_NO_DATA = Element("data")


def read(path: Path) -> Graph:
    net = xml_tree.parse(read_whole(path, b"<layer ", b"<"))
    layers = layers_in_order(net)
    found = (file for suffix in (".bin", ".BIN") if (file := path.with_suffix(suffix)).is_file())
    weights = next(map(WeightsFile, found), None)
    reader = _Reader(weights, is_legacy=net.get("version") == "10")
    for number, name, layer, feeds in layers:
        try:
            reader.add(number, name, layer, feeds)
        except ModelError as error:
            raise ModelError(f"layer {name!r} ({layer.get('type')}): {error}") from None
    info = read_info(net)
    info["sources"] = (weights.path,) if weights else ()
    if reader.unread:
        info["unread_constants"] = tuple(reader.unread)
    return Graph(reader.nodes + reader.results, info)


class _Reader:
    def __init__(self, weights: WeightsFile | None, is_legacy: bool) -> None:
        self.weights, self.is_legacy = weights, is_legacy
        self.layer_names: dict[Tensor, str] = {}
        self.nodes: list[Node] = []
        self.results: list[Node] = []
        self.unread: dict[Tensor, None] = {}
        self.tensors: dict[Port, Tensor] = {}
        self.labels: dict[Tensor, tuple[str, ...]] = {}
        """What an output that reads the tensor may be called."""
        self.parameters: set[Tensor] = set()
        self.output_names = Names()
        self.alike: dict[object, Node] = {}
        self.edited = False

    def add(self, number: str, name: str, layer: Element, feeds: dict[str, Port]) -> None:
        if not (spelling := layer.get("type")):
            raise ModelError("it has no type")
        if (op := known_op(spelling)) is None:
            check_unknown_type(spelling, layer.get("version", "opset1"))
        if (data := layer.find("data")) is None:
            data = _NO_DATA
        ports = _ports(layer, "output")
        meta = read_meta(layer)
        if op == "Constant" and known_type(data.get("element_type", "f32")):
            constant = self._constant(name, data, _only(ports), meta)
            self.tensors[number, ports[0].get("id", "")] = constant
            self.unread[constant] = None
            return
        inputs = self._inputs(layer, feeds)
        if op == "Result":
            self._result(name, layer, inputs, meta)
            return
        stated = tuple(map(_value, ports))
        node = Node(name, op or spelling, inputs, stated, {}, meta, None, layer.get("version"))
        if op == "Parameter":
            node = self._parameter(node, data, _only(ports))
        elif not (op in OPS and self._model(node, data)):
            node = self._opaque(node, layer, data)
        for index, value in enumerate(node.outputs):
            self.tensors[number, ports[index].get("id", "")] = value
            self.layer_names[value] = f"{name}.{index}" if len(ports) > 1 else name
            self.labels[value] = value.names or (self.layer_names[value],)
        self.nodes.append(node)

    def _inputs(self, layer: Element, feeds: dict[str, Port]) -> tuple[Tensor, ...]:
        inputs, unused = [], feeds.copy()
        for port in _ports(layer, "input"):
            source = unused.pop(number := port.get("id", ""), None)
            if source is None:
                raise ModelError(f"no edge leads to its input port {number}")
            if (tensor := self.tensors.get(source)) is None:
                raise ModelError(f"it reads port {source[1]} of layer {source[0]}: no such output")
            self.unread.pop(tensor, None)
            inputs.append(tensor)
        if unused:
            raise ModelError(f"an edge leads to its port {next(iter(unused))}: no such input")
        return tuple(inputs)

    def _constant(self, name: str, data: Element, port: Element, meta: Any) -> Constant:
        kind, shape = _declared(data, port)
        if shape is None or DYNAMIC in shape or kind not in TYPES:
            raise ModelError("a constant cannot have a dynamic type or shape")
        if (size := whole_number(data, "size")) < byte_count(kind, shape):
            raise ModelError(f"{size:,} bytes cannot hold {kind} of shape {format_shape(shape)}")
        constant = self._stored(kind, shape, whole_number(data, "offset"), name, meta)
        self.labels[constant] = split_names(port.get("names")) or (name,)
        return constant

    def _stored(
        self, kind: str, shape: tuple[int, ...], offset: int, name: str | None, meta: Any
    ) -> Constant:
        if self.weights is None:
            return Constant(kind, shape, None, (), name, meta)
        return self.weights.constant(kind, shape, offset, name, meta)

    def _parameter(self, node: Node, data: Element, port: Element) -> Node:
        if node.inputs:
            raise ModelError("a Parameter takes no inputs")
        value = node.output
        if data.get("element_type") == "string":  # Only opaque nodes can read text.
            data.set("element_type", UNKNOWN_TYPE)
            node.meta = {**(node.meta or {}), "element_type": "string"}
        value.type, shape = _declared(data, port)
        self.edited |= shape is not None and shape != value.shape
        value.shape = shape
        if shape is not None and ".." in data.get("shape", ""):
            node.meta = {**(node.meta or {}), "bounds": data.get("shape")}
        self.parameters.add(value)
        return node

    def _result(self, name: str, layer: Element, inputs: tuple[Tensor, ...], meta: Any) -> None:
        """Of several names OpenVINO shows the first in the alphabet; of none, the layer's."""
        if len(inputs) != 1:
            raise ModelError(f"takes 1 input, not {len(inputs)}")
        names = split_names(layer.get("output_names")) or self.labels[inputs[0]]
        (tensor,), unique = inputs, self.output_names.unique(min(names))
        if unique != min(names):
            meta = {**(meta or {}), "shared_name": min(names)}
        if self.is_legacy and isinstance(tensor, Value):
            # In version 10 the layer's name is the output's too. A rewrite must not take it away.
            tensor.names = tuple(dict.fromkeys((*tensor.names, self.layer_names[tensor])))
        self.results.append(result(name, unique, tensor, meta))

    def _model(self, node: Node, data: Element) -> bool:
        """Complete a node of an operation that lptviz knows, unless this form of it is unknown."""
        definition = OPS[node.op]
        attrs = attributes(
            node.op, node.version or "opset1", tuple(data.items()), len(node.outputs)
        )
        if attrs is None or not node.outputs:
            return False
        if _has_computed_arguments(node, attrs) and self._can_trust(node, attrs):
            node.attrs = {**definition.defaults, **attrs}
        else:
            inferred = self._inferred(node, attrs)
            if len(inferred.outputs) != len(node.outputs):
                return False
            node.attrs = inferred.attrs
            for value, found in zip(node.outputs, inferred.outputs, strict=True):
                if found.type != UNKNOWN_TYPE and node.op != "Convert":
                    value.type = found.type
                if found.shape != value.shape:
                    value.shape = self._merged(found.shape, value.shape)
            if node.op == "Convert":
                kind = known_type(data.get("destination_type", node.output.type))
                if kind not in TYPES:
                    return False
                node.output.type = kind
        fold(node)
        return True

    def _can_trust(self, node: Node, attrs: dict[str, Any]) -> bool:
        definition, inputs, first = OPS[node.op], node.inputs, node.outputs[0]
        least, most = definition.arity
        return (
            not (self.edited or definition.complete)
            and least <= len(inputs) <= most
            and len(node.outputs) == 1
            and all(key in attrs for key in definition.required)
            and inputs[0] not in self.parameters
            and inputs[0].type == first.type
            and bool(first.shape)
        )

    def _inferred(self, node: Node, attrs: dict[str, Any]) -> Node:
        inputs = node.inputs
        kinds = [(tensor.type, tensor.shape) for tensor in inputs]
        likeness: tuple[object, ...] = (node.op, *attrs.items(), *kinds)
        if OPS[node.op].indices:
            likeness += tuple([identity(x) for x in inputs if isinstance(x, Constant)])
        if (inferred := self.alike.get(likeness)) is None:
            try:
                inferred = make_node(node.name, node.op, inputs, attrs, version=node.version)
            except ModelError as error:
                raise ModelError(cause_of(error, node.name, node.op)) from None
            if not _has_computed_arguments(node, attrs) and node.op != "Range":
                self.alike[likeness] = inferred
        return inferred

    def _merged(self, inferred: Shape, stated: Shape) -> Shape:
        """A port without dimensions is a scalar or has a dynamic rank, and does not say which."""
        if not stated:
            return inferred
        if not compatible(inferred, stated):
            self.edited = True
        if self.edited:
            return inferred
        return stated if inferred is None else tuple(map(max, inferred, stated))

    def _opaque(self, node: Node, layer: Element, data: Element) -> Node:
        def stored(offset: int, size: int) -> Constant:
            return self._stored("u8", check_shape((size,)), offset, None, None)

        body = read_body(layer, stored)
        for value in node.outputs:
            value.shape = value.shape or None
        op = "Const" if node.op == "Constant" else opaque_op(node.op, "ir")
        return node.replace(op=op, attrs=dict(data.attrib), opaque=Opaque("ir", body))


def _has_computed_arguments(node: Node, attrs: dict[str, Any]) -> bool:
    """Whether its shape may depend on the values that other nodes give it."""
    definition = OPS[node.op]
    if not definition.indices:
        return False
    indices = definition.index_inputs(len(node.inputs), {**definition.defaults, **attrs})
    return any(type(tensor) is Value for tensor in node.inputs[0 not in indices :])


def _ports(layer: Element, side: str) -> list[Element]:
    holder = layer.find(side)
    return [] if holder is None else holder.findall("port")


def _only(ports: list[Element]) -> Element:
    if len(ports) != 1:
        raise ModelError(f"has one output, not {len(ports)}")
    return ports[0]


def _dimensions(port: Element) -> tuple[int, ...]:
    return parse_dimensions(tuple([dim.text for dim in port.findall("dim")]))


def _value(port: Element) -> Value:
    kind = known_type(port.get("precision", "")) or UNKNOWN_TYPE
    return Value(kind, _dimensions(port), None, split_names(port.get("names")))


def _declared(data: Element, port: Element) -> tuple[str, Shape]:
    """The type and shape of a Parameter or a Const."""
    shape = data.get("shape")
    kind = element_type(data.get("element_type") or port.get("precision", ""))
    return kind, _dimensions(port) if shape is None else parse_shape(shape)
