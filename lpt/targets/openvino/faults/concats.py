"""Moving a quantizer before a Concat, which OpenVINO gets wrong where a pair has a zero point."""

from __future__ import annotations

from lpt.graph import Hazard, Patch
from lpt.graph.types import INT8
from lpt.rules import Dequantization, Match
from lpt.rules.algebra.constants import spanned_axes
from lpt.rules.main.decomposition import quantizer_at
from lpt.rules.prepasses.quantizer_fusions import concat_before
from lpt.targets.openvino.faults.wording import fails_to_compile, hazard
from lpt.targets.openvino.kernels import why_lpt_is_skipped
from lpt.targets.openvino.strides import stands_for_a_pair


def uncut_zero_point(match: Match, patch: Patch | None) -> Hazard | None:
    """It shares the constants out among a Concat's parts, but not one that is behind a Convert."""
    concat, after = concat_before.capture(match), quantizer_at(match).dequantized(match.graph)[1]
    if not (patch and after.zero_point_type in INT8 and after.zero_point.any()):
        return None
    axis = concat.attrs["axis"] % after.rank
    if axis not in spanned_axes(after.zero_point.shape, after.rank) or why_lpt_is_skipped(
        match.graph
    ):
        return None
    reason = (
        f"it moves this quantizer before {concat.name}, "
        f"and leaves each part all {after.zero_point.size} zero points"
    )
    return fails_to_compile(match, "uncut-zero-point", reason)


def second_move(match: Match, patch: Patch | None) -> Hazard | None:
    graph = match.graph
    concat = graph.source(match.node.inputs[0])
    if not (patch and concat.op == "Concat" and stands_for_a_pair(graph, concat)):
        return None
    if not Dequantization.ending_in(graph, concat.inputs[0]).zero_point.any() or why_lpt_is_skipped(
        graph
    ):
        return None
    text = (
        f"crashes as it compiles the model: it moves a pair with a zero point before "
        f"{concat.name}, and then this quantizer too"
    )
    return hazard(match, "moved-twice", text)._replace(stops_loading=True)
