"""Reading a quantizer of the input graph, whichever of its forms the file has it in."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np

from lpt.graph import Array, Graph, Node, Tensor
from lpt.graph.types import FLOATS, INTEGERS, is_code, limits
from lpt.ops import spread
from lpt.ops.layers import LAYERS
from lpt.rules.algebra.dequantization import ONE, ZERO, Dequantization, data_and_constant
from lpt.rules.algebra.quantizer import Quantizer

MAX_FACTORS = 8
MAX_NODES_BETWEEN = 64


class Site(NamedTuple):
    """Nodes that together round `source·gain + offset` to one of `levels` values."""

    last: Node
    quantizer: Node | None
    """`None` where the codes are given, by an input or by another operation on codes."""
    source: Tensor
    type: str | None
    """Of the codes. A bare FakeQuantize leaves it to the runtime."""
    levels: int
    start: Array
    end: Array
    """The values of the first and the last code."""
    gain: Array = ONE
    offset: Array = ZERO

    @property
    def low(self) -> Array:
        return np.asarray(np.minimum(self.start, self.end))

    @property
    def high(self) -> Array:
        return np.asarray(np.maximum(self.start, self.end))

    @property
    def step(self) -> Array:
        return np.asarray((self.high - self.low) / (self.levels - 1))

    @property
    def plain_type(self) -> str | None:
        """`u` or `i`, if codes of that kind would need no zero point."""
        low, high = np.broadcast_arrays(self.low, self.high)
        preferred = Quantizer(self.last, self.levels, low, high).preferred_type
        return preferred and preferred[0]

    def then(self, last: Node, scale: Array, shift: Array = ZERO) -> Site:
        """With `last` multiplying its values and adding to them."""
        start, end, offset = (x * scale + shift for x in (self.start, self.end, self.offset))
        return self._replace(last=last, start=start, end=end, offset=offset, gain=self.gain * scale)


def site_ending_in(graph: Graph, tensor: Tensor) -> Site | None:
    """Constant factors behind a quantizer count as a part of its scale."""
    last, factor = graph.producer(tensor), np.ones((), np.float64)
    for _ in range(MAX_FACTORS):
        node = graph.producer(tensor)
        if last is None or node is None or node.opaque or tensor.type not in FLOATS:
            break
        if site := _dequantized(graph, node) or _quantized(graph, node):
            return site.then(last, factor)
        if node.op == "Negative":
            tensor, factor = node.inputs[0], -factor
        elif node.op in ("Multiply", "Divide"):
            tensor, constant = data_and_constant(graph, node)
            if constant is None or not constant.array.all():
                break
            factor = factor * constant.array if node.op == "Multiply" else factor / constant.array
        else:
            break
    return None


def sites_above(graph: Graph, tensor: Tensor) -> list[Site]:
    """The nearest on each way up, short of another layer."""
    sites: list[Site] = []
    seen, waiting = {tensor}, deque([tensor])
    while waiting and len(seen) < MAX_NODES_BETWEEN + len(sites) + len(waiting):
        tensor = waiting.popleft()
        node = graph.producer(tensor)
        if site := site_ending_in(graph, tensor):
            sites.append(site)
        elif node and node.op not in LAYERS and not node.opaque:
            for each in node.inputs:
                if each.type in FLOATS and not each.constant and each not in seen:
                    seen.add(each)
                    waiting.append(each)
    return sites


def _dequantized(graph: Graph, node: Node) -> Site | None:
    if node.op == "DequantizeLinear":
        codes, constants = node.inputs[0], _linear_constants(node)
    else:
        found = Dequantization.ending_in(graph, node.output)
        codes, constants = found.data, (found.scale, found.zero_point) if found else None
    if not constants or not is_code(codes.type):
        return None
    maker = graph.producer(codes)
    if maker and maker.op == "Convert":
        maker = graph.producer(maker.inputs[0])
    scale, zero_point = (each.astype(np.float64) for each in constants)
    if site := maker and _quantized(graph, maker):
        return site._replace(type=codes.type).then(node, scale, -zero_point * scale)
    first, last = limits(codes.type)
    start, end = ((code - zero_point) * scale for code in (first, last))
    return Site(node, None, node.output, codes.type, last - first + 1, start, end)


def _quantized(graph: Graph, node: Node) -> Site | None:
    source = node.inputs[0] if node.inputs else node.output
    if node.op == "QuantizeLinear" and node.output.type in INTEGERS:
        if not (constants := _linear_constants(node)) or not constants[0].all():
            return None
        first, last = limits(node.output.type)
        start, end = np.asarray(float(first)), np.asarray(float(last))
        gain = 1 / constants[0].astype(np.float64)
        return Site(node, node, source, None, last - first + 1, start, end, gain, constants[1])
    if Quantizer.of(node) is None:
        return None
    bounds = [each.constant.array.astype(np.float64) for each in node.inputs[1:] if each.constant]
    low, high, start, end = bounds
    if (low >= high).any() or (start == end).any():
        # A step or a constant is no map that other codes could round.
        return Site(node, None, node.output, None, node.attrs["levels"], start, end)
    gain = (end - start) / (high - low)
    return Site(
        node, node, source, None, node.attrs["levels"], start, end, gain, start - low * gain
    )


def _linear_constants(node: Node) -> tuple[Array, Array] | None:
    """The scale and zero point of a QuantizeLinear or DequantizeLinear, ready to broadcast."""
    shape = node.inputs[0].shape
    constants = [each.constant for each in node.inputs[1:] if each.constant]
    if shape is None or node.attrs["block_size"] or len(constants) < len(node.inputs) - 1:
        return None
    scale, *zero = (spread(each.array.astype(np.float64), shape, node.attrs) for each in constants)
    return scale, zero[0] if zero else ZERO
