"""How far saturation takes a model's results on real inputs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lpt.analysis.causes import Diagnosis
from lpt.analysis.saturation.kernels import as_matrix, first_of_pairs, reach, taps_of
from lpt.analysis.saturation.risks import Kernel, Saturation
from lpt.errors import ModelError
from lpt.graph import Array, Constant, Graph, Node
from lpt.graph.text import percent
from lpt.graph.types import FLOATS
from lpt.ops import bind_inputs, evaluate_nodes, make_node, run
from lpt.targets.cpu import LARGEST_SUM, SATURATION

_NO_SIZE = {0.0: "On these inputs it does not", None: "In such a layer it is not measured"}


class Sizes(NamedTuple):
    """Relative L2 errors, over all samples."""

    layers: dict[str, float]
    """By node, what its own clipping does to its sums. One of several products has no entry."""
    outputs: float
    """What all of it does to the output that suffers most."""


def sizes(graph: Graph, kernels: Iterable[Kernel], samples: Iterable[Mapping[str, Array]]) -> Sizes:
    """Runs the rewritten `graph` twice: with exact sums, and with those of `kernels` clipped."""
    clipping = {each.node.name: each for each in kernels if each.data and each.second}
    nodes = [_with_codes(clipping[n.name]) if n.name in clipping else n for n in graph]
    outputs = list(graph.outputs.values())
    at_layers = {name: np.zeros(2) for name in clipping}
    at_outputs = np.zeros((len(outputs), 2))

    def run_clipped(node: Node, arrays: Sequence[Array]) -> list[Array]:
        if not (kernel := clipping.get(node.name)):
            return run(node, arrays)
        count = len(kernel.node.inputs)
        (exact,) = run(kernel.node, arrays[:count])
        lost = _lost(kernel, list(arrays[count:]), exact.shape)
        at_layers[node.name] += _squares(lost, exact)
        return [(exact + lost).astype(exact.dtype)]

    for sample in samples:
        given = bind_inputs(graph, sample)
        right = evaluate_nodes(graph, given, outputs)
        clipped = evaluate_nodes(nodes, given, outputs, run_clipped)
        for total, ours, theirs in zip(at_outputs, right, clipped, strict=True):
            total += _squares(np.subtract(theirs, ours, dtype=np.float64), ours)
    real = [each for each, value in zip(at_outputs, outputs, strict=True) if value.type in FLOATS]
    by_layer = {kernel.layer.node: _error(at_layers[name]) for name, kernel in clipping.items()}
    return Sizes(by_layer, max(map(_error, real or at_outputs), default=0))


def sized(diagnosis: Diagnosis, samples: Iterable[Mapping[str, Array]]) -> Diagnosis:
    """With what each layer's saturation does on these inputs in its hazard, the worst first."""
    hazards = {each.node: each for each in diagnosis.hazards if each.code == SATURATION}
    if not hazards:
        return diagnosis
    saturation = Saturation(diagnosis.ended)
    kernels = list(saturation.kernels(each for each in diagnosis.layers if each.node in hazards))
    try:
        found = sizes(saturation.graph, kernels, samples)
    except ModelError as error:
        return diagnosis._replace(saturation=f"It cannot be measured: {error}.")
    measured = []
    for name in sorted(hazards, key=lambda name: -found.layers.get(name, 0)):
        size = found.layers.get(name)
        text = f"On these inputs its sums are {percent(size)} off" if size else _NO_SIZE[size]
        measured.append(hazards[name]._replace(message=f"{hazards[name].message}. {text}."))
    others = [each for each in diagnosis.hazards if each.code != SATURATION]
    count = sum(map(bool, found.layers.values()))
    total = f"That takes the model's result {percent(found.outputs)} off." if count else ""
    if len(hazards) > 1:
        total = f"{count or 'None'} of the {len(hazards):,} layers saturate. {total}".strip()
    return diagnosis._replace(hazards=others + measured, saturation=total if found.layers else "")


def _squares(*arrays: Array) -> list[float]:
    return [float(np.square(each[np.isfinite(each)], dtype=np.float64).sum()) for each in arrays]


def _error(squares: Array) -> float:
    off, whole = squares
    return math.sqrt(off / whole) if whole else math.inf if off else 0


