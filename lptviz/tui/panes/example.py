"""A worked example: a few real values flowing through each side of a rewrite."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.text import Text

from lptviz.draw.palette import Palette
from lptviz.draw.words import abridged, short_op
from lptviz.tui.panes.lines import wrap

if TYPE_CHECKING:
    from lpt.analysis.proof import Example, ExampleRow

_LABEL = 12


def example_lines(example: Example, width: int, height: int, palette: Palette) -> list[list[Text]]:
    """Before and after, with their results on one line. Short of room, it leaves out `f32`,
    and then some values.
    """
    both = example.before, example.after
    label = min(max(len(_label(row, _LABEL)) for rows in both for row in rows), width * 2 // 5)
    for brevity in range(3):
        sides = [[_row(row, label, width, brevity, palette) for row in rows] for rows in both]
        heights = [sum(map(len, side)) for side in sides]
        if max(heights) <= height:
            break
    for side, own in zip(sides, heights, strict=True):
        side.insert(-1, [Text()] * (max(heights) - own))
        for line in side[-1]:
            line.stylize("bold")
    return [[line for row in side for line in row] for side in sides]


def _label(row: ExampleRow, width: int) -> str:
    return abridged(row.name, width) if row.op == "Input" else short_op(row.op, width)


def _row(row: ExampleRow, label: int, width: int, brevity: int, palette: Palette) -> list[Text]:
    colour = palette.of_type(row.type)
    typed = f" {row.type:3} "
    if brevity and row.type == "f32" and label + len(typed) + len(row.text) > width:
        typed = " "
    head = Text.assemble((_label(row, label).ljust(label), palette.muted), (typed, colour))
    while brevity > 1 and len(row.values) > 1 and head.cell_len + len(row.text) > width:
        row = row._replace(values=row.values[:-1], more=True)
    values = Text(row.text, colour if colour == palette.integer else palette.text)
    if head.cell_len + values.cell_len <= width:
        return [head + values]
    return [head, *wrap(values, width, "  ")]
