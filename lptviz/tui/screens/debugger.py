"""The main screen: its panes, how they share the terminal, and the pages that cover them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from textual.app import ComposeResult
from textual.containers import Horizontal

from lptviz.tui import keys
from lptviz.tui.action import Action
from lptviz.tui.ahead import Ahead
from lptviz.tui.pages.reader import Reader
from lptviz.tui.panes.change import Change
from lptviz.tui.panes.graph import GraphPane
from lptviz.tui.panes.inspector import Inspector
from lptviz.tui.panes.match import MatchPane
from lptviz.tui.panes.note import Note
from lptviz.tui.panes.pane import Framed, Pane
from lptviz.tui.panes.rules import Rules
from lptviz.tui.panes.status import Status
from lptviz.tui.player import Player
from lptviz.tui.screens.view import View
from lptviz.tui.session import END, Session
from lptviz.tui.state import State

_MEDIUM, _WIDE, _TALL = 100, 150, 36
_LEAST_UPPER, _LEAST_LOWER = 5, 8
_GOOD_LOWER = 11
"""Rows in which a step with two operands still gets boxes."""


class Debugger(View):
    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.reader = Reader(self)
        self.player = Player(self)
        self.rules, self.graph, self.inspector = Rules(self), GraphPane(self), Inspector(self)
        self.change, self.match, self.note = Change(self), MatchPane(self), Note(self)
        self.pane: Framed = self.graph
        """The one that is active while no page is open."""
        self.is_zoomed = False
        self._status = Status(self)
        self._ahead = Ahead(self)
        self._rows = {
            Horizontal(*row, id=name): row
            for name, row in (
                ("upper", (self.rules, self.graph, self.inspector)),
                ("lower", (self.change, self.match)),
            )
        }

    @property
    def session(self) -> Session:
        return self.state.session

    @property
    def actions(self) -> Sequence[Action]:
        if self.reader.page:
            return keys.PAGE
        return keys.LESSON if self.note.is_lesson else keys.DEBUGGER

    def body(self) -> ComposeResult:
        yield from (self._status, *self._rows, self.note, self.reader.listing)

    def on_mount(self) -> None:
        self.call_after_refresh(self._ahead.catch_up)

    def action_for(self, key: str, character: str | None) -> Action | None:
        """A key that means nothing on a page closes it, and does what it does beneath."""
        action = super().action_for(key, character)
        if action is None and any(each.is_on(key, character) for each in keys.DEBUGGER):
            self.reader.close_all()
            return super().action_for(key, character)
        return action

    def perform(self, action: Action) -> None:
        if action.keys not in (each.keys for each in keys.PLAYING):
            self.player.pause()
        super().perform(action)

    def update(self) -> None:
        self._ahead.catch_up()
        super().update()

    def adopt(self, session: Session) -> None:
        self.player.pause()
        self.reader.close_all()
        self.state.session = session

    def when_finished(self, then: Callable[[], object]) -> None:
        self.session.when_known(END, then)

    # Sharing the terminal

    def _offered(self) -> list[Framed]:
        note = [self.note] * self.note.has_room
        if self.state.is_presenting:
            return [self.change, *note]
        inspector = [self.inspector] * (self.app.size.width >= _WIDE)
        return [self.graph, self.change, self.match, *note, self.rules, *inspector]

    def panes(self) -> Sequence[Pane]:
        page = self.reader.page
        covered = [] if page and not page.is_short else self._offered()
        return self._status, *covered, self.reader.listing

    def activate(self, pane: Framed) -> None:
        if pane is not self.reader.listing:
            self.reader.close_all()
            self.pane = pane

    def next_pane(self, by: int) -> None:
        """A pane with lines out of sight says "tab", so the next of those goes first."""
        panes = self._offered()[::by]
        index = panes.index(self.pane)
        others = [*panes[index + 1 :], *panes[: index + 1]]
        is_cut = self.pane is self.graph and by > 0 and not self.is_zoomed
        self.pane = next((each for each in others if is_cut and each.more), others[0])

    def lay_out(self) -> None:
        super().lay_out()
        (width, height), offered = self.app.size, self._offered()
        self.pane = self.pane if self.pane in offered else offered[0]
        self.active = self.reader.listing if self.reader.page else self.pane
        shown = [self.pane] if self.is_zoomed else offered
        for row, panes in self._rows.items():
            row.display = any(pane in shown for pane in panes)
            for pane in panes:
                pane.display = pane in shown
        self._status.styles.height = status = 1 + (height >= _TALL)
        room = height - status - 1
        self.reader.lay_out(width, room)
        self.rules.styles.width = "1fr" if self.is_zoomed else 30 if width >= _MEDIUM else 22
        self.inspector.styles.width = "1fr" if self.is_zoomed else width // 4
        self.match.styles.width = "1fr" if self.is_zoomed else min(width * 41 // 100, 72)
        self._share_height(width, room, self.note in shown)

    def _share_height(self, width: int, room: int, has_note: bool) -> None:
        """A small graph gives up the rows that it does not need. A note gets those that it does."""
        upper, note = next(iter(self._rows)), 0
        if has_note:
            most = room - _LEAST_LOWER - _LEAST_UPPER * (not self.state.is_presenting)
            comfortable = min(room // 3, most - _GOOD_LOWER + _LEAST_LOWER)
            wanted = self.note.wanted(width, comfortable, max(most, 1), width < _MEDIUM)
            note = room if self.is_zoomed else wanted
        self.note.display, self.note.styles.height = bool(note), note
        # A message must not cover the note's last line.
        covered = len(self.message.lines(width)) if note and not self.is_zoomed else 0
        self.note.styles.margin = 0, 0, covered, 0
        usual = room * (45 if room < _TALL else 50) // 100
        if (rows := self.graph.max_rows) is not None:
            usual = min(usual, max(rows + 2, room // 4, _LEAST_UPPER))
        spare = min(room * 38 // 100, room - note - _GOOD_LOWER)
        fitted = min(usual, max(spare, _LEAST_UPPER)) if note else usual
        upper.styles.height = "1fr" if self.is_zoomed else fitted
