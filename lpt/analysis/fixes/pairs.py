"""The least change to a layer's weights after which no two of its products pass 16 bits."""

from __future__ import annotations

from typing import NamedTuple, get_args

import numpy as np

from lpt.analysis.fixes.editor import GraphEditor
from lpt.analysis.fixes.weights import as_stored, feed_codes, output_axes
from lpt.analysis.saturation.kernels import Codes, as_matrix, first_of_pairs, reach, taps_of
from lpt.errors import ModelError
from lpt.graph import Array, Constant, Graph, Node, Tensor
from lpt.graph.types import FLOATS
from lpt.targets.cpu import LARGEST_SAFE_WEIGHT, Pairing

_LARGEST_PAIR = 2 * LARGEST_SAFE_WEIGHT
_ZERO_POINT = {"Subtract": slice(1, 2), "DequantizeLinear": slice(2, 3)}
_FACTORS = np.linspace(1, 0.5, 11, dtype=np.float32)


class ShrinkPairs(NamedTuple):
    """Take the excess off each pair of codes that is too large. An output channel with many such
    pairs gets a coarser scale first, if that changes its weights less.
    """

    node: str
    reads_floats: bool
    """Whether the file's node does, as against an integer operation, which reads the codes."""

    def write(self, editor: GraphEditor) -> None:
        layer = editor.view[self.node]
        stored = _stored(editor, layer)
        codes, steps = own_codes(editor.view, layer) if self.reads_floats else (None, None)
        if stored:
            as_read = stored.arranged(_array(stored))
            codes, steps = as_read, steps if np.array_equal(codes, as_read) else None
        if codes is None:
            raise ModelError(f"the weights of {self.node} are no i8 codes")
        places = as_matrix(layer, np.arange(codes.size).reshape(codes.shape))
        scale = None if self.reads_floats or not stored else _Scale.of(editor, layer, stored)
        scales = steps.size if steps is not None else scale.constant.size if scale else 0
        old = codes.ravel()[places].astype(np.float32)
        rows, factor = _nearest_safe(old, taps_of(layer), scales)
        new = np.empty(codes.shape, np.int8)
        new.reshape(-1)[places] = rows
        if steps is not None and not (stored and (factor == 1).all()):
            feed_codes(editor, self.node, 1, new, steps / factor.reshape(steps.shape))
        elif stored:
            _replace(editor, layer, stored, new)
            if scale and (factor != 1).any():
                scale.divide(editor, factor)


class _Scale(NamedTuple):
    """Where the file has the scale of an integer operation's weights."""

    node: Node
    port: int
    constant: Constant

    @classmethod
    def of(cls, editor: GraphEditor, layer: Node, stored: Codes) -> _Scale | None:
        """`None` if it is not found, or there is a zero point."""
        zero_points = (
            each for node in stored.way for each in node.inputs[_ZERO_POINT.get(node.op, slice(0))]
        )
        if any(not each.constant or each.constant.array.any() for each in zero_points):
            return None
        own = next((node for node in stored.way if node.op == "DequantizeLinear"), None)
        reader = own or _scaling_of_sums(editor.view, layer)
        constant = reader and next((t for t in reader.inputs[::-1] if _is_scale(t)), None)
        if not (reader and isinstance(constant, Constant)):
            return None
        node, outputs = editor.node(reader.origin[0]), layer.output.shape or (0,)
        channels = outputs[-1] if layer.op == "MatMul" else outputs[1]
        if node.inputs.count(constant) != 1 or constant.size not in (1, channels):
            return None
        return cls(node, node.inputs.index(constant), constant)

    def divide(self, editor: GraphEditor, factor: Array) -> None:
        """An i32 bias is in steps of that scale, so it follows."""
        old = self.constant
        scale = old.array / factor.reshape(old.shape)
        editor.feed(self.node, self.port, Constant.of(scale, old.type, old.name))
        for port, bias in enumerate(self.node.inputs):
            if bias.type == "i32" and bias.constant:
                editor.feed(self.node, port, Constant.of(bias.constant.array * factor, "i32"))


def _is_scale(tensor: Tensor) -> bool:
    return isinstance(tensor, Constant) and tensor.type in FLOATS


