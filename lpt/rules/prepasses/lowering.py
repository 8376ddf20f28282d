"""The first steps: ONNX's quantizers and static shapes become what the other rules know."""

from __future__ import annotations

from lpt.formats.lowering import lower
from lpt.graph import Node, Patch
from lpt.rules.algebra.quantizer import WIDENED
from lpt.rules.draft import Draft
from lpt.rules.rule import Match, condition, rule


def _lowered(match: Match, node: Node) -> Patch:
    draft = Draft(match)
    for new in lower(node, lambda name: draft.name(name[len(node.name) + 1 :].lower())):
        draft.put(new)
    return draft.patch()


@condition("dynamic-rank", "unknown", "rank is known", "its axis cannot be found without a rank")
def axis_is_known(match: Match) -> bool:
    data, scale = match.node.inputs[:2]
    return data.shape is not None or scale.shape in ((), (1,))


@rule("lower-quantize", at="QuantizeLinear", pattern=[], requires=[axis_is_known])
def lower_quantize(match: Match) -> Patch:
    """round(x/s) + z = FakeQuantize(x, (first − z)·s, (last − z)·s, first, last)

    The two differ only on ties, which FakeQuantize rounds after adding the zero point.
    """
    return _lowered(match, match.node)


@rule("lower-dequantize", at="DequantizeLinear", pattern=[], requires=[axis_is_known])
def lower_dequantize(match: Match) -> Patch:
    """DequantizeLinear(q, s, z) = (Convert(q) − z)·s"""
    node, zero_point = match.node, match.constant(2)
    # OpenVINO keeps a 4-bit one, and its verdicts depend on that.
    if (
        zero_point
        and zero_point.known
        and zero_point.type not in WIDENED
        and not zero_point.array.any()
    ):
        node = node.replace(inputs=node.inputs[:2])
    return _lowered(match, node)


@condition(
    "dynamic-shape", "no-rule", "reads a static shape", "the shape is dynamic, or a constant's"
)
def reads_static_shape(match: Match) -> bool:
    return match.node.output.constant is not None and match.node.inputs[0].constant is None


@rule("fold-shape", at="ShapeOf", pattern=[reads_static_shape])
def fold_shape(match: Match) -> Patch:
    """ShapeOf(x) = a constant, when the shape of x is static

    It then no longer counts as a consumer of x.
    """
    shape = match.node.output.constant
    assert shape
    draft = Draft(match)
    draft.redirect(match.node.output, shape)
    return draft.patch()
