"""The changes that may remove each kind of cause. Naming them costs nothing; `fix` tries them."""

from __future__ import annotations

from lpt.analysis.causes.tracing import Root

_ONE_SCALE = "use one scale for the whole tensor"
_SYMMETRIC_WEIGHTS = "quantize the weights as symmetric i8, with a scale for each output channel"
_NO_ZERO_POINT = "quantize without a zero point"
_EIGHT_BITS = "quantize to 8 bits"
_NEW_QUANTIZER = "add a quantizer before the layer"

_BY_CODE = {
    "scale-varies": [_ONE_SCALE],
    "scale-varies-in-sum": [_ONE_SCALE],
    "not-per-channel": [_ONE_SCALE],
    "zero-point": [_NO_ZERO_POINT],
    "activations-zero-point": [_NO_ZERO_POINT],
    "no-common-type": [_EIGHT_BITS],
    "unsupported-levels": [_EIGHT_BITS],
    "too-wide": [_EIGHT_BITS],
}


def suggestions(root: Root) -> list[str]:
    if root.kind == "unknown":
        return []
    if root.port == 1 and "weights" in root.code:
        return [_SYMMETRIC_WEIGHTS]
    return [*_BY_CODE.get(root.code, []), _NEW_QUANTIZER]
