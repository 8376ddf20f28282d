"""The range that a tensor cannot leave, worked out from the quantizers above it."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from lpt.graph import Array, Graph, Node, Shape, Tensor
from lpt.graph.types import TYPES, limits
from lpt.ops import OPS, having, integers, run
from lpt.ops.layers import LAYERS, OUTPUT_AXES
from lpt.ops.normalization import batch_norm_order, mvn_axes
from lpt.rules.algebra.quantizer import Quantizer, input_interval


class Range(NamedTuple):
    low: Any
    high: Any
    """Numbers, or arrays that broadcast against the tensor."""
    step: float | None = None
    """If every value is a multiple of it."""

    @property
    def overall(self) -> Range:
        return Range(float(np.min(self.low)), float(np.max(self.high)), self.step)

    @property
    def is_bounded(self) -> bool:
        return bool(np.all(np.abs(self.low) < _HUGE) and np.all(np.abs(self.high) < _HUGE))


_HUGE = 1e18
UNBOUNDED = Range(-math.inf, math.inf)
_FIXED = {
    name: Range(*op.bounds) for name, op in OPS.items() if op.bounds and "curve" not in op.traits
}
_SELECTING = {*having("selects"), "Convert"}
_PADDING = {"Pad", "SpaceToBatch"}
_AVERAGING = having("averages")
_CURVES = having("curve")
_TURNS = np.linspace(-8, 8, 1601)
"""Outside this stretch all of `_CURVES` are monotonic."""
_CORNERS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": np.add,
    "Subtract": np.subtract,
    "Multiply": np.multiply,
    "Divide": np.divide,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
}
"""These take their extremes where both operands do."""


class Ranges:
    """A constant of over `most_values` values is not read, and counts as unbounded."""

    def __init__(self, graph: Graph, most_values: float = math.inf) -> None:
        self._graph, self._most_values = graph, most_values
        self._known: dict[Tensor, Range] = {}

    def of(self, tensor: Tensor) -> Range:
        known, stack = self._known, [tensor]
        with np.errstate(all="ignore"):
            while stack:
                top = stack.pop()
                if top in known:
                    continue
                if found := self._stated(top):
                    known[top] = found
                    continue
                node = self._graph.source(top)
                if waiting := [each for each in node.inputs if each not in known]:
                    stack += [top, *waiting]
                else:
                    known[top] = _through(node, [known[each] for each in node.inputs])
        return known[tensor].overall

    def of_codes(self, codes: Tensor) -> tuple[int, int]:
        """The least and the greatest value of an integer tensor."""
        first, last = limits(codes.type)
        found, waiting = [], [codes]
        for tensor in waiting:
            node = self._graph.producer(tensor)
            if node and (node.op in _SELECTING or node.op == "Concat"):
                sources = node.inputs if node.op == "Concat" else node.inputs[:1]
                waiting += [each for each in sources if each not in waiting]
            else:
                found.append((node and self._given_by(node)) or Range(first, last))
        low, high, _ = _union(found)
        # What passes the type's ends wraps around.
        return (round(low), round(high)) if first <= low <= high <= last else (first, last)

    def _given_by(self, node: Node) -> Range | None:
        """The codes that a quantizer can give for the range of its input, or a Clamp lets pass."""
        if node.op == "Clamp":
            return Range(node.attrs["min"], node.attrs["max"])
        if (interval := input_interval(node)) is None:
            return None
        quantizer, given = Quantizer.of(node), self.of(node.inputs[0])
        if node.op == "FakeQuantize" and quantizer is None:
            return None
        first, last = quantizer.ends if quantizer else limits(node.output.type)
        with np.errstate(all="ignore"):
            parts = [(end - interval[0]) / (interval[1] - interval[0]) for end in given[:2]]
            parts = [np.clip(np.nan_to_num(part, nan=at), 0, 1) for at, part in enumerate(parts)]
        return _span(np.rint(first + part * (last - first)) for part in parts)

    def _stated(self, tensor: Tensor) -> Range | None:
        if quantizer := Quantizer.ending_in(self._graph, tensor):
            (low, high), steps = quantizer.bounds, quantizer.step
            step = float(steps.flat[0])
            codes = low / (step or 1)
            is_grid = (steps == step).all() and np.abs(codes - np.rint(codes)).max() < 1e-3
            return Range(low, high, step if is_grid and step else None)
        if tensor.constant:
            array = tensor.constant.array
            return Range(array, array) if array.size else Range(0, 0)
        if tensor.type in TYPES and (ends := TYPES[tensor.type].limits):
            return Range(*ends, 1) if TYPES[tensor.type].bits <= 16 else UNBOUNDED
        node = self._graph.source(tensor)
        if any(each.constant and each.constant.size > self._most_values for each in node.inputs):
            return UNBOUNDED
        if node.op == "Divide" and self._is_norm_of(*node.inputs):
            return Range(-1, 1)
        return UNBOUNDED if node.opaque or not node.inputs else _FIXED.get(node.op)

    def _is_norm_of(self, data: Tensor, divisor: Tensor) -> bool:
        """Exporters spell x/‖x‖ out, with a guard against 0 that only makes the divisor larger."""
        while node := self._graph.producer(divisor):
            if node.op in ("ReduceL1", "ReduceL2"):
                return node.inputs[0] is data and node.attrs["keep_dims"]
            test = self._graph.producer(node.inputs[0]) if node.op == "Select" else None
            if test and test.op == "Equal" and test.inputs[0] is node.inputs[2]:
                divisor = node.inputs[2]
            elif node.op in ("Broadcast", "Maximum"):
                divisor = node.inputs[0]
            else:
                break
        return False


def _through(node: Node, given: list[Range]) -> Range:
    op, first = node.op, given[0].overall
    if op in _CURVES:
        return _along_curve(node, first)
    if op in _CORNERS:
        return _at_corners(node, *given)
    if op == "PRelu":
        sloped = _span(min(first.low, 0) * end for end in given[1].overall[:2])
        return _union([sloped, Range(0, max(first.high, 0))])
    if op in ("Concat", "ScatterUpdate", "Select"):
        sources = {"Concat": given, "Select": given[1:], "ScatterUpdate": given[::2]}
        return _union(sources[op])
    if op in _SELECTING:
        return first
    if op in _PADDING:
        return _union([first, given[3] if op == "Pad" and len(given) > 3 else Range(0, 0)])
    if op in _AVERAGING and "cubic" not in node.attrs.get("mode", ""):
        return _union([first, Range(0, 0)])._replace(step=None)
    if op == "BatchNormInference":
        data, gamma, beta, mean, variance = (given[i] for i in batch_norm_order(node.inputs))
        factor = gamma.low / np.sqrt(variance.low + node.attrs["epsilon"])
        ends = _span((end - mean.low) * factor + beta.low for end in data.overall[:2])
        is_fixed = sum(each.constant is None for each in node.inputs) == 1
        return ends.overall if is_fixed else UNBOUNDED
    if op == "MVN":
        return _normalized(node, first)
    if op == "MatMul" and not node.inputs[1].constant:
        terms = _count(node.inputs[0].shape, (_summed_axis(node),))
        return _span(a * b * terms for a in first[:2] for b in given[1].overall[:2])
    if op == "ReduceSum":
        terms = _count(node.inputs[0].shape, integers(node.inputs[1]))
        return _span(end * terms for end in first[:2])
    if op in LAYERS and node.inputs[1].constant:
        return _weighted(node, first, node.inputs[1].constant.array)
    return UNBOUNDED


def _span(ends: Any) -> Range:
    ends = list(ends)
    low, high = reduce(np.minimum, ends), reduce(np.maximum, ends)
    return UNBOUNDED if np.isnan(low).any() or np.isnan(high).any() else Range(low, high)


def _union(parts: list[Range]) -> Range:
    parts = [each.overall for each in parts]
    steps = {each.step for each in parts if each.low or each.high}
    span = _span(end for each in parts for end in each[:2])
    return span._replace(step=steps.pop() if len(steps) == 1 else None)


def _along_curve(node: Node, given: Range) -> Range:
    arguments = [each.constant.array for each in node.inputs[1:] if each.constant]
    if len(arguments) < len(node.inputs) - 1:
        return UNBOUNDED
    ends = np.clip(given[:2], -_HUGE * 10, _HUGE * 10)
    points = np.clip([*ends, *_TURNS], *ends).astype(np.float32)
    values = run(node, [points, *arguments])[0].astype(np.float64)
    span = _span([values.min(), values.max()])
    return span._replace(step=given.step) if node.op in ("Relu", "Abs", "Negative") else span


def _at_corners(node: Node, first: Range, second: Range) -> Range:
    if node.op == "Divide" and np.any((second.low <= 0) & (second.high >= 0)):
        return UNBOUNDED
    corners = [[np.asarray(end, np.float64) for end in each[:2]] for each in (first, second)]
    return _span(_CORNERS[node.op](a, b) for a in corners[0] for b in corners[1])


def _normalized(node: Node, given: Range) -> Range:
    """Of n values with variance 1, none is further than √(n − 1) from their mean."""
    if not node.attrs["normalize_variance"]:
        return _span([given.low - given.high, given.high - given.low])
    count = _count(node.inputs[0].shape, mvn_axes(node.inputs, node.attrs))
    return _span(sign * math.sqrt(count - 1) for sign in (-1, 1))


def _weighted(node: Node, given: Range, weights: Array) -> Range:
    """Each term is at its extreme. The range includes 0, since terms may be padding."""
    summed: tuple[int, ...] = (max(weights.ndim - 2 + node.attrs.get("transpose_b", 0), 0),)
    if node.op in OUTPUT_AXES:
        summed = tuple(axis for axis in range(weights.ndim) if axis not in OUTPUT_AXES[node.op])
    up, down = (each(weights, 0).sum(summed, np.float64) for each in (np.maximum, np.minimum))
    low, high = min(given.low, 0), max(given.high, 0)
    return _span([up * low + down * high, up * high + down * low]).overall


def _summed_axis(product: Node) -> int:
    """Of a MatMul's first input."""
    return -2 if product.attrs["transpose_a"] and len(product.inputs[0].shape or ()) > 1 else -1


def _count(shape: Shape, axes: tuple[int, ...] | None) -> float:
    if shape is None or axes is None or any(shape[axis] < 1 for axis in axes):
        return math.nan
    return math.prod(shape[axis] for axis in axes)
