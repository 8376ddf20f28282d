"""Bringing quantized weights into the form in which their layer recognises them."""

from __future__ import annotations

import numpy as np

from lpt.graph import Array, Constant, Node, Patch, Tensor, Value
from lpt.graph.types import FLOATS, INT8, limits
from lpt.ops import fold
from lpt.rules.algebra.constants import round_half_away, spanned_axes, with_rank
from lpt.rules.algebra.coordinates import reshaped
from lpt.rules.algebra.dequantization import Dequantization
from lpt.rules.algebra.quantizer import Quantizer
from lpt.rules.draft import Draft
from lpt.rules.prepasses.rearranging import order_of
from lpt.rules.rule import Match, condition, pattern, rule


@condition(
    "no-weights",
    "no-rule",
    "rearranges quantized weights",
    "it rearranges no quantized constant, splits it into groups, or joins its blocks",
)
def rearranges_quantized_weights(match: Match) -> bool:
    node, graph = match.node, match.graph
    if node.output.constant is None or node.output.type not in FLOATS:
        return False
    if node.op == "Reshape" and any("Group" in each.op for each in graph.consumers(node.output)):
        return False
    source, found = graph.producer(node.inputs[0]), match.dequantization
    if source and Quantizer.of(source):
        shapes = [each.shape or () for each in source.inputs[1:]]
    elif found.is_low_precision:
        shapes = [each.shape for each in found.constants.values()]
    else:
        return False
    return node.op == "Transpose" or all(len(spanned_axes(shape, 0)) < 2 for shape in shapes)


def _followed(node: Node, constant: Array) -> Array:
    """A constant that lies over the input of a Reshape or Transpose, as it lies over the output."""
    before, after = node.inputs[0].shape or (), node.output.shape or ()
    if constant.size == 1:
        return constant.reshape(())
    if node.op == "Reshape":
        return reshaped(constant, before, after)
    return with_rank(constant, len(before)).transpose(order_of(node))


@rule("rearrange-weights", at=("Reshape", "Transpose"), pattern=[rearranges_quantized_weights])
def rearrange_weights(match: Match) -> Patch:
    """transpose((w − z)·s) = (transpose(w) − transpose(z))·transpose(s), for constant w

    The stored weights are rearranged once, so that their layer reads the dequantization itself.
    """
    node, draft = match.node, Draft(match)
    source, old = match.graph.source(node.inputs[0]), match.dequantization
    data = old.data if old else source.inputs[0]
    outputs = (Value(data.type, node.output.shape),)
    moved = draft.put(fold(node.replace(inputs=(data, *node.inputs[1:]), outputs=outputs))).output
    if old:
        zero_point = _followed(node, old.zero_point) if old.subtract else None
        scale = _followed(node, old.scale)
        stored_as = old.zero_point_type
        draft.dequantize(moved, zero_point, scale, node.output, like=old, zero_point_type=stored_as)
    else:
        bounds = filter(None, (each.constant for each in source.inputs[1:]))
        inputs: list[Tensor] = [
            moved,
            *(Constant.of(_followed(node, b.array), "f32") for b in bounds),
        ]
        draft.add("FakeQuantize", inputs, source.attrs, output=node.output, like=source)
    return draft.patch()


@pattern("no-fraction", "takes a zero point that is not whole off stored 8-bit weights")
def _fractional_zero_point(match: Match) -> Dequantization | None:
    graph, output = match.graph, match.node.output
    consumer = graph.sole_consumer(output) if output.constant else None
    found = (
        Dequantization.ending_in(graph, consumer.output) if consumer and consumer.outputs else None
    )
    if not (found and found.multiply and found.subtract is match.node):
        return None
    if found.data.type not in INT8 or graph.producer(found.data):
        return None
    (least, most), zero_point = limits(found.data.type), found.zero_point
    fits = least <= zero_point.min() and zero_point.max() <= most
    return found if fits and (zero_point % 1).any() else None


@_fractional_zero_point.rule("round-zero-point", at="Subtract")
def round_zero_point(match: Match, old: Dequantization) -> Patch:
    """(w − z)·s ≈ (w − round(z))·s, for 8-bit weights w

    The zero point can then be stored as the weights are. One that becomes 0 goes.
    """
    draft = Draft(match)
    assert isinstance(old.output, Value)
    whole = round_half_away(old.zero_point)
    draft.rounds("the zero point is made whole", np.abs(whole - old.zero_point).max(), old.scale)
    zero_point, stored_as = whole if whole.any() else None, old.data.type
    draft.dequantize(
        old.data, zero_point, old.scale, old.output, like=old, zero_point_type=stored_as
    )
    return draft.patch()
