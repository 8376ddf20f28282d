"""The int8 kernels of OpenVINO's CPU plug-in."""

from __future__ import annotations

import math

from lpt.formats.importing import unexpanded
from lpt.graph import Graph, Node, Value
from lpt.graph.types import INT8, INTEGERS, format_shape, static
from lpt.rules import Finding, Match, condition
from lpt.rules.algebra.constants import spanned_axes
from lpt.rules.algebra.dequantization import small_float_of
from lpt.rules.main.operands import Operand
from lpt.targets.cpu import SATURATES, Pairing, has_pairwise_sums
from lpt.targets.openvino.layers import weights_precede_scale
from lpt.targets.openvino.pointwise import Pointwise
from lpt.targets.openvino.recurrent import INT8_SEQUENCES
from lpt.targets.openvino.weights import CodePath
from lpt.targets.propagation.kernels import ACCUMULATOR, INT8_KERNEL, codes_at

DYNAMIC_LSTM = "com.microsoft.DynamicQuantizeLSTM"
_SHORTEST_COMPRESSED_SUM = 4
_LARGEST_AVX2_DECONVOLUTION = 2**26


@condition(
    "integer-operation",
    "no-kernel",
    "is no MatMulInteger or ConvInteger",
    "OpenVINO runs MatMulInteger and ConvInteger in f32, as it widens their codes to 32 bits",
)
def is_not_widened(match: Match) -> Finding:
    types = [each.type for each in match.node.inputs[:2]]
    return Finding(ACCUMULATOR not in types, port=None)


@condition("activations-type", "no-kernel", "activations are u8 or i8", "no kernel reads this type")
def eight_bit_activations(match: Match) -> Finding:
    found = codes_at(match, 0).tensor.type
    return Finding(found in INT8, {"type": found})


@condition(
    "weights-type",
    "no-kernel",
    "second input is symmetric i8",
    "the CPU's int8 kernels take only i8 without a zero point as their second input",
)
def symmetric_i8_weights(match: Match) -> Finding:
    codes, zero_point = codes_at(match, 1)
    values = {"type": codes.type, "zero point": zero_point.array if zero_point else 0}
    return Finding(codes.type == "i8" and zero_point is None, values, 1)


@condition(
    "activations-zero-point",
    "no-kernel",
    "a zero point is u8",
    "the CPU's int8 convolution takes a zero point only on u8, with constant weights, "
    "and none in a 3-D depthwise one",
)
def zero_point_is_u8(match: Match) -> Finding:
    codes, zero_point = codes_at(match, 0)
    if zero_point is None:
        return Finding(True, {"type": codes.type})
    weights = match.node.inputs[1].shape or ()
    is_3d_depthwise = len(weights) == 6 and weights[1:3] == (1, 1)
    values = {"type": codes.type, "zero point": zero_point.array}
    is_fused = not is_3d_depthwise and bool(match.constant(1))
    return Finding(codes.type == zero_point.type == "u8" and is_fused, values)


@condition(
    "activations-zero-point",
    "no-kernel",
    "no zero point in front",
    "the CPU's int8 kernel for this layer takes no zero point",
)
def no_zero_point_in_front(match: Match) -> Finding:
    zero_point = codes_at(match, 0).zero_point
    return Finding(zero_point is None, {"zero point": zero_point.array if zero_point else 0})


@condition(
    "deconvolution-stride",
    "no-kernel",
    "strides are at most the kernel, the last at most 3",
    "the CPU has no int8 transposed convolution with these strides",
)
def small_strides(match: Match) -> Finding:
    strides, kernel = match.node.attrs["strides"], (match.node.inputs[1].shape or ())[2:]
    fits = strides[-1] <= 3 and all(k >= s for k, s in zip(kernel, strides, strict=True))
    return Finding(fits, {"strides": strides, "kernel": kernel}, None)


@condition(
    "variable-weights",
    "no-kernel",
    "weights are constant",
    "the CPU's int8 transposed convolution takes only constant weights",
)
def stored_weights(match: Match) -> Finding:
    return Finding(match.constant(1) is not None, port=1)


def needs_avx512(deconvolution: Node) -> bool:
    """Whether its shape is dynamic or too large for the int8 kernel that AVX2 has."""
    shape, weights = static(deconvolution.output.shape), static(deconvolution.inputs[1].shape)
    if not shape or not weights:
        return True
    return weights[0] ** 2 * math.prod(shape[2:]) > _LARGEST_AVX2_DECONVOLUTION


@condition(
    "needs-avx512",
    "no-kernel",
    "with AVX2, the shape is static and not very large",
    "without AVX-512, a transposed convolution of a dynamic or very large shape has no int8 kernel",
)
def suits_the_cpu(match: Match) -> Finding:
    is_lacking = SATURATES in match.options and needs_avx512(match.node)
    return Finding(not is_lacking, {"shape": format_shape(match.node.output.shape)}, None)


def pairing(layer: Node, activations: str) -> Pairing | None:
    """A convolution of signed activations halves its weights instead, so that all sums fit."""
    is_halved = activations == "i8" and layer.op in ("Convolution", "GroupConvolution")
    if is_halved or not has_pairwise_sums(layer):
        return None
    return "window" if layer.op == "GroupConvolution" else "channels"


