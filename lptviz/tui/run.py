"""One run of the pipeline, and what the panes need of it, worked out a slice at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from itertools import islice
from threading import Lock
from typing import TYPE_CHECKING

from lpt import Graph, Rewriter, RuleError
from lpt.analysis.causes.diagnosis import hazards_of
from lpt.analysis.events import Event, Events
from lpt.analysis.filters import Facts, Filter
from lpt.analysis.notes import check_notes
from lpt.analysis.overview import Overview
from lpt.analysis.verdicts import (
    Coverage,
    Judge,
    Layer,
    as_the_runtime_ends,
    coverage_by_step,
    final_verdicts,
)
from lpt.engine import Candidate, Step
from lpt.engine.counts import Counts, MatchCounter
from lpt.graph import Array, Hazard, Node, Patch, Tensor, Value
from lptviz.draw.outcome import in_vain
from lptviz.draw.rail.rows import shown_slots
from lptviz.draw.rail.window import Columns
from lptviz.tui.search import Index
from lptviz.tui.setup import Setup
from lptviz.tui.survey import Survey

if TYPE_CHECKING:
    from lpt.analysis.fixes import Offer
    from lpt.analysis.proof import Activations, Proof
    from lptviz.course.slides import Slide

SMALL = 40
"""Up to this many nodes, a graph is there to be read whole, as a lesson is."""


class Order:
    """One order of the steps, the runtime's or the user's, as far as it is worked out."""

    def __init__(self, rewriter: Rewriter, index: Index) -> None:
        self.rewriter = copy(rewriter)
        """It stays on this timeline, wherever the user goes."""
        self.events = Events(rewriter.timeline)
        self.coverage: list[Coverage] = []
        """By step."""
        self.counts: dict[int, Counts] = {}
        """Of the matches, for the steps that have been looked at."""
        self.counter = MatchCounter(rewriter.timeline)
        self.end: Graph | None = None
        """The graph that the verdicts are read from."""
        self.is_finished = False
        self.work = self._work(index)

    def _work(self, index: Index) -> Iterator[None]:
        rewriter, events = self.rewriter, self.events
        timeline, coverages = rewriter.timeline, coverage_by_step(rewriter)
        self.coverage.append(next(coverages))
        while not timeline.finished or len(self.coverage) <= len(timeline.steps):
            yield
            if len(self.coverage) > len(timeline.steps):
                timeline.advance()
            else:
                index.add(timeline.steps[len(self.coverage) - 1])
                self.coverage.append(next(coverages))
            events.read(len(self.coverage) - 1)
        events.read(len(timeline.steps))
        ended = as_the_runtime_ends(rewriter) if timeline is rewriter.in_order else rewriter
        layers = final_verdicts(ended) if ended is not rewriter or rewriter.cpu else []
        if ended is not rewriter:
            self.coverage[-1] = Coverage.of(layers)
        for hazard in hazards_of(rewriter, ended, layers):
            events.add_hazard(hazard)
        self.end, self.is_finished = ended.timeline.tip, True


class Run:
    """A model under a target. Making one takes time in proportion to the model."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        target, cpu = setup.options.target, setup.options.cpu
        self.rewriter = Rewriter(setup.input_graph(), target, rules=setup.rules, cpu=cpu)
        check_notes(self.rewriter)
        self.start = self.rewriter.timeline.start
        self.is_small = len(self.start) <= SMALL
        self.proofs: dict[Candidate, Proof] = {}
        """Of the steps that have been checked."""
        self.offers: dict[str | Hazard, Offer] = {}
        """The fixes that have been tried, by the node that was asked about."""
        self.failure: str | None = None
        """What a rule did to stop the run."""
        self.slots = shown_slots(self.start)
        self.columns = Columns.needed_by(self.start)
        self._survey: Survey | None = None
        self.index = Index(self.start)
        self.runtime = self.order = Order(self.rewriter, self.index)
        """The runtime's order, which verdicts and hazards come from, and the one that is shown."""
        self._judge = Judge(self.rewriter)
        self._layers = {
            name: layer for layer in self._judge.layers for name in (layer.node, layer.rewritten_as)
        }
        self._activations: tuple[int, Activations] | None = None
        self._evaluating = Lock()
        self._slides: list[Slide] = []
        self._verdicts: dict[str, str] = {}
        self._hazards: tuple[int, dict[str, list[Hazard]]] = 0, {}
        self.advance()

    @property
    def survey(self) -> Survey:
        """Without verdicts, until the finished run's is put in its place."""
        if self._survey is None:
            self._survey = Survey(Overview(self.start), [])
        return self._survey

    @survey.setter
    def survey(self, survey: Survey) -> None:
        self._survey = survey

    @property
    def is_own_order(self) -> bool:
        return self.order is not self.runtime

    @property
    def is_finished(self) -> bool:
        return self.order.is_finished and self.runtime.is_finished

    @property
    def coverage(self) -> list[Coverage]:
        return self.order.coverage

    @property
    def events(self) -> Events:
        return self.order.events

    @property
    def known(self) -> int:
        """How many steps can be shown."""
        return len(self.coverage) - 1

    def advance(self) -> None:
        """Do a small piece of work towards the last step."""
        order = self.runtime if self.order.is_finished else self.order
        try:
            next(order.work, None)
        except RuleError as error:
            self.failure, order.is_finished = str(error), True

    def count(self, step: int) -> None:
        """Do a small piece of work towards the counts of matches at `step`."""
        try:
            counts = self.order.counter.work_towards(step)
        except RuleError as error:
            self.failure = self.failure or str(error)
            return
        if counts is not None:
            self.order.counts[step] = counts

    def step_after(self, cursor: int) -> Step | None:
        return self.rewriter.steps[cursor] if 0 <= cursor < self.known else None

    def apply(self, candidate: Candidate) -> None:
        self.rewriter.step(candidate)
        self._follow()

    def undo(self) -> None:
        self.rewriter.undo()
        self._follow()

    def restore_order(self) -> None:
        self.rewriter.restore_order()
        self._follow()

    def _follow(self) -> None:
        """Show the rewriter's timeline, if that has changed."""
        timeline = self.rewriter.timeline
        if timeline is self.rewriter.in_order:
            self.order = self.runtime
        elif timeline is not self.order.rewriter.timeline:
            self.order = Order(self.rewriter, self.index)
            self.advance()

    def finished(self) -> Rewriter:
        """The finished run in the runtime's order, with a cursor of its own, for another thread."""
        if self.failure:
            raise RuleError(self.failure)
        return self.rewriter.in_runtime_order()

    @property
    def has_scenes(self) -> bool:
        return self.is_small and not self.failure

    def slides(self) -> list[Slide]:
        """The scenes of a small graph. The first call takes long, and is for a task's thread."""
        from lptviz.course.slides import slides

        self._slides = self._slides or slides(self.finished(), self.setup.model.name)
        return self._slides

    def layer(self, graph: Graph, node: Node) -> Layer | None:
        """`node` with its verdict in `graph`, if it is a layer."""
        layer = self._layers.get(node.name)
        return layer and self._judge.judge(graph, layer)

    def in_vain(self, graph: Graph, patch: Patch | None) -> str | None:
        """Why the runtime does not run in int8 a layer that `patch` puts on codes."""
        end = self.runtime.end
        if end is None or patch is None:
            return None
        return in_vain(graph, patch, filter(None, (self.layer(end, node) for node in patch.added)))

    def verdict(self, name: str) -> str | None:
        """The runtime's verdict on a layer, once the run is finished."""
        end, layer = self.runtime.end, self._layers.get(name)
        if end is not None and layer and name not in self._verdicts:
            self._verdicts[name] = self._judge.judge(end, layer).verdict
        return self._verdicts.get(name)

    @property
    def hazards(self) -> list[tuple[Hazard, Event | None]]:
        """The runtime's hazards so far, each once, with the event at fault."""
        return list(self.runtime.events.hazards.values())

    def hazards_at(self, name: str) -> list[Hazard]:
        """The hazards that name this node, or whose step at fault is at it."""
        found = self.runtime.events.hazards
        if self._hazards[0] != len(found):
            self._hazards = len(found), defaultdict(list)
            for hazard, event in found.values():
                for each in {hazard.node, event.candidate.node if event else hazard.node}:
                    self._hazards[1][each].append(hazard)
        return self._hazards[1].get(name, [])

    def activation(self, graph: Graph, tensor: Tensor, sample: int) -> Array:
        """The values that a sample of `--input` gives a tensor. It is for a task's thread."""
        from lpt.analysis.proof import Activations

        assert self.setup.samples
        assert isinstance(tensor, Value)
        with self._evaluating:
            if self._activations is None or self._activations[0] != sample:
                inputs = next(islice(self.setup.samples, sample, None))
                self._activations = sample, Activations(self.start, inputs)
            return self._activations[1].of(graph, tensor)

    def passes(self, wanted: Filter, node: Node) -> bool:
        facts = Facts(node, self.verdict(node.name), self.hazards_at(node.name))
        return wanted.accepts_node(facts, self.events.by_node.get(node.name, ()))
