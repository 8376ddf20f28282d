"""Where the runtime's numbers first leave the right ones, and whether saturation is why."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from lpt.analysis.compare.outputs import judged, logits, read_out, right_and_rounded
from lpt.analysis.saturation.risks import Saturation
from lpt.analysis.saturation.sizes import sizes
from lpt.analysis.verdicts import as_the_runtime_ends, final_verdicts, find_layers
from lpt.engine import Rewriter
from lpt.errors import ModelError
from lpt.formats.building import Names
from lpt.graph import Graph, Node, Tensor
from lpt.graph.types import FLOATS
from lpt.ops import OPS
from lpt.targets.runtime import Arrays, LayerRun, Runtime, RuntimeFailure

_QUANTIZERS = ("FakeQuantize", "QuantizeLinear", "DequantizeLinear")
_ACTIVATIONS = ("Relu", "Clamp", "PRelu")


class Departure(NamedTuple):
    layer: str | None
    """The first whose input or output is off; `None` if all are right, and the fault is later."""
    at_input: bool
    saturating: list[str]
    """The int8 layers, up to that one, whose sums pass 16 bits on this CPU with these inputs."""


class _Probe(NamedTuple):
    layer: str
    at_input: bool
    tensor: Tensor


def first_departure(
    rewriter: Rewriter, runtime: Runtime, runs: list[LayerRun], samples: list[Arrays]
) -> Departure | None:
    """The runtime gets a copy of the model that also gives the tensors around each layer.

    `None` if that copy cannot be run, or does not go wrong.
    """
    graph, probes = rewriter.expanded, []
    for layer in find_layers(graph):
        node = graph[layer.node]
        probes += [_Probe(layer.name, True, each) for each in node.inputs[:2] if not each.constant]
        probes.append(_Probe(layer.name, False, _end_of_kernel(graph, rewriter.source, node)))
    int8 = {run.name for run in runs if run.verdict == "int8" and not run.halves_weights}
    may_saturate = int8 if runtime.machine().saturates else set()
    with suppress(RuntimeFailure, ModelError):
        for sample in samples:
            if (wrong := _wrong_tensors(rewriter, runtime, runs, sample, probes)) is None:
                continue
            first = next((each for each in probes if each.tensor in wrong), None)
            above = probes[: probes.index(first) + 1] if first else probes
            suspects = [p.layer for p in above if not p.at_input and p.layer in may_saturate]
            saturating = _saturating(rewriter, suspects, sample)
            return Departure(first and first.layer, bool(first and first.at_input), saturating)
    return None


def _wrong_tensors(
    rewriter: Rewriter, runtime: Runtime, runs: list[LayerRun], sample: Arrays, probes: list[_Probe]
) -> set[Tensor] | None:
    """`None` if the model's own outputs are right while the probes are read out."""
    graph, source = rewriter.expanded, rewriter.source
    own = graph.outputs | logits(graph, source)
    names = Names(own)
    wanted = (each for each in dict.fromkeys(p.tensor for p in probes) if source.producer(each))
    tensors = own | {names.unique("probe"): each for each in wanted}
    found = read_out(source, runtime, [sample], tensors)
    right, *rounded = right_and_rounded(rewriter, runs, [sample], tensors)
    checks = judged(graph, [sample], tensors, found, right, rounded)
    wrong = {each.name for each in checks if not each.is_right}
    return None if wrong.isdisjoint(own) else {tensors[name] for name in wrong}


def _end_of_kernel(graph: Graph, source: Graph, layer: Node) -> Tensor:
    """A layer's result behind its bias, activation and quantizer, where reading it out does not
    keep the runtime from fusing those. It is a tensor of the file, and real if one is.
    """
    tensor = layer.output
    way: list[Tensor] = [tensor]
    while (node := graph.sole_consumer(tensor)) and node.outputs and not node.opaque:
        is_pointwise = (
            node.op in (*_QUANTIZERS, *_ACTIVATIONS) or OPS[node.op].flow == "elementwise"
        )
        if not is_pointwise or sum(not each.constant for each in node.inputs) > 1:
            break
        tensor = node.output
        way.append(tensor)
    known = [each for each in way if source.producer(each)]
    return ([each for each in known if each.type in FLOATS] or known or way)[-1]


def _saturating(rewriter: Rewriter, names: list[str], sample: Arrays) -> list[str]:
    """Those of some layers in which two neighbouring products pass 16 bits on this sample."""
    ended = as_the_runtime_ends(rewriter)
    saturation = Saturation(ended)
    risks = saturation.risks(each for each in final_verdicts(ended) if each.name in names)
    kernels = [risk.kernel for risk in risks]
    found = sizes(saturation.graph, kernels, [sample]).layers if kernels else {}
    return [each.layer.name for each in kernels if found.get(each.layer.node)]
