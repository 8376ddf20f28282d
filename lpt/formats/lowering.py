"""Operations that OpenVINO lacks, spelt out in those that it has.

ONNX's quantizers take the form that OpenVINO's own importer gives them, since its verdicts depend
on that form. Where the importer is wrong, as for a negative scale, this is right.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from lpt.formats.limits import MAX_RANK
from lpt.formats.weights import reshaped
from lpt.graph import Array, Constant, Node, Tensor, Value
from lpt.graph.types import FLOATS, INTEGERS, TYPES, is_code, limits, size, static
from lpt.ops import make_node
from lpt.ops.inference import broadcast_all
from lpt.ops.narrow_floats import LARGEST


class Expansion:
    """The nodes that will stand for one node, from producers to consumers."""

    def __init__(self, node: Node, unique: Callable[[str], str]) -> None:
        self.node = node
        self.nodes: list[Node] = []
        self._unique = unique
        self._ops: list[str] = []

    def add(
        self, op: str, *inputs: Tensor, type: str | None = None, main: bool = False, **attrs: Any
    ) -> Value:
        """The `main` node takes over the name and meta."""
        node = self.node
        name, meta = node.name, node.meta
        if not main:
            self._ops.append(op)
            count = self._ops.count(op)
            name, meta = self._unique(f"{name}/{op}{count if count > 1 else ''}"), None
        self.nodes.append(
            make_node(name, op, inputs, attrs, type=type, meta=meta, origin=node.origin)
        )
        return self.nodes[-1].output

    def convert(self, tensor: Tensor, element_type: str) -> Tensor:
        if tensor.type == element_type:
            return tensor
        return self.add("Convert", tensor, type=element_type)

    def cast(self, tensor: Tensor, element_type: str) -> Tensor:
        """As an override of `type` does it: floats round and saturate, where Convert would not."""
        if tensor.type in FLOATS and element_type in INTEGERS:
            if tensor.type != "f64":
                tensor = self.convert(tensor, "f32")
            low, high = limits(element_type)
            top = np.array(high, TYPES[tensor.type].dtype)
            if int(top) > high:
                top = np.nextafter(top, -top)
            tensor = self.add("Clamp", self.add("Round", tensor), min=float(low), max=float(top))
        return self.convert(tensor, element_type)

    def finish(self, *results: Tensor) -> list[Node]:
        """The nodes that `results` need, producing the node's own outputs in their place."""
        own = dict(zip(results, self.node.outputs, strict=False))
        needed, nodes = set(results), []
        for node in reversed(self.nodes):
            if node.name == self.node.name or not needed.isdisjoint(node.outputs):
                needed.update(node.inputs)
                node.inputs = tuple([own.get(tensor, tensor) for tensor in node.inputs])
                node.outputs = tuple([own.get(value, value) for value in node.outputs])
                nodes.append(node)
        return nodes[::-1]


def lower(node: Node, unique: Callable[[str], str] = str) -> list[Node]:
    """The nodes for one of `LOWERED`. They produce its own output values, and the primary one has
    its name. `unique` makes the other names distinct from those in the graph.
    """
    expansion = Expansion(node, unique)
    return expansion.finish(*LOWERED[node.op](expansion, node))


def _quantize(new: Expansion, node: Node) -> list[Tensor]:
    kind = node.output.type
    x = new.convert(node.inputs[0], "f32")
    scale, *zero = (_spread(new, tensor, x) for tensor in node.inputs[1:])
    constants = tuple(filter(None, (tensor.constant for tensor in (scale, *zero))))
    if is_code(kind) and len(constants) == 1 + len(zero):
        low, high = limits(kind)
        bounds = _bounds(constants, low, high)
        return [
            new.convert(new.add("FakeQuantize", x, *bounds, levels=high - low + 1, main=True), kind)
        ]
    y = new.add("Divide", x, new.convert(scale, "f32"), main=True)
    if kind in INTEGERS:
        y = new.add("Round", y)
    if zero:
        y = new.add("Add", y, new.convert(zero[0], "f32"))
    if kind in LARGEST:
        y = new.add("Clamp", y, min=-LARGEST[kind], max=LARGEST[kind])
    return [new.cast(y, kind)]


def _bounds(parameters: tuple[Constant, ...], low: int, high: int) -> list[Constant]:
    """FakeQuantize needs its input interval upright, so a negative scale turns the codes over."""
    scales = parameters[0]
    shape = broadcast_all(parameters) or ()
    turned = scales.known and scales.array.min(initial=0) < 0

    def code(first: int, second: int) -> Constant:
        values = np.where(scales.array < 0, second, first) if turned else first
        return Constant.of(np.asarray(values, np.float32), "f32")

    def real(codes: Array, scale: Array, zero: Array | None = None) -> Array:
        centred = codes if zero is None else codes - zero.astype(np.float32)
        return np.asarray(centred * scale, np.float32)

    codes = [code(low, high), code(high, low)]
    return [*(Constant("f32", shape, real, (end, *parameters)) for end in codes), *codes]


