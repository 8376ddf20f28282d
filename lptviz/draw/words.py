"""Names, shares, causes and matches, as every view words them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from lpt.graph.text import counted
from lptviz.draw.text import printable, shorten

if TYPE_CHECKING:
    from lpt.analysis.causes import Cause
    from lpt.analysis.verdicts import Layer
    from lpt.engine import Candidate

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
    """Never 0% of something, nor 100% of less than all."""
    percent = 100 * part / whole if whole else 0
    return "<1%" if 0 < percent < 1 else ">99%" if 99 < percent < 100 else f"{percent:.0f}%"


def cost_of(cause: Cause, macs: int) -> str:
    """`macs` are those of the whole model."""
    return f"{counted(len(cause.layers), 'layer')}, {share(cause.macs, macs)} of MACs"


def other_verdicts(layers: Sequence[Layer]) -> list[str]:
    """Such as "2 float" and "1 unknown"."""
    counts = Counter(layer.verdict for layer in layers if layer.verdict != "int8")
    return [f"{count} {verdict}" for verdict, count in counts.items()]


def match_words(candidate: Candidate) -> str:
    """What comes before the name of its node."""
    return f"{candidate.rule} {'at' if candidate.accepted else 'rejects'}"
