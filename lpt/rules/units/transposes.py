"""Rules that cancel Transposes, or make units of them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lpt.graph import OMITTED, Constant, Node, Patch, Tensor, Value
from lpt.rules.draft import WIDE, Draft
from lpt.rules.rule import Match, pattern
from lpt.rules.units.pairs import (
    DQ,
    Q,
    add_like,
    add_onnx,
    is_per_tensor,
    is_single,
    made_by,
    sole_reader,
    stored,
)
from lpt.rules.units.quantizers import dequantizer_before, pair_after, pair_before

_TRANSPOSE = "onnx.Transpose"
_ELEMENTWISE = (
    *(Q, DQ),
    *(f"onnx.{op}" for op in ("Abs", "Cast", "Clip", "Erf", "Exp", "HardSigmoid", "HardSwish")),
    *(f"onnx.{op}" for op in ("LeakyRelu", "Neg", "Relu", "Sigmoid", "Softplus", "Sqrt", "Tanh")),
    *(f"onnx.{op}" for op in ("Add", "Div", "Mul", "Pow", "Sub")),
)


def _order(transpose: Node) -> list[int]:
    rank = len(transpose.inputs[0].shape or ())
    return list(transpose.attrs.get("perm") or reversed(range(rank)))


def _axis_after(transpose: Node, pair: Node) -> int:
    order = _order(transpose)
    return (
        pair.attrs["axis"] if is_per_tensor(pair) else order.index(pair.attrs["axis"] % len(order))
    )


def _axis_before(order: list[int], pair: Node) -> int:
    axis: int = pair.attrs["axis"]
    return axis if is_per_tensor(pair) else order[axis]


def _can_follow(transpose: Node, pair: Node) -> bool:
    return is_per_tensor(pair) or ("perm" in transpose.attrs and not pair.attrs["block_size"])


@pattern("no-weights", "is all that reads a DQ of a constant, which is not blocked")
def weights_before(match: Match) -> Node | None:
    graph = match.graph
    dq = made_by(graph, match.node.inputs[0], DQ)
    is_weights = dq and stored(graph, dq.inputs[0]) and sole_reader(graph, dq.output)
    return dq if dq and is_weights and _can_follow(match.node, dq) else None


@weights_before.rule("transpose-weights", at=_TRANSPOSE)
def transpose_weights(match: Match, dq: Node) -> Patch:
    """DQ(W)ᵀ = DQ(Wᵀ)

    The axis of the scales follows. A Reshape of weights has no such rule.
    """
    draft, node, order, old = Draft(match), match.node, _order(match.node), dq.inputs[0].constant
    assert old
    shape = tuple(old.shape[axis] for axis in order)
    codes = Constant(old.type, shape, lambda array: array.transpose(order), (old,), old.name)
    add_like(draft, DQ, codes, dq, node.output, axis=_axis_after(node, dq))
    return draft.patch()


class Region(NamedTuple):
    """Element-wise nodes that read only Transposes of one order, and single numbers."""

    transposes: list[Node]
    nodes: list[Node]


def _data_of(node: Node) -> list[Tensor]:
    if node.op in (Q, DQ):
        return [node.inputs[0]]
    return [each for each in node.inputs if each is not OMITTED and not _is_number(each)]


def _is_number(tensor: Tensor) -> bool:
    return tensor.constant is not None and is_single(tensor)


@pattern("no-transpose", "follows a Transpose, with only element-wise nodes between")
def transpose_before(match: Match) -> Region | None:
    graph, shape = match.graph, match.node.inputs[0].shape
    transposes, nodes, waiting = list[Node](), list[Node](), [match.node.inputs[0]]
    for tensor in waiting:
        node = made_by(graph, tensor, _TRANSPOSE, *_ELEMENTWISE)
        if not (node and shape and tensor.shape == shape) or len(nodes) > WIDE:
            return None
        if node.attrs.get("block_size"):
            return None
        if node.op == _TRANSPOSE:
            transposes.append(node)
        else:
            nodes.append(node)
            waiting += [each for each in dict.fromkeys(_data_of(node)) if each not in waiting]
    inside = {match.node, *nodes}
    is_closed = not nodes or all(inside.issuperset(graph.consumers(each)) for each in waiting)
    if not is_closed or len({tuple(_order(each)) for each in transposes}) != 1:
        return None
    return Region(transposes, sorted(nodes, key=graph.position))


@transpose_before.rule("join-transposes", at=_TRANSPOSE)
def join_transposes(match: Match, region: Region) -> Patch:
    """transpose(f(transpose(x, a)), b) = transpose(f(x), a∘b), where f is element-wise

    Two that undo each other both go.
    """
    draft, node, inner = Draft(match), match.node, _order(region.transposes[0])
    before: dict[Tensor, Tensor] = {each.output: each.inputs[0] for each in region.transposes}
    shape = region.transposes[0].inputs[0].shape
    for each in region.nodes:
        inputs = tuple(before.get(tensor, tensor) for tensor in each.inputs)
        is_pair = each.op in (Q, DQ)
        attrs = {**each.attrs, "axis": _axis_before(inner, each)} if is_pair else each.attrs
        before[each.output] = value = Value(each.output.type, shape)
        draft.put(each.replace(inputs=inputs, outputs=(value,), attrs=attrs))
    data, order = before[node.inputs[0]], [inner[axis] for axis in _order(node)]
    if np.any(np.diff(order) < 0):
        add_onnx(draft, "Transpose", [data], {"perm": tuple(order)}, like=node, output=node.output)
    elif region.nodes:
        draft.hand_over(data, node.output)
    else:
        draft.redirect(node.output, data)
    return draft.patch()


@pattern("not-dequantized", "is all that reads a DQ of activations, and has no Q behind it")
def lone_dequantizer(match: Match) -> Node | None:
    dq = dequantizer_before.capture(match) if dequantizer_before.matches.test(match) else None
    return (
        dq if dq and _can_follow(match.node, dq) and sole_reader(match.graph, dq.output) else None
    )


@lone_dequantizer.rule("pair-after-transpose", at=_TRANSPOSE)
def pair_after_transpose(match: Match, dq: Node) -> Patch:
    """DQ(q)ᵀ = DQ(Q(DQ(q)ᵀ)), also with scales along an axis"""
    return pair_after(match, dq, _axis_after(match.node, dq))


@pattern("no-transpose", "is all that reads a Transpose of a computed tensor without a DQ")
def lone_transpose(match: Match) -> Node | None:
    graph = match.graph
    transpose = made_by(graph, match.node.inputs[0], _TRANSPOSE)
    if not (transpose and sole_reader(graph, transpose.output)):
        return None
    source = graph.producer(transpose.inputs[0])
    is_lone = source and source.op not in (DQ, "Parameter")
    return transpose if is_lone and _can_follow(transpose, match.node) else None


@lone_transpose.rule("pair-before-transpose", at=Q)
def pair_before_transpose(match: Match, transpose: Node) -> Patch:
    """Q(xᵀ) = Q(DQ(Q(x))ᵀ), also with scales along an axis"""
    return pair_before(match, transpose, _axis_before(_order(transpose), match.node))
