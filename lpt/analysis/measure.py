"""The error of a whole model: relative L2 at its worst output, or at the worst part of one.

A detector joins pixels and scores in one output, in which the scores are too small to count.
So each input of a Concat that makes an output is a part, and is measured on its own.

A classifier's scores may share a large offset, which a Softmax or an ArgMax ignores. So the error
of what may be such scores is also taken with their mean removed, and the worse of the two counts.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeAlias

import numpy as np

from lpt.analysis.distances import relative_l2
from lpt.errors import ModelError
from lpt.graph import Array, Graph, Node, Tensor, Value
from lpt.graph.types import static
from lpt.ops import OPS, evaluate_nodes, having, integers

Outputs: TypeAlias = Sequence[Mapping[str, Array]]
"""For each sample, the arrays of the outputs by name."""
Part: TypeAlias = "tuple[str | None, Array | slice]"
"""The name of the node that makes it, and its places in the flattened output."""

_WHOLE: list[Part] = [(None, slice(None))]
_QUANTIZERS = having("quantizes")
_KEEP_ORDER = having("reshapes") | _QUANTIZERS
_COLOURS = 3
_MASK = np.float32(1e9)
_ALIKE = 1e-3
"""Scores that differ by less than this share of their size tell no class from another."""


class Error(NamedTuple):
    """An error as a fraction, and where it was found."""

    value: float = 0.0
    output: str | None = None
    part: str | None = None
    """The node that feeds the Concat; `None` for a whole output."""

    @property
    def place(self) -> str:
        return f"the part {self.part} of {self.output}" if self.part else self.output or ""


class Measure:
    """Measures errors on some samples, which count together as one long tensor.

    `outputs` are the tensors of `graph` to read, by default its outputs. `graph` is run only to
    find dynamic lengths at a Concat; an output for which it cannot be run stays whole.
    """

    def __init__(
        self,
        graph: Graph,
        samples: Sequence[Mapping[Value, Array]],
        outputs: Mapping[str, Tensor] | None = None,
    ) -> None:
        self._graph = graph
        self._samples = samples
        self._outputs = graph.outputs if outputs is None else outputs
        self._parts: dict[tuple[object, ...], list[Part]] = {}

    def error(self, found: Outputs, reference: Outputs) -> Error:
        """The error of the worst output or part."""
        errors = (self.error_of(name, found, reference) for name in self._outputs)
        return max(errors, key=lambda error: error.value, default=Error())

    def error_of(self, output: str, found: Outputs, reference: Outputs) -> Error:
        """The error of one output's worst part, or between its classes if that is worse."""
        errors = self.errors_of(output, found, reference)
        if len(errors) == 1 and errors[0].value < math.inf and reference:
            axis = class_axis(self._graph, self._outputs[output], reference[0][output].shape)
            if axis is not None:
                ours, right = ([each[output] for each in side] for side in (found, reference))
                errors.append(Error(_between_classes(ours, right, axis), output))
        return max(errors, key=lambda error: error.value, default=Error())

    def errors_of(self, output: str, found: Outputs, reference: Outputs) -> list[Error]:
        """The error of each part of one output; one that is infinite if the shapes differ."""
        pieces: dict[tuple[int, str | None], list[tuple[Array, Array]]] = {}
        for sample, ours, right in zip(self._samples, found, reference, strict=True):
            if ours[output].shape != right[output].shape:
                return [Error(math.inf, output)]
            pair = ours[output].ravel(), right[output].ravel()
            parts = self.parts_of(output, right[output].shape, sample)
            for index, (name, places) in enumerate(parts):
                pieces.setdefault((index, name), []).append((pair[0][places], pair[1][places]))
        return [
            Error(relative_l2(*map(np.concatenate, zip(*pairs, strict=True))), output, name)
            for (_, name), pairs in pieces.items()
        ]

    def parts_of(
        self, output: str, shape: tuple[int, ...], sample: Mapping[Value, Array]
    ) -> list[Part]:
        key = output, shape, *(array.shape for array in sample.values())
        if key not in self._parts:
            try:
                self._parts[key] = _split(self._graph, self._outputs[output], shape, sample)
            except ModelError:
                self._parts[key] = _WHOLE
        return self._parts[key]


