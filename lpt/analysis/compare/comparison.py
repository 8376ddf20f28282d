"""Our prediction beside what OpenVINO does with the same model."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from lpt.analysis.compare.answers import LayerRun, OpenVINOError, Runtime
from lpt.analysis.compare.process import OpenVINO
from lpt.analysis.distances import distances
from lpt.analysis.sample_inputs import sample_inputs
from lpt.analysis.verdicts import Layer, verdicts
from lpt.engine import Rewriter
from lpt.errors import ModelError
from lpt.formats import expanded, load, save
from lpt.graph import Array, Graph, Node
from lpt.graph.types import static
from lpt.ops import bind_inputs
from lpt.rules import Rule

_LARGEST_AVX2_DECONVOLUTION = 2**26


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
    runtime: Runtime
    layers: list[LayerComparison]
    outputs: list[OutputDifference]
    outputs_error: OpenVINOError | ModelError | None
    """Why the model, though it compiles, could not be run."""

    @property
    def disagreements(self) -> list[LayerComparison]:
        return [layer for layer in self.layers if layer.agrees is False]


def compare(
    model: str | Path | Graph,
    target: str | None = None,
    *,
    rules: Iterable[Rule] = (),
    inputs: Mapping[str, Array] | None = None,
    openvino: OpenVINO | None = None,
) -> Comparison:
    """IR and ONNX files go to OpenVINO as they are, and anything else as a temporary IR.

    Without `inputs` the outputs are compared on seeded noise. Pass `openvino` to share one child
    process between models. Raises `OpenVINOError` if OpenVINO cannot compile the model.
    """
    graph = expanded(model if isinstance(model, Graph) else load(model))
    if inputs is not None:
        bound = bind_inputs(graph, inputs)
        inputs = {node.name: bound[node.output] for node in graph.parameters}
    with ExitStack() as stack:
        if isinstance(model, Graph) or Path(model).suffix.lower() == ".json":
            model = Path(stack.enter_context(TemporaryDirectory()), "model.xml")
            _save_for_openvino(graph, model)
        openvino = openvino or stack.enter_context(OpenVINO())
        runtime, runs = openvino.runtime(), openvino.layers(model)
        layers = compare_layers(Rewriter(graph, target, rules=rules), runs, runtime)
        try:
            inputs = sample_inputs(graph) if inputs is None else inputs
            on, off = (openvino.outputs(model, inputs, lpt=lpt) for lpt in (True, False))
        except (OpenVINOError, ModelError) as error:
            return Comparison(runtime, layers, [], error)
    outputs = [
        OutputDifference(_output_name(graph, name), *distances(on[name], off[name])) for name in on
    ]
    return Comparison(runtime, layers, outputs, None)


def _save_for_openvino(graph: Graph, path: Path) -> None:
    try:
        save(graph, path)
    except ModelError as error:
        cause = str(error).removeprefix(f"{path}: ")
        raise ModelError(f"cannot be handed to OpenVINO: {cause}") from None


def compare_layers(
    rewriter: Rewriter, runs: list[LayerRun], runtime: Runtime
) -> list[LayerComparison]:
    by_name = {run.name: run for run in runs}
    layers = []
    for layer in verdicts(rewriter):
        pair = LayerComparison(layer, by_name.get(layer.name, LayerRun(layer.name, "", "absent")))
        if pair.agrees is False and layer.verdict == "int8" and not runtime.avx512:
            pair = pair._replace(note=_needs_avx512(rewriter.timeline.start[layer.node]))
        layers.append(pair)
    return layers


def _needs_avx512(node: Node) -> str:
    if node.op != "ConvolutionBackpropData":
        return ""
    shape, weights = static(node.output.shape), static(node.inputs[1].shape)
    if not shape or not weights:
        return "without AVX-512, a deconvolution of a dynamic shape has no int8 kernel"
    if weights[0] ** 2 * math.prod(shape[2:]) > _LARGEST_AVX2_DECONVOLUTION:
        return "without AVX-512, a deconvolution of this size has no int8 kernel"
    return ""


def _output_name(graph: Graph, name: str) -> str:
    """A tensor may have several names, and OpenVINO may have picked another than we did."""
    outputs = graph.outputs
    aliases = (ours for ours, tensor in outputs.items() if name in getattr(tensor, "names", ()))
    return name if name in outputs else next(aliases, name)
