"""The remedies, and the troubles that each suits. Naming them is free; `fixes` tries them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from lpt.analysis.causes.tracing import Root, Trace


class Remedy(NamedTuple):
    text: str
    signs: tuple[str, ...] = ()
    """Parts of the `kind:code` of the troubles that it suits. Without any, it suits them all."""

    def suits(self, root: Root) -> bool:
        return not self.signs or any(sign in f"{root.kind}:{root.code}" for sign in self.signs)


QUANTIZED_WEIGHTS = Remedy("quantize the weights to i8", ("float",))
OUTPUT_AXIS = Remedy("scale the weights along the output axis", ("varies", "per-output", "axis"))
SYMMETRIC_WEIGHTS = Remedy("make the weights symmetric i8")
FOR_WEIGHTS = (QUANTIZED_WEIGHTS, OUTPUT_AXIS, SYMMETRIC_WEIGHTS)

ONE_SCALE = Remedy(
    "use one scale for the whole tensor",
    ("varies", "channel", "per-tensor", "single", "follow", "align"),
)
NO_ZERO_POINT = Remedy("quantize without a zero point", ("zero-point",))
UNSIGNED = Remedy("use u8 in place of i8", ("no-kernel:activations", "types", "shared-codes"))
EIGHT_BITS = Remedy("quantize to 8 bits", ("levels", "wide", "common-type"))
POSITIVE_SCALE = Remedy("fold the sign in before the quantizer", ("negative",))
ONE_NODE = Remedy("write the quantizing pair as one FakeQuantize", ("strided",))
NEW_QUANTIZER = Remedy("add a quantizer before the layer")
FOR_ACTIVATIONS = (
    ONE_SCALE,
    UNSIGNED,
    NO_ZERO_POINT,
    EIGHT_BITS,
    POSITIVE_SCALE,
    ONE_NODE,
    NEW_QUANTIZER,
)

ORDINARY = Remedy("write it as an ordinary convolution with i8 weights")
STATIC = Remedy(
    "quantize the float model statically, with QuantizeLinear and DequantizeLinear",
    ("integer-operation",),
)


def suggested(trace: Trace) -> list[Remedy]:
    """The likeliest first."""
    if trace.root.kind == "unknown":
        return []
    if STATIC.suits(trace.root):
        return [STATIC]
    if trace.port is None:
        return [ORDINARY] if "Backprop" in trace.layer.op else []
    if trace.on_weights:
        return _suiting(FOR_WEIGHTS, trace)[:1]
    # A zero point that comes of a demand for u8 would come back.
    is_imposed = any(link.demands == ("u8",) for link in trace.root.sources)
    return [r for r in _suiting(FOR_ACTIVATIONS, trace) if not (is_imposed and r == NO_ZERO_POINT)]


def _suiting(remedies: Iterable[Remedy], trace: Trace) -> list[Remedy]:
    return [remedy for remedy in remedies if remedy.suits(trace.root)]
