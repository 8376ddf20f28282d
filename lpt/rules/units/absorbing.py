"""Rules by which a layer absorbs a neighbour, whether or not it is quantized."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lpt.graph import Constant, Graph, Node, Patch, Tensor
from lpt.graph.types import FLOATS, static
from lpt.rules.algebra.constants import combined
from lpt.rules.draft import Draft
from lpt.rules.rule import Match, pattern
from lpt.rules.units.pairs import add_onnx, made_by, optional, sole_reader, stored

_BATCH_NORM = "onnx.BatchNormalization"


class Addition(NamedTuple):
    node: Node
    addend: Tensor


def _addition(match: Match, op: str) -> Addition | None:
    """The sum that is all that reads a product, if Gemm can take its other input as C."""
    a, b, *_ = match.node.inputs
    output = match.node.output
    add = sole_reader(match.graph, output, op)
    if not (add and len(add.inputs) == 2 and a.shape and len(b.shape or ()) == 2 and output.shape):
        return None
    addend, (*rows, columns) = add.inputs[add.inputs[0] is output], output.shape
    shapes: list[tuple[int, ...]] = [(columns,)]
    if len(a.shape) == 2:
        shapes += [(1, columns), (rows[0], 1), (rows[0], columns)]
    elif not (static(a.shape) and static(b.shape)):
        return None
    fits = static(addend.shape) in shapes and output.type in FLOATS
    return Addition(add, addend) if fits else None


@pattern("no-add", "has a matrix as B, rank 2 or a static shape, and only a bias's Add behind it")
def add_after(match: Match) -> Addition | None:
    return _addition(match, "onnx.Add")


@add_after.rule("mat-mul-add", at="onnx.MatMul")
def mat_mul_add(match: Match, addition: Addition) -> Patch:
    """A·B + C = Gemm(A, B, C)

    Gemm's stricter conditions hold from then on: C must be i32 codes. At another rank than 2, A is
    reshaped to a matrix and the result back, which needs a static shape. So a layer may be int8
    with a dynamic batch, and float with a fixed one.
    """
    draft, node, (a, b), result = Draft(match), match.node, match.node.inputs, addition.node.output
    *rows, depth = a.shape or ()
    if len(rows) == 1:
        add_onnx(draft, "Gemm", [a, b, addition.addend], like=node, output=result)
        return draft.patch()
    matrix = add_onnx(draft, "Reshape", [a, Constant.of([math.prod(rows), depth], "i64")])
    product = add_onnx(draft, "Gemm", [matrix, b, addition.addend], like=node)
    add_onnx(draft, "Reshape", [product, Constant.of(result.shape, "i64")], output=result)
    return draft.patch()


@pattern("no-sum", "has no C, and only a Sum of two behind it")
def sum_after(match: Match) -> Addition | None:
    return None if optional(match.node, 2) else _addition(match, "onnx.Sum")


@sum_after.rule("sum-into-gemm", at="onnx.Gemm")
def sum_into_gemm(match: Match, addition: Addition) -> Patch:
    """Sum(Gemm(A, B), C) = Gemm(A, B, C)"""
    draft, node = Draft(match), match.node
    inputs, attrs = [*node.inputs[:2], addition.addend], {**node.attrs, "beta": 1.0}
    add_onnx(draft, "Gemm", inputs, attrs, like=node, output=addition.node.output)
    return draft.patch()


@pattern("no-transpose", "reads a Transpose that only Gemms read")
def transposed_operands(match: Match) -> dict[int, Node] | None:
    graph = match.graph
    found = {
        port: transpose
        for port in (0, 1)
        if (transpose := made_by(graph, match.node.inputs[port], "onnx.Transpose"))
        and transpose.attrs.get("perm", (1, 0)) == (1, 0)
        and all(each.op == "onnx.Gemm" for each in graph.consumers(transpose.output))
    }
    return found or None


@transposed_operands.rule("transpose-into-gemm", at="onnx.Gemm")
def transpose_into_gemm(match: Match, transposes: dict[int, Node]) -> Patch:
    """Gemm(Aᵀ, B) = Gemm(A, B, transA)"""
    draft, node = Draft(match), match.node
    flags = [("transA", "transB")[port] for port in transposes]
    inputs = {port: transpose.inputs[0] for port, transpose in transposes.items()}
    draft.change(node, inputs, {flag: int(not node.attrs.get(flag)) for flag in flags})
    return draft.patch()


class Affine(NamedTuple):
    """A node that computes x·factor + shift, with one of each for a channel or for all."""

    node: Node
    factor: Constant | None
    shift: Constant | None


def _affine(graph: Graph, node: Node, layer: Node) -> Affine | None:
    constants = [constant for each in node.inputs[1:] if (constant := stored(graph, each))]
    shape = layer.output.shape or ()
    if node.opaque or node.inputs[0] is not layer.output or len(constants) < len(node.inputs) - 1:
        return None
    if node.op == _BATCH_NORM:
        (gain, shift, mean, variance), epsilon = constants, node.attrs.get("epsilon", 1e-5)
        factor = combined(lambda g, v: g / np.sqrt(v + epsilon), gain, variance)
        return Affine(node, factor, combined(lambda f, s, m: s - m * f, factor, shift, mean))
    (constant,), channels = constants, (*shape[1:2], *[1] * (len(shape) - 2))
    is_scalar_factor = node.op == "onnx.Mul" and constant.shape == ()
    if constant.shape not in (channels, (1, *channels)) and not is_scalar_factor:
        return None
    vector = Constant(constant.type, (constant.size,), np.ravel, (constant,))
    return Affine(node, vector, None) if node.op == "onnx.Mul" else Affine(node, None, vector)


@pattern("no-affine", "has float constant weights, and only a per-channel scale or shift behind it")
def affine_after(match: Match) -> Affine | None:
    graph, node = match.graph, match.node
    ops = (_BATCH_NORM, "onnx.Add", "onnx.Mul") if node.op == "onnx.Conv" else (_BATCH_NORM,)
    if node.output.type != "f32" or not all(stored(graph, each) for each in node.inputs[1:]):
        return None
    if node.op == "onnx.MatMul" and any(len(each.shape or ()) != 2 for each in node.inputs):
        return None
    after = sole_reader(graph, node.output, *ops)
    return _affine(graph, after, node) if after else None


@affine_after.rule("fold-into-weights", at=("onnx.Conv", "onnx.MatMul"))
def fold_into_weights(match: Match, affine: Affine) -> Patch:
    """(W∗x + b)·f + t = (W·f)∗x + (b·f + t)

    Weights behind a DQ are no constant, so a BatchNormalization stays behind a quantized layer.
    """
    draft, node, (after, factor, shift) = Draft(match), match.node, affine
    weights, bias, is_conv = match.constant(1), match.constant(2), node.op == "onnx.Conv"
    assert weights
    if factor:
        along = (-1, *[1] * (len(weights.shape) - 1)) if is_conv else (-1,)
        weights = Constant(
            "f32", weights.shape, lambda w, f: w * f.reshape(along), (weights, factor)
        )
        bias = bias and combined(np.multiply, bias, factor)
    if shift:
        bias = combined(np.add, bias, shift) if bias else shift
    inputs, op = [node.inputs[0], weights, bias], "Conv" if is_conv else "Gemm"
    add_onnx(draft, op, inputs, node.attrs, like=node, output=after.output, requeue=True)
    return draft.patch()


class Padding(NamedTuple):
    data: Tensor
    pads: tuple[int, ...]


@pattern("no-pad", "has explicit pads, and is all that reads a Pad with zeros on the spatial axes")
def pad_before(match: Match) -> Padding | None:
    graph, node = match.graph, match.node
    pad = made_by(graph, node.inputs[0], "onnx.Pad")
    if not (pad and sole_reader(graph, pad.output)) or optional(pad, 3):
        return None
    given = [stored(graph, each) for port in (1, 2) if (each := optional(pad, port))]
    arrays = [each.array for each in given if each]
    is_zero = not (pad.attrs.get("value") or any(each.any() for each in arrays[1:]))
    is_plain = node.attrs.get("auto_pad", "NOTSET") == "NOTSET"
    if len(arrays) < len(given) or pad.attrs.get("mode", "constant") != "constant":
        return None
    pads = np.reshape(arrays[0] if arrays else pad.attrs["pads"], (2, -1))
    if not (is_zero and is_plain) or pads.min() < 0 or pads[:, :2].any():
        return None
    return Padding(pad.inputs[0], tuple(pads[:, 2:].ravel().tolist()))


@pad_before.rule("pad-into-conv", at="onnx.Conv")
def pad_into_conv(match: Match, padding: Padding) -> Patch:
    """conv(pad(x, p), q) = conv(x, p + q)"""
    draft, node = Draft(match), match.node
    pads = np.add(padding.pads, node.attrs.get("pads") or 0)
    draft.change(node, {0: padding.data}, {"pads": tuple(pads.tolist())})
    return draft.patch()
