"""How a tensor's values lie on its quantizer's levels, and which channel fails a condition."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lpt.engine import Candidate
from lpt.graph import Array, Graph, Node, Tensor
from lpt.graph.types import is_code, limits
from lpt.rules import Dequantization
from lpt.rules.algebra.constants import is_uniform, spanned_axes
from lpt.rules.algebra.quantizer import Quantizer, input_interval

MAX_BINS = 256
_CHUNK = 1 << 18
_DEQUANTIZING = ("Convert", "Subtract", "Multiply", "DequantizeLinear")


class Levels(NamedTuple):
    """The values that a quantizer can give a tensor. The arrays broadcast against that."""

    number: int
    first: Array
    last: Array
    """The ends, in the tensor's own units: codes for a tensor of codes."""
    scale: Array | None
    """The real distance between two levels, where the graph tells it."""

    def channel_axis(self, rank: int) -> int | None:
        shape = np.broadcast(self.first, self.last, 0 if self.scale is None else self.scale).shape
        return next(iter(spanned_axes(shape, rank)), None)


def levels_of(graph: Graph, tensor: Tensor, consumer: Node | None = None) -> Levels | None:
    """The levels of the quantizer that rounds `tensor` next, or else of the one that made it.

    The graph does not index the consumers of a plain constant, so its `consumer` must be given.
    """
    consumers = [consumer] if consumer else []
    consumers = [each for each in (*consumers, *graph.consumers(tensor)) if not each.opaque]
    for node in consumers:
        if node.inputs[0] is tensor and (ends := input_interval(node)):
            number = node.attrs.get("levels") or _count(node.output.type)
            return Levels(number, *ends, np.asarray((ends[1] - ends[0]) / (number - 1)))
    if is_code(tensor.type):
        readers = (node for node in consumers if node.inputs[0] is tensor)
        found = next(filter(None, (_dequantized_by(graph, node) for node in readers)), None)
        first, last = map(np.asarray, limits(tensor.type))
        return Levels(_count(tensor.type), first, last, _scale(found) if found else None)
    found = Quantizer.ending_in(graph, tensor)
    return found and Levels(found.levels, found.low, found.high, _scale(found))


def _count(code_type: str) -> int:
    first, last = limits(code_type)
    return last - first + 1


def _scale(quantizer: Quantizer) -> Array:
    return np.asarray((quantizer.high - quantizer.low) / (quantizer.levels - 1))


def _dequantized_by(graph: Graph, first: Node) -> Quantizer | None:
    node: Node | None = first
    for _ in _DEQUANTIZING:
        if node is None or node.op not in _DEQUANTIZING:
            break
        if node.op in ("Multiply", "DequantizeLinear"):
            return Quantizer.ending_in(graph, node.output)
        node = graph.sole_consumer(node.output)
    return None


class Histogram(NamedTuple):
    counts: Array
    """One bin for each level, or `MAX_BINS` of equal width."""
    below: int
    above: int
    """The values that the quantizer clips at its first and its last level."""
    not_finite: int
    least: float
    greatest: float
    mean: float
    """Of the finite values."""


def histogram(array: Array, levels: Levels | None) -> Histogram:
    """The values by level, or without `levels` over their own range. It works in small pieces."""
    least, greatest, total, finite = np.inf, -np.inf, 0.0, 0
    for (piece,) in _pieces(array):
        values = piece[np.isfinite(piece)]
        least, greatest = values.min(initial=least), values.max(initial=greatest)
        total, finite = total + values.sum(), finite + values.size
    if not finite:
        least = greatest = 0
    number, first, last, _ = levels or (MAX_BINS, np.asarray(least), np.asarray(greatest), None)
    bins = min(number, MAX_BINS)
    counts = np.zeros(bins + 2, np.int64)
    for values, low, high in _pieces(array, first, last):
        with np.errstate(all="ignore"):
            level = np.rint((values - low) / np.where(high == low, 1, high - low) * (number - 1))
        level = level[np.isfinite(values) & ~np.isnan(level)]
        bin_ = np.clip(np.floor(level * bins / number), -1, bins).astype(np.int64)
        counts += np.bincount(bin_ + 1, minlength=bins + 2)
    ends = int(counts[0]), int(counts[-1]), array.size - finite
    return Histogram(counts[1:-1], *ends, least, greatest, total / max(finite, 1))


def _pieces(*arrays: Array) -> Iterator[tuple[Array, ...]]:
    """The arrays broadcast together, as runs of f64."""
    flags: Any = ["external_loop", "buffered", "zerosize_ok"]
    types = [np.float64] * len(arrays)
    for piece in np.nditer(arrays, flags, None, types, casting="unsafe", buffersize=_CHUNK):
        yield piece if isinstance(piece, tuple) else (piece,)


def largest_by_channel(array: Array, axis: int) -> Array:
    """For each index along `axis`, the value of the greatest magnitude, with its sign."""
    others = tuple(each for each in range(array.ndim) if each != axis)
    low, high = (np.asarray(end(array, others), np.float64) for end in (np.min, np.max))
    return np.where(-low > high, low, high)


class Fault(NamedTuple):
    """The constant that fails a condition."""

    label: str
    values: Array
    channel: int | None
    """An index into the flattened values, where the condition singles one out."""


def fault_of(candidate: Candidate) -> Fault | None:
    """The per-channel constant for which a match is rejected, if it is rejected for one."""
    if not candidate.failure or not (finding := candidate.failure.finding):
        return None
    if (channel := finding.values.get("in channel")) is not None:
        label, match = next(iter(finding.values)), candidate.match
        found = Dequantization.ending_in(match.graph, match.node.inputs[finding.port or 0])
        values = found.constants.get(label)
        return None if values is None or channel >= values.size else Fault(label, values, channel)
    for label, values in finding.values.items():
        if not isinstance(values, np.ndarray) or not values.size or is_uniform(values):
            continue
        if "along axis" in finding.values or candidate.failure.condition.code.endswith("varies"):
            kinds, counts = np.unique(values, return_counts=True)
            usual = kinds[counts.argmax()] if counts.max() > 1 else values.flat[0]
            return Fault(label, values, int(np.argmax(values != usual)))
        return Fault(label, values, int(np.argmax(values != 0)) if label == "zero point" else None)
    return None
