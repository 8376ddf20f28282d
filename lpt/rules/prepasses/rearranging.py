"""Putting Reshapes and Transposes into the fewest operations, which more scales can then pass."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from lpt.graph import DYNAMIC, Constant, Node, Patch, Tensor
from lpt.graph.types import static
from lpt.ops import integers
from lpt.rules.draft import Draft
from lpt.rules.rule import Match, condition, pattern, rule

_RESHAPES = ("Reshape", "Squeeze", "Unsqueeze")


def order_of(node: Node) -> tuple[int, ...] | None:
    """Where a Transpose takes each axis of its output from, if that is known."""
    order, shape = integers(node.inputs[1]), node.inputs[0].shape
    if order is None or shape is None:
        return None
    return order or tuple(reversed(range(len(shape))))


def keeps_order(transpose: Node) -> bool:
    """Whether it moves only axes of length 1."""
    shape = transpose.inputs[0].shape or ()
    longer = [axis for axis in order_of(transpose) or () if shape[axis] != 1]
    return longer == sorted(longer)


def _variable_producer(match: Match, *ops: str) -> Node | None:
    return None if match.node.inputs[0].constant else match.producer(*ops)


def _can_be_asked_for(node: Node) -> bool:
    shape = node.output.shape
    return shape is not None and shape.count(DYNAMIC) < 2 and 0 not in shape


def _become_reshape(match: Match, data: Tensor) -> Patch:
    shape = Constant.of(match.node.output.shape, "i64")
    return Draft(match).become("Reshape", data, shape, special_zero=False)


@pattern("no-mat-mul", "swaps the last two axes for a MatMul")
def _mat_muls(match: Match) -> list[Node] | None:
    order = order_of(match.node) or ()
    rank = len(order)
    if order != (*range(rank - 2), rank - 1, rank - 2):
        return None
    return [
        each for each in match.graph.consumers(match.node.output) if each.op == "MatMul"
    ] or None


@_mat_muls.rule("transpose-into-mat-mul", at="Transpose")
def transpose_into_mat_mul(match: Match, layers: list[Node]) -> Patch:
    """A × transpose(B) = MatMul(A, B, transpose_b)"""
    node, draft = match.node, Draft(match)
    for layer in sorted(layers, key=match.graph.position):
        ports = [port for port in (0, 1) if layer.inputs[port] is node.output]
        flags = [("transpose_a", "transpose_b")[port] for port in ports]
        attrs = {flag: not layer.attrs[flag] for flag in flags}
        draft.change(layer, dict.fromkeys(ports, node.inputs[0]), attrs)
    return draft.patch()


@pattern("no-sequence", "alone reads a Transpose")
def _inner_transpose(match: Match) -> Node | None:
    inner = _variable_producer(match, "Transpose")
    return inner if inner and order_of(inner) and order_of(match.node) else None


@_inner_transpose.rule("merge-transposes", at="Transpose")
def merge_transposes(match: Match, inner: Node) -> Patch:
    """transpose(transpose(x, p), q) = transpose(x, p∘q)"""
    first, second = order_of(inner) or (), order_of(match.node) or ()
    order = Constant.of([first[axis] for axis in second], "i64")
    return Draft(match).become("Transpose", inner.inputs[0], order)


@condition(
    "moves-elements",
    "no-rule",
    "moves only axes of length 1",
    "it changes the order of the elements",
)
def moves_only_unit_axes(match: Match) -> bool:
    node = match.node
    order = order_of(node)
    if not order or node.output.constant or not _can_be_asked_for(node):
        return False
    return keeps_order(node) and list(order) != sorted(order)


@rule("transpose-to-reshape", at="Transpose", pattern=[moves_only_unit_axes])
def transpose_to_reshape(match: Match) -> Patch:
    """transpose(x) = reshape(x), when only axes of length 1 move"""
    return _become_reshape(match, match.node.inputs[0])


@pattern("no-sequence", "alone reads a Reshape, and has a known shape")
def _inner_reshape(match: Match) -> Node | None:
    return _variable_producer(match, *_RESHAPES) if _can_be_asked_for(match.node) else None


@_inner_reshape.rule("merge-reshapes", at=_RESHAPES)
def merge_reshapes(match: Match, inner: Node) -> Patch:
    """reshape(reshape(x)) = reshape(x)"""
    return _become_reshape(match, inner.inputs[0])


@pattern("no-shuffle", "ends a Reshape and a Transpose that shuffle channels or pixels")
def _as_one_operation(match: Match) -> tuple[str, Tensor, Mapping[str, Any]] | None:
    """What Reshape, Transpose and the matched Reshape do to an image, if that has a name."""
    transpose = _variable_producer(match, "Transpose")
    first = transpose and _variable_producer(match.at(transpose), "Reshape")
    if not (transpose and first):
        return None
    data, order = first.inputs[0], order_of(transpose)
    before, parts, after = data.shape or (), first.output.shape or (), match.node.output.shape or ()
    if len(before) != 4 or min(*before[1:], *parts[1:], 1) < 1 or len(parts) < 4:
        return None
    _, channels, height, width = before
    if math.prod(parts[1:]) != channels * height * width or len(after) != 4:
        return None
    if order == (0, 2, 1, *range(3, len(parts))) and parts[1] * parts[2] == channels:
        attrs = {"axis": 1, "group": parts[1]}
        return ("ShuffleChannels", data, attrs) if after[1:] == before[1:] else None
    block = parts[2]
    depth = channels // block**2
    forms: dict[object, str] = {
        ((block, block, depth, height, width), (0, 3, 4, 1, 5, 2)): "blocks_first",
        ((depth, block, block, height, width), (0, 1, 4, 2, 5, 3)): "depth_first",
    }
    mode = forms.get((parts[1:], order))
    if mode and after[1:] == (depth, height * block, width * block):
        return "DepthToSpace", data, {"block_size": block, "mode": mode}
    return None


@_as_one_operation.rule("recognise-shuffle", at="Reshape")
def recognise_shuffle(match: Match, found: tuple[str, Tensor, Mapping[str, Any]]) -> Patch:
    """reshape(transpose(reshape(x))) = ShuffleChannels(x) or DepthToSpace(x)

    Exporters spell both with an extra axis, along which a scale for each channel would get lost.
    """
    op, data, attrs = found
    return Draft(match).become(op, data, **attrs)


@condition(
    "several-parts",
    "no-rule",
    "repeats one tensor along an axis of length 1",
    "it does not repeat one tensor along an axis of length 1",
)
def repeats_one_slice(match: Match) -> bool:
    node = match.node
    first, *others = node.inputs
    if not others or first.constant or any(each is not first for each in others):
        return False
    return bool(static(first.shape) and (first.shape or ())[node.attrs["axis"]] == 1)


@rule("concat-to-broadcast", at="Concat", pattern=[repeats_one_slice])
def concat_to_broadcast(match: Match) -> Patch:
    """concat(x, x, …) = broadcast(x), along an axis of length 1"""
    shape = Constant.of(match.node.output.shape, "i64")
    return Draft(match).become("Broadcast", match.node.inputs[0], shape)
