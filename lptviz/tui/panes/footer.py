"""The last line: the keys that matter now, or a question."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.suggester import Suggester
from textual.widgets import Input, Static

from lptviz.tui.action import Action
from lptviz.tui.panes.pane import Pane


class Footer(Pane):
    def __init__(
        self, available: Callable[[], list[Action]], perform: Callable[[Action], None]
    ) -> None:
        super().__init__()
        self._available = available
        self._perform = perform
        self._ends: list[tuple[int, Action]] = []

    def draw(self, width: int, height: int) -> list[Text]:
        offered = [action for action in self._available() if action.label]
        kept, room = set(), width + 2
        for action in sorted(offered, key=lambda each: each.rank):
            room -= len(action.shown) + len(action.label) + 3
            if room >= 0:
                kept.add(action)
        line, self._ends = Text(), []
        for action in filter(kept.__contains__, offered):
            line.append(action.shown, f"bold {self.palette.focus}")
            line.append(f" {action.label}  ", self.palette.muted)
            self._ends.append((line.cell_len - 1, action))
        return [line]

    def clicked(self, x: int, line: int, times: int) -> None:
        if action := next((action for end, action in self._ends if x < end), None):
            self._perform(action)


class Question(NamedTuple):
    label: str
    answered: Callable[[str], object]
    default: str = ""
    typed: Callable[[str], object] = lambda text: None
    cancelled: Callable[[], object] = lambda: None
    suggester: Suggester | None = None


class Prompt(Horizontal):
    """It takes the footer's place while a question is open."""

    def __init__(self, question: Question) -> None:
        super().__init__()
        self.question = question
        self.input = Input(question.default, compact=True, suggester=question.suggester)
        self.input.cursor_blink = False

    def compose(self) -> ComposeResult:
        yield Static(self.question.label, markup=False, classes="label")
        yield self.input
        yield Static("⏎ ok  esc cancel", classes="keys")
