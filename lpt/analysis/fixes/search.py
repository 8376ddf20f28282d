"""Finding the changes that make layers int8, by applying them to a copy and replaying it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

from lpt.analysis.causes import Diagnosis, Trace, diagnose
from lpt.analysis.causes import suggestions as remedies
from lpt.analysis.causes.suggestions import Remedy, suggested
from lpt.analysis.fixes.changes import Change, Place, would_change
from lpt.analysis.fixes.meter import Meter
from lpt.analysis.fixes.ranges import Range, Ranges
from lpt.errors import ModelError
from lpt.graph import Graph, Tensor

MAX_CHANGES = 4
MAX_REPLAYS = 40
LOOSE = 2
"""A proven range this much wider than the one observed wastes too many codes."""


class Replay(NamedTuple):
    """The input graph after some changes, and how that ends."""

    diagnosis: Diagnosis
    changes: tuple[Change, ...] = ()
    texts: tuple[str, ...] = ()
    clips_less: bool = False

    @property
    def graph(self) -> Graph:
        return self.diagnosis.rewriter.timeline.start

    @property
    def int8(self) -> set[str]:
        return {layer.name for layer in self.diagnosis.layers if layer.verdict == "int8"}

    def then(self, change: Change) -> Replay:
        old = self.diagnosis.rewriter
        rewriter = old.rerun(change.apply(self.graph))
        texts = (*self.texts, change.describe(self.graph))
        clips_less = self.clips_less or change.clips_less(self.graph)
        return Replay(diagnose(rewriter), (*self.changes, change), texts, clips_less)

    def saturating(self, before: Replay) -> list[Place]:
        """The second inputs of the layers gained that are activations with all 8 bits."""
        narrowed = {
            place[:2] for change in self.changes if change.is_narrow for place in change.places
        }
        return [
            Place(name, 1)
            for name in sorted(self.int8 - before.int8)
            if self.graph[name].op == "MatMul"
            and not self.graph[name].inputs[1].constant
            and (name, 1) not in narrowed
        ]

    def new_hazard(self, before: Replay) -> str | None:
        old, new = (Counter(h.code for h in each.diagnosis.hazards) for each in (before, self))
        return next(iter(new - old), None)


class Search:
    """For the layers of one cause."""

    def __init__(self, start: Replay, meter: Meter) -> None:
        self._start = start
        self._meter = meter
        self._replays = 0
        self.lacking_range: list[str] = []
        """The layers that got no new quantizer, since nothing bounds their input."""

    def replays(self, traces: list[Trace]) -> list[Replay]:
        """Each that gains a layer, and each suggestion that does not; the most layers first."""
        start, first = self._start, traces[0]
        likely = suggested(first)
        places = [Place(trace.layer.name, trace.port or 0) for trace in traces]
        found = list(self._follow(start, places, likely))
        mends = any(self._gains(r) and r.changes[0].remedy != remedies.NEW_QUANTIZER for r in found)
        if first.port is None:
            return found
        if not (mends or first.root.kind in ("no-rule", "not-quantized")):
            others = [each for each in remedies.FOR_ACTIVATIONS if each not in likely]
            found += filter(self._gains, self._follow(start, places, others))
        if not any(map(self._gains, found)):
            # A runtime may spoil one input on account of the other.
            places = [Place(layer, 1 - port) for layer, port, _ in places]
            last = [remedies.SYMMETRIC_WEIGHTS, remedies.NEW_QUANTIZER]
            found += filter(self._gains, self._follow(start, places, last))
        for replay in [each for each in found if each.saturating(start)]:
            with suppress(ModelError):
                narrowed = self._narrowed(replay)
                if self._gains(narrowed) and not narrowed.saturating(start):
                    found.append(narrowed)
        return sorted(found, key=lambda replay: (-len(replay.int8), len(replay.changes)))

    def _narrowed(self, replay: Replay) -> Replay:
        """With 7 bits for the second inputs that could saturate, in new quantizers or one more."""
        saturating, at = replay.saturating(self._start), replay
        changes = [
            change._replace(is_narrow=any(place.port for place in change.places))
            if change.remedy == remedies.NEW_QUANTIZER
            else change
            for change in replay.changes
        ]
        if any(change.is_narrow for change in changes):
            at = reduce(Replay.then, changes, self._start)
        more = self._planned(at, remedies.NEW_QUANTIZER, saturating)
        return at.then(more._replace(is_narrow=True)) if more else at

    def _gains(self, replay: Replay) -> bool:
        return not replay.int8 <= self._start.int8

    def _follow(self, at: Replay, places: list[Place], tried: Sequence[Remedy]) -> Iterator[Replay]:
        """Where a remedy only uncovers the next obstacle, go on with the remedies for that."""
        for remedy in tried:
            change = self._planned(at, remedy, places)
            if change is None or self._replays >= MAX_REPLAYS:
                continue
            self._replays += 1
            try:
                after = at.then(change)
            except ModelError:
                continue
            deeper: list[Replay] = []
            if len(after.changes) < MAX_CHANGES and (uncovered := _uncovered(at, after)):
                onward = [Place(trace.layer.name, trace.port or 0) for trace in uncovered]
                deeper += filter(self._gains, self._follow(after, onward, suggested(uncovered[0])))
            elif self._gains(after) and after.new_hazard(self._start):
                # Most faults are in how a runtime treats the codes on their way to the layer.
                for port, way in enumerate((remedies.NEW_QUANTIZER, remedies.SYMMETRIC_WEIGHTS)):
                    onward = [Place(place.layer, port) for place in change.places]
                    found = filter(self._gains, self._follow(after, onward, [way]))
                    if deeper := [each for each in found if not each.new_hazard(self._start)]:
                        break
            if not deeper or self._gains(after):
                yield after
            yield from deeper

    def _planned(self, at: Replay, remedy: Remedy, places: list[Place]) -> Change | None:
        graph = at.graph
        done = {p[:2] for change in at.changes if change.remedy == remedy for p in change.places}
        places = [p for p in places if p[:2] not in done and would_change(remedy, graph, p)]
        if remedy == remedies.NEW_QUANTIZER:
            tensors = {place: graph[place.layer].inputs[place.port] for place in places}
            ranges = self._ranges(graph, list(tensors.values()))
            self.lacking_range += [p.layer for p, t in tensors.items() if t not in ranges]
            places = [p._replace(range=ranges[t]) for p, t in tensors.items() if t in ranges]
        return Change(remedy, tuple(places)) if places else None

    def _ranges(self, graph: Graph, tensors: list[Tensor]) -> dict[Tensor, Range]:
        """A proven range clips on no input, so it is kept unless it is much the wider."""
        ranges, found = Ranges(graph), self._meter.observed(graph, tensors)
        for tensor in tensors:
            proven, seen = ranges.of(tensor), found.get(tensor)
            width = proven.high - proven.low
            is_exact = proven.step and width <= 256 * proven.step
            is_tight = seen is None or is_exact or width <= LOOSE * (seen.high - seen.low)
            if proven.is_bounded and is_tight:
                found[tensor] = proven
        return found

    def trimmed(self, replay: Replay) -> Replay:
        """Without the changes made for layers that stay float all the same."""
        gained = replay.int8 - self._start.int8
        if not gained or all(p.layer in gained for each in replay.changes for p in each.places):
            return replay
        trimmed = self._start
        for remedy, places, is_narrow in replay.changes:
            wanted = [place for place in places if place.layer in gained]
            if change := self._planned(trimmed, remedy, wanted):
                trimmed = trimmed.then(change._replace(is_narrow=is_narrow))
        return trimmed if gained <= trimmed.int8 else replay


def _uncovered(before: Replay, after: Replay) -> list[Trace]:
    """The layers for which the last change uncovered another obstacle; of those, the commonest."""

    def obstacle(trace: Trace) -> tuple[object, ...]:
        return trace.root.code, trace.port, trace.root.link.node

    old, new = before.diagnosis.traces, after.diagnosis.traces
    moved = [
        new[layer]
        for layer, _, _ in after.changes[-1].places
        if layer in new and layer in old and obstacle(new[layer]) != obstacle(old[layer])
    ]
    kinds = Counter(obstacle(trace)[:2] for trace in moved)
    return [trace for trace in moved if obstacle(trace)[:2] == kinds.most_common(1)[0][0]]
