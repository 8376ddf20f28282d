"""Edits to a layer's constants: symmetric i8 weights, stored codes, and a bias to match."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lpt.analysis.fixes.editor import Chain, GraphEditor
from lpt.analysis.fixes.qparams import QParams
from lpt.errors import ModelError
from lpt.graph import Array, Constant, Graph, Node, Tensor
from lpt.graph.types import is_code, limits, size
from lpt.ops.layers import OUTPUT_AXES
from lpt.rules.algebra.constants import first_along, scalar_if_uniform, varying_axes
from lpt.rules.algebra.quantizer import Quantizer

_REARRANGE = ("Reshape", "Transpose", "Convert", "Squeeze", "Unsqueeze")


class QuantizeWeights(NamedTuple):
    """Store a layer's weights as symmetric i8, with a scale for each output channel."""

    node: str
    port: int = 1
    largest: int = 127
    """No code is further from 0, but for a −128 that the old codes have and 127 lets stay."""

    def write(self, editor: GraphEditor) -> None:
        layer = editor.view[self.node]
        codes, scale = symmetric_codes(editor.view, layer, self.port, self.largest)
        feed_codes(editor, self.node, self.port, codes, scale)


class StoreCodes(NamedTuple):
    """Work out the codes of a constant input, and store them in place of what computed them."""

    node: str
    port: int

    def write(self, editor: GraphEditor) -> None:
        tensor = editor.node(self.node).inputs[self.port]
        if found := computed_codes(editor.view, tensor):
            consumer, port, codes = found
            editor.feed(editor.node(consumer.name), port, codes)


class BiasInSteps(NamedTuple):
    """Store a constant input as i32 codes of a given scale."""

    node: str
    port: int
    step: Array
    """One, or one for each element of the last axis."""

    def write(self, editor: GraphEditor) -> None:
        node = editor.node(self.node)
        bias = node.inputs[self.port].constant
        if bias is None or self.step.size not in (1, *bias.shape[-1:]) or not self.step.all():
            raise ModelError(f"the bias of {self.node} is no constant of the layer's channels")
        codes = bias.array.astype(np.float64) / self.step
        if not np.abs(codes).max(initial=0) < limits("i32")[1]:
            raise ModelError(f"the bias of {self.node} has too many steps for i32")
        chain = Chain(Constant.of(codes, "i32"), f"{node.name}/bias")
        QParams("i32", scalar_if_uniform(self.step)).dequantize(chain, chain.name, as_pair=True)
        chain.convert(bias.type)
        editor.feed(node, self.port, chain.tensor, chain.nodes)


def feed_codes(editor: GraphEditor, name: str, port: int, codes: Array, scale: Array) -> None:
    """Give a layer these weights, which have the shape that lpt's own operation reads."""
    node, layer = editor.node(name), editor.view[name]
    shape = node.inputs[port].shape or ()
    if shape != codes.shape:
        # ONNX has the groups of a convolution folded into its weights' first axis.
        scale = np.broadcast_to(scale, codes.shape[:3] + scale.shape[3:])
        codes, scale = codes.reshape(shape), scale.reshape(shape[:2] + scale.shape[3:])
        uniform = set(range(scale.ndim)).difference(varying_axes(scale, scale.ndim))
        scale = first_along(scale, uniform, scale.ndim)
    chain = dequantized_weights(editor, layer, port, codes, scale)
    editor.feed(node, port, chain.tensor, chain.nodes)


