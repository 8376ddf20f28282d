"""Where OpenVINO's passes before LPT leave a graph alone, though the maths would let them act."""

from __future__ import annotations

from itertools import accumulate
from operator import mul
from typing import TypeAlias

from lpt.graph import Graph, Node, Tensor
from lpt.graph.types import INT8, static
from lpt.rules import Match, condition
from lpt.rules.algebra.constants import is_uniform, spanned_axes
from lpt.rules.prepasses.into_weights import layer_before
from lpt.rules.prepasses.pad_into_window import window_after
from lpt.rules.prepasses.quantizer_fusions import concat_before, quantizer_and_factor
from lpt.rules.prepasses.rearranging import keeps_order
from lpt.rules.prepasses.twins import twin_of

Lengths: TypeAlias = tuple[int, ...]


@condition(
    "not-per-channel",
    "target",
    "has a static shape and one consumer, and leaves bounds for each channel",
    "OpenVINO needs a static shape, one consumer, and bounds that vary along axis 0 or 1 alone",
)
def leaves_a_plain_quantizer(match: Match) -> bool:
    (quantizer, factor), output = quantizer_and_factor.capture(match), match.node.output
    shape = static(output.shape)
    if shape is None or not match.graph.sole_consumer(output):
        return False
    varying = [*quantizer.node.inputs[1:], *[factor] * (not is_uniform(factor.array))]
    axes = {axis for each in varying for axis in spanned_axes(each.shape or (), len(shape))}
    return bool(output.constant) or (2 <= len(shape) <= 5 and axes in (set(), {0}, {1}))


@condition(
    "weights-rank",
    "target",
    "the factor has no more axes than B",
    "OpenVINO gives the second input of a MatMul no further axes",
)
def factor_fits_weights(match: Match) -> bool:
    layer, _ = layer_before.capture(match)
    rank = max(len(each.shape or ()) for each in match.node.inputs if each.constant)
    return layer.op != "MatMul" or rank <= len(layer.inputs[1].shape or ())


@condition(
    "parts-of-split",
    "target",
    "its parts come from several nodes",
    "OpenVINO leaves a Concat of one Split's parts alone",
)
def joins_several_sources(match: Match) -> bool:
    first, *others = map(match.graph.producer, concat_before.capture(match).inputs)
    return not (first and first.op == "Split" and all(each is first for each in others))


@condition(
    "unplaced-bounds",
    "target",
    "is stored as integers, or its constants have an evident place",
    "OpenVINO rearranges weights behind a quantizer only where the constants' new place is evident",
)
def has_evident_layout(match: Match) -> bool:
    node, graph, found = match.node, match.graph, match.dequantization
    if found:
        is_stored = found.data.type in INT8 and not graph.producer(found.data)
        before, after = node.inputs[0].shape or (), node.output.shape or ()
        is_reshape = node.op == "Reshape" or keeps_order(node)
        shapes = [each.shape for each in found.constants.values() if is_reshape]
        return is_stored and all(_finds_its_axis(shape, before, after) for shape in shapes)
    bounds = [each.shape or () for each in graph.source(node.inputs[0]).inputs[1:]]
    lengths = {length for shape in bounds for length in shape} - {1}
    return node.op == "Transpose" or all((node.output.shape or ()).count(n) == 1 for n in lengths)


def _finds_its_axis(shape: Lengths, before: Lengths, after: Lengths) -> bool:
    """OpenVINO follows a constant through a Reshape only past axes that are kept or split."""
    if len(shape) == len(after) and all(n in (1, m) for n, m in zip(shape, after, strict=True)):
        return True
    last = max(spanned_axes(shape, len(before)), default=-1)
    ends = iter(accumulate(after, mul))
    return all(end in ends for end in accumulate(before[: last + 1], mul))


@condition(
    "own-zero-point",
    "target",
    "an integer zero point is one and the same constant",
    "OpenVINO does not see that two zero points behind Converts are equal",
)
def shares_its_constants(match: Match) -> bool:
    twin = twin_of.capture(match)
    if twin.op != "Subtract":
        return True
    return _stored_zero_point(match.graph, match.node) is _stored_zero_point(match.graph, twin)


def _stored_zero_point(graph: Graph, subtract: Node) -> Tensor | None:
    """The 8-bit constant of the file that a Subtract reads through a Convert."""
    convert = graph.producer(subtract.inputs[1])
    if not convert or convert.op != "Convert" or convert.inputs[0].type not in INT8:
        return None
    lowered = (each for each in graph.versions(subtract.origin[0]) if each.op == "DequantizeLinear")
    return next((each.inputs[-1] for each in lowered), convert.inputs[0])


@condition(
    "late-pool",
    "target",
    "an AvgPool is of version 1",
    "OpenVINO lowers a later version of AvgPool only after it has fused the Pads",
)
def reaches_no_late_pool(match: Match) -> bool:
    window = window_after.capture(match)
    return window.op != "AvgPool" or window.version not in ("opset14", "opset16")
