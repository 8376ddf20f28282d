"""A page of text and links over the debugger: help, the report, a choice."""

from __future__ import annotations

from collections.abc import Callable

from textual.app import ComposeResult

from lptviz.tui.action import Action, bindings
from lptviz.tui.panes.listing import Entry, Listing
from lptviz.tui.panes.pane import plain
from lptviz.tui.panes.status import Status
from lptviz.tui.screens.view import View
from lptviz.tui.session import END
from lptviz.tui.state import State

LIST_KEYS = (
    Action("up k", "Up", lambda view: view.listing.move(-1)),
    Action("down j", "Down", lambda view: view.listing.move(1), "move", 3),
    Action("pageup", "A page up", lambda view: view.listing.move(-view.listing.size.height)),
    Action("pagedown", "A page down", lambda view: view.listing.move(view.listing.size.height)),
    Action("home", "To the top", lambda view: view.listing.move(-END)),
    Action("end", "To the bottom", lambda view: view.listing.move(END)),
)
THEME = Action(
    "T",
    "Switch between the light and the dark theme",
    lambda view: view.lptviz.switch_theme(),
    "theme",
    30,
)
QUIT = Action("q ctrl+c", "Quit", lambda view: view.app.exit(), "quit")


class Page(View):
    """A subclass gives `entries`. They are asked for anew at each change."""

    ACTIONS = (
        *LIST_KEYS,
        Action(
            "enter",
            "Follow the chosen line",
            lambda page: page.listing.follow(),
            "go",
            2,
            lambda page: page.listing.has_links,
        ),
        Action("escape backspace ?", "Close this page", lambda page: page.close(), "close"),
        THEME,
        QUIT,
    )
    BINDINGS = bindings(ACTIONS)

    def __init__(self, state: State, heading: str) -> None:
        super().__init__()
        self.state = state
        self.listing = Listing(self.entries, self.do)
        self.listing.heading = plain(heading)

    def entries(self) -> list[Entry]:
        raise NotImplementedError

    def body(self) -> ComposeResult:
        yield Status(self.state)
        yield self.listing

    def on_mount(self) -> None:
        self.call_after_refresh(self.update)

    def section(self, title: str) -> list[Entry]:
        return [Entry(), Entry(plain(title, f"bold {self.palette.focus}"))]

    def rest(self, count: int) -> list[Entry]:
        return [Entry(plain(f"and {count:,} more", self.palette.muted))] if count > 0 else []

    def close(self) -> None:
        if self.app.screen is self:
            self.app.pop_screen()

    def leave(self, then: Callable[[], object]) -> Callable[[], None]:
        """A link that closes every page and does `then` in the debugger."""

        def follow() -> None:
            while isinstance(self.app.screen, Page):
                self.app.pop_screen()
            assert isinstance(self.app.screen, View)
            self.app.screen.do(then)

        return follow

    def jump(self, step: int, node: str, rule: str | None = None) -> Callable[[], None]:
        return self.leave(lambda: self.state.session.seek(step, node, rule))


class Choice(Page):
    """A short list in a box."""

    def __init__(
        self, state: State, heading: str, options: list[tuple[str, str, Callable[[], object]]]
    ) -> None:
        super().__init__(state, heading)
        self._options = options

    def entries(self) -> list[Entry]:
        width = min(max(len(name) for name, _, _ in self._options), 32) + 2
        return [
            Entry(
                plain(text, self.palette.muted),
                plain(name.ljust(width - 2) + "  ", "bold"),
                self.leave(then),
            )
            for name, text, then in self._options
        ]
