"""Weights as every int8 kernel takes them: symmetric i8, with a scale for each output channel."""

from __future__ import annotations

import numpy as np

from lpt.analysis.fixes.grids import Chain, Grid
from lpt.analysis.fixes.sites import site_ending_in
from lpt.errors import ModelError
from lpt.graph import Array, Constant, Graph, Node, Tensor
from lpt.graph.types import cast, is_code, size
from lpt.ops.layers import OUTPUT_AXES
from lpt.rules.algebra.constants import scalar_if_uniform

_REARRANGE = ("Reshape", "Transpose", "Convert", "Squeeze", "Unsqueeze")
LARGEST_NEW_CODE = 63
"""Without VNNI a CPU adds two products in 16 bits, and with larger codes those can saturate."""


def symmetric_codes(graph: Graph, layer: Node, port: int) -> tuple[Array, Array]:
    """The codes, and their step in a shape of the same rank."""
    tensor = layer.inputs[port]
    assert tensor.constant
    weights = np.asarray(tensor.constant.array, np.float32)
    if not weights.size or not np.isfinite(weights).all():
        raise ModelError(f"the weights of {layer.name} are not all finite numbers")
    outputs = _output_axes(layer, port, weights.ndim)
    summed = tuple(axis for axis in range(weights.ndim) if axis not in outputs)
    largest = np.abs(weights).max(summed, keepdims=True)
    step = np.where(largest > 0, largest, largest.max() or 1) / np.float32(LARGEST_NEW_CODE)
    old = _old_step(graph, tensor)
    if old is not None and old.size and step.size % old.size == 0:
        # Where the old codes only need shifting or widening, nothing is rounded again.
        old = np.resize(old, step.shape)
        codes = weights / old
        fits = (np.abs(codes - np.rint(codes)) < 1e-2) & (codes > -128.5) & (codes < 127.5)
        # Such a CPU also halves the codes for i8 activations, so small ones are spread out.
        spread = np.maximum(old // step, 1)
        step = np.where(fits.all(summed, keepdims=True), old / spread, step)
    return cast(weights / step, "i8"), step


def dequantized_weights(layer: Node, port: int, codes: Array, step: Array) -> Chain:
    chain = Chain(Constant.of(codes), f"{layer.name}/weights")
    chain.dequantize(Grid("i8", scalar_if_uniform(step), np.zeros(())))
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


def _output_axes(layer: Node, port: int, rank: int) -> tuple[int, ...]:
    if port == 0:
        return ()
    if layer.op == "MatMul":
        return (rank - 1 - layer.attrs["transpose_b"],) if rank > 1 else ()
    return OUTPUT_AXES[layer.op]


def _old_step(graph: Graph, tensor: Tensor) -> Array | None:
    while (node := graph.producer(tensor)) and node.op in _REARRANGE:
        tensor = node.inputs[0]
    site = site_ending_in(graph, tensor)
    return np.asarray(site.step, np.float32) if site and site.step.all() else None
