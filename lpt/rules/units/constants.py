"""Rules that restate a layer's constants: as codes, or packed in blocks."""

from __future__ import annotations

import math
from itertools import islice
from typing import NamedTuple

import numpy as np

from lpt.formats.packing import pack
from lpt.graph import Array, Constant, Graph, Node, Patch, Tensor
from lpt.graph.types import TYPES, cast, is_code, limits
from lpt.rules.draft import Draft
from lpt.rules.rule import PASSED, Finding, Match, condition, pattern
from lpt.rules.units.layers import is_along_outputs, is_unscaled, output_axis
from lpt.rules.units.pairs import (
    CLIPS,
    DQ,
    Grid,
    Q,
    add_onnx,
    is_per_tensor,
    optional,
    stored,
    zero_point,
)
from lpt.rules.units.unit import Unit

DEFAULT_BLOCK = 32
"""The length of the blocks that weights get which have none."""


class FloatConstants(NamedTuple):
    data: Grid
    weights: Constant | None
    """If they are float."""
    bias: Constant | None
    scale: Array
    zero_point: Array
    """Those that the weights have, or will get."""


def _grid_of(weights: Array) -> tuple[Array, Array]:
    low, high = weights.min(initial=0), weights.max(initial=0)
    scale = (high - low) / np.float32(255) if high > low else np.float32(1)
    return np.asarray(scale), np.asarray(np.rint(np.clip(-128 - low / scale, -128, 127)))


def _only_consumer(graph: Graph, node: Node) -> Node | None:
    """Here an output of the model does not count."""
    found = list(islice((each for each in graph.consumers(node.output) if each.outputs), 2))
    return found[0] if len(found) == 1 else None


@pattern("no-float-constant", "stands between a DQ and a Q, with float weights or a float bias")
def float_constants(match: Match) -> FloatConstants | None:
    graph, node, unit = match.graph, match.node, Unit.of(match)
    source, dq = unit.dequantizers[:2]
    weights, bias = (
        each if type(each) is Constant else None for each in (node.inputs[1], optional(node, 2))
    )
    after = _only_consumer(graph, node)
    after = _only_consumer(graph, after) if after and after.op in CLIPS else after
    if not (source and after and after.op == Q):
        return None
    if optional(node, 2) and not (bias and len(bias.shape) == 1):
        return None
    if not (data := Grid.of(graph, source)) or not is_code(data.type):
        return None
    if weights and weights.type == "f32":
        return FloatConstants(data, weights, bias, *_grid_of(weights.array))
    if not (dq and bias and (scale := dq.inputs[1].constant)):
        return None
    if is_per_tensor(dq) or (is_along_outputs(node, dq) and scale.shape == bias.shape):
        return FloatConstants(data, None, bias, scale.array, np.zeros(()))
    return None


@np.errstate(all="ignore")
def bias_in_steps(found: FloatConstants) -> tuple[Array, Array]:
    """s_a·s_w, and the bias as a multiple of that."""
    assert found.bias
    step = np.asarray(np.float32(found.data.scale) * found.scale)
    return step, np.rint(found.bias.array / step)


@condition("bias-overflow", "math", "the bias fits i32", "the bias has too many steps for i32")
def bias_fits(match: Match) -> Finding:
    found = float_constants.capture(match)
    if found.bias is None:
        return PASSED
    step, codes = bias_in_steps(found)
    most = np.abs(codes).max(initial=0)
    return Finding(bool(most < limits("i32")[1]), {"s_a·s_w": step, "steps": most}, 2)


@float_constants.rule(
    "quantize-constants", at=("onnx.Conv", "onnx.ConvTranspose", "onnx.Gemm"), requires=[bias_fits]
)
def quantize_constants(match: Match, found: FloatConstants) -> Patch:
    """W ≈ DQ(round(W / s_w) + z_w), and b ≈ DQ(round(b / (s_a·s_w)))

    Float weights become i8 with one scale, even if they were left float on purpose, and even if
    the layer then stays float. A MatMul has no such rule.
    """
    draft, node, inputs = Draft(match), match.node, dict[int, Tensor]()
    if weights := found.weights:
        scale, zero = found.scale, found.zero_point
        codes = Constant(
            "i8", weights.shape, lambda w: cast(np.rint(w / scale) + zero, "i8"), (weights,)
        )
        parameters = Constant.of(scale), Constant.of(zero, "i8")
        inputs[1] = draft.add(DQ, [codes, *parameters], name=draft.name("weights"))
        terms = weights.size / weights.shape[output_axis(node)]
        largest = max(map(abs, found.data.ends)) * abs(node.attrs.get("alpha", 1))
        draft.rounds("the weights become i8", 0.5, scale * terms * largest)
    if found.bias:
        step, steps = bias_in_steps(found)
        bias = Constant.of(steps, "i32"), Constant.of(step, found.bias.type)
        inputs[2] = draft.add(DQ, bias, {"axis": 0}, name=draft.name("bias"))
        draft.rounds("the bias becomes i32", 0.5, step * node.attrs.get("beta", 1))
    draft.change(node, inputs)
    return draft.patch()


