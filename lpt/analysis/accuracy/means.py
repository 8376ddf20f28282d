"""The means by which a culprit can be repaired, the mildest first, as edits to the file's graph."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lpt.analysis.accuracy.families import consumers
from lpt.analysis.accuracy.observation import Observation
from lpt.analysis.accuracy.sites import Site, in_groups
from lpt.analysis.accuracy.weights import RestoreWeights, Weights
from lpt.analysis.fixes.editor import Chain, GraphEditor
from lpt.analysis.fixes.edits import GraphEdit
from lpt.analysis.fixes.qparams import QParams
from lpt.analysis.fixes.quantizers import RemoveQuantizer, Requantize
from lpt.analysis.fixes.weights import QuantizeWeights
from lpt.analysis.flaws import MASKED, span
from lpt.errors import ModelError
from lpt.graph import Array, Constant, Graph, Node
from lpt.ops.layers import ANY_LAYER, LAYERS
from lpt.rules.algebra.quantizer import types_for_levels

NEW_RANGE, PER_CHANNEL = "a new range", "a range for each channel"
ONLY_LAYERS, NO_QUANTIZER = "a quantizer only for the layers", "no quantizer"
SMOOTHED = "its outlier channels scaled down, and their weights up"
NEW_WEIGHTS = "the reference's weights, as i8 with a scale for each channel"
FLOAT_WEIGHTS = "the reference's weights, in float"

HEADROOM, CHANNEL_HEADROOM = 1.15, 1.5
"""A few samples do not reach the extremes of all inputs, least of all in a single channel."""
BELOW_SCORES = 10
"""Masked scores are clipped this far below the others, where a Softmax gives them nearly 0."""
_DEEPEST_MASK = -1e4


class Means(NamedTuple):
    name: str
    edits: Sequence[GraphEdit]
    ranges: Mapping[Site, tuple[float, float]] = {}

    @property
    def text(self) -> str:
        ranges = set(self.ranges.values())
        return f"{self.name}, {span(*ranges.pop())}" if len(ranges) == 1 else self.name


class SpareOthers(NamedTuple):
    """Let all that reads a quantizer, but for the layers, read the values before it."""

    node: str
    """The quantizer's last node."""
    first: str

    def write(self, editor: GraphEditor) -> None:
        rounded, raw = editor.node(self.node).output, editor.node(self.first).inputs[0]
        for consumer in editor.graph.consumers(rounded):
            if editor.view.get(consumer.name) and editor.view[consumer.name].op not in ANY_LAYER:
                editor.feed(consumer, consumer.inputs.index(rounded), raw)


class ScaleInput(NamedTuple):
    """Multiply a node's input by factors that broadcast against it."""

    node: str
    port: int
    factors: Array

    def write(self, editor: GraphEditor) -> None:
        node = editor.node(self.node)
        tensor = node.inputs[self.port]
        if tensor is not editor.view[self.node].inputs[self.port]:
            raise ModelError(f"{self.node} rearranges its input")
        if tensor.constant:
            scaled = Constant.of(tensor.constant.array * self.factors, tensor.type)
            editor.feed(node, self.port, scaled)
        else:
            chain = Chain(tensor, f"{node.name}/smooth")
            chain.add("Multiply", Constant.of(self.factors, tensor.type), name=chain.name)
            editor.feed(node, self.port, chain.tensor, chain.nodes)


def is_editable(source: Graph, site: Site) -> bool:
    """Whether the quantizer is nodes of the file, and no part of an integer operation."""
    nodes = [site.node] if isinstance(site, Weights) else site.ends and [site.node, *site.ends]
    own = [source.get(node.name) for node in nodes]
    pairs = zip(own, nodes, strict=True)
    return bool(nodes) and all(a and a.op.rpartition(".")[2] == b.op for a, b in pairs)


def means_for(
    graph: Graph, sites: Sequence[Site], kind: str, seen: Mapping[Site, Observation]
) -> Iterator[Means]:
    if weights := [site for site in sites if isinstance(site, Weights)]:
        yield from _for_weights(weights)
        return
    if kind not in ("outlier", "concat"):
        ranges: dict[Site, tuple[float, float]] = {}
        for group in in_groups(graph, sites):
            lows, highs = zip(*(_range(seen[site], kind) for site in group), strict=True)
            ranges |= dict.fromkeys(group, (min(lows), max(highs)))
        edits = [edit for site, ends in ranges.items() for edit in _requantized(site, *ends)]
        yield Means(NEW_RANGE, edits, ranges)
    # A runtime may fuse a per-channel pair with the nodes around it, and then fail to run them.
    can_vary = "onnx" not in graph.info and all(seen[site].axis is not None for site in sites)
    if can_vary and kind != "mask":
        yield Means(PER_CHANNEL, [e for s in sites for e in _requantized(s, *_channels(seen[s]))])
    if shared := [site for site in sites if _feeds_layers_and_others(graph, site)]:
        yield Means(ONLY_LAYERS, [SpareOthers(s.ends[0].name, s.node.name) for s in shared])
    if kind == "outlier" and all(_can_be_smoothed(graph, seen[site]) for site in sites):
        spared = [SpareOthers(site.ends[0].name, site.node.name) for site in shared]
        edits = [edit for site in sites for edit in _smoothed(graph, seen[site])]
        edits.sort(key=lambda edit: (ScaleInput, Requantize, QuantizeWeights).index(type(edit)))
        yield Means(SMOOTHED, [*spared, *edits])
    removals = [
        RemoveQuantizer(
            end.name, _clips_below(site, seen[site]), site.ceiling is not None, not site.shift
        )
        for site in sites
        for end in site.ends
    ]
    yield Means(NO_QUANTIZER, removals)


