"""The whole run as a tree: stage, rule, and each step or rejection."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text

from lpt.analysis.events import Event, Events, Group
from lpt.analysis.filters import Filter
from lptviz.draw.text import printable
from lptviz.draw.words import abridged, cut_off
from lptviz.tui.panes.lines import LazyLines, plain, spread
from lptviz.tui.panes.pane import RunPane
from lptviz.tui.state import State


class Steps(RunPane):
    NAME = "steps"
    PADDING = 0

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.heading = Text("Steps")
        self._opened: set[str] = set()
        """The rules whose events are listed."""
        self._folded: set[str] = set()
        """The stages whose rules are not."""
        self._listed: list[Group | Event] = []
        self._lines_of: dict[object, int] = {}
        """The line of each group, and of each listed event by its position."""
        self._listed_for: object = None
        self._followed: object = None

    def is_offered(self, width: int) -> bool:
        return super().is_offered(width) and self.state.side == self.NAME

    def suits_map(self, width: int) -> bool:
        return True

    def wanted_width(self, width: int) -> int:
        """Room for the rules' names, and more for the nodes' while a rule is open."""
        return min(max(width // 3, 28), 56 if self._opened else 40)

    def wanted_lines(self) -> int | None:
        return None

    @property
    def _events(self) -> Events:
        return self.session.run.events

    @property
    def _tree(self) -> list[Group | Event]:
        events = self._events
        key = events, len(events.all), frozenset(self._opened), frozenset(self._folded)
        if key != self._listed_for:
            self._listed_for, self._listed = key, []
            for stage in events.stages.values():
                self._listed.append(stage)
                for rule in () if stage.name in self._folded else stage.rules.values():
                    self._listed += [rule, *rule.events] if rule.name in self._opened else [rule]
            self._lines_of = {
                row.position if isinstance(row, Event) else row: line
                for line, row in enumerate(self._listed)
            }
        return self._listed

    @property
    def _chosen(self) -> int | None:
        """The line of the chosen group, or the one that holds the event that is shown."""
        session, events, _ = self.session, self._events, self._tree
        event = session.event
        if session.group or event is None:
            return self._lines_of.get(session.group)
        rule = event.candidate.definition
        places = event.position, events.rules[rule.name], events.stages[rule.stage]
        return next(self._lines_of[each] for each in places if each in self._lines_of)

    def draw(self, width: int, height: int) -> Sequence[Text]:
        rows, chosen = self._tree, self._chosen
        if chosen is not None and self._followed != (chosen, height):
            self._followed = chosen, height
            self.keep_in_sight(max(chosen - 1, 0), chosen + 1)
        self.hints = [("y", "rules")]
        if self.is_active and chosen is not None:
            self.hints.insert(0, ("⏎", "close" if self._is_open(rows[chosen]) else "open"))

        def line(index: int) -> Text:
            row = rows[index]
            text = self._event(row, width) if isinstance(row, Event) else self._group(row, width)
            return self.highlighted(text, width) if index == chosen else text

        return LazyLines(len(rows), line) if rows else [plain(" No step.", self.palette.muted)]

    @property
    def more(self) -> list[tuple[str, str]]:
        return []

    def _is_open(self, row: Group | Event) -> bool:
        if isinstance(row, Event):
            return True
        return row.name not in self._folded if row.rules else row.name in self._opened

    def _group(self, group: Group, width: int) -> Text:
        palette, cursor = self.palette, self.session.cursor
        counts = Text.assemble(
            (f" {len(group.hazards)}!" if group.hazards else "", f"bold {palette.removed}"),
            (f" {group.rejections}✗" if group.rejections else "", palette.removed),
            (f" ×{group.steps}" if group.steps else "", palette.muted),
            " ",
        )
        indent = "" if group.rules else "  "
        stop = Filter.exactly("stage" if group.rules else "rule", group.name).text
        left = Text.assemble(
            ("◆" if stop in self.state.breakpoints else " ", palette.removed),
            (f"{indent}{'▾' if self._is_open(group) else '▸'} ", palette.muted),
        )
        name = cut_off(printable(group.name), width - left.cell_len - counts.cell_len)
        colour = palette.muted if group.events[-1].cursor < cursor else palette.text
        return spread(left.append(name, f"bold {colour}" if group.rules else colour), counts, width)

    def _event(self, event: Event, width: int) -> Text:
        palette, digits = self.palette, len(str(self.session.run.known))
        number = str(event.cursor) if event.step else "✗"
        left = Text.assemble(
            ("   ! " if event.hazards else "     ", f"bold {palette.removed}"),
            (f"{number:>{digits}} ", palette.muted if event.step else palette.removed),
        )
        name = abridged(event.candidate.node, width - left.cell_len - 1)
        return left.append(name, palette.muted if event.cursor < self.session.cursor else "")

    def _choose(self, row: Group | Event) -> None:
        if isinstance(row, Event):
            self.state.main = "graph"
            self.session.show(row)
        else:
            self.session.group = row

    def move(self, by: int) -> None:
        rows, chosen = self._tree, self._chosen
        if rows:
            self._choose(rows[max(min(0 if chosen is None else chosen + by, len(rows) - 1), 0)])

    def follow(self) -> bool:
        """Open or close the chosen group. On an event, close its rule."""
        if (chosen := self._chosen) is not None:
            row = self._tree[chosen]
            group = self._events.rules[row.candidate.rule] if isinstance(row, Event) else row
            names = self._folded if group.rules else self._opened
            names.symmetric_difference_update({group.name})
            self._choose(group)
        return True

    def clicked(self, x: int, line: int, times: int) -> None:
        if line < len(self._tree):
            self._choose(self._tree[line])
            if self.session.group:
                self.follow()
