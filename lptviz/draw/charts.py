"""Bar charts in terminal cells: a histogram over a quantizer's levels, and one of channels."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from rich.text import Text

from lpt.analysis.tensors import Histogram
from lpt.graph import Array
from lptviz.draw.palette import Palette

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_WIDEST_BAR = 6
_CLIPPED = 3
"""Columns at each side of a histogram, for the values that lie beyond the levels."""


def bars(heights: Array, styles: Sequence[str], lines: int) -> list[Text]:
    """One column for each height from 0 to 1. Whatever is above 0 can be seen."""
    eighths = np.ceil(np.nan_to_num(heights) * 8 * lines).astype(int)
    drawn = []
    for line in reversed(range(lines)):
        cells = zip(np.clip(eighths - 8 * line, 0, 8).tolist(), styles, strict=True)
        runs = groupby(cells, key=lambda cell: cell[1])
        drawn.append(Text.assemble(*(("".join(_EIGHTHS[n] for n, _ in run), s) for s, run in runs)))
    return drawn


def _columns(count: int, width: int) -> tuple[int, int]:
    """How many of `count` items share a bar, and how many columns a bar takes."""
    share = -(-count // max(width, 1))
    return share, min(max(width // count, 1), _WIDEST_BAR)


def _widened(values: Array, columns: int) -> Array:
    """Each value `columns` times, the last of them a gap if the bars are wide enough for one."""
    wide = np.repeat(values.astype(np.float64), columns)
    if columns > 2:
        wide[columns - 1 :: columns] = 0
    return wide


def _axis(left: str, right: str, start: int, width: int, palette: Palette) -> Text:
    fill = width - len(left) - len(right) - 2
    between = f" {'─' * fill} " if fill > 0 else " … "
    return Text(f"{' ' * start}{left}{between}{right}", palette.muted)


def histogram_lines(
    found: Histogram, ends: tuple[str, str], width: int, lines: int, palette: Palette
) -> list[Text]:
    """The bars and their axis. Heights are square roots, so that rare values show beside 0."""
    share, columns = _columns(len(found.counts), width - 2 * _CLIPPED)
    # Means, since the last bar may have fewer levels.
    starts = np.arange(0, len(found.counts), share)
    counts = np.add.reduceat(found.counts, starts) / np.diff([*starts, len(found.counts)])
    inner = _widened(counts, columns)
    heights = np.sqrt([found.below, found.below, 0, *inner, 0, found.above, found.above])
    edge = [palette.removed] * _CLIPPED
    styles = [*edge, *[palette.integer] * len(inner), *edge]
    chart = bars(heights / (heights.max() or 1), styles, lines)
    return [*chart, _axis(*ends, _CLIPPED, len(inner), palette)]


def channel_lines(
    values: Array, chosen: int | None, width: int, lines: int, palette: Palette
) -> list[Text]:
    """The magnitudes as bars, red where negative, and their axis. A shared bar has the largest."""
    share, columns = _columns(len(values), width - 2 * _CLIPPED)
    starts = np.arange(0, len(values), share)
    finite = np.nan_to_num(values, posinf=0, neginf=0)
    heights = _widened(np.maximum.reduceat(np.abs(finite), starts), columns)
    colours = [
        palette.removed if n < 0 else palette.real for n in np.minimum.reduceat(finite, starts)
    ]
    axis = _axis("0", str(len(values) - 1), _CLIPPED, len(heights), palette)
    if chosen is not None:
        colours[chosen // share] = palette.focus
        at = _CLIPPED + chosen // share * columns + max(columns - 2, 0) // 2
        axis = Text.assemble(" " * at, (f"▲ {chosen}", f"bold {palette.focus}"))
    styles = [colour for colour in colours for _ in range(columns)]
    chart = bars(heights / (heights.max() or 1), styles, lines)
    return [*(Text.assemble(" " * _CLIPPED, line) for line in chart), axis]
