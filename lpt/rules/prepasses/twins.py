"""Nodes that compute the same thing twice."""

from __future__ import annotations

from itertools import islice

from lpt.graph import Node, Patch, Tensor
from lpt.graph.values import KEPT_ELEMENTS
from lpt.rules.draft import WIDE, Draft
from lpt.rules.rule import Match, pattern


def _are_equal(one: Tensor, other: Tensor) -> bool:
    if one is other:
        return True
    first, second = one.constant, other.constant
    if not (first and second) or (first.type, first.shape) != (second.type, second.shape):
        return False
    return first.size <= KEPT_ELEMENTS and first.array.tobytes() == second.array.tobytes()


@pattern("no-twin", "is repeated by a later node")
def twin_of(match: Match) -> Node | None:
    """A later node with the same operation and inputs, unless either end is wide."""
    graph, node = match.graph, match.node
    if node.output.constant:
        return None
    consumers = list(islice(graph.consumers(node.inputs[0]), WIDE + 1))
    for other in consumers if len(consumers) <= WIDE else ():
        if other is node or other.op != node.op or other.output.type != node.output.type:
            continue
        is_same = (other.attrs, other.meta) == (node.attrs, node.meta) and all(
            map(_are_equal, node.inputs, other.inputs)
        )
        is_later = graph.position(node) < graph.position(other)
        if is_same and is_later:
            widths = [len(consumer.inputs) for consumer in graph.consumers(other.output)]
            if widths and max(widths) <= WIDE:
                return other
    return None


@twin_of.rule("merge-twins", at=("FakeQuantize", "Convert", "Subtract", "Multiply"))
def merge_twins(match: Match, twin: Node) -> Patch:
    """f(x) and f(x) are one value

    Some tools give each consumer of a quantizer its own dequantization. As one again, the pair can
    change its type.
    """
    draft = Draft(match)
    draft.put(match.node.replace(), requeue=True)
    draft.redirect(twin.output, match.node.output)
    return draft.patch()
