"""A Convert between two floating types."""

from __future__ import annotations

import numpy as np

from lpt.graph import Patch
from lpt.graph.types import INT8, limits
from lpt.rules.algebra.dequantization import HALVES, is_between_floats
from lpt.rules.draft import Draft
from lpt.rules.rule import Match, condition, rule


@condition(
    "not-dequantized",
    "not-quantized",
    "converts dequantized 8-bit codes to another floating type",
    "it does not convert dequantized 8-bit codes to another floating type",
)
def converts_dequantized_codes(match: Match) -> bool:
    node = match.node
    if not is_between_floats(node):
        return False
    found = match.dequantization
    return bool(found.multiply) and found.data.type in INT8 and not node.output.constant


@rule("convert", at="Convert", pattern=[converts_dequantized_codes], keeps_integers=True)
def convert(match: Match) -> Patch:
    """Convert((q − z)·s) = (q − z)·s, computed in the new type

    The roundings to half precision on the way are left out.
    """
    old, draft = match.dequantization, Draft(match)
    zero_point, stored_as = old.zero_point if old.subtract else None, old.zero_point_type
    output = match.node.output
    draft.dequantize(old.data, zero_point, old.scale, output, like=old, zero_point_type=stored_as)
    largest = np.abs(limits(old.data.type)).max() + np.abs(old.zero_point).max()
    error = sum(HALVES.get(node.output.type, 0) for node in old.nodes)
    draft.rounds("it is no longer rounded to half precision", 2 * error * largest, old.scale)
    return draft.patch()
