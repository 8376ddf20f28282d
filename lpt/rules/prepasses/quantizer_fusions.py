"""What a FakeQuantize takes in from its neighbours before it is split, and where it moves."""

from __future__ import annotations

from itertools import accumulate, pairwise

import numpy as np

from lpt.graph import DYNAMIC, Array, Constant, Node, Patch, Tensor, Value
from lpt.graph.types import FLOATS
from lpt.rules.algebra.constants import combined, spanned_axes, with_rank
from lpt.rules.algebra.dequantization import data_and_plain_constant, spells_dequantization
from lpt.rules.algebra.quantizer import Quantizer, integer_convert_after
from lpt.rules.cleanup.fusing import absorbable, undone
from lpt.rules.draft import Draft
from lpt.rules.main.decomposition import on_activations, quantizer_at
from lpt.rules.rule import Match, condition, rule


def _read_alone(match: Match, *ops: str) -> Node | None:
    source = match.graph.producer(match.node.inputs[0])
    if source is None or source.op not in ops:
        return None
    is_real = source.output.type in FLOATS
    return source if is_real and match.graph.sole_consumer(source.output) else None


def quantizer_and_factor(match: Match) -> tuple[Quantizer, Constant] | None:
    graph, node = match.graph, match.node
    first, second = node.inputs
    source = graph.producer(second if first.constant and not second.constant else first)
    quantizer = Quantizer.of(source)
    if not quantizer or not graph.sole_consumer(quantizer.node.output):
        return None
    data, factor = data_and_plain_constant(graph, node)
    is_real = data is quantizer.node.output and data.type == node.output.type in FLOATS
    return (quantizer, factor) if factor and is_real else None


@condition(
    "no-quantizer",
    "no-rule",
    "has a constant, and alone reads a quantizer",
    "it has no constant, or is not the only consumer of a quantizer",
)
def scales_a_quantizer(match: Match) -> bool:
    return quantizer_and_factor(match) is not None


@rule("multiply-into-quantizer", at="Multiply", pattern=[scales_a_quantizer])
def multiply_into_quantizer(match: Match) -> Patch:
    """FakeQuantize(x, …, low, high)·c = FakeQuantize(x, …, low·c, high·c)"""
    found = quantizer_and_factor(match)
    assert found
    node, factor = found[0].node, found[1]
    bounds = filter(None, (each.constant for each in node.inputs[3:]))
    inputs = (*node.inputs[:3], *(combined(np.multiply, bound, factor) for bound in bounds))
    draft = Draft(match)
    draft.put(node.replace(inputs=inputs, outputs=match.node.outputs))
    return draft.patch()


@condition(
    "no-clamp",
    "no-rule",
    "alone reads a Relu or Clamp that clips less",
    "it is not the only consumer of a Relu or Clamp, or that clips more than it does",
)
def clips_at_least_as_much(match: Match) -> bool:
    clamp, low, high = _read_alone(match, "Relu", "Clamp"), match.constant(1), match.constant(2)
    if not (clamp and low and high) or clamp.inputs[0].type != clamp.output.type:
        return False
    if clamp.op == "Relu":
        return bool((low.array >= 0).all() and (high.array >= 0).all())
    inside = (low.array >= clamp.attrs["min"]) & (high.array <= clamp.attrs["max"])
    return bool((inside & (low.array < high.array)).all())


@rule("clamp-into-quantizer", at="FakeQuantize", pattern=[on_activations, clips_at_least_as_much])
def clamp_into_quantizer(match: Match) -> Patch:
    """FakeQuantize(clamp(x, a, b), low, high) = FakeQuantize(x, low, high), if a ≤ low, high ≤ b

    The quantizer clips anyway. A Relu is the Clamp from 0, so it stays before a signed quantizer.
    """
    draft = Draft(match)
    draft.change(match.node, {0: match.graph.source(match.node.inputs[0]).inputs[0]}, requeue=True)
    return draft.patch()


@condition(
    "nothing-to-fuse",
    "no-rule",
    "alone reads arithmetic with a constant",
    "it is not the only consumer of an Add or positive Multiply that is no bias or dequantization",
)
def alone_reads_arithmetic(match: Match) -> bool:
    source = _read_alone(match, "Add", "Multiply")
    if not source or spells_dequantization(match.graph, source):
        return False
    return bool(match.constant(1) and match.constant(2) and absorbable(match, source.output))


