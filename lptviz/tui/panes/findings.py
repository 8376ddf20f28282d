"""The hazards and causes beside the map, the costliest first, each one key from its place."""

from __future__ import annotations

from rich.text import Text

from lptviz.draw.map import captions
from lptviz.findings import Row, Section, Span
from lptviz.findings.rows import note
from lptviz.tui.panes.lines import wrap
from lptviz.tui.panes.pane import RunPane
from lptviz.tui.panes.rows import entries_of
from lptviz.tui.state import State

KEYS = "123456789"
_ROOMY = 36
"""Columns from which a finding is shown with its advice."""


class FindingsPane(RunPane):
    NAME = "findings"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.heading = Text("Findings")
        self._chosen = 0
        self._lines: tuple[object, list[Text], list[range]] = None, [], []

    def is_offered(self, width: int) -> bool:
        return super().is_offered(width) and self.state.main == "map"

    def suits_map(self, width: int) -> bool:
        return width >= 140 or self.state.side != "steps"

    def wanted_width(self, width: int) -> int:
        return min(max(width * 36 // 100, 27), 64)

    @property
    def rows(self) -> list[Row]:
        """Those that point at a place."""
        return [
            row for section in self.session.run.survey.findings for row in section.rows if row.place
        ]

    def _numbered(self, width: int) -> list[tuple[Section, bool]]:
        """Each row as a section of its own, and whether it is a link."""
        keys, found = iter(KEYS), []
        for section in (
            each.cut(len(KEYS)) for each in self.session.run.survey.findings if each.rows
        ):
            for index, row in enumerate(section.rows):
                if row.place:
                    details = row.details if width >= _ROOMY else row.details[:2]
                    row = row._replace(mark=Span(next(keys, "·"), "int8"), details=details)
                title = "" if index else section.title
                found.append(
                    (Section(title, [row._replace(bar=None)], section.tone), bool(row.place))
                )
        return found or [(Section("", [note("Working out the verdicts…")]), False)]

    def draw(self, width: int, height: int) -> list[Text]:
        key = id(self.session.run.survey.findings), width, self.palette
        if self._lines[0] != key:
            lines: list[Text] = []
            links = []
            for section, is_link in self._numbered(width):
                lines += [Text()] if lines and (section.title or is_link) else []
                entries = entries_of([section], self.palette, lambda row: None)
                wrapped = [wrap(entry.text, width, entry.bullet) for entry in entries]
                lines += wrapped.pop(0) if section.title else []
                links += [range(len(lines), len(lines) + sum(map(len, wrapped)))] if is_link else []
                lines += [line for each in wrapped for line in each]
            self._lines = key, lines, links
        _, lines, links = self._lines
        self._chosen = min(self._chosen, max(len(links) - 1, 0))
        last = f"–{KEYS[len(links[: len(KEYS)]) - 1]}" if links[1:] else ""
        self.hints = [*([(f"1{last}", "go there")] if links else []), ("r", "report")]
        chosen = links[self._chosen] if links and self.is_active else ()
        shown = [self.highlighted(x, width) if n in chosen else x for n, x in enumerate(lines)]
        legend = self._legend()
        if (spare := height - len(shown) - len(legend)) > 0:
            shown += [*[Text()] * spare, *legend]
        return shown

    def _legend(self) -> list[Text]:
        palette = self.palette
        signs = [
            (captions.INT8, palette.integer, "an int8 layer"),
            (captions.PENDING, palette.integer, "int8 at a later step"),
            (captions.FLOAT, palette.removed, "a float layer"),
            ("┃", palette.integer, "integer codes"),
            ("%", palette.muted, "share of the MACs"),
        ][: 4 if self.session.run.survey.heat else None]
        return [
            Text.assemble((sign, ink), (f" {text}", palette.muted)) for sign, ink, text in signs
        ]

    def move(self, by: int) -> None:
        links = self._lines[2]
        if abs(by) == 1 and 0 <= self._chosen + by < len(links):
            self._chosen += by
            self.keep_in_sight(links[self._chosen][0], links[self._chosen][-1])
        else:
            self.scroll_lines(by)

    def follow(self) -> bool:
        self.go_to(self._chosen)
        return True

    def go_to(self, index: int) -> bool:
        """Show a finding's step in the rows, if there is one of this number."""
        place = next((row.place for row in self.rows[index : index + 1]), None)
        if place:
            self._chosen = index
            self.state.show_place(*place)
        return place is not None

    def clicked(self, x: int, line: int, times: int) -> None:
        for index, lines in enumerate(self._lines[2]):
            if line in lines:
                self.go_to(index)
