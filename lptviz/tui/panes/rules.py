"""The rules that match at this step, with their counts. Given room, the run's other rules too."""

from __future__ import annotations

from rich.text import Text

from lpt.analysis.filters import Filter
from lptviz.draw.text import printable
from lptviz.draw.words import cut_off
from lptviz.tui.panes.lines import spread, wrap
from lptviz.tui.panes.pane import RunPane
from lptviz.tui.state import State

_NARROW = 18
_LEAST_WIDTH = 20


class Rules(RunPane):
    NAME = "rules"
    PADDING = 0

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._longest = 0
        self._followed: object = None
        self._matching: set[str] = set()
        """The rules with a match at the last step that was counted."""
        self._listed: list[str | None] = []
        self.heading = Text("Rules")

    def is_offered(self, width: int) -> bool:
        return super().is_offered(width) and self.state.side == self.NAME

    def suits_map(self, width: int) -> bool:
        return width >= 180

    def wanted_width(self, width: int) -> int:
        """Room for the longest name with its count. It only grows, so that nothing shifts."""
        run = self.session.run
        self._longest = max([self._longest, *map(len, [*self._matching, *run.events.rules])])
        counts = len("│▸  1 ready │" if run.is_small else "│▸  100 ready │")
        return max(min(self._longest + counts, width // 4), _LEAST_WIDTH)

    def wanted_lines(self) -> int:
        """One line for each rule of the run, and one for each stage."""
        events = self.session.run.events
        return len(events.rules) + len(events.stages)

    def draw(self, width: int, height: int) -> list[Text]:
        session, palette = self.session, self.palette
        run = session.run
        rules = session.rewriter.pipeline.rules.values()
        if session.counts is not None:
            self._matching = {rule for rule, _ in session.counts}
        now = {*self._matching, session.rule}
        shown = [rule for rule in rules if rule.name in now or rule.name in run.events.rules]
        is_roomy = len(shown) + len({rule.stage for rule in shown}) <= height
        if len(shown) > height:
            shown = [rule for rule in shown if rule.name in now]
        self.hints = [("[ ]", "rule"), ("y", "steps"), ("m", "next")]
        is_wordy = all(self._name_fits(rule.name, width) for rule in shown)
        lines: list[Text] = []
        self._listed = []
        for index, rule in enumerate(shown):
            if is_roomy and (not index or rule.stage != shown[index - 1].stage):
                lines.append(Text(f" {rule.stage}", f"italic {palette.muted}"))
                self._listed.append(None)
            if rule.name == session.rule and self._followed != (rule.name, len(lines), height):
                self._followed = rule.name, len(lines), height
                self.keep_in_sight(len(lines) - 1, len(lines))
            lines.append(self._line(rule.name, width, is_wordy))
            self._listed.append(rule.name)
        empty = "No rule matches." if session.counts is not None else "Matching…"
        return lines or wrap(Text(empty, palette.muted), width, " ")

    @property
    def more(self) -> list[tuple[str, str]]:
        """[ and ] reach them all, without a tab."""
        return super().more if self.is_active else []

    def _counts(self, rule: str, is_wordy: bool) -> Text:
        counts, palette = self.session.counts, self.palette
        if counts is None:
            return Text(" …", palette.muted)
        ready, rejected = counts[rule, True], counts[rule, False]
        return Text.assemble(
            (f" {ready}{' ready' if is_wordy else '✓'}" if ready else "", palette.added),
            (f" {rejected}✗" if rejected else "", palette.removed),
        )

    def _name_fits(self, rule: str, width: int) -> bool:
        return width > _NARROW and len(rule) + self._counts(rule, True).cell_len + 3 <= width

    def _line(self, rule: str, width: int, is_wordy: bool) -> Text:
        session, palette = self.session, self.palette
        counts = self._counts(rule, is_wordy)
        right = counts + " " if width > _NARROW else counts
        name = cut_off(printable(rule), width - right.cell_len - 2)
        is_stop = Filter.exactly("rule", rule).text in self.state.breakpoints
        left = Text.assemble(
            "▸" if rule == session.rule else " ", ("◆" if is_stop else " ", palette.removed), name
        )
        if rule != session.rule:
            left.style = palette.text if counts else palette.muted
            return spread(left, right, width)
        left.style = f"bold {palette.focus}"
        return self.highlighted(spread(left, right, width), width)

    def move(self, by: int) -> None:
        if not self.display:
            self.draw(_LEAST_WIDTH, len(self.session.rewriter.pipeline.rules))
        names = [name for name in self._listed if name]
        session = self.session
        if names:
            index = names.index(session.rule) + by if session.rule in names else 0
            session.select_rule(names[index % len(names) if abs(by) == 1 else -(by > 0)])

    def clicked(self, x: int, line: int, times: int) -> None:
        session = self.session
        if rule := line < len(self._listed) and self._listed[line]:
            if rule == session.rule:
                session.next_match(1)
            else:
                session.select_rule(rule)
