"""The app: its themes, its worker processes, and which screen is open."""

from __future__ import annotations

import gc
import os
import signal
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from textual import events
from textual.app import App, SystemCommand
from textual.screen import Screen

from lptviz.tui.background import REPORTED, Task
from lptviz.tui.screens.debugger import Debugger
from lptviz.tui.screens.view import View
from lptviz.tui.session import Bookmark, Session
from lptviz.tui.setup import Options, Setup
from lptviz.tui.state import State, start
from lptviz.tui.theme import DARK_THEME, LIGHT_THEME, terminal_is_light

if TYPE_CHECKING:
    from lpt.analysis.proof import Worker

AT_ONCE = 0.4
"""Seconds. A model that opens within them is the first thing drawn."""


def run(model: Path | None, options: Options, step: int) -> int:
    """Open `model`, or the gallery. If it cannot be opened, raise once the terminal is restored."""
    app = Lptviz(model, options, step)
    # Ctrl-C is a key here, so these come from outside. Leaving in order restores the terminal.
    for each in signal.SIGINT, signal.SIGTERM:
        signal.signal(each, lambda number, _: app.call_later(app.exit, None, 128 + number))
    if error := app.run():
        raise error
    return app.return_code or 0


class Lptviz(App[BaseException]):
    """It exits with the error that kept the first model from opening, if any."""

    TITLE = "lptviz"
    CSS_PATH = "lptviz.tcss"

    def __init__(self, model: Path | None, options: Options, step: int = 0) -> None:
        # Otherwise Textual would take NO_COLOR to mean shades of grey.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.options = options
        self.debugger: Debugger | None = None
        self._first = model, step
        self._processes: dict[str, Worker] = {}
        self.register_theme(DARK_THEME)
        self.register_theme(LIGHT_THEME)
        self.theme = (LIGHT_THEME if terminal_is_light() else DARK_THEME).name

    def process(self, purpose: Literal["checks", "fixes"]) -> Worker:
        """Trying fixes takes seconds, in which the checks should go on."""
        from lpt.analysis.proof import Worker

        return self._processes.setdefault(purpose, Worker())

    def opened(self, model: Path, step: int = 0) -> Session:
        return start(Setup.read(model, self.options), Bookmark(step))

    async def on_mount(self) -> None:
        model, step = self._first
        self.call_after_refresh(gc.enable)
        if model is None:
            self.open_gallery()
            return
        opening = Task(partial(self.opened, model, step))
        opening.join(AT_ONCE)
        if opening.future.done():
            await self._show_first(opening)
        else:
            from lptviz.tui.screens.loading import Loading

            self.push_screen(Loading(model))
            self.run_worker(self._show_first(opening))

    async def _show_first(self, opening: Task[Session]) -> None:
        try:
            self.show(await opening.result())
        except REPORTED as error:
            self.exit(error)

    def show(self, session: Session) -> None:
        while len(self.screen_stack) > 1:
            self.pop_screen()
        state = State(session)
        state.is_presenting = bool(self.debugger and self.debugger.state.is_presenting)
        self.debugger = Debugger(state)
        self.push_screen(self.debugger)

    def open_gallery(self) -> None:
        from lptviz.tui.screens.gallery import Gallery

        self.push_screen(Gallery(self.debugger.state.setup.model if self.debugger else None))

    def switch_theme(self) -> None:
        self.theme = (LIGHT_THEME if self.current_theme.dark else DARK_THEME).name

    async def on_event(self, event: events.Event) -> None:
        """Keys are taken here, and not by bindings, so that they act in the order typed."""
        view = self.screen_stack[-1] if self.screen_stack else None
        if isinstance(event, events.Key) and event.key in ("ctrl+c", "ctrl+q"):
            self.exit()
        elif isinstance(view, View) and isinstance(event, events.Key):
            view.press(event.key, event.character)
        elif isinstance(view, View) and isinstance(event, events.Paste):
            view.paste(event.text)
        else:
            await super().on_event(event)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, View):
            for action in screen.actions:
                keys = "Key: " + " or ".join(action.spelt).replace("[", r"\[")
                yield SystemCommand(action.help, keys, partial(screen.perform, action))

    def on_unmount(self) -> None:
        for worker in self._processes.values():
            worker.close()
