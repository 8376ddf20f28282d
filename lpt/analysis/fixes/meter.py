"""Measuring how far an edited model is from the original, by running what the edits can reach."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from lpt.analysis.distances import relative_l2
from lpt.analysis.fixes.input_sets import InputSet, InputSets, Sample
from lpt.analysis.fixes.ranges import Range
from lpt.analysis.inputs import Samples, Shapes
from lpt.analysis.measure import Error, Measure, before_softmax
from lpt.errors import ModelError
from lpt.formats import expanded
from lpt.graph import Array, Graph, History, Node, Tensor, Value
from lpt.graph.text import counted
from lpt.graph.types import FLOATS, size
from lpt.ops import bind_inputs, evaluate_nodes

MAX_SAMPLES = 64
MAX_WATCHED_VALUES = 1 << 24
KEPT_BYTES = 192 << 20
"""Of the original's activations, which spare the next trial all that lies above its edits."""
SMALL_GRAPH = 200
"""With so few nodes, a model is run at every length even if it is too far off at the first."""
_CHOOSING = ("DetectionOutput", "NonMaxSuppression", "TopK", "NonZero")


class Reading(NamedTuple):
    """The errors of one edited graph, each at the worst of the inputs."""

    total: Error
    """At the outputs, against the original."""
    own: float
    """The same, against the graph before the last edits."""
    at_layers: float
    """At the worst of the watched layers, against the original."""
    shape: str
    """The input shape at which `total` was found, if there were several."""
    is_partial: bool
    """Whether a length was left out, since the error was too large already."""


