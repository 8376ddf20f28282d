"""Quantized LSTMs and GRUs that OpenVINO does not compile, or scales wrongly."""

from __future__ import annotations

import numpy as np

from lpt.graph import Hazard, Patch
from lpt.graph.text import format_number
from lpt.graph.types import limits
from lpt.rules import Match
from lpt.rules.algebra.constants import is_uniform, varying_axes
from lpt.rules.candidate import first_failure
from lpt.rules.main.recurrent import weights_of
from lpt.targets.openvino.faults.wording import fails_to_compile, hazard, interval
from lpt.targets.openvino.recurrent import BEFORE_WEIGHTS

_TOLERANCE = 0.1
"""The share by which a scale may be off before the error stands out from the kernel's rounding."""


def uncompiled(match: Match, patch: Patch | None) -> Hazard | None:
    if patch and match.node.attrs.get("linear_before_reset"):
        reason = "it asks for an int8 GRU with linear_before_reset, for which it has no kernel"
        return fails_to_compile(match, "quantized-gru", reason)
    if patch or first_failure(BEFORE_WEIGHTS, match):
        return None
    reason = "it keeps this layer's weights quantized, though it cannot run the layer in int8"
    is_kept = any(each.has_codes for each in weights_of(match))
    return fails_to_compile(match, "half-quantized-recurrent", reason) if is_kept else None


def shared_scales(match: Match, patch: Patch | None) -> Hazard | None:
    """The kernel knows one quantizer for the data and the state, and one for W and R."""
    if not patch or match.node.attrs.get("linear_before_reset"):
        return None
    (w, r), data, state = weights_of(match), match.input(0), match.input(1)
    low, high = (_real(match, 0, code) for code in limits(data.data.type))
    if not is_uniform(data.scale) or any(2 in varying_axes(each.scale, 3) for each in (w, r)):
        text = "takes the first scale for all in each of this layer's sums"
    elif (ratio := float(np.abs(w.scale / r.scale - 1).mean())) > _TOLERANCE:
        text = f"dequantizes R with the scales of W, which are {ratio:.0%} off"
    elif min(-low, high) < 1 - _TOLERANCE:
        text = f"clips the hidden state to the range of the data, {interval(low, high)}"
    elif (
        state and max(abs(_real(match, 1, 0) - low), abs(_real(match, 1, 255) - high)) > _TOLERANCE
    ):
        own = format_number(state.scale.flat[0])
        text = f"reads the first hidden state with the data's scale and zero point, not its {own}"
    else:
        return None
    return hazard(match, "recurrent-scales", text)


def _real(match: Match, port: int, code: int) -> float:
    found = match.input(port)
    return float((code - found.zero_point.flat[0]) * found.scale.flat[0])
