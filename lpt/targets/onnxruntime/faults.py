"""What ONNX Runtime computes wrongly or fails on, by the rule at whose turn it goes astray.

Each fault has been seen in the version that the target models, and a test holds it to that.
"""

from __future__ import annotations

import numpy as np

from lpt.formats.onnx import opset_of
from lpt.graph import Graph, Hazard, Node, Opaque, Patch
from lpt.graph.text import format_number
from lpt.graph.types import static
from lpt.ops import remade
from lpt.rules import Condition, Draft, Match, Rule
from lpt.rules.candidate import first_failure
from lpt.rules.units import constants, layers, operations, quantizers
from lpt.rules.units.pairs import DQ, Grid, codes_type, is_per_tensor, made_by, optional
from lpt.rules.units.unit import ONE_INPUT_SCALE, ONE_OUTPUT_SCALE, Unit
from lpt.targets.onnxruntime import limits, pipeline
from lpt.targets.target import Fault

ADVICE = {
    "scales-misread": "Scale the weights along the output axis, and activations as a whole.",
    "scales-refused": "Scale the weights along the output axis, and activations as a whole.",
    "bias-misread": "Store the bias as i32 at the scale s_a·s_w, with zero point 0.",
    "bias-wraps": "Give the weights a larger scale, so that the bias fits i32.",
    "weights-rounded": "Quantize the weights per channel, or take away a quantizer beside them.",
    "stated-type": "Quantize the activations to u8, or export with opset 20.",
    "sign-lost": "Write the zero point out.",
    "clipping-dropped": "Quantize to 8 bits with a positive scale.",
    "order-reversed": "Use a positive scale.",
    "pool-miscounts": "Pad the input, and leave ceil_mode or count_include_pad off.",
    "no-such-kernel": "Take away a quantizer beside the node, or use 8 bits and no dilation.",
    "unknown-operation": "Export with standard Q and DQ nodes, or register its library.",
    "activations-rounded": "Set session.qdq_matmulnbits_accuracy_level to 0 to keep them float.",
}
_DOMAINS = (
    *("onnx", "ai.onnx.ml", "ai.onnx.preview", "ai.onnx.preview.training", "ai.onnx.training"),
    *("com.microsoft", "com.microsoft.experimental", "com.microsoft.nchwc", "com.ms.internal.nhwc"),
)
_FOUR_BITS = ("u4", "i4")


def _hazard(match: Match, code: str, text: str, patch: Patch | None = None) -> Hazard:
    """`text` goes on from the runtime's name. One that begins with "fails" leaves no result."""
    node, fails = match.node.origin[0], text.startswith("fails")
    return Hazard(node, code, f"ONNX Runtime {text}", patch, ADVICE[code], fails)


def _first_failed(rule: Rule, match: Match) -> Condition | None:
    failure = first_failure(rule.limits.first + rule.requires, match)
    return failure.condition if failure else None


def _fused_anyway(match: Match, op: str) -> Patch:
    """The unit as one integer operation, of which only the runtime knows what it computes."""
    draft, node, unit = Draft(match), match.node, Unit.of(match)
    inputs = tuple(unit.operands)
    fused = Node(node.name, op, inputs, (unit.output,), origin=node.origin, opaque=Opaque("onnx"))
    draft.put(fused)
    return draft.patch()


def _unchecked(rule: Rule, op: str) -> Fault:
    """The runtime does not check the last conditions of the maths, and fuses all the same."""

    def fault(match: Match, patch: Patch | None) -> Hazard | None:
        failed = None if patch else _first_failed(rule, match)
        if failed is layers.bias_is_in_steps:
            found: Hazard | None = _misread_bias(match)
        elif failed in (ONE_INPUT_SCALE, ONE_OUTPUT_SCALE, layers.weights_scale_factors_out):
            found = _misread_scales(match, failed)
        else:
            return None
        return found and found._replace(runtime_patch=_fused_anyway(match, op))

    return fault


def _misread_bias(match: Match) -> Hazard:
    text = "reads the bias's codes in steps of s_a·s_w, with zero point 0"
    if both := layers.bias_error(Unit.of(match)):
        right, read = np.broadcast_arrays(*both)
        worst = np.argmax(np.abs(read - right))
        text += f": {format_number(read.flat[worst])} instead of {format_number(right.flat[worst])}"
    return _hazard(match, "bias-misread", text)


