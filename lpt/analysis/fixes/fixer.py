"""Trying the fixes for each hazard and each cause, and applying the best."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from lpt.analysis.causes import Cause, Diagnosis, diagnose
from lpt.analysis.fixes.assessment import assess, excess
from lpt.analysis.fixes.meter import Meter
from lpt.analysis.fixes.planning import Planner
from lpt.analysis.fixes.replay import Replay
from lpt.analysis.fixes.search import Search, extended, families
from lpt.analysis.fixes.trials import NO_ERROR, Limits, Offer, Trial
from lpt.analysis.inputs import Inputs, Samples, Shapes
from lpt.analysis.why import find_node
from lpt.engine import Rewriter
from lpt.errors import ModelError
from lpt.graph import Graph, Hazard
from lpt.graph.collector import collector_paused
from lpt.targets.cpu import SATURATION
from lpt.targets.remedies import NEW_QUANTIZER, NO_QUANTIZER

MAX_OFFERED = 4
MAX_HALVINGS = 2
_TICKS = 100
"""How finely the progress on one layer or hazard is told."""


class Outcome(NamedTuple):
    graph: Graph
    applied: list[Trial]
    before: Diagnosis
    after: Diagnosis
    error: float | None
    """Of all the fixes together. `None` if there are none."""
    method: str
    left: list[tuple[Cause, Offer]]
    """The causes that remain, with what was tried for each."""
    hazards: list[tuple[list[Hazard], Offer]]
    """The same of the hazards, by code."""
    saturating: str | None
    """Where no CPU is named, a layer that was int8 before and can saturate on some."""


class Problem(NamedTuple):
    """The layers of one cause, or the nodes of the hazards of one code."""

    names: tuple[str, ...]
    code: str
    is_hazard: bool = False

    def halves(self) -> list[Problem]:
        middle = len(self.names) // 2
        parts = (self.names[:middle], self.names[middle:]) if middle else ()
        return [self._replace(names=names) for names in parts]


class Fixer:
    """`inputs` are real ones, for ranges and for the error, and `shapes` the only input shapes to
    measure at. No fix is chosen that takes the outputs further than `max_error` from those of
    `original`, by default the rewriter's graph, or that costs accuracy for less than `min_gain` of
    the MACs. Unless the rewriter names a CPU, a fix must be right on any.
    """

    def __init__(
        self,
        rewriter: Rewriter,
        inputs: Inputs | None = None,
        *,
        shapes: Shapes | None = None,
        max_error: float = Limits().max_error,
        min_gain: float = Limits().min_gain,
        original: Graph | None = None,
    ) -> None:
        graph = rewriter.source
        self._limits = Limits(max_error, min_gain)
        self._meter = Meter(original or graph, Samples.of(graph, inputs), shapes)
        self._now = Replay(graph, diagnose(rewriter), self._meter.observed)
        self._offers: dict[Problem, Offer] = {}
        self._replays: dict[int, Replay] = {}
        """By the identity of a trial that may be applied."""
        self._progress: Callable[[float], None] = lambda part: None

    def offer(self, name: str | Hazard) -> Offer:
        """The fixes for a hazard. Given a name, those for the cause of a float layer, or else for a
        node's hazard, or else for the costliest cause in which the node has a part.
        """
        diagnosis, problems = self._now.diagnosis, self._problems()
        if isinstance(name, Hazard):
            alike = next((p for p in problems if p.is_hazard and p.code == name.code), None)
            return self._offer(alike) if alike else Offer([], "The file has no such hazard.")
        if name not in diagnosis.traces:
            name = find_node(diagnosis.rewriter.original, name).name
        is_hazard = name not in diagnosis.traces and any(h.node == name for h in diagnosis.hazards)
        if not is_hazard and name not in diagnosis.traces:
            if not (held := diagnosis.held_back_by(name)):
                return Offer([], "It keeps no layer from int8, so there is nothing to fix.")
            name = held[0].layer.name
        return self._offer(
            next(p for p in problems if name in p.names and p.is_hazard == is_hazard)
        )

    def best(self) -> Trial | None:
        """The next fix that `fix_all` would apply."""
        return next(filter(None, map(self._best_for, self._problems())), None)

    def fix_all(self, progress: Callable[[int, int], None] = lambda done, total: None) -> Outcome:
        """Apply the best fix for each hazard and cause, again until nothing more is gained.

        `progress` counts the layers and hazards that are settled, one way or the other.
        """
        before, applied = self._now.diagnosis, []
        total, told = _TICKS * sum(len(each.names) for each in self._problems()), 0

        def tell(part: float) -> None:
            nonlocal told
            still_open = sum(len(each.names) for each in waiting) - part * len(waiting[0].names)
            told = min(max(told, total - round(_TICKS * still_open)), total - 1)
            progress(told, total)

        self._progress, waiting = tell, self._problems()
        while waiting:
            tell(0)
            if trial := self._best_for(waiting[0]):
                applied.append(trial)
                self._now = self._replays[id(trial)].as_start()
                if trial.is_finer:
                    self._meter.finest = self._now.graph
                self._offers = {key: each for key, each in self._offers.items() if not each.best}
                self._replays.clear()
                waiting = self._problems()
            else:
                del waiting[0]
        self._progress = lambda part: None
        graph, after = self._now.graph, self._now.diagnosis
        error = self._meter.read(graph, graph, (), lambda _: False).total.value if applied else None
        offers = {each: self._offer(each) for each in self._problems()}
        left = [offer for each, offer in offers.items() if not each.is_hazard]
        hazards = [(self._hazards(each), offer) for each, offer in offers.items() if each.is_hazard]
        progress(total, total)
        causes = list(zip(after.causes, left, strict=True))
        saturating = None if after.rewriter.cpu else next(self._now.at_risk(after.layers), None)
        method = self._meter.method
        return Outcome(graph, applied, before, after, error, method, causes, hazards, saturating)

    def _problems(self) -> list[Problem]:
        """Hazards come first, since a right result matters more than a quick one."""
        diagnosis = self._now.diagnosis
        nodes: dict[str, list[str]] = {}
        for hazard in diagnosis.hazards:
            nodes.setdefault(hazard.code, []).append(hazard.node)
        hazards = [Problem(tuple(names), code, is_hazard=True) for code, names in nodes.items()]
        return hazards + [Problem(tuple(cause.layers), cause.code) for cause in diagnosis.causes]

    def _hazards(self, problem: Problem) -> list[Hazard]:
        hazards = self._now.diagnosis.hazards
        return [
            each for each in hazards if each.code == problem.code and each.node in problem.names
        ]

    def _best_for(self, problem: Problem) -> Trial | None:
        """A few layers may cost too much, or block a quantizer that all would share. So halves
        and quarters are tried too, each with its share of the limit.
        """
        offer = self._offer(problem)
        if offer.best or not any(map(self._may_suit_a_part, offer.trials)):
            return offer.best
        parts = [problem]
        for _ in range(MAX_HALVINGS):
            parts = [half for part in parts for half in part.halves()]
            for part in parts:
                allowed = self._limits.max_error * len(part.names) / len(problem.names)
                if problem.is_hazard or self._is_promising(part, problem, offer.trials[0], allowed):
                    trial = self._offer(part).best
                    if trial and (trial.error or 0) <= max(allowed, NO_ERROR):
                        return trial
        return None

    def _may_suit_a_part(self, trial: Trial) -> bool:
        if not trial.helps:
            return any(change.remedy == NEW_QUANTIZER for change in trial.changes)
        is_too_small = trial.to_accept and trial.to_accept.min_gain < self._limits.min_gain
        return trial.error is not None and not is_too_small

    def _is_promising(self, part: Problem, whole: Problem, trial: Trial, allowed: float) -> bool:
        """Whether the fix that was refused for the whole has a small error in a part of it."""
        if not trial.to_accept:
            return True
        others = dict.fromkeys(set(whole.names) - set(part.names), ())
        with suppress(ModelError):
            _, graph = extended(self._now.planner, trial.changes, others)
            return self._is_within(graph, allowed)
        return False

    def _is_within(self, graph: Graph, allowed: float) -> bool:
        """Whether the error of some edits is small, as far as the shortest input tells."""
        reading = self._meter.read(graph, self._now.graph)
        return reading.own <= max(allowed, NO_ERROR) and not excess(reading, self._limits.max_error)

    def _offer(self, problem: Problem) -> Offer:
        if problem not in self._offers:
            with collector_paused():
                self._offers[problem] = self._search(problem)
        return self._offers[problem]

    def _search(self, problem: Problem) -> Offer:
        """Remedies are sought for one layer of each family, in its surroundings alone."""
        now, is_blind = self._now, not self._meter.has_real_inputs
        if problem.is_hazard:
            search, members = Search(start := now.around(problem.names)), {}
            found = search.for_hazards(self._hazards(problem))
        else:
            traces = now.diagnosis.traces
            first, remark = traces[problem.names[0]], now.diagnosis.remark
            if remark and is_blind:
                note = f"{remark} Ranges for its activations are never guessed."
                return Offer([], note, wants_inputs=True)
            if first.root.kind == "unknown":
                return Offer([], "Without a verdict there is nothing to try.")
            if advice := [each for each in first.remedies if each.changes == "nothing"]:
                return Offer([], f"This cause cannot be removed from the file: {advice[0].text}.")
            members = families(now.planner, [traces[name] for name in problem.names])
            search = Search(start := now.around(members))
            found = search.for_layers([traces[name] for name in members])
            if len(members) < len(problem.names):
                start = now.around(problem.names)
        trials = sorted(self._trials(search, start, found, members), key=lambda each: each.rank)
        if trials and (wide := self._for_vnni(trials[0])):
            trials.insert(1, wide)
        notes = [self._meter.method] if any(each.error is not None for each in trials) else []
        wants_inputs = False
        if search.unbounded and is_blind:
            notes.append(f"No quantizer bounds the input of {search.unbounded[0]}.")
            wants_inputs = True
        elif not any(trial.helps for trial in trials):
            kind = "hazard" if problem.is_hazard else "cause"
            notes.append(f"None of the known fixes removes this {kind}.")
        elif is_blind and trials[0].to_accept:
            wants_inputs = trials[0].to_accept.max_error > self._limits.max_error
        return Offer(trials[:MAX_OFFERED], " ".join(notes), wants_inputs)

    def _trials(
        self, search: Search, start: Replay, found: list[Replay], members: dict[str, list[str]]
    ) -> Iterator[Trial]:
        passed: list[Replay] = []
        texts: set[str] = set()
        for done, sought in enumerate(found, 1):
            self._progress(done / (len(found) + 1))
            if any(_outdoes(each, sought) for each in passed):
                continue
            with suppress(ModelError):
                replay = sought
                if sought.start is not start:
                    changes, graph = extended(start.planner, sought.changes, members)
                    if texts and not self._is_within(graph, self._limits.max_error):
                        continue  # One refused fix is enough to show for a large model.
                    replay = start.after(changes, graph)
                plain = search.completed(replay)
                # Behind a hazard, safe weights are welcome, but no reason to leave the hazard in.
                for replay in dict.fromkeys([search.narrowed(plain, lambda r: r.exposed), plain]):
                    trial, replay = self._assessed(replay)
                    if not trial.objection:
                        break
                if not (trial.objection or trial.lost):
                    passed.append(sought)
                if replay.changes and trial.text not in texts:
                    texts.add(trial.text)
                    if not trial.objection:
                        self._replays[id(trial)] = replay
                    yield trial

    def _for_vnni(self, refused: Trial) -> Trial | None:
        """The same fix with no care for saturation, if that care is what takes it past a limit."""
        now = self._now
        if not refused.to_accept or refused.cpu or now.diagnosis.rewriter.cpu:
            return None
        against = self._now.diagnosis.rewriter.target.remedies[SATURATION]
        needed = [each for each in refused.changes if each.remedy not in against]
        with suppress(ModelError):
            changes, graph = extended(Planner(now.graph, self._meter.observed, False), needed, {})
            if Trial(changes).text != refused.text:
                trial = assess(now, now.after(changes, graph), self._meter, self._limits)
                return trial if trial.to_accept == self._limits else None
        return None

    def _assessed(self, replay: Replay) -> tuple[Trial, Replay]:
        """Only a run of the whole model lets a fix pass."""
        trial = assess(self._now, replay, self._meter, self._limits)
        if trial.objection or replay.part is None:
            return trial, replay
        return self._assessed(self._now.after(replay.changes, replay.graph))


def _outdoes(replay: Replay, other: Replay) -> bool:
    """Whether it gains more layers, or as many with only some of the other's remedies, or repairs
    as much without removing a quantizer.
    """
    own, others = ({change.remedy for change in each.changes} for each in (replay, other))
    if NO_QUANTIZER in others:
        return len(replay.repaired) >= len(other.repaired)
    is_better = other.gained < replay.gained or (other.gained == replay.gained and own < others)
    return bool(other.gained) and is_better


def fix(
    rewriter: Rewriter,
    inputs: Inputs | None = None,
    *,
    max_error: float = Limits().max_error,
    min_gain: float = Limits().min_gain,
) -> Outcome:
    """The file's graph with the best fix for each hazard and cause applied."""
    return Fixer(rewriter, inputs, max_error=max_error, min_gain=min_gain).fix_all()
