"""Reading a quantizer in any of its forms, and choosing its type, scale and zero point."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lpt.graph import Array, Graph, Node, Tensor
from lpt.graph.types import F32_MAX, FLOATS, INTEGERS, is_code, limits, static
from lpt.ops import spread
from lpt.rules.algebra.dequantization import ZERO, Dequantization, data_and_constant, is_widening

BITS_FOR_LEVELS = {15: 4, 16: 4, 255: 8, 256: 8, 65535: 16, 65536: 16, 2**32 - 1: 32, 2**32: 32}
WIDENED = {"u4": "u8", "i4": "i8"}
"""A quantizer gives 4-bit codes a byte each."""
MAX_FACTORS = 8
_POWERS = {"Multiply": 1, "Divide": -1}
NEGLIGIBLE = 1e-6
RATIO_TOLERANCE = 0.002
"""How far a signed interval may be from symmetric and still go without a zero point."""


def types_for_levels(levels: int) -> tuple[str, str]:
    """The unsigned and the signed type that hold this many codes."""
    bits = 8 if levels <= 256 else 16 if levels <= 65536 else 32
    return f"u{bits}", f"i{bits}"


def code_range(levels: int, integer_type: str) -> tuple[int, int]:
    if integer_type.startswith("i"):
        return -(levels // 2), (levels - 1) // 2
    # 255 unsigned levels span 0…255 too, so their codes fall between the integers.
    return 0, levels if levels in BITS_FOR_LEVELS and levels % 2 else levels - 1


class Quantizer(NamedTuple):
    """Nodes that round a tensor to evenly spaced values: a FakeQuantize or a QuantizeLinear with
    constant bounds, a dequantization, or the one and then the other.
    """

    node: Node
    """The one that rounds. Where the codes come from elsewhere, the dequantization's last."""
    levels: int
    low: Array
    high: Array
    """The output interval: the values of the first and the last code. Both have one shape."""
    type: str | None = None
    """Of the codes, if the nodes state it. A bare FakeQuantize leaves it to the runtime."""

    @classmethod
    def of(cls, node: Node | None) -> Quantizer | None:
        """A FakeQuantize on its own, the only form that is left once a graph is lowered."""
        if node is None or node.op != "FakeQuantize" or 0 in (node.output.shape or ()):
            return None
        _, input_low, input_high, low, high = (tensor.constant for tensor in node.inputs)
        if not (input_low and input_high and low and high and low.known and high.known):
            return None
        bounds = np.asarray(low.array, np.float32), np.asarray(high.array, np.float32)
        first, last = bounds if low.shape == high.shape else np.broadcast_arrays(*bounds)
        return cls(node, node.attrs["levels"], first, last)

    @classmethod
    def ending_in(cls, graph: Graph, tensor: Tensor) -> Quantizer | None:
        """The quantizer, of any form, whose real values are `tensor`.

        Constant factors behind it count as a part of its scale.
        """
        factor = np.ones(())
        for _ in range(MAX_FACTORS):
            node = graph.producer(tensor)
            if node is None or node.opaque or tensor.type not in FLOATS:
                break
            if found := _with_codes(graph, node) or cls.of(node):
                return found._scaled(ZERO, factor)
            if node.op == "Negative":
                tensor, factor = node.inputs[0], -factor
            elif node.op in ("Multiply", "Divide"):
                tensor, constant = data_and_constant(graph, node)
                if constant is None or not constant.array.all():
                    break
                factor = factor * constant.array.astype(np.float64) ** _POWERS[node.op]
            else:
                break
        return None

    @np.errstate(invalid="ignore")  # An ONNX file may have an infinite scale.
    @np.errstate(invalid="ignore")
    def _scaled(self, zero_point: Array, scale: Array) -> Quantizer:
        low, high = (np.asarray((end.astype(np.float64) - zero_point) * scale) for end in self.ends)
        return self._replace(low=low, high=high)

    @property
    def ends(self) -> tuple[Array, Array]:
        return self.low, self.high

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The least and the greatest value, which a negative scale makes differ from `ends`."""
        return np.asarray(np.minimum(*self.ends)), np.asarray(np.maximum(*self.ends))

    @property
    def step(self) -> Array:
        return np.asarray(np.abs(self.high - self.low) / (self.levels - 1))

    @property
    def intervals(self) -> Iterator[tuple[float, float]]:
        """As plain floats: most quantizers have one channel, and numpy is slow on so little."""
        return zip(self.low.ravel().tolist(), self.high.ravel().tolist(), strict=True)

    @property
    def preferred_type(self) -> str | None:
        """The type that needs no zero point in any channel, if there is one."""
        unsigned_type, signed_type = types_for_levels(self.levels)
        levels = self.levels
        expected = -1 if levels % 2 or levels == 2 else -levels / (levels - 2)
        kinds = set()
        for low, high in self.intervals:
            if abs(low) < NEGLIGIBLE:
                if abs(high) >= NEGLIGIBLE:
                    kinds.add(unsigned_type)
                continue
            ratio = low / high if high else 0
            if ratio >= 0 or abs((ratio - expected) / min(ratio, expected)) > RATIO_TOLERANCE:
                return None
            kinds.add(signed_type)
        if not kinds:
            return signed_type if (self.low < 0).any() else unsigned_type
        return kinds.pop() if len(kinds) == 1 and levels != 15 else None

    def split(self, integer_type: str) -> tuple[Array, Array]:
        """The zero point and the scale that map this type's codes onto the output interval."""
        first, last = code_range(self.levels, integer_type)
        low, high = self.low.astype(np.float64), self.high.astype(np.float64)
        scale = (high - low) / (last - first)
        flat = scale == 0
        if flat.any():
            # A channel with one value is given the code 0, see `codes`.
            scale = np.where(flat, np.where(low == 0, 1, np.abs(low)), scale)
            zero_point = np.where(flat, -np.sign(low), first - low / scale)
        elif last < 256 and np.abs(scale).max() < 1e30 and np.abs(low / scale).max() < 1e3:
            # In f32, as runtimes do it: for −a … a the rounding decides on which side of ½ it is.
            zero_point = (first * self.high - last * self.low) / (self.high - self.low)
        else:
            zero_point = first - low / scale
        return np.asarray(zero_point, np.float32), np.asarray(scale, np.float32)

    def codes(self, integer_type: str) -> tuple[Array, Array]:
        """The output interval that goes with `split`."""
        first, last = code_range(self.levels, integer_type)
        flat = self.low == self.high
        if flat.any():
            return np.where(flat, 0, first), np.where(flat, 0, last)
        return np.asarray(first), np.asarray(last)

    def dequantized(self, graph: Graph) -> tuple[Quantizer, Dequantization]:
        """If this gives codes that one dequantization reads: the two as one, and that one."""
        last = integer_convert_after(graph, self.node) or self.node
        after = dequantization_after(graph, last)
        if not after.is_low_precision:
            return self, Dequantization(last.output)
        low, high = self._scaled(after.zero_point, after.scale).ends
        # An attention mask is quantized down to the least f32, and rounding may just pass it.
        if (largest := max(np.abs(low).max(), np.abs(high).max())) > F32_MAX:
            if largest > F32_MAX * (1 + NEGLIGIBLE):
                return self, Dequantization(last.output)
            low, high = (np.clip(end, -F32_MAX, F32_MAX) for end in (low, high))
        low, high = np.asarray(low, np.float32), np.asarray(high, np.float32)
        return self._replace(low=low, high=high), after