def _misread_scales(match: Match, failed: Condition | None) -> Hazard | None:
    node, unit = match.node, Unit.of(match)
    weights, is_gemm = unit.dq(1), node.op == "onnx.Gemm"
    is_as_long = weights.inputs[1].shape == (layers.channels(node),)
    if failed is layers.weights_scale_factors_out:
        if is_as_long and (node.op != "onnx.MatMul" or len(weights.output.shape or ()) == 2):
            text = "applies the weights' scales to the output channels, though they lie elsewhere"
            return _hazard(match, "scales-misread", text)
    elif node.op == "onnx.MatMul" and not optional(unit.dq(0), 2):
        return _hazard(match, "scales-misread", "applies the input's scales to the result")
    if is_gemm or (failed is ONE_INPUT_SCALE and optional(node, 2)):
        return None
    assert failed
    return _hazard(match, "scales-refused", f"fails at the first run: {failed.failure}")


def batched_scales(match: Match, patch: Patch | None) -> Hazard | None:
    if patch and not (found := limits.is_matrix_if_per_column.check(match)).ok:
        text = f"fails at the first run: {limits.is_matrix_if_per_column.message(found)}"
        return _hazard(match, "scales-refused", text)
    return None


def missing_kernel(match: Match, patch: Patch | None) -> Hazard | None:
    """It makes an integer operation of codes that the operation does not take."""
    unit, op = Unit.of(match), match.node.op.removeprefix("onnx.")
    types = [codes_type(each) for each in unit.dequantizers[:2] if each]
    needs_q = match.node.op != "onnx.Gemm"
    is_unit = (unit.quantizer or not needs_q) and all(
        each.check(match).ok for each in limits.RESULT
    )
    takes_4_bits = match.node.op not in ("onnx.Conv", *operations.ORDERING)
    if match.node.op in operations.ORDERING and not operations.keeps_codes.check(match).ok:
        return None
    if is_unit and ((types[0] in _FOUR_BITS and not takes_4_bits) or types == ["u8", "i32"]):
        text = f"fails to load the model: it gives {' and '.join(types)} codes to a {op}"
        return _hazard(match, "no-such-kernel", text)
    return None


def rounded_weights(match: Match, patch: Patch | None) -> Hazard | None:
    found = constants.float_constants.capture(match)
    if _first_failed(pipeline.QUANTIZE_CONSTANTS, match) is constants.bias_fits:
        most = format_number(np.abs(constants.bias_in_steps(found)[1]).max())
        text = f"stores the bias as i32, which cannot hold its {most} steps"
        return _hazard(match, "bias-wraps", text, constants.quantize_constants.rewrite(match))
    if not (patch and found.weights):
        return None
    text = "rounds these float weights to i8 with one scale, since quantizers surround the layer"
    return _hazard(match, "weights-rounded", f"{text}: off by up to {found.scale / 2:.2g}")


def _is_copied_forward(match: Match) -> bool:
    """Such a copy traces back to a DQ."""
    _, model = match.graph.info["onnx"].nodes.get(match.node.origin[0], (None, None))
    return bool(model) and model.op == DQ


def stated_type(match: Match, patch: Patch | None) -> Hazard | None:
    """From opset 21, a Q may state its type. The runtime's own copies of a pair do."""
    graph, node = match.graph, match.node
    if not patch or opset_of(graph) < 21:
        return None
    operation, _ = graph.info["onnx"].nodes.get(node.name, (None, None))
    if not (operation.attrs.get("output_dtype") if operation else _is_copied_forward(match)):
        return None
    text = "fails to load the model: it makes these codes u8, and leaves output_dtype at i8"
    return _hazard(match, "stated-type", text)


def lost_sign(match: Match, patch: Patch | None) -> Hazard | None:
    dq = quantizers.dequantizer_before.capture(match)
    if patch and not optional(dq, 2) and codes_type(dq) != "u8" and opset_of(match.graph) < 21:
        text = f"copies the DQ of {codes_type(dq)} codes as u8, and so loses the negative values"
        return _hazard(match, "sign-lost", text)
    return None


