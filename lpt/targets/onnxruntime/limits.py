"""What ONNX Runtime demands of a match, beyond the maths."""

from __future__ import annotations

import numpy as np

from lpt.formats.onnx import opset_of
from lpt.graph.types import INT8, TYPES, is_code
from lpt.rules import Finding, Match, condition
from lpt.rules.rule import PASSED
from lpt.rules.units import constants, layers, operations, quantizers
from lpt.rules.units.pairs import (
    Grid,
    Q,
    codes_type,
    is_per_tensor,
    is_single,
    optional,
    readers,
    sole_reader,
    stored,
    zero_point,
)
from lpt.rules.units.unit import Unit, scale_of
from lpt.targets.onnxruntime.importing import SHARED

_BIAS_SLACK = 1e-6
"""Two scales of a Conv's bias that differ by no more count as equal, however small they are."""
_LEAST_BLOCK = 16


@condition(
    "shared-signed", "target", "the Q has one reader", "i8 codes with several readers stay i8"
)
def has_one_reader(match: Match) -> Finding:
    count = sum(1 for _ in readers(match.graph, match.node.output))
    return Finding(count == 1, {"readers": count}, None)


@condition(
    "signed-zero-point",
    "target",
    "the Q states one constant zero point, and the DQ has the same",
    "i8 codes stay i8 unless the Q and the DQ have one and the same constant zero point",
)
def states_one_zero_point(match: Match) -> Finding:
    graph, dq = match.graph, quantizers.signed_dequantizer.capture(match)
    own, other = stored(graph, optional(match.node, 2)), stored(graph, zero_point(dq))
    is_one = own and other and is_single(own) and is_single(other) and own.array == other.array
    return Finding(bool(is_one), {"zero point": own.array if own else None}, None)


@condition(
    "old-max-pool", "target", "a MaxPool has opset 12", "before opset 12, MaxPool has no codes"
)
def pools_codes(match: Match) -> bool:
    mover = match.node if match.node.op != Q else quantizers.mover_before.capture(match)
    return mover.op != "onnx.MaxPool" or opset_of(match.graph) >= 12


@condition(
    "clipping-parameters",
    "target",
    "the Q states its zero point, and behind a Clip both of its parameters are scalars",
    "the Q has no zero point, or parameters of shape 1",
)
def states_its_range(match: Match) -> Finding:
    parameters = quantizers.quantizer_after.capture(match).inputs[1:]
    are_scalar = match.node.op == "onnx.Relu" or all(each.shape == () for each in parameters)
    return Finding(len(parameters) == 2 and are_scalar, port=None)


@condition(
    "scale-shape",
    "target",
    "s_a·s_w folds to a constant",
    "a scale of shape 1 times a scalar is never folded, so a Conv cannot check its bias's scale",
)
def bias_scale_folds(match: Match) -> Finding:
    """It does fold if the rule has worked well at any other layer."""
    if not _mixes_shapes(match):
        return PASSED
    graph, rule = match.graph, constants.quantize_constants
    for other in (match.at(node) for node in graph if node.op in rule.at):
        made = (dq for dq in Unit.of(other).dequantizers[1:] if dq)
        is_due = constants.float_constants.matches.test(other) and not _mixes_shapes(other)
        if is_due or any(dq.origin == other.node.origin for dq in made):
            return PASSED
    return Finding(False, port=2)


def _mixes_shapes(match: Match) -> bool:
    found, scale = constants.float_constants.capture(match), Unit.of(match).dq(0).inputs[1]
    is_mixed = scale.shape == (1,) and found.scale.shape == () and not found.weights
    return is_mixed and match.node.op == "onnx.Conv"


@condition("not-8-bit", "no-kernel", "its codes are u8 or i8", "its codes are not u8 or i8")
def reads_8_bits(match: Match) -> Finding:
    types = [codes_type(Unit.of(match).dq(port)) for port in (0, 1)]
    return Finding(INT8.issuperset(types), {"types": types}, int(types[0] in INT8))


