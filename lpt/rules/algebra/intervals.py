"""The values that a tensor can take: all between two ends, or evenly spaced ones."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from lpt.graph import Array
from lpt.graph.types import INTEGERS, TYPES, limits
from lpt.rules.algebra.constants import is_uniform

_SAME_STEP = 1e-6
HUGE = 1e18
"""An end this far out bounds nothing."""


class Interval(NamedTuple):
    low: Array
    high: Array
    """The ends, which may differ between channels and may be infinite."""
    levels: int = 0
    """How many evenly spaced values there are; 0 for all that lie between the ends."""

    @classmethod
    def between(cls, low: Any, high: Any, levels: int = 0) -> Interval:
        return cls(np.asarray(low, np.float64), np.asarray(high, np.float64), levels)

    @classmethod
    def of_type(cls, element_type: str) -> Interval:
        if element_type == "boolean":
            return cls.between(0, 1, 2)
        if element_type not in INTEGERS:
            return cls.between(-np.inf, np.inf)
        low, high = limits(element_type)
        return cls.between(low, high, high - low + 1 if TYPES[element_type].bits <= 16 else 0)

    @classmethod
    def spanning(cls, ends: Iterable[Any], step: float | None = None) -> Interval:
        """The least that holds these numbers or arrays, with only multiples of any `step`."""
        ends = list(ends)
        low, high = reduce(np.minimum, ends), reduce(np.maximum, ends)
        if np.isnan(low).any() or np.isnan(high).any():
            return UNBOUNDED
        return cls.between(low, high, round(float(high - low) / step) + 1 if step else 0)

    @classmethod
    def union(cls, parts: Iterable[Interval]) -> Interval:
        """One interval for all of them and all their channels."""
        hulls = [each.hull() for each in parts]
        steps = [each.step or 0 for each in hulls if each.low or each.high] or [0]
        step = steps[0] if np.ptp(steps) < _SAME_STEP * steps[0] else None
        return cls.spanning((end for each in hulls for end in each[:2]), step)

    @property
    def is_bounded(self) -> bool:
        return bool((np.abs(self.low) < HUGE).all() and (np.abs(self.high) < HUGE).all())

    @property
    def step(self) -> float | None:
        """The distance between the values, if all are multiples of it."""
        if self.levels < 2 or not self.is_bounded:
            return None
        steps = np.abs(self.high - self.low) / (self.levels - 1)
        step = float(steps.flat[0])
        codes = self.low / (step or 1)
        is_grid = np.ptp(steps) < _SAME_STEP * step and np.abs(codes - np.rint(codes)).max() < 1e-3
        return step if is_grid else None

    def hull(self) -> Interval:
        """One interval for all channels."""
        ends = [extreme(end) for end in self[:2] for extreme in (np.min, np.max)]
        if self.levels and is_uniform(self.low) and is_uniform(self.high):
            return Interval.spanning(ends)._replace(levels=self.levels)
        return Interval.spanning(ends, self.step)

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
            array = np.where(np.abs(array) < 1e-9 * np.abs(step), 0, array)  # The level of 0 is 0.
        return array


UNBOUNDED = Interval.between(-np.inf, np.inf)