def dropped_clipping(match: Match, patch: Patch | None) -> Hazard | None:
    grid = Grid.of(match.graph, quantizers.quantizer_after.capture(match))
    assert grid
    if not limits.states_its_range.check(match).ok:
        return None
    if match.node.op == "onnx.Clip":
        text = "fails to load the model: it has no rule for a Clip before a Q of 4 bits"
        is_first = made_by(match.graph, match.node.inputs[0], "Parameter")
        fails = grid.type in _FOUR_BITS and not is_first
        return _hazard(match, "no-such-kernel", text) if fails else None
    if patch or not (grid.type in _FOUR_BITS or grid.ends[0] == 0):
        return None
    text = f"drops the Relu, though its Q lets values down to {format_number(min(grid.ends))} pass"
    return _hazard(match, "clipping-dropped", text, quantizers.drop_clipping.rewrite(match))


def merged_ranges(match: Match, patch: Patch | None) -> Hazard | None:
    pairs = quantizers.double_pair.capture(match)
    if patch or min(pairs.first.scale, pairs.second.scale) > 0:
        return None
    text = "merges this pair with the next as if both scales were positive"
    return _hazard(match, "order-reversed", text)


def reversed_order(match: Match, patch: Patch | None) -> Hazard | None:
    dq = Unit.of(match).dq(0)
    if patch or not (scale := dq.inputs[1].constant) or not is_per_tensor(dq) or scale.array > 0:
        return None
    return _hazard(
        match, "order-reversed", "drops the negative scale, and so finds the least value"
    )


def odd_operation(match: Match, patch: Patch | None) -> Hazard | None:
    node, failed = match.node, None if patch else _first_failed(pipeline.OPERATION, match)
    is_unchecked = node.op in (*operations.UNARY, "onnx.Where")
    if is_unchecked and failed in (operations.has_one_scale_each, ONE_OUTPUT_SCALE):
        assert failed
        return _hazard(match, "scales-refused", f"fails on the model: {failed.failure}")
    if patch and "dilations" in node.attrs:
        text = "fails to load the model: QLinearAveragePool knows no dilations"
        return _hazard(match, "no-such-kernel", text)
    if patch and node.attrs.get("ceil_mode") and node.attrs.get("count_include_pad"):
        floored = {**node.attrs, "ceil_mode": 0}
        if remade(node, node.inputs, floored).output.shape != static(node.output.shape):
            text = "divides the last window by its full size, though it reaches past the padding"
            return _hazard(match, "pool-miscounts", text)
    return None


def rounded_activations(match: Match, patch: Patch | None) -> Hazard | None:
    text = "rounds the layer's float input to 8 bits in each block, so an outlier erases the rest"
    return _hazard(match, "activations-rounded", text)._replace(is_certain=False) if patch else None


def file_faults(source: Graph) -> list[Hazard]:
    """Operations of domains that the runtime has only if a library of them is registered."""
    found = []
    for node in source:
        domain = node.op.rpartition(".")[0] if node.composite else "onnx"
        if domain not in _DOMAINS:
            text = f"ONNX Runtime fails to load the model: it has no operation {node.op} of its own"
            code = "unknown-operation"
            found.append(Hazard(node.name, code, text, None, ADVICE[code], stops_loading=True))
    return found


FAULTS: dict[str, tuple[Fault, ...]] = {
    "conv-unit": (
        _unchecked(pipeline.CONV, "onnx.QLinearConv"),
        missing_kernel,
    ),
    "mat-mul-unit": (missing_kernel,),
    "mat-mul-to-float": (
        _unchecked(pipeline.MAT_MUL_TO_FLOAT, "onnx.QLinearMatMul"),
        batched_scales,
    ),
    "gemm-unit": (_unchecked(pipeline.GEMM, "com.microsoft.QGemm"), missing_kernel),
    "quantize-constants": (rounded_weights,),
    "signed-to-unsigned": (stated_type,),
    "pair-forward": (lost_sign,),
    "drop-clipping": (dropped_clipping,),
    "move-codes": (missing_kernel,),
    "merge-pairs": (merged_ranges,),
    "arg-max": (reversed_order,),
    "operation-unit": (odd_operation,),
    "pack-weights": (rounded_activations,),
}
