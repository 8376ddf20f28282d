"""Operations that keep every element once, and only arrange them differently."""

from __future__ import annotations

import math

import numpy as np

from lpt.graph import DYNAMIC
from lpt.ops.inference import elements, integers
from lpt.rules.algebra.coordinates import CannotFollowError, Spread, known, moves_elements, stand_in
from lpt.rules.rule import Match


def _output_shape(match: Match) -> tuple[int, ...]:
    shape = match.node.output.shape
    if shape is None:
        raise CannotFollowError("the rank of the output is dynamic")
    return shape


def _asked_shape(match: Match, before: tuple[int, ...]) -> list[int]:
    """A Reshape's output shape, with its dynamic lengths in terms of those `before` it."""
    node, after = match.node, list(_output_shape(match))
    for axis, asked in enumerate(elements(node.inputs[1]) or ()):
        if asked == 0 and node.attrs["special_zero"]:
            after[axis] = before[axis]
    unknown = [axis for axis, length in enumerate(after) if length == DYNAMIC]
    total, given = math.prod(before), abs(math.prod(after))
    for axis in unknown:
        is_the_rest = len(unknown) == 1 and given and total % given == 0
        after[axis] = total // given if is_the_rest else stand_in(len(before) + axis)
    return after


@moves_elements("reshape", at="Reshape")
def reshape(match: Match, constant: Spread) -> Spread:
    """reshape((q − z)·s) = (reshape(q) − reshape(z))·reshape(s)

    Each code keeps its own scale. Flattening C×H×W, for one, repeats each channel's H·W times.
    """
    after = _asked_shape(match, constant.shape)
    return constant.sized_like(after).reshape(after)


@moves_elements("squeeze", at="Squeeze")
def squeeze(match: Match, constant: Spread) -> Spread:
    """squeeze((q − z)·s) = (squeeze(q) − squeeze(z))·squeeze(s)

    The constants lose the same axes of length 1 as the data.
    """
    _output_shape(match)
    data, *arguments = match.node.inputs
    shape = data.shape or ()
    named = {axis % len(shape) for axes in arguments for axis in known(axes)}
    gone = {axis for axis in named or range(len(shape)) if shape[axis] in (1, DYNAMIC)}
    return constant.indexed([0 if axis in gone else slice(None) for axis in range(len(shape))])


@moves_elements("unsqueeze", at="Unsqueeze")
def unsqueeze(match: Match, constant: Spread) -> Spread:
    """unsqueeze((q − z)·s) = (unsqueeze(q) − unsqueeze(z))·unsqueeze(s)

    The constants gain the same axes of length 1 as the data.
    """
    rank = len(_output_shape(match))
    new = {axis % rank for axis in known(match.node.inputs[1])}
    return constant.indexed([None if axis in new else slice(None) for axis in range(rank)])


@moves_elements("transpose", at="Transpose")
def transpose(match: Match, constant: Spread) -> Spread:
    """transpose((q − z)·s) = (transpose(q) − transpose(z))·transpose(s)

    A scale for each channel stays with its channel, on whichever axis that ends up.
    """
    return constant.transpose(known(match.node.inputs[1]) or range(constant.rank)[::-1])


@moves_elements("shuffle-channels", at="ShuffleChannels", always_follows=True)
def shuffle_channels(match: Match, constant: Spread) -> Spread:
    """shuffle((q − z)·s) = (shuffle(q) − shuffle(z))·shuffle(s)

    The channels are dealt out among the groups like cards, and their scales with them.
    """
    attrs = match.node.attrs
    return constant.pick(attrs["axis"], lambda places: places.reshape(attrs["group"], -1).T.ravel())


@moves_elements("roll", at="Roll")
def roll(match: Match, constant: Spread) -> Spread:
    """roll((q − z)·s) = (roll(q) − roll(z))·roll(s)

    What leaves an axis at one end comes back at the other, with its scale.
    """
    shifts, axes = integers(match.node.inputs[1]), known(match.node.inputs[2])
    if shifts is None:
        return constant.without(axes)
    return constant._replace(values=np.roll(constant.values, shifts, axes))


def _blocks(match: Match, channels: int, space: tuple[int, ...]) -> tuple[list[int], list[int]]:
    """The deep form with each block on an axis of its own, and the order that makes it wide."""
    attrs, count = match.node.attrs, len(space)
    blocks = [attrs["block_size"]] * count
    channel, first_block = (1, 2) if attrs["mode"] == "depth_first" else (count + 1, 1)
    blocks.insert(channel - 1, channels)
    pairs = ((count + 2 + axis, first_block + axis) for axis in range(count))
    return [*blocks, *space], [0, channel, *(axis for pair in pairs for axis in pair)]


@moves_elements("depth-to-space", at="DepthToSpace")
def depth_to_space(match: Match, constant: Spread) -> Spread:
    """to_space((q − z)·s) = (to_space(q) − to_space(z))·to_space(s)

    Channels become neighbouring pixels, so a scale for each channel becomes one for each pixel.
    """
    batch, depth, space = *constant.shape[:2], constant.shape[2:]
    block = match.node.attrs["block_size"]
    channels = depth // block ** len(space)
    deep, order = _blocks(match, channels, space)
    wide = (batch, channels, *(length * block for length in space))
    return constant.reshape((batch, *deep)).transpose(order).reshape(wide)


@moves_elements("space-to-depth", at="SpaceToDepth")
def space_to_depth(match: Match, constant: Spread) -> Spread:
    """to_depth((q − z)·s) = (to_depth(q) − to_depth(z))·to_depth(s)

    Neighbouring pixels become channels, each with the scale of the channel that it came from.
    """
    block = match.node.attrs["block_size"]
    batch, channels = constant.shape[:2]
    space = tuple(length // block for length in constant.shape[2:])
    deep, order = _blocks(match, channels, space)
    wide = constant.reshape([(batch, *deep)[axis] for axis in order])
    back = [order.index(axis) for axis in range(len(order))]
    return wide.transpose(back).reshape((batch, channels * block ** len(space), *space))
