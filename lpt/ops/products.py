"""Sums of products: MatMul, Einsum and attention."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lpt.errors import ModelError
from lpt.graph import Array, Node, Shape
from lpt.graph.types import FLOATS, INTEGERS, TYPES, format_shape
from lpt.ops.definition import MANY, Arrays, Attr, Attrs, Inferred, Inputs, define
from lpt.ops.inference import (
    agree,
    as_floats,
    broadcast,
    check_size,
    float_type,
    need_rank,
    promote,
)
from lpt.ops.normalization import softmax


def accumulator_type(inputs: Inputs) -> str:
    """Sums of products of narrow integers are i32."""
    promoted = promote(inputs)
    return "i32" if promoted in INTEGERS and TYPES[promoted].bits < 32 else promoted


def accumulators(node: Node, arrays: Arrays) -> list[Array]:
    """The operands in a type in which sums of products are fast, and exact if they must be."""
    if node.output.type in FLOATS or any(array.dtype.kind == "f" for array in arrays):
        return as_floats(arrays, node.output.type)
    largest = math.prod(max(int(a.max(initial=0)), -int(a.min(initial=0))) for a in arrays)
    terms = math.prod(sorted(array.size for array in arrays)[:-1])
    # Only floats get the fast matrix product, and doubles hold every integer up to 2^53.
    dtype = np.float64 if largest * terms < 1 << 53 else np.int64
    return [array.astype(dtype) for array in arrays]


def _oriented(shape: tuple[int, ...], transposed: bool) -> tuple[int, ...]:
    need_rank(shape, 1)
    return (*shape[:-2], shape[-1], shape[-2]) if transposed and len(shape) > 1 else shape


def _infer_mat_mul(inputs: Inputs, attrs: Attrs) -> Inferred:
    a, b = inputs[0].shape, inputs[1].shape
    if a is None or b is None:
        return [(accumulator_type(inputs), None)]
    a, b = _oriented(a, attrs["transpose_a"]), _oriented(b, attrs["transpose_b"])
    inner = b[-2] if len(b) > 1 else b[0]
    if a[-1] != inner:
        agree(a[-1], inner, f"the inner lengths of {format_shape(a)} and {format_shape(b)}")
    batch = broadcast(a[:-2], b[:-2]) or ()
    return [(accumulator_type(inputs), batch + a[-2:-1] + (b[-1:] if len(b) > 1 else ()))]


def _mat_mul(node: Node, arrays: Arrays) -> list[Array]:
    a, b = accumulators(node, arrays)
    if node.attrs["transpose_a"] and a.ndim > 1:
        a = a.swapaxes(-1, -2)
    if node.attrs["transpose_b"] and b.ndim > 1:
        b = b.swapaxes(-1, -2)
    return [a @ b]


_FLAG = Attr("bool", False)
define(
    "MatMul",
    2,
    _infer_mat_mul,
    _mat_mul,
    {"transpose_a": _FLAG, "transpose_b": _FLAG},
    roles=("data", "weights"),
)


def einsum_labels(equation: str, ranks: Sequence[int]) -> tuple[list[str], str]:
    """A label for each axis of each operand, and of the result. An ellipsis gets new ones."""
    left, arrow, right = equation.replace("...", "*").partition("->")
    terms = left.split(",")
    if len(terms) != len(ranks):
        raise ModelError(f"{equation!r} names {len(terms)} operands, not {len(ranks)}")
    if not arrow:
        right = "*" + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    spans = [
        max(rank - len(term) + 1, 0) if "*" in term else 0
        for term, rank in zip(terms, ranks, strict=True)
    ]
    new = "".join(chr(ord("①") + axis) for axis in range(max(spans)))
    terms = [t.replace("*", new[len(new) - n :]) for t, n in zip(terms, spans, strict=True)]
    return terms, right.replace("*", new)


def _infer_einsum(inputs: Inputs, attrs: Attrs) -> Inferred:
    equation, shapes = attrs["equation"], [tensor.shape or () for tensor in inputs]
    terms, result = einsum_labels(equation, list(map(len, shapes)))
    if any(tensor.shape is None for tensor in inputs):
        return [(accumulator_type(inputs), None)]
    lengths: dict[str, Shape] = {}
    for term, shape in zip(terms, shapes, strict=True):
        if len(term) != len(shape):
            raise ModelError(f"a term of {equation!r} does not fit the shape {format_shape(shape)}")
        for label, length in zip(term, shape, strict=True):
            lengths[label] = broadcast(lengths.get(label, ()), (length,))
    if not set(result) <= set(lengths):
        raise ModelError(f"the result of {equation!r} has a label that no operand has")
    return [(accumulator_type(inputs), tuple(n for c in result for n in lengths[c] or ()))]


def _einsum(node: Node, arrays: Arrays) -> list[Array]:
    return [np.einsum(node.attrs["equation"], *accumulators(node, arrays), optimize=True)]


define(
    "Einsum",
    (1, MANY),
    _infer_einsum,
    _einsum,
    {"equation": Attr("str", required=True)},
    version=7,
    complete=lambda inputs, attrs: attrs.update(equation=attrs["equation"].replace(" ", "")),
)


def _infer_attention(inputs: Inputs, attrs: Attrs) -> Inferred:
    query, key, value = (tensor.shape for tensor in inputs[:3])
    if query is None or key is None or value is None:
        return [(float_type(inputs[0]), None)]
    for shape in query, key, value:
        need_rank(shape, 2)
    agree(query[-1], key[-1], "the widths of the query and the key")
    agree(key[-2], value[-2], "the counts of keys and values")
    batch = broadcast(broadcast(query[:-2], key[:-2]), value[:-2]) or ()
    return [(float_type(inputs[0]), (*batch, query[-2], value[-1]))]


def _attention(node: Node, arrays: Arrays) -> list[Array]:
    """Inputs: query, key, value, and optionally a mask, a scale and a sink."""
    query, key, value = as_floats(arrays[:3], node.output.type)
    check_size((*(node.output.shape or ())[:-1], key.shape[-2]))
    scale = arrays[4].item() if len(arrays) > 4 else 1 / math.sqrt(query.shape[-1])
    scores = query @ key.swapaxes(-1, -2) * scale
    if node.attrs["causal"]:
        scores = np.where(np.tri(query.shape[-2], key.shape[-2]), scores, -np.inf)
    elif len(arrays) > 3:
        mask = arrays[3]
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if len(arrays) > 5:
        sink = np.broadcast_to(arrays[5], (*scores.shape[:-1], 1))
        return [softmax(np.concatenate([scores, sink], -1), -1)[..., :-1] @ value]
    # A query that may attend to nothing gives zeros.
    attends = (scores != -np.inf).any(-1, keepdims=True)
    return [np.where(attends, softmax(scores, -1), 0) @ value]


define(
    "ScaledDotProductAttention", (3, 6), _infer_attention, _attention, {"causal": _FLAG}, version=13
)
