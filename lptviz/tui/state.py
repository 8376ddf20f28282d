"""What is open, and how it is shown."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from lpt.analysis.filters import Filter
from lpt.graph.collector import (
    collector_paused,
    free_kept,
    keep_all,
)
from lptviz.draw.palette import Palette
from lptviz.tui.background import Workers
from lptviz.tui.messages import Message
from lptviz.tui.question import Answer
from lptviz.tui.run import Run
from lptviz.tui.session import Bookmark, Session
from lptviz.tui.setup import Setup

if TYPE_CHECKING:
    from lptviz.tui.checking import CheckResults
    from lptviz.tui.talk import Talk


def start(setup: Setup, place: Bookmark) -> Session:
    """A new session at `place`. It takes long and changes nothing, so a failure loses nothing."""
    free_kept()
    with collector_paused():
        session = Session(Run(setup))
        session.go_to(place)
        keep_all()
    return session


class ScreenState:
    """All that a pane knows of its screen."""

    def __init__(self, palette: Palette, post: Callable[[Message], None]) -> None:
        self.palette = palette
        self.post = post
        self.active: object = None
        """The pane that ↑ and ↓ go to."""
        self.answer: Answer | None = None
        """The open question, and what has been typed so far."""


class State(ScreenState):
    """All that the debugger's panes and pages know: the session, and how it is shown."""

    def __init__(
        self, palette: Palette, post: Callable[[Message], None], workers: Workers, session: Session
    ) -> None:
        super().__init__(palette, post)
        self.workers = workers
        self.session = session
        self.saved_edits: object = None
        """The setup's `edits` when the model was last saved."""
        self.results: CheckResults | None = None
        """The numeric check of the selected match, once it is done."""
        self.main = self.first_view
        """The name of the pane that shows the whole network."""
        self.side = "rules"
        """The name of the pane to its left."""
        self.shown: set[str] = set()
        """The names of the panes in sight, and "identity" if the note shows that."""
        self.folds = True
        self.constants = False
        self.change: Literal["boxes", "diff", "example"] = "boxes"
        self.is_presenting = False
        self.is_in_scenes = False
        self._talk: Talk | None = None
        self.query = Filter("")
        self.breakpoints: dict[str, Filter] = {}
        """By their text."""

    @property
    def setup(self) -> Setup:
        return self.session.run.setup

    @property
    def first_view(self) -> str:
        """A model that is too large for the rows opens on its map, unless a step was asked for."""
        session = self.session
        return "graph" if session.run.is_small or session.cursor or self.is_lesson else "map"

    @property
    def is_on_map(self) -> bool:
        return self.main == "map" and not self.is_presenting

    def show_place(self, step: int, node: str, rule: str | None = None) -> None:
        """Go to a node at a step, in the rows."""
        self.main, self.is_in_scenes = "graph", False
        self.session.follow(step, node, rule)

    @property
    def talk(self) -> Talk:
        """The scenes of this run. After a reload or an edit, they go on where they were."""
        from lptviz.tui.talk import Talk

        old = self._talk
        if old and old.session is self.session:
            return old
        is_same_model = old and old.session.run.setup.model == self.setup.model
        self._talk = Talk(self.session, old.index if old and is_same_model else 0)
        return self._talk

    @property
    def is_lesson(self) -> bool:
        return bool(self.session.graph.info.get("notes"))
