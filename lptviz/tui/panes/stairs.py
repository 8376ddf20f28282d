"""A quantizer's staircase over its number line, in terminal cells."""

from __future__ import annotations

from collections.abc import Iterable

from rich.text import Text

from lptviz.course.staircase import Stage, short
from lptviz.draw.palette import Palette

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_BELOW = 3
"""Lines for the number line, its numbers and the pointer."""
_TALLEST = 16
_LABELLED = 8
"""Up to this many levels, each has its number."""


def stairs_lines(stage: Stage, width: int, height: int, palette: Palette) -> list[Text]:
    stairs = stage.stairs
    left, right = stairs.window
    # With a multiple of 12 cells, the notches of the range fall on whole cells.
    cells = max((width - 1) // 12 * 12, 12)
    rows = max(min(height - _BELOW - 1, _TALLEST), 1)
    rows -= rows % 4 if rows > 4 else 0

    def cell(x: float) -> int:
        return round((x - left) / (right - left) * cells)

    chosen = stairs.code(stairs.x)
    grid = [[(" ", "")] * (cells + 1) for _ in range(rows + 1 + _BELOW)]
    axis, numbers, pointer = grid[-_BELOW:]
    treads: dict[int, list[int]] = {}
    for column in range(cells + 1):
        x = left + (right - left) * (column + 0.01) / cells
        code, is_clipped = stairs.code(x), stage.has("clipping") and stairs.clips(x)
        is_clipped = is_clipped and column != cell(stairs.high)
        colour = palette.changed if is_clipped else palette.integer
        is_chosen = code == chosen and is_clipped == stairs.clips(stairs.x)
        if stairs.levels > cells // 2:
            is_chosen = column == cell(stairs.x)
        elif not stage.has("clipping"):
            is_chosen = code == chosen
        shade = 0.38 if code % 2 and stairs.levels <= cells // 2 else 0.3
        style = palette.tint(colour, (0.6 if is_clipped else 1) if is_chosen else shade)
        eighths = _height(code, stairs.levels, rows)
        for row in range(rows):
            grid[rows - row][column] = _EIGHTHS[min(max(eighths - 8 * row, 0), 8)], style
        axis[column] = "─", palette.changed if is_clipped else palette.muted
        treads.setdefault(code, []).append(column)

    shown = range(stairs.levels) if stairs.levels <= cells + 1 else treads
    for code in shown:
        axis[cell(stairs.level(code))] = "●" if stairs.levels < cells // 2 else "━", palette.integer
    zero = [round(stairs.zero_point)] if stairs.zero_point.is_integer() else []
    few = range(stairs.levels) if stairs.levels <= _LABELLED else ()
    ends = [0, stairs.levels - 1]
    for code in (each for each in (chosen, *zero, *ends, *few) if 0 <= each < stairs.levels):
        column, style = cell(stairs.level(code)), "bold" if code == chosen else palette.muted
        _write(numbers, column, short(stairs.level(code)), style)
        if stage.has("code"):
            is_zero = code in zero and stage.has("zero point")
            label = f"z={code}" if is_zero else f"q={code}" if code == chosen else str(code)
            above = grid[rows - -(-_height(code, stairs.levels, rows) // 8)]
            _write(above, column, label, f"bold {palette.added if is_zero else palette.integer}")
    _write(pointer, cell(stairs.x), "▲", f"bold {palette.focus}")
    beside = cell(stairs.x) + (2 if cell(stairs.x) < cells - 2 else -2)
    pointer[beside] = "x", f"bold {palette.focus}"
    return [Text.assemble(*line) for line in grid]


def _height(code: int, levels: int, rows: int) -> int:
    """In eighths of a line."""
    return max(round(8 * rows * (code + 1) / levels), 1)


def _write(line: list[tuple[str, str]], centre: int, text: str, style: str) -> None:
    """Where it touches no other text: as near to `centre` as the stairs allow."""
    wanted = min(max(centre - len(text) // 2, 0), len(line) - len(text))
    for start in range(wanted, max(wanted - len(text) - 1, -1), -1):
        near = [char for char, _ in line[max(start - 1, 0) : start + len(text) + 1]]
        if any(char not in _EIGHTHS for char in near):
            return
        if _are_blank(line[start : start + len(text)]):
            line[start : start + len(text)] = [(char, style) for char in text]
            return


def _are_blank(cells: Iterable[tuple[str, str]]) -> bool:
    return all(char == " " for char, _ in cells)