class Meter:
    """The outputs are read before any choice of boxes or classes and before a last Softmax, since
    on noise those hide a large error or blow up a tiny one. An operation that cannot be run is
    cut out: its inputs count as outputs, and its outputs as inputs.
    """

    def __init__(self, original: Graph, samples: Samples | None, shapes: Shapes | None) -> None:
        self._original = original
        self._graph = graph = expanded(original)
        self._count = len(samples) if samples else 0
        self._real = [bind_inputs(graph, each) for each in islice(samples or (), MAX_SAMPLES)]
        self._sources = [node.output for node in graph.parameters]
        self._probes: dict[str, tuple[str, int]] = {}
        """The inputs of nodes that count as outputs. Edits keep both name and port."""
        self._cut: dict[str, None] = {}
        self._unreached: set[Tensor] = set()
        for node in graph:
            self._plan(node)
        chosen = {graph[name].output: tuple(shape) for name, shape in (shapes or {}).items()}
        self._choices = InputSets(graph, self._sources, self._real, chosen).choices
        self._sets: list[InputSet | None] = []
        self._kept: dict[int, dict[Tensor, Array]] = {}
        self._room = KEPT_BYTES
        self._seen: dict[Tensor, list[float]] = {}
        self._readings: WeakKeyDictionary[History, dict[object, Reading]] = WeakKeyDictionary()
        self._outputs: WeakKeyDictionary[History, dict[int, dict[str, Array]]] = WeakKeyDictionary()

    def _plan(self, node: Node) -> None:
        lost = not self._unreached.isdisjoint(node.inputs)
        if node.op == "Result" and not lost:
            if softmax := before_softmax(self._graph, node.inputs[0]):
                self._cut["the last Softmax"] = None
            if not node.inputs[0].constant:
                self._probes[node.attrs["name"]] = (softmax or node).name, 0
        elif lost or node.opaque or node.op in _CHOOSING:
            for port, tensor in enumerate(node.inputs):
                if tensor.type in FLOATS and not tensor.constant and tensor not in self._unreached:
                    self._probes[f"input {port} of {node.name}"] = node.name, port
            if not lost:
                self._cut[node.op] = None
            for value in node.outputs:
                if node.opaque and value.type in FLOATS and value.shape is not None:
                    self._sources.append(value)
                else:
                    self._unreached.add(value)

    @property
    def has_real_inputs(self) -> bool:
        return bool(self._real)

    @property
    def has_several_outputs(self) -> bool:
        return len(self._probes) > 1

    @property
    def method(self) -> str:
        """How the errors so far were measured, as a sentence."""
        where = "at the outputs"
        if self._cut:
            where = f"before {' and '.join(self._cut)}"
        inputs = "the given inputs" if self._real else "seeded noise"
        if self._count > MAX_SAMPLES:
            inputs = f"the first {MAX_SAMPLES} of {counted(self._count, 'sample')}"
        shapes = " and ".join(each.shape for each in self._sets if each and each.shape)
        return f"The error is relative L2 {where}, on {inputs}{f' at {shapes}' if shapes else ''}."

    def reaches(self, layer: str) -> bool:
        node = self._graph[layer]
        return not node.opaque and node.output not in self._unreached

    def read(
        self, graph: Graph, before: Graph, layers: Collection[str] = (), enough: float = math.inf
    ) -> Reading:
        """The errors of `graph`, which is `before` with some edits. Past an error of `enough`, a
        large model is not run at a further length. Raises `ModelError` if it cannot be run.
        """
        key = graph.history
        if known := self._readings.get(key, {}).get(tuple(layers)):
            return known
        reading = Reading(Error(), 0, 0, "", False)
        run, last = self._run(graph, layers), self._run(before, ())
        for index in range(len(self._choices)):
            if index and reading.total.value >= enough and len(self._graph) > SMALL_GRAPH:
                return reading._replace(is_partial=True)
            inputs = self._input_set(index, run)
            for samples in inputs.groups if inputs else ():
                total, own, at_layers = self._errors(run, last, samples, is_watched=not index)
                if inputs and total.value > reading.total.value:
                    reading = reading._replace(total=total, shape=inputs.shape)
                own, at_layers = max(reading.own, own), max(reading.at_layers, at_layers)
                reading = reading._replace(own=own, at_layers=at_layers)
        if len([*filter(None, self._sets)]) < 2:
            reading = reading._replace(shape="")
        self._readings.setdefault(key, {})[tuple(layers)] = reading
        return reading

    def total_error(self, graph: Graph) -> float:
        """The error of a graph that has been read at every length."""
        return max(each.total.value for each in self._readings[graph.history].values())

    def _errors(
        self, run: _Run, last: _Run, samples: list[Sample], is_watched: bool
    ) -> tuple[Error, float, float]:
        """Against the original, against the graph of `last`, and at the first sample's layers."""
        probed, unwatched = self._probed(self._graph), run._replace(watched={})
        at_layers = self._evaluate(run if is_watched else unwatched, samples[0])
        ours = [self._outputs_of(unwatched, each) for each in samples]
        originals = (self._baseline(each, list(probed.values())) for each in samples)
        right = [{label: each[tensor] for label, tensor in probed.items()} for each in originals]
        measure = Measure(self._graph, samples, probed)
        total = own = measure.error(ours, right)
        if last.key is not self._original.history:
            own = measure.error(ours, [self._outputs_of(last, each) for each in samples])
        return total, own.value, at_layers

    def _input_set(self, index: int, run: _Run) -> InputSet | None:
        """The first choice on which the original runs. Only a further length may have none."""
        if index == len(self._sets):
            chosen, failure = None, None
            for inputs in self._choices[index]():
                try:
                    self._inputs_for(
                        run if not index else run._replace(watched={}), inputs.groups[0][0]
                    )
                except ModelError as error:
                    failure = failure or error
                else:
                    chosen = inputs
                    break
            if failure and not (chosen or index):
                raise failure
            self._sets.append(chosen)
        return self._sets[index]

    def _probed(self, graph: Graph) -> dict[str, Tensor]:
        return {label: graph[name].inputs[port] for label, (name, port) in self._probes.items()}

    def _run(self, source: Graph, layers: Collection[str]) -> _Run:
        graph, original = expanded(source), self._graph
        nodes = list(_reached_by_edits(original, graph, self._sources))
        pairs = ((graph[name].output, original[name].output) for name in layers)
        watched: dict[Tensor, Tensor] = {}
        room = MAX_WATCHED_VALUES
        for new, old in pairs:
            if new.shape == old.shape and (count := size(old.shape) or 0) <= room:
                watched[new], room = old, room - count
        outputs, made = self._probed(graph), {value for node in nodes for value in node.outputs}
        read = [*outputs.values(), *watched, *(tensor for node in nodes for tensor in node.inputs)]
        above = [
            t for t in dict.fromkeys(read) if not (t in made or t.constant or t in self._unreached)
        ]
        return _Run(source.history, nodes, outputs, watched, above)

    def _baseline(self, sample: Sample, wanted: Sequence[Tensor]) -> dict[Tensor, Array]:
        """Tensors of the original, worked out from those that are kept."""
        kept = self._kept.setdefault(id(sample), {})
        given = {**sample, **{key: a for key, a in kept.items() if isinstance(key, Value)}}
        arrays = dict(zip(wanted, evaluate_nodes(self._graph, given, wanted), strict=True))
        outputs = set(self._probed(self._graph).values())
        for tensor in arrays.keys() - given.keys():
            if tensor in outputs or arrays[tensor].nbytes <= self._room:
                self._room -= arrays[tensor].nbytes
                kept[tensor] = arrays[tensor]
        return arrays

    def _inputs_for(self, run: _Run, sample: Sample) -> dict[Tensor, Array]:
        """All that a run needs of the original, in one pass."""
        outputs = self._probed(self._graph).values()
        return self._baseline(sample, [*run.above, *outputs, *run.watched.values()])

    def _evaluate(self, run: _Run, sample: Sample) -> float:
        """Keep the edited graph's outputs, and return the error of the worst watched layer."""
        original = self._inputs_for(run, sample)
        given = {value: original[value] for value in run.above if isinstance(value, Value)}
        wanted = [*run.outputs.values(), *run.watched]
        arrays = dict(zip(wanted, evaluate_nodes(run.nodes, given, wanted), strict=True))
        outputs = {label: arrays[tensor] for label, tensor in run.outputs.items()}
        self._outputs.setdefault(run.key, {})[id(sample)] = outputs
        errors = (relative_l2(arrays[new], original[old]) for new, old in run.watched.items())
        return max(errors, default=0)

    def _outputs_of(self, run: _Run, sample: Sample) -> dict[str, Array]:
        if id(sample) not in self._outputs.get(run.key, {}):
            self._evaluate(run, sample)
        return self._outputs[run.key][id(sample)]

    def observed(self, graph: Graph, tensors: list[Tensor]) -> dict[Tensor, Range]:
        """The ranges that the real inputs give. Noise gives none."""
        new = [tensor for tensor in tensors if tensor not in self._seen]
        ends: dict[Tensor, list[float]] = {tensor: [] for tensor in new}
        with suppress(ModelError):
            for sample in self._real if new else ():
                for tensor, array in zip(new, evaluate_nodes(graph, sample, new), strict=True):
                    ends[tensor] += (float(array.min()), float(array.max())) if array.size else ()
            self._seen |= ends
        seen = {tensor: self._seen.get(tensor, []) for tensor in tensors}
        return {
            t: Range(min(s), max(s)) for t, s in seen.items() if any(s) and np.isfinite(s).all()
        }


class _Run(NamedTuple):
    """What it takes to run one edited graph."""

    key: History
    nodes: list[Node]
    """Those that the edits can reach."""
    outputs: Mapping[str, Tensor]
    watched: Mapping[Tensor, Tensor]
    """The outputs of some layers, each with its like in the original."""
    above: list[Tensor]
    """The activations that they read, and that are as in the original."""


def _reached_by_edits(original: Graph, graph: Graph, sources: list[Value]) -> Iterator[Node]:
    """The nodes that may compute something else than in `original`. Constants fold themselves."""
    changed: set[Tensor] = set()
    for node in graph:
        if not node.outputs or node.opaque or node.output in sources or node.output.constant:
            continue
        old = original.producer(node.output)
        is_same = old and (old.op, old.inputs, old.attrs) == (node.op, node.inputs, node.attrs)
        if not (is_same and changed.isdisjoint(node.inputs)):
            changed.update(node.outputs)
            yield node
