"""What all pages share, and the simplest one: a choice."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from lptviz.draw.palette import Palette
from lptviz.draw.text import shorten
from lptviz.tui.messages import ClosePages
from lptviz.tui.panes.lines import plain, wrap
from lptviz.tui.panes.listing import Entry
from lptviz.tui.panes.rows import MAX_LISTED
from lptviz.tui.state import State

if TYPE_CHECKING:
    from lpt.analysis.fixes import Trial
    from lpt.graph import Hazard


class Page:
    """Text and links that cover the panes. `entries` is called again at each change."""

    KEYS: ClassVar[str] = "page"
    """The name of its key table."""
    is_short: ClassVar[bool] = False
    """Whether it covers only as much of the panes as it needs."""
    is_kept: ClassVar[bool] = False
    """Whether one can return to it after following a link out of it."""

    def __init__(self, state: State, heading: str) -> None:
        self.state = state
        self.session = state.session
        self.heading = plain(heading)
        self.place = 0, 0
        """The chosen link and the first line in sight."""
        self.node: str | None = None
        """The node that it is about."""
        self.to_fix: list[str | Hazard] = []
        """One layer for each cause whose fixes it lists, and one hazard of each code."""
        self.seconds_tried = 0
        self.width = self.height = 1
        """The columns and lines that its entries have."""

    @property
    def palette(self) -> Palette:
        return self.state.palette

    @property
    def untried(self) -> list[str | Hazard]:
        return [each for each in self.to_fix if each not in self.session.run.offers]

    @property
    def best_fix(self) -> Trial | None:
        """The best fix of the first hazard or cause that has one."""
        offers = map(self.session.run.offers.get, self.to_fix)
        return next((offer.best for offer in offers if offer and offer.best), None)

    def entries(self) -> list[Entry]:
        raise NotImplementedError

    async def fill(self) -> None:
        """Work out what is still missing. It is stopped when the page goes out of sight."""

    def scroll(self, by: int) -> bool:
        """Move by some lines, if the page does that itself. False leaves it to the listing."""
        return False

    def lines_wanted(self, width: int) -> int:
        return 2 + sum(len(wrap(each.text, width - 6, each.bullet)) for each in self.entries())

    def section(self, title: str) -> list[Entry]:
        return [Entry(), Entry(plain(title, f"bold {self.palette.focus}"))]

    def aside(self, text: str, indent: str = "") -> Entry:
        return Entry(plain(text, self.palette.muted), indent)

    def rest(self, count: int) -> list[Entry]:
        """The last line of a list of `count` items, if it was cut."""
        return [self.aside(f"and {count - MAX_LISTED:,} more")] if count > MAX_LISTED else []

    def leave(self, then: Callable[[], object]) -> Callable[[], None]:
        """A link that closes every page and does `then`."""

        def follow() -> None:
            self.state.post(ClosePages())
            then()

        return follow

    def in_rows(self, move: Callable[[], object]) -> Callable[[], None]:
        """A link that closes every page, leaves the map, and makes a move."""

        def follow() -> None:
            self.state.main = "graph"
            move()

        return self.leave(follow)

    def jump(self, step: int, node: str, rule: str | None = None) -> Callable[[], None]:
        return self.leave(lambda: self.state.show_place(step, node, rule))


class Option(NamedTuple):
    name: str
    text: str
    chosen: Callable[[], object]


class Choice(Page):
    is_short = True

    def __init__(
        self,
        state: State,
        heading: str,
        options: list[Option],
        first: int = 0,
        verb: str = "take it",
    ) -> None:
        super().__init__(state, heading)
        self._options, self._verb = options, verb
        self.place = first, 0

    def entries(self) -> list[Entry]:
        width = min(max(len(option.name) for option in self._options), self.width // 2)
        return [
            Entry(
                plain(text, self.palette.muted),
                plain(f"{shorten(name, width):<{width}}  ", "bold"),
                self.leave(chosen),
                self._verb,
            )
            for name, text, chosen in self._options
        ]
