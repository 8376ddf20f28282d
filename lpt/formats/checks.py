"""What no graph may hold, whichever file it comes from."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lpt.errors import ModelError
from lpt.formats.importing import expanded_nodes
from lpt.formats.limits import check_shape
from lpt.graph import Constant, Graph, Node, Shape, Tensor
from lpt.graph.types import FLOATS
from lpt.graph.values import KEPT_ELEMENTS

_WIDE = ("f16", "bf16", "f32", "f64")
_ROLES = {
    "FakeQuantize": ("input_low", "input_high", "output_low", "output_high"),
    "QuantizeLinear": ("scale", "zero point"),
    "DequantizeLinear": ("scale", "zero point"),
}


def check_graph(graph: Graph) -> None:
    nodes = list(expanded_nodes(graph))
    _check_shapes(nodes)
    if "onnx" in graph.info:
        # ONNX Runtime's quantizer writes these behind a mask of −∞, and runtimes load them.
        nodes = [node for node in nodes if not has_infinite_scale(node)]
    _check_scales(nodes)


def has_infinite_scale(node: Node) -> bool:
    """Whether it is a QuantizeLinear or DequantizeLinear whose one scale is +∞."""
    scale = node.inputs[1].constant if node.op in ("QuantizeLinear", "DequantizeLinear") else None
    return bool(scale and scale.known and scale.size == 1 and scale.array.item() == np.inf)


def _check_shapes(nodes: list[Node]) -> None:
    shapes: dict[Shape, Node] = {}
    for node in nodes:
        for value in node.outputs:
            shapes.setdefault(value.shape, node)
    for shape, node in shapes.items():
        try:
            check_shape(shape or ())
        except ModelError as error:
            raise ModelError(f"node {node.name!r}: {error}") from None


def _check_scales(nodes: list[Node]) -> None:
    """Other constants may be infinite, as an attention mask is. Large ones are left on disk."""
    found: dict[Constant, tuple[Node, str]] = {}
    for node, tensor, role in _scales(nodes):
        constant = tensor.constant
        if constant and constant.known and constant.type in FLOATS:
            found.setdefault(constant, (node, role))
    arrays = {constant: constant.array for constant in found if constant.size <= KEPT_ELEMENTS}
    if not arrays or np.isfinite(np.concatenate(list(arrays.values()), axis=None)).all():
        return
    for constant, array in arrays.items():
        if not np.isfinite(array).all():
            node, role = found[constant]
            value = array[~np.isfinite(array)].flat[0]
            raise ModelError(f"node {node.name!r}: its {role} holds {value}, and must be finite")


def _scales(nodes: list[Node]) -> Iterator[tuple[Node, Tensor, str]]:
    """The ranges, scales and zero points of the graph's quantizers and dequantizations."""
    codes: set[Tensor] = set()
    fills: set[Tensor] = set()
    for node in nodes:
        op, inputs = node.op, node.inputs
        if op in _ROLES:
            for tensor, role in zip(inputs[1:], _ROLES[op], strict=False):
                yield node, tensor, role
        elif op == "Broadcast":
            fills.add(node.output)
        elif op == "Multiply":
            for data, scale in inputs, inputs[::-1]:
                # A mask may be made of ones times infinity.
                is_fill = data in fills or (data.constant and data.type in _WIDE)
                if scale not in codes and (data in codes or not is_fill):
                    yield node, scale, "scale"
        elif op in ("Convert", "Subtract") and (inputs[0] in codes or inputs[0].type not in _WIDE):
            codes.add(node.output)
            yield from ((node, zero, "zero point") for zero in inputs[1:] if zero not in codes)