def _with_codes(kernel: Kernel) -> Node:
    """The layer, with what tells its inputs' codes and scales as further inputs."""
    assert kernel.data and kernel.second
    node = kernel.node
    return node.replace(inputs=(*node.inputs, *kernel.data.inputs, *kernel.second.inputs))


def _lost(kernel: Kernel, arrays: list[Array], shape: tuple[int, ...]) -> Array:
    """What clipping adds to the layer's result, which has this shape."""
    node, data, second = kernel.node, kernel.data, kernel.second
    assert data and second
    first, others = arrays[: len(data.inputs)], arrays[len(data.inputs) :]
    x = data.arranged(first[0]).astype(np.float32) + kernel.shift
    weights = second.arranged(others[0])
    scales = as_matrix(node, second.scale(others))[:, 0] * data.scale(first).mean()
    if node.op == "MatMul":
        x = x.mT if node.attrs["transpose_a"] and x.ndim > 1 else x
        return _lost_in_mat_mul(kernel, np.atleast_2d(x), weights, scales).reshape(shape)
    lost = np.zeros(shape, np.float32)
    for rows, sums in _convolved_pairs(kernel, x, weights):
        excess = _excess(sums) * scales[rows].reshape(-1, *[1] * (x.ndim - 2))
        for at, row in enumerate(rows):
            lost[:, row] += excess[:, at]
    return lost


def _excess(sums: Array) -> Array:
    return np.asarray(sums.clip(-LARGEST_SUM - 1, LARGEST_SUM) - sums)


def _at_risk(kernel: Kernel, x: Array, matrix: Array) -> tuple[Array, Array]:
    """The pairs' first places, and for each row of weights whether they can saturate on `x`."""
    firsts = first_of_pairs(matrix.shape[1], taps_of(kernel.node), kernel.pairing)
    return firsts, reach(matrix, firsts) * x.max(initial=0) > LARGEST_SUM


def _lost_in_mat_mul(kernel: Kernel, x: Array, weights: Array, scales: Array) -> Array:
    matrix, batch = as_matrix(kernel.node, weights), weights.shape[:-2]
    firsts, at_risk = _at_risk(kernel, x, matrix)
    stacked = matrix.reshape(*batch, -1, matrix.shape[1]).mT
    shape = (*np.broadcast_shapes(x.shape[:-2], batch), x.shape[-2], stacked.shape[-1])
    lost = np.zeros(shape, np.float32)
    for first, risks in zip(firsts, at_risk.T, strict=True):
        if (columns := np.flatnonzero(risks.reshape(-1, shape[-1]).any(0))).size:
            pair = slice(first, first + 2)
            lost[..., columns] += _excess(x[..., pair] @ stacked[..., pair, columns])
    lost *= scales.reshape(*batch, 1, -1)
    return lost


def _convolved_pairs(kernel: Kernel, x: Array, weights: Array) -> Iterator[tuple[Array, Array]]:
    """Output channels, and for each the sums of one of its pairs at every place.

    Each pair is a filter of its own, on the two channels that it reads.
    """
    node, matrix = kernel.node, as_matrix(kernel.node, weights)
    window, channels = weights.shape[2 - x.ndim :], matrix.shape[1] // taps_of(node)
    firsts, at_risk = _at_risk(kernel, x, matrix)
    rows, pairs = np.nonzero(at_risk)
    places, group = firsts[pairs], rows // (len(matrix) * channels // x.shape[1])
    reads = group * channels + places % channels
    for channel in np.unique(reads):
        own, starts = rows[reads == channel], places[reads == channel]
        filters = np.zeros((len(own), 2, math.prod(window)), np.float32)
        for side in 0, 1:
            filters[range(len(own)), side, (starts + side) // channels] = matrix[own, starts + side]
        filters = filters.reshape(len(own), 2, *window)
        following = channel - channel % channels + (channel + 1) % channels
        op = node.op.removeprefix("Group")
        arrays = x[:, [channel, following]], filters.swapaxes(0, 1) if "Back" in op else filters
        inputs = [*map(Constant.of, arrays), *node.inputs[2:]]
        (sums,) = evaluate_nodes([part := make_node("", op, inputs, node.attrs)], {}, part.outputs)
        yield own, sums
