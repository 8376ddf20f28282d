"""Quantization parameters: choosing them for a range, and writing the nodes that use them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from lpt.analysis.fixes.editor import Chain
from lpt.graph import Array, Constant
from lpt.graph.types import limits
from lpt.rules.algebra.constants import scalar_if_uniform, spanned_axes
from lpt.rules.algebra.intervals import Interval
from lpt.targets.cpu import LARGEST_SAFE_WEIGHT


class QParams(NamedTuple):
    """The real value of a code is (code − zero point)·scale. Both broadcast against the tensor."""

    type: str
    scale: Array
    zero_point: Array = np.zeros(())

    @classmethod
    def around(cls, low: Any, high: Any, type: str) -> QParams:
        """The finest parameters that span a range and have a code for 0."""
        first, last = limits(type)
        low, high = np.minimum(low, 0), np.maximum(high, 0)
        scale = _usable((high - low) / (last - first))
        return cls(type, scale, scalar_if_uniform(np.asarray(first - np.rint(low / scale))))

    @classmethod
    def without_zero_point(cls, low: Any, high: Any, signed: bool) -> QParams:
        """8 bits, unsigned only if that is allowed and cuts off less than half a step."""
        if signed or np.any(low < -high / 510):
            return cls("i8", _usable(np.maximum(-low / 128, high / 127)))
        return cls("u8", _usable(high / 255))

    @classmethod
    def seven_bits(cls, low: Any, high: Any) -> QParams:
        """i8 without a zero point, in which the range takes only codes that never saturate."""
        return cls("i8", _usable(np.maximum(-low, high) / LARGEST_SAFE_WEIGHT))

    def with_step_of(self, values: Interval) -> QParams:
        """With the step that the values have already, if they fit so. Then nothing is rounded."""
        if not values.step or self.scale > values.step * (1 + 1e-5):
            return self
        zero_point = np.rint(np.maximum(-values.low, 0) / values.step) if self.type == "u8" else 0
        return QParams(self.type, np.asarray(values.step, np.float32), np.asarray(zero_point))

    @property
    def ends(self) -> list[Array]:
        return [np.asarray((code - self.zero_point) * self.scale) for code in limits(self.type)]

    @property
    def levels(self) -> int:
        first, last = limits(self.type)
        return last - first + 1

    def _axes(self, chain: Chain) -> list[int]:
        shape = np.broadcast(self.scale, self.zero_point).shape
        return spanned_axes(shape, len(chain.tensor.shape or ()))

    def fits_a_pair(self, chain: Chain) -> bool:
        """Whether they vary along one axis at most, as those of a Q/DQ pair must."""
        return len(self._axes(chain)) < 2

    def add_linear(self, chain: Chain, op: str, name: str) -> None:
        """Add a QuantizeLinear or a DequantizeLinear."""
        axes = self._axes(chain)
        both = np.broadcast_arrays(self.scale, self.zero_point)
        scale, zero_point = (each.reshape(-1 if axes else ()) for each in both)
        constants = Constant.of(scale, "f32"), Constant.of(zero_point, self.type)
        chain.add(op, *constants, name=name, axis=axes[0] if axes else 1)

    def dequantize(self, chain: Chain, name: str, as_pair: bool) -> None:
        if as_pair and self.fits_a_pair(chain):
            self.add_linear(chain, "DequantizeLinear", name)
            return
        chain.convert("f32")
        if self.zero_point.any():
            chain.add("Subtract", self.zero_point)
        chain.add("Multiply", self.scale, name=name)


def _usable(scale: Any) -> Array:
    """The scale as f32 and above 0. A channel that holds only 0 can have any."""
    scale = np.asarray(scale, np.float32)
    return scalar_if_uniform(np.where(scale > 0, scale, scale.max() if scale.max() > 0 else 1))
