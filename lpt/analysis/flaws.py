"""The harm to accuracy that a model's constants show, without running it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lpt.graph import Graph, Node, Tensor
from lpt.graph.text import counted, format_number
from lpt.graph.types import limits, size
from lpt.ops.layers import ANY_LAYER
from lpt.rules.algebra.quantizer import Quantizer, input_interval

MASKED = -100
"""Scores below this were masked: a Softmax gives them 0."""
MASK_STEP = 2
"""Before a Softmax, such a step changes a weight by a factor of up to e."""
OUTPUT_RATIO, INNER_RATIO = 20, 128
"""Between the step behind a Concat and that of an input. A layer may not need a faint input."""
USED_SHARE = 0.2
"""Of its range, below which a quantizer is coarse."""
OUTLIER_RATIO = 8
"""Between the peak of one channel and that of the median channel."""
INFINITE_SCALE = "has a mask of −∞ in its range, so its scale is infinite and every score is lost"
ADVICE = {
    "bias": ("quantize again with a larger scale for those channels' weights",),
    "zero-point": ("calibrate it again", "give both nodes of the pair one zero point"),
    "mask": ("keep the mask out of its range", "leave the masked scores in float"),
    "clipping": ("widen its range: calibrate on inputs like the real ones",),
    "coarse": ("narrow its range: calibrate on inputs like the real ones",),
    "concat": ("leave the Concat in float", "give each part an output of its own"),
    "outlier": ("quantize it per channel", "leave it in float", "apply SmoothQuant"),
    "rounding": ("leave it in float", "give it 16 bits"),
}
_MOVING = (
    *("Reshape", "Transpose", "Squeeze", "Unsqueeze", "Identity", "MaxPool", "Slice"),
    *("StridedSlice", "Split", "VariadicSplit", "Gather", "DepthToSpace", "SpaceToDepth"),
)
_QUANTIZING = ("FakeQuantize", "QuantizeLinear", "DequantizeLinear")
_WITHIN_QUANTIZER = (*_QUANTIZING, "Convert", "Subtract", "Multiply")
_MOST_BIASES = 1 << 16
_NEAR = 12


class Flaw(NamedTuple):
    kind: str
    nodes: tuple[str, ...]
    """The one of which `message` speaks comes first."""
    message: str

    @property
    def fixes(self) -> tuple[str, ...]:
        return ADVICE[self.kind]


def find_flaws(graph: Graph) -> list[Flaw]:
    """One for each kind that is found. `graph` is in the operations of `lpt.ops`."""
    found: dict[str, dict[str, str]] = {}
    for node in graph:
        if node.op in _CHECKS and not node.opaque:
            for kind, at, message in _CHECKS[node.op](graph, node):
                found.setdefault(kind, {}).setdefault(at, message)
    return [Flaw(kind, tuple(at), next(iter(at.values()))) for kind, at in found.items()]


_Found = Iterator[tuple[str, str, str]]


def _dequantization(graph: Graph, node: Node) -> _Found:
    codes = node.inputs[0]
    if codes.type == "i32":
        yield from _bias(node)
    elif not codes.constant and (maker := graph.producer(codes)):
        if node.op == "Convert" and maker.op == "Convert":
            ends = _near(graph, node, ("Subtract",), "Multiply")
        elif node.op == "DequantizeLinear" and not _same(maker.inputs[2:], node.inputs[2:]):
            ends = [node]
        else:
            return
        for end in ends:
            quantizer = Quantizer.ending_in(graph, end.output)
            if quantizer and (shift := zero_point_shift(quantizer)):
                name = quantizer.node.origin[0]
                yield "zero-point", name, unequal_zero_points(name, shift)


def _same(first: tuple[Tensor, ...], second: tuple[Tensor, ...]) -> bool:
    if first == second:
        return True
    a, b = (each[0].constant if each else None for each in (first, second))
    return bool(a and b and a.known and b.known and a.array.tobytes() == b.array.tobytes())


def _bias(node: Node) -> _Found:
    codes = node.inputs[0].constant
    is_real = node.output.type.startswith(("f", "bf"))
    if not (is_real and codes and codes.known and 0 < codes.size <= _MOST_BIASES):
        return
    array, (first, last) = codes.array, limits("i32")
    # A code that went through f32 on its way may stop 128 short of the end.
    if array.max() >= last - 128 or array.min() <= first + 128:
        channels = np.flatnonzero((array >= last - 128) | (array <= first + 128))
        name, code = node.origin[0], format_number(array.flat[channels[0]])
        where = f"channel {channels[0]}"
        if len(channels) > 1:
            where += f" and {counted(len(channels) - 1, 'other')}"
        yield "bias", name, f"{name} holds {code}, the end of i32, so the bias of {where} is lost"


def zero_point_shift(quantizer: Quantizer) -> int:
    """The steps by which a pair with one scale and two zero points moves every value."""
    interval = input_interval(quantizer.node) if quantizer.type else None
    if interval is None:
        return 0
    with np.errstate(all="ignore"):
        low, high = (
            (a - b) / quantizer.step for a, b in zip(quantizer.ends, interval, strict=True)
        )
        if not ((np.abs(low - high) < 0.01) & (np.abs(low - np.rint(low)) < 0.01)).all():
            return 0
    return round(float(low.flat[np.abs(low).argmax()]))


def unequal_zero_points(name: str, shift: int) -> str:
    moves = f"{'rises' if shift > 0 else 'falls'} by {counted(abs(shift), 'step')}"
    return f"{name} and its dequantization have different zero points, so every value {moves}"


def _softmax(graph: Graph, node: Node) -> _Found:
    """A classifier's last Softmax may have a large step too, so only attention counts."""
    quantizer = _quantizer_above(graph, node.inputs[0])
    if not quantizer or quantizer.step.min() <= MASK_STEP:
        return
    low, high = (float(each) for each in (quantizer.low.min(), quantizer.high.max()))
    is_lopsided = not (low >= MASKED or high > -low / 4)
    if is_lopsided and _near(graph, node, (*_MOVING, *_WITHIN_QUANTIZER, "Select"), "MatMul"):
        name, step = quantizer.node.origin[0], figure(quantizer.step.max())
        text = f"has a mask in its range, {span(low, high)}, so it rounds scores in steps of {step}"
        yield "mask", name, f"{name} {text if np.isfinite(low) else INFINITE_SCALE}"