@condition("half-floats", "no-kernel", "its scales are f32", "its scales are not f32")
def has_f32_scales(match: Match) -> Finding:
    kind = Unit.of(match).dq(0).inputs[1].type
    return Finding(kind == "f32", {"type": kind}, None)


@condition("signed-input", "target", "its input is u8", "its input is i8, and the kernel wants u8")
def reads_unsigned(match: Match) -> bool:
    data, weights = (codes_type(Unit.of(match).dq(port)) for port in (0, 1))
    return data == "u8" or (match.node.op == "onnx.Gemm" and weights == "i8")


@condition(
    "shared-result",
    "target",
    "a Q is the only reader of the result",
    "its result has a Q and another reader",
)
def has_lone_quantizer(match: Match) -> Finding:
    q = Unit.of(match).quantizer
    if q is None or sole_reader(match.graph, q.inputs[0]):
        return PASSED
    others = [node.name for node in match.graph.consumers(q.inputs[0])]
    return Finding(False, {"readers": len(others)}, None, tuple(reversed(others)))


@condition(
    "clipping-follows",
    "target",
    "a Relu or Clip behind it has a Q with scalar parameters",
    "a Relu or Clip follows it, and no Q with scalar parameters follows that",
)
def clipping_has_quantizer(match: Match) -> Finding:
    _, _, clip, q = Unit.of(match)
    if clip is None or (q and all(each.shape == () for each in q.inputs[1:])):
        return PASSED
    return Finding(False, {}, None, (clip.name,))


@condition(
    "result-type",
    "target",
    "its result has the type of its input",
    "its result is quantized to another type than its input",
)
def keeps_type(match: Match) -> Finding:
    unit = Unit.of(match)
    if match.node.op in ("onnx.Conv", "onnx.MatMul") and not reads_unsigned.test(match):
        return PASSED
    types = [codes_type(each) for each in (unit.dq(0), unit.quantizer) if each]
    return Finding(
        len(set(types)) == 1, {"types": types}, None, (unit.q.name,) if types[1:] else ()
    )


@condition("bias-type", "target", "any bias is i32", "its bias is quantized, but not to i32")
def has_i32_bias(match: Match) -> Finding:
    types = [codes_type(dq) for dq in Unit.of(match).dequantizers[2:] if dq]
    return Finding(types in ([], ["i32"]), {"type": types[0]} if types else {}, 2)


@condition(
    "bias-scale",
    "math",
    "any bias has the constant scale s_a·s_w, within 0.000001 + 1%, and zero point 0",
    layers.bias_is_in_steps.failure,
)
def has_near_bias_scale(match: Match) -> Finding:
    unit = Unit.of(match)
    if not any(unit.dequantizers[2:]) or not is_per_tensor(unit.dq(0)):
        return PASSED
    needed = [*(unit.dq(port).inputs[1] for port in range(3)), zero_point(unit.dq(2))]
    scales, zero = layers.bias_scales(unit), needed[-1].constant
    if not (scales and zero and all(stored(match.graph, each) for each in needed)):
        return Finding(False, {"scale": "not a constant of the right length"}, 2)
    own, due = scales
    is_near = np.abs(own - due) <= _BIAS_SLACK + layers.BIAS_TOLERANCE * np.abs(due)
    return layers.bias_finding(scales, zero.array, is_near)


@condition(
    "no-zero-point",
    "target",
    "both operands state a zero point",
    "an operand leaves its zero point out",
)
def states_zero_points(match: Match) -> Finding:
    stated = [optional(Unit.of(match).dq(port), 2) is not None for port in (0, 1)]
    return Finding(all(stated), port=int(stated[0]))


