"""The prediction beside what the runtime does with the same model."""

from __future__ import annotations

from contextlib import nullcontext
from typing import NamedTuple

from lpt.analysis.distances import distances
from lpt.analysis.inputs import Inputs, Samples
from lpt.analysis.sample_inputs import sample_inputs
from lpt.analysis.verdicts import Layer, verdicts
from lpt.engine import Rewriter
from lpt.errors import ModelError
from lpt.graph import Graph
from lpt.targets.runtime import LayerRun, Machine, Runtime, RuntimeFailure


class LayerComparison(NamedTuple):
    predicted: Layer
    actual: LayerRun
    note: str = ""
    """Why they disagree, if it is because this CPU is not the one that the target models."""

    @property
    def agrees(self) -> bool | None:
        """On whether the layer is int8; `None` if either side does not tell."""
        if self.predicted.verdict == "unknown" or self.actual.verdict in ("hidden", "absent"):
            return None
        return (self.predicted.verdict == "int8") == (self.actual.verdict == "int8")


class OutputDifference(NamedTuple):
    """OpenVINO's output with LPT on, against the same with LPT off. Either may be the wrong one."""

    name: str
    relative_l2: float
    max_abs: float


class Comparison(NamedTuple):
    machine: Machine
    layers: list[LayerComparison]
    outputs: list[OutputDifference]
    outputs_error: RuntimeFailure | ModelError | None
    """Why the model, though it compiles, could not be run."""

    @property
    def disagreements(self) -> list[LayerComparison]:
        return [layer for layer in self.layers if layer.agrees is False]


def compare(
    rewriter: Rewriter, inputs: Inputs | None = None, *, runtime: Runtime | None = None
) -> Comparison:
    """Pass `runtime` to share one child process between models."""
    graph = rewriter.original
    samples = Samples.of(graph, inputs)
    with (
        nullcontext(runtime) if runtime else rewriter.target.runtime() as runtime,
        runtime.file(rewriter.source) as path,
    ):
        machine = runtime.machine()
        layers = compare_layers(rewriter, runtime.layers(path), runtime)
        try:
            given = samples.first() if samples else sample_inputs(graph)
            on, off = (runtime.outputs(path, given, optimized=each) for each in (True, False))
        except (RuntimeFailure, ModelError) as error:
            return Comparison(machine, layers, [], error)
    outputs = [
        OutputDifference(_output_name(graph, name), *distances(on[name], off[name])) for name in on
    ]
    return Comparison(machine, layers, outputs, None)


def compare_layers(
    rewriter: Rewriter, runs: list[LayerRun], runtime: Runtime
) -> list[LayerComparison]:
    by_name = {run.name: run for run in runs}
    layers = []
    for layer in verdicts(rewriter):
        pair = LayerComparison(layer, by_name.get(layer.name, LayerRun(layer.name, "", "absent")))
        if pair.agrees is False:
            node = rewriter.original[layer.node]
            pair = pair._replace(note=runtime.cpu_difference(node, pair.actual, runtime.machine()))
        layers.append(pair)
    return layers


def _output_name(graph: Graph, name: str) -> str:
    """A tensor may have several names, and OpenVINO may have picked another than we did."""
    outputs = graph.outputs
    aliases = (ours for ours, tensor in outputs.items() if name in getattr(tensor, "names", ()))
    return name if name in outputs else next(aliases, name)
