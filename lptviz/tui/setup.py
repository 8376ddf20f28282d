"""All that a run is made from. Changing any of it gives another setup, and so another run."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from lpt import Graph, load
from lpt.analysis.lengths import at_shapes
from lpt.rules import Rule
from lptviz.tui.background import note_progress

if TYPE_CHECKING:
    from lpt.analysis.fixes import Edit, Job, Trial
    from lpt.analysis.inputs import Samples

Change: TypeAlias = "Edit | Trial"


class Options(NamedTuple):
    """What the command line asked for."""

    target: str | None = None
    rules: Path | None = None
    cpu: str | None = None
    inputs: Path | None = None
    shapes: Mapping[str, Sequence[int]] | None = None
    """The lengths of dynamic axes. Like `inputs`, they hold only for the model that was named."""
    reference: Path | None = None


class Setup(NamedTuple):
    model: Path
    options: Options
    original: Graph
    rules: list[Rule]
    samples: Samples | None = None
    edits: tuple[tuple[Change, ...], ...] = ()
    """The fixes and edits so far, in the groups that undo takes back."""
    printed: Collection[tuple[str, str]] = ()
    """The lines that the rules have printed, each with what was being done. It grows."""

    @classmethod
    def read(cls, model: Path, options: Options) -> Setup:
        graph, own_inputs = load(model), model.with_suffix(".npz")
        if graph.info.get("notes") and not options.inputs and own_inputs.is_file():
            options = options._replace(inputs=own_inputs)  # A lesson may bring its samples.
        setup = cls(model, options, graph, [])
        if options.rules:
            from lpt.engine.own_rules import load_rules
            from lpt.engine.printout import Printout

            printout = Printout()
            setup = setup._replace(
                rules=load_rules(options.rules, printout), printed=printout.lines
            )
        if options.inputs:
            from lpt.analysis.inputs import Samples

            setup = setup._replace(samples=Samples(setup.original, options.inputs))
        return setup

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
        if not (self.options.shapes or self.samples):
            return graph
        from lpt.analysis.inputs import input_shapes

        return at_shapes(graph, input_shapes(graph, self.options.shapes, self.samples))

    def job(self, target: str) -> Job:
        """This setup in the form that the process which tries fixes takes."""
        from lpt.analysis.fixes import Job

        _, rules, cpu, inputs, shapes, _ = self.options
        return Job(self.model, target, rules, self.changes, inputs, shapes, cpu)