@np.errstate(invalid="ignore")  # A file may hold an infinite scale.
def input_interval(node: Node) -> tuple[Array, Array] | None:
    """The inputs that get the first and the last code, if `node` rounds with constant bounds."""
    if node.op == "QuantizeLinear" and node.output.type in INTEGERS:
        if not (constants := _linear_constants(node)):
            return None
        first, last = ((code - constants[0]) * constants[1] for code in limits(node.output.type))
        return np.asarray(first), np.asarray(last)
    if node.op != "FakeQuantize":
        return None
    low, high = node.inputs[1].constant, node.inputs[2].constant
    if not (low and high and low.known and high.known):
        return None
    return low.array.astype(np.float64), high.array.astype(np.float64)


def _with_codes(graph: Graph, node: Node) -> Quantizer | None:
    """The dequantization that ends in `node`, with the node that makes its codes if one does."""
    if node.op == "DequantizeLinear":
        codes, constants = node.inputs[0], _linear_constants(node)
    else:
        after = Dequantization.ending_in(graph, node.output)
        codes, constants = after.data, (after.zero_point, after.scale) if after else None
    if not constants or not is_code(codes.type):
        return None
    maker = graph.producer(codes)
    if maker and maker.op == "Convert":
        maker = graph.producer(maker.inputs[0])
    first, last = limits(codes.type)
    rounds = maker if maker and maker.op == "QuantizeLinear" and maker.output is codes else node
    found = Quantizer.of(maker) or Quantizer(
        rounds, last - first + 1, np.asarray(first), np.asarray(last)
    )
    return found._replace(type=codes.type)._scaled(*constants)


def _linear_constants(node: Node) -> tuple[Array, Array] | None:
    """The zero point and scale of a QuantizeLinear or DequantizeLinear, ready to broadcast."""
    shape = node.inputs[0].shape
    constants = [c for each in node.inputs[1:] if (c := each.constant) and c.known]
    if shape is None or len(constants) < len(node.inputs) - 1:
        return None
    if node.attrs["block_size"] and static(shape) is None:
        return None
    scale, *zero = (spread(each.array.astype(np.float64), shape, node.attrs) for each in constants)
    return zero[0] if zero else ZERO, scale


def integer_convert_after(graph: Graph, quantizer: Node) -> Node | None:
    """The Convert to integers with which a QuantizeLinear ends."""
    consumer = graph.sole_consumer(quantizer.output)
    is_one = consumer and consumer.op == "Convert" and consumer.output.type in INTEGERS
    return consumer if is_one and quantizer.output.type not in INTEGERS else None


def dequantization_after(graph: Graph, node: Node) -> Dequantization:
    """The dequantization that is all that reads `node`'s output; false if there is none."""
    found = Dequantization(node.output)
    for op in ("Convert", "Subtract", "Multiply"):
        consumer = graph.sole_consumer(node.output)
        if consumer is None or consumer.op != op or (op == "Convert" and not is_widening(consumer)):
            continue
        longer = Dequantization.ending_in(graph, consumer.output)
        if op != "Convert":
            if longer.data is not found.data:
                break
            found = longer
        node = consumer
    return found