@condition(
    "dynamic-lstm",
    "no-kernel",
    "is no DynamicQuantizeLSTM",
    "OpenVINO reads a DynamicQuantizeLSTM as a float LSTM, and expands its weights",
)
def is_not_dynamic_lstm(match: Match) -> Finding:
    return Finding(match.node.op != DYNAMIC_LSTM, port=None)


_ANY = (*INT8_KERNEL, is_not_widened, eight_bit_activations, symmetric_i8_weights)
KERNELS = {
    "Convolution": (*_ANY, zero_point_is_u8),
    "GroupConvolution": (*_ANY, zero_point_is_u8),
    "ConvolutionBackpropData": (
        *_ANY,
        no_zero_point_in_front,
        small_strides,
        stored_weights,
        suits_the_cpu,
    ),
    "MatMul": (*_ANY, no_zero_point_in_front),
    **dict.fromkeys(INT8_SEQUENCES, INT8_KERNEL),
    DYNAMIC_LSTM: (is_not_dynamic_lstm,),
}


def keeps_weights_compressed(match: Match) -> bool:
    """Only the kernel for one matrix of stored weights converts them as it goes."""
    node = match.node
    codes, is_untouched = codes_at(match, 1).tensor, bool(match.markup.fact(why_lpt_is_skipped))
    if not _reads_one_matrix(match) or not is_not_widened.check(match).ok:
        return False
    real = node.inputs[1]
    readers = match.graph.consumers(real) if isinstance(real, Value) else ()
    if any(each.op not in (node.op, "MatMul", "Gather") for each in readers):
        return False  # They are folded for that reader, be it only a ShapeOf.
    if is_untouched and match.graph.versions(node.name)[0].op == "Einsum":
        return False  # Its weights are folded before it becomes a MatMul.
    if is_untouched and _meets_an_identity(match):
        return False
    if small := small_float_of(match.graph, node.inputs[1]):
        return small[1] in ("nf4", "f4e2m1")
    if codes.type in INTEGERS:  # The rewrite takes their scale away.
        return is_untouched or codes.type not in INT8
    found = Operand.of(match, 1).dequantization
    path = CodePath.to(match.graph, found.data)
    if path.nodes:
        return path.quantizer is not None
    if path.quantizer is None:
        is_stored = match.graph.producer(found.data) is None
        return is_untouched or (is_stored and weights_precede_scale.check(match).ok)
    # A pair goes back into its quantizer and is folded, unless something holds it apart.
    has_zero_point = found.zero_point_type in INTEGERS and bool(found.zero_point.any())
    weights = Operand.of(match, 1)
    looks_grouped = (len(weights.stored.shape or ()), weights.rank) == (3, 2)
    looks_grouped = looks_grouped and spanned_axes(found.scale.shape, 3) == [2]
    return has_zero_point or looks_grouped or found.data.type not in INT8


def _meets_an_identity(match: Match) -> bool:
    """Without LPT, dequantized weights that an ONNX Identity reads are folded for all readers."""
    multiply = Operand.of(match, 1).dequantization.multiply
    return multiply is not None and multiply.origin[0] in match.markup.fact(_read_by_identities)


def _read_by_identities(graph: Graph) -> set[str]:
    source = unexpanded(graph.history.at(0))
    read = (source.producer(node.inputs[0]) for node in source if node.op == "onnx.Identity")
    return {node.name for node in read if node and node.op == "DequantizeLinear"}


def pointwise_at(match: Match) -> Pointwise | None:
    """Where LPT does not start, what its steps have moved is not there."""
    if match.node.op == "Convolution" and match.markup.fact(why_lpt_is_skipped):
        return match.markup.fact(_pointwise_layers).get(match.node.name)
    return Pointwise.of(match.graph, match.node)


def _pointwise_layers(graph: Graph) -> dict[str, Pointwise | None]:
    return {node.name: Pointwise.of(graph, node) for node in graph if node.op == "Convolution"}


def _reads_one_matrix(match: Match) -> bool:
    node = match.node
    first, second = (each.shape or () for each in node.inputs[:2])
    if pointwise_at(match):
        outer, inner = second[:2]
    elif node.op == "MatMul" and min(len(first), len(second)) > 1 and set(second[:-2]) <= {1}:
        inner, outer = second[-2:][:: -1 if node.attrs["transpose_b"] else 1]
    else:
        return False
    return inner >= _SHORTEST_COMPRESSED_SUM and outer != 1


def why_lpt_is_skipped(graph: Graph) -> str | None:
    """The reason for which the CPU plug-in would not run LPT on this graph, or `None`."""
    for node in graph:
        is_narrow = node.op == "FakeQuantize" and node.attrs.get("levels") in (15, 16, 255, 256)
        if is_narrow and all(bound.constant for bound in node.inputs[1:]):
            return None
    return (
        "OpenVINO runs LPT only on a model that has a FakeQuantize with 15, 16, 255 or 256 levels"
    )


NOTES = {
    "weights-only": "By default OpenVINO also quantizes their activations to 8 bits at run time, "
    "if the CPU has VNNI and computes in f32.",
    "expanded": "Only a MatMul of one stored matrix of integers, NF4 or FP4 reads it compressed, "
    "and only if nothing but MatMuls and Gathers share it.",
    "fused-attention": "It computes in f32, or in bf16 if the CPU has that. "
    "By default its KV cache is kept in u8.",
}
