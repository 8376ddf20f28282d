"""LSTM, GRU and RNN."""

from __future__ import annotations

from collections.abc import Iterator

from lpt.graph import Graph, Node, Patch, Tensor
from lpt.ops.layers import RECURRENT
from lpt.rules.draft import Draft
from lpt.rules.main.operands import Operand, activations_have_codes
from lpt.rules.rule import Finding, Match, condition, rule

READS_CODES = "reads_codes"
"""The key in `meta` of a recurrent layer whose kernel does the dequantizations before it."""


def weight_ports(node: Node) -> tuple[int, int]:
    """Those of W and R."""
    return len(node.inputs) - 3, len(node.inputs) - 2


def weights_of(match: Match) -> list[Operand]:
    """W and R, as they are before an importer puts their gates in another order."""
    node = match.node
    stored = match.at(node.replace(inputs=tuple(_in_stored_order(match.graph, node))))
    return [Operand.of(stored, port) for port in weight_ports(node)]


def _in_stored_order(graph: Graph, node: Node) -> Iterator[Tensor]:
    for tensor in node.inputs:
        concat = graph.producer(tensor) if tensor.constant else None
        split = graph.producer(concat.inputs[0]) if concat and concat.op == "Concat" else None
        is_permuted = concat and split and set(concat.inputs) == set(split.outputs)
        yield split.inputs[0] if split and is_permuted and split.op == "Split" else tensor


def is_rewritten(node: Node) -> bool:
    return bool(node.meta and node.meta.get(READS_CODES)) and node.op in RECURRENT


def is_left_to_a_kernel(graph: Graph, dequantized: Tensor) -> bool:
    return any(map(is_rewritten, graph.consumers(dequantized)))


@condition(
    "not-dequantized",
    "not-quantized",
    "has a quantized input that it does not read as codes yet",
    "its inputs are plain floats, or it reads their codes already",
)
def has_quantized_inputs(match: Match) -> bool:
    operands = Operand.of(match, 0), *weights_of(match)
    return not is_rewritten(match.node) and any(each.has_codes for each in operands)


@condition("float-weights", "not-quantized", "W and R are quantized", "W or R is not quantized")
def weights_have_codes(match: Match) -> Finding:
    floats = [each.port for each in weights_of(match) if not each.has_codes]
    return Finding(not floats, port=min(floats, default=None))


@condition(
    "float-state",
    "not-quantized",
    "the first hidden state is constant or quantized",
    "its first hidden state is not quantized",
)
def state_has_codes(match: Match) -> Finding:
    return Finding(bool(match.constant(1)) or match.input(1).is_low_precision, port=1)


@rule(
    "recurrent",
    at=RECURRENT,
    pattern=[has_quantized_inputs],
    requires=[weights_have_codes, activations_have_codes, state_has_codes],
)
def recurrent(match: Match) -> Patch:
    """gate((q − z)·s × W·t + …) = gate(((q − z) × W)·(s·t) + …)

    No scale passes the gates. The dequantizations stay in front, safe from the clean-up, and the
    layer is marked: its kernel multiplies the codes, and scales each sum itself.
    """
    node, draft = match.node, Draft(match)
    draft.put(node.replace(meta={**(node.meta or {}), READS_CODES: True}))
    return draft.patch()
