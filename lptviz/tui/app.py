"""The app: its themes, its worker process, and which screen is open."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual.app import App, SystemCommand
from textual.screen import Screen

from lptviz.tui.background import REPORTED, in_thread
from lptviz.tui.screens.debugger import Debugger
from lptviz.tui.screens.loading import Loading
from lptviz.tui.screens.view import View
from lptviz.tui.state import Source, State
from lptviz.tui.theme import DARK_THEME, LIGHT_THEME, terminal_is_light

if TYPE_CHECKING:
    from lpt.analysis.proof import Worker

_AT_ONCE = 0.4
"""Seconds. A model that opens within them is the first thing drawn."""


class Lptviz(App[Exception]):
    """It exits with the error that kept the first model from opening, if any."""

    TITLE = "lptviz"
    CSS_PATH = "lptviz.tcss"

    def __init__(self, model: Path | None, source: Source, step: int = 0) -> None:
        super().__init__()
        self.source = source
        self._first = model, step
        self.register_theme(DARK_THEME)
        self.register_theme(LIGHT_THEME)
        self.theme = (LIGHT_THEME if terminal_is_light() else DARK_THEME).name

    @cached_property
    def checker(self) -> Worker:
        from lpt.analysis.proof import Worker

        return Worker()

    async def on_mount(self) -> None:
        model, step = self._first
        if model is None:
            self.open_gallery()
            return
        opening = in_thread(partial(State, model, self.source, step))
        await asyncio.wait([opening], timeout=_AT_ONCE)
        if opening.done():
            await self._show_first(opening)
        else:
            self.push_screen(Loading(model))
            self.run_worker(self._show_first(opening))

    async def _show_first(self, opening: asyncio.Future[State]) -> None:
        try:
            self.show(await opening)
        except REPORTED as error:
            self.exit(error)

    def show(self, state: State) -> None:
        while len(self.screen_stack) > 1:
            self.pop_screen()
        self.push_screen(Debugger(state))

    def open_gallery(self) -> None:
        from lptviz.tui.screens.gallery import Gallery

        self.push_screen(Gallery(can_return=len(self.screen_stack) > 1))

    def switch_theme(self) -> None:
        self.theme = (LIGHT_THEME if self.current_theme.dark else DARK_THEME).name
        for screen in self.screen_stack:
            if isinstance(screen, View):
                screen.call_after_refresh(screen.update)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, View):
            for action in screen.available():
                title = f"{action.help}  ({action.shown})"
                yield SystemCommand(title, "", partial(screen.perform, action))

    def on_unmount(self) -> None:
        if "checker" in vars(self):
            self.checker.close()
