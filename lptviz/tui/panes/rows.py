"""Findings laid out as the entries of a listing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from rich.text import Text

from lptviz.draw.palette import Palette
from lptviz.findings import Row, Section, Span, Tone
from lptviz.tui.panes.lines import bar, plain
from lptviz.tui.panes.listing import Entry

MAX_LISTED = 100
Follower = Callable[[Row], "tuple[Callable[[], object], str] | None"]
"""Gives what following a row does, and the words for that; `None` if the row is no link."""


def entries_of(sections: Iterable[Section], palette: Palette, follower: Follower) -> list[Entry]:
    entries: list[Entry] = []
    for section in (each.cut(MAX_LISTED) for each in sections if each.rows):
        if entries:
            entries.append(Entry())
        if section.title:
            colour = palette.focus if section.tone == "strong" else _style(section.tone, palette)
            entries.append(Entry(plain(section.title, f"bold {colour}")))
        for row in section.aligned():
            entries += _entries(row, "", palette, follower)
    return entries


def _entries(row: Row, indent: str, palette: Palette, follower: Follower) -> Iterator[Entry]:
    text = Text.assemble(*(styled(span, palette) for span in row.spans))
    bullet = Text.assemble(indent, styled(row.mark, palette), " " if row.mark.text else "")
    if row.bar:
        bullet += bar(row.bar[0], palette, _style(row.bar[1], palette)) + "  "
    link = follower(row)
    yield Entry(text, bullet, *link) if link else Entry(text, bullet)
    for detail in row.details:
        yield from _entries(detail, " " * (bullet.cell_len or 2), palette, follower)


def styled(span: Span, palette: Palette) -> Text:
    return plain(span.text, _style(span.tone, palette))


def _style(tone: Tone, palette: Palette) -> str:
    return {
        "plain": "",
        "strong": "bold",
        "muted": palette.muted,
        "good": palette.added,
        "warn": palette.changed,
        "bad": f"bold {palette.removed}",
        "int8": palette.integer,
    }[tone]
