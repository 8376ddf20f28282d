"""Nodes that `lpt` keeps without knowing what they compute."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from lpt.formats.onnx.messages import Operation, operations, proto
from lpt.formats.onnx.tensors import declared
from lpt.graph import Node, Opaque, Shape, Tensor, Value
from lpt.graph.types import UNKNOWN_TYPE
from lpt.ops import OPS

_MAT_MULS = ("MatMul", "Gemm", "MatMulInteger", "QLinearMatMul", "QGemm", "MatMulNBits")
_FUSED_MAT_MULS = ("FusedMatMul", "FusedGemm", "DynamicQuantizeMatMul", "MatMulIntegerToFloat")
_OTHER_MAT_MULS = ("MatMulBnb4", "MatMulInteger16", "GemmFloat8", "GemmFastGelu", "GroupedMatMul")
_CONVOLUTIONS = ("Conv", "ConvInteger", "QLinearConv", "FusedConv", "NhwcConv", "NhwcFusedConv")
_LAYERS = {
    **dict.fromkeys((*_MAT_MULS, *_FUSED_MAT_MULS, *_OTHER_MAT_MULS), "MatMul"),
    **dict.fromkeys(_CONVOLUTIONS, "Convolution"),
    "ConvTranspose": "ConvolutionBackpropData",
}


def _bodies(holder: Operation) -> Iterator[tuple[proto.GraphProto, list[Operation]]]:
    """The subgraphs inside `holder`, outer ones first, with their nodes."""
    holders = [holder]
    for outer in holders:
        for body in outer.attrs.values():
            if isinstance(body, proto.GraphProto):
                inside = operations(body.node)
                holders += inside
                yield body, inside


def with_captures(operation: Operation) -> Operation:
    """Add to its inputs the outer values that its bodies read, so that no reader is hidden."""
    if proto.GraphProto not in map(type, operation.attrs.values()):
        return operation
    read: list[str] = []
    defined = {"", *operation.inputs}
    for body, inside in _bodies(operation):
        defined.update(str(info.name) for info in body.input)
        defined.update(str(tensor.name) for tensor in body.initializer)
        defined.update(str(tensor.values.name) for tensor in body.sparse_initializer)
        defined.update(name for inner in inside for name in inner.outputs)
        read += [name for inner in inside for name in inner.inputs]
        read += [str(info.name) for info in body.output]
    captured = [name for name in dict.fromkeys(read) if name not in defined]
    return operation._replace(inputs=operation.inputs + captured)


def opaque_node(operation: Operation, inputs: Sequence[Tensor | None], reason: str) -> Node:
    """Its body says why it is opaque, and which `layers` it is or hides, by name and operation."""
    bodies = list(_bodies(operation))
    hidden = [operation, *[inner for _, inside in bodies for inner in inside]]
    body: dict[str, Any] = {
        "domain": operation.domain,
        "op": operation.op,
        "reason": reason,
        "inputs": operation.inputs,
        "layers": [[inner.name, op] for inner in hidden if (op := _layer(inner))],
    }
    attrs = {name: _shown(value) for name, value in operation.attrs.items()}
    types: list[tuple[str, Shape]] = [(UNKNOWN_TYPE, None)] * len(operation.outputs)
    if operation.kind == "If":
        types = _common_to_branches([body for body, _ in bodies[:2]], types)
    # No rule may take it for the operation of `lpt` that has the same name.
    known = operation.kind in OPS or operation.kind in ("Parameter", "Result", "Constant")
    return Node(
        operation.name,
        f"onnx.{operation.op}" if known else operation.kind,
        tuple(tensor for tensor in inputs if tensor is not None),
        tuple(Value(*stated) for stated in types),
        attrs,
        opaque=Opaque("onnx", body),
    )


def _layer(operation: Operation) -> str | None:
    if operation.op.endswith("Attention"):
        return "ScaledDotProductAttention"
    return _LAYERS.get(operation.op)


def _common_to_branches(
    branches: list[proto.GraphProto], unknown: list[tuple[str, Shape]]
) -> list[tuple[str, Shape]]:
    stated = [[declared(info) for info in branch.output] for branch in branches]
    if [len(outputs) for outputs in stated] != [len(unknown)] * 2:
        return unknown
    return [(a[0], a[1] if a == b else None) for a, b in zip(*stated, strict=True)]


def _shown(value: Any) -> Any:
    """An attribute as JSON data."""
    if type(value) is tuple:
        return tuple(map(_shown, value))
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, int | float | str):
        return value
    return "a subgraph" if isinstance(value, proto.GraphProto) else "not read"
