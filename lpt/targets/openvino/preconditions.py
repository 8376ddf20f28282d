"""The checks that OpenVINO makes before almost every rule."""

from __future__ import annotations

from lpt.rules import Dequantization, Finding, Match, condition
from lpt.rules.algebra.constants import spanned_axes


@condition("dynamic-rank", "target", "rank is static", "the rank of its output is dynamic")
def static_rank(match: Match) -> Finding:
    return Finding(all(value.shape is not None for value in match.node.outputs), port=None)


def _channel_axis(match: Match, found: Dequantization) -> int:
    source = match.graph.producer(found.data)
    return found.rank - 1 if source and source.op == "MatMul" else min(1, found.rank - 1)


@condition(
    "not-per-channel",
    "target",
    "scale and zero point are per channel",
    "OpenVINO moves only constants that vary along the channel axis",
)
def per_channel_constants(match: Match) -> Finding:
    found = match.dequantization
    for label, array in found.constants.items():
        if array.size > 1:
            channel = _channel_axis(match, found)
            if others := [a for a in spanned_axes(array.shape, found.rank) if a != channel]:
                return Finding(False, {label: array, "along axis": others[0]})
    return Finding(True, found.constants)


PRECONDITIONS = (static_rank, per_channel_constants)
