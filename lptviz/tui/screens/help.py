"""Every key, from the table that binds them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from rich.text import Text

from lptviz.tui.action import Action
from lptviz.tui.panes.listing import Entry
from lptviz.tui.screens.page import Page
from lptviz.tui.state import State

LEGEND = (
    ("● ○", "A node that gives integer codes, or floats"),
    ("▽ □", "An input, an output"),
    ("━ ↑ ↓", "A node with several wires; a wire that found no lane"),
    ("‹ ›", "A constant, in place"),
    ("▶ ▷ ✗", "The next step, a ready match, a rejected one"),
    ("+ ~ −", "Added, changed, removed"),
)
_KEY_WIDTH = 8
_COLUMN = 72


class Help(Page):
    def __init__(self, state: State, groups: Mapping[str, Sequence[Action]]) -> None:
        super().__init__(state, "Keys")
        self._groups = {
            group: [(action.shown, action.help) for action in actions]
            for group, actions in groups.items()
        } | {"Signs": list(LEGEND)}

    def entries(self) -> list[Entry]:
        key_style = f"bold {self.palette.focus}"
        groups = [
            [
                Text(group, "bold"),
                *(Text.assemble((key.ljust(_KEY_WIDTH), key_style), text) for key, text in keys),
                Text(),
            ]
            for group, keys in self._groups.items()
        ]
        if self.listing.size.width < 2 * _COLUMN + 3:
            return [Entry(line) for group in groups for line in group]
        left: list[Text] = []
        while len(left) + len(groups[0]) // 2 < sum(map(len, groups)) - len(groups[0]) // 2:
            left += groups.pop(0)
        right = [line for group in groups for line in group]
        return [
            Entry(Text.assemble(one, " " * (_COLUMN - one.cell_len), other))
            for one, other in zip_longest(left, right, fillvalue=Text())
        ]
