"""The prediction beside what the runtime does with the same model: kernels, outputs and time."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple

from lpt.analysis.causes import Diagnosis, diagnose
from lpt.analysis.compare.departure import Departure, first_departure
from lpt.analysis.compare.outputs import OutputCheck, check_outputs, samples_for
from lpt.analysis.compare.timing import Timing, fitted, measure_time
from lpt.analysis.inputs import Inputs
from lpt.analysis.verdicts import Layer, verdicts
from lpt.engine import Rewriter
from lpt.errors import ModelError
from lpt.graph import Graph
from lpt.targets.cpu import AVX2, AVX512_VNNI
from lpt.targets.runtime import LayerRun, Machine, Runtime, RuntimeFailure

COMPARISON_VERSION = 1


class LayerComparison(NamedTuple):
    predicted: Layer
    actual: LayerRun
    note: str = ""
    """Why they disagree, if it is because this CPU is not the one that the target models."""

    @property
    def agrees(self) -> bool | None:
        """`None` if either side does not tell."""
        if self.predicted.verdict == "unknown" or self.actual.verdict in ("hidden", "absent"):
            return None
        return self.predicted.verdict == self.actual.verdict


class Comparison(NamedTuple):
    runtime: str
    machine: Machine
    diagnosis: Diagnosis
    """The prediction for this CPU."""
    layers: list[LayerComparison]
    shapes: Mapping[str, tuple[int, ...]] = {}
    """Of the inputs that it was run on."""
    samples: int = 0
    """How many real ones it was run on; 0 stands for seeded noise."""
    outputs: tuple[OutputCheck, ...] = ()
    departure: Departure | None = None
    """Where a wrong output begins to go wrong."""
    timing: Timing | None = None
    error: RuntimeFailure | ModelError | None = None
    """Why the model, though it compiles, was not run. A `RuntimeFailure` fails the check."""

    @property
    def disagreements(self) -> list[LayerComparison]:
        return [layer for layer in self.layers if layer.agrees is False]

    @property
    def wrong_outputs(self) -> list[OutputCheck]:
        return [output for output in self.outputs if output.is_right is False]

    @property
    def passed(self) -> bool:
        does_not_run = isinstance(self.error, RuntimeFailure)
        return not (self.disagreements or self.wrong_outputs or does_not_run)

    def as_json(self, model: str) -> dict[str, Any]:
        timing, departure = self.timing, self.departure
        shares = timing.layer_shares if timing else {}
        return {
            "version": COMPARISON_VERSION,
            "model": model,
            "target": self.diagnosis.rewriter.target.name,
            "runtime": f"{self.runtime} {self.machine.version}",
            "cpu": self.machine.cpu,
            "passed": self.passed,
            "not_run": self.error and str(self.error),
            "shapes": self.shapes,
            "layers": [
                {
                    "name": predicted.name,
                    "predicted": predicted.verdict,
                    "actual": actual.verdict,
                    "kernel": actual.kernel,
                    "share_of_time": shares.get(predicted.name, 0.0) if timing else None,
                }
                for predicted, actual, _ in self.layers
            ],
            "outputs": [output.as_json() for output in self.outputs],
            "departure": departure and departure._asdict(),
            "time": timing and timing.as_json(self.diagnosis),
        }


def compare(
    rewriter: Rewriter,
    inputs: Inputs | None = None,
    *,
    reference: Graph | None = None,
    timed: bool = True,
    runtime: Runtime | None = None,
) -> Comparison:
    """Ask the target's runtime. Raises `RuntimeFailure` if that cannot compile the model.

    Without `inputs` it runs on seeded noise. `reference` is the float model to time it against.
    Pass `runtime` to share one child process between models.
    """
    with (
        nullcontext(runtime) if runtime else rewriter.target.runtime() as runtime,
        runtime.file(rewriter.source) as path,
    ):
        machine, runs = runtime.machine(), runtime.layers(path)
        cpu = cpu_of(machine)
        here = Rewriter(rewriter.source, rewriter.target, rules=rewriter.own_rules, cpu=cpu)
        layers = compare_layers(here, runs, runtime)
        result = Comparison(runtime.name, machine, diagnose(here), layers)
        # How the runtime rounds is told by its own target, whatever the user asked to predict.
        if here.own_rules or here.target.name != runtime.target:
            here = Rewriter(rewriter.source, runtime.target, cpu=cpu)
        try:
            samples = samples_for(rewriter.expanded, inputs)
        except ModelError as error:
            if inputs is not None:
                raise
            return result._replace(error=error)
        if reference is not None:
            try:
                fitted(reference, samples[0])
            except ModelError as error:
                raise ModelError(f"the reference does not fit: {error}") from None
        shapes = {name: array.shape for name, array in samples[0].items()}
        result = result._replace(shapes=shapes, samples=0 if inputs is None else len(samples))
        try:
            outputs = check_outputs(here, runtime, path, runs, samples, is_real=inputs is not None)
        except (RuntimeFailure, ModelError) as error:
            return result._replace(error=error)
        result = result._replace(outputs=tuple(outputs))
        if result.wrong_outputs:
            result = result._replace(departure=first_departure(here, runtime, runs, samples))
        if timed:
            timing = measure_time(rewriter.source, runtime, path, samples[0], reference)
            result = result._replace(timing=timing)
        return result


def cpu_of(machine: Machine) -> str:
    """The CPU to predict for, on this machine."""
    return (AVX2 if machine.saturates else AVX512_VNNI).name


def compare_layers(
    rewriter: Rewriter, runs: list[LayerRun], runtime: Runtime
) -> list[LayerComparison]:
    by_name = {run.name: run for run in runs}
    layers = []
    for layer in verdicts(rewriter):
        pair = LayerComparison(layer, by_name.get(layer.name, LayerRun(layer.name, "", "absent")))
        if pair.agrees is False:
            node = rewriter.expanded[layer.node]
            pair = pair._replace(note=runtime.cpu_difference(node, pair.actual, runtime.machine()))
        layers.append(pair)
    return layers
