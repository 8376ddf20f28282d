"""The fields of `onnx.proto` that the reader uses."""

from __future__ import annotations

from typing import Any, NamedTuple

from lpt.errors import ModelError
from lpt.formats.limits import check_node_count
from lpt.formats.onnx.wire import Kind, Message, Schema, decode

_INTEGER, _TEXT, _FLOATS, _PLACE = Kind
_ONE, _MANY = False, True

_ENTRY: Schema = {1: ("key", _TEXT, _ONE), 2: ("value", _TEXT, _ONE)}
_OPSET: Schema = {1: ("domain", _TEXT, _ONE), 2: ("version", _INTEGER, _ONE)}
_TENSOR: Schema = {
    1: ("dims", _INTEGER, _MANY),
    2: ("data_type", _INTEGER, _ONE),
    4: ("float_data", _PLACE, _MANY),
    5: ("integer_data", _PLACE, _MANY),
    7: ("integer_data", _PLACE, _MANY),
    8: ("name", _TEXT, _ONE),
    9: ("raw_data", _PLACE, _ONE),
    10: ("float_data", _PLACE, _MANY),
    11: ("integer_data", _PLACE, _MANY),
    13: ("external_data", _ENTRY, _MANY),
    14: ("data_location", _INTEGER, _ONE),
}
_SPARSE_TENSOR: Schema = {
    1: ("values", _TENSOR, _ONE),
    2: ("indices", _TENSOR, _ONE),
    3: ("dims", _INTEGER, _MANY),
}
_SHAPE: Schema = {1: ("dim", {1: ("dim_value", _INTEGER, _ONE)}, _MANY)}
_TENSOR_TYPE: Schema = {1: ("elem_type", _INTEGER, _ONE), 2: ("shape", _SHAPE, _ONE)}
VALUE_INFO: Schema = {
    1: ("name", _TEXT, _ONE),
    2: ("type", {1: ("tensor_type", _TENSOR_TYPE, _ONE)}, _ONE),
}
_ATTRIBUTE: Schema = {
    1: ("name", _TEXT, _ONE),
    2: ("f", _FLOATS, _MANY),
    3: ("i", _INTEGER, _ONE),
    4: ("s", _TEXT, _ONE),
    5: ("t", _TENSOR, _ONE),
    6: ("g", _PLACE, _ONE),  # Decoded on demand, so that no file can make `decode` recurse deeply.
    7: ("floats", _FLOATS, _MANY),
    8: ("ints", _INTEGER, _MANY),
    9: ("strings", _TEXT, _MANY),
    20: ("type", _INTEGER, _ONE),
    21: ("ref_attr_name", _TEXT, _ONE),
    22: ("sparse_tensor", _SPARSE_TENSOR, _ONE),
}
_NODE: Schema = {
    1: ("input", _TEXT, _MANY),
    2: ("output", _TEXT, _MANY),
    3: ("name", _TEXT, _ONE),
    4: ("op_type", _TEXT, _ONE),
    5: ("attribute", _ATTRIBUTE, _MANY),
    7: ("domain", _TEXT, _ONE),
    8: ("overload", _TEXT, _ONE),
}
GRAPH: Schema = {
    1: ("node", _PLACE, _MANY),  # Counted before they are decoded.
    5: ("initializer", _TENSOR, _MANY),
    11: ("input", VALUE_INFO, _MANY),
    12: ("output", VALUE_INFO, _MANY),
    13: ("value_info", _PLACE, _MANY),  # Needed only where inference has no answer.
    15: ("sparse_initializer", _SPARSE_TENSOR, _MANY),
}
_FUNCTION: Schema = {
    1: ("name", _TEXT, _ONE),
    4: ("input", _TEXT, _MANY),
    5: ("output", _TEXT, _MANY),
    7: ("node", _NODE, _MANY),
    9: ("opset_import", _OPSET, _MANY),
    10: ("domain", _TEXT, _ONE),
    11: ("attribute_proto", _ATTRIBUTE, _MANY),
    13: ("overload", _TEXT, _ONE),
}
MODEL: Schema = {
    1: ("ir_version", _INTEGER, _ONE),
    7: ("graph", GRAPH, _ONE),
    8: ("opset_import", _OPSET, _MANY),
    25: ("functions", _FUNCTION, _MANY),
}


class Reference(NamedTuple):
    """Inside a function: an attribute that takes its value from one of the caller's."""

    name: str


class Operation(NamedTuple):
    """A node of the file. An omitted input or output is an empty name."""

    name: str
    domain: str
    op: str
    inputs: list[str]
    outputs: list[str]
    attrs: dict[str, Any]
    """Numbers, text, tuples of them, tensors as messages, and subgraphs as places in the file."""
    overload: str = ""

    @property
    def kind(self) -> str:
        return f"{self.domain}.{self.op}" if self.domain else self.op


def domain_of(message: Message) -> str:
    domain: str = message.get("domain", "")
    return "" if domain == "ai.onnx" else domain


def operation(node: Message) -> Operation:
    outputs = node.get("output", [])
    op = node.get("op_type", "")
    name = node.get("name") or next(filter(None, outputs), op)
    if not op:
        raise ModelError(f"node {name or 'without a name'}: it has no operation")
    attrs = attributes(node["attribute"]) if "attribute" in node else {}
    inputs, overload = node.get("input", []), node.get("overload", "")
    return Operation(name, domain_of(node), op, inputs, outputs, attrs, overload)


def operations(data: memoryview, graph: Message) -> list[Operation]:
    places = graph.get("node", ())
    check_node_count(len(places))
    return [operation(decode(data, place.start, place.stop, _NODE)) for place in places]


def attributes(messages: list[Message]) -> dict[str, Any]:
    return {message.get("name", ""): _value(message) for message in messages}


_OMITTED = {1: 0.0, 2: 0, 3: "", 6: (), 7: (), 8: ()}
"""By attribute type: the value that a writer may leave out."""


def _value(attribute: Message) -> Any:
    for field in ("i", "s", "t", "sparse_tensor"):
        if field in attribute:
            return attribute[field]
    if listed := attribute.get("ints") or attribute.get("floats") or attribute.get("strings"):
        return tuple(listed)
    if attribute.get("f"):
        return attribute["f"][-1]
    if "g" in attribute:
        return attribute["g"]
    if "ref_attr_name" in attribute:
        return Reference(attribute["ref_attr_name"])
    return _OMITTED.get(attribute.get("type", 0))
