"""Wrapped paragraphs, some of which are links that the arrow keys and the mouse choose from."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rich.text import Text

from lptviz.tui.panes.pane import Do, Pane, wrap


class Entry(NamedTuple):
    text: Text = Text()
    bullet: Text | str = ""
    follow: Callable[[], object] | None = None


class Listing(Pane, can_focus=True):
    def __init__(self, entries: Callable[[], list[Entry]], do: Do) -> None:
        super().__init__()
        self.chosen = 0
        """An index into the links."""
        self._entries = entries
        self._do = do
        self._links: list[tuple[range, Callable[[], object]]] = []

    @property
    def has_links(self) -> bool:
        return bool(self._links)

    def draw(self, width: int, height: int) -> list[Text]:
        entries, palette = self._entries(), self.palette
        self.chosen = max(min(self.chosen, sum(bool(each.follow) for each in entries) - 1), 0)
        lines: list[Text] = []
        self._links = []
        for entry in entries:
            is_chosen = entry.follow and len(self._links) == self.chosen
            pointer = "▸ " if is_chosen else "› " if entry.follow else "  "
            colour = palette.focus if is_chosen else palette.muted
            wrapped = wrap(entry.text, width - 1, Text.assemble((pointer, colour), entry.bullet))
            if entry.follow:
                self._links.append((range(len(lines), len(lines) + len(wrapped)), entry.follow))
            lines += [self.highlighted(line, width) for line in wrapped] if is_chosen else wrapped
        return lines

    def move(self, by: int) -> None:
        """To the next link if it is near, else on through the text."""
        wanted = self.chosen + (1 if by > 0 else -1)
        reach = range(
            self.first_line + min(by, 0) - 1, self.first_line + self.size.height + max(by, 0) + 1
        )
        if (
            abs(by) == 1
            and wanted in range(len(self._links))
            and self._links[wanted][0][0] in reach
        ):
            self.chosen = wanted
            self.keep_in_sight(self._links[wanted][0][0], self._links[wanted][0][-1])
            return
        self.scroll_lines(by)
        sight = range(self.first_line, self.first_line + self.size.height)
        seen = [index for index, (lines, _) in enumerate(self._links) if lines[0] in sight]
        if seen and (abs(by) > 1 or self.chosen not in seen):
            self.chosen = seen[-1 if (by > 0) == (abs(by) > 1) else 0]

    def follow(self) -> None:
        if self._links:
            self._links[self.chosen][1]()

    def clicked(self, x: int, line: int, times: int) -> None:
        for index, (lines, follow) in enumerate(self._links):
            if line in lines:
                self.chosen = index
                self._do(follow)
