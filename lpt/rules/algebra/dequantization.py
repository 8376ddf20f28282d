"""Recognising a dequantization: Convert, Subtract and Multiply, which compute (q − z)·s."""

from __future__ import annotations

import numpy as np

from lpt.graph import Array, Constant, Graph, Node, Tensor
from lpt.graph.types import FLOATS, INT8, INTEGERS, SMALL_FLOATS, TYPES
from lpt.rules.algebra.constants import enlarges

ONE: Array = np.ones((), np.float32)
ZERO: Array = np.zeros((), np.float32)
REALS = FLOATS - {"f64"}
"""The floating types that lose nothing when a rule computes their constants in f32."""
HALVES = {"f16": 2.0**-11, "bf16": 2.0**-8}
"""By what share of itself a number may move when it is rounded to the type."""
_LARGEST_PLAIN = 1e18
"""The product of two such constants is still an f32."""


class Dequantization:
    """The nodes that end in a tensor, read as (data − zero point)·scale. Any may be absent.

    The data need not be integer: x·c is a dequantization too, though not a low-precision one.
    """

    __slots__ = ("_scale", "_zero_point", "convert", "data", "multiply", "output", "subtract")

    def __init__(self, output: Tensor) -> None:
        self.output = output
        self.data = output
        self.convert: Node | None = None
        self.subtract: Node | None = None
        self.multiply: Node | None = None
        self._zero_point: Constant | None = None
        self._scale: Constant | None = None

    @classmethod
    def ending_in(cls, graph: Graph, tensor: Tensor) -> Dequantization:
        found = cls(tensor)
        node = graph.producer(tensor) if tensor.type in REALS else None
        if node and node.op == "Multiply":
            data, scale = data_and_constant(graph, node)
            if scale is None:
                return found
            found.multiply, found._scale, found.data = node, scale, data
            node = graph.producer(data) if data.type in REALS else None
        if node and node.op == "Subtract":
            data, zero_point = data_and_constant(graph, node)
            if zero_point is None:
                return found
            found.subtract, found.data = node, data
            found._zero_point = _before_convert(graph, node.inputs[1]) or zero_point
            node = graph.producer(data) if data.type in REALS else None
        if found and node and is_widening(node):
            found.convert, found.data = node, node.inputs[0]
        return found

    def __bool__(self) -> bool:
        return self.multiply is not None or self.subtract is not None

    @property
    def nodes(self) -> list[Node]:
        return [node for node in (self.convert, self.subtract, self.multiply) if node]

    @property
    def is_low_precision(self) -> bool:
        return bool(self) and self.data.type in INTEGERS

    @property
    def working_type(self) -> str:
        """That of an operation that only moves the data: the codes' own, or else f32."""
        return "f32" if self.data.type in FLOATS else self.data.type

    @property
    def rank(self) -> int:
        """The data's rank, or where that is dynamic 0, which the constants then have too."""
        return len(self.data.shape or ())

    @property
    def scale(self) -> Array:
        """As f32, in its own shape; 1 where there is no Multiply."""
        return ONE if self._scale is None else np.asarray(self._scale.array, np.float32)

    @property
    def zero_point(self) -> Array:
        """As f32, in its own shape; 0 where there is no Subtract."""
        return ZERO if self._zero_point is None else np.asarray(self._zero_point.array, np.float32)

    @property
    def zero_point_type(self) -> str:
        """The integer type in which the zero point is stored, else f32."""
        stored = self._zero_point
        return stored.type if stored and stored.type in INTEGERS else "f32"

    @property
    def constants(self) -> dict[str, Array]:
        """Those that are present, labelled for a finding."""
        found = {"zero point": self.zero_point} if self.subtract else {}
        return found | {"scale": self.scale} if self.multiply else found


