"""All that a run is made from. Changing any of it gives another setup, and so another run."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from lpt import Graph, load
from lpt.rules import Rule
from lptviz.tui.background import note_progress

if TYPE_CHECKING:
    from lpt.analysis.fixes import Edit, Job, Trial

Change: TypeAlias = "Edit | Trial"


class Options(NamedTuple):
    """What the command line asked for, which holds for every model that is opened."""

    target: str | None = None
    rules: Path | None = None


class Setup(NamedTuple):
    model: Path
    options: Options
    original: Graph
    rules: list[Rule]
    edits: tuple[tuple[Change, ...], ...] = ()
    """The fixes and edits so far, in the groups that undo takes back."""

    @classmethod
    def read(cls, model: Path, options: Options) -> Setup:
        if options.rules is None:
            return cls(model, options, load(model), [])
        from lpt.engine.own_rules import load_rules

        return cls(model, options, load(model), load_rules(options.rules))

    def reread(self) -> Setup:
        return self.read(self.model, self.options)._replace(edits=self.edits)

    def for_target(self, target: str) -> Setup:
        return self._replace(options=self.options._replace(target=target))

    def changed(self, *changes: Change) -> Setup:
        return self._replace(edits=(*self.edits, changes))

    def undone(self) -> Setup:
        return self._replace(edits=self.edits[:-1])

    @property
    def changes(self) -> tuple[Change, ...]:
        return tuple(change for group in self.edits for change in group)

    def input_graph(self) -> Graph:
        graph = self.original
        for done, change in enumerate(self.changes):
            note_progress(done, len(self.changes))
            graph = change.apply(graph)
        return graph

    def job(self, target: str) -> Job:
        """The same, for the process that tries fixes."""
        from lpt.analysis.fixes import Job

        return Job(self.model, target, self.options.rules, self.changes)
