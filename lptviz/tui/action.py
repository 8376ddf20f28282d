"""One thing that a key does. The footer, the help and the palette are made of these."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

Screen = TypeVar("Screen", contravariant=True)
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
    "f1": "F1",
    "f5": "F5",
}


class Action(NamedTuple, Generic[Screen]):
    keys: str
    """Characters, or Textual's names for keys, with spaces between. The first is the one shown."""
    help: str
    run: Callable[[Screen], object]
    label: str = ""
    """Its word in the footer."""
    rank: int = 0
    """Where the footer is too narrow for all, the lowest ranks stay."""
    when: Callable[[Screen], object] = lambda screen: True
    """Whether the footer offers it now. Of two actions on one key, this picks the one."""
    pauses: bool = True
    """Whether it pauses auto-play."""

    def is_on(self, key: str, character: str | None) -> bool:
        return not {key, character}.isdisjoint(self.keys.split())

    @property
    def spelt(self) -> list[str]:
        """The keys as they are written for people."""
        keys = (key.split("+") if len(key) > 1 else [key] for key in self.keys.split())
        return ["+".join(_SHOWN.get(part, part) for part in key) for key in keys]

    @property
    def is_a_command(self) -> bool:
        """Whether the palette lists it."""
        return self.keys.split()[0] not in ("up", "down", "pageup", "pagedown", "ctrl+p")

    @property
    def shown(self) -> str:
        return self.spelt[0]
