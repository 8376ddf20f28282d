"""OpenVINO's limits on recurrent layers and on decomposing attention."""

from __future__ import annotations

from collections.abc import Container

from lpt.graph import Graph, Node, Tensor
from lpt.graph.types import INT8
from lpt.ops.recurrent import activations_of, cell_of
from lpt.ops.state import READ_STATE
from lpt.rules import Finding, Match, condition
from lpt.rules.main.operands import Operand
from lpt.rules.main.recurrent import weights_of

INT8_SEQUENCES = ("LSTMSequence", "GRUSequence")
_MOVES = ("Broadcast", "Convert", "Reshape", "Squeeze", "Transpose", "Unsqueeze")


def _above(graph: Graph, tensor: Tensor, passed: Container[str]) -> Node | None:
    """The nearest node up the first inputs that is not of one of the `passed` operations."""
    node = graph.producer(tensor)
    while node and node.op in passed and node.inputs:
        node = graph.producer(node.inputs[0])
    return node


@condition(
    "no-int8-kernel",
    "no-kernel",
    "is an LSTM or GRU sequence",
    "OpenVINO has no int8 kernel for a single cell, nor for a plain RNN",
)
def is_gated_sequence(match: Match) -> Finding:
    return Finding(match.node.op in INT8_SEQUENCES, port=None)


@condition(
    "runs-as-loop",
    "no-kernel",
    "has the usual activations, no clip, and sequences of full length",
    "OpenVINO makes a float loop of a sequence with a clip, other activations or its own lengths",
)
def is_plain_sequence(match: Match) -> Finding:
    node = match.node
    lengths = node.inputs[-4]
    if lengths.constant:
        is_full = (lengths.constant.array == (node.inputs[0].shape or (0, 0))[1]).all()
    else:
        source = _above(match.graph, lengths, (*_MOVES, "Gather"))
        is_full = source is not None and source.op == "ShapeOf"
    is_usual = tuple(activations_of(node.attrs)) == cell_of(node).activations
    return Finding(bool(is_full) and is_usual and not node.attrs["clip"], port=None)


@condition(
    "quantized-state",
    "target",
    "a constant first state is plain, or stored as u8",
    "OpenVINO keeps the layer in float if its constant first state is quantized, as NNCF does it",
)
def constant_state_is_plain(match: Match) -> Finding:
    """ONNX's comes through a Transpose. With two directions, OpenVINO folds that to floats."""
    moved, state = match.graph.producer(match.node.inputs[1]), Operand.of(match, 1)
    if moved and moved.op == "Transpose" and match.node.attrs["direction"] != "bidirectional":
        state = Operand.of(match.at(moved), 0)
    is_plain = not (state.is_constant and state.has_codes)
    return Finding(
        is_plain or (state.type == "u8" and not match.graph.producer(state.dequantization.data)),
        port=None,
    )


@condition(
    "split-weights",
    "target",
    "weights that are split are stored as codes",
    "OpenVINO splits the weights by gate or direction, and so folds their FakeQuantize to floats",
)
def splits_no_quantizer(match: Match) -> Finding:
    for each in weights_of(match):
        is_reordered = each.tensor is not match.node.inputs[each.port]
        if each.quantizer and (is_reordered or match.node.attrs["direction"] == "bidirectional"):
            return Finding(False, port=each.port)
    return Finding(True, port=None)


@condition(
    "activations-type",
    "target",
    "data and hidden state are u8",
    "OpenVINO's int8 recurrent kernels read only u8",
)
def reads_unsigned_codes(match: Match) -> Finding:
    for port in (0, 1):
        found = match.input(port)
        if found and not match.constant(port) and found.data.type != "u8":
            return Finding(False, {"type": found.data.type}, port)
    return Finding(True)


@condition(
    "weights-zero-point",
    "target",
    "weights are 8-bit codes without a zero point",
    "OpenVINO's int8 recurrent kernels take only 8-bit weights without a zero point",
)
def symmetric_weights(match: Match) -> Finding:
    for each in weights_of(match):
        if each.zero_point.any() or each.type not in INT8:
            return Finding(False, {"zero point": each.zero_point, "type": each.type}, each.port)
    return Finding(True, port=None)


@condition(
    "integer-zero-point",
    "target",
    "zero points are stored as floats",
    "OpenVINO's int8 recurrent kernels take no zero point that is stored as an integer",
)
def zero_points_are_floats(match: Match) -> Finding:
    for port in (0, 1):
        found = match.input(port)
        if found.zero_point_type in INT8 and found.zero_point.any():
            return Finding(False, {"zero point": found.zero_point}, port)
    return Finding(True)


BEFORE_WEIGHTS = (
    is_gated_sequence,
    is_plain_sequence,
    constant_state_is_plain,
    splits_no_quantizer,
    reads_unsigned_codes,
)
"""LPT gives up at these before it has kept the weights from being folded to floats."""
OPERANDS = (symmetric_weights, zero_points_are_floats)


@condition(
    "kv-cache",
    "target",
    "its keys and values come from no KV cache",
    "OpenVINO runs it as one kernel with its KV cache",
)
def has_no_cache(match: Match) -> bool:
    """The cache is a state, which is reordered for the beams and then grows by a Concat."""
    graph = match.graph

    def is_cached(tensor: Tensor) -> bool:
        concat = _above(graph, tensor, (*_MOVES, "Multiply"))
        gather = graph.producer(concat.inputs[0]) if concat and concat.op == "Concat" else None
        if gather is None or gather.op != "Gather":
            return False
        state = _above(graph, gather.inputs[0], ("Convert",))
        return state is not None and state.op.removeprefix("ir.") == READ_STATE

    return not all(map(is_cached, match.node.inputs[1:3]))
