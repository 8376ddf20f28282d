"""The app: its themes, its worker processes, and which screen is open."""

from __future__ import annotations

import asyncio
import os
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from textual import events
from textual.app import App, SystemCommand
from textual.screen import Screen

from lpt.graph.collector import resume_collector
from lptviz.draw.palette import DARK, LIGHT
from lptviz.signals import on_termination
from lptviz.tui import keys, messages
from lptviz.tui.background import REPORTED, Task, Workers, finish_writing
from lptviz.tui.commands import changes, tensors, views
from lptviz.tui.messages import Message
from lptviz.tui.question import Question
from lptviz.tui.screens.debugger import Debugger
from lptviz.tui.screens.view import View
from lptviz.tui.session import Bookmark, Session
from lptviz.tui.setup import Options, Setup
from lptviz.tui.state import ScreenState, State, start
from lptviz.tui.theme import THEMES, terminal_is_light

_QUIT = "Quit, and drop"
AT_ONCE = 0.4
"""Seconds. A model that opens within them is the first thing drawn."""


def run(model: Path | None, options: Options, step: int, in_scenes: bool = False) -> int:
    """Open `model`, or the gallery. If it cannot be opened, raise with the terminal restored."""
    # A rule's output is diverted on another thread while Textual diverts its own. Whichever of
    # the two ends last, this puts the streams back.
    with redirect_stdout(sys.stdout), redirect_stderr(sys.stderr):
        return _run(Lptviz(model, options, step, in_scenes))


def _run(app: Lptviz) -> int:
    if app.opening and app.opening.future.done():
        app.opening.future.result()  # A bad file need not make the screen flash.

    def leave(number: int) -> None:
        asyncio.get_running_loop().call_soon_threadsafe(app.exit, None, 128 + number)

    # Ctrl-C is a key here, so these come from outside. Leaving in order restores the terminal.
    with on_termination(leave, signal.SIGINT):
        error = app.run()
    finish_writing()
    if error:
        raise error
    return app.return_code or 0


class Lptviz(App[BaseException]):
    """The app. It exits with the error that kept the first model from opening, if any."""

    TITLE = "lptviz"
    CSS_PATH = "lptviz.tcss"

    def __init__(
        self, model: Path | None, options: Options, step: int = 0, in_scenes: bool = False
    ) -> None:
        # Without `ansi_color`, Textual would take NO_COLOR to mean shades of grey.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.options = options
        self.debugger: Debugger | None = None
        self._model, self._in_scenes = model, in_scenes
        self.opening = model and Task(partial(self.opened, model, step, in_scenes))
        self._processes = Workers()
        self.palette = LIGHT if terminal_is_light() else DARK
        for theme in THEMES.values():
            self.register_theme(theme)
        # Setting it the usual way would have the styles worked out twice before the first frame.
        self.set_reactive(App.theme, THEMES[self.palette].name)
        if self.opening:
            self.opening.join(AT_ONCE)

    def opened(self, model: Path, step: int = 0, in_scenes: bool = False) -> Session:
        options = self.options
        if not (self._model and model.resolve() == self._model.resolve()):
            options = options._replace(inputs=None, shapes=None, reference=None)
        session = start(Setup.read(model, options), Bookmark(step, is_applied=True))
        if in_scenes and session.run.has_scenes:
            session.run.slides()
        return session

    def get_default_screen(self) -> View:
        if not (self._model and self.opening):
            return self._gallery()
        if self.opening.future.done() and not self.opening.future.exception():
            return self._debugger(self.opening.future.result(), self._in_scenes)
        from lptviz.tui.screens.loading import Loading

        self.run_worker(self._show_first(self.opening))
        return Loading(ScreenState(self.palette, self.handle), self._model)

    def on_mount(self) -> None:
        self.opening = None
        self.call_after_refresh(resume_collector)

    async def _show_first(self, opening: Task[Session]) -> None:
        try:
            self.call_later(self.show, await opening.result(), self._in_scenes)
        except REPORTED as error:
            self.exit(error)

    def show(self, session: Session, in_scenes: bool = False) -> None:
        if self.debugger is None:
            self.push_screen(self._debugger(session, in_scenes))
            return
        while self.screen is not self.debugger:
            self.pop_screen()
        self.debugger.state.breakpoints.clear()
        self.debugger.state.is_in_scenes = in_scenes
        self.debugger.do(partial(self.debugger.adopt, session))

    def _debugger(self, session: Session, in_scenes: bool) -> Debugger:
        state = State(self.palette, self.handle, self._processes, session)
        state.is_in_scenes = in_scenes and session.run.has_scenes
        self.debugger = Debugger(state, keys.KEYMAP)
        return self.debugger

    def _gallery(self) -> View:
        from lptviz.tui.screens.gallery import Gallery

        current = self.debugger.state.setup.model if self.debugger else None
        return Gallery(ScreenState(self.palette, self.handle), keys.GALLERY, current)

    def handle(self, message: Message) -> None:
        """Act on what a pane, a page or a command asks for."""
        screens = [each for each in self.screen_stack if isinstance(each, View)]
        if not screens:
            return
        view, debugger = screens[-1], self.debugger
        match message:
            case messages.Redraw():
                view.update()
            case messages.Say(text, is_error):
                view.say(text, is_error)
            case messages.Press(key):
                view.press_as_shown(key)
            case messages.ClosePages() if debugger:
                debugger.reader.close_all()
            case messages.AskWhy(node) if debugger:
                views.why(debugger, node)
            case messages.ShowTensor(tensor) if debugger:
                tensors.show(debugger, tensor)
            case messages.ApplyFix(fix) if debugger:
                changes.apply_fixes(debugger, [fix])
            case messages.OpenModel(path, in_scenes):
                doing, work = f"Opening {path.name}", partial(self.opened, path, 0, in_scenes)
                show = partial(self.show, in_scenes=in_scenes)
                self._before_discarding(view, "Drop", lambda: view.slowly(doing, work, show))
            case messages.OpenGallery():
                self.push_screen(self._gallery())
            case messages.SwitchTheme():
                self.palette = LIGHT if self.palette is DARK else DARK
                self.theme = THEMES[self.palette].name
                for each in screens:
                    each.state.palette = self.palette
            case messages.Quit():
                self._before_discarding(view, _QUIT, self.exit)

    def _before_discarding(self, view: View, verb: str, then: Callable[[], object]) -> None:
        """Do `then`, after a yes if the model has fixes or edits that are not saved."""
        state = self.debugger.state if self.debugger else None
        if state and state.setup.edits and state.setup.edits is not state.saved_edits:
            label = f"{verb} the changes to {state.setup.model.name}?"
            view.ask(Question(label, lambda _: then(), is_yes_or_no=True))
        else:
            then()

    async def on_event(self, event: events.Event) -> None:
        """Keys are taken here, and not by bindings, so that they act in the order typed."""
        view = self.screen_stack[-1] if self.screen_stack else None
        if isinstance(event, events.Key) and event.key in ("ctrl+c", "ctrl+q"):
            asking = view.state.answer if isinstance(view, View) else None
            if isinstance(view, View) and not (asking and asking.question.label.startswith(_QUIT)):
                view.do(lambda: self.handle(messages.Quit()))
            else:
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
                if action.is_a_command:
                    title = f"{action.help}  ({action.shown})".replace("[", r"\[")
                    yield SystemCommand(title, "", partial(screen.perform, action))

    def on_unmount(self) -> None:
        for worker in self._processes.values():
            worker.close()
