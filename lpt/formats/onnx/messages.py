"""The messages of an ONNX file, and its nodes as plain values.

Names pass through `str`, because protobuf gives bytes for one that is not valid UTF-8.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from lpt.errors import ModelError
from lpt.formats.limits import check_node_count
from lpt.formats.onnx.large_tensors import with_pointers
from lpt.formats.onnx.schema import proto
from lpt.formats.weights import WeightsFile

MAX_BYTES = 2**31 - 1


class Operation(NamedTuple):
    """A node of the file. An omitted input or output is an empty name."""

    name: str
    domain: str
    op: str
    inputs: list[str]
    outputs: list[str]
    attrs: Mapping[str, Any]
    """Numbers, text and tuples of them. Tensors and subgraphs stay messages."""
    message: proto.NodeProto | None = None
    place: int = -1
    """The index, in the model's graph, of this node or of the call that it is inlined from."""
    split: Operation | None = None
    """The SplitToSequence that this SequenceAt is joined with."""

    @property
    def kind(self) -> str:
        return f"{self.domain}.{self.op}" if self.domain else self.op


def parse(file: WeightsFile) -> proto.ModelProto:
    if file.size > MAX_BYTES:
        raise ModelError("the file is over ONNX's limit of 2 GiB; save it with external data")
    try:
        model = proto.ModelProto.FromString(with_pointers(file.read(0, file.size)))
    except (DecodeError, UnicodeDecodeError):
        raise ModelError("the file is cut off, nested too deeply or not an ONNX model") from None
    if not model.HasField("graph"):
        raise ModelError("the file has no graph: it is cut off, or not an ONNX model")
    if not model.opset_import and model.ir_version >= 3:
        raise ModelError("the file names no operator set: it may be cut off")
    return model


def domain_of(message: proto.NodeProto | proto.FunctionProto | proto.OperatorSetIdProto) -> str:
    domain = str(message.domain)
    return "" if domain == "ai.onnx" else domain


def operations(nodes: Sequence[proto.NodeProto]) -> list[Operation]:
    check_node_count(len(nodes))
    return [operation_of(node, place) for place, node in enumerate(nodes)]


def operation_of(node: proto.NodeProto, place: int) -> Operation:
    inputs, outputs = list(map(str, node.input[:])), list(map(str, node.output[:]))
    op = str(node.op_type)
    name = str(node.name) or next(filter(None, outputs), op)
    if not op:
        raise ModelError(f"node {name!r} has no operation")
    attrs = {str(each.name): _value(each) for each in node.attribute[:]}
    return Operation(name, domain_of(node), op, inputs, outputs, attrs, node, place)


def nested(node: proto.NodeProto | None) -> Iterator[proto.GraphProto]:
    """The subgraphs of `node` at any depth, outer ones first."""
    holders = [node] if node else []
    for holder in holders:
        for attribute in holder.attribute:
            for body in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                holders += body.node
                yield body


def rename_in_subgraphs(node: proto.NodeProto, rename: Callable[[str], str]) -> None:
    """Change the names of tensors in place."""
    for body in nested(node):
        sparse = [tensor.values for tensor in body.sparse_initializer]
        for named in (*body.input, *body.output, *body.value_info):
            named.name = rename(named.name)
        for tensor in (*body.initializer, *sparse):
            tensor.name = rename(tensor.name)
        for inner in body.node:
            for names in inner.input, inner.output:
                names[:] = [rename(name) for name in names]


def _value(attribute: proto.AttributeProto) -> Any:
    match attribute.type:
        case attribute.INT:
            return attribute.i
        case attribute.INTS:
            return tuple(attribute.ints[:])
        case attribute.FLOAT:
            return attribute.f
        case attribute.FLOATS:
            return tuple(attribute.floats[:])
        case attribute.TENSOR:
            return attribute.t
        case attribute.STRING:
            return attribute.s.decode(errors="replace")
        case attribute.STRINGS:
            return tuple(text.decode(errors="replace") for text in attribute.strings)
        case attribute.GRAPH:
            return attribute.g
        case attribute.SPARSE_TENSOR:
            return attribute.sparse_tensor
    return None
