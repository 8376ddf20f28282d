"""What is drawn while the first model takes long to open."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult

from lptviz.tui.action import Action
from lptviz.tui.panes.lines import plain
from lptviz.tui.panes.pane import Pane
from lptviz.tui.screens.view import View
from lptviz.tui.state import ScreenState

_SPINNER = "◐◓◑◒"
_TICK = 0.2


class Waiting(Pane):
    def __init__(self, state: ScreenState, model: Path) -> None:
        super().__init__(state)
        self._model = model
        self._began = time.monotonic()

    def draw(self, width: int, height: int) -> list[Text]:
        seconds = time.monotonic() - self._began
        line = Text.assemble(
            (_SPINNER[int(seconds / _TICK) % len(_SPINNER)], self.palette.focus),
            plain(f" Opening {self._model.name}…"),
            (f" {seconds:.0f} s", self.palette.muted),
        )
        line.align("center", width)
        return [Text()] * (height // 2) + [line]


class Loading(View):
    def __init__(self, state: ScreenState, model: Path) -> None:
        super().__init__(state)
        self._waiting = Waiting(state, model)

    @property
    def actions(self) -> Sequence[Action[View]]:
        return [Action("q escape", "Quit", lambda view: view.app.exit(), "quit")]

    def body(self) -> ComposeResult:
        self._clock = self.set_interval(_TICK, self.update)
        yield self._waiting

    def on_screen_suspend(self) -> None:
        """Stop the clock, or each tick would redraw the debugger that now covers this."""
        self._clock.stop()

    def panes(self) -> Sequence[Pane]:
        return [self._waiting]
