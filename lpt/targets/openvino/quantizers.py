"""OpenVINO's limits on splitting a FakeQuantize."""

from __future__ import annotations

from lpt.rules import Finding, Match, condition
from lpt.rules.decomposition import quantizer_at
from lpt.rules.quantizer import BITS_FOR_LEVELS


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
    if len(alignment.level_counts) > 1:
        return Finding(False, {"levels": sorted(alignment.level_counts)}, None, blamed)
    low, high = alignment.stated_interval
    share = abs(narrowest.high.flat[0] - narrowest.low.flat[0]) / (abs(high - low) or 1)
    kept = round(share * (quantizer.levels - 1)) + 1
    values = {"shared interval": [low, high], f"levels left to {narrowest.node.name}": kept}
    return Finding(kept > 2, values, None, blamed)
