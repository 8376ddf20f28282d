"""Spelling a graph so that the stock OpenVINO runs it: no mixed types, and no overrides."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from lpt.errors import ModelError
from lpt.formats.building import check_stated
from lpt.formats.lowering import LOWERED, Expansion, lower
from lpt.graph import Node
from lpt.graph.types import FLOATS, INTEGERS, TYPES, UNKNOWN_TYPE
from lpt.ops import OPS, make_node
from lpt.ops.inference import promote
from lpt.ops.layers import LAYERS

_AS_THEY_ARE = {"Parameter", "Result", "Convert", "ConvertLike"}
_OWN_TYPE = {
    "Select": (0,),
    "Interpolate": (1, 2, 3),
    "GridSample": (1,),
    "NonMaxSuppression": (3, 4, 5),
    "Range": (0, 1, 2),
    "ScaledDotProductAttention": (3,),
}
"""Inputs, beside shapes and indices, that need not have the type of the data."""
_FRACTIONAL = {"AvgPool", "AdaptiveAvgPool", "Interpolate", "GridSample"}
"""Their integer results are rounded, which OpenVINO's kernels do each in their own way."""

_WIDENED = {*LAYERS, "Einsum", "ReduceMean", "ReduceL2"}


def legalized_nodes(node: Node, unique: Callable[[str], str]) -> Iterator[Node]:
    if node.opaque:
        if node.opaque.format == "onnx" or (node.opaque.format == "json" and not node.version):
            raise ModelError(
                f"lptviz does not know the operation {node.op}, "
                "so it can save it as .json but not as IR"
            )
        yield node
    elif node.op in _AS_THEY_ARE:
        yield node
    else:
        for part in lower(node, unique) if node.op in LOWERED else (node,):
            yield from (part,) if part.op in _AS_THEY_ARE else _in_one_type(part, unique)


def _in_one_type(node: Node, unique: Callable[[str], str]) -> list[Node]:
    types = _input_types(node)
    new = Expansion(node, unique)
    inputs = [new.convert(tensor, kind) for tensor, kind in zip(node.inputs, types, strict=True)]
    attrs = node.attrs
    if node.op == "Clamp" and types[0] in INTEGERS:
        # The CPU would round a fractional bound, where the specification moves it inwards.
        top = float(np.floor(attrs["max"]))
        attrs = {"min": min(float(np.ceil(attrs["min"])), top), "max": top}
    main = make_node(node.name, node.op, inputs, attrs, meta=node.meta, version=node.version)
    new.nodes.append(main)
    results = []
    for value, own in zip(main.outputs, node.outputs, strict=False):
        check_stated(own.shape, value.shape)
        value.shape = own.shape
        if UNKNOWN_TYPE in (value.type, own.type):
            value.type = own.type
        results.append(new.cast(value, own.type))
    return new.finish(*results)


def _input_types(node: Node) -> list[str]:
    types = [tensor.type for tensor in node.inputs]
    indices = OPS[node.op].index_inputs(len(types), node.attrs)
    own = _OWN_TYPE.get(node.op, ())
    data = [index for index in range(len(types)) if index not in (*indices, *own)]
    if data and all(types[index] != UNKNOWN_TYPE for index in data):
        working = _working_type(node, promote([node.inputs[index] for index in data]))
        for index in data:
            types[index] = working
    for index, kind in enumerate(types):
        if index in indices and index not in own and kind in FLOATS:
            types[index] = "i64"
    if node.op == "Select":
        types[0] = "boolean"
    return types


def _working_type(node: Node, given: str) -> str:
    """The type in which OpenVINO computes from data of type `given` what lptviz does."""
    if node.op.startswith(("Logical", "ReduceLogical")):
        return "boolean"
    wanted = node.output.type
    natural = make_node(node.name, node.op, node.inputs, node.attrs).output.type
    overridden = wanted not in (natural, UNKNOWN_TYPE)
    if given == "f64" or (overridden and wanted == "f64"):
        return "f64"
    if given in FLOATS:
        # Half precision would round before the override does.
        return "f32" if overridden else given
    if wanted in FLOATS or natural in FLOATS or node.op in _FRACTIONAL:
        return "f32"
    narrow = given in INTEGERS and TYPES[given].bits < 32
    return "i32" if narrow and (overridden or node.op in _WIDENED) else given
