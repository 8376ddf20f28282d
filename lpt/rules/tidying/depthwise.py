"""A dequantization that nothing has absorbed, as a layer of its own."""

from __future__ import annotations

import numpy as np

from lpt.graph import DYNAMIC, Constant, Patch
from lpt.graph.types import INT8
from lpt.rules.algebra.constants import spanned_axes
from lpt.rules.algebra.dequantization import Dequantization
from lpt.rules.draft import Draft
from lpt.rules.rule import Match, condition, rule


def _ending_here(match: Match) -> Dequantization:
    return Dequantization.ending_in(match.graph, match.node.output)


@condition(
    "not-channel-codes",
    "no-rule",
    "dequantizes 8-bit images or volumes by channel",
    "it does not dequantize 8-bit images or volumes by channel",
)
def dequantizes_channels(match: Match) -> bool:
    found = _ending_here(match)
    data, shape = found.data, found.data.shape or ()
    if data.constant or data.type not in INT8 or len(shape) not in (4, 5) or shape[1] == DYNAMIC:
        return False
    return all(
        spanned_axes(each.shape, len(shape)) in ([], [1]) for each in found.constants.values()
    )


@rule(
    "multiply-to-group-convolution", at="Multiply", pattern=[dequantizes_channels], stage="clean-up"
)
def multiply_to_group_convolution(match: Match) -> Patch:
    """(q − z)·s = (q ∗ 1 − z)·s

    A depthwise convolution with unit weights reads the codes, for a runtime that is quick at
    applying a scale behind a layer and slow at it anywhere else.
    """
    draft, found = Draft(match), _ending_here(match)
    shape = found.data.shape or ()
    ones = Constant.of(np.ones((shape[1],) + (1,) * len(shape)), "i8")
    sums = draft.add("GroupConvolution", [found.data, ones], type="f32")
    zero_point = found.zero_point if found.subtract else None
    draft.dequantize(sums, zero_point, found.scale, match.node.output, like=found)
    return draft.patch()
