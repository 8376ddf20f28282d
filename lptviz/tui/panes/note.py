"""A lesson's words for what is on the screen. In a presentation, also the identity."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.text import Text
from textual.geometry import Size

from lptviz.course import intro, note_on, notes_for
from lptviz.draw.words import match_words
from lptviz.tui.panes.findings import findings, identity, numbers
from lptviz.tui.panes.lines import padded, paragraphs, plain, spread, stacked, wrap
from lptviz.tui.panes.pane import Framed
from lptviz.tui.panes.strips import Row, row

if TYPE_CHECKING:
    from lptviz.tui.screens.debugger import Debugger

_BAR = " ┃ "
_MAX_LINE = 116


class Note(Framed):
    """A bar at its left stands for its frame: at 80×24 there are no rows to spare."""

    def __init__(self, ui: Debugger) -> None:
        super().__init__(ui)
        self._state = ui.state
        self.has_identity = False
        """Whether it shows the identity, which the match pane then need not."""

    @property
    def is_lesson(self) -> bool:
        return bool(self._state.session.graph.info.get("notes"))

    @property
    def has_room(self) -> bool:
        return self.is_lesson or self._state.is_presenting

    @property
    def words(self) -> int:
        return sum(len(text.split()) for text in self._texts()) if self.has_room else 0

    @property
    def inside(self) -> Size:
        return Size(_inside(self.area.width), self.area.height)

    def shows(self) -> object:
        return self._state.session.subject or self._state.session.selected

    def wanted(self, width: int, comfortable: int, most: int, is_narrow: bool) -> int:
        """Its height: with blank lines between its paragraphs if that is comfortable.

        Below narrow panes it takes the identity, if there is room, to keep that on one line.
        """
        self.has_identity = is_narrow or self._state.is_presenting
        if not self._state.is_presenting and len(stacked(self._parts(_inside(width)), 0)) > most:
            self.has_identity = False
        return min(len(stacked(self._parts(_inside(width)), min(comfortable, most))), most)

    def _texts(self) -> list[str]:
        """The introduction, which is empty past the start, and then the notes."""
        session, subject = self._state.session, self._state.session.subject
        opening = "" if session.cursor else intro(session.graph)
        if subject is None:
            return [opening, note_on(session.graph, session.selected)]
        return [
            opening,
            *(notes_for(subject.candidate) or [subject.candidate.definition.explanation]),
        ]

    def _parts(self, width: int) -> list[list[Text]]:
        state, palette, subject = self._state, self.palette, self._state.session.subject
        opening, *notes = self._texts()
        parts = paragraphs(opening, width, "italic")
        if subject and self.has_identity:
            lines = identity(subject, width) + numbers(subject, width, palette)
            candidate = subject.candidate
            if state.is_presenting:
                title = plain(f"{match_words(candidate)} {candidate.node}", f"bold {palette.focus}")
                lines[:0] = wrap(title, width)
                if subject.hazards or not candidate.accepted or self._is_wrong:
                    lines += findings(subject, state.evidence, width, palette)
            parts.append(lines)
        return parts + [part for text in notes for part in paragraphs(text, width)]

    @property
    def _is_wrong(self) -> bool:
        evidence = self._state.evidence
        return bool(evidence and evidence.proof and evidence.proof.outcome == "wrong")

    def draw(self, width: int, height: int) -> list[Text]:
        return stacked(self._parts(width), height)

    def paint(self, width: int, height: int) -> list[Row]:
        colour = self.palette.focus if self.is_active else self.palette.integer
        rows = [Text.assemble((_BAR, colour), line) for line in self.window(*self.inside)]
        hint = self.key_line(width - 10, self.more, self.palette.focus)
        if hint:
            rows[-1] = spread(padded(rows[-1], width - 11), padded(hint, 10), width)
        return [row(line, width) for line in rows]

    def click_at(self, x: int, y: int, times: int) -> None:
        self.view.activate(self)


def _inside(width: int) -> int:
    return max(min(width - len(_BAR) - 1, _MAX_LINE), 1)
