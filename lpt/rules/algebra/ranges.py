"""The interval that a tensor cannot leave, worked out from the quantizers above it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lpt.graph import Array, Graph, Node, Shape, Tensor, Value
from lpt.graph.types import FLOATS, limits
from lpt.ops import OPS, having, integers, run
from lpt.ops.layers import LAYERS, OUTPUT_AXES
from lpt.ops.normalization import batch_norm_order, mvn_axes
from lpt.rules.algebra.intervals import HUGE, UNBOUNDED, Interval
from lpt.rules.algebra.quantizer import Quantizer, input_interval

_NEAR = 16
_ZERO = Interval.between(0, 0)
_SELECTING = having("selects")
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


def interval_of(graph: Graph, value: Value) -> Interval:
    """What the producer of a value can give. A rule may rely on it, and a check keeps to it."""
    return Ranges(graph, is_near=True).by_channel(value)


class Ranges:
    """A constant of over `most_values` values is not read, and counts as unbounded.

    If `is_near`, only a few nodes that pick values are looked through, and no arithmetic.
    """

    def __init__(self, graph: Graph, most_values: float = math.inf, is_near: bool = False) -> None:
        self._graph, self._most_values, self._is_near = graph, most_values, is_near
        self._known: dict[Tensor, Interval] = {}

    def of(self, tensor: Tensor) -> Interval:
        return self.by_channel(tensor).hull()

    def by_channel(self, tensor: Tensor) -> Interval:
        known, stack = self._known, [tensor]
        with np.errstate(all="ignore"):
            while stack:
                top = stack.pop()
                if top in known:
                    continue
                if found := self._stated(top, len(stack)):
                    known[top] = found
                    continue
                node = self._graph.source(top)
                read = node.inputs[:1] if _selects(node, top) else node.inputs
                if waiting := [each for each in read if each not in known]:
                    stack += [top, *waiting]
                else:
                    known[top] = _through(node, [known[each] for each in read])
        return known[tensor]

    def of_codes(self, codes: Tensor) -> tuple[int, int]:
        """The least and the greatest value of an integer tensor."""
        first, last = limits(codes.type)
        found, waiting = [], [codes]
        for tensor in waiting:
            node = self._graph.producer(tensor)
            if node and (node.op in _SELECTING or node.op in ("Convert", "Concat")):
                sources = node.inputs if node.op == "Concat" else node.inputs[:1]
                waiting += [each for each in sources if each not in waiting]
            else:
                found.append((node and self._given_by(node)) or Interval.between(first, last))
        low, high = map(float, Interval.union(found)[:2])
        # What passes the type's ends wraps around.
        return (round(low), round(high)) if first <= low <= high <= last else (first, last)

    def _given_by(self, node: Node) -> Interval | None:
        """The codes that a quantizer can give for the range of its input, or a Clamp lets pass."""
        if bounds := _bounds(node):
            return Interval.between(*bounds)
        if (interval := input_interval(node)) is None:
            return None
        quantizer, given = Quantizer.of(node), self.of(node.inputs[0])
        if node.op == "FakeQuantize" and quantizer is None:
            return None
        first, last = quantizer.ends if quantizer else limits(node.output.type)
        with np.errstate(all="ignore"):
            parts = [(end - interval[0]) / (interval[1] - interval[0]) for end in given[:2]]
            parts = [np.clip(np.nan_to_num(part, nan=at), 0, 1) for at, part in enumerate(parts)]
        return Interval.spanning(np.rint(first + part * (last - first)) for part in parts)

    def _stated(self, tensor: Tensor, depth: int) -> Interval | None:
        """`None` if it is to be worked out from the inputs of the tensor's producer."""
        node = self._graph.producer(tensor)
        quantizer = Quantizer.of(node)
        if node and not quantizer and (node.op == "DequantizeLinear" or not self._is_near):
            quantizer = Quantizer.ending_in(self._graph, tensor)
        if quantizer and quantizer.low.size:
            return Interval.between(*quantizer.bounds, quantizer.levels)
        if tensor.constant and not self._is_near:
            array = tensor.constant.array
            return Interval(array, array) if array.size else _ZERO
        own = Interval.of_type(tensor.type)
        if not (own.levels or self._is_near):
            own = UNBOUNDED  # No quantizer could span a wide integer type.
        if node is None or node.opaque or not node.inputs:
            return own
        if self._is_near:
            is_followed = _selects(node, tensor) and depth < _NEAR
        elif any(each.constant and each.constant.size > self._most_values for each in node.inputs):
            is_followed = False
        elif node.op == "Divide" and self._is_norm_of(*node.inputs):
            return Interval.between(-1, 1)
        else:
            is_followed = tensor.type in FLOATS and (node.op in _CURVES or not _bounds(node))
        if is_followed:
            return None
        bounds = _bounds(node)
        return Interval.between(*np.clip(bounds, own.low, own.high)) if bounds else own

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


def _selects(node: Node, output: Tensor) -> bool:
    if node.op == "Convert":
        return output.type in FLOATS
    return node.op in _SELECTING and node.inputs[0].type == output.type


