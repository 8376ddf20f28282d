"""Moving a Transpose downstream, in the hope that it meets another or a MatMul."""

from __future__ import annotations

import numpy as np

from lpt.graph import Constant, Node, Patch, Tensor
from lpt.graph.types import FLOATS
from lpt.rules.algebra.constants import with_rank
from lpt.rules.draft import Draft
from lpt.rules.prepasses.rearranging import order_of
from lpt.rules.rule import Match, condition, rule


def _transpose_before(match: Match) -> Node | None:
    node = match.node
    source = match.graph.producer(node.inputs[0])
    if not source or source.op != "Transpose" or node.output.constant or not order_of(source):
        return None
    is_plain = source.inputs[0].type == source.output.type
    return source if is_plain and source.output.shape == node.output.shape else None


def _swap(match: Match, constants: list[Tensor]) -> Patch:
    node, draft = match.node, Draft(match)
    transpose = match.graph.source(node.inputs[0])
    data, order = transpose.inputs
    moved = draft.add(
        node.op, [data, *constants], node.attrs, name=node.name, type=node.output.type, like=node
    )
    is_shared = match.graph.sole_consumer(transpose.output) is None
    name = draft.name("transpose") if is_shared else transpose.name
    draft.add(
        "Transpose", [moved, order], name=name, output=node.output, like=transpose, requeue=True
    )
    return draft.patch()


@condition(
    "no-transpose",
    "no-rule",
    "alone reads a Transpose",
    "it is not the only consumer of a Transpose",
)
def alone_reads_transpose(match: Match) -> bool:
    transpose = _transpose_before(match)
    return bool(transpose and match.graph.sole_consumer(transpose.output))


@rule("convert-before-transpose", at="Convert", pattern=[alone_reads_transpose])
def convert_before_transpose(match: Match) -> Patch:
    """Convert(transpose(x)) = transpose(Convert(x))

    If the Convert begins a dequantization, the Transpose ends up inside it, and breaks it.
    """
    return _swap(match, [])


@condition(
    "no-transpose",
    "no-rule",
    "follows a Transpose, has one consumer, and keeps its interval",
    "it follows no Transpose, has several consumers, or gives other values than it takes",
)
def rounds_transposed_values(match: Match) -> bool:
    node = match.node
    if not _transpose_before(match) or not match.graph.sole_consumer(node.output):
        return False
    bounds = [each.constant.array for each in node.inputs[1:] if each.constant]
    if len(bounds) < 4 or node.output.type not in FLOATS:
        return False
    return all(np.allclose(bounds[end], bounds[end + 2], rtol=0, atol=1e-6) for end in (0, 1))


@rule("quantize-before-transpose", at="FakeQuantize", pattern=[rounds_transposed_values])
def quantize_before_transpose(match: Match) -> Patch:
    """FakeQuantize(transpose(x)) = transpose(FakeQuantize(x))

    Bounds for each channel move to the axis on which the channels were before.
    """
    back = np.argsort(order_of(match.graph.source(match.node.inputs[0])) or ())

    def moved(bound: Constant) -> Constant:
        if bound.size == 1:
            return bound
        return Constant.of(with_rank(bound.array, len(back)).transpose(back), bound.type)

    return _swap(match, [moved(each.constant) for each in match.node.inputs[1:] if each.constant])