def class_axis(graph: Graph, tensor: Tensor, shape: tuple[int, ...]) -> int | None:
    """The axis along which a tensor may hold the scores of classes: that of a Softmax which reads
    it, else the last of rows or tokens, or the channels of a map that is no picture.
    """
    for node in graph.consumers(tensor) if isinstance(tensor, Value) else ():
        if node.op == "Softmax" and not node.opaque:
            return int(node.attrs["axis"])
    if len(shape) < 4:
        return -1 if shape else None
    is_picture = shape[1] == _COLOURS and math.prod(shape[2:]) > 1
    return None if is_picture else 1


def _between_classes(found: list[Array], reference: list[Array], axis: int) -> float:
    """Relative L2 of scores less their mean along an axis. A masked score is no class."""
    pieces = []
    for pair in zip(found, reference, strict=True):
        counts = np.abs(pair[1]) < _MASK
        classes = np.maximum(counts.sum(axis, keepdims=True), 1)
        scores = [np.where(counts, each, 0).astype(np.float64) for each in pair]
        centred = [each - each.sum(axis, keepdims=True) / classes for each in scores]
        pieces.append([each[counts] for each in (*centred, scores[1])])
    ours, right, whole = map(np.concatenate, zip(*pieces, strict=True))
    return relative_l2(ours, right) if np.linalg.norm(right) > _ALIKE * np.linalg.norm(whole) else 0


def before_softmax(graph: Graph, output: Tensor) -> Node | None:
    """The Softmax that makes an output, if one does. Its input is the better place to measure,
    since a Softmax can hide a large error or blow up a tiny one.
    """
    last = _way_up(graph, output)[-1:]
    return last[0] if last and last[0].op == "Softmax" and not last[0].opaque else None


def _data(node: Node) -> Tensor | None:
    """The input whose elements the node hands on, rearranged, rounded or scaled."""
    if node.opaque:
        return None
    if node.op in _KEEP_ORDER or (node.op == "Transpose" and node.inputs[1].constant):
        return node.inputs[0]
    variable = [tensor for tensor in node.inputs if not tensor.constant]
    is_elementwise = OPS[node.op].flow == "elementwise" and len(variable) == 1
    return variable[0] if is_elementwise and variable[0].shape == node.output.shape else None


def _way_up(graph: Graph, tensor: Tensor) -> list[Node]:
    """The nodes that hand a tensor on, nearest first, and last the node that makes it."""
    way = []
    data: Tensor | None = tensor
    while data is not None and (node := graph.producer(data)):
        way.append(node)
        data = _data(node)
    return way


def _joins(graph: Graph, output: Tensor) -> dict[Tensor, list[Node]]:
    """The way up from the output to its Concat, and from each part to a Concat of its own."""
    joins, waiting = {}, [output]
    while waiting:
        tensor = waiting.pop()
        way = [] if tensor in joins else _way_up(graph, tensor)
        if way and way[-1].op == "Concat" and not way[-1].opaque:
            joins[tensor] = way
            waiting += way[-1].inputs
    return joins


def _split(
    graph: Graph, output: Tensor, shape: tuple[int, ...], sample: Mapping[Value, Array]
) -> list[Part]:
    """The parts of an output, found by taking its elements' places back through the graph."""
    joins = _joins(graph, output)
    if not joins:
        return _WHOLE
    on_the_way: list[Tensor] = [node.output for way in joins.values() for node in way]
    on_the_way += [tensor for way in joins.values() for tensor in way[-1].inputs]
    shapes = {tensor: static(tensor.shape) for tensor in on_the_way}
    dynamic = [tensor for tensor, known in shapes.items() if known is None]
    arrays = evaluate_nodes(graph, sample, dynamic)
    shapes |= {tensor: array.shape for tensor, array in zip(dynamic, arrays, strict=True)}
    if shapes[output] != shape:
        return _WHOLE

    parts: list[Part] = []
    waiting: list[tuple[Tensor, Array]] = [(output, np.arange(math.prod(shape)))]
    while waiting:
        tensor, places = waiting.pop()
        if tensor not in joins:
            makers = _way_up(graph, tensor)
            parts.append((makers[-1].name if makers else "a constant", places.ravel()))
            continue
        for node in joins[tensor]:
            places = places.reshape(shapes[node.output] or ())
            if node.op == "Transpose":
                order = integers(node.inputs[1])
                places = places.transpose(np.argsort(order) if order else None)
        axis = node.attrs["axis"]
        ends = list(accumulate((shapes[each] or ())[axis] for each in node.inputs[:-1]))
        waiting += zip(node.inputs, np.split(places, ends, axis), strict=True)
    return parts
