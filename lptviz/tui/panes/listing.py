"""Wrapped paragraphs, some of which are links that the arrow keys and the mouse choose from."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rich.text import Text
from textual.geometry import Size

from lptviz.tui.panes.lines import wrap
from lptviz.tui.panes.pane import Framed
from lptviz.tui.state import ScreenState


class Entry(NamedTuple):
    text: Text = Text()
    bullet: Text | str = ""
    follow: Callable[[], object] | None = None
    verb: str = "go there"
    """What following it does, for the frame to say."""


class _Link(NamedTuple):
    lines: range
    entry: Entry


class Listing(Framed):
    def __init__(
        self,
        state: ScreenState,
        entries: Callable[[], list[Entry]],
        scrolls: Callable[[int], bool] = lambda by: False,
    ) -> None:
        """`scrolls` gets each move first, and says whether it has taken it."""
        super().__init__(state)
        self.chosen = 0
        """An index into the links."""
        self.links: list[_Link] = []
        self._placed = Size()
        self._entries, self._scrolls = entries, scrolls

    @property
    def area(self) -> Size:
        return self._placed

    def place(self, width: int, height: int) -> None:
        """Set its size, before any layout, so that keys typed ahead of its frame count."""
        self._placed = Size(max(width, 1), max(height, 1))
        self.styles.width, self.styles.height = self._placed

    def draw(self, width: int, height: int) -> list[Text]:
        entries, palette = self._entries(), self.palette
        self.chosen = max(min(self.chosen, sum(bool(each.follow) for each in entries) - 1), 0)
        has_prose = not all(each.follow for each in entries)
        lines: list[Text] = []
        self.links, self.hints = [], []
        for entry in entries:
            is_chosen = entry.follow and len(self.links) == self.chosen
            pointer = "▸ " if is_chosen else "› " if entry.follow and has_prose else "  "
            colour = palette.focus if is_chosen else palette.muted
            wrapped = wrap(entry.text, width, Text.assemble((pointer, colour), entry.bullet))
            if entry.follow:
                self.links.append(_Link(range(len(lines), len(lines) + len(wrapped)), entry))
            if is_chosen:
                wrapped = [self.highlighted(line, width) for line in wrapped]
                self.hints = [("↑ ↓", "choose"), ("⏎", entry.verb)]
            lines += wrapped
        return lines

    def move(self, by: int) -> None:
        """To the next link if it is near, else on through the text."""
        if self._scrolls(by):
            return
        height, wanted = self.inside.height, self.chosen + by
        reach = range(self.first_line - height // 2 - 1, self.first_line + height * 3 // 2 + 1)
        if abs(by) == 1 and wanted in range(len(self.links)):
            lines = self.links[wanted].lines
            if lines[0] in reach:
                self.chosen = wanted
                self.keep_in_sight(lines[0], lines[-1])
                return
        self.first_line = max(min(self.first_line + by, len(self.lines) - height), 0)
        sight = range(self.first_line, self.first_line + height)
        seen = [index for index, link in enumerate(self.links) if link.lines[0] in sight]
        if seen and (abs(by) > 1 or self.chosen not in seen):
            self.chosen = seen[-1 if (by > 0) == (abs(by) > 1) else 0]

    def scroll_lines(self, by: int) -> None:
        if not self._scrolls(by):
            super().scroll_lines(by)

    def follow(self) -> None:
        if self.links and (follow := self.links[self.chosen].entry.follow):
            follow()

    def clicked(self, x: int, line: int, times: int) -> None:
        for index, link in enumerate(self.links):
            if line in link.lines:
                self.chosen = index
                self.follow()
                return
