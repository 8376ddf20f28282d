"""Replaying an edited graph through the target's rules, or only the part that edits can reach."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from lpt.analysis.causes import Diagnosis, diagnose
from lpt.analysis.extraction.cutting import cut
from lpt.analysis.fixes.edits import apply_edits
from lpt.analysis.fixes.places import layers_below, places_of
from lpt.analysis.fixes.planning import Change, Observer, Planner
from lpt.analysis.saturation.risks import Saturation, faults_without_vnni
from lpt.analysis.verdicts import Layer
from lpt.graph import Graph, Hazard, Node
from lpt.graph.types import FLOATS, is_code
from lpt.ops.layers import ANY_LAYER
from lpt.targets.cpu import SATURATION, may_saturate
from lpt.targets.remedies import SEVEN_BITS

SMALL_GRAPH = 100
"""With so few nodes, a graph is always replayed whole."""
_BORDERS = ("FakeQuantize", "QuantizeLinear", *ANY_LAYER)


class Replay:
    """The file's graph after some changes, and how its run ends.

    With a `part`, the run is that of these nodes of the first graph and of all new ones.
    """

    def __init__(
        self,
        graph: Graph,
        diagnosis: Diagnosis,
        observe: Observer,
        part: Collection[str] | None = None,
        start: Replay | None = None,
        changes: tuple[Change, ...] = (),
    ) -> None:
        self.graph, self.diagnosis, self.part, self.changes = graph, diagnosis, part, changes
        self._observe = observe
        self.may_saturate = may_saturate(diagnosis.rewriter.cpu)
        self.start: Replay = start or self
        self.int8 = {layer.name for layer in diagnosis.layers if layer.verdict == "int8"}

    @cached_property
    def planner(self) -> Planner:
        """New codes keep all 8 bits where the runtime can take them as u8."""
        may_narrow = SEVEN_BITS in self.diagnosis.rewriter.target.remedies[SATURATION]
        return Planner(self.graph, self._observe, self.may_saturate and may_narrow)

    def then(self, change: Change) -> Replay:
        return self.after((change,), apply_edits(self.graph, change.edits))

    def after(self, changes: tuple[Change, ...], graph: Graph) -> Replay:
        """The replay of `graph`, which `changes` have made of this one's."""
        diagnosis, changes = self._diagnosis_of(graph, self.part), self.changes + changes
        return Replay(graph, diagnosis, self._observe, self.part, self.start, changes)

    def _diagnosis_of(self, graph: Graph, part: Collection[str] | None) -> Diagnosis:
        if part is not None:
            first = self.start.graph
            graph = cut(graph, (n for n in graph if n.name in part or n.name not in first))
        return diagnose(self.diagnosis.rewriter.rerun(graph))

    def as_start(self) -> Replay:
        return Replay(self.graph, self.diagnosis, self._observe, self.part)

    def around(self, names: Collection[str]) -> Replay:
        """A start with only the surroundings of some nodes, if they fare there as in the whole."""
        view = self.diagnosis.rewriter.expanded
        own = {layer.name: layer.node for layer in self.diagnosis.layers}
        nodes = _surroundings(view, list(filter(None, (view.get(own.get(n, n)) for n in names))))
        if len(view) < SMALL_GRAPH or not 0 < len(nodes) < len(view) / 2:
            return self
        part = {node.origin[0] for node in nodes} | {node.name for node in nodes}
        diagnosis = self._diagnosis_of(self.graph, part)
        if _troubles(diagnosis, names) != _troubles(self.diagnosis, names):
            return self
        return Replay(self.graph, diagnosis, self._observe, part)

    @property
    def gained(self) -> set[str]:
        """The layers that have become int8."""
        return self.int8 - self.start.int8

    @property
    def lost(self) -> set[str]:
        return self.start.int8 - self.int8

    @property
    def repaired(self) -> list[Hazard]:
        return _beyond(self.start.diagnosis.hazards, self.diagnosis.hazards)

    @property
    def new_hazards(self) -> list[Hazard]:
        return _beyond(self._hazards, self.start._hazards)

    @cached_property
    def _hazards(self) -> list[Hazard]:
        """On every CPU that the fix must be right on."""
        rewriter = self.diagnosis.rewriter
        return self.diagnosis.hazards + ([] if rewriter.cpu else faults_without_vnni(rewriter))

    @cached_property
    def saturating(self) -> list[str]:
        """The layers that have got a new int8 kernel, and can saturate in it."""
        old = {(layer.name, layer.input_types) for layer in self.start.diagnosis.layers}
        layers = self.diagnosis.layers
        return list(
            self.at_risk(each for each in layers if (each.name, each.input_types) not in old)
        )

    @property
    def exposed(self) -> list[str]:
        """The layers that can saturate on the codes which a repaired hazard gives them."""
        view = self.start.planner.view
        places = (place for hazard in self.repaired for place in places_of(view, hazard.node))
        behind = {layer.node for place in places for layer in layers_below(view, place)}
        return list(self.at_risk(each for each in self.diagnosis.layers if each.node in behind))

    def at_risk(self, layers: Iterable[Layer]) -> Iterator[str]:
        """Those of some layers that can saturate, if the CPU may do so."""
        for risk in Saturation(self.diagnosis.ended).risks(layers if self.may_saturate else ()):
            yield risk.kernel.layer.name


def _beyond(hazards: list[Hazard], others: list[Hazard]) -> list[Hazard]:
    """Those that `others` lack. One that has only moved to another node does not count."""
    more = Counter(each.code for each in hazards) - Counter(each.code for each in others)
    places = {(each.node, each.code) for each in others}
    return [each for each in hazards if each.code in more and (each.node, each.code) not in places]


def _troubles(diagnosis: Diagnosis, names: Collection[str]) -> set[tuple[object, ...]]:
    traces = (diagnosis.traces.get(name) for name in names)
    found = {(each.layer.name, each.port, each.root.code) for each in traces if each}
    return {*found, *((each.node, each.code) for each in diagnosis.hazards if each.node in names)}


def _surroundings(graph: Graph, nodes: list[Node]) -> set[Node]:
    """The nodes that data connects to `nodes` across one quantizer or layer at most."""
    crossed = dict.fromkeys(nodes, 0)
    waiting = deque(nodes)
    while waiting:
        node = waiting.popleft()
        count = crossed[node] + (node.op in _BORDERS and node not in nodes)
        for tensor in (*node.inputs, *node.outputs) if count < 2 else ():
            if tensor.constant or not (tensor.type in FLOATS or is_code(tensor.type)):
                continue
            for other in (graph.source(tensor), *graph.consumers(tensor)):
                if count < crossed.get(other, 2):
                    crossed[other] = count
                    waiting.append(other)
    return set(crossed)
