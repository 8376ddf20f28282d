"""Which int8 layers can saturate, as their weights and the range of their input tell."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lpt.analysis.saturation.kernels import (
    Codes,
    as_matrix,
    first_of_pairs,
    reach,
    taps_of,
)
from lpt.analysis.verdicts import Layer
from lpt.engine import Rewriter
from lpt.formats import expanded
from lpt.graph import Array, Constant, Graph, Hazard, Node, Tensor
from lpt.graph.text import counted
from lpt.ops.layers import LAYERS, RECURRENT
from lpt.rules.algebra.ranges import Ranges
from lpt.targets.cpu import LARGEST_SAFE_WEIGHT, LARGEST_SUM, SATURATION, Pairing

GLANCE = 1 << 21
"""How many weights are read when nobody has asked for a CPU without VNNI."""
_BLOCK = 1 << 16
_WIDEST = 255
_SHIFT = {"u8": 0, "i8": 128}
"""The instruction takes unsigned activations, so a kernel adds this to their codes."""
_SEVEN_BITS = "quantize the weights to 7 bits (a quantizer's reduce_range or overflow_fix)"
_ADVICE = f"lptviz fix --cpu avx2, which shrinks only those weights; or {_SEVEN_BITS}"
_ADVICE_FOR_ACTIVATIONS = "quantize the second input to 7 bits"


class Kernel(NamedTuple):
    """An int8 layer of the rewritten graph that adds its products in pairs."""

    layer: Layer
    node: Node
    pairing: Pairing
    data: Codes | None
    second: Codes | None
    """`None` in a layer of several products, such as a recurrent one."""

    @property
    def shift(self) -> int:
        return _SHIFT[self.layer.input_types[0]]


class Risk(NamedTuple):
    kernel: Kernel
    largest: int
    """The furthest from 0 that a sum of two products can get."""
    pairs: int
    """How many pairs of weights can pass 16 bits; 0 if the second input is no constant."""

    @property
    def hazard(self) -> Hazard:
        what = counted(self.pairs, "pair") + " of weights" if self.pairs else "its two inputs"
        text = (
            f"Without VNNI, two products are added in 16 bits and clipped at {LARGEST_SUM:,}: "
            f"{what} can reach {'up to ' if self.pairs > 1 else ''}{self.largest:,}"
        )
        advice = _ADVICE if self.kernel.second else _SEVEN_BITS
        advice = advice if self.pairs else _ADVICE_FOR_ACTIVATIONS
        return Hazard(self.kernel.layer.node, SATURATION, text, advice=advice)


class Glance(NamedTuple):
    """What a bounded look at the weights finds."""

    layer: str | None
    """One that can saturate."""
    is_open: bool
    """Whether none was found, but some weights use 8 bits and others were not read."""
    code: str = SATURATION
    """Of the hazard that the layer has there."""


class Saturation:
    """The layers of a finished run that can saturate, whichever CPU the run is for."""

    def __init__(self, ended: Rewriter) -> None:
        self._ended = ended

    @cached_property
    def graph(self) -> Graph:
        """The rewritten graph in lpt's own operations, in which all targets' kernels look alike."""
        tip = self._ended.timeline.tip
        return expanded(tip) if any(node.composite for node in tip) else tip

    def kernels(self, layers: Iterable[Layer]) -> Iterator[Kernel]:
        for layer in layers:
            if layer.verdict != "int8" or layer.input_types[1] != "i8":
                continue
            node = self.graph.get(layer.node) or self.graph.get(layer.rewritten_as)
            if node and (pairing := self._ended.target.pairing(node, layer.input_types[0])):
                data, second = (Codes.behind(self.graph, each) for each in node.inputs[:2])
                yield Kernel(layer, node, pairing, data, second if node.op in LAYERS else None)

    def risks(self, layers: Iterable[Layer]) -> Iterator[Risk]:
        for kernel in self.kernels(layers):
            if risk := self._risk(kernel, self._weights(kernel)):
                yield risk

    def glance(self, layers: Iterable[Layer]) -> Glance:
        """Reads the smallest layers first, and at most `GLANCE` weights."""
        left, is_wide, is_whole = GLANCE, False, True
        stored = [(kernel, self._weights(kernel)) for kernel in self.kernels(layers)]
        for kernel, weights in sorted(stored, key=lambda each: _size(each[1]) or math.inf):
            if weights and (left <= 0 or _computed(weights) > left):
                is_whole = False
                continue
            if self._risk(kernel, weights, left):
                return Glance(kernel.layer.name, is_open=False)
            for block, _ in () if is_wide else _blocks(kernel, weights, left):
                is_wide |= max(int(block.max()), -int(block.min())) > LARGEST_SAFE_WEIGHT
            left -= _size(weights)
        return Glance(None, is_wide and (left < 0 or not is_whole))

    def _weights(self, kernel: Kernel) -> list[Constant]:
        if kernel.second:
            return [constant] if (constant := kernel.second.tensor.constant) else []
        found, waiting = [], [each for each in kernel.node.inputs if each.constant]
        for tensor in waiting:
            if tensor.type == "i8" and tensor.constant:
                found += [tensor.constant] if sum(n > 1 for n in tensor.constant.shape) > 1 else []
            elif node := self.graph.producer(tensor):
                waiting += node.inputs[:1]
        return list(dict.fromkeys(found))

    def _risk(self, kernel: Kernel, weights: list[Constant], most: float = math.inf) -> Risk | None:
        if kernel.second and not weights:
            low, high = self._ranges.of_codes(kernel.second.tensor)
            largest = 2 * max(-low, high) * self._largest_code(kernel)
            return Risk(kernel, largest, 0) if largest > LARGEST_SUM else None
        sums = (reach(*each) for each in _blocks(kernel, weights, most))
        wide = [each[each > LARGEST_SUM // _WIDEST] for each in sums]
        if not any(each.size for each in wide):
            return None
        reached = np.concatenate(wide).astype(np.int32) * self._largest_code(kernel)
        pairs = int(np.count_nonzero(reached > LARGEST_SUM))
        return Risk(kernel, int(reached.max()), pairs) if pairs else None

    def _largest_code(self, kernel: Kernel) -> int:
        """Of the activations, as the instruction gets them."""
        if not (kernel.data and kernel.second):
            return _WIDEST
        return self._ranges.of_codes(kernel.data.tensor)[1] + kernel.shift

    @cached_property
    def _ranges(self) -> Ranges:
        return Ranges(self.graph, most_values=_BLOCK)


def _size(weights: Iterable[Tensor]) -> int:
    return sum(math.prod(each.shape or ()) for each in weights)


def _computed(weights: list[Constant]) -> int:
    """How many must be worked out before the first can be read."""
    return _size(each for each in weights if not each.is_stored)


def _blocks(kernel: Kernel, weights: list[Constant], most: float) -> Iterator[tuple[Array, Array]]:
    """Some rows of the weights at a time, with their pairs, until `most` weights are read."""
    node, taps = kernel.node, taps_of(kernel.node)
    for constant in (each for each in weights if each.size):
        if kernel.second is None:
            rows = constant.array if node.op in RECURRENT else constant.array.mT
            matrix = rows.reshape(-1, rows.shape[-1])
        else:
            matrix = as_matrix(node, kernel.second.arranged(constant.array))
        firsts = first_of_pairs(matrix.shape[1], taps, kernel.pairing)
        step = max(_BLOCK // matrix.shape[1], 1)
        for start in range(0, len(matrix), step):
            if start * matrix.shape[1] < most:
                yield matrix[start : start + step], firsts


def faults_without_vnni(finished: Rewriter) -> list[Hazard]:
    """The hazards that the run's steps have only on a CPU without VNNI, but for saturation."""
    faults = finished.target.faults_without_vnni
    return [
        hazard
        for step in finished.steps
        for fault in faults.get(step.rule, ())
        if (hazard := fault(step.candidate.match, step.patch))
    ]
