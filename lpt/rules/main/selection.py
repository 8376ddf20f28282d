"""Operations that choose some elements, or repeat them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from lpt.ops.slicing import slice_index, strided_slice_index
from lpt.rules.algebra.coordinates import CannotFollowError, Spread, known, moves_elements
from lpt.rules.rule import Match


def _sliced(constant: Spread, index: Sequence[Any] | None) -> Spread:
    if index is None:
        raise CannotFollowError("the axes are computed at run time")
    entries = [entry for entry in index if entry is not None]
    # A step of 0 stands for bounds that are computed at run time.
    computed = [a for a, entry in enumerate(entries) if getattr(entry, "step", None) == 0]
    return constant.without(computed).indexed(index)


@moves_elements("slice", at="Slice")
def slice_(match: Match, constant: Spread) -> Spread:
    """((q − z)·s)[a:b] = (q[a:b] − z[a:b])·s[a:b]

    The constants are cut along with the data, on the axes along which they vary.
    """
    return _sliced(constant, slice_index(match.node.inputs, match.node.attrs))


@moves_elements("strided-slice", at="StridedSlice")
def strided_slice(match: Match, constant: Spread) -> Spread:
    """((q − z)·s)[a:b:c] = (q[a:b:c] − z[a:b:c])·s[a:b:c]

    The constants are cut along with the data, and gain and lose the same axes.
    """
    node = match.node
    if any(node.attrs["shrink_axis_mask"]):
        known(node.inputs[1])
    return _sliced(constant, strided_slice_index(node.inputs, node.attrs)).simplified()


@moves_elements("split", at=("Split", "VariadicSplit"))
def split(match: Match, constant: Spread) -> list[Spread]:
    """split((q − z)·s) = (q₁ − z₁)·s₁, (q₂ − z₂)·s₂, …

    Each part gets a dequantization of its own, with its share of the constants.
    """
    node = match.node
    axis = known(node.inputs[1])[0] % constant.rank
    lengths = [value.shape[axis] if value.shape else -1 for value in node.outputs]
    if min(lengths) < 0:
        return [constant.without([axis]).simplified()] * len(lengths)
    whole = [slice(None)] * constant.rank
    return [
        constant.indexed([*whole[:axis], slice(*ends), *whole[axis + 1 :]]).simplified()
        for ends in itertools.pairwise(itertools.accumulate(lengths, initial=0))
    ]


@moves_elements("gather", at="Gather")
def gather(match: Match, constant: Spread) -> Spread:
    """((q − z)·s)[i] = (q[i] − z[i])·s[i]

    Where the constants vary along the gathered axis, the indices must be known beforehand.
    """
    _, indices, axes = match.node.inputs
    axis = known(axes)[0] % constant.rank
    if indices.shape is None:
        raise CannotFollowError("the rank of the output is dynamic")
    batches = match.node.attrs["batch_dims"]
    count = len(indices.shape[batches:])
    if indices.constant and count == len(indices.shape) and constant.values.shape[axis] > 1:
        chosen = indices.constant.array.astype(np.int64)
        if (
            chosen.size
            and not -constant.shape[axis] <= chosen.min() <= chosen.max() < constant.shape[axis]
        ):
            raise CannotFollowError("an index is out of range")
        return constant.pick(axis, lambda places: np.asarray(places[chosen]))
    whole = [slice(None)] * constant.rank
    return constant.without([axis]).indexed([*whole[:axis], 0, *[None] * count, *whole[axis + 1 :]])


@moves_elements("broadcast", at="Broadcast")
def broadcast(match: Match, constant: Spread) -> Spread:
    """broadcast((q − z)·s) = (broadcast(q) − z)·s

    Copies of a code have the scale of the original, and the constants broadcast by themselves.
    """
    node = match.node
    if node.attrs["mode"] != "explicit":
        rank = max(len(node.output.shape or ()), constant.rank)
        kept: Sequence[int] = range(rank - constant.rank, rank)
    elif node.output.shape is None:
        raise CannotFollowError("the rank of the output is dynamic")
    else:
        rank = len(node.output.shape)
        kept = [axis % rank for axis in known(node.inputs[2])]
    return constant.indexed([slice(None) if axis in kept else None for axis in range(rank)])


@moves_elements("tile", at="Tile")
def tile(match: Match, constant: Spread) -> Spread:
    """tile((q − z)·s) = (tile(q) − tile(z))·tile(s)

    The constants are repeated along with the data, on the axes along which they vary.
    """
    for axis, times in zip(
        range(constant.rank)[::-1], known(match.node.inputs[1])[::-1], strict=False
    ):
        constant = constant.pick(axis, partial(np.tile, reps=times))
    return constant
