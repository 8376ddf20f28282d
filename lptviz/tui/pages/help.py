"""Every key, from the tables that bind them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from rich.text import Text

from lpt.analysis.filters import TERMS
from lptviz.tui.action import Action
from lptviz.tui.pages.page import Page
from lptviz.tui.panes.lines import padded, wrap
from lptviz.tui.panes.listing import Entry
from lptviz.tui.state import State

SIGNS = (
    ("● ○", "A node that works on integer codes, or on floats"),
    ("▽ □", "An input, an output"),
    ("┿ ↑ ↓", "A node on its wire; a wire that found no lane"),
    ("‹ ›", "A constant, in place"),
    ("▶ ▷ ✗", "The next step, a ready match, a rejected one"),
    ("+ ~ −", "Added, changed, removed"),
    ("◆", "A breakpoint"),
    ("! ↯", "A hazard, where the runtime goes wrong; what forcing a rejected rewrite gives"),
)
_KEY_WIDTH = 10
_LEAST_COLUMN = 47


class Help(Page):
    def __init__(self, state: State, groups: Mapping[str, Sequence[Action[Any]]]) -> None:
        super().__init__(state, "Keys")
        self._groups = groups

    def entries(self) -> list[Entry]:
        width = self.width - 2
        count = max(width // _LEAST_COLUMN, 1)
        width //= count
        tables = {
            title: [(action.shown, action.help) for action in actions]
            for title, actions in self._groups.items()
        } | {"Signs": list(SIGNS), "Filters, for / and *": list(TERMS.items())}
        groups = [self._group(title, rows, width - 1) for title, rows in tables.items()]
        columns: list[list[Text]] = [[] for _ in range(count)]
        done, total = 0, sum(map(len, groups))
        for group in groups:
            columns[(done + len(group) // 2) * count // total] += group
            done += len(group)
        rows = list(zip_longest(*columns, fillvalue=Text()))[:-1]
        return [Entry(Text.assemble(*(padded(each, width) for each in row))) for row in rows]

    def _group(self, title: str, rows: list[tuple[str, str]], width: int) -> list[Text]:
        lines = [Text(title, "bold")]
        keys = max(_KEY_WIDTH, *(len(key) + 2 for key, _ in rows))
        for key, text in rows:
            lines += wrap(Text(text), width, Text(key.ljust(keys), f"bold {self.palette.focus}"))
        return [*lines, Text()]