def _dequantize(new: Expansion, node: Node) -> list[Tensor]:
    x, *parameters = node.inputs
    blocks = _in_blocks(node)
    if blocks:
        data_shape, parameter_shape = blocks
        x = _reshaped(new, x, data_shape)
        scale, *zero = (_reshaped(new, tensor, parameter_shape) for tensor in parameters)
    else:
        scale, *zero = (_spread(new, tensor, x) for tensor in parameters)
    # Half precision holds 8-bit codes and their differences exactly, but no wider ones.
    small = x.type in TYPES and TYPES[x.type].bits <= 8
    real = "f16" if small and scale.type == node.output.type == "f16" else "f32"
    y = new.convert(x, real)
    if zero:
        y = new.add("Subtract", y, new.convert(zero[0], real))
    y = new.add("Multiply", y, new.convert(scale, real), main=True)
    if blocks:
        y = _reshaped(new, y, node.output.shape or ())
    return [new.cast(y, node.output.type)]


def _in_blocks(node: Node) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """The shapes of data and scale once each block has an axis, if the blocks are all whole."""
    shape, block = static(node.inputs[0].shape), node.attrs["block_size"]
    if not block or not shape or any(size(tensor.shape) == 1 for tensor in node.inputs[1:]):
        return None
    axis = node.attrs["axis"] % len(shape)
    if shape[axis] % block:
        return None
    before, after = (*shape[:axis], shape[axis] // block), shape[axis + 1 :]
    return (*before, block, *after), (*before, 1, *after)


def _spread(new: Expansion, parameter: Tensor, data: Tensor) -> Tensor:
    """A scale or zero point, in a shape that broadcasts against the data."""
    if parameter.shape == ():
        return parameter
    axis, block = new.node.attrs["axis"], new.node.attrs["block_size"]
    lacks_axis = data.shape is not None and not -len(data.shape) <= axis < len(data.shape)
    if size(parameter.shape) == 1 or lacks_axis:
        return _reshaped(new, parameter, ())
    if block:
        length = new.add("Gather", new.add("ShapeOf", data), _index(axis), _index(0))
        positions = new.add("Range", _index(0), length, _index(1), output_type="i64")
        blocks = new.add("Divide", positions, _index(block))
        return new.add("Gather", parameter, blocks, _index(axis))
    if data.shape is None:
        from_axis = new.add(
            "Slice", new.add("ShapeOf", data), *map(_index, ([axis], [MAX_RANK], [1]))
        )
        after = new.add("Subtract", new.add("ShapeOf", from_axis), _index(1))
        target = new.add("Concat", _index([-1]), new.add("Broadcast", _index(1), after), axis=0)
        return new.add("Reshape", parameter, target, special_zero=False)
    shape = [1] * len(data.shape)
    shape[axis] = size(parameter.shape) or -1
    return _reshaped(new, parameter, tuple(shape))


def _index(value: Any) -> Constant:
    return Constant.of(value, "i64")


def _reshaped(new: Expansion, tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
    if tensor.shape == shape:
        return tensor
    if isinstance(tensor, Constant):
        return reshaped(tensor, shape)
    return new.add("Reshape", tensor, _index(shape), special_zero=False)


def _quantize_dynamically(new: Expansion, node: Node) -> list[Tensor]:
    x = new.convert(node.inputs[0], "f32")
    zero = Constant.of(0.0)
    flat = new.add("Reshape", x, _index([-1]), special_zero=False)
    low = new.add("Minimum", new.add("ReduceMin", flat, _index([0])), zero)
    high = new.add("Maximum", new.add("ReduceMax", flat, _index([0])), zero)
    span = new.add("Subtract", high, low)
    span = new.add("Select", new.add("Equal", span, zero), Constant.of(1.0), span)
    scale = new.add("Divide", span, Constant.of(255.0))
    zero_point = new.cast(new.add("Divide", new.add("Negative", low), scale), "u8")
    steps = new.add("Round", new.add("Divide", x, scale, main=True))
    codes = new.add("Add", steps, new.convert(zero_point, "f32"))
    return [new.cast(codes, "u8"), scale, zero_point]


def _scale_shift(new: Expansion, node: Node) -> list[Tensor]:
    x, weights, biases = (new.convert(tensor, _real(node)) for tensor in node.inputs)
    y = new.add("Add", new.add("Multiply", x, weights), biases, main=True)
    return [new.cast(y, node.output.type)]


def _power(new: Expansion, node: Node) -> list[Tensor]:
    scale, shift, power = (
        Constant.of(node.attrs[key], _real(node)) for key in ("scale", "shift", "power")
    )
    y = new.add("Multiply", new.convert(node.inputs[0], _real(node)), scale)
    y = new.add("Add", y, shift, main=True)
    if node.attrs["power"] != 1:
        y = new.add("Power", y, power)
    return [new.cast(y, node.output.type)]


def _real(node: Node) -> str:
    return "f64" if node.output.type == "f64" else "f32"


LOWERED: dict[str, Callable[[Expansion, Node], list[Tensor]]] = {
    "QuantizeLinear": _quantize,
    "DequantizeLinear": _dequantize,
    "DynamicQuantizeLinear": _quantize_dynamically,
    "ScaleShiftIE": _scale_shift,
    "PowerIE": _power,
}
