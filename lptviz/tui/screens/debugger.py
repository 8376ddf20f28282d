"""The main screen: its panes, how they share the terminal, and the pages that cover them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from textual.app import ComposeResult
from textual.containers import Horizontal

from lpt.graph import Node
from lptviz.draw.labels import fold_of
from lptviz.tui.action import Action
from lptviz.tui.panes.change import ChangePane
from lptviz.tui.panes.findings import FindingsPane
from lptviz.tui.panes.graph import GraphPane
from lptviz.tui.panes.group import GroupPane
from lptviz.tui.panes.inspector import Inspector, UpperInspector
from lptviz.tui.panes.map import MapPane
from lptviz.tui.panes.match import MatchPane
from lptviz.tui.panes.note import Note
from lptviz.tui.panes.pane import Framed, Pane, RunPane
from lptviz.tui.panes.rules import Rules
from lptviz.tui.panes.scenes import Scenes
from lptviz.tui.panes.status import Status
from lptviz.tui.panes.steps import Steps
from lptviz.tui.screens.player import Player
from lptviz.tui.screens.prefetcher import Prefetcher
from lptviz.tui.screens.reader import Reader
from lptviz.tui.screens.view import View
from lptviz.tui.session import END, Session
from lptviz.tui.state import State

UPPER: Sequence[type[RunPane]] = (Rules, Steps, GraphPane, UpperInspector, MapPane, FindingsPane)
LOWER: Sequence[type[RunPane]] = (ChangePane, MatchPane, Inspector, GroupPane)
"""The two rows of panes, from left to right. Each pane says when it is offered, and how wide."""

SomePane = TypeVar("SomePane", bound=RunPane)
_MEDIUM, _TALL = 100, 36
_LEAST_UPPER, _LEAST_LOWER = 5, 8
_AMPLE_LOWER = 21
_GOOD_LOWER = 11
"""Rows in which a step with two operands still gets boxes."""


class Keymap(NamedTuple):
    """The debugger's key tables: as usual, in a lesson, in its scenes, and by a page's `KEYS`."""

    usual: Sequence[Action[Debugger]]
    lesson: Sequence[Action[Debugger]]
    scenes: Sequence[Action[Debugger]]
    pages: Mapping[str, Sequence[Action[Debugger]]]


class Debugger(View):
    state: State

    def __init__(self, state: State, keymap: Keymap) -> None:
        super().__init__(state)
        self._keymap = keymap
        self._upper, self._lower = ([kind(state) for kind in row] for row in (UPPER, LOWER))
        self._rows = Horizontal(*self._upper, id="upper"), Horizontal(*self._lower, id="lower")
        self._status, self._note = Status(state), Note(state)
        self._scenes = Scenes(state)
        self._panes = [*self._upper, *self._lower, self._note]
        self._prefetcher = Prefetcher(self, state)
        self.reader = Reader(self, state)
        self.player = Player(self, state, lambda: self._note.words)
        self.pane: RunPane = self.main
        """The pane that is active while no page is open."""
        self.is_zoomed = False

    @property
    def session(self) -> Session:
        return self.state.session

    def get(self, kind: type[SomePane]) -> SomePane:
        return next(pane for pane in self._panes if isinstance(pane, kind))

    def named(self, name: str) -> RunPane:
        return max((p for p in self._panes if name == p.NAME), key=lambda pane: pane.display)

    @property
    def main(self) -> RunPane:
        """The pane that shows the whole network."""
        return self.named(self.state.main)

    @property
    def selected_nodes(self) -> list[Node]:
        """The selected node, or all of the dequantization that it is folded into."""
        graph, node = self.session.graph, self.session.selected
        return fold_of(graph, node) if self.state.folds else [node]

    @property
    def actions(self) -> Sequence[Action[Debugger]]:
        if self.reader.page:
            return self._keymap.pages[self.reader.page.KEYS]
        if self.state.is_in_scenes:
            return self._keymap.scenes
        return self._keymap.lesson if self.state.is_lesson else self._keymap.usual

    def body(self) -> ComposeResult:
        yield from (self._status, self._scenes, *self._rows, self._note, self.reader.listing)

    def on_mount(self) -> None:
        self.call_after_refresh(self._prefetcher.catch_up)

    def action_for(self, key: str, character: str | None) -> Action[Debugger] | None:
        """A key that means nothing on a page or a scene leaves that, and acts as usual."""
        action = super().action_for(key, character)
        if action is None and any(each.is_on(key, character) for each in self._keymap.usual):
            if self.reader.page:
                self.reader.close_all()
            else:
                self.state.is_in_scenes = False
            return self.action_for(key, character)
        return action

    def perform(self, action: Action[Debugger]) -> None:
        if action.pauses:
            self.player.pause()
        super().perform(action)

    def update(self) -> None:
        self._prefetcher.catch_up()
        super().update()

    def adopt(self, session: Session) -> None:
        self.player.pause()
        self.reader.close_all()
        is_other = session.run.setup.model != self.state.setup.model
        self.state.session = session
        self.state.is_in_scenes = self.state.is_in_scenes and session.run.has_scenes
        if self.state.is_in_scenes:
            self.state.talk.go_to(self.state.talk.index)
        if is_other:
            self.state.main = self.state.first_view

    def when_finished(self, then: Callable[[], object]) -> None:
        self.session.when_known(END, then)

    # Sharing the terminal

    def _offered(self) -> list[RunPane]:
        """The panes that have a place now, in the order of tab: the main one, then those below."""
        width, is_on_map = self.app.size.width, self.state.is_on_map
        offered = [pane for pane in self._panes if pane.is_offered(width)]
        offered = [pane for pane in offered if not is_on_map or pane.suits_map(width)]
        return sorted(offered, key=lambda pane: (pane is not self.main, pane in self._upper))

    def panes(self) -> Sequence[Pane]:
        page = self.reader.page
        if self.state.is_in_scenes:
            return self._scenes, self.reader.listing
        covered = [] if page and not page.is_short else self._offered()
        return self._status, *covered, self.reader.listing

    def activate(self, pane: Framed) -> None:
        if isinstance(pane, RunPane):
            self.reader.close_all()
            self.pane = pane

    def next_pane(self, by: int) -> None:
        """A pane with lines out of sight says "tab", so the next of those goes first."""
        panes = self._offered()[::by]
        index = panes.index(self.pane)
        others = [*panes[index + 1 :], *panes[: index + 1]]
        is_cut = self.pane is self.main and by > 0 and not self.is_zoomed
        self.pane = next((each for each in others if is_cut and each.more), others[0])

    def lay_out(self) -> None:
        super().lay_out()
        (width, height), offered = self.app.size, self._offered()
        self.pane = self.pane if self.pane in offered else offered[0]
        self.state.active = self.reader.listing if self.reader.page else self.pane
        shown = [self.pane] if self.is_zoomed else offered
        self._scenes.display = self.state.is_in_scenes
        self._status.display = not self.state.is_in_scenes
        shown = [] if self.state.is_in_scenes else shown
        self.state.shown = {pane.NAME for pane in shown}
        for row, panes in zip(self._rows, (self._upper, self._lower), strict=True):
            row.display = any(pane in shown for pane in panes)
            for pane in panes:
                pane.display = pane in shown
                fixed = pane.wanted_width(width) if pane.display and not self.is_zoomed else None
                pane.styles.width = fixed or "1fr"
        self._status.styles.height = status = 2 if height >= _TALL else 1
        room = height - status - 1
        self.reader.lay_out(width, room)
        self._share_height(width, room, self._note in shown)
        if self._note.display and self._note.has_identity:
            self.state.shown.add("identity")

    def _share_height(self, width: int, room: int, has_note: bool) -> None:
        """A small graph gives up the rows that it does not need. A note gets those that it does."""
        upper, note = self._rows[0], 0
        if has_note:
            most = room - _LEAST_LOWER - (0 if self.state.is_presenting else _LEAST_UPPER)
            comfortable = min(room // 3, most - _GOOD_LOWER + _LEAST_LOWER)
            wanted = self._note.wanted(width, comfortable, max(most, 1), width < _MEDIUM)
            note = room if self.is_zoomed else wanted
        self._note.display, self._note.styles.height = bool(note), note
        # A message must not cover the note's last line.
        covered = len(self.message.lines(width)) if note and not self.is_zoomed else 0
        self._note.styles.margin = 0, 0, covered, 0
        usual = room * (45 if room < _TALL else 50) // 100
        if not self.session.run.is_small:
            usual = max(usual, room - _AMPLE_LOWER)
        lines = [pane.wanted_lines() for pane in self._upper if pane.display]
        if None not in lines:
            usual = min(usual, max(max(filter(None, lines), default=0) + 2, _LEAST_UPPER))
        spare = min(room * 38 // 100, room - note - _GOOD_LOWER)
        fitted = min(usual, max(spare, _LEAST_UPPER)) if note else usual
        upper.styles.height = fitted if self._rows[1].display else "1fr"
