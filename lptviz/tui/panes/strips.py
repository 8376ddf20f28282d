"""From lines of text to what Textual draws. Rich's own way would take half of a key's time."""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise
from typing import TypeAlias

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

Piece: TypeAlias = tuple[str, tuple[str | Style, ...]]
"""Some characters, and the styles that lie over one another there."""
StyledLine: TypeAlias = tuple[Piece, ...]
"""A line in a form that is quick to join, compare and look up."""


def row(line: Text, width: int) -> StyledLine:
    """Exactly `width` cells."""
    text = line.plain
    if (spare := width - cell_len(text)) < 0:
        line = line.copy()
        line.truncate(max(width, 1), overflow="ellipsis")
        text, spare = line.plain, 0
    spans, own = line.spans, (line.style,) if line.style else ()
    cuts = sorted({0, len(text), *(edge for span in spans for edge in span[:2])})
    pieces = [
        (text[start:stop], (*own, *[style for a, b, style in spans if a <= start < b]))
        for start, stop in pairwise(cuts)
    ]
    return (*pieces, (" " * spare, ()))


@lru_cache(1024)
def strip(pieces: StyledLine, base: str | None) -> Strip:
    """`base` is the style beneath all others; with `None`, there is no colour at all."""
    return Strip([Segment(text, _style(base, *styles)) for text, styles in pieces if text])


@lru_cache(1024)
def _style(base: str | None, *styles: str | Style) -> Style:
    parsed = (Style.parse(each) if isinstance(each, str) else each for each in styles)
    style = Style.chain(Style.parse(base or "none"), *parsed)
    return style if base else style.without_color
