"""How each of the runtime's operations computes a layer."""

from __future__ import annotations

from typing import Literal

from lpt.graph import Node
from lpt.rules import Match
from lpt.targets.answers import Judgement, failed_check
from lpt.targets.cpu import Pairing, has_pairwise_sums

INT8_OPERANDS = {
    **dict.fromkeys(("QLinearConv", "QLinearMatMul", "QGemm"), (0, 3)),
    **dict.fromkeys(("ConvInteger", "MatMulInteger", "MatMulIntegerToFloat", "QAttention"), (0, 1)),
    **dict.fromkeys(("DynamicQuantizeMatMul", "DynamicQuantizeLSTM"), (None, 1)),
}
"""The ports of the two operands. A kernel makes u8 codes of one that has none."""
WEIGHTS_ONLY = ("MatMulNBits", "MatMulBnb4")
HAVE_UNITS = ("Conv", "MatMul", "Gemm")
FLOAT = (
    *(*HAVE_UNITS, "ConvTranspose", "FusedConv", "NhwcFusedConv", "FusedGemm", "FusedMatMul"),
    *("TransposeMatMul", "Attention", "MultiHeadAttention", "GroupQueryAttention"),
    *("Einsum", "GRU", "LSTM", "RNN"),
)
KNOWN_OPAQUE = frozenset(
    f"{domain}.{op}"
    for domain in ("onnx", "com.microsoft")
    for op in (*INT8_OPERANDS, *WEIGHTS_ONLY, *FLOAT)
)
NOT_REWRITTEN = failed_check("not-rewritten", "not-quantized", "it reads floats")


def verdict_of(op: str) -> Literal["int8", "weights-only", "float"] | None:
    """How an operation of any domain computes; `None` if it is no layer."""
    op = op.rpartition(".")[2]
    if op in INT8_OPERANDS:
        return "int8"
    return "weights-only" if op in WEIGHTS_ONLY else "float" if op in FLOAT else None


def judge(match: Match) -> Judgement:
    node = match.node
    op = node.op.rpartition(".")[2]
    if ports := INT8_OPERANDS.get(op):
        types = ("u8" if port is None else node.inputs[port].type for port in ports)
        return Judgement("int8", tuple(types), None)
    real = node.inputs[0].type
    if op in WEIGHTS_ONLY:
        return Judgement("weights-only", (real, f"u{node.attrs.get('bits', 4)}"), NOT_REWRITTEN)
    if op in HAVE_UNITS:
        return Judgement("float", (real, real), NOT_REWRITTEN)
    obstacle = failed_check("no-int8-kernel", "no-kernel", f"no unit becomes an int8 {op}")
    return Judgement("float", (real, real), obstacle)


def pairing(layer: Node, activations: str) -> Pairing | None:
    """Only u8 times i8 is added in 16 bits, and ConvInteger has its weights as the first factor."""
    is_conv_integer = layer.op.endswith("Convolution") and layer.inputs[0].type == "i32"
    is_affected = activations == "u8" and has_pairwise_sums(layer) and not is_conv_integer
    return "window" if is_affected else None