@rule(
    "arithmetic-into-quantizer", at="FakeQuantize", pattern=[on_activations, alone_reads_arithmetic]
)
def arithmetic_into_quantizer(match: Match) -> Patch:
    """FakeQuantize(x + c, low, high) = FakeQuantize(x, low − c, high − c)

    A positive factor divides the bounds in the same way.
    """
    found = absorbable(match, match.node.inputs[0])
    low, high = match.constant(1), match.constant(2)
    assert found and found[2] and low and high
    source, data, constant = found[0], found[1], found[2]
    draft = Draft(match)
    bounds = {1: undone(low, source.op, constant), 2: undone(high, source.op, constant)}
    draft.change(match.node, {0: data, **bounds}, requeue=True)
    return draft.patch()


def concat_before(match: Match) -> Node | None:
    """The Concat whose whole output goes to the matched quantizer, perhaps through a Relu."""
    if concat := _read_alone(match, "Concat"):
        return concat
    relu = _read_alone(match, "Relu")
    return _read_alone(match.at(relu), "Concat") if relu else None


@condition(
    "no-concat",
    "no-rule",
    "alone reads a Concat whose parts can take it",
    "it is not the only consumer of a Concat, or its constants cannot be split among the parts",
)
def follows_concat(match: Match) -> bool:
    concat = concat_before(match)
    quantizer = concat and Quantizer.of(match.node)
    if not (concat and quantizer and concat.output.shape == match.node.output.shape):
        return False
    after = quantizer.dequantized(match.graph)[1]
    if after.output.type not in FLOATS or any(part.shape is None for part in concat.inputs):
        return False
    rank = len(concat.output.shape or ())
    axis = concat.attrs["axis"] % rank
    shapes = [each.shape or () for each in (*match.node.inputs[1:], *after.constants.values())]
    is_cut = any(axis in spanned_axes(shape, rank) for shape in shapes)
    return not is_cut or all((part.shape or ())[axis] != DYNAMIC for part in concat.inputs)


@rule("quantize-before-concat", at="FakeQuantize", pattern=[on_activations, follows_concat])
def quantize_before_concat(match: Match) -> Patch:
    """FakeQuantize(concat(x, y)) = concat(FakeQuantize(x), FakeQuantize(y))

    Each part gets its own copy of the quantizer, so that the Concat can run on codes.
    """
    node, draft, concat = match.node, Draft(match), concat_before(match)
    assert concat
    relu = match.graph.source(node.inputs[0])
    after = quantizer_at(match).dequantized(match.graph)[1]
    codes = (integer_convert_after(match.graph, node) or node).output.type
    rank = len(concat.output.shape or ())
    axis = concat.attrs["axis"] % rank
    ends = accumulate(((part.shape or ())[axis] for part in concat.inputs), initial=0)

    def cut(array: Array, span: tuple[int, int]) -> Array:
        is_spanned = axis in spanned_axes(array.shape, rank)
        return with_rank(array, rank).take(range(*span), axis) if is_spanned else array

    parts: list[Tensor] = []
    for index, (part, span) in enumerate(zip(concat.inputs, pairwise(ends), strict=True)):
        if relu is not concat:
            part = draft.add("Relu", [part], name=draft.name(str(index), relu.name), like=relu)
        bounds = filter(None, (each.constant for each in node.inputs[1:]))
        inputs = [part, *(Constant.of(cut(bound.array, span), bound.type) for bound in bounds)]
        name = draft.name(str(index))
        part = draft.add("FakeQuantize", inputs, node.attrs, name=name, type=codes, like=node)
        if after:
            zero_point = cut(after.zero_point, span) if after.subtract else None
            scale, stored_as = cut(after.scale, span), after.zero_point_type
            part = draft.dequantize(
                part, zero_point, scale, like=after, zero_point_type=stored_as, base=name
            )
        parts.append(part)
    assert isinstance(after.output, Value)
    draft.put(concat.replace(inputs=tuple(parts), outputs=(after.output,)))
    return draft.patch()
