"""What a FakeQuantize takes in from its neighbours before it is split, and where it moves."""

from __future__ import annotations

from itertools import accumulate, pairwise

import numpy as np

from lpt.graph import DYNAMIC, Array, Constant, Node, Patch, Tensor, Value
from lpt.graph.types import FLOATS
from lpt.rules.algebra.constants import combined, spanned_axes, with_rank
from lpt.rules.algebra.dequantization import data_and_plain_constant, spells_dequantization
from lpt.rules.algebra.quantizer import Quantizer, integer_convert_after
from lpt.rules.cleanup.fusing import Arithmetic, absorb, absorbable
from lpt.rules.draft import Draft
from lpt.rules.main.arithmetic import has_quantized_constant
from lpt.rules.main.decomposition import on_activations, quantizer_at
from lpt.rules.rule import Match, pattern


def _real_producer(match: Match, *ops: str) -> Node | None:
    return match.producer(*ops) if match.node.inputs[0].type in FLOATS else None


@pattern("no-quantizer", "has a constant, and alone reads a quantizer")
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


@quantizer_and_factor.rule("multiply-into-quantizer", at="Multiply")
def multiply_into_quantizer(match: Match, found: tuple[Quantizer, Constant]) -> Patch:
    """FakeQuantize(x, …, low, high)·c = FakeQuantize(x, …, low·c, high·c)"""
    node, factor = found[0].node, found[1]
    bounds = filter(None, (each.constant for each in node.inputs[3:]))
    inputs = (*node.inputs[:3], *(combined(np.multiply, bound, factor) for bound in bounds))
    draft = Draft(match)
    draft.put(node.replace(inputs=inputs, outputs=match.node.outputs))
    return draft.patch()


@pattern("no-clamp", "alone reads a Relu or Clamp that clips less than it does")
def _idle_clamp(match: Match) -> Node | None:
    clamp, low, high = _real_producer(match, "Relu", "Clamp"), match.constant(1), match.constant(2)
    if not (clamp and low and high) or clamp.inputs[0].type != clamp.output.type:
        return None
    if clamp.op == "Relu":
        return clamp if (low.array >= 0).all() and (high.array >= 0).all() else None
    inside = (low.array >= clamp.attrs["min"]) & (high.array <= clamp.attrs["max"])
    return clamp if (inside & (low.array < high.array)).all() else None


@_idle_clamp.rule("clamp-into-quantizer", at="FakeQuantize", first=[on_activations])
def clamp_into_quantizer(match: Match, clamp: Node) -> Patch:
    """FakeQuantize(clamp(x, a, b), low, high) = FakeQuantize(x, low, high), if a ≤ low, high ≤ b

    The quantizer clips anyway. A Relu is the Clamp from 0, so it stays before a signed quantizer.
    """
    draft = Draft(match)
    draft.change(match.node, {0: clamp.inputs[0]}, requeue=True)
    return draft.patch()


@pattern(
    "nothing-to-fuse",
    "alone reads an Add or positive Multiply, but no bias, dequantization or codes",
)
def _plain_arithmetic(match: Match) -> Arithmetic | None:
    source = _real_producer(match, "Add", "Multiply")
    if not source or spells_dequantization(match.graph, source):
        return None
    if has_quantized_constant(match.at(source)):
        return None
    return absorbable(match, source.output) if match.constant(1) and match.constant(2) else None


@_plain_arithmetic.rule("arithmetic-into-quantizer", at="FakeQuantize", first=[on_activations])
def arithmetic_into_quantizer(match: Match, found: Arithmetic) -> Patch:
    """FakeQuantize(x + c, low, high) = FakeQuantize(x, low − c, high − c)

    A positive factor divides the bounds in the same way.
    """
    return absorb(match, [found], requeue=True)


@pattern("no-concat", "alone reads a Concat, among whose parts its constants can be split")
def concat_before(match: Match) -> Node | None:
    """The Concat whose whole output goes to the matched quantizer, perhaps through a Relu."""
    relu = _real_producer(match, "Relu")
    concat = _real_producer(match.at(relu) if relu else match, "Concat")
    quantizer = concat and Quantizer.of(match.node)
    if not (concat and quantizer and concat.output.shape == match.node.output.shape):
        return None
    after = quantizer.dequantized(match.graph)[1]
    if after.output.type not in FLOATS or any(part.shape is None for part in concat.inputs):
        return None
    rank = len(concat.output.shape or ())
    axis = concat.attrs["axis"] % rank
    shapes = [each.shape or () for each in (*match.node.inputs[1:], *after.constants.values())]
    is_cut = any(axis in spanned_axes(shape, rank) for shape in shapes)
    lengths = [(part.shape or ())[axis] for part in concat.inputs]
    return None if is_cut and DYNAMIC in lengths else concat


@concat_before.rule("quantize-before-concat", at="FakeQuantize", first=[on_activations])
def quantize_before_concat(match: Match, concat: Node) -> Patch:
    """FakeQuantize(concat(x, y)) = concat(FakeQuantize(x), FakeQuantize(y))

    Each part gets its own copy of the quantizer, so that the Concat can run on codes.
    """
    node, draft = match.node, Draft(match)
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
