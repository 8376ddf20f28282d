"""A question on the last line, and the answer as far as it is typed.

Textual's Input takes its keys from a queue of its own, so that in a burst of keys, as over SSH,
letters would overtake the ⏎ or the backspace before them.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from os.path import commonprefix
from typing import NamedTuple


class Question(NamedTuple):
    label: str
    answered: Callable[[str], object]
    default: str = ""
    typed: Callable[[str], object] = lambda text: None
    cancelled: Callable[[], object] = lambda: None
    completions: Callable[[str], list[str]] | None = None
    example: str = ""
    """Shown while the answer is empty."""
    is_yes_or_no: bool = False
    """One key answers it, and any but y cancels it."""


class Answer:
    def __init__(self, question: Question) -> None:
        self.question = question
        self.text = question.default
        self.caret = len(self.text)
        self.is_selected = bool(self.text)
        """Typing replaces the default; any other key keeps it."""

    @property
    def completions(self) -> list[str]:
        complete = self.question.completions
        return complete(self.text) if complete and not self.is_selected else []

    def insert(self, text: str) -> None:
        self._replace(0 if self.is_selected else self.caret, self.caret, text)

    def edit(self, key: str) -> None:
        caret, end = self.caret, len(self.text)
        word = len(re.sub(r"\w*\W*$", "", self.text[:caret], count=1))
        moves = {"left": caret - 1, "right": caret + 1, "home": 0, "end": end}
        moves |= {"ctrl+a": 0, "ctrl+e": end}
        cuts = {"backspace": (max(caret - 1, 0), caret), "delete": (caret, caret + 1)}
        cuts |= {"ctrl+w": (word, caret), "ctrl+u": (0, caret), "ctrl+k": (caret, end)}
        self.is_selected = False
        if key in moves:
            self.caret = max(min(moves[key], end), 0)
        elif key in cuts:
            self._replace(*cuts[key], "")
        elif key == "tab" and (found := self.completions):
            self._replace(0, end, commonprefix(found))  # noqa: RUF071

    def _replace(self, start: int, stop: int, text: str) -> None:
        text = "".join(filter(str.isprintable, text))
        self.text = self.text[:start] + text + self.text[stop:]
        self.caret, self.is_selected = start + len(text), False
