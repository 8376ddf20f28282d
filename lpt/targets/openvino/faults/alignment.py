"""Aligning quantizers to a shared scale, which OpenVINO takes from their bounds as written."""

from __future__ import annotations

import numpy as np

from lpt.graph import Hazard, Patch, Value
from lpt.graph.text import format_number
from lpt.graph.types import limits
from lpt.rules import Draft, Match
from lpt.rules.algebra.quantizer import Quantizer
from lpt.rules.main.decomposition import aligned_codes, chosen_type, quantizer_at
from lpt.targets.openvino.faults.wording import hazard, interval, off_by

_SAME_WITHIN = 0.002
"""Of the shared interval: half a step."""


def misaligned(match: Match, patch: Patch | None) -> Hazard | None:
    """The bounds of an explicit pair are codes, and inverted ones do not widen the union."""
    if not patch or match.node.name not in match.markup.aligned_for:
        return None
    quantizer, replaced = quantizer_at(match).dequantized(match.graph)
    alignment = match.markup.group(quantizer).alignment
    if not alignment:
        return None
    real, stated = alignment.interval, alignment.stated_interval
    slack = _SAME_WITHIN * (real[1] - real[0])
    if stated[0] == stated[1] or np.allclose(sorted(stated), real, 0, slack):
        return None
    draft, integer_type = Draft(match), chosen_type(match, quantizer)
    codes, zero_point, scale = aligned_codes(draft, quantizer, integer_type, stated)
    assert isinstance(replaced.output, Value)
    draft.dequantize(codes, zero_point, scale, replaced.output, like=replaced)
    runtime_patch = draft.patch()

    aligned = Quantizer.of(next(node for node in runtime_patch.added if node.output is codes))
    assert aligned
    steps = np.linspace(0, 1, quantizer.levels)
    due = quantizer.low.flat[0] + steps * (quantizer.high.flat[0] - quantizer.low.flat[0])
    got = np.rint(aligned.low + steps * (aligned.high - aligned.low)).clip(*limits(integer_type))
    error = (got - (0 if zero_point is None else zero_point)) * scale - due
    text = (
        f"aligns it to {interval(*stated)}, the quantizers' bounds as written, though their real "
        f"values span {interval(*real)}: with a step of {format_number(abs(scale))} it keeps "
        f"{len(np.unique(got))} of {quantizer.levels} levels, {off_by(error, True)}"
    )
    return hazard(match, "misaligned", text, runtime_patch)
