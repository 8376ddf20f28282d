"""OpenVINO's limits on splitting a FakeQuantize."""

from __future__ import annotations

from lpt.rules import Finding, Match, condition
from lpt.rules.algebra.quantizer import BITS_FOR_LEVELS, WIDENED
from lpt.rules.main.decomposition import quantizer_at
from lpt.targets.openvino.strides import is_pointwise


@condition(
    "too-wide",
    "target",
    "has at most 256 levels",
    "its codes have more than 8 bits, and no int8 kernel reads those",
)
def at_most_8_bits(match: Match) -> Finding:
    levels = match.node.attrs["levels"]
    return Finding(levels <= 256 or levels not in BITS_FOR_LEVELS, {"levels": levels}, None)


@condition(
    "unsupported-levels",
    "target",
    "levels fill an integer type",
    "OpenVINO splits only quantizers with 15, 16, 255 or 256 levels",
)
def supported_levels(match: Match) -> Finding:
    levels = match.node.attrs["levels"]
    return Finding(levels in BITS_FOR_LEVELS, {"levels": levels}, None)


@condition(
    "4-bit-zero-point",
    "target",
    "no zero point stays in 4 bits",
    "OpenVINO takes this pair for compressed weights, and cannot then read its 4-bit zero point",
)
def has_no_4_bit_zero_point(match: Match) -> Finding:
    quantizer = quantizer_at(match)
    after = quantizer.dequantized(match.graph)[1]
    stored_as = after.zero_point_type
    if WIDENED.get(stored_as) != match.markup.group(quantizer).type:
        return Finding(True)
    looks_like_weights = all(
        each.inputs[1] is after.output if each.op == "MatMul" else is_pointwise(each)
        for each in match.graph.consumers(after.output)
    )
    return Finding(not looks_like_weights, {"type": stored_as}, None)


@condition(
    "cannot-align",
    "target",
    "alignment leaves enough levels",
    "it cannot share one scale with the quantizers that it is concatenated with",
)
def can_align(match: Match) -> Finding:
    quantizer = quantizer_at(match)
    alignment = match.markup.group(quantizer).alignment
    layer = match.markup.aligned_for.get(match.node.name)
    if not (alignment and layer):
        return Finding(True, {"aligned": False})
    narrowest = alignment.narrowest
    blamed = (narrowest.node.name, layer)
    if any(each.node.name == match.node.name for each in alignment.collapsed):
        return Finding(False, {"shared interval": list(alignment.stated_interval)}, None, (layer,))
    if len(alignment.level_counts) > 1:
        return Finding(False, {"levels": sorted(alignment.level_counts)}, None, blamed)
    low, high = alignment.stated_interval
    share = abs(narrowest.high.flat[0] - narrowest.low.flat[0]) / (abs(high - low) or 1)
    kept = round(share * (quantizer.levels - 1)) + 1
    values = {"shared interval": [low, high], f"levels left to {narrowest.node.name}": kept}
    return Finding(kept > 2, values, None, blamed)


@condition(
    "cannot-align",
    "target",
    "no pair before it is too narrow to align",
    "OpenVINO aligns an i8 pair to the range of its codes, and leaves so narrow a one in float",
)
def inputs_keep_levels(match: Match) -> Finding:
    """We leave such a pair as it is, so its codes arrive here, though OpenVINO's do not."""
    group = match.markup.read_by.get(match.node.name)
    if not (group and group.alignment and group.alignment.collapsed):
        return Finding(True)
    graph, collapsed = match.graph, {each.node.name: each for each in group.alignment.collapsed}
    source = graph.producer(match.dequantization.data)
    while source and source.op not in ("FakeQuantize", "Concat") and source.inputs:
        source = graph.producer(source.inputs[0])
    if not source or (source.op != "Concat" and source.name not in collapsed):
        return Finding(True)
    pair = collapsed.get(source.name, group.alignment.collapsed[0])
    return Finding(False, {"range": [pair.low.flat[0], pair.high.flat[0]]}, 0, (pair.node.name,))