def _concat(graph: Graph, node: Node) -> _Found:
    if node.output.constant or not node.output.type.startswith(("f", "bf")):
        return
    for rounding in _near(graph, node, _MOVING, "FakeQuantize", "QuantizeLinear"):
        interval = input_interval(rounding)
        if not interval or interval[0].size > 1 or interval[1].size > 1:
            continue
        width = abs((interval[1] - interval[0]).item())
        widths = {each: found for each in node.inputs if (found := _width(graph, each))}
        part = min(widths, key=widths.__getitem__, default=None)
        if part is None or not width >= OUTPUT_RATIO * widths[part]:
            continue
        levels = rounding.attrs.get("levels") or len(range(*limits(rounding.output.type))) + 1
        step = width / (levels - 1)
        is_output = _near(graph, rounding, (*_MOVING, *_WITHIN_QUANTIZER, "Concat"), "Result")
        if step * 255 >= (OUTPUT_RATIO if is_output else INNER_RATIO) * widths[part]:
            name, small = rounding.origin[0], maker_name(graph, part)
            text = f"{name} has one step of {figure(step)} for all that {node.origin[0]} joins"
            yield "concat", name, f"{text}, but {small} spans only {figure(widths[part])}"


def _width(graph: Graph, tensor: Tensor) -> float:
    """Of the range of an activation, where that is known; else 0."""
    if tensor.constant or size(tensor.shape) == 0:
        return 0
    if quantizer := _quantizer_above(graph, tensor):
        low, high = quantizer.bounds
        return float(high.max() - low.min())
    source = source_of(graph, tensor)
    return 1 if source and source.op in ("Sigmoid", "Softmax") else 0


_CHECKS = {
    "DequantizeLinear": _dequantization,
    "Convert": _dequantization,
    "Softmax": _softmax,
    "Concat": _concat,
}


def passes_on(node: Node) -> bool:
    """Whether every value that a node gives is one of its first input's."""
    return node.op in _MOVING and not node.opaque


def source_of(graph: Graph, tensor: Tensor) -> Node | None:
    """The node that computed the values of a tensor, however they were moved since."""
    node = graph.producer(tensor)
    while node and passes_on(node):
        node = graph.producer(node.inputs[0])
    return node


def _quantizer_above(graph: Graph, tensor: Tensor) -> Quantizer | None:
    node = source_of(graph, tensor)
    return Quantizer.ending_in(graph, node.output) if node and node.op not in ANY_LAYER else None


def maker_name(graph: Graph, tensor: Tensor) -> str:
    """The name of the node that computed a tensor, before it was moved or quantized."""
    for _ in range(_NEAR):
        node, quantizer = source_of(graph, tensor), _quantizer_above(graph, tensor)
        is_scaled = node and node.op not in _QUANTIZING and not (quantizer and quantizer.type)
        if not quantizer or is_scaled or (node and _is_factor(graph, node)):
            break
        tensor = quantizer.node.inputs[0]
    return node.origin[0] if node and not tensor.constant else "a constant"


def _is_factor(graph: Graph, node: Node) -> bool:
    source = graph.producer(node.inputs[0])
    return node.op != "DequantizeLinear" and bool(source and source.op == "DequantizeLinear")


def feeds_softmax(graph: Graph, tensor: Tensor) -> bool:
    node = graph.producer(tensor)
    return bool(node and _near(graph, node, (*_MOVING, *_WITHIN_QUANTIZER), "Softmax"))


def _near(graph: Graph, start: Node, through: tuple[str, ...], *ops: str) -> list[Node]:
    """The nodes with these operations that a few steps through such others lead to."""
    found, nodes = [], [start]
    for _ in range(_NEAR):
        reached = {each: None for n in nodes for v in n.outputs for each in graph.consumers(v)}
        found += [node for node in reached if node.op in ops and not node.opaque]
        if not (nodes := [node for node in reached if node.op in through]):
            break
    return found


def figure(number: Any) -> str:
    """A measured number, to three digits."""
    return format_number(float(f"{float(number):.3g}"))


def span(low: Any, high: Any) -> str:
    return f"{figure(low)} … {figure(high)}"
