"""Operations that trade blocks of elements between the batch, the channels and space."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Node
from lpt.graph.types import format_shape
from lpt.ops.definition import Arrays, Attr, Attrs, Inferred, Inputs, choice, define
from lpt.ops.inference import (
    axis_in,
    divided,
    integers,
    need_rank,
    product,
    rank_of,
    same,
    unknown,
    whole,
)
from lpt.ops.slicing import shifted


def _interleaved(first: Sequence[int], second: Sequence[int]) -> list[int]:
    return [item for pair in zip(first, second, strict=True) for item in pair]


def _block_size(data: tuple[int, ...], attrs: Attrs) -> int:
    need_rank(data, 3)
    block: int = attrs["block_size"]
    if block < 1:
        raise ModelError(f"block_size must be positive, not {block}")
    return block


def _infer_depth_to_space(inputs: Inputs, attrs: Attrs) -> Inferred:
    if (data := inputs[0].shape) is None:
        return same(inputs, attrs)
    block = _block_size(data, attrs)
    channels = divided(data[1], block ** (len(data) - 2))
    return [(inputs[0].type, (data[0], channels, *(product((n, block)) for n in data[2:])))]


def _infer_space_to_depth(inputs: Inputs, attrs: Attrs) -> Inferred:
    if (data := inputs[0].shape) is None:
        return same(inputs, attrs)
    block = _block_size(data, attrs)
    channels = product((data[1], block ** (len(data) - 2)))
    return [(inputs[0].type, (data[0], channels, *(divided(n, block) for n in data[2:])))]


def _depth_to_space(node: Node, arrays: Arrays) -> list[Array]:
    x, shape = arrays[0], node.output.shape or ()
    count = x.ndim - 2
    blocks = (node.attrs["block_size"],) * count
    if node.attrs["mode"] == "depth_first":
        x, channel, first_block = x.reshape(*shape[:2], *blocks, *x.shape[2:]), 1, 2
    else:
        x, channel, first_block = x.reshape(shape[0], *blocks, shape[1], *x.shape[2:]), count + 1, 1
    order = _interleaved(range(count + 2, x.ndim), range(first_block, first_block + count))
    return [x.transpose(0, channel, *order).reshape(shape)]


def _space_to_depth(node: Node, arrays: Arrays) -> list[Array]:
    x, shape = arrays[0], node.output.shape or ()
    x = x.reshape(*x.shape[:2], *_interleaved(shape[2:], [node.attrs["block_size"]] * (x.ndim - 2)))
    blocks = range(3, x.ndim, 2)
    depth = (1, *blocks) if node.attrs["mode"] == "depth_first" else (*blocks, 1)
    return [x.transpose(0, *depth, *range(2, x.ndim, 2)).reshape(shape)]


_BLOCKS = {"block_size": Attr("int", 1), "mode": choice("blocks_first", "depth_first")}
define("DepthToSpace", 1, _infer_depth_to_space, _depth_to_space, _BLOCKS, traits={"selects"})
define("SpaceToDepth", 1, _infer_space_to_depth, _space_to_depth, _BLOCKS, traits={"selects"})


def _batch_axes(inputs: Inputs) -> list[tuple[int, int, int]] | None:
    """For each axis: its length, its block, and the sum of its pads or crops."""
    data, (blocks, begins, ends) = inputs[0].shape, (integers(tensor) for tensor in inputs[1:])
    if data is None or blocks is None or begins is None or ends is None:
        return None
    need_rank(data, 2)
    if not len(data) == len(blocks) == len(begins) == len(ends):
        raise ModelError(f"needs a block and two margins for each axis of {format_shape(data)}")
    if min(blocks) < 1 or min(begins + ends) < 0 or (blocks[0], begins[0], ends[0]) != (1, 0, 0):
        raise ModelError("blocks must be positive, margins not negative, and the batch's 1 and 0")
    return [(n, block, a + b) for n, block, a, b in zip(data, blocks, begins, ends, strict=True)]


def _infer_space_to_batch(inputs: Inputs, attrs: Attrs) -> Inferred:
    if (axes := _batch_axes(inputs)) is None:
        return [(inputs[0].type, unknown(rank_of(inputs[0])))]
    batch = product((axes[0][0], *(block for _, block, _ in axes)))
    lengths = [n if n == DYNAMIC else divided(n + pads, block) for n, block, pads in axes[1:]]
    return [(inputs[0].type, (batch, *lengths))]


def _infer_batch_to_space(inputs: Inputs, attrs: Attrs) -> Inferred:
    if (axes := _batch_axes(inputs)) is None:
        return [(inputs[0].type, unknown(rank_of(inputs[0])))]
    batch = divided(axes[0][0], math.prod(block for _, block, _ in axes))
    if any(n != DYNAMIC and crops > n * block for n, block, crops in axes):
        raise ModelError("the crops are longer than an axis")
    lengths = [n if n == DYNAMIC else n * block - crops for n, block, crops in axes[1:]]
    return [(inputs[0].type, (batch, *lengths))]


def _space_to_batch(node: Node, arrays: Arrays) -> list[Array]:
    x, shape, blocks = arrays[0], node.output.shape or (), whole(arrays[1])[1:]
    padded = [n * block for n, block in zip(shape[1:], blocks, strict=True)]
    x = shifted(x, padded, whole(arrays[2])[1:], 0).reshape(
        len(x), *_interleaved(shape[1:], blocks)
    )
    return [x.transpose(*range(2, x.ndim, 2), 0, *range(1, x.ndim, 2)).reshape(shape)]


def _batch_to_space(node: Node, arrays: Arrays) -> list[Array]:
    x, shape, blocks = arrays[0], node.output.shape or (), whole(arrays[1])[1:]
    full = [n * block for n, block in zip(x.shape[1:], blocks, strict=True)]
    x = x.reshape(*blocks, shape[0], *x.shape[1:])
    order = _interleaved(range(len(blocks) + 1, x.ndim), range(len(blocks)))
    x = x.transpose(len(blocks), *order).reshape(shape[0], *full)
    return [shifted(x, shape[1:], [-crop for crop in whole(arrays[2])[1:]], 0)]


define("SpaceToBatch", 4, _infer_space_to_batch, _space_to_batch, indices=(1, 2, 3), version=2)
define(
    "BatchToSpace",
    4,
    _infer_batch_to_space,
    _batch_to_space,
    indices=(1, 2, 3),
    version=2,
    traits={"selects"},
)


def _infer_shuffle(inputs: Inputs, attrs: Attrs) -> Inferred:
    if (data := inputs[0].shape) is not None:
        divided(data[axis_in(attrs["axis"], len(data))], attrs["group"])
    return same(inputs, attrs)


def _shuffle(node: Node, arrays: Arrays) -> list[Array]:
    x, group = arrays[0], node.attrs["group"]
    axis = axis_in(node.attrs["axis"], x.ndim)
    grouped = x.reshape(*x.shape[:axis], group, x.shape[axis] // group, *x.shape[axis + 1 :])
    return [grouped.swapaxes(axis, axis + 1).reshape(x.shape)]


_SHUFFLE = {"axis": Attr("int", 1), "group": Attr("int", 1)}
define("ShuffleChannels", 1, _infer_shuffle, _shuffle, _SHUFFLE, traits={"selects"})
