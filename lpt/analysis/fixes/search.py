"""Finding the changes that make layers int8 or remove hazards, by trying them on a copy."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from lpt.analysis.causes import Trace
from lpt.analysis.fixes.places import Place, layers_below, places_of
from lpt.analysis.fixes.planning import Change, Planner
from lpt.analysis.fixes.replay import Replay
from lpt.errors import ModelError
from lpt.graph import Graph, Hazard
from lpt.targets import remedies
from lpt.targets.cpu import SATURATION
from lpt.targets.remedies import Remedy

MAX_CHANGES = 4
MAX_REPLAYS = 40
FEW_LAYERS = 4
"""So few are all tried, whatever their likeness."""
_FOR_ACTIVATIONS = (
    *(remedies.ONE_SCALE, remedies.UNSIGNED, remedies.NO_ZERO_POINT, remedies.EIGHT_BITS),
    *(remedies.POSITIVE_SCALE, remedies.ONE_NODE, remedies.NEW_QUANTIZER),
)
"""What is tried when the remedies of a cause do not help."""


class Search:
    """One search, for the layers of one cause or the hazards of one code."""

    def __init__(self, start: Replay) -> None:
        self._start = start
        self._table = start.diagnosis.rewriter.target.remedies
        self._replays = 0
        self.unbounded: list[str] = []
        """The layers that got no new quantizer, since nothing bounds their input."""

    def for_layers(self, traces: list[Trace]) -> list[Replay]:
        """Each that gains a layer, and each suggestion that does not; the most layers first."""
        start, first = self._start, traces[0]
        places = [Place(trace.layer.name, trace.port or 0) for trace in traces]
        found = list(self._follow(start, places, first.remedies))
        mends = any(r.gained and r.changes[0].remedy != remedies.NEW_QUANTIZER for r in found)
        if first.port is not None:
            if not (mends or first.root.kind in ("no-rule", "not-quantized")):
                others = [each for each in _FOR_ACTIVATIONS if each not in first.remedies]
                found += (each for each in self._follow(start, places, others) if each.gained)
            if not any(each.gained for each in found):
                # A runtime may spoil one input on account of the other.
                places = [Place(layer, 1 - port) for layer, port in places]
                last = [remedies.SYMMETRIC_WEIGHTS, remedies.NEW_QUANTIZER]
                found += (each for each in self._follow(start, places, last) if each.gained)
        return sorted(found, key=lambda replay: (-len(replay.int8), len(replay.changes)))

    def for_hazards(self, hazards: list[Hazard]) -> list[Replay]:
        """Each that removes a hazard. The last resort is to remove a quantizer."""
        tried = [*self._table.get(hazards[0].code, ()), remedies.NO_QUANTIZER]
        return list(self._repairs(self._start, hazards, tried))

    def _repairs(
        self, at: Replay, hazards: list[Hazard], tried: Sequence[Remedy]
    ) -> Iterator[Replay]:
        """A remedy is tried at the hazards' nodes, and then at the layers that these lead to."""
        view = at.planner.view
        near = [place for each in hazards for place in places_of(view, each.node)]
        far = [layer for place in near for layer in layers_below(view, place)]
        for remedy in tried:
            for places in near, far:
                if not (after := self._tried(at, remedy, list(dict.fromkeys(places)))):
                    continue
                left = [each for each in after.diagnosis.hazards if each.code == hazards[0].code]
                if len(left) < sum(each.code == hazards[0].code for each in at.diagnosis.hazards):
                    yield after
                    if not (left or after.new_hazards) or remedy == remedies.NO_QUANTIZER:
                        break

    def _follow(self, at: Replay, places: list[Place], tried: Sequence[Remedy]) -> Iterator[Replay]:
        """Where a remedy only uncovers the next obstacle, go on with the remedies for that."""
        for remedy in tried:
            if not (after := self._tried(at, remedy, places)):
                continue
            deeper: list[Replay] = []
            if len(after.changes) < MAX_CHANGES and (uncovered := _uncovered(at, after)):
                onward = [Place(trace.layer.name, trace.port or 0) for trace in uncovered]
                found = self._follow(after, onward, uncovered[0].remedies)
                for each in found:
                    deeper += [each] if each.gained else []
                    if each.gained >= {place.node for place in onward}:
                        break
            if not deeper or after.gained:
                yield after
            yield from deeper

    def completed(self, replay: Replay) -> Replay:
        """With what it takes for a fix to do no harm, and without its changes that gain nothing."""
        self._replays = 0
        if not (replay.gained or replay.repaired):
            return replay
        if replay.new_hazards:
            found = (each for each in self._without_hazards(replay) if not each.new_hazards)
            replay = next((each for each in found if each.gained or each.repaired), replay)
        places = {place.node for change in replay.changes for place in change.places}
        if not replay.repaired and (idle := places & replay.diagnosis.traces.keys()):
            start = replay.start
            trimmed = start.after(*extended(start.planner, replay.changes, dict.fromkeys(idle, ())))
            replay = trimmed if replay.gained <= trimmed.int8 else replay
        return self.narrowed(replay, lambda each: each.saturating)

    def narrowed(self, replay: Replay, layers: Callable[[Replay], list[str]]) -> Replay:
        """With second inputs on which some layers cannot saturate, by the least change first."""
        for remedy in self._table[SATURATION]:
            while names := layers(replay):
                after = self._tried(replay, remedy, [Place(name, 1) for name in names])
                if not (after and replay.int8 <= after.int8):
                    break
                replay = after
        return replay

    def _without_hazards(self, at: Replay) -> Iterator[Replay]:
        hazards = at.new_hazards
        yield from self._repairs(at, hazards, self._table.get(hazards[0].code, ()))
        # Most faults are in how a runtime treats the codes on their way to the layer.
        for port, remedy in enumerate((remedies.NEW_QUANTIZER, remedies.SYMMETRIC_WEIGHTS)):
            places = [Place(place.node, port) for place in at.changes[-1].places]
            yield from self._follow(at, places, [remedy])

    def _tried(self, at: Replay, remedy: Remedy, places: list[Place]) -> Replay | None:
        done = {place for each in at.changes if each.remedy == remedy for place in each.places}
        with suppress(ModelError):
            change = at.planner.plan(remedy, [place for place in places if place not in done])
            self.unbounded += at.planner.unbounded
            if change and self._replays < MAX_REPLAYS:
                self._replays += 1
                return at.then(change)
        return None


