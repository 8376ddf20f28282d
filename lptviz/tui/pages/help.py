"""Every key, from the tables that bind them."""

from __future__ import annotations

from itertools import zip_longest
from typing import TYPE_CHECKING

from rich.text import Text

from lptviz.tui import keys
from lptviz.tui.pages.page import Page
from lptviz.tui.panes.lines import padded, wrap
from lptviz.tui.panes.listing import Entry

if TYPE_CHECKING:
    from lptviz.tui.screens.debugger import Debugger

SIGNS = (
    ("● ○", "A node that gives integer codes, or floats"),
    ("▽ □", "An input, an output"),
    ("━ ↑ ↓", "A node with several wires; a wire that found no lane"),
    ("‹ ›", "A constant, in place"),
    ("▶ ▷ ✗", "The next step, a ready match, a rejected one"),
    ("+ ~ −", "Added, changed, removed"),
    ("! ↯", "A hazard; what forcing a rejected rewrite gives"),
)
_KEY_WIDTH = 10
_LEAST_COLUMN = 47


class Help(Page):
    def __init__(self, ui: Debugger) -> None:
        super().__init__(ui, "Keys")

    def entries(self) -> list[Entry]:
        width = self.ui.reader.listing.inside.width - 2
        columns = 2 if width >= 2 * _LEAST_COLUMN else 1
        width //= columns
        tables = {
            title: [(action.shown, action.help) for action in actions]
            for title, actions in keys.GROUPS.items()
        } | {"Signs": list(SIGNS)}
        groups = [self._group(title, rows, width - 1) for title, rows in tables.items()]
        left: list[Text] = []
        while groups and (columns == 1 or len(left) < sum(map(len, groups[1:]))):
            left += groups.pop(0)
        right = [line for group in groups for line in group]
        pairs = list(zip_longest(left, right, fillvalue=Text()))[:-1]
        return [Entry(Text.assemble(padded(one, width), other)) for one, other in pairs]

    def _group(self, title: str, rows: list[tuple[str, str]], width: int) -> list[Text]:
        lines = [Text(title, "bold")]
        for key, text in rows:
            lines += wrap(
                Text(text), width, Text(key.ljust(_KEY_WIDTH), f"bold {self.palette.focus}")
            )
        return [*lines, Text()]
