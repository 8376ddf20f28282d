"""What is drawn while the first model takes long to open."""

from __future__ import annotations

import time
from pathlib import Path

from textual.app import ComposeResult
from textual.widgets import Static

from lptviz.draw.text import printable
from lptviz.tui.action import Action, bindings
from lptviz.tui.screens.view import View


class Loading(View):
    ACTIONS = (Action("q ctrl+c", "Quit", lambda view: view.app.exit(), "quit"),)
    BINDINGS = bindings(ACTIONS)

    def __init__(self, model: Path) -> None:
        super().__init__()
        self._text = f"Opening {printable(model.name)}…"
        self._began = time.monotonic()

    def body(self) -> ComposeResult:
        label = Static(self._text, markup=False, id="loading")
        self.set_interval(
            1, lambda: label.update(f"{self._text} {time.monotonic() - self._began:.0f} s")
        )
        yield label
