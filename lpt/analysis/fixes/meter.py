"""Measuring how far an edited model is from the original, by running what the edits can reach."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from lpt.analysis.distances import relative_l2
from lpt.analysis.fixes.input_sets import InputSet, InputSets, Sample
from lpt.analysis.inputs import Samples, Shapes
from lpt.analysis.lengths import lengths_of
from lpt.analysis.measure import Error, Measure, before_softmax
from lpt.errors import ModelError
from lpt.formats import expanded
from lpt.graph import Array, Graph, History, Node, Tensor, Value
from lpt.graph.text import counted
from lpt.graph.types import FLOATS, size
from lpt.ops import bind_inputs, evaluate_nodes
from lpt.ops import run as run_node
from lpt.ops.layers import ANY_LAYER
from lpt.rules.algebra.intervals import Interval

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
    """The most that one of the watched layers adds itself."""
    shape: str
    """The input shape at which `total` was found, if there were several."""
    is_partial: bool
    """Whether a length was left out, since the error was too large already."""
    is_quiet: bool = False
    """Whether `total` was found on quiet noise."""


class Meter:
    """The outputs are read before any choice of boxes or classes and before a last Softmax, since
    on noise those hide a large error or blow up a tiny one. An operation that cannot be run is
    cut out: its inputs count as outputs, and its outputs as inputs.
    """

    def __init__(self, original: Graph, samples: Samples | None, shapes: Shapes | None) -> None:
        self._original = original
        self._graph = graph = expanded(original)
        self._count = len(samples) if samples else 0
        ends = (*graph.outputs.values(), *(node.output for node in graph.parameters))
        values = sum(size(lengths_of(graph).shape_of(each)) or 0 for each in ends) if samples else 0
        taken = islice(samples or (), min(MAX_SAMPLES, MAX_WATCHED_VALUES // (values + 1) + 1))
        self._real = [bind_inputs(graph, each) for each in taken]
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
        self.finest = original
        """What errors on quiet noise count from. There the file's own rounding is coarse, and a
        fix that only takes some of it away does no harm.
        """
        self._kept: dict[int, dict[Tensor, Array]] = {}
        self._room = KEPT_BYTES
        self._seen: dict[Tensor, list[float]] = {}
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
        groups = (group for each in self._sets if each for group in each.groups)
        inputs = "the given inputs" if self._real else "seeded noise"
        if any(group.is_quiet for group in groups):
            inputs = "loud and quiet seeded noise"
        if self._count > len(self._real):
            inputs = f"the first {len(self._real)} of {counted(self._count, 'sample')}"
        if shapes := " and ".join(each.shape for each in self._sets if each and each.shape):
            inputs += f" at {shapes}"
        return f"The error is relative L2 {where}, on {inputs}."

    @property
    def is_blind(self) -> bool:
        """Whether each output of the original is one number throughout, and so shows no error."""
        results = self._outputs.get(self._original.history, {}).values()
        arrays = ([each[name].ravel() for each in results] for name in self._probes)
        values = [np.concatenate(each) for each in arrays if each]
        return all(each.size > 1 and (each == each[0]).all() for each in values)

    def reaches(self, layer: str) -> bool:
        node = self._graph[layer]
        return not node.opaque and node.output not in self._unreached

    def read(
        self,
        graph: Graph,
        before: Graph,
        layers: Collection[str] = (),
        is_enough: Callable[[Reading], bool] = lambda reading: True,
        is_finer: bool = False,
    ) -> Reading:
        """The errors of `graph`, which is `before` with some edits. A large model is run no further
        if what the first inputs show `is_enough`. Edits that are finer need no quiet noise.

        Raises `ModelError` if it cannot be run.
        """
        reading = Reading(Error(), 0, 0, "", False)
        run, last = self._run(graph), self._run(before)
        references = {False: self._run(self._original), True: self._run(self.finest)}
        for index in range(len(self._choices)):
            inputs = self._input_set(index, run)
            for samples, is_quiet in inputs.groups if inputs else ():
                if is_quiet and is_finer:
                    continue
                total, own = (self._error(run, r, samples) for r in (references[is_quiet], last))
                if inputs and total.value > reading.total.value:
                    reading = reading._replace(total=total, shape=inputs.shape, is_quiet=is_quiet)
                reading = reading._replace(own=max(reading.own, own.value))
            if not index and len(self._graph) > SMALL_GRAPH and is_enough(reading):
                return reading._replace(shape="", is_partial=len(self._choices) > 1)
        first, *others = filter(None, self._sets)
        at_layers = max(self._at_layers(run, layers, each.samples[0]) for each in first.groups[:2])
        return reading._replace(at_layers=at_layers, shape=reading.shape if others else "")

    def _error(self, run: _Run, reference: _Run, samples: list[Sample]) -> Error:
        ours, right = ([self._outputs_of(r, each) for each in samples] for r in (run, reference))
        return Measure(self._graph, samples, self._probed(self._graph)).error(ours, right)

    def _at_layers(self, run: _Run, layers: Collection[str], sample: Sample) -> float:
        """The worst error that a layer adds itself, when the layers above give what they did."""
        was: dict[Tensor, Tensor] = {
            node.output: old.output
            for node in run.nodes
            if node.op in ANY_LAYER
            and (old := self._graph.get(node.name))
            and old.output.shape == node.output.shape
        }
        watched = [node for node in run.nodes if node.name in layers and node.output in was]
        sizes = accumulate(size(node.output.shape) or 0 for node in watched)
        watched = [node for node, n in zip(watched, sizes, strict=True) if n <= MAX_WATCHED_VALUES]
        inputs = [tensor for node in watched for tensor in node.inputs if not tensor.constant]
        read = set(inputs)
        for node in reversed(run.nodes):
            if node.output not in was and not read.isdisjoint(node.outputs):
                read = read.difference(node.outputs).union(node.inputs)
        leaves = {t: was.get(t, t) for t in read if isinstance(t, Value) and not t.constant}
        original = self._baseline(sample, [*leaves.values(), *(was[n.output] for n in watched)])
        given = {new: original[old] for new, old in leaves.items()}
        arrays = dict(zip(inputs, evaluate_nodes(run.nodes, given, inputs), strict=True))
        errors = [0.0]
        for node in watched:
            own = run_node(
                node, [t.constant.array if t.constant else arrays[t] for t in node.inputs]
            )
            errors.append(relative_l2(own[0], original[was[node.output]]))
        return max(errors)

    def _input_set(self, index: int, run: _Run) -> InputSet | None:
        """The first choice on which the original runs. Only a further length may have none."""
        if index == len(self._sets):
            chosen, failure = None, None
            for inputs in self._choices[index]():
                try:
                    self._inputs_for(run, inputs.groups[0].samples[0])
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

    def _run(self, source: Graph) -> _Run:
        graph = self._graph if source is self._original else expanded(source)
        nodes = list(_reached_by_edits(self._graph, graph, self._sources))
        outputs, made = self._probed(graph), {value for node in nodes for value in node.outputs}
        read = [*outputs.values(), *(tensor for node in nodes for tensor in node.inputs)]
        above = [
            t for t in dict.fromkeys(read) if not (t in made or t.constant or t in self._unreached)
        ]
        return _Run(source.history, nodes, outputs, above)

    def _baseline(self, sample: Sample, wanted: Sequence[Tensor]) -> dict[Tensor, Array]:
        """Tensors of the original, worked out from those that are kept."""
        kept = self._kept.setdefault(id(sample), {})
        given = {**sample, **{key: a for key, a in kept.items() if isinstance(key, Value)}}
        arrays = dict(zip(wanted, evaluate_nodes(self._graph, given, wanted), strict=True))
        if any(np.isnan(array).any() for array in arrays.values()):  # Both sides would agree.
            raise ModelError("the model computes NaN on these inputs")
        outputs = set(self._probed(self._graph).values())
        for tensor in arrays.keys() - given.keys():
            if tensor in outputs or arrays[tensor].nbytes <= self._room:
                self._room -= arrays[tensor].nbytes
                kept[tensor] = arrays[tensor]
        return arrays

    def _inputs_for(self, run: _Run, sample: Sample) -> dict[Tensor, Array]:
        """All that a run needs of the original, in one pass."""
        outputs = self._probed(self._graph).values()
        return self._baseline(sample, [*run.above, *outputs])

    def _outputs_of(self, run: _Run, sample: Sample) -> dict[str, Array]:
        known = self._outputs.setdefault(run.key, {})
        if id(sample) not in known:
            original = self._inputs_for(run, sample)
            given = {value: original[value] for value in run.above if isinstance(value, Value)}
            arrays = evaluate_nodes(run.nodes, given, list(run.outputs.values()))
            known[id(sample)] = dict(zip(run.outputs, arrays, strict=True))
        return known[id(sample)]

    def observed(self, graph: Graph, tensors: list[Tensor]) -> dict[Tensor, Interval]:
        """The ranges that the real inputs give. Noise gives none."""
        new = [tensor for tensor in tensors if tensor not in self._seen]
        ends: dict[Tensor, list[float]] = {tensor: [] for tensor in new}
        with suppress(ModelError):
            for sample in self._real if new else ():
                for tensor, array in zip(new, evaluate_nodes(graph, sample, new), strict=True):
                    ends[tensor] += (float(array.min()), float(array.max())) if array.size else ()
            self._seen |= ends
        seen = {tensor: self._seen.get(tensor, []) for tensor in tensors}
        return {t: Interval.spanning(s) for t, s in seen.items() if any(s) and np.isfinite(s).all()}


class _Run(NamedTuple):
    """What it takes to run one edited graph."""

    key: History
    nodes: list[Node]
    """Those that the edits can reach."""
    outputs: Mapping[str, Tensor]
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
