"""Making and breaking lines of text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from lpt.graph.text import paragraphs_of
from lptviz.draw.palette import Palette
from lptviz.draw.text import printable

_CONSOLE = Console()
_BAR = 20


class LazyLines(Sequence[Text]):
    """Lines that are made only when they are looked at, so that a pane may have any number."""

    def __init__(self, count: int, line: Callable[[int], Text]) -> None:
        self._indices, self._line = range(count), line

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        found = self._indices[index]
        return list(map(self._line, found)) if isinstance(found, range) else self._line(found)


def plain(text: str, style: str = "") -> Text:
    """Text that may come from a file. No markup or escape code in it has any effect."""
    return Text(printable(text), style)


def wrap(text: Text, width: int, bullet: Text | str = "") -> list[Text]:
    """Lines of at most `width` cells, hanging from `bullet`."""
    bullet = Text(bullet) if isinstance(bullet, str) else bullet
    room = max(width - bullet.cell_len, 1)
    lines = [text] if text.cell_len <= room else text.wrap(_CONSOLE, room)
    indent = " " * bullet.cell_len
    return [Text.assemble(indent if index else bullet, line) for index, line in enumerate(lines)]


def paragraphs(text: str, width: int, style: str = "") -> list[list[Text]]:
    return [wrap(plain(each, style), width) for each in paragraphs_of(text)]


def stacked(parts: Iterable[list[Text]], height: int) -> list[Text]:
    """The parts one below another, with blank lines between if there is room."""
    parts = [part for part in parts if part]
    gap = [Text()] if sum(map(len, parts)) + len(parts) - 1 <= height else []
    return [line for part in parts for line in (*gap, *part)][len(gap) :]


def equation(text: str, width: int, style: str = "italic") -> list[Text]:
    """An equation's lines, broken before an equals sign or a "where", not inside a term."""
    lines = [""]
    for part in re.split(r"(?<=,) (?=where|when)|(?<!where \w) (?=[=≈] )", printable(text)):
        if lines[-1] and len(lines[-1]) + len(part) >= width >= len(part):
            lines.append(part)
        else:
            lines[-1] = f"{lines[-1]} {part}".lstrip()
    return [each for line in lines for each in wrap(Text(line, style), width)]


def padded(line: Text, width: int) -> Text:
    """Exactly `width` cells."""
    line = Text.assemble(line)
    line.truncate(max(width, 1), overflow="ellipsis", pad=True)
    return line


def spread(left: Text, right: Text, width: int) -> Text:
    return Text.assemble(left, " " * (width - left.cell_len - right.cell_len), right)


def bar(share: float, palette: Palette, style: str | None = None) -> Text:
    filled = int(_BAR * share)
    rest = "─" * (_BAR - filled), palette.muted
    return Text.assemble(("━" * filled, style or palette.integer), rest)
