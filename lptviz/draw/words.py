"""Names, shares and matches, as every view words them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from lpt.graph import Hazard
from lpt.graph.text import percent
from lpt.targets.cpu import SATURATION
from lptviz.draw.text import printable, shorten

if TYPE_CHECKING:
    from lpt.engine import Candidate, Check, Rewriter

_STOCK_PHRASES = {"_DequantizeLinear": "_DQ", "_QuantizeLinear": "_Q", "_output_0": "…"}
_SHORT_OPS = {
    "Convolution": "Conv",
    "BackpropData": "Backprop",
    "FakeQuantize": "FQ",
    "uantizeLinear": "uantLin",
    "Dequantize": "Dequant",
    "GroupConv": "GrpConv",
}


def short_op(op: str, most: int) -> str:
    op = printable(op)
    for word, short in _SHORT_OPS.items():
        op = op.replace(word, short) if len(op) > most else op
    return cut_off(op, most)


def cut_off(words: str, most: int) -> str:
    return words if len(words) <= most else f"{words[: max(most - 1, 0)]}…"


def abridged(name: str, most: int) -> str:
    """A node's name in `most` characters. What exporters add to every name is the first to go."""
    name = printable(name)
    for phrase, short in _STOCK_PHRASES.items():
        name = name.replace(phrase, short) if len(name) > most else name
    return shorten(name, most).replace("……", "…")


def listing(names: Sequence[str], most: int = 3) -> str:
    rest = len(names) - most
    return ", ".join(names[:most]) + f" and {rest} more" if rest > 1 else ", ".join(names)


def share(part: int, whole: int) -> str:
    return percent(part / whole if whole else 0)


def setting(rewriter: Rewriter) -> str:
    """The target, and the CPU if one was chosen."""
    return f"{rewriter.target.name} on {rewriter.cpu}" if rewriter.cpu else rewriter.target.name


def hazard_effect(hazard: Hazard) -> str:
    if hazard.stops_loading:
        return "the runtime will not load the model"
    if hazard.code == SATURATION:
        return "this CPU can clip its sums"
    if not hazard.is_certain:
        return "the runtime can compute a wrong result here"
    return "the runtime will compute a wrong result here"


def worst_effect(hazards: Collection[Hazard]) -> str:
    """In two or three words."""
    if any(each.stops_loading for each in hazards):
        return "will not load"
    is_certain = any(each.is_certain and each.code != SATURATION for each in hazards)
    return "wrong result" if is_certain else "can be wrong"


def check_words(check: Check) -> tuple[str, str]:
    """A condition and its values, worded so that one that does not hold is no statement of fact."""
    condition, finding = check
    if finding is None:
        return f"not judged: {condition.requirement}", ""
    if finding.ok:
        return condition.requirement, finding.text
    return f"needs: {condition.requirement}", finding.text and f"found: {finding.text}"


def match_words(candidate: Candidate) -> str:
    """What comes before the name of its node."""
    return f"{candidate.rule} {'at' if candidate.accepted else 'rejects'}"
