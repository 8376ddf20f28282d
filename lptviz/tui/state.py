"""What is open, how it is shown, and the ways to start another run of it."""

from __future__ import annotations

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from lpt import Graph, load
from lpt.rules import Rule
from lptviz.tui.run import Run
from lptviz.tui.session import END, Session

if TYPE_CHECKING:
    from lptviz.tui.evidence import Evidence


class Source(NamedTuple):
    """What the command line asked for, which holds for every model that is opened."""

    target: str | None = None
    rules: Path | None = None

    def read(self, model: Path) -> tuple[Graph, list[Rule]]:
        if self.rules is None:
            return load(model), []
        from lpt.engine.own_rules import load_rules

        return load(model), load_rules(self.rules)


class Undo(NamedTuple):
    change: str
    before: Graph


def _start(graph: Graph, target: str | None, rules: list[Rule]) -> Session:
    # A run is kept whole, so the collector would walk it in vain, and at a key press.
    gc.unfreeze()
    gc.collect(1)
    try:
        return Session(Run(graph, target, rules))
    finally:
        gc.freeze()


class State:
    """The methods that give a session take long and change nothing: call them off the event
    loop, and `adopt` the result. A failure thus leaves what was there.
    """

    def __init__(self, model: Path, source: Source, step: int = 0) -> None:
        self.model = model
        self.source = source
        graph, rules = source.read(model)
        self.session = _start(graph, source.target, rules)
        self.session.seek(step)
        self.session.work(END, ahead=False)
        self.undos: list[Undo] = []
        self.evidence: Evidence | None = None
        self.folds = True
        self.constants = False
        self.change: Literal["boxes", "diff", "example"] = "boxes"
        self.query = ""

    def rerun(self, graph: Graph | None = None, target: str | None = None) -> Session:
        """At the same place, with another input graph or target."""
        old = self.session
        rules = list(old.rewriter.own_rules)
        session = _start(graph or old.run.start, target or old.rewriter.target.name, rules)
        session.return_to(old)
        return session

    def reread(self) -> Session:
        graph, rules = self.source.read(self.model)
        session = _start(graph, self.source.target, rules)
        session.return_to(self.session)
        return session

    def adopt(self, session: Session, change: str | None = None) -> None:
        """With `change`, the input graph is another, and undo will bring this one back."""
        if change:
            self.undos.append(Undo(change, self.session.run.start))
        self.session = session
