"""Text that knows where it may be broken and how it may be shortened."""

from __future__ import annotations

from collections.abc import Sequence

from rich.cells import cell_len, chop_cells

MAX_LINES = 5


class Label(str):
    """The text of `parts` joined by spaces. `briefer` says the same in ever fewer characters."""

    parts: list[str]
    briefer: Sequence[str]

    def __new__(cls, *parts: str, briefer: Sequence[str] = ()) -> Label:
        label = super().__new__(cls, " ".join(filter(None, parts)))
        label.parts, label.briefer = list(filter(None, parts)), briefer
        return label

    @classmethod
    def of_list(cls, items: Sequence[str]) -> Label:
        return cls(*(f"{each}," for each in items[:-1]), *items[-1:], briefer=items[:1])

    def within(self, width: int) -> str:
        """The fullest form that fits, or nothing. A number is never cut, as it would mislead."""
        return next((each for each in (self, *self.briefer) if cell_len(each) <= width), "")


def broken(text: str, width: int) -> list[str]:
    """Lines of at most `width` cells: between a label's parts if that will do, else words."""
    lines: list[str] = []
    for part in text.parts if isinstance(text, Label) else [text]:
        words = [part] if cell_len(part) <= width else part.replace(" … ", "…").split()
        for word in words:
            if lines and cell_len(f"{lines[-1]} {word}") <= width:
                lines[-1] += f" {word}"
            else:
                lines += chop_cells(word, width)
    return lines if len(lines) <= MAX_LINES else [*lines[: MAX_LINES - 1], "…"]
