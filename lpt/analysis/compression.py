"""Which layers read a model's compressed weights as they are, and which expand them."""

from __future__ import annotations

from typing import NamedTuple

from lpt.analysis.causes import Diagnosis
from lpt.analysis.verdicts import Layer
from lpt.formats import expanded
from lpt.graph import Graph, Tensor
from lpt.graph.types import SMALL_FLOATS, is_code

_ON_THE_WAY = (
    *("Convert", "Subtract", "Multiply", "DequantizeLinear"),
    *("Reshape", "Transpose", "Squeeze", "Unsqueeze", "Concat", "Split", "Gather"),
)


class Group(NamedTuple):
    layers: list[Layer]
    types: list[str]
    """Those that their weights are stored in."""


class Compression(NamedTuple):
    kept: Group
    """The layers whose kernel reads the weights as they are stored."""
    expanded: Group
    """Those whose weights the runtime turns into floats first."""
    fused_attention: list[Layer]


def compression(diagnosis: Diagnosis) -> Compression:
    """Empty for a model with an int8 layer, of which the causes tell each layer's fate."""
    found = Compression(Group([], []), Group([], []), [])
    if diagnosis.coverage.int8:
        return found
    graph = diagnosis.rewriter.original
    graph = expanded(graph) if any(node.composite for node in graph) else graph
    for layer in diagnosis.layers:
        group, stored = (
            found.kept,
            layer.input_types[1] if layer.verdict == "weights-only" else None,
        )
        if layer.obstacle and layer.obstacle.condition.code == "fused-attention":
            found.fused_attention.append(layer)
        elif layer.verdict == "float" and (node := graph.get(layer.node)):
            types = (stored_type(graph, each) for each in node.inputs if each.constant)
            group, stored = found.expanded, next(filter(None, types), None)
        if stored:
            group.layers.append(layer)
            group.types.extend({stored}.difference(group.types))
    return found


def stored_type(graph: Graph, constant: Tensor) -> str | None:
    """The narrow type from which a constant is restored, if there is one."""
    while not (is_code(constant.type) or constant.type in SMALL_FLOATS):
        node = graph.producer(constant)
        if node is None or node.op not in _ON_THE_WAY:
            return None
        constant = node.inputs[0]
    return constant.type