def _bounds(node: Node) -> tuple[float, float] | None:
    """What a node keeps to, whatever it reads."""
    if node.op == "Clamp":
        return node.attrs["min"], node.attrs["max"]
    return OPS[node.op].bounds if node.op in OPS else None


def _through(node: Node, given: list[Interval]) -> Interval:
    if node.op == "Convert":
        return given[0]
    op, first = node.op, given[0].hull()
    if op in _CURVES:
        return _along_curve(node, first)
    if op in _CORNERS:
        return _at_corners(node, *given)
    if op == "PRelu":
        sloped = Interval.spanning(np.minimum(first.low, 0) * end for end in given[1].hull()[:2])
        return Interval.union([sloped, Interval.between(0, np.maximum(first.high, 0))])
    if op in ("Concat", "ScatterUpdate", "Select"):
        sources = {"Concat": given, "Select": given[1:], "ScatterUpdate": given[::2]}
        return Interval.union(sources[op])
    if op in _SELECTING:
        return first
    if op in _PADDING:
        return Interval.union([first, given[3] if op == "Pad" and len(given) > 3 else _ZERO])
    if op in _AVERAGING and "cubic" not in node.attrs.get("mode", ""):
        return Interval.union([first, _ZERO])._replace(levels=0)
    if op == "BatchNormInference":
        data, gamma, beta, mean, variance = (given[i] for i in batch_norm_order(node.inputs))
        factor = gamma.low / np.sqrt(variance.low + node.attrs["epsilon"])
        ends = Interval.spanning((end - mean.low) * factor + beta.low for end in data.hull()[:2])
        is_fixed = sum(each.constant is None for each in node.inputs) == 1
        return ends.hull() if is_fixed else UNBOUNDED
    if op == "MVN":
        return _normalized(node, first)
    if op == "MatMul" and not node.inputs[1].constant:
        terms = _count(node.inputs[0].shape, (_summed_axis(node),))
        return Interval.spanning(a * b * terms for a in first[:2] for b in given[1].hull()[:2])
    if op == "ReduceSum":
        terms = _count(node.inputs[0].shape, integers(node.inputs[1]))
        return Interval.spanning(end * terms for end in first[:2])
    if op in LAYERS and node.inputs[1].constant:
        return _weighted(node, first, node.inputs[1].constant.array)
    return UNBOUNDED


def _along_curve(node: Node, given: Interval) -> Interval:
    arguments = [each.constant.array for each in node.inputs[1:] if each.constant]
    if len(arguments) < len(node.inputs) - 1:
        return UNBOUNDED
    ends = np.clip(given[:2], -HUGE * 10, HUGE * 10)
    points = np.clip([*ends, *_TURNS], *ends).astype(np.float32)
    values = run(node, [points, *arguments])[0].astype(np.float64)
    step = given.step if node.op in ("Relu", "Abs", "Negative") else None
    if step:  # In f32 the ends are a little off their multiples.
        values = np.rint(values / step) * step
    return Interval.spanning([values.min(), values.max()], step)


def _at_corners(node: Node, first: Interval, second: Interval) -> Interval:
    if node.op == "Divide" and np.any((second.low <= 0) & (second.high >= 0)):
        return UNBOUNDED
    corners = [[np.asarray(end, np.float64) for end in each[:2]] for each in (first, second)]
    return Interval.spanning(_CORNERS[node.op](a, b) for a in corners[0] for b in corners[1])


def _normalized(node: Node, given: Interval) -> Interval:
    """Of n values with variance 1, none is further than √(n − 1) from their mean."""
    if not node.attrs["normalize_variance"]:
        return Interval.spanning([given.low - given.high, given.high - given.low])
    count = _count(node.inputs[0].shape, mvn_axes(node.inputs, node.attrs))
    return Interval.spanning(sign * math.sqrt(count - 1) for sign in (-1, 1))


def _weighted(node: Node, given: Interval, weights: Array) -> Interval:
    """Each term is at its extreme. The range includes 0, since terms may be padding."""
    summed: tuple[int, ...] = (max(weights.ndim - 2 + node.attrs.get("transpose_b", 0), 0),)
    if node.op in OUTPUT_AXES:
        summed = tuple(axis for axis in range(weights.ndim) if axis not in OUTPUT_AXES[node.op])
    up, down = (each(weights, 0).sum(summed, np.float64) for each in (np.maximum, np.minimum))
    low, high = np.minimum(given.low, 0), np.maximum(given.high, 0)
    return Interval.spanning([up * low + down * high, up * high + down * low]).hull()


def _summed_axis(product: Node) -> int:
    """Of a MatMul's first input."""
    return -2 if product.attrs["transpose_a"] and len(product.inputs[0].shape or ()) > 1 else -1


def _count(shape: Shape, axes: tuple[int, ...] | None) -> float:
    if shape is None or axes is None or any(shape[axis] < 1 for axis in axes):
        return math.nan
    return math.prod(shape[axis] for axis in axes)
