"""What each quantizer is given when all are bypassed, summed up over the samples."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from lpt.analysis.accuracy.families import consumers, way_to_layer
from lpt.analysis.accuracy.model import Model
from lpt.analysis.accuracy.sites import Site, Step
from lpt.analysis.accuracy.weights import Weights
from lpt.analysis.flaws import MASKED, source_of
from lpt.graph import Array, Graph, Node
from lpt.graph.types import F32_MAX
from lpt.ops import run
from lpt.ops.layers import ANY_LAYER

SAMPLED_VALUES = 8000


class Observation:
    """The ranges of a tensor's values, and what its quantizer alone would do to them."""

    def __init__(self, site: Site, axis: int | None = None, concat: Node | None = None) -> None:
        self.site, self.axis, self.concat = site, axis, concat
        self.lows: Array = np.asarray(np.inf)
        self.highs: Array = np.asarray(-np.inf)
        """By channel, in a shape that broadcasts against the tensor."""
        self.least_unmasked = math.inf
        self.parts: dict[int, tuple[float, float]] = {}
        """The range of each input of the Concat that makes the tensor."""
        self.count = self.clipped = self.not_zero = self.ruined = 0
        """A value is ruined if it moves by more than half its size."""
        self.signal = self.clipping = self.rounding = 0.0
        """Sums of squares."""

    @classmethod
    def of_weights(cls, site: Weights) -> Observation:
        assert site.tensor.constant
        seen, right = cls(site), site.values
        wrong = np.abs(site.tensor.constant.array - right)
        seen.signal, seen.rounding = float(np.square(right).sum()), float(np.square(wrong).sum())
        seen.not_zero, seen.ruined = right.size, int((wrong > np.abs(right) / 2).sum())
        return seen

    @property
    def low(self) -> float:
        return float(self.lows.min())

    @property
    def high(self) -> float:
        return float(self.highs.max())

    @property
    def error(self) -> float:
        """Relative L2 on the tensor itself."""
        wrong = self.clipping + self.rounding
        return math.sqrt(wrong / self.signal) if self.signal and math.isfinite(wrong) else 0.0

    @property
    def suspicion(self) -> float:
        """A mask or a Concat's large part hides the harm from the error, but not from the count."""
        if self.site.shift:
            return math.inf
        return max(self.error, self.ruined / max(self.not_zero, 1))

    def add(self, x: Array) -> None:
        if not x.size:
            return
        self._add_ranges(x)
        low, high = self.site.interval or (x.min(initial=0), x.max(initial=0))
        # An odd stride visits every channel of the usual shapes.
        stride = x.size // SAMPLED_VALUES | 1
        stride += 2 * (stride > 1 and math.gcd(stride, x.size) > 1)
        shape = x.shape
        x, low, high = (
            np.broadcast_to(each, shape).flat[::stride] if np.size(each) > 1 else np.ravel(each)
            for each in (x, low, high)
        )
        x = np.nan_to_num(x.astype(np.float64), posinf=F32_MAX, neginf=-F32_MAX)
        step = np.abs(high - low) / (self.site.levels - 1)
        within = np.clip(x, np.minimum(low, high), np.maximum(low, high))
        rounded = np.nan_to_num(np.rint((within - low) / step) * step + low)
        wrong, is_clipped = np.abs(rounded - x), np.abs(within - x) > step / 2
        self.count += x.size
        self.clipped += int(is_clipped.sum())
        self.not_zero += int(np.count_nonzero(x))
        self.ruined += int(np.count_nonzero((wrong > np.abs(x) / 2) & (x != 0)))
        self.signal += float(x @ x)
        self.clipping += float(np.square(wrong[is_clipped]).sum())
        self.rounding += float(np.square(wrong[~is_clipped]).sum())

    def _add_ranges(self, x: Array) -> None:
        axes = tuple(axis for axis in range(x.ndim) if axis != self.axis)
        lows, highs = x.min(axes, keepdims=True), x.max(axes, keepdims=True)
        self.lows, self.highs = np.fmin(self.lows, lows), np.fmax(self.highs, highs)
        least = lows.min() if lows.min() >= MASKED else x[x >= MASKED].min(initial=math.inf)
        self.least_unmasked = min(self.least_unmasked, float(least))

    def add_parts(self, arrays: Sequence[Array]) -> None:
        for index, array in enumerate(arrays):
            low, high = self.parts.get(index, (math.inf, -math.inf))
            if array.size:
                self.parts[index] = min(low, float(array.min())), max(high, float(array.max()))


def observed(model: Model) -> tuple[dict[Node, Step], dict[Site, Observation]]:
    """The setting with no quantizer, and the observations that running it fills."""
    graph, setting = model.graph, model.with_only()
    observations = {}
    for site in model.sites:
        source = source_of(graph, site.tensor)
        concat = source if source and source.op == "Concat" else None
        seen = observations[site] = Observation(site, _channel_axis(graph, site, concat), concat)
        node = next(iter(site.switches))
        setting[node] = partial(_observe, seen, setting[node])
        if concat:
            setting[concat] = partial(_observe_parts, seen, setting.get(concat))
    return setting, observations


def _observe(seen: Observation, step: Step, x: Array, *others: Array) -> Sequence[Array]:
    results = step(x, *others)
    # Most bypasses give the clamped values themselves, which saves clamping twice.
    seen.add(results[0] if seen.site.is_plain else seen.site.clamped(x))
    return results


def _observe_parts(seen: Observation, step: Step | None, *arrays: Array) -> Sequence[Array]:
    assert seen.concat
    seen.add_parts(arrays)
    return step(*arrays) if step else run(seen.concat, arrays)


def _channel_axis(graph: Graph, site: Site, concat: Node | None) -> int | None:
    """That of the Concat, else the second beside a convolution, else the last."""
    shape = site.tensor.shape
    if not shape or len(shape) < 2:
        return None
    near = [*consumers(graph, site), *way_to_layer(graph, site.tensor)]
    layer = next((node for node in near if node.op in ANY_LAYER), None)
    axis = 1 if (layer and "Convolution" in layer.op) or (not layer and len(shape) > 3) else -1
    if concat and concat.output is site.tensor:
        axis = concat.attrs["axis"]
    return axis % len(shape) if shape[axis] > 1 else None
