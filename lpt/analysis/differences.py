"""What differs between two runs: of two models, or of one model under two targets."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from lpt.analysis.causes import Cause, Diagnosis, diagnose
from lpt.analysis.pairing import pair_layers
from lpt.analysis.verdicts import Layer
from lpt.engine import Candidate, Rewriter, Step
from lpt.graph import Graph, Hazard, Tensor
from lpt.graph.types import FLOATS
from lpt.ops import having
from lpt.rules.algebra.constants import scalar_if_uniform
from lpt.rules.algebra.quantizer import Quantizer

DIFF_VERSION = 1
SAME_RANGE = 1e-4
"""Two ranges are one if their ends differ by less than this part of their width."""
_SELECTING = {*having("selects"), "Convert"}
_LAST_OF_A_QUANTIZER = ("FakeQuantize", "DequantizeLinear", "Subtract", "Multiply")
_MAX_HOPS = 16

Item = TypeVar("Item")
Sides: TypeAlias = tuple[Item | None, Item | None]
"""One thing in the first run and in the second. `None` stands for a side that lacks it."""


class LayerPair(NamedTuple):
    layers: Sides[Layer]
    causes: Sides[Cause]

    @property
    def name(self) -> str:
        """In the first model, if that has it."""
        return next(filter(None, self.layers)).name

    @property
    def verdicts(self) -> tuple[str | None, ...]:
        return tuple(layer.verdict if layer else None for layer in self.layers)

    @property
    def codes(self) -> tuple[str | None, ...]:
        return tuple(cause.code if cause else None for cause in self.causes)


class Parting(NamedTuple):
    """The first step at which two runs do not apply the same rule to the same node."""

    number: int
    matches: Sides[Candidate]
    """What each run does there: its step, or its rejection of the other's. `None` at its end."""


class Differences(NamedTuple):
    sides: tuple[Diagnosis, Diagnosis]
    pairs: dict[str, str]
    """For each layer of the first model that has one, the name of its counterpart."""
    verdicts: list[LayerPair]
    """The layers whose verdict differs, or that one side lacks."""
    causes: list[LayerPair]
    """Those that have the same verdict for another cause."""
    hazards: tuple[list[Hazard], list[Hazard]]
    """For each side, those that the other does not have."""
    quantizers: list[Sides[Quantizer]]
    parting: Parting | None

    @property
    def found(self) -> bool:
        """Whether the outcomes differ. Two runs may take other steps to the same end."""
        return bool(self.verdicts or self.causes or any(self.hazards) or self.quantizers)

    def as_json(self) -> dict[str, Any]:
        def each_side(sides: Sides[Any], fields: Any) -> list[Any]:
            return [side and fields(side) for side in sides]

        return {
            "version": DIFF_VERSION,
            "targets": [side.rewriter.target.name for side in self.sides],
            "layers": [{"name": each.name, "verdicts": each.verdicts} for each in self.verdicts],
            "causes": [{"name": each.name, "codes": each.codes} for each in self.causes],
            "hazards": [[{"node": h.node, "code": h.code} for h in side] for side in self.hazards],
            "quantizers": [each_side(each, _quantizer_fields) for each in self.quantizers],
            "renamed": {ours: theirs for ours, theirs in self.pairs.items() if ours != theirs},
            "parting": self.parting
            and {
                "step": self.parting.number,
                "matches": each_side(self.parting.matches, _match_fields),
            },
        }


def _quantizer_fields(quantizer: Quantizer) -> dict[str, Any]:
    return {
        "node": quantizer.node.origin[0],
        "type": quantizer.type,
        "levels": quantizer.levels,
        "ranges": count_ranges(quantizer),
    }


def _match_fields(match: Candidate) -> dict[str, Any]:
    return {"rule": match.rule, "node": match.node, "accepted": match.accepted}


def diff(first: Rewriter, second: Rewriter) -> Differences:
    """Work both runs out to their ends, and set them side by side."""
    ours, theirs = diagnose(first), diagnose(second)
    graphs = first.expanded, second.expanded
    pairs = pair_layers(graphs, (ours.layers, theirs.layers))
    layers = list(_layer_pairs(ours, theirs, pairs))
    return Differences(
        (ours, theirs),
        pairs,
        [each for each in layers if each.verdicts[0] != each.verdicts[1]],
        [e for e in layers if e.verdicts[0] == e.verdicts[1] and e.codes[0] != e.codes[1]],
        (_own_hazards(ours, theirs), _own_hazards(theirs, ours)),
        [each for each in _quantizer_pairs(graphs, layers) if not _are_alike(*each)],
        _parting(first, second),
    )


def _layer_pairs(ours: Diagnosis, theirs: Diagnosis, pairs: dict[str, str]) -> Iterator[LayerPair]:
    first, second = (
        {name: cause for cause in side.causes for name in cause.layers} for side in (ours, theirs)
    )
    left = {layer.name: layer for layer in theirs.layers}
    for layer in ours.layers:
        other = left.pop(pairs[layer.name]) if layer.name in pairs else None
        yield LayerPair((layer, other), (first.get(layer.name), other and second.get(other.name)))
    for layer in left.values():
        yield LayerPair((None, layer), (None, second.get(layer.name)))


