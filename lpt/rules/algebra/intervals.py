"""What the producer of a value can give. A rule may rely on it, and a check keeps to it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lpt.graph import Array, Graph, Node, Value
from lpt.graph.types import INTEGERS, TYPES, limits
from lpt.ops import OPS, having
from lpt.rules.algebra.constants import is_uniform
from lpt.rules.algebra.quantizer import Quantizer

_REACH = 16
_SELECTING = having("selects")


class Interval(NamedTuple):
    low: Array
    high: Array
    """The ends, which may differ between channels and may be infinite."""
    levels: int = 0
    """How many evenly spaced values there are; 0 for all that lie between the ends."""

    @classmethod
    def between(cls, low: float, high: float, levels: int = 0) -> Interval:
        return cls(np.asarray(low, np.float64), np.asarray(high, np.float64), levels)

    @classmethod
    def of_type(cls, element_type: str) -> Interval:
        if element_type == "boolean":
            return cls.between(0, 1, 2)
        if element_type not in INTEGERS:
            return cls.between(-np.inf, np.inf)
        low, high = limits(element_type)
        return cls.between(low, high, high - low + 1 if TYPES[element_type].bits <= 16 else 0)

    def hull(self) -> Interval:
        """One interval for all channels."""
        ends = np.append(self.low, self.high)
        alike = is_uniform(self.low) and is_uniform(self.high)
        return Interval.between(ends.min(), ends.max(), self.levels if alike else 0)

    def fitted(self, shape: tuple[int, ...]) -> Interval:
        """Itself if its channels are those of `shape`, else its hull."""
        for end in self.low, self.high:
            axes = zip(end.shape[::-1], shape[::-1], strict=False)
            if end.ndim > len(shape) or any(n not in (1, m) for n, m in axes):
                return self.hull()
        return self

    def nearest(self, array: Array) -> Array:
        low, high, levels = self.fitted(array.shape)
        array = np.clip(array, np.minimum(low, high), np.maximum(low, high))
        if levels:
            step = np.where(high == low, 1, high - low) / (levels - 1)
            array = low + np.rint((array - low) / step) * step
        return array


def interval_of(graph: Graph, value: Value) -> Interval:
    node, moved = graph.source(value), False
    for _ in range(_REACH):
        if node.opaque or value is not node.output or not _selects(node):
            break
        source = node.inputs[0]
        if not isinstance(source, Value):
            break
        moved = moved or node.op != "Convert"
        value, node = source, graph.source(source)
    interval = (None if node.opaque else _given_by(graph, node)) or Interval.of_type(value.type)
    return interval.hull() if moved else interval


def _selects(node: Node) -> bool:
    if node.op == "Convert":
        return TYPES[node.output.type].limits is None
    return node.op in _SELECTING and node.inputs[0].type == node.output.type


def _given_by(graph: Graph, node: Node) -> Interval | None:
    of_type = Interval.of_type(node.output.type)
    is_linear = node.op == "DequantizeLinear"
    quantizer = Quantizer.ending_in(graph, node.output) if is_linear else Quantizer.of(node)
    if quantizer and quantizer.low.size:
        ends = quantizer.low.astype(np.float64), quantizer.high.astype(np.float64)
        return Interval(*ends, quantizer.levels)
    bounds = OPS[node.op].bounds if node.op in OPS else None
    if node.op == "Clamp":
        bounds = node.attrs["min"], node.attrs["max"]
    return Interval.between(*np.clip(bounds, of_type.low, of_type.high)) if bounds else None