def _scaling_of_sums(graph: Graph, layer: Node) -> Node | None:
    """The Multiply of the two scales, by which a layer's integer sums are then multiplied."""
    convert = graph.sole_consumer(layer.output)
    product = convert and convert.op == "Convert" and graph.sole_consumer(convert.output)
    if not (convert and product and product.op == "Multiply"):
        return None
    scales = product.inputs[product.inputs[0] is convert.output]
    node = graph.producer(scales)
    return node if node and node.op == "Multiply" and graph.sole_consumer(scales) else None


def _stored(editor: GraphEditor, layer: Node) -> Codes | None:
    """The layer's codes, if the file stores them as i8 for this layer alone."""
    found = Codes.behind(editor.view, layer.inputs[1])
    if not (found and isinstance(found.tensor, Constant) and found.tensor.type == "i8"):
        return None
    is_own = all(editor.view.sole_consumer(node.output) for node in found.way)
    return found if is_own and found.tensor in _reader(editor, layer, found).inputs else None


def _array(stored: Codes) -> Array:
    assert stored.tensor.constant
    return stored.tensor.constant.array


def _reader(editor: GraphEditor, layer: Node, stored: Codes) -> Node:
    return editor.node((*stored.way, layer)[0].origin[0])


def _replace(editor: GraphEditor, layer: Node, stored: Codes, codes: Array) -> None:
    new = np.empty(_array(stored).shape, np.int8)
    new.reshape(-1)[stored.arranged(np.arange(new.size).reshape(new.shape))] = codes
    reader, name = _reader(editor, layer, stored), getattr(stored.tensor, "name", None)
    editor.feed(reader, reader.inputs.index(stored.tensor), Constant.of(new, "i8", name))


def own_codes(graph: Graph, layer: Node) -> tuple[Array, Array] | tuple[None, None]:
    """The weights as i8 codes without a zero point, and the step of each output channel."""
    weights, (_, step) = layer.inputs[1].constant, as_stored(graph, layer.inputs[1])
    if weights is None or step is None:
        return None, None
    outputs = output_axes(layer, 1, len(weights.shape))
    steps = np.resize(step, [n if at in outputs else 1 for at, n in enumerate(weights.shape)])
    exact = weights.array / steps
    codes = np.clip(np.rint(exact), -128, 127)
    is_matrix = layer.op != "MatMul" or steps.size == len(as_matrix(layer, codes))
    return (codes, steps) if is_matrix and np.abs(exact - codes).max() < 0.2 else (None, None)


def _nearest_safe(old: Array, taps: int, scales: int) -> tuple[Array, Array]:
    """Safe rows of codes, and the factor that each of their scales has been divided by.

    There is a scale for each row, or one for all, or none that can change.
    """
    best = old.reshape(max(scales, 1), -1, old.shape[1]).copy()
    given, factor, least = best.copy(), np.ones(len(best), np.float32), np.full(len(best), np.inf)
    for each in _FACTORS if scales else _FACTORS[:1]:
        # Rounding anew changes each weight by about 1/12 of a squared step.
        at = np.flatnonzero(least > given[0].size / 12 / each**2)
        rounded = np.rint(given[at] * each).astype(np.int16)
        tried = _clipped(rounded.reshape(-1, old.shape[1]), taps).reshape(rounded.shape)
        change = np.square(tried / each - given[at]).sum((1, 2))
        is_better = change < least[at]
        at = at[is_better]
        best[at], factor[at], least[at] = tried[is_better], each, change[is_better]
    return best.reshape(old.shape), factor


def _clipped(rows: Array, taps: int) -> Array:
    """Each weight of a pair gives up half of the excess, however a kernel pairs them."""
    for pairing in get_args(Pairing):
        firsts = first_of_pairs(rows.shape[1], taps, pairing)
        row, pair = np.nonzero(reach(rows, firsts) > _LARGEST_PAIR)
        first = firsts[pair]
        sums = rows[row, first] + rows[row, first + 1]
        excess = sums - np.sign(sums) * _LARGEST_PAIR
        rows[row, first] -= excess // 2
        rows[row, first + 1] -= excess - excess // 2
    return rows
