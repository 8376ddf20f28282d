"""Nodes that compute the same thing twice."""

from __future__ import annotations

from itertools import islice

import numpy as np

from lpt.graph import Node, Patch, Tensor
from lpt.graph.values import KEPT_ELEMENTS
from lpt.rules.draft import Draft
from lpt.rules.rule import Match, condition, rule

_COMPARED_READERS = 32
"""Of a value with more readers only so many are compared, so that the work stays linear."""


def _are_equal(one: Tensor, other: Tensor) -> bool:
    if one is other:
        return True
    first, second = one.constant, other.constant
    if not (first and second) or (first.type, first.shape) != (second.type, second.shape):
        return False
    return first.size <= KEPT_ELEMENTS and np.array_equal(first.array, second.array)


def twin_of(match: Match) -> Node | None:
    """A later node with the same operation and inputs."""
    graph, node = match.graph, match.node
    if node.output.constant:
        return None
    for other in islice(graph.readers(node.inputs[0]), _COMPARED_READERS):
        if other is node or other.op != node.op or other.output.type != node.output.type:
            continue
        is_same = (other.attrs, other.meta) == (node.attrs, node.meta) and all(
            map(_are_equal, node.inputs, other.inputs)
        )
        is_later = graph.position(node) < graph.position(other)
        if is_same and is_later and next(graph.readers(other.output), None):
            return other
    return None


@condition("no-twin", "no-rule", "a later node repeats it", "no later node repeats it")
def is_repeated(match: Match) -> bool:
    return twin_of(match) is not None


@rule(
    "merge-twins",
    at=("FakeQuantize", "Convert", "Subtract", "Multiply"),
    pattern=[is_repeated],
    stage="simplify",
)
def merge_twins(match: Match) -> Patch:
    """f(x) and f(x) are one value

    Some tools give each reader of a quantizer its own dequantization. As one again, the pair can
    change its type.
    """
    twin, draft = twin_of(match), Draft(match)
    assert twin
    draft.put(match.node.replace(), revisit=True)
    draft.redirect(twin.output, match.node.output)
    return draft.patch()
