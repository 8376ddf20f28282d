"""What OpenVINO makes of operations between the codes of weights and their dequantization."""

from __future__ import annotations

from typing import NamedTuple

from lpt.graph import Graph, Node, Tensor
from lpt.graph.types import INTEGERS
from lpt.rules import Finding, Match, condition
from lpt.rules.main.operands import Operand

_CLIPS = ("Clamp", "Maximum", "Minimum")
_NOT_FOLDED = (*_CLIPS, "Multiply", "Abs", "Negative")
"""Other operations on stored 8-bit codes become one constant before LPT."""


class CodePath(NamedTuple):
    """The way of constant codes from their quantizer, or from the file, to a dequantization."""

    quantizer: Node | None
    nodes: list[Node]
    """Those on the way that LPT still finds there."""

    @classmethod
    def to(cls, graph: Graph, codes: Tensor) -> CodePath:
        nodes = []
        node = graph.producer(codes) if codes.constant and codes.type in INTEGERS else None
        while node and node.inputs and node.op != "FakeQuantize":
            nodes.append(node)
            node = graph.producer(node.inputs[0])
        if node is None or node.op != "FakeQuantize":
            return cls(None, [each for each in nodes if each.op in _NOT_FOLDED])
        is_idle = node.output.shape == codes.shape and all(
            each.op in ("Convert", "Reshape") and each.output.type == codes.type for each in nodes
        )
        is_converted = nodes and nodes[-1].op == "Convert"
        return cls(node, [] if is_idle else nodes[:-1] if is_converted else nodes)


def _meets_none(match: Match, ops: tuple[str, ...] | None = None) -> Finding:
    path = CodePath.to(match.graph, Operand.of(match, 1).dequantization.data)
    found = {node.origin[0]: node.name for node in path.nodes if ops is None or node.op in ops}
    values = {"by": " and ".join(found)} if found else {}
    return Finding(not found, values, 1, tuple(found.values()))


@condition(
    "clipped-weights",
    "target",
    "the weights' codes are not clipped",
    "OpenVINO makes a convolution's weights float if their codes are clipped",
)
def weights_not_clipped(match: Match) -> Finding:
    return _meets_none(match, _CLIPS)


@condition(
    "computed-weights",
    "target",
    "the weights' codes are stored, or straight from a quantizer",
    "OpenVINO makes a convolution's weights float if their codes are changed or rearranged",
)
def weights_not_computed(match: Match) -> Finding:
    return _meets_none(match)
