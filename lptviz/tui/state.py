"""What is open, and how it is shown."""

from __future__ import annotations

import gc
from typing import TYPE_CHECKING, Literal

from lpt.graph.collector import collector_paused
from lptviz.tui.run import Run
from lptviz.tui.session import Bookmark, Session
from lptviz.tui.setup import Setup

if TYPE_CHECKING:
    from lptviz.tui.evidence import Evidence


def start(setup: Setup, place: Bookmark) -> Session:
    """It takes long and changes nothing, so a failure leaves what was there."""
    _free_earlier_runs()
    with collector_paused():
        session = Session(Run(setup))
        session.go_to(place)
        # A run is kept whole, so the collector would walk it in vain, and at a key press.
        gc.freeze()
    return session


def _free_earlier_runs() -> None:
    if gc.get_freeze_count():
        gc.unfreeze()
        gc.collect()


class State:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.evidence: Evidence | None = None
        """For the session's subject, once it is worked out."""
        self.folds = True
        self.constants = False
        self.change: Literal["boxes", "diff", "example"] = "boxes"
        self.is_presenting = False
        self.query = ""

    @property
    def setup(self) -> Setup:
        return self.session.run.setup
