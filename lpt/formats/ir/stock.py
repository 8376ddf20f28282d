"""Spelling a graph so that the stock OpenVINO runs it: no mixed types, and no overrides."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from lpt.errors import ModelError
from lpt.formats.lowering import LOWERED, Expansion, lower
from lpt.graph import Node, Tensor
from lpt.graph.types import FLOATS, INTEGERS, TYPES, UNKNOWN_TYPE
from lpt.ops import OPS, make_node
from lpt.ops.inference import promote

_AS_THEY_ARE = {"Parameter", "Result", "Convert", "ConvertLike"}
_OWN_TYPE = {
    "Select": (0,),
    "Interpolate": (1, 2, 3),
    "GridSample": (1,),
    "Range": (0, 1, 2),
    "ScaledDotProductAttention": (3,),
}
"""Inputs, beside shapes and indices, that need not have the type of the data."""
_FRACTIONAL = {"AvgPool", "AdaptiveAvgPool", "Interpolate", "ReduceMean", "ReduceL2", "GridSample"}
"""Their integer results are rounded, which OpenVINO's kernels do each in their own way."""
_SUMMING = {
    "Convolution",
    "GroupConvolution",
    "ConvolutionBackpropData",
    "GroupConvolutionBackpropData",
    "MatMul",
    "Einsum",
}


def stock_nodes(node: Node, unique: Callable[[str], str]) -> Iterator[Node]:
    if node.opaque:
        if node.opaque.format == "onnx" or (node.opaque.format == "json" and not node.version):
            raise ModelError(
                f"node {node.name!r}: lptviz does not know the operation {node.op}, "
                "so it can save it as .json but not as IR"
            )
        yield node
    elif node.op in _AS_THEY_ARE:
        yield node
    else:
        for part in lower(node, unique) if node.op in LOWERED else (node,):
            yield from (part,) if part.op in _AS_THEY_ARE else _in_one_type(part, unique)


def _in_one_type(node: Node, unique: Callable[[str], str]) -> list[Node]:
    new = Expansion(node, unique)
    indices = OPS[node.op].index_inputs(len(node.inputs), node.attrs)
    apart = (*indices, *_OWN_TYPE.get(node.op, ()))
    data = [tensor for index, tensor in enumerate(node.inputs) if index not in apart]
    working = _working_type(node, data)
    inputs = []
    for index, tensor in enumerate(node.inputs):
        if index in indices and tensor.type in FLOATS:
            tensor = new.convert(tensor, "i64")
        elif node.op == "Select" and index == 0:
            tensor = new.convert(tensor, "boolean")
        elif index not in apart and working:
            tensor = new.convert(tensor, working)
        inputs.append(tensor)
    main = make_node(node.name, node.op, inputs, node.attrs, version=node.version)
    natural = main.outputs[: len(node.outputs)]
    for value, own in zip(natural, node.outputs, strict=True):
        value.shape = own.shape
        if UNKNOWN_TYPE in (value.type, own.type):
            value.type = own.type
    new.nodes.append(main.replace(meta=node.meta, outputs=natural))
    return new.finish(
        *[new.cast(v, own.type) for v, own in zip(natural, node.outputs, strict=True)]
    )


def _working_type(node: Node, data: list[Tensor]) -> str | None:
    """The type in which OpenVINO computes what lptviz does; `None` if any will do."""
    if not data or any(tensor.type == UNKNOWN_TYPE for tensor in data):
        return None
    if node.op in ("ShapeOf", "NonZero"):
        return None
    if node.op.startswith(("Logical", "ReduceLogical")):
        return "boolean"
    given, wanted = promote(data), node.output.type
    if given in FLOATS:
        # Half precision would round before the override does.
        exact = wanted in (given, "boolean", UNKNOWN_TYPE) or given in ("f32", "f64")
        return given if exact else "f32"
    if wanted in FLOATS:
        return "f64" if wanted == "f64" else "f32"
    natural = make_node(node.name, node.op, node.inputs, node.attrs).output.type
    if node.op in _FRACTIONAL or natural in FLOATS:
        return "f32"
    if given in INTEGERS and TYPES[given].bits < 32:
        if node.op in _SUMMING or wanted not in (given, "boolean"):
            return "i32"
    return given