def _own_hazards(side: Diagnosis, other: Diagnosis) -> list[Hazard]:
    """One at a node whose name the other model lacks may be any such one with its code."""
    shared = {each[:2] for each in other.hazards}
    graph, other_graph = side.rewriter.source, other.rewriter.source
    nameless = [each.code for each in other.hazards if each.node not in graph]
    own = []
    for hazard in (each for each in side.hazards if each[:2] not in shared):
        if hazard.node not in other_graph and hazard.code in nameless:
            nameless.remove(hazard.code)
        else:
            own.append(hazard)
    return own


def _quantizer_pairs(
    graphs: tuple[Graph, Graph], layers: list[LayerPair]
) -> list[Sides[Quantizer]]:
    """Two that feed the same input of a layer are a pair. So are two others that have one name, or
    that follow nodes of one name. One that has no place in the other model is left out.
    """
    pairs: dict[Sides[str], Sides[Quantizer]] = {}
    paired: tuple[set[str], set[str]] = set(), set()

    def add(ours: Quantizer | None, theirs: Quantizer | None) -> None:
        names = ours and ours.node.name, theirs and theirs.node.name
        if ours or theirs:
            pairs[names] = ours, theirs
        for taken, name in zip(paired, names, strict=True):
            taken.update([name] if name else [])

    def is_left(side: int, quantizer: Quantizer | None) -> bool:
        return quantizer is None or quantizer.node.name not in paired[side]

    for first, second in (each.layers for each in layers):
        if first and second:
            inputs = graphs[0][first.node].inputs[:2], graphs[1][second.node].inputs[:2]
            for a, b in zip(*inputs, strict=False):
                if a.type in FLOATS and b.type in FLOATS:  # Integer operands have no scale here.
                    add(_feeding(graphs[0], a), _feeding(graphs[1], b))
    found = [_quantizers(graph) for graph in graphs]
    for name, quantizer in found[0].items():
        if name in found[1] and is_left(0, quantizer) and is_left(1, found[1][name]):
            add(quantizer, found[1][name])
    ours, theirs = (
        {_source(graph, each): each for each in side.values()}
        for graph, side in zip(graphs, found, strict=True)
    )
    for source in ours | theirs:
        is_in_both = source and all(source in graph for graph in graphs)
        if is_in_both and is_left(0, ours.get(source)) and is_left(1, theirs.get(source)):
            add(ours.get(source), theirs.get(source))
    return list(pairs.values())


def _quantizers(graph: Graph) -> dict[str, Quantizer]:
    ends = (node.output for node in graph if node.op in _LAST_OF_A_QUANTIZER)
    return {found.node.name: found for end in ends if (found := Quantizer.ending_in(graph, end))}


def _source(graph: Graph, quantizer: Quantizer) -> str | None:
    """The node of the file whose output it rounds."""
    node = graph.producer(quantizer.node.inputs[0])
    return node.origin[0] if node and not node.output.constant else None


def _feeding(graph: Graph, tensor: Tensor) -> Quantizer | None:
    """The quantizer whose values reach `tensor` unchanged."""
    for _ in range(_MAX_HOPS):
        if found := Quantizer.ending_in(graph, tensor):
            return found
        node = graph.producer(tensor)
        if node is None or node.opaque:
            break
        if node.op not in _SELECTING:
            break
        tensor = node.inputs[0]
    return None


def count_ranges(quantizer: Quantizer) -> int:
    """1 if it is per tensor, else the number of its channels or blocks."""
    return max(scalar_if_uniform(each).size for each in quantizer.ends)


def _are_alike(first: Quantizer | None, second: Quantizer | None) -> bool:
    if not (first and second) or first.levels != second.levels:
        return False
    if first.type and second.type and first.type != second.type:
        return False
    if count_ranges(first) != count_ranges(second):
        return False
    ends = [scalar_if_uniform(end).ravel() for each in (first, second) for end in each.ends]
    low, high, other_low, other_high = np.broadcast_arrays(*ends)
    slack = SAME_RANGE * np.abs(high.astype(np.float64) - low)
    return bool(np.isclose([low, high], [other_low, other_high], 0, slack, True).all())


def _parting(first: Rewriter, second: Rewriter) -> Parting | None:
    def are_alike(ours: Candidate, theirs: Candidate) -> bool:
        a, b = ours.match.node, theirs.match.node
        is_renamed = a.origin[0] not in second.source and b.origin[0] not in first.source
        return ours.rule == theirs.rule and (a.name == b.name or (is_renamed and a.op == b.op))

    def answer(run: Rewriter, own: Step | None, other: Step | None) -> Candidate | None:
        rejected = (each.candidate for each in run.rejections if each.step == number - 1)
        refusal = next((e for e in rejected if other and are_alike(e, other.candidate)), None)
        return refusal or (own.candidate if own else None)

    for number, (ours, theirs) in enumerate(zip_longest(first.steps, second.steps), 1):
        if not (ours and theirs and are_alike(ours.candidate, theirs.candidate)):
            return Parting(number, (answer(first, ours, theirs), answer(second, theirs, ours)))
    return None
