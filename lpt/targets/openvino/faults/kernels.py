"""Graphs that LPT rewrites well, and that the CPU's kernels then get wrong."""

from __future__ import annotations

from collections.abc import Iterator

from lpt.graph import DYNAMIC, Graph, Hazard, Node, Patch
from lpt.ops import having
from lpt.ops.layers import LAYERS
from lpt.rules import Match
from lpt.rules.algebra.constants import is_uniform, varying_axes
from lpt.rules.algebra.dequantization import data_and_constant
from lpt.rules.algebra.quantizer import Quantizer
from lpt.rules.main.decomposition import chosen_type
from lpt.targets.openvino.faults.quantizers import fused_into
from lpt.targets.openvino.faults.wording import hazard, hazard_at
from lpt.targets.target import Ending

_EXTREMES = ("ReduceMax", "ReduceMin")
_FUSING = (*LAYERS, "MVN", "NormalizeL2", "Interpolate", "ReduceMean", *having("elementwise"))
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


def negative_factors(ending: Ending) -> Iterator[Hazard]:
    """The CPU folds a factor for each channel into the quantizer, unless another kernel has it.

    With a static shape one has, as a rule: the code that is generated for elementwise chains.
    """
    graph = ending.graph
    for node in graph:
        multiply = graph.producer(node.inputs[0]) if node.op == "FakeQuantize" else None
        if not multiply or multiply.op != "Multiply" or not graph.sole_consumer(multiply.output):
            continue
        (data, factor), shape = data_and_constant(graph, multiply), node.output.shape or ()
        if data.constant or not factor or not (factor.array < 0).any():
            continue
        source = graph.source(data)
        is_taken = source.op in _FUSING and graph.sole_consumer(data)
        if is_taken or not (DYNAMIC in shape or source.op == "AvgPool"):
            continue
        if varying_axes(factor.array, len(shape)) == [1] and not _had_a_shift(graph, multiply):
            text = (
                f"folds the factors of {multiply.origin[0]} into this quantizer, and gets the "
                f"{(factor.array < 0).sum()} channels with a negative one wrong"
            )
            yield hazard_at(node, "negative-factor", text)


def _had_a_shift(graph: Graph, multiply: Node) -> bool:
    """With an Add, as in a batch normalization, the two are a kernel of their own."""
    then = graph.history.at(graph.made_at(multiply))
    adds = (each for each in then.consumers(multiply.output) if each.op == "Add")
    return any(shift.array.any() for add in adds if (shift := data_and_constant(then, add)[1]))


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
