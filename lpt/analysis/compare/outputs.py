"""Whether the runtime's outputs are further from the right ones than rounding explains.

Two right runs of a quantized model differ: a value near a tie gets the next code, and a deep model
blows that up. So the model is evaluated as it is, then with every quantizer's input nudged up and
down, and then as rewritten, since some steps round. How far apart these are is what rounding does.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lpt.analysis.distances import distances
from lpt.analysis.inputs import Inputs, Samples
from lpt.analysis.lengths import lengths_of
from lpt.analysis.measure import Measure, before_softmax
from lpt.analysis.sample_inputs import sample_inputs
from lpt.engine import Rewriter
from lpt.errors import ModelError
from lpt.formats import expanded
from lpt.formats.building import Names, result
from lpt.graph import Array, Constant, Graph, Node, Tensor, Value
from lpt.graph.types import FLOATS, limits
from lpt.ops import bind_inputs, evaluate_nodes, make_node
from lpt.ops.layers import RECURRENT
from lpt.rules.algebra.quantizer import Quantizer, input_interval
from lpt.targets.runtime import Arrays, LayerRun, Runtime, RuntimeFailure

MAX_SAMPLES = 8
NUDGE = 1 / 32
"""In quantization steps."""
MARGIN = 2
"""A right runtime may be this many times as far off as the furthest of those runs."""
_FEW_VALUES = 8
"""The error of a few values scatters, so the margin grows by this over their number."""
FLOAT_NOISE = 0.001
"""What the order of sums, and approximations of functions such as Gelu, may add in f32."""
_COARSE_FLOATS = {"f16": 2.0**-10, "bf16": 2.0**-7}
"""The runtime computes these in f32, and so is off by their own rounding."""
_LOGITS = " before its Softmax"
_LAST_PLACES = 2.0**-20
_MASKED = 1e4
"""A larger value is taken for a mask, which says nothing about the size of the others."""
_BLIND_NOISE = 0.05
"""Stands for the steps' rounding in a model that only the runtime can evaluate."""


class OutputCheck(NamedTuple):
    """The runtime's error in relative L2, at the part of an output where it weighs the most."""

    name: str
    part: str | None
    error: float
    allowed: float | None
    """What rounding explains; `None` if that is not known."""
    max_abs: float
    at_logits: bool = False
    """Whether it is measured before the Softmax that makes the output."""
    why_not_evaluated: str = ""
    """Why the runtime without its rewrites had to stand in for the right result."""

    @property
    def is_right(self) -> bool | None:
        return None if self.allowed is None else self.error <= self.allowed

    def as_json(self) -> dict[str, Any]:
        numbers = {"error": self.error, "allowed": self.allowed}
        finite = {key: None if n == math.inf else n for key, n in numbers.items()}
        place = {"name": self.name, "part": self.part, "before_softmax": self.at_logits}
        return {**place, **finite, "right": self.is_right}


def samples_for(graph: Graph, inputs: Inputs | None) -> list[Arrays]:
    """The first real samples, or else noise at the lengths at which the model is weighed."""
    if samples := Samples.of(graph, inputs):
        return list(islice(samples, MAX_SAMPLES))
    return [sample_inputs(graph, lengths_of(graph).inputs)]


def check_outputs(
    rewriter: Rewriter,
    runtime: Runtime,
    path: Path,
    runs: list[LayerRun],
    samples: list[Arrays],
    is_real: bool,
) -> list[OutputCheck]:
    """Raises `RuntimeFailure` only for inputs that the model is known to take."""
    graph, why_not_evaluated = rewriter.expanded, ""
    outputs, hidden = graph.outputs, logits(graph, rewriter.source)
    try:
        right, *rounded = right_and_rounded(rewriter, runs, samples, outputs | hidden)
    except ModelError as error:
        why_not_evaluated = str(error)
        try:
            right, *rounded = (
                named(runtime.run(path, each, optimized=False), outputs)
                for each in (samples, *_nudged_samples(graph, samples))
            )
        except RuntimeFailure as failure:
            if is_real or failure.kind != "run":
                raise
            raise ModelError(f"it needs real inputs; on noise, {failure}") from None
    found = named(runtime.run(path, samples), outputs)
    if not why_not_evaluated:
        checks = judged(graph, samples, outputs, found, right, rounded)
        with suppress(RuntimeFailure, ModelError):
            found = read_out(rewriter.source, runtime, samples, hidden) if hidden else []
            for each in judged(graph, samples, hidden, found, right, rounded):
                checks.append(each._replace(name=each.name.removesuffix(_LOGITS), at_logits=True))
        return checks
    checks = judged(graph, samples, outputs, found, right, rounded, _BLIND_NOISE)
    if not rounded:  # What is past the floor may then still be rounding.
        checks = [each if each.is_right else each._replace(allowed=None) for each in checks]
    return [each._replace(why_not_evaluated=why_not_evaluated) for each in checks]


