"""A worked example: a few real values flowing through each side of a rewrite."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.text import Text

from lptviz.draw.palette import Palette
from lptviz.tui.panes.lines import plain, wrap

if TYPE_CHECKING:
    from lpt.analysis.proof import Example, Row


def example_lines(example: Example, width: int, palette: Palette) -> list[list[Text]]:
    """Before and after, with their results on the same line."""
    sides = [
        [_row(row, width, palette) for row in rows] for rows in (example.before, example.after)
    ]
    heights = [sum(map(len, side)) for side in sides]
    for side, height in zip(sides, heights, strict=True):
        side.insert(-1, [Text()] * (max(heights) - height))
        for line in side[-1]:
            line.stylize("bold")
    return [[line for row in side for line in row] for side in sides]


def _row(row: Row, width: int, palette: Palette) -> list[Text]:
    label = plain(row.name if row.op == "Input" else row.op, palette.muted)
    label.truncate(13, overflow="ellipsis", pad=width >= 30)
    colour = palette.of_type(row.type)
    values = Text(row.text, colour if colour == palette.integer else palette.text)
    if width >= 30:
        return wrap(values, width, Text.assemble(label, (f" {row.type:4}", colour), " "))
    head = Text.assemble(label, (f" {row.type} ", colour))
    if head.cell_len + values.cell_len <= width:
        return [head + values]
    return [head, *wrap(values, width, "  ")]