@pattern("no-narrow-weights", "has a constant matrix of at most 8 bits behind a DQ as B")
def narrow_weights(match: Match) -> Node | None:
    graph, dq = match.graph, Unit.of(match).dequantizers[1]
    if not (dq and all(stored(graph, each) for each in dq.inputs)):
        return None
    codes = dq.inputs[0]
    is_narrow = is_code(codes.type) and TYPES[codes.type].bits <= 8
    return dq if is_narrow and len(codes.shape or ()) == 2 else None


@condition(
    "not-plain-product",
    "no-kernel",
    "it is A·B + bias, without transposes or factors",
    "MatMulNBits has no transposes and no factors, and takes a vector as its bias",
)
def is_plain_product(match: Match) -> Finding:
    node, bias = match.node, optional(match.node, 2)
    is_vector = not bias or bias.shape == (node.inputs[1].shape or ())[1:]
    is_transposed = node.attrs.get("transA") or node.attrs.get("transB")
    is_scaled = node.attrs.get("alpha", 1) != 1 or not is_unscaled.check(match).ok
    return Finding(is_vector and not is_transposed and not is_scaled, node.attrs, None)


@condition(
    "weights-not-in-blocks",
    "no-kernel",
    "the weights are scaled by column, in blocks of a column, or as a whole",
    "MatMulNBits has a scale for each block of a column",
)
def is_scaled_by_column(match: Match) -> Finding:
    dq = narrow_weights.capture(match)
    axis, block = dq.attrs["axis"] % 2, dq.attrs["block_size"]
    return Finding(is_per_tensor(dq) or axis == (0 if block else 1), {"axis": axis}, 1)


def _packed(codes: Constant, rows: int, length: int) -> Constant:
    """A column of signed or unsigned codes becomes a row of unsigned ones, padded and packed."""
    bits, offset = TYPES[codes.type].bits, limits(codes.type)[0]

    def compute(array: Array) -> Array:
        unsigned = np.zeros((rows, length), np.uint8)
        unsigned[:, : len(array)] = array.T.astype(np.int16) - offset
        return np.frombuffer(pack(unsigned, f"u{bits}"), np.uint8).reshape(rows, -1)

    return Constant("u8", (rows, length * bits // 8), compute, (codes,), codes.name)


@narrow_weights.rule(
    "pack-weights",
    at=("onnx.MatMul", "onnx.Gemm"),
    requires=[is_plain_product, is_scaled_by_column],
)
def pack_weights(match: Match, dq: Node) -> Patch:
    """A·DQ(B) = MatMulNBits(A, B)

    The weights stay narrow in memory, and the layer reads and gives floats.
    """
    draft, node = Draft(match), match.node
    codes, scale, zero = dq.inputs[0].constant, dq.inputs[1].constant, zero_point(dq).constant
    assert codes and scale and zero
    (depth, columns), bits = codes.shape, TYPES[codes.type].bits
    block = dq.attrs["block_size"] or DEFAULT_BLOCK
    grid = math.ceil(depth / block), columns
    scales = Constant(scale.type, grid[::-1], lambda s: np.broadcast_to(s, grid).T, (scale,))
    zeros = Constant(zero.type, grid, lambda z: np.broadcast_to(z, grid), (zero,))
    inputs = [
        *(node.inputs[0], _packed(codes, columns, grid[0] * block), scales),
        *(_packed(zeros, columns, math.ceil(grid[0] * bits / 8) * 8 // bits), None),
        optional(node, 2),
    ]
    attrs = {"K": depth, "N": columns, "bits": bits, "block_size": block}
    add_onnx(draft, "com.microsoft.MatMulNBits", inputs, attrs, like=node, output=node.output)
    return draft.patch()
