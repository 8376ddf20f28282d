"""The main screen: it lays out the panes, and works ahead while no key is pressed."""

from __future__ import annotations

import asyncio
import gc
import time
from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.timer import Timer

from lpt.engine import Candidate, Timeline
from lptviz.tui import keys
from lptviz.tui.action import Action, bindings
from lptviz.tui.commands import views
from lptviz.tui.panes.change import Change
from lptviz.tui.panes.graph import GraphPane
from lptviz.tui.panes.inspector import Inspector
from lptviz.tui.panes.listing import Listing
from lptviz.tui.panes.match import MatchPane
from lptviz.tui.panes.pane import Pane
from lptviz.tui.panes.rules import Rules
from lptviz.tui.panes.status import Status
from lptviz.tui.screens.page import Page
from lptviz.tui.screens.view import View
from lptviz.tui.session import END, Session, Subject
from lptviz.tui.state import State

SLICE = 0.005
QUIET = 0.08
"""Seconds after a key in which nothing is worked out ahead, so that its frame comes first."""
REDRAW = 0.3
BEAT = 1.5
"""Seconds between two steps of auto-play."""


class Debugger(View):
    GROUPS = keys.GROUPS
    ACTIONS = tuple(action for group in GROUPS.values() for action in group)
    BINDINGS = bindings(ACTIONS)
    AUTO_FOCUS = "GraphPane"
    ALLOW_IN_MAXIMIZED_VIEW = "Status, Footer, Prompt, #message"
    ESCAPE_TO_MINIMIZE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (100, "-medium"), (150, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (36, "-tall")]  # noqa: RUF012

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.rules = Rules(state, self.do)
        self.graph = GraphPane(state, self.do, lambda: views.inspect(self))
        self._last_page: tuple[Timeline, Callable[[], Page], Listing] | None = None
        self._player: Timer | None = None
        self._checked: Candidate | None = None
        self._failure: str | None = None
        self._woken = asyncio.Event()
        self._quiet_until = 0.0

    @property
    def session(self) -> Session:
        return self.state.session

    @property
    def pane(self) -> Pane:
        return self.focused if isinstance(self.focused, Pane) else self.graph

    @property
    def can_apply(self) -> bool:
        subject = self.session.subject
        return subject is not None and subject.state in ("next", "ready")

    def body(self) -> ComposeResult:
        state, inspector = self.state, Inspector(self.state)
        yield Status(state, lambda step: self.do(lambda: self.session.seek(step)))
        yield Horizontal(self.rules, self.graph, inspector, id="upper")
        yield Horizontal(Change(state, self.do), MatchPane(state, inspector), id="lower")

    def on_mount(self) -> None:
        self.run_worker(self._work_ahead())
        self.call_after_refresh(self.update)

    def move(self, by: int) -> None:
        self.pane.move(by)

    def perform(self, action: Action) -> None:
        if self._player and action.label != "play":
            self.play()
        super().perform(action)

    def update(self) -> None:
        subject = self.session.subject
        if (subject and subject.candidate) is not self._checked:
            self._checked, self.state.evidence = subject and subject.candidate, None
            self.run_worker(self._check(subject), group="check", exclusive=True)
        super().update()
        if (failure := self.session.run.failure) != self._failure:
            self._failure = failure
            if failure:
                self.say(f"{failure}. R reloads.", is_error=True)
        self._quiet_until = time.monotonic() + QUIET
        self._woken.set()

    # In the background

    async def _work_ahead(self) -> None:
        """Short slices on the event loop: a busy thread would slow every key press fourfold."""
        redraw = time.monotonic() + REDRAW
        while True:
            await self._woken.wait()
            session = self.session
            if not session.has_work:
                self._woken.clear()
                continue
            quiet = 0 if session.goal else self._quiet_until - time.monotonic()
            await asyncio.sleep(max(quiet, 0.001))
            if quiet > 0:
                continue
            has_arrived = True
            with self.reporting():
                has_arrived = session.work(SLICE)
            if has_arrived or not session.has_work or time.monotonic() > redraw:
                gc.freeze()
                self.update()
                self._quiet_until, redraw = 0, time.monotonic() + REDRAW

    async def _check(self, subject: Subject | None) -> None:
        if subject:
            await asyncio.sleep(2 * QUIET)
            from lptviz.tui.evidence import gather

            self.state.evidence = await gather(
                self.lptviz.checker, subject.candidate, subject.patch
            )
            self.update()

    def when_finished(self, then: Callable[[], object]) -> None:
        def arrive() -> None:
            self.hush()
            then()

        self.session.when_known(END, arrive)
        if self.session.goal:
            self.say("Working out the remaining steps… esc abandons it")

    # Pages

    def open(self, page: Page) -> None:
        self.app.push_screen(page)

    def revisitable(self, make: Callable[[], Page]) -> None:
        """Open a page that one can return to after following a link out of it."""
        page = make()
        self._last_page = self.session.rewriter.timeline, make, page.listing
        self.open(page)

    @property
    def can_revisit(self) -> bool:
        return self._last_page is not None and self._last_page[0] is self.session.rewriter.timeline

    def revisit(self) -> None:
        if self._last_page and self.can_revisit:
            _, make, was = self._last_page
            self.revisitable(make)
            now = self._last_page[2]
            now.chosen, now.first_line = was.chosen, was.first_line

    # Lecturing

    def present(self, is_on: bool | None = None) -> None:
        is_on = not self.has_class("presenting") if is_on is None else is_on
        if is_on != self.has_class("presenting"):
            self.minimize()
            self.set_class(is_on, "presenting")
            self.set_focus(self.query_one(Change) if is_on else self.graph)

    def play(self) -> None:
        if self._player:
            self._player.stop()
            self._player = None
            return
        if self.session.is_at_end:
            self.session.seek(0)
        self._player = self.set_interval(BEAT, lambda: self.do(self._beat))

    def _beat(self) -> None:
        if not self.session.tell_on():
            self.play()
