"""Graphs that LPT rewrites well, and that the CPU's kernels then get wrong."""

from __future__ import annotations

from lpt.graph import Hazard, Patch
from lpt.ops.layers import LAYERS
from lpt.rules import Match
from lpt.rules.algebra.constants import is_uniform
from lpt.rules.algebra.quantizer import Quantizer
from lpt.rules.main.decomposition import chosen_type
from lpt.targets.openvino.faults.quantizers import fused_into
from lpt.targets.openvino.faults.wording import hazard

_EXTREMES = ("ReduceMax", "ReduceMin")
_BLOCK = 8
"""The vector kernels take channels in blocks of so many."""


def _feeding_a_layer(match: Match) -> Quantizer | None:
    """Only then does the matched quantizer keep its integer output past the clean-up."""
    quantizer = Quantizer.of(match.node)
    return quantizer if quantizer and match.markup.group(quantizer).demands else None


def reduced_in_codes(match: Match, patch: Patch | None) -> Hazard | None:
    """The kernel keeps its running extreme in its output, which the quantizer makes 8 bits."""
    reduction = fused_into(match, _EXTREMES, match.dequantization.data)
    if not (patch and reduction and (quantizer := _feeding_a_layer(match))):
        return None
    output_type = chosen_type(match, quantizer)
    if reduction.output.type == output_type:
        return None
    text = (
        f"keeps the result of {reduction.name} in {output_type} before it quantizes it, "
        "and so loses its fraction and whatever that type cannot hold"
    )
    return hazard(match, "reduced-in-codes", text)


def negated_relu(match: Match, patch: Patch | None) -> Hazard | None:
    found = match.dequantization
    relu = match.graph.producer(found.data) if found else None
    if not (patch and relu and relu.op == "Relu" and (found.scale < 0).any()):
        return None
    layer = fused_into(match, LAYERS, relu.inputs[0])
    if not (layer and _feeding_a_layer(match)):
        return None
    if layer.op == "MatMul" and not is_uniform(found.scale):
        return None
    text = (
        f"fuses {relu.name}, the negative factor behind it and this quantizer into {layer.name}, "
        "and computes other values"
    )
    return hazard(match, "negated-relu", text)


def padded_zero_point(match: Match, patch: Patch | None) -> Hazard | None:
    node = match.node
    if not patch or not any((*node.attrs["pads_begin"], *node.attrs["pads_end"])):
        return None
    zero_point, weights = match.dequantization.zero_point, node.inputs[1].shape or ()
    if node.op == "Convolution":
        is_wrong = zero_point.size >= _BLOCK and not is_uniform(zero_point)
    else:
        channels = weights[1:3]
        is_odd = channels != (1, 1) and any(count % _BLOCK for count in channels)
        is_wrong = len(weights) == 6 and is_odd and bool(zero_point.any())
    if not (is_wrong and match.dequantization.data.type == "u8"):
        return None
    text = "takes the wrong zero point off the padding on a CPU without VNNI: the borders are wrong"
    return hazard(match, "padded-zero-point", text)
