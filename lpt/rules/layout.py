"""Operations that rearrange elements."""

from __future__ import annotations

from lpt.graph import Patch
from lpt.rules.coordinates import reshaped
from lpt.rules.draft import sink
from lpt.rules.rule import Match, rule


@rule("reshape", at="Reshape", keeps_integers=True)
def reshape(match: Match) -> Patch:
    """reshape((q − z)·s) = (reshape(q) − z′)·s′"""
    before, after = match.node.inputs[0].shape, match.node.output.shape
    return sink(match, keeps_integers=True, move=lambda c: reshaped(c, before, after))