def logits(graph: Graph, source: Graph) -> dict[str, Tensor]:
    """The inputs of the last Softmaxes, which can hide a large error or blow up a tiny one."""
    found = {}
    for name, output in graph.outputs.items():
        node = before_softmax(graph, output)
        while node and not source.producer(node.inputs[0]):  # The file's node may reshape first.
            node = graph.producer(node.inputs[0])
        if node:
            found[name + _LOGITS] = node.inputs[0]
    return found


def read_out(
    graph: Graph, runtime: Runtime, samples: list[Arrays], tensors: Mapping[str, Tensor]
) -> list[Arrays]:
    """The runtime's values of any tensors, from a copy of the graph that has them as outputs."""
    names = Names([*graph.outputs, *(node.name for node in graph)])
    outputs = {tensor: (name, 1) for name, tensor in graph.outputs.items()}
    added: list[Node] = []
    for tensor in tensors.values():
        if tensor in outputs:
            continue
        name, copy, factor = names.unique("probe"), tensor, 1
        if tensor.type in FLOATS:  # A runtime may refuse to remove a node that gives an output.
            factor = 2
            inputs = [tensor, Constant.of(factor, tensor.type)]
            added.append(make_node(names.unique(f"{name}/twice"), "Multiply", inputs))
            copy = added[-1].output
        added.append(result(name, name, copy))
        outputs[tensor] = name, factor
    probed = Graph([*graph, *added], graph.info)
    with runtime.file(probed) as path:
        results = named(runtime.run(path, samples), probed.outputs)
    return [
        {name: each[outputs[t][0]] / outputs[t][1] for name, t in tensors.items()}
        for each in results
    ]


def named(results: list[Arrays], outputs: Mapping[str, Tensor]) -> list[Arrays]:
    """The runtime's results under the names of `outputs`. It may know a tensor by another."""
    keys = {}
    for name, tensor in outputs.items():
        twins = (other for other, each in outputs.items() if each is tensor)
        aliases = name, *twins, *getattr(tensor, "names", ())
        if key := next((each for each in aliases if each in results[0]), None):
            keys[name] = key
    unknown = [name for name in outputs if name not in keys]
    unclaimed = [key for key in results[0] if key not in keys.values()]
    if len(unknown) > len(unclaimed):
        raise ModelError(f"the runtime gives no output named {unknown[0]}")
    keys.update(zip(unknown, unclaimed, strict=False))
    return [{name: each[key] for name, key in keys.items()} for each in results]


def right_and_rounded(
    rewriter: Rewriter, runs: list[LayerRun], samples: list[Arrays], tensors: Mapping[str, Tensor]
) -> list[list[Arrays]]:
    """The tensors as the file defines them, and then in each run that only rounds otherwise."""
    start = rewriter.expanded
    rewriter.work_out()
    halved = {run.name for run in runs if run.halves_weights}
    int8 = {run.name for run in runs if run.verdict == "int8"}
    variants = [(start, 0), (start, 1), (start, -1)]
    harmless = (step.candidate.match.node for step in rewriter.steps if not step.patch.hazards)
    clamps = {node.name for node in harmless if node.op == "Clamp"}
    if halved or clamps or any(step.patch.rounding for step in rewriter.steps):
        end = expanded(rewriter.in_order.tip)
        variants += [(end, 1), (end, -1)]
    found = []
    for graph, sign in variants:
        nudged = _nudged(graph, sign) if sign else graph
        nodes = [_with_even_weights(node) if node.name in halved else node for node in nudged]
        if sign < 0 and graph is not start:
            nodes = [_with_truncated_bounds(n) if n.name in clamps else n for n in nodes]
        if sign and graph is start:
            nodes = [new for node in nodes for new in _with_state_moved(start, node, int8, sign)]
        now = {name: graph.outputs.get(name, tensor) for name, tensor in tensors.items()}
        kept = {name: each for name, each in now.items() if each.constant or graph.producer(each)}
        results = (evaluate_nodes(nodes, bind_inputs(graph, s), [*kept.values()]) for s in samples)
        found.append([dict(zip(kept, arrays, strict=True)) for arrays in results])
    return found


def judged(
    graph: Graph,
    samples: list[Arrays],
    tensors: Mapping[str, Tensor],
    found: list[Arrays],
    right: list[Arrays],
    rounded: list[list[Arrays]],
    floor: float = FLOAT_NOISE,
) -> list[OutputCheck]:
    measure = Measure(graph, [bind_inputs(graph, each) for each in samples], tensors)
    types = {value.type for node in graph for value in node.outputs}
    floor += 8 * max(_COARSE_FLOATS.get(each, 0) for each in ("f32", *types))
    checks = []
    for name, tensor in tensors.items():
        pairs = zip(found, right, strict=True)
        cleaned = [{name: _cleaned(graph, tensor, ours[name], each[name])} for ours, each in pairs]
        noise = [measure.errors_of(name, each, right) for each in rounded if name in each[0]]
        pairs = zip(found, right, strict=True)
        largest = max(distances(ours[name], theirs[name])[1] for ours, theirs in pairs)
        margin = MARGIN + _FEW_VALUES / max(sum(each[name].size for each in right), 1)
        parts = []
        for at, (error, _, part) in enumerate(measure.errors_of(name, cleaned, right)):
            furthest = max((each[min(at, len(each) - 1)].value for each in noise), default=0)
            parts.append(OutputCheck(name, part, error, margin * furthest + floor, largest))
        checks.append(max(parts, key=lambda each: (not each.is_right, each.error)))
    return checks


