"""A model without its quantizers, as the float model to time it against."""

from __future__ import annotations

import numpy as np

from lpt.analysis.fixes.editor import refitted
from lpt.formats.building import Names
from lpt.graph import Constant, Graph, Node, Tensor
from lpt.graph.types import FLOATS, is_code
from lpt.ops import expansion, having
from lpt.ops.layers import LAYERS

_QUANTIZERS = having("quantizes") - {"DequantizeLinear"}
_ON_CODES = ("Convert", "Subtract", "Clamp")
"""These belong to a quantizer where they read its codes, as does the Multiply that ends it."""
_DEQUANTIZERS = ("DequantizeLinear", "Multiply")


def unquantized(graph: Graph) -> Graph:
    """Weights become floats, and activations go past their quantizers. A quantizer that also
    served as a Relu is not made up for, so the result is fit for timing only.
    """
    swapped: dict[Tensor, Tensor] = {}
    codes: set[Tensor] = set()
    """The tensors that held codes, and whose stand-ins hold the real values."""
    nodes: list[Node] = []
    names = Names(node.name for node in graph)

    def add(node: Node) -> None:
        if node.outputs and all(each.constant and each.type in FLOATS for each in node.outputs):
            return
        inputs = [swapped.get(each) or _stored(each) for each in node.inputs]
        at = next((at for at, each in enumerate(node.inputs) if each in codes), None)
        op = "" if node.opaque else node.op
        if op in _QUANTIZERS and not node.output.constant:
            stand_ins = inputs[0], Constant.of(1, inputs[0].type), Constant.of(0, "u8")
            swapped.update(zip(node.outputs, stand_ins, strict=False))
            if _gives_codes(graph, node):
                codes.add(node.output)
        elif at is not None and op in (*_ON_CODES, *_DEQUANTIZERS):
            swapped[node.output] = inputs[at]
            if op in _ON_CODES:
                codes.add(node.output)
        else:
            if at is not None and op in LAYERS and (weights := inputs[1].constant):
                real = inputs[0].type
                inputs[1] = Constant.of(weights.array.astype(np.float32), real)
            nodes.append(refitted(node, inputs))
            swapped.update(zip(node.outputs, nodes[-1].outputs, strict=True))
            if at is not None:
                codes.update(each for each in node.outputs if each.type == node.inputs[at].type)
                codes.difference_update(node.outputs if op in LAYERS else ())

    for node in graph:
        parts, results = expansion(node)
        reads_codes = not codes.isdisjoint(node.inputs)
        telling = (
            (*_QUANTIZERS, *_ON_CODES, *_DEQUANTIZERS, *LAYERS) if reads_codes else _QUANTIZERS
        )
        if not node.composite or (parts and not any(part.op in telling for part in parts)):
            add(node)
            continue
        for part in parts:
            add(part if part.name == node.name else part.replace(name=names.unique(part.name)))
        for output, tensor in zip(node.outputs, results, strict=False):
            swapped[output] = swapped.get(tensor) or _stored(tensor)
            if tensor in codes:
                codes.add(output)
    return Graph(nodes, graph.info)


def _stored(tensor: Tensor) -> Tensor:
    return tensor.constant if tensor.constant and tensor.type in FLOATS else tensor


def _gives_codes(graph: Graph, quantizer: Node) -> bool:
    if quantizer.op in ("QuantizeLinear", "DynamicQuantizeLinear") or is_code(
        quantizer.output.type
    ):
        return True
    after = graph.sole_consumer(quantizer.output)
    return bool(after and after.op == "Convert" and is_code(after.output.type))
