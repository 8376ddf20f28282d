"""A lesson's words for what is on the screen. In a presentation, also the identity."""

from __future__ import annotations

from rich.text import Text
from textual.geometry import Size

from lpt.graph.text import paragraphs_of
from lptviz.course import intro, note_on, notes_for
from lptviz.draw.words import match_words
from lptviz.tui.panes.lines import padded, paragraphs, plain, spread, stacked, wrap
from lptviz.tui.panes.match_lines import findings, identity, numbers
from lptviz.tui.panes.pane import RunPane
from lptviz.tui.panes.strips import StyledLine, row
from lptviz.tui.state import State

_BAR = " ┃ "
_MAX_LINE = 116


class Note(RunPane):
    """The lesson's note. A bar stands for its frame, since 80×24 has no rows to spare."""

    NAME = "note"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.has_identity = False
        """Whether it shows the identity, which the match pane then need not."""
        self._is_brief = False
        """Whether there is no room for the introduction, nor for breaks between paragraphs."""

    def is_offered(self, width: int) -> bool:
        return self.state.is_lesson or self.state.is_presenting

    @property
    def words(self) -> int:
        return sum(len(text.split()) for text in self._texts()) if self.display else 0

    @property
    def inside(self) -> Size:
        return Size(_inside(self.area.width), self.area.height)

    def shows(self) -> object:
        return self.session.match or self.session.selected

    def wanted(self, width: int, comfortable: int, most: int, is_narrow: bool) -> int:
        """The height that it needs, with blank lines between its paragraphs if that is comfortable.

        Below narrow panes it takes the identity, if there is room, to keep that on one line.
        """
        self.has_identity = is_narrow or self.state.is_presenting
        self._is_brief = False
        self._is_brief = len(stacked(self._parts(_inside(width)), 0)) > min(most, comfortable + 1)
        if not self.state.is_presenting and len(stacked(self._parts(_inside(width)), 0)) > most:
            self.has_identity = False
        return min(len(stacked(self._parts(_inside(width)), min(comfortable, most))), most)

    def _texts(self) -> list[str]:
        """The introduction, which is empty past the start, and then the notes."""
        session, match = self.session, self.session.match
        opening = "" if session.cursor else intro(session.graph)
        if match is None:
            return [opening, note_on(session.graph, session.selected)]
        notes = notes_for(match.candidate) or [match.candidate.definition.explanation]
        if self._is_brief and len(paragraphs_of(opening + "".join(notes))) > 1:
            return ["", " ".join(" ".join(notes).split())]
        return [opening, *notes]

    def _parts(self, width: int) -> list[list[Text]]:
        state, palette, match = self.state, self.palette, self.session.match
        opening, *notes = self._texts()
        parts = paragraphs(opening, width, "italic")
        if match and self.has_identity:
            lines = identity(match, width) + numbers(match, width, palette)
            candidate = match.candidate
            if state.is_presenting:
                title = plain(f"{match_words(candidate)} {candidate.node}", f"bold {palette.focus}")
                lines[:0] = wrap(title, width)
                if match.hazards or not candidate.accepted or self._is_wrong:
                    lines += findings(match, state.results, width, palette)
            parts.append(lines)
        return parts + [part for text in notes for part in paragraphs(text, width)]

    @property
    def _is_wrong(self) -> bool:
        results = self.state.results
        return bool(results and results.proof and results.proof.outcome == "wrong")

    def draw(self, width: int, height: int) -> list[Text]:
        return stacked(self._parts(width), height)

    def paint(self, width: int, height: int) -> list[StyledLine]:
        colour = self.palette.focus if self.is_active else self.palette.integer
        rows = [Text.assemble((_BAR, colour), line) for line in self.window(*self.inside)]
        hint = self.key_line(width - 10, self.more, self.palette.focus)
        if hint:
            rows[-1] = spread(padded(rows[-1], width - 11), padded(hint, 10), width)
        return [row(line, width) for line in rows]


def _inside(width: int) -> int:
    return max(min(width - len(_BAR) - 1, _MAX_LINE), 1)