def _cleaned(graph: Graph, tensor: Tensor, found: Array, right: Array) -> Array:
    """`found` without its differences in the last places, which are infinite beside a part of 0."""
    if found.shape != right.shape or found.dtype.kind != "f":
        return found
    quantizer = Quantizer.ending_in(graph, tensor)
    ends = right, *(quantizer.ends if quantizer else ())
    largest = min(max(np.abs(each).max(initial=0) for each in ends), _MASKED)
    with np.errstate(all="ignore"):
        return np.where(np.abs(found - right) <= _LAST_PLACES * largest, right, found)


def _nudged(graph: Graph, sign: int) -> Iterator[Node]:
    """The nodes, with the input of each quantizer of activations moved by a sliver of a step."""
    for node in graph:
        data = node.inputs[0] if node.inputs and not node.opaque else None
        if data and not data.constant and data.type in FLOATS and (added := _nudge(node, sign)):
            yield from added
            node = node.replace(inputs=(added[-1].output, *node.inputs[1:]))
        yield node


def _with_state_moved(graph: Graph, node: Node, int8: set[str], sign: int) -> list[Node]:
    """An int8 recurrent kernel rounds its hidden state at every step, which no file states."""
    is_one = node.op in RECURRENT and node.name in int8
    if not is_one or not (quantizer := Quantizer.ending_in(graph, node.inputs[1])):
        return [node]
    exact = Value(node.output.type, node.output.shape)
    moved = make_node("", "Add", [exact, Constant.of(sign * quantizer.step.max() / 2, exact.type)])
    return [node.replace(outputs=(exact, *node.outputs[1:])), moved.replace(outputs=(node.output,))]


def _with_truncated_bounds(clamp: Node) -> Node:
    """A Clamp on codes gets whole bounds. One that is meant to be whole may fall just short."""
    if clamp.op != "Clamp":
        return clamp
    bounds = {end: float(np.trunc(clamp.attrs[end] * (1 - _LAST_PLACES))) for end in ("min", "max")}
    return clamp.replace(attrs={**clamp.attrs, **bounds})


def _with_even_weights(layer: Node) -> Node:
    data, weights, *rest = layer.inputs
    if weights.type != "i8" or not weights.constant:
        return layer
    even = Constant.of(np.rint(weights.constant.array / 2) * 2, "i16")
    return layer.replace(inputs=(data, even, *rest))


@np.errstate(all="ignore")
def _nudge(node: Node, sign: int) -> list[Node]:
    data = node.inputs[0]
    if interval := input_interval(node):
        first, last = (
            (1, node.attrs["levels"]) if "levels" in node.attrs else limits(node.output.type)
        )
        step = np.abs(interval[1] - interval[0]) / max(last - first, 1)
        step = np.where(np.isfinite(step), step, 0)
        if data.type in _COARSE_FLOATS:
            step = step * min(_COARSE_FLOATS[data.type] * (last - first), 0.5) / NUDGE
        return [make_node("", "Add", [data, Constant.of(sign * NUDGE * step, data.type)])]
    if node.op == "DynamicQuantizeLinear" and data.shape:
        axes = Constant.of(range(len(data.shape)), "i64")
        sizes = make_node("", "Abs", [data])
        peak = make_node("", "ReduceMax", [sizes.output, axes])
        shift = make_node("", "Multiply", [peak.output, Constant.of(sign * NUDGE / 128, data.type)])
        return [sizes, peak, shift, make_node("", "Add", [data, shift.output])]
    if node.op in ("QuantizeLinear", "FakeQuantize", "FakeConvert"):
        return [make_node("", "Multiply", [data, Constant.of(1 + sign * NUDGE / 16, data.type)])]
    return []


def _nudged_samples(graph: Graph, samples: list[Arrays]) -> list[list[Arrays]]:
    """The samples with their floats nudged up and down; none if they have no floats."""
    floats = {node.name for node in graph.parameters if node.output.type in FLOATS}
    return [
        [
            {
                name: np.asarray(x * (1 + sign / 256), x.dtype) if name in floats else x
                for name, x in sample.items()
            }
            for sample in samples
        ]
        for sign in ((1, -1) if floats else ())
    ]