def families(planner: Planner, traces: list[Trace]) -> dict[str, list[str]]:
    """The layers that are alike as far as a fix can tell, by the first of each family."""

    def likeness(trace: Trace) -> tuple[object, ...]:
        layer = planner.view[trace.layer.node]
        makers = map(planner.view.producer, layer.inputs[:2])
        quantizers = (
            q for port in (0, 1) for q in planner.above(Place(trace.layer.node, port)).values()
        )
        forms = [
            (each.type, each.levels, each.low.size > 1, each.preferred_type) for each in quantizers
        ]
        own = layer.op, trace.port, trace.root.op, len(trace.chain)
        return *own, *(node and node.op for node in makers), *forms

    found: dict[object, list[str]] = {}
    for trace in traces:
        key = likeness(trace) if len(traces) > FEW_LAYERS else trace.layer.name
        found.setdefault(key, []).append(trace.layer.name)
    return {names[0]: names for names in found.values()}


def extended(
    planner: Planner, changes: Sequence[Change], members: Mapping[str, Sequence[str]]
) -> tuple[tuple[Change, ...], Graph]:
    """The same remedies planned anew, with `members` in the place of the layers that it lists."""
    planned = []
    for old in changes:
        places = [Place(n, port) for node, port in old.places for n in members.get(node, [node])]
        if change := planner.plan(old.remedy, places):
            planned.append(change)
            planner = planner.after(change)
    return tuple(planned), planner.graph


def _uncovered(before: Replay, after: Replay) -> list[Trace]:
    """The layers for which the last change uncovered another obstacle; of those, the commonest."""

    def obstacle(trace: Trace) -> tuple[object, ...]:
        return trace.root.code, trace.port, trace.root.link.node

    old, new = before.diagnosis.traces, after.diagnosis.traces
    moved = [
        new[layer]
        for layer, _ in after.changes[-1].places
        if layer in new and layer in old and obstacle(new[layer]) != obstacle(old[layer])
    ]
    kinds = Counter(obstacle(trace)[:2] for trace in moved)
    return [trace for trace in moved if obstacle(trace)[:2] == kinds.most_common(1)[0][0]]
