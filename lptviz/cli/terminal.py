"""Plain output. Rich would take a quarter of the time that a whole report may."""

from __future__ import annotations

import codecs
import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from lptviz.draw.text import printable

DONE, CHECK_FAILED, BAD_INPUT = 0, 1, 2
_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_WIDEST = 110
_LINES = 24
_IN_ASCII = dict(zip("█░✓✗•·×−≈∗", "#.+x**x-~*", strict=True)) | {
    "←": "<-",
    "→": "->",
    "≤": "<=",
    "≥": ">=",
    "…": "...",
}


def tolerate_any_stream() -> None:
    """One may be closed, or have an old encoding, as a redirected one has on Windows."""
    codecs.register_error("lptviz", _spelt_in_ascii)
    for name in "stdout", "stderr":
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, io.StringIO())
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="lptviz")


def _spelt_in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(_IN_ASCII.get(char) or ascii(char)[1:-1] for char in lacking), error.end


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def styled(text: str, style: str | None) -> str:
    # The old Windows console prints escape codes as they are; Windows Terminal sets WT_SESSION.
    can = os.environ.get("TERM", "dumb") != "dumb" or "WT_SESSION" in os.environ
    if text and style and can and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"
    return text


def say(
    text: str = "", style: str | None = None, lead: str = "", lead_style: str | None = None
) -> None:
    print(paragraph(text, style, lead, lead_style))


def paragraph(
    text: str = "", style: str | None = None, lead: str = "", lead_style: str | None = None
) -> str:
    return styled(printable(lead), lead_style) + wrapped([(text, style)], len(lead))


def wrapped(spans: Sequence[tuple[str, str | None]], indent: int = 0) -> str:
    """Texts with their styles, as one paragraph. In a terminal it is broken into hanging lines."""
    spans = [(printable(text), style) for text, style in spans]
    whole = "".join(text for text, _ in spans)
    if not sys.stdout.isatty():
        return whole
    import shutil
    import textwrap
    from itertools import groupby

    styles = [style for text, style in spans for _ in text]
    room = max(min(shutil.get_terminal_size().columns, _WIDEST) - indent, 20)
    lines, end = [], 0
    for line in textwrap.wrap(whole, room, break_on_hyphens=False):
        start = whole.index(line, end)
        end = start + len(line)
        runs = groupby(range(start, end), styles.__getitem__)
        lines.append("".join(styled("".join(whole[i] for i in run), key) for key, run in runs))
    return ("\n" + " " * indent).join(lines)


def fits_the_screen(text: str) -> bool:
    """With a line left for the prompt. Without a terminal, the screen has 24 endless lines."""
    lines = text.split("\n")
    if not sys.stdout.isatty():
        return len(lines) < _LINES
    import re
    import shutil

    columns, rows = shutil.get_terminal_size()
    widths = (len(re.sub(r"\x1b\[\d+m", "", line)) for line in lines)
    return sum(-(-width // columns) or 1 for width in widths) < rows


def table(rows: Sequence[Sequence[str]], styles: Sequence[str | None]) -> None:
    """Columns in line, with one style for each row."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row, style in zip(cells, styles, strict=True):
        print(styled("  ".join(map(str.ljust, row, widths)).rstrip(), style))


def complain(message: str) -> None:
    print(f"lptviz: {printable(message)}", file=sys.stderr)


@contextmanager
def progress(doing: str) -> Iterator[Callable[[int, int | None], None]]:
    """A bar on standard error, for work that turns out to be long. Call it with done and total."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from lptviz.cli.progress import LateProgress

    with LateProgress(doing) as bar:
        yield bar.update


@contextmanager
def staged_progress() -> Iterator[Callable[[str, float], None]]:
    """As `progress`, for work in stages. Call it with the stage and its share that is done."""
    if not sys.stderr.isatty():
        yield lambda doing, share: None
        return
    from lptviz.cli.progress import LateProgress

    with LateProgress("") as bar:
        yield bar.stage
