"""The form of all findings: sections of rows that point at nodes and steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from lptviz.draw.text import printable

if TYPE_CHECKING:
    from lpt.analysis.causes import Link
    from lpt.analysis.fixes import Trial
    from lpt.engine import Candidate

Tone: TypeAlias = Literal["plain", "strong", "muted", "good", "warn", "bad", "int8"]
"""What a piece of text means. Each view has its own colours for these."""


class Span(NamedTuple):
    text: str
    tone: Tone = "plain"


class Place(NamedTuple):
    """A node of the graph after `step` steps, and the rule whose match there is meant."""

    step: int
    node: str
    rule: str | None = None

    @classmethod
    def of_match(cls, candidate: Candidate) -> Place:
        return cls(candidate.match.graph.step, candidate.node, candidate.rule)

    @classmethod
    def of_link(cls, link: Link) -> Place:
        return cls(link.step, link.at, link.rule)


class Row(NamedTuple):
    """One finding. Its texts may come from a user's file, so a view must keep them text."""

    text: str | Sequence[Span | str]
    """In a table, one span for each column."""
    mark: Span = Span("")
    """What the text hangs from: a sign, a number or a label."""
    place: Place | None = None
    about: str | None = None
    """The node to ask `why` about."""
    details: Sequence[Row] = ()
    gist: str = ""
    """What to append to the text where there is no room for the details."""
    bar: tuple[float, Tone] | None = None
    """A share from 0 to 1, to draw beside the text."""
    fix: Trial | None = None
    """The fix that it offers."""

    @property
    def spans(self) -> list[Span]:
        parts = [self.text] if isinstance(self.text, str) else self.text
        return [Span(each) if isinstance(each, str) else each for each in parts]


class Section(NamedTuple):
    title: str
    rows: Sequence[Row]
    """A section without rows is not shown."""
    tone: Tone = "strong"
    columns: Sequence[str] = ()
    """The headings, if it is a table. Long names belong in the last column."""
    is_appendix: bool = False
    """Whether it is for looking things up, so that a view may fold it or leave it out."""

    def cut(self, most: int, in_full: int | None = None, noun: str = "") -> Section:
        """The first `most` rows, `in_full` of them with details, and a count of the rest."""
        rows = list(self.rows[:most])
        for index in range(len(rows) if in_full is None else in_full, len(rows)):
            row = rows[index]
            rows[index] = row._replace(text=[*row.spans, row.gist], details=())
        if (rest := len(self.rows) - most) > 0:
            rows.append(note(f"and {rest:,} more{noun}"))
        return self._replace(rows=rows)

    def aligned(self) -> Sequence[Row]:
        """The rows for a view of fixed-width text: a table is padded, below its headings."""
        if not self.columns:
            return self.rows
        rows = [Row([Span(each, "muted") for each in self.columns]), *self.rows]
        table = [row.spans for row in rows if len(row.spans) == len(self.columns)]
        widths = [
            max(len(printable(cell.text)) for cell in column) + 2
            for column in zip(*table, strict=True)
        ]
        widths[-1] = 0
        marks = max(len(row.mark.text) for row in rows)
        return [
            row._replace(
                text=[
                    Span(printable(cell.text).ljust(width), cell.tone)
                    for cell, width in zip(row.spans, widths, strict=False)
                ],
                mark=Span(row.mark.text.ljust(marks), row.mark.tone),
            )
            for row in rows
        ]


PASSED, FAILED, DOUBT = Span("✓", "good"), Span("✗", "bad"), Span("?", "warn")
HAZARD, BECAUSE, NOTHING = Span("!", "bad"), Span("←", "int8"), Span("·", "muted")


def note(text: str) -> Row:
    return Row([Span(text, "muted")])


def labelled(label: str, text: str, place: Place | None = None) -> Row:
    return Row(text, Span(f"{label}:", "muted"), place)
