"""The last line, with the keys that matter now or a question, and the message above it."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from lptviz.tui.action import Action
from lptviz.tui.panes.lines import padded, plain, spread, wrap
from lptviz.tui.panes.pane import Pane
from lptviz.tui.question import Answer
from lptviz.tui.state import ScreenState
from lptviz.tui.theme import tint

_MAX_MESSAGE_LINES = 8


class Footer(Pane):
    def __init__(self, state: ScreenState, offered: Callable[[], list[Action[Any]]]) -> None:
        super().__init__(state)
        self._offered = offered

    def draw(self, width: int, height: int) -> list[Text]:
        if self.state.answer:
            return [self._question(self.state.answer, width)]
        offered = self._offered()
        kept, room = [], width
        for action in sorted(offered, key=lambda each: each.rank):
            room -= len(action.shown) + len(action.label) + 3
            if room >= 0:
                kept.append(action)
        keys = [(action.shown, action.label) for action in offered if action in kept]
        return [Text.assemble(" ", self.key_line(1, keys, self._key_style))]

    @property
    def _key_style(self) -> str:
        return f"bold {self.palette.focus}"

    def _question(self, answer: Answer, width: int) -> Text:
        question = answer.question
        keys = [("y", "yes"), ("n", "no")]
        if not question.is_yes_or_no:
            keys = [("⏎", "ok"), ("esc", "cancel")]
            if question.completions and width >= 100:
                keys.insert(0, ("tab", "complete"))
        room = width - sum(len(key) + len(words) + 3 for key, words in keys)
        label = plain(f" {question.label} ", self._key_style)
        label.truncate(max(room if question.is_yes_or_no else room - 16, 1), overflow="ellipsis")
        if not question.is_yes_or_no:
            label = Text.assemble(label, self._typed(answer, room - label.cell_len))
        return spread(label, self.key_line(room + 1, keys, self._key_style) + " ", width)

    def _typed(self, answer: Answer, width: int) -> Text:
        """The answer, scrolled so that the caret is in sight."""
        line = Text(f"{answer.text} ")
        line.stylize("reverse", 0 if answer.is_selected else answer.caret, answer.caret + 1)
        if not answer.text:
            line.append(answer.question.example, self.palette.muted)
        start = max(answer.caret - width, 0)
        while start < answer.caret and cell_len(answer.text[start : answer.caret]) >= width - 1:
            start += 1
        return padded(line[start:], width)


class MessageBar(Pane):
    """A message, over the bottom of the panes until the next key."""

    text = Text()
    is_error = False

    def lines(self, width: int) -> list[Text]:
        bullet = Text(" ✗ " if self.is_error else " » ", "bold")
        return wrap(self.text, width - 1, bullet)[:_MAX_MESSAGE_LINES] if self.text else []

    def draw(self, width: int, height: int) -> list[Text]:
        palette = self.palette
        paper = tint(palette, palette.removed if self.is_error else palette.focus, 0.25)
        return [
            Text.assemble(padded(line, width), style=f"on {paper}") for line in self.lines(width)
        ]


def choices(paths: list[str], most: int = 12) -> str:
    """What a path could go on as."""
    names = [path[path.rstrip(os.sep).rfind(os.sep) + 1 :] for path in paths[:most]]
    return "  ".join([*names, f"and {len(paths) - most} more"] if len(paths) > most else names)
