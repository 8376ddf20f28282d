"""Fused attention and Einsum as the MatMuls that they stand for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from lpt.graph import DYNAMIC, Constant, Node, Patch, Tensor, Value
from lpt.graph.types import FLOATS
from lpt.ops.layers import FUSED_ATTENTION, SCORES, VALUES
from lpt.ops.products import einsum_labels
from lpt.rules.draft import Draft
from lpt.rules.rule import Finding, Match, condition, pattern, rule


def _index(values: Any) -> Constant:
    return Constant.of(values, "i64")


def _lengths(draft: Draft, tensor: Tensor, axes: Sequence[int]) -> Tensor:
    """Those of some axes, as a vector. It is a constant if they are static."""
    known = [(tensor.shape or ())[axis] for axis in axes]
    if DYNAMIC not in known:
        return _index(known)
    return draft.add("Gather", [draft.add("ShapeOf", [tensor]), _index(axes), _index(0)])


@condition("dynamic-rank", "unknown", "ranks are known", "the rank of an input is not known")
def has_known_ranks(match: Match) -> Finding:
    return Finding(all(tensor.shape is not None for tensor in match.node.inputs), port=None)


@rule("decompose-attention", at=FUSED_ATTENTION, pattern=[], requires=[has_known_ranks])
def decompose_attention(match: Match) -> Patch:
    """attention(Q, K, V) = softmax(Q × transpose(K) · scale + mask) × V

    The two products are the layers NAME/scores and NAME/values. Nothing quantizes the softmax
    between them, so the second stays float.
    """
    node, draft = match.node, Draft(match)
    query, key, value = node.inputs[:3]
    real = node.output.type
    name = draft.name(SCORES[1:])
    scores = draft.add("MatMul", [query, key], {"transpose_b": True}, name=name, type=real)
    scores = draft.add("Multiply", [scores, _scale(draft, node)], type=real)
    weights = _attention_weights(draft, node, scores)
    draft.add(
        "MatMul", [weights, value], name=draft.name(VALUES[1:]), output=node.output, like=node
    )
    return draft.patch()


def _scale(draft: Draft, node: Node) -> Tensor:
    if len(node.inputs) > 4:
        return node.inputs[4]
    width, real = _lengths(draft, node.inputs[0], [-1]), node.output.type
    if width.constant:
        return Constant.of(max(width.constant.array.item(), 1) ** -0.5, real)
    return draft.add("Power", [draft.add("Convert", [width], type=real), Constant.of(-0.5, real)])


def _attention_weights(draft: Draft, node: Node, scores: Value) -> Value:
    real, last = scores.type, _index([-1])
    never, zero = Constant.of(-math.inf, real), Constant.of(0, real)
    mask = _causal_mask(draft, node) if node.attrs["causal"] else _stated_mask(node)
    if mask:
        bias = draft.add("Select", [mask, zero, never]) if mask.type == "boolean" else mask
        scores = draft.add("Add", [scores, bias], type=real)
    has_sink = len(node.inputs) > 5
    if not has_sink and (node.attrs["causal"] or not mask):
        return draft.add("Softmax", [scores], {"axis": -1})
    best = draft.add("ReduceMax", [scores, last], {"keep_dims": True})
    if has_sink:
        sink = draft.add("Broadcast", [node.inputs[5], draft.add("ShapeOf", [best])])
        scores = draft.add("Concat", [scores, sink], {"axis": -1})
    weights = draft.add("Softmax", [scores], {"axis": -1})
    if has_sink:
        return draft.add("Slice", [weights, _index([0]), last, _index([1]), last])
    # A query that may attend to nothing gives zeros.
    return draft.add("Select", [draft.add("Equal", [best, never]), zero, weights])


def _stated_mask(node: Node) -> Tensor | None:
    """A lone 0 only holds the place of a mask, so that a scale can follow."""
    mask = node.inputs[3] if len(node.inputs) > 3 else None
    constant = mask.constant if mask and mask.type != "boolean" else None
    return None if constant and constant.size == 1 and not constant.array.any() else mask


def _causal_mask(draft: Draft, node: Node) -> Tensor:
    def positions(tensor: Tensor) -> Tensor:
        count = draft.add("Squeeze", [_lengths(draft, tensor, [-2]), _index([0])])
        return draft.add("Range", [_index(0), count, _index(1)], {"output_type": "i64"})

    queries, keys = map(positions, node.inputs[:2])
    return draft.add("LessEqual", [keys, draft.add("Unsqueeze", [queries, _index([1])])])


class _Labels(NamedTuple):
    """The axes of an Einsum of two operands, by their part in the product."""

    terms: list[str]
    result: str
    batch: str
    summed: str

    def free(self, port: int) -> str:
        return "".join(c for c in self.terms[port] if c in self.result and c not in self.batch)


@pattern("no-product", "sums the products of two operands, and takes no diagonal")
def _einsum_product(match: Match) -> _Labels | None:
    node = match.node
    shapes = [tensor.shape for tensor in node.inputs if tensor.shape and tensor.type in FLOATS]
    if not len(shapes) == len(node.inputs) == 2 or node.output.constant:
        return None
    terms, result = einsum_labels(node.attrs["equation"], list(map(len, shapes)))
    first, second = (dict(zip(*pair, strict=True)) for pair in zip(terms, shapes, strict=True))
    shared = [label for label in first if label in second]
    summed = "".join(label for label in shared if label not in result)
    if not summed or [len(first), len(second)] != list(map(len, terms)):
        return None
    if any((first[label] == 1) != (second[label] == 1) for label in summed):
        return None  # A MatMul does not broadcast along its sums.
    return _Labels(terms, result, "".join(label for label in shared if label in result), summed)


@_einsum_product.rule("decompose-einsum", at="Einsum")
def decompose_einsum(match: Match, labels: _Labels) -> Patch:
    """einsum("bik,bkj→bij", A, B) = A × B

    Each operand is transposed and reshaped into matrices, and the product back again.
    """
    node, draft = match.node, Draft(match)
    (a, a_is_turned), (b, b_is_turned) = (_as_matrices(draft, labels, port) for port in (0, 1))
    attrs = {"transpose_a": a_is_turned, "transpose_b": not b_is_turned}
    y = draft.add("MatMul", [a, b], attrs, name=node.name, type=node.output.type, like=node)
    if not len(labels.free(0)) == len(labels.free(1)) == 1:
        parts: list[Tensor] = [_index([0] * len(labels.batch))]
        for port, term in enumerate(labels.terms):
            parts.append(_lengths(draft, node.inputs[port], _axes(term, labels.free(port))))
        y = _reshaped(draft, y, parts)
    order = labels.batch + labels.free(0) + labels.free(1)
    draft.hand_over(_transposed(draft, y, order, labels.result), node.output)
    return draft.patch()


def _as_matrices(draft: Draft, labels: _Labels, port: int) -> tuple[Tensor, bool]:
    """An operand with one free and one summed axis, and whether the summed one comes first."""
    x, term, free = draft.match.node.inputs[port], labels.terms[port], labels.free(port)
    if own := "".join(c for c in term if c not in labels.batch + free + labels.summed):
        x = draft.add("ReduceSum", [x, _index(_axes(term, own))])
        term = "".join(c for c in term if c not in own)
    is_turned = term == labels.batch + labels.summed + free
    groups = (labels.summed, free) if is_turned else (free, labels.summed)
    order = labels.batch + "".join(groups)
    x = _transposed(draft, x, term, order)
    if len(free) == len(labels.summed) == 1:
        return x, is_turned
    lengths = [_lengths(draft, x, _axes(order, group)) for group in groups]
    parts = [
        _index([each.constant.array.prod()])
        if each.constant
        else draft.add("ReduceProd", [each, _index([0])], {"keep_dims": True})
        for each in lengths
    ]
    return _reshaped(draft, x, [_index([0] * len(labels.batch)), *parts]), is_turned


def _axes(term: str, labels: str) -> list[int]:
    return [term.index(label) for label in labels]


def _transposed(draft: Draft, x: Tensor, term: str, wanted: str) -> Tensor:
    return x if term == wanted else draft.add("Transpose", [x, _index(_axes(term, wanted))])


def _reshaped(draft: Draft, x: Tensor, parts: list[Tensor]) -> Value:
    known = [part.constant.array for part in parts if part.constant]
    if len(known) == len(parts):
        shape: Tensor = _index([length for part in known for length in part])
    else:
        shape = draft.add("Concat", [part for part in parts if part.shape != (0,)], {"axis": 0})
    return draft.add("Reshape", [x, shape], {"special_zero": True})