@condition(
    "batched-weights",
    "target",
    "B has one scale, or is a matrix",
    "B has several scales, and is no matrix",
)
def is_matrix_if_per_column(match: Match) -> Finding:
    dq = Unit.of(match).dq(1)
    return Finding(is_per_tensor(dq) or len(dq.output.shape or ()) == 2, scale_of(dq), 1)


def _is_narrow(kind: str) -> bool:
    return not is_code(kind) or TYPES[kind].bits < 16


@condition(
    "narrow-activations",
    "no-rule",
    "A and the result are floats, or have 16 bits",
    "A or the result has fewer than 16 bits",
)
def has_wide_activations(match: Match) -> bool:
    dq, after = Unit.of(match).dequantizers[0], list(match.graph.consumers(match.node.output))
    quantizers = [each for each in after if each.op == Q]
    is_narrow = any(_is_narrow(codes_type(each)) for each in (dq, *quantizers) if each)
    return not is_narrow and len(quantizers) in (0, len(after))


@condition(
    "block-layout",
    "target",
    "the scale is a scalar, along axis 1, or in blocks of 16, 32, 64 …",
    "the weights' scale is neither a scalar, nor along axis 1, nor in blocks of 16, 32, 64 …",
)
def has_known_layout(match: Match) -> Finding:
    dq = constants.narrow_weights.capture(match)
    scale, axis, block = dq.inputs[1], dq.attrs["axis"], dq.attrs["block_size"]
    if block:
        fits = axis == 0 and block >= _LEAST_BLOCK and block.bit_count() == 1
    else:
        fits = scale.shape == () or (axis == 1 and scale.shape == (layers.channels(match.node),))
    return Finding(fits, {"shape": scale.shape, "axis": axis, "block": block}, 1)


@condition(
    "shared-weights",
    "target",
    "only it reads its weights and their scale",
    "another node reads its weights, or a scale of the same value",
)
def owns_its_weights(match: Match) -> Finding:
    own = constants.narrow_weights.capture(match).inputs[:2]
    return Finding(not any(each in match.graph.info[SHARED] for each in own), port=1)


@condition("clipping-follows", "target", "no Relu or Clip follows it", "a Relu or Clip follows it")
def is_not_clipped(match: Match) -> Finding:
    clip = Unit.of(match).clip
    return Finding(False, {}, None, (clip.name,)) if clip else PASSED


@condition(
    "no-zero-point",
    "target",
    "signed codes state a zero point, or the opset is 21",
    "before opset 21, a Q without a zero point cannot give signed codes",
)
def can_be_copied(match: Match) -> bool:
    dq = match.graph.source(match.node.inputs[0])
    return bool(optional(dq, 2)) or codes_type(dq) == "u8" or opset_of(match.graph) >= 21


@condition(
    "not-8-bit", "no-kernel", "its codes have a width that it takes", "it takes no such codes"
)
def takes_the_codes(match: Match) -> Finding:
    node = match.node
    kind = codes_type(Unit.of(match).dq(node.op == "onnx.Where"))
    takes_16 = node.op in operations.MOVING and node.op not in ("onnx.DepthToSpace", "onnx.Resize")
    return Finding(kind in INT8 or (takes_16 and kind in ("u16", "i16")), {"type": kind})


@condition(
    "no-zero-point", "target", "the DQ and the Q state a zero point", "a zero point is left out"
)
def pair_states_zero_points(match: Match) -> bool:
    pair = Unit.of(match).dq(0), *operations.quantizers_after.capture(match)
    return all(optional(each, 2) for each in pair)


@condition("negative-scale", "target", "a Softmax's scale is positive", "its scale is not positive")
def softmax_scale_is_positive(match: Match) -> bool:
    grid = match.node.op == "onnx.Softmax" and Grid.of(match.graph, Unit.of(match).dq(0))
    return not grid or grid.scale > 0


OPERANDS = (reads_8_bits, has_f32_scales, reads_unsigned)
RESULT = (has_lone_quantizer, clipping_has_quantizer, keeps_type)