def data_and_constant(graph: Graph, node: Node) -> tuple[Tensor, Constant | None]:
    """Split an arithmetic node's inputs. No constant if it has none, or one that enlarges the data.

    Add and Multiply may have theirs first. Of two constants, the converted integers are the data.
    An empty tensor has no scale, so that no rule needs to think of one.
    """
    data, other = node.inputs
    may_swap = node.op in ("Add", "Multiply") and data.constant is not None
    if may_swap and (other.constant is None or _before_dequantization(graph, other, data)):
        data, other = other, data
    constant = other.constant
    if constant is None or enlarges(constant.shape, data.shape) or 0 in (node.output.shape or ()):
        return data, None
    return data, constant


def data_and_plain_constant(graph: Graph, node: Node) -> tuple[Tensor, Constant | None]:
    """As `data_and_constant`, for a constant that may be merged with others before LPT.

    A quantized one is kept whole until then, and a huge one, as in a mask, could overflow.
    """
    data, constant = data_and_constant(graph, node)
    if constant is None or node.output.type == "f64":
        return data, None
    operand = node.inputs[node.inputs[0] is data]
    source = graph.producer(operand)
    if source and source.op in ("FakeQuantize", "Multiply"):
        codes = Dequantization.ending_in(graph, operand).data
        if source.op == "FakeQuantize" or codes.type in INT8:
            return data, None
    is_moderate = constant.size and float(np.abs(constant.array).max()) < _LARGEST_PLAIN
    return data, constant if is_moderate else None


def spells_dequantization(graph: Graph, node: Node) -> bool:
    """Whether a Subtract or Multiply dequantizes codes, or an input that may stand for some."""
    if node.op not in ("Subtract", "Multiply"):
        return False
    found = Dequantization.ending_in(graph, node.output)
    if not found or found.data.type in INTEGERS:
        return bool(found)
    source = graph.producer(found.data)
    return source is not None and source.op == "Parameter"


def is_widening(node: Node) -> bool:
    """Whether `node` is a Convert to float that loses nothing worth having."""
    if node.op != "Convert" or node.output.type not in ("f32", "f16", "bf16"):
        return False
    source = node.inputs[0].type
    return node.output.type == "f32" or (source in INTEGERS and TYPES[source].bits <= 8)


def is_between_floats(node: Node) -> bool:
    """Whether `node` is a Convert from one of f32, f16 and bf16 to another."""
    return node.op == "Convert" and {node.inputs[0].type, node.output.type} <= {"f32", *HALVES}


def small_float_of(graph: Graph, tensor: Tensor) -> tuple[Node, str] | None:
    """The node that restores `tensor` from fp8, NF4 or the like, and that type."""
    for _ in range(6):  # Convert, Subtract and Multiply, and as many that only pass it on.
        node = graph.producer(tensor)
        if node and node.op == "FakeConvert" and not node.opaque:
            return node, node.attrs["destination_type"]
        passing = "Convert", "Subtract", "Multiply", "Reshape", "Transpose"
        is_codebook = node and node.op == "Gather" and tensor.constant
        if not node or not (node.op in passing or is_codebook):
            break
        tensor = node.inputs[0]
        if tensor.type in SMALL_FLOATS:
            return node, tensor.type
    return None


def _before_convert(graph: Graph, tensor: Tensor) -> Constant | None:
    """The integers that a constant was converted from, in the constant's shape."""
    node = graph.producer(tensor)
    while node and node.op in ("Reshape", "Unsqueeze"):
        node = graph.producer(node.inputs[0])
    folded = tensor.constant
    if node and folded and node.op == "Convert" and node.inputs[0].type in INTEGERS:
        return Constant(node.inputs[0].type, folded.shape, np.asarray, (folded,))
    return None


def _before_dequantization(graph: Graph, tensor: Tensor, other: Tensor) -> bool:
    """Whether of two constants, `tensor` rather than `other` holds the codes."""

    def holds_codes(candidate: Tensor) -> bool:
        node = graph.producer(candidate)
        if node is None:
            return candidate.type in INTEGERS
        return node.op == "Subtract" or (node.op == "Convert" and node.inputs[0].type in INTEGERS)

    return holds_codes(tensor) and not holds_codes(other)
