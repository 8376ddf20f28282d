"""Making a region that is too large to evaluate into a smaller one of the same form."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np

from lpt.analysis.proof.region import Input, Region, Subgraph
from lpt.analysis.proof.sizes import ENOUGH_PER_CHANNEL, ENOUGH_VALUES, POINTWISE
from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Constant, Node, Shape, Tensor, Value
from lpt.graph.types import is_code, size, static
from lpt.ops import OPS, make_node

SMALL_ENOUGH = 1 << 20
"""Values in the largest tensor."""
_MANY_CODES = 1 << 16


def shrunk(region: Region) -> tuple[Region, bool] | None:
    """Every axis of some long lengths is cut, in the inputs and the constants alike.

    Says too whether a constant lost values. `None` if the nodes do not take the new shapes.
    """
    tensors = {t for node in region.nodes for t in (*node.inputs, *node.outputs)}
    stored = [tensor for tensor in tensors if isinstance(tensor, Constant)]
    lengths = _shorter_lengths(
        [each.value.shape or () for each in region.inputs] + [t.shape for t in stored]
    )
    new: dict[Tensor, Tensor] = {}
    inputs = []
    for name, value, domain in region.inputs:
        new[value] = copy = Value(value.type, _mapped(value.shape, lengths), partial=value.partial)
        low, high = (_cut(end, lengths) for end in domain[:2])
        inputs.append(Input(name, copy, domain._replace(low=low, high=high)))
    for tensor in (*stored, *region.before.outputs, *region.after.outputs):
        if (
            isinstance(tensor, Constant)
            and (shape := _mapped(tensor.shape, lengths)) != tensor.shape
        ):
            new[tensor] = Constant(tensor.type, shape or (), partial(_read, tensor, lengths))
    cuts_constants = any(isinstance(tensor, Constant) for tensor in new)
    try:
        before, after = (
            _rebuilt(side, dict(new), lengths) for side in (region.before, region.after)
        )
    except ModelError:
        return None
    smaller = region._replace(inputs=tuple(inputs), before=before, after=after, tied=None)
    return (smaller, cuts_constants) if lengths else None


def with_weights_sampled(region: Region) -> Region | None:
    """A region that only dequantizes one large tensor of stored codes on both sides, with fewer
    of the codes: the first ones of each channel, its least and its greatest.
    """
    read = {t for node in region.nodes for t in node.inputs if isinstance(t, Constant)}
    if region.inputs or not read:
        return None
    codes = max(read, key=lambda each: each.size)
    sides = region.before, region.after
    if codes.size < _MANY_CODES or not is_code(codes.type):
        return None
    if not all(any(codes in node.inputs for node in side.nodes) for side in sides):
        return None
    if any(node.attrs.get("block_size") or node.op not in POINTWISE for node in region.nodes):
        return None
    spanned = {n for each in read - {codes} for n in each.shape if n > 1}
    axis = max(
        range(len(codes.shape)), key=lambda at: (codes.shape[at] not in spanned, codes.shape[at])
    )
    kept = max(ENOUGH_PER_CHANNEL, ENOUGH_VALUES * codes.shape[axis] // codes.size)
    if codes.shape[axis] in spanned or codes.shape[axis] < 2 * kept:
        return None
    array = codes.array
    ends = array.min(axis, keepdims=True), array.max(axis, keepdims=True)
    fewer = Constant.of(np.concatenate([array.take(range(kept), axis), *ends], axis), codes.type)
    before, after = (
        side._replace(
            nodes=tuple(
                node.replace(inputs=tuple(fewer if t is codes else t for t in node.inputs))
                for node in side.nodes
            )
        )
        for side in sides
    )
    return region._replace(before=before, after=after)


def _shorter_lengths(shapes: list[tuple[int, ...]]) -> dict[int, int]:
    """The longest axis of the largest tensor is halved again and again."""
    lengths: dict[int, int] = {}

    def now(length: int) -> int:
        return lengths.get(length, abs(length))

    while shapes:
        largest = max(shapes, key=lambda shape: math.prod(map(now, shape)))
        longest = max(largest, key=now, default=1)
        if math.prod(map(now, largest)) <= SMALL_ENOUGH or now(longest) < 4:
            break
        lengths[longest] = now(longest) // 2
    return lengths


def _mapped(shape: Iterable[int] | None, lengths: Mapping[int, int]) -> Shape:
    return None if shape is None else tuple(lengths.get(n, n) for n in shape)


def _cut(array: Array, lengths: Mapping[int, int]) -> Array:
    return np.asarray(array[tuple(slice(lengths.get(n)) for n in array.shape)])


def _read(constant: Constant, lengths: Mapping[int, int]) -> Array:
    return _cut(constant.array, lengths).copy()


def _rebuilt(side: Subgraph, new: dict[Tensor, Tensor], lengths: Mapping[int, int]) -> Subgraph:
    nodes = []
    for node in side.nodes:
        inputs = [new.get(tensor, tensor) for tensor in node.inputs]
        for port in OPS[node.op].index_inputs(len(inputs), node.attrs):
            if port < len(inputs) and (stated := inputs[port].constant) and len(stated.shape) == 1:
                inputs[port] = Constant.of(_mapped(stated.array.tolist(), lengths), stated.type)
        if node.op == "Reshape" and (shape := _new_shape(node, inputs[0], lengths)):
            inputs[1] = Constant.of(shape, "i64")
        made = make_node(node.name, node.op, inputs, node.attrs, type=node.output.type)
        outputs = tuple(Value(value.type, value.shape) for value in made.outputs)
        new.update(zip(node.outputs, outputs, strict=False))
        nodes.append(made.replace(outputs=outputs))
    return Subgraph(tuple(nodes), tuple(new.get(tensor, tensor) for tensor in side.outputs))


def _new_shape(reshape: Node, data: Tensor, lengths: Mapping[int, int]) -> list[int] | None:
    """Where it joins or splits an axis that was cut, its longest other axis takes what is left."""
    old = static(reshape.output.shape)
    if not old or not reshape.inputs[1].constant:
        return None
    shape = list(_mapped(old, lengths) or ())
    if math.prod(shape) != size(data.shape):
        kept = set(reshape.inputs[0].shape or ())
        shape[max(range(len(old)), key=lambda at: (old[at] not in kept, old[at]))] = DYNAMIC
    return shape
