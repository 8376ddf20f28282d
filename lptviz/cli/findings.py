"""Findings laid out for the terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from lptviz.cli.terminal import fits_the_screen, styled, wrapped
from lptviz.findings import Row, Section, Tone

_STYLES: dict[Tone, str | None] = {
    "plain": None,
    "strong": "bold",
    "muted": "dim",
    "good": "green",
    "warn": "yellow",
    "bad": "red",
    "int8": "cyan",
}
_BAR = 20
_ROOMS = [*((6, in_full) for in_full in range(6, 0, -1)), (3, 1), (1, 1), (1, 0)]
"""How many rows a section keeps, and how many of those keep their details."""


def show(sections: Iterable[Section]) -> None:
    """Print each section as soon as it is there. Appendices are left out."""
    for line in _lines(sections):
        print(line, flush=True)


def show_on_one_screen(above: str, sections: Sequence[Section], below: str | None = None) -> None:
    """Print as much of each section as one screen holds, between two lines of the command's."""
    for most, in_full in _ROOMS:
        cut = (_cut(each, most, in_full) for each in sections)
        text = "\n".join([above, *_lines(cut), *(["", below] if below else [])])
        if fits_the_screen(text):
            break
    print(text)


def show_briefly(sections: Iterable[Section]) -> None:
    """Print the first rows of each section, for a command that has `--json` for the rest."""
    show(_cut(each, 8, 3) for each in sections)


def _cut(section: Section, most: int, in_full: int) -> Section:
    """A headline, which has no title, stays whole."""
    return section.cut(most, in_full, "; --json lists them all") if section.title else section


def _lines(sections: Iterable[Section]) -> Iterator[str]:
    shown = (each for each in sections if each.rows and not each.is_appendix)
    for index, section in enumerate(shown):
        if index:
            yield ""
        if section.title:
            yield wrapped([(f"{section.title}:", _STYLES[section.tone])])
        for row in section.aligned():
            yield from _row(row, "")


def _row(row: Row, indent: str) -> Iterator[str]:
    mark = row.mark.text if indent else row.mark.text.rjust(2)
    lead = f"{indent}{mark} " if row.mark.text else indent
    spans = [(text, _STYLES[tone]) for text, tone in row.spans]
    if row.bar:
        filled = int(_BAR * row.bar[0])
        spans += [("  " + "█" * filled, _STYLES[row.bar[1]]), ("░" * (_BAR - filled), "dim")]
    yield styled(lead, _STYLES[row.mark.tone]) + wrapped(spans, len(lead))
    for detail in row.details:
        yield from _row(detail, " " * (len(lead) or 3))
