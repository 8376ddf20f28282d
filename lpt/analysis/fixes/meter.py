"""Measuring the error that a fix adds, by running the model before and after."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from lpt.analysis.distances import relative_l2
from lpt.analysis.fixes.grids import Chain
from lpt.analysis.fixes.ranges import Range
from lpt.analysis.fixes.revision import Revision
from lpt.analysis.fixes.sites import site_ending_in
from lpt.analysis.sample_inputs import sample_inputs
from lpt.errors import ModelError
from lpt.graph import Array, Graph, Node, Tensor, Value
from lpt.graph.types import FLOATS, size
from lpt.ops import bind_inputs, evaluate_nodes

Probe: TypeAlias = tuple[str, int] | Value
"""A node's name and one of its inputs, or the value of a layer. Fixes keep both."""
Reading: TypeAlias = list[Mapping[Probe, Array]]
"""One for each set of inputs."""

MAX_WATCHED_VALUES = 1 << 24
OVERSHOOT = 1 / 8
DEVIATIONS = 3
"""A quantizer's range is taken to end this many standard deviations from 0."""
_CHOOSING = ("DetectionOutput", "NonMaxSuppression", "TopK", "NonZero")
_RESHAPING = ("Reshape", "Squeeze", "Unsqueeze", "Identity", "Convert")