def symmetric_codes(graph: Graph, layer: Node, port: int, largest: int) -> tuple[Array, Array]:
    """The weights' codes, and their scale in a shape of the same rank."""
    tensor = layer.inputs[port]
    assert tensor.constant
    weights = np.asarray(tensor.constant.array, np.float32)
    if not weights.size or not np.isfinite(weights).all():
        raise ModelError(f"the weights of {layer.name} are not all finite numbers")
    outputs = output_axes(layer, port, weights.ndim)
    summed = tuple(axis for axis in range(weights.ndim) if axis not in outputs)
    peak = np.abs(weights).max(summed, keepdims=True)
    scale = np.where(peak > 0, peak, peak.max() or 1) / np.float32(largest)
    old = as_stored(graph, tensor)[1]
    if old is not None and old.size and scale.size % old.size == 0:
        # Where the old codes only need shifting or widening, nothing is rounded again.
        old = np.resize(old, scale.shape)
        codes, lowest = weights / old, -128 if largest == 127 else -largest
        fits = (np.abs(codes - np.rint(codes)) < 1e-2) & (codes > lowest - 0.5)
        fits &= codes < largest + 0.5
        # A CPU that saturates halves the codes for i8 activations, so small ones are spread out.
        spread = np.maximum(old // scale, 1)
        scale = np.where(fits.all(summed, keepdims=True), old / spread, scale)
    taps = tuple(range(3 if layer.op.startswith("Group") else 2, weights.ndim))
    has_taps = layer.op != "MatMul" and any(weights.shape[axis] > 1 for axis in taps)
    return _rounded_in_balance(weights / scale, taps if has_taps else summed), scale


def _rounded_in_balance(codes: Array, axes: tuple[int, ...]) -> Array:
    """i8 codes whose rounding errors cancel along some axes: those nearest to a tie go the other
    way. Neighbouring activations are alike, so this halves the error of a trained network.
    """
    last = tuple(range(-len(axes), 0))
    moved = np.moveaxis(codes, axes, last)
    rows = moved.reshape(-1, math.prod(codes.shape[axis] for axis in axes))
    nearest = np.rint(rows)
    lacking = np.rint((rows - nearest).sum(1, keepdims=True))
    way = np.sign(lacking)
    order = np.argsort((nearest - rows) * way, 1)
    flips = np.empty_like(rows)
    np.put_along_axis(flips, order, way * (np.arange(rows.shape[1]) < np.abs(lacking)), 1)
    rounded = np.clip(nearest + flips, nearest.min(), nearest.max()).astype(np.int8)
    return np.ascontiguousarray(np.moveaxis(rounded.reshape(moved.shape), last, axes))


def dequantized_weights(
    editor: GraphEditor, layer: Node, port: int, codes: Array, scale: Array
) -> Chain:
    chain = Chain(Constant.of(codes), f"{layer.name}/weights")
    QParams("i8", scalar_if_uniform(scale)).dequantize(chain, chain.name, editor.uses_pairs)
    chain.convert(layer.inputs[port].type)
    return chain


def computed_codes(graph: Graph, tensor: Tensor) -> tuple[Node, int, Constant] | None:
    """The node and input at which a constant's codes are dequantized, and those codes as one
    stored constant. `None` if there are no codes, or they are stored already.
    """
    node = graph.producer(tensor) if tensor.constant else None
    while node and node.inputs:
        is_product = node.op == "Multiply"
        sizes = [size(each.shape) or 0 for each in node.inputs]
        port = sizes.index(max(sizes)) if is_product else 0
        data = node.inputs[port]
        maker = graph.producer(data)
        if maker and data.constant and is_code(data.type):
            return node, port, Constant.of(data.constant.array, data.type, maker.origin[0])
        node = maker
    return None


def as_stored(graph: Graph, weights: Tensor) -> tuple[Tensor, Array | None]:
    """Weights before any change of shape, and the step of their values if they are quantized."""
    while (node := graph.producer(weights)) and node.op in _REARRANGE:
        weights = node.inputs[0]
    quantizer = Quantizer.ending_in(graph, weights)
    step = np.asarray(quantizer.step if quantizer else 0, np.float32)
    return weights, step if step.all() else None


def output_axes(layer: Node, port: int, rank: int) -> tuple[int, ...]:
    if port == 0:
        return ()
    if layer.op == "MatMul":
        return (rank - 1 - layer.attrs["transpose_b"],) if rank > 1 else ()
    return OUTPUT_AXES[layer.op]


def with_matching_biases(before: Graph, after: Graph) -> Graph:
    """`after`, with each i32 bias scaled anew whose layer has got other scales since `before`.

    A runtime may add such codes to its sums as they are, and never read their scale.
    """
    editor = GraphEditor(after)
    is_changed = False
    for node in after:
        old = before.get(node.name)
        if old is None or len(node.inputs) != 3 or old.inputs == node.inputs:
            continue
        bias = after.producer(node.inputs[2])
        if not (bias and bias.inputs and bias.inputs[0].type == "i32" and bias.output.constant):
            continue
        first, second, own = (_linear_scale(after, tensor) for tensor in node.inputs)
        if first is None or second is None or own is None or first.size > 1:
            continue
        scale, values = first * second, bias.output.constant
        if len(values.shape) != 1 or scale.size not in (1, values.size):
            continue
        if not np.allclose(own, scale, 1e-6, 0):
            is_changed = True
            try:
                BiasInSteps(node.name, 2, scale).write(editor)
            except ModelError:
                editor.feed(node, 2, Constant.of(values.array, values.type))
    return editor.finish() if is_changed else after


def _linear_scale(graph: Graph, tensor: Tensor) -> Array | None:
    node = graph.producer(tensor)
    scale = node.inputs[1].constant if node and node.op == "DequantizeLinear" else None
    return scale.array.ravel().astype(np.float32) if scale else None
