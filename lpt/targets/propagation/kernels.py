"""What an int8 kernel sees of a rewritten layer, and what every such kernel needs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from lpt.graph import Constant, Graph, Node, Tensor, Value
from lpt.graph.types import INT8, INTEGERS, TYPES
from lpt.ops.layers import FUSED_ATTENTION
from lpt.rules import Condition, Finding, Match, condition
from lpt.rules.algebra.dequantization import small_float_of
from lpt.rules.candidate import first_failure
from lpt.rules.main.operands import Operand
from lpt.rules.main.recurrent import is_rewritten, weights_of
from lpt.targets.answers import Judgement, failed_check

ACCUMULATOR = "i32"


class Codes(NamedTuple):
    """An input of a layer, seen through the Subtract that a kernel would do itself."""

    tensor: Tensor
    zero_point: Constant | None

    @classmethod
    def of(cls, graph: Graph, tensor: Tensor) -> Codes:
        node = graph.producer(tensor)
        if tensor.type == ACCUMULATOR and node:
            return cls._before_widening(graph, node) or cls(tensor, None)
        if node and node.op == "Subtract" and tensor.type not in INTEGERS:
            codes, zero_point = node.inputs
            if codes.type in INTEGERS and zero_point.constant:
                return cls(codes, zero_point.constant)
        return cls(tensor, None)

    @classmethod
    def _before_widening(cls, graph: Graph, node: Node) -> Codes | None:
        """ONNX's MatMulInteger and ConvInteger load with their inputs converted to 32 bits."""
        is_centred = node.op == "Subtract"
        convert = graph.producer(node.inputs[0]) if is_centred else node
        if not convert or convert.op != "Convert" or convert.inputs[0].type not in INT8:
            return None
        return cls(convert.inputs[0], node.inputs[1].constant if is_centred else None)


def codes_at(match: Match, port: int) -> Codes:
    """Port 1 stands for the weights, wherever the layer has them."""
    node = match.node
    if is_rewritten(node):
        operand = weights_of(match)[0] if port else Operand.of(match, 0)
        return Codes(Value(operand.type, operand.tensor.shape), None)
    return Codes.of(match.graph, node.inputs[port])


@condition("not-rewritten", "not-quantized", "reads integer codes", "it reads floats")
def reads_codes(match: Match) -> Finding:
    types = [codes_at(match, port).tensor.type for port in (0, 1)]
    return Finding(
        all(each in INTEGERS for each in types), {"types": types}, int(types[0] in INTEGERS)
    )


@condition("too-wide", "no-kernel", "codes have at most 8 bits", "its codes have more than 8 bits")
def at_most_8_bits(match: Match) -> Finding:
    types = [codes_at(match, port).tensor.type for port in (0, 1)]
    wide = [TYPES[each].bits > 8 for each in types]
    return Finding(not any(wide), {"types": types}, int(not wide[0]))


INT8_KERNEL = (reads_codes, at_most_8_bits)


@dataclass(frozen=True)
class KernelJudge:
    """Judges a rewritten layer by the conditions of its int8 kernel."""

    kernels: Mapping[str, tuple[Condition, ...]]
    compresses: Callable[[Match], bool]
    """Whether the runtime keeps a layer's narrow weights as they are when it computes in float."""
    skips: Callable[[Graph], str | None] = lambda graph: None
    """Why it would not rewrite this graph at all. The steps are shown, but no layer is int8."""

    def __call__(self, match: Match) -> Judgement:
        node = match.node
        if node.op in self.kernels:
            obstacle = first_failure(self.kernels[node.op], match)
        elif node.op == FUSED_ATTENTION:
            obstacle = failed_check(
                "fused-attention",
                "no-kernel",
                "an attention that stays fused, as with a KV cache, computes in f32, "
                "or in bf16 if the CPU has that",
            )
        else:
            obstacle = failed_check("no-int8-kernel", "no-kernel", f"there is no int8 {node.op}")
        if not obstacle and (reason := match.markup.fact(self.skips)):
            obstacle = failed_check("lpt-not-started", "target", reason)
        if obstacle is None:
            return Judgement("int8", tuple(codes_at(match, p).tensor.type for p in (0, 1)), None)
        stored, is_constant = codes_at(match, 1).tensor.type, node.inputs[1].constant
        if stored not in INTEGERS and is_constant:
            weights = Operand.of(match, 1)
            stored = weights.type if weights.dequantization else stored
            if small := small_float_of(match.graph, node.inputs[1]):
                stored = small[1]
        is_compressed = is_constant and stored in TYPES and TYPES[stored].bits <= 8
        if is_compressed and self.compresses(match):
            return Judgement("weights-only", ("f32", stored), obstacle)
        return Judgement("float", ("f32", "f32"), obstacle)
