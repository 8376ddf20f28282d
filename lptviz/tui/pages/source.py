"""A rule as its author wrote it, with the conditions that this target puts on it."""

from __future__ import annotations

from rich.syntax import Syntax
from rich.text import Text

from lpt.engine.own_rules import rule_source
from lpt.rules import Rule
from lptviz.draw.palette import DARK
from lptviz.draw.text import printable
from lptviz.tui.pages.page import Page
from lptviz.tui.panes.lines import plain
from lptviz.tui.panes.listing import Entry
from lptviz.tui.state import State


class SourcePage(Page):
    def __init__(self, state: State, rule: Rule) -> None:
        super().__init__(state, f"The rule {rule.name}")
        self._rule = rule
        self._source = rule_source(rule)

    def entries(self) -> list[Entry]:
        palette, (file, first, code) = self.palette, self._source
        code = "\n".join(printable(line.expandtabs(4)) for line in code.splitlines())
        theme = "github-dark" if palette is DARK else "default"
        coloured = Syntax(code, "python", theme=theme, background_color=palette.background)
        entries = [Entry(plain(f"{file}, line {first}", palette.muted)), Entry()]
        for number, line in enumerate(coloured.highlight(code).split(), first):
            entries.append(Entry(line, Text(f"{number:>4}  ", palette.muted)))
        for title, conditions in (
            ("Pattern", self._rule.pattern),
            ("Conditions", self._rule.requires),
        ):
            entries += self.section(title) if conditions else []
            for each in conditions:
                code_and_kind = plain(f"  {each.code} ({each.kind})", palette.muted)
                entries.append(Entry(Text.assemble(plain(each.requirement), code_and_kind), "· "))
        return entries
