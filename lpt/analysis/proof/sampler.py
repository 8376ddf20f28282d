"""Inputs for a region: seeded, with the ends of each range, and spread over what matters."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from lpt.analysis.proof.region import Input, Region
from lpt.analysis.proof.sizes import ELEMENTWISE, Shapes
from lpt.graph import Array, Constant, Node, Tensor, Value
from lpt.graph.types import TYPES, cast
from lpt.ops import OPS
from lpt.rules.algebra.intervals import Interval
from lpt.rules.algebra.quantizer import input_interval

Arrays: TypeAlias = dict[Value, Array]
Style: TypeAlias = Literal["mixed", "low", "high", "counting", "readable"]

_NEAR_ZERO = Interval.between(-4, 4)
_WIDE = Interval.between(-300, 300)
_MAX_RANGES = 4
_AT_EACH_END = 0.05
_BEYOND = 0.15
"""How far past each end of a range the values go, as a part of its width."""
_WITH_AXES = ("Reduce", "MVN", "NormalizeL2", "Unsqueeze")
_WITH_A_REMAINDER = (("Reshape", 1), ("VariadicSplit", 2))
_INVERSES = {"Add": np.subtract, "Subtract": np.add, "Multiply": np.divide, "Divide": np.multiply}


class Sampler:
    def __init__(self, region: Region) -> None:
        self._region = region
        self._random = np.random.default_rng(0)
        self._indexed = {
            node.inputs[port]: (node, port)
            for node in region.before.nodes
            for port in OPS[node.op].index_inputs(len(node.inputs), node.attrs)
            if port < len(node.inputs)
        }

    @cached_property
    def _ranges(self) -> dict[Tensor, list[Interval]]:
        return _telling_ranges(self._region)

    @property
    def draws_indices(self) -> bool:
        return any(each.value in self._indexed for each in self._region.inputs)

    def draw(self, shapes: Shapes, length: int, style: Style = "mixed") -> Arrays:
        """`length` stands for each length that is computed at run time."""
        inputs = self._region.inputs
        sized: dict[Tensor, tuple[int, ...]] = {
            each.value: shape for each, shape in zip(inputs, shapes, strict=True)
        }
        arrays = {}
        for each in inputs:
            value = each.value
            if value in self._indexed:
                array = self._indices(value, sized, length)
            else:
                array = self._numbers(each, sized[value], style)
            arrays[value] = cast(np.asarray(array), value.type if value.type in TYPES else "f32")
        return arrays

    def _numbers(self, each: Input, shape: tuple[int, ...], style: Style) -> Array:
        domain, random = each.domain.fitted(shape), self._random
        low, high, levels = domain
        if style == "counting":
            counting = (np.arange(np.prod(shape, dtype=int)) % 100 + 1.0).reshape(shape)
            return domain.nearest(counting)
        if levels and style == "readable":
            # A term that is 0 or saturated shows nothing.
            part = np.rint(random.uniform(0.05, 0.95, shape) * (levels - 1)) / (levels - 1)
            return np.asarray(low + (high - low) * part)
        if levels and style != "mixed":
            return np.broadcast_to(low if style == "low" else high, shape)
        if levels:
            part = np.rint(self._parts(shape, 0) * (levels - 1)) / (levels - 1)
            return np.asarray(low + (high - low) * part)
        ranges = self._ranges[each.value] * 4 + [_NEAR_ZERO, _WIDE]
        if (high - low).max() < _WIDE.high - _WIDE.low:
            ranges += [domain] * len(ranges)
        if style != "mixed":
            ends = ranges[0].fitted(shape)
            if style == "readable":
                drawn = ends.low + (ends.high - ends.low) * self._parts(shape, _BEYOND)
                return np.clip(_to_few_digits(drawn, 4 if ends.levels else 3), low, high)
            end = ends.low if style == "low" else ends.high
            return np.broadcast_to(np.clip(end, low, high), shape)
        parts, picks = self._parts(shape, _BEYOND), random.integers(len(ranges), size=shape)
        on_tie = random.random(shape, np.float32) < _AT_EACH_END
        array = np.empty(shape)
        for key, picked in {id(found): found for found in ranges}.items():
            start, stop, steps = picked.fitted(shape)
            part = parts
            if steps:
                part = np.where(on_tie, (np.floor(parts * (steps - 1)) + 0.5) / (steps - 1), parts)
            chosen = np.array([id(found) == key for found in ranges])[picks]
            np.copyto(array, start + (stop - start) * part, where=chosen)
        return np.clip(array, low, high)

    def _parts(self, shape: tuple[int, ...], beyond: float) -> Array:
        """Places in a range, from 0 at one end to 1 at the other, with many at the very ends."""
        margin = beyond + _AT_EACH_END
        parts = self._random.uniform(-margin, 1 + margin, shape)
        return np.asarray(
            parts - np.clip(parts - np.clip(parts, 0, 1), -_AT_EACH_END, _AT_EACH_END)
        )

    def _indices(self, value: Value, sized: dict[Tensor, tuple[int, ...]], length: int) -> Array:
        node, port = self._indexed[value]
        shape = sized[value]
        if node.op.startswith("Gather") and port == 1:
            return self._random.integers(_gathered_length(node, length), size=shape)
        if node.op == "Transpose" or node.op.startswith(_WITH_AXES):
            count = int(np.prod(shape))
            return np.reshape(count * (node.op == "Transpose") - 1 - np.arange(count), shape)
        unknown = {1: 0, 3: 1}.get(port, length) if node.op.endswith("Slice") else length
        known = list(value.partial or [None] * int(np.prod(shape)))
        if node.op == "VariadicSplit":
            unknown = 1
        if (node.op, port) in _WITH_A_REMAINDER and None in known and -1 not in known:
            known[-1 - known[::-1].index(None)] = -1
        return np.reshape([unknown if n is None else n for n in known], shape)


def _to_few_digits(array: Array, digits: int) -> Array:
    """Before a quantizer it takes one more, or there would be nothing left to round."""
    unit = 10 ** (np.floor(np.log10(np.abs(array).max(initial=1e-30))) + 1 - digits)
    return np.asarray(np.rint(array / unit) * unit)


def _gathered_length(node: Node, length: int) -> int:
    """A bound that every index may stay below."""
    lengths = node.inputs[0].shape or (1,)
    axis = node.inputs[-1].constant if node.op == "Gather" else None
    if axis:
        lengths = (lengths[axis.array.item()],)
    return max(min(n if n >= 0 else min(length, 2) for n in lengths), 1)


def _telling_ranges(region: Region) -> dict[Tensor, list[Interval]]:
    """For each tensor, the ranges over which a quantizer or Clamp behind it does not saturate.

    Failing those, it is the range that brings an output near zero, where no term hides another.
    """
    ranges: dict[Tensor, list[Interval]] = defaultdict(list)
    for side in region.after, region.before:
        for output in side.outputs:
            ranges[output].append(_NEAR_ZERO)
        for node in reversed(side.nodes):
            own = _own_range(node)
            for port, tensor in enumerate(node.inputs):
                if isinstance(tensor, Constant) or not node.outputs:
                    continue
                behind = [own] if own else ranges[node.output][:_MAX_RANGES]
                found = [_undone(node, port, each) for each in behind]
                ranges[tensor] = [each for each in found if each] + ranges[tensor]
    for each in region.inputs:
        ranges[each.value] = ranges[each.value][:_MAX_RANGES]
    return ranges


def _own_range(node: Node) -> Interval | None:
    if node.op == "Clamp":
        ends = [end for end in (node.attrs["min"], node.attrs["max"]) if abs(end) < 1e30]
        ends += [sign * (2 * abs(ends[0]) + 1) for sign in (-1, 1)] if len(ends) == 1 else []
        return Interval.between(min(ends), max(ends)) if ends else None
    if not (interval := input_interval(node)):
        return None
    return Interval(*interval, node.attrs.get("levels") or 1 << TYPES[node.output.type].bits)


def _undone(node: Node, port: int, wanted: Interval) -> Interval | None:
    """The range of an input that gives this range of the output, as far as that is plain."""
    other = node.inputs[1 - port] if node.op in _INVERSES else None
    if isinstance(other, Constant) and (port == 0 or node.op in ("Add", "Multiply")):
        try:
            low, high = (np.asarray(_INVERSES[node.op](end, other.array)) for end in wanted[:2])
        except ValueError:
            return None
        wanted = Interval(low, high, wanted.levels)
    if not wanted.low.size or not (np.abs(wanted.low) + np.abs(wanted.high)).max() < 1e30:
        return None
    return wanted if node.op in ELEMENTWISE or node.op == "QuantizeLinear" else wanted.hull()
