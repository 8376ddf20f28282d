"""Where the runtime's numbers first leave the right ones, and whether saturation is why."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from lpt.analysis.compare.outputs import judged, logits, read_out, right_and_rounded
from lpt.analysis.verdicts import find_layers
from lpt.engine import Rewriter
from lpt.errors import ModelError
from lpt.formats import expanded
from lpt.formats.building import Names
from lpt.graph import Array, Graph, Node, Tensor
from lpt.graph.types import FLOATS, INT8
from lpt.ops import OPS, bind_inputs, evaluate_nodes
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
            saturating = _saturating(expanded(rewriter.in_order.tip), suspects, sample)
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


def _saturating(graph: Graph, names: list[str], sample: Arrays) -> list[str]:
    """Those of the rewritten graph's layers in which two neighbouring products pass 16 bits."""
    layers = {
        node: codes
        for node in map(graph.get, names)
        if node
        and node.op in ("Convolution", "GroupConvolution", "ConvolutionBackpropData", "MatMul")
        if len(codes := [c for each in node.inputs[:2] if (c := _codes(graph, each))]) == 2
    }
    wanted = [tensor for codes in layers.values() for tensor in codes]
    arrays = iter(evaluate_nodes(graph, bind_inputs(graph, sample), wanted))
    return [node.name for node in layers if _overflows(node, next(arrays), next(arrays))]


def _codes(graph: Graph, tensor: Tensor) -> Tensor | None:
    while tensor.type not in INT8:
        node = graph.producer(tensor)
        if node is None or node.op not in ("Subtract", "Convert", "DequantizeLinear"):
            return None
        tensor = node.inputs[0]
    return tensor


def _overflows(layer: Node, data: Array, weights: Array) -> bool:
    """Tries the data on the largest and the least pair of weights for each two channels."""
    if layer.op == "MatMul":
        data_axis = -2 if layer.attrs["transpose_a"] and data.ndim > 1 else -1
        axis = -1 if layer.attrs["transpose_b"] or weights.ndim == 1 else -2
    elif layer.op == "GroupConvolution":
        if weights.shape[2] == 1:  # A depthwise kernel adds in 32 bits.
            return False
        weights = np.moveaxis(weights, 2, 1).reshape(data.shape[1], -1)
        data_axis, axis = 1, 0
    else:
        data_axis, axis = 1, 1 if layer.op == "Convolution" else 0
    x, w = (_in_pairs(array, at) for array, at in ((data, data_axis), (weights, axis)))
    if not (x.size and w.size):
        return False
    if data.dtype.kind == "i":  # The instruction takes unsigned data.
        x += 128
    sums = w.sum(axis=1, keepdims=True)
    ends = np.concatenate([sums.argmax(axis=2, keepdims=True), sums.argmin(2, keepdims=True)], 2)
    return bool(np.abs(np.take_along_axis(w, ends, 2).mT @ x).max() > np.iinfo(np.int16).max)


def _in_pairs(array: Array, axis: int) -> Array:
    """As [pairs of channels, 2, everything else]."""
    pairs = array.shape[axis] // 2
    rows = np.moveaxis(array, axis, 0)[: 2 * pairs].astype(np.float32)
    return rows.reshape(pairs, 2, rows.size // max(2 * pairs, 1))
