"""One thing that a key does. The bindings, the footer, the help and the palette are made of these."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from textual.binding import Binding, BindingType

_SHOWN = {
    "right": "→",
    "left": "←",
    "up": "↑",
    "down": "↓",
    "enter": "⏎",
    "escape": "esc",
    "backspace": "⌫",
    "home": "Home",
    "end": "End",
    "pageup": "PgUp",
    "pagedown": "PgDn",
    "f5": "F5",
}


class Action(NamedTuple):
    keys: str
    """By Textual's names, with spaces between. The first is the one shown."""
    help: str
    run: Callable[[Any], object]
    """It is given the screen."""
    label: str = ""
    """Its word in the footer."""
    rank: int = 0
    """Where the footer is too narrow for all, the lowest ranks stay."""
    when: Callable[[Any], object] = lambda screen: True
    """Whether the footer and the palette offer it now."""

    @property
    def shown(self) -> str:
        key = self.keys.split()[0]
        return _SHOWN.get(key, key)


def bindings(actions: Sequence[Action]) -> list[BindingType]:
    # With priority, keys take effect in the order typed, however fast they come.
    return [
        Binding(key, f"perform({index})", show=False, priority=True)
        for index, action in enumerate(actions)
        for key in action.keys.split()
    ]