def _for_weights(sites: Sequence[Weights]) -> Iterator[Means]:
    if all(site.layer.op in LAYERS for site in sites):
        restored = [RestoreWeights(site.node.name, site.values) for site in sites]
        anew = [QuantizeWeights(site.layer.name) for site in sites]
        yield Means(NEW_WEIGHTS, [*restored, *anew])
        yield Means(FLOAT_WEIGHTS, restored)


def _can_be_smoothed(graph: Graph, seen: Observation) -> bool:
    """Whether the channels are the axis that the layers behind it sum over, with fixed weights."""
    site, layers = seen.site, _layers(graph, seen.site)
    is_last = seen.axis == len(site.tensor.shape or ()) - 1
    is_alone = len(layers) == len(list(consumers(graph, site)))
    return (
        bool(layers and is_last and site.is_plain and len(site.ends) == 1)
        and (is_alone or _feeds_layers_and_others(graph, site))
        and site.ceiling is None
        and all(node.op == "MatMul" and not node.attrs["transpose_a"] for node in layers)
        and all(node.inputs[1].constant and len(node.inputs[1].shape or ()) == 2 for node in layers)
    )


def _smoothed(graph: Graph, seen: Observation) -> Iterator[GraphEdit]:
    """SmoothQuant: the weights take on half of each channel's excess, as a logarithm."""
    peaks = np.maximum(-seen.lows, seen.highs).ravel()
    factors = np.sqrt(np.maximum(peaks / (CHANNEL_HEADROOM * np.median(peaks[peaks > 0])), 1))
    low, high = (HEADROOM * each.ravel() / factors for each in (seen.lows, seen.highs))
    yield ScaleInput(seen.site.node.name, 0, 1 / factors)
    yield from _requantized(seen.site, low.min(), high.max())
    for layer in _layers(graph, seen.site):
        yield ScaleInput(layer.name, 1, factors if layer.attrs["transpose_b"] else factors[:, None])
        yield QuantizeWeights(layer.name)


def _layers(graph: Graph, site: Site) -> list[Node]:
    return [node for node in consumers(graph, site) if node.op in ANY_LAYER]


def _clips_below(site: Site, seen: Observation) -> bool:
    return site.floor is not None and seen.low >= MASKED


def _feeds_layers_and_others(graph: Graph, site: Site) -> bool:
    kinds = {node.op in ANY_LAYER for node in consumers(graph, site)}
    return len(kinds) == 2 and site.is_plain and site.floor is None and len(site.ends) == 1


def _range(seen: Observation, kind: str) -> tuple[float, float]:
    low, high = HEADROOM * min(seen.low, 0), HEADROOM * max(seen.high, 0)
    if kind == "mask" and seen.high == seen.least_unmasked == 0:
        low = max(seen.low, _DEEPEST_MASK)
    elif kind == "mask":
        low = HEADROOM * min(seen.least_unmasked, 0) - BELOW_SCORES
    if seen.site.floor is not None and seen.site.ceiling is not None:
        return max(low, float(seen.site.floor)), min(high, float(seen.site.ceiling))
    return low, high


def _channels(seen: Observation) -> tuple[Array, Array]:
    """No channel gets less than the median's range, since other inputs may wake a quiet one."""
    lows, highs = np.minimum(seen.lows, 0), np.maximum(seen.highs, 0)
    if not seen.concat:
        lows, highs = np.minimum(lows, np.median(lows)), np.maximum(highs, np.median(highs))
    low, high = _range(seen, "")
    return np.maximum(CHANNEL_HEADROOM * lows, low), np.minimum(CHANNEL_HEADROOM * highs, high)


def _requantized(site: Site, low: Array | float, high: Array | float) -> Iterator[GraphEdit]:
    """A symmetric quantizer stays so, since a runtime may need that. The range is the input's."""
    assert site.interval
    first, last = site.interval
    step = (last - first) / (site.levels - 1)
    is_symmetric = bool(np.isfinite(step).all() and (np.abs(first + last) < 1.5 * step).all())
    type = site.type or types_for_levels(site.levels)[is_symmetric]
    if is_symmetric and not site.shift and site.floor is None:
        high = np.maximum(np.negative(low), high)
        low = -high * site.levels / (site.levels - 2)
    for end in site.ends:
        gain, offset = site.roundings[end]
        ends = low * gain + offset, high * gain + offset
        qparams = QParams.around(np.minimum(*ends), np.maximum(*ends), type)
        yield Requantize(end.name, qparams, keeps_offset=not site.shift)