class Meter:
    """The outputs are read before any choice of boxes or classes and before a last Softmax, since
    on noise those hide a large error or blow up a tiny one. An operation that cannot be run is
    cut out: its inputs count as outputs, and its outputs as inputs.
    """

    def __init__(
        self, graph: Graph, inputs: Mapping[str, Any] | None, layers: Collection[str]
    ) -> None:
        """`layers` are watched too, as far as memory allows."""
        self._graph = graph
        self._real = None if inputs is None else bind_inputs(graph, inputs)
        self.has_real_inputs = inputs is not None
        self._sources: list[Value] = []
        self._probes: list[Probe] = []
        self._cut: dict[str, None] = {}
        self._unreached: set[Tensor] = set()
        for node in graph:
            self._plan(node)
        room = MAX_WATCHED_VALUES
        for layer in filter(None, map(graph.get, layers)):
            count = size(layer.output.shape) or 0
            if count <= room and self.reaches(layer.name):
                room -= count
                self._probes.append(layer.output)

    def _plan(self, node: Node) -> None:
        lost = not self._unreached.isdisjoint(node.inputs)
        if node.op == "Result" and not lost:
            self._probes += self._before_softmax(node)
        elif lost or node.opaque or node.op in _CHOOSING:
            self._probes += [(node.name, p) for p, t in enumerate(node.inputs) if self._tells(t)]
            if not lost:
                self._cut[node.op] = None
            for value in node.outputs:
                if node.opaque and value.type in FLOATS and value.shape is not None:
                    self._sources.append(value)
                else:
                    self._unreached.add(value)

    def _tells(self, tensor: Tensor) -> bool:
        return tensor.type in FLOATS and not tensor.constant and tensor not in self._unreached

    def _before_softmax(self, result: Node) -> list[Probe]:
        node = self._graph.producer(result.inputs[0])
        while node and node.op in _RESHAPING:
            node = self._graph.producer(node.inputs[0])
        if node and node.op == "Softmax" and not node.opaque:
            self._cut["the last Softmax"] = None
            return [(node.name, 0)]
        return [] if result.inputs[0].constant else [(result.name, 0)]

    @property
    def method(self) -> str:
        where = f"before {' and '.join(self._cut)}" if self._cut else "at the outputs"
        inputs = "the given inputs" if self.has_real_inputs else "seeded noise"
        return f"relative L2 {where}, on {inputs}"

    def reaches(self, layer: str) -> bool:
        node = self._graph[layer]
        return not node.opaque and node.output not in self._unreached

    @cached_property
    def _given(self) -> list[dict[Value, Array]]:
        """The real inputs, or two kinds of noise."""
        sources = [*self._sources]
        if self._real is None:
            sources += [node.output for node in self._graph.parameters]
        parameters = [Node(str(at), "Parameter", (), (value,)) for at, value in enumerate(sources)]
        others = [node for node in self._graph if node.inputs and not node.opaque]
        noise = sample_inputs(Graph([*parameters, *others]))
        given = {node.output: self._harder(node.output, noise[node.name]) for node in parameters}
        if self._real is not None:
            return [given | self._real]
        rng = np.random.default_rng(0)
        floats = [value for value in given if value.type in FLOATS and given[value].size]
        return [given, given | {value: _bell_shaped(given[value], rng) for value in floats}]

    def _harder(self, value: Value, array: Array) -> Array:
        """Noise that a quantizer never clips would not show that a fix clips less, and attention
        does not matter among tokens that are all the same.
        """
        if value.type in FLOATS and array.size:
            return np.asarray(array + (array - array.mean()) * OVERSHOOT, array.dtype)
        rows = []
        for consumer in self._graph.consumers(value):
            if (
                consumer.op == "Gather"
                and consumer.inputs[1] is value
                and consumer.inputs[0].constant
            ):
                rows.append(min(consumer.inputs[0].constant.shape))
        if not rows or not min(rows):
            return array
        return np.asarray(
            np.random.default_rng(0).integers(min(rows), size=array.shape), array.dtype
        )

    def read(self, graph: Graph) -> Reading:
        """Raises `ModelError` if the graph cannot be run."""
        tensors = [
            at if isinstance(at, Value) else graph[at[0]].inputs[at[1]] for at in self._probes
        ]
        runs = (evaluate_nodes(graph, given, tensors) for given in self._given)
        return [dict(zip(self._probes, arrays, strict=True)) for arrays in runs]

    def error_at(self, graph: Graph, layers: Collection[str], before: Reading) -> float | None:
        """The worst that one layer adds itself, the watched ones above giving what they did.
        `None` if none of them is watched.
        """
        values = [value for name in layers if (value := self._graph[name].output) in before[0]]
        twins = {graph.source(value): Value(value.type, value.shape) for value in values}
        nodes = [node.replace(outputs=(twins[node],)) if node in twins else node for node in graph]
        errors: list[float] = []
        for given, run in zip(self._given, before, strict=True):
            pinned = {at: array for at, array in run.items() if isinstance(at, Value)}
            arrays = evaluate_nodes(nodes, given | pinned, list(twins.values()))
            errors += (relative_l2(a, pinned[v]) for a, v in zip(arrays, values, strict=True))
        return max(errors, default=None)

    def observed(self, graph: Graph, tensors: list[Tensor]) -> dict[Tensor, Range]:
        """The ranges that the real inputs give. Noise gives none."""
        if self._real is None:
            return {}
        try:
            arrays = evaluate_nodes(graph, self._real, tensors)
        except ModelError:
            return {}
        return {
            tensor: Range(float(array.min()), float(array.max()))
            for tensor, array in zip(tensors, arrays, strict=True)
            if array.any() and np.isfinite(array).all()
        }


def _bell_shaped(even: Array, rng: np.random.Generator) -> Array:
    """Activations crowd around 0, where a coarse step costs more than even noise would show."""
    deviation = float(np.abs(even).max()) / DEVIATIONS
    values = rng.normal(0, deviation, even.shape)
    return np.asarray(np.clip(values, even.min(), even.max()), even.dtype)


def error_between(before: Reading, after: Reading) -> float:
    """At the worst of the outputs, on the worst of the inputs."""
    runs = zip(before, after, strict=True)
    errors = (
        relative_l2(new[at], old[at]) for old, new in runs for at in old if isinstance(at, tuple)
    )
    return max(errors, default=0.0)


def without_rounding(graph: Graph) -> Graph:
    """The graph with quantizers that only clip its activations."""
    revision = Revision(graph)
    for node in graph:
        site = node.outputs and not node.output.constant and site_ending_in(graph, node.output)
        if site and site.quantizer:
            chain = Chain(site.source, node.name)
            chain.add("Multiply", site.gain)
            chain.add("Add", site.offset)
            chain.add("Maximum", site.low)
            chain.add("Minimum", site.high, name=node.name)
            revision.replace(node, chain.nodes)
    return revision.finish()
