"""Nodes that `lpt` keeps without knowing what they compute."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import chain, islice, repeat
from typing import Any

from lpt.formats.onnx.messages import Operation, nested, operations
from lpt.formats.onnx.schema import proto
from lpt.formats.onnx.tensors import declared, element_type
from lpt.formats.spelling import opaque_op
from lpt.graph import DYNAMIC, Node, Opaque, Shape, Tensor, Value
from lpt.graph.types import UNKNOWN_TYPE

_MAT_MULS = ("MatMul", "Gemm", "MatMulInteger", "QLinearMatMul", "QGemm", "MatMulNBits")
_FUSED_MAT_MULS = ("FusedMatMul", "FusedGemm", "DynamicQuantizeMatMul", "MatMulIntegerToFloat")
_OTHER_MAT_MULS = ("MatMulBnb4", "MatMulInteger16", "GemmFloat8", "GemmFastGelu", "GroupedMatMul")
_CONVOLUTIONS = ("Conv", "ConvInteger", "QLinearConv", "FusedConv", "NhwcConv", "NhwcFusedConv")
_LAYERS = {
    **dict.fromkeys((*_MAT_MULS, *_FUSED_MAT_MULS, *_OTHER_MAT_MULS), "MatMul"),
    **dict.fromkeys(_CONVOLUTIONS, "Convolution"),
    "ConvTranspose": "ConvolutionBackpropData",
    "Einsum": "Einsum",
    **{name: f"{name}Sequence" for name in ("LSTM", "GRU", "RNN")},
    "DynamicQuantizeLSTM": "LSTMSequence",
}

_KEEP_SHAPE = {
    *("Bernoulli", "RandomNormalLike", "RandomUniformLike", "Dropout", "EyeLike"),
    *("BatchNormalization", "GroupNormalization", "InstanceNormalization", "LayerNormalization"),
    *("CumProd", "Hardmax", "LogSoftmax", "LRN", "ReverseSequence", "RotaryEmbedding", "Softmax"),
    *("ScatterElements", "ScatterND", "TensorScatter"),
}
_KEEP_RANK = {
    *("AveragePool", "GlobalLpPool", "LpPool", "MaxPool", "MaxRoiPool", "MaxUnpool"),
    *("CenterCropPad", "DFT", "GridSample", "Pad", "Resize", "RoiAlign", "Upsample"),
    *("Conv", "ConvTranspose", "DeformConv", "FusedConv"),
}
_RECURRENT = {"DynamicQuantizeLSTM", "GRU", "LSTM", "RNN"}
_UNKNOWN: tuple[str, Shape] = (UNKNOWN_TYPE, None)


def _bodies(holder: Operation) -> list[tuple[proto.GraphProto, list[Operation]]]:
    """The subgraphs inside `holder`, outer ones first, with their nodes."""
    return [(body, operations(body.node)) for body in nested(holder.message)]


def with_captures(operation: Operation) -> Operation:
    """Add to its inputs the outer values that its bodies read, so that no consumer is hidden."""
    if proto.GraphProto not in map(type, operation.attrs.values()):
        return operation
    return operation._replace(inputs=operation.inputs + captures(operation))


def captures(operation: Operation) -> list[str]:
    """The outer tensors that the subgraphs of `operation` read."""
    read: list[str] = []
    defined = {""}
    for body, inside in _bodies(operation):
        defined.update(str(info.name) for info in body.input)
        defined.update(str(tensor.name) for tensor in body.initializer)
        defined.update(str(tensor.values.name) for tensor in body.sparse_initializer)
        defined.update(name for inner in inside for name in inner.outputs)
        read += [name for inner in inside for name in inner.inputs]
        read += [str(info.name) for info in body.output]
    return [name for name in dict.fromkeys(read) if name not in defined]


def opaque_node(operation: Operation, inputs: Sequence[Tensor | None], reason: str) -> Node:
    """An opaque node. Its body says why, and which `layers` and `inner` operations it hides."""
    body: dict[str, Any] = {
        "domain": operation.domain,
        "op": operation.op,
        "reason": reason,
        "inputs": operation.inputs,
        "layers": layers_in(operation),
    }
    if inner := [each for _, inside in _bodies(operation) for each in inside]:
        body["inner"] = sorted({f"{each.domain or 'onnx'}.{each.op}" for each in inner})
    attrs = {name: _shown(value) for name, value in operation.attrs.items()}
    implied = _implied(operation, inputs, [body for body, _ in _bodies(operation)])
    outputs = [
        Value(*each) for each in islice(chain(implied, repeat(_UNKNOWN)), len(operation.outputs))
    ]
    return Node(
        operation.name,
        opaque_op(operation.kind, "onnx"),
        tuple(tensor for tensor in inputs if tensor is not None),
        tuple(outputs),
        attrs,
        opaque=Opaque("onnx", body),
    )


def layers_in(holder: Operation) -> list[list[str]]:
    """The name and operation of each layer that `holder` is or hides."""
    hidden = [holder, *[inner for _, inside in _bodies(holder) for inner in inside]]
    return [[inner.name, op] for inner in hidden if (op := _layer(inner))]


def _layer(operation: Operation) -> str | None:
    if operation.op.endswith("Attention"):
        return "ScaledDotProductAttention"
    return _LAYERS.get(operation.op)


def _implied(
    operation: Operation, inputs: Sequence[Tensor | None], bodies: list[proto.GraphProto]
) -> list[tuple[str, Shape]]:
    """What the specification tells of the first outputs, whatever the attributes are."""
    if operation.kind == "If" and len(bodies) >= 2:
        pairs = zip(*[map(declared, branch.output) for branch in bodies[:2]], strict=False)
        return [(a[0], a[1] if a == b else None) for a, b in pairs]
    if operation.domain not in ("", "com.microsoft") or not inputs or not (x := inputs[0]):
        return []
    code = operation.attrs.get("dtype")
    kind = element_type(code) if isinstance(code, int) else x.type
    if operation.op in _KEEP_SHAPE:
        return [(kind, x.shape)]
    if operation.op in _KEEP_RANK or operation.op == "Attention":
        return [(kind, x.shape and (DYNAMIC,) * len(x.shape))]
    if operation.op in _RECURRENT:
        return [(kind, (DYNAMIC,) * rank) for rank in (4, 3, 3)]
    return []


def _shown(value: Any) -> Any:
    """An attribute as JSON data."""
    if type(value) is tuple:
        return tuple(map(_shown, value))
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, int | float | str):
        return value
    return "a subgraph" if isinstance(value, proto.GraphProto) else "not read"
