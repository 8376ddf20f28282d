import math

import numpy as np

from tests.rules.harness import OLD, TODAY, accepts, cases, draws, rejects
from tests.rules.notation import along, computed, dq, op, per_column

VALUES = [0.1, 0.2, 0.3]
CHANNELS = along(1, VALUES)
FOUR = along(1, [1, 2, 3, 4])
ROWS = along(2, [1, 2, 3, 4])
FLAT = np.repeat(VALUES, 16)[None]
FREE = [-1, 3, -1, -1]


def reshape(source, shape, special_zero=False):
    return op.Reshape(source, shape, special_zero=special_zero)


def random_reshape(d):
    shape = d.shape()
    kept = d.randint(0, len(shape))
    rest, after = math.prod(shape[kept:]), list(shape[:kept])
    while rest > 1 or not after or (len(after) < 5 and d.maybe(0.2)):
        after.append(d.choice([n for n in range(1, rest + 1) if rest % n == 0][-4:]))
        rest //= after[-1]
    after[:kept] = [0 if d.maybe() else n for n in after[:kept]]
    if d.maybe():
        after[d.randrange(len(after))] = -1
    return reshape(d.quantized(shape), d.argument(after), 0 in after or d.maybe())


test_reshape_2020 = cases(
    "reshape",
    accepts(
        reshape(dq(CHANNELS, 10 * CHANNELS), [1, 48]),
        "Reshape Convert Subtract Multiply",
        target=OLD,
        type="u8",
        scale=FLAT,
        zero_point=10 * FLAT,
    ),
    accepts(reshape(dq(0.1, CHANNELS), [1, 48]), target=OLD, scale=0.1, zero_point=FLAT),
    accepts(reshape(dq(CHANNELS, 128), [1, -1]), target=OLD, scale=FLAT, zero_point=128),
    accepts(reshape(dq(CHANNELS, shape=(2, 3, 4, 4)), [0, -1], True), target=OLD, scale=FLAT),
    accepts(reshape(dq(CHANNELS[0], shape=(2, 3, 4, 4)), [-1, 48]), target=OLD, scale=FLAT),
    accepts(reshape(dq(CHANNELS[0]), [0, 0, -1], True), target=OLD, scale=along(1, VALUES, 3)),
    accepts(reshape(dq(along(1, VALUES, 3), shape=(1, 3, 16)), [1, 3, 4, 4]), scale=CHANNELS),
    accepts(reshape(dq(VALUES, shape=(2, 3)), [2, 3, 1, 1]), target=OLD, scale=CHANNELS),
    rejects(reshape(dq(), computed([1, 48])), "computed-argument", OLD),
    rejects(reshape(dq(declared=[-1, 3, 4, 4]), [0, 48], True), "dynamic-shape", OLD),
    rejects(reshape(dq(), [48]), "rank-below-2", OLD),
    rejects(reshape(dq(shape=[48]), [1, 48]), "rank-below-2", OLD),
    rejects(reshape(dq(), [3, 16]), "batch-changes", OLD, says="from 1×3×4×4, to 3×16"),
    rejects(reshape(dq(ROWS), [1, 48]), "flattens-spatial-constant", OLD),
    rejects(reshape(dq(1, ROWS[0]), [1, 48]), "flattens-spatial-constant", OLD),
    rejects(reshape(dq(), [1, 12, 4]), "channels-change", OLD),
    rejects(reshape(dq(shape=(1, 3, 16)), [1, 48]), "channels-change", OLD),
    rejects(reshape(dq(ROWS), [1, 3, 16]), "varies-on-changed-axis", OLD),
    rejects(reshape(dq([1, 2, 3, 4]), [1, 3, 16]), "varies-on-changed-axis", OLD),
    rejects(reshape(dq(), [1, 3, 2, 2, 2, 2]), "rank-not-2-to-5", OLD),
    rejects(reshape(dq(ROWS), [1, 3, 4, 2, 2]), "not-per-channel", OLD),
)

test_reshape = cases(
    "reshape",
    accepts(
        reshape(dq(CHANNELS), [1, 6, 8]), target=TODAY, scale=along(1, np.repeat(VALUES, 2), 3)
    ),
    accepts(reshape(dq(), computed([48])), target=TODAY, scale=0.1),
    accepts(reshape(dq(CHANNELS), [3, 16]), scale=along(0, VALUES, 2)),
    accepts(reshape(dq(CHANNELS), [1, 2, 24]), scale=FLAT.reshape(1, 2, 24)),
    accepts(reshape(dq([1, 2, 3, 4]), [12, 4]), scale=[[1, 2, 3, 4]]),
    accepts(reshape(dq(CHANNELS, declared=FREE), [0, 3, -1], True), scale=along(1, VALUES, 3)),
    accepts(reshape(dq(CHANNELS, declared=FREE), [0, 48], True), scale=FLAT),
    rejects(reshape(dq(CHANNELS, declared=FREE), [0, -1], True), "cannot-follow", says="dynamic"),
    rejects(reshape(dq(CHANNELS, declared=FREE), [1, 48]), "cannot-follow"),
    rejects(reshape(dq(along(1, [2, 2, 2])), computed([1, 48])), "computed-argument", TODAY),
    rejects(reshape(dq(CHANNELS), [48]), "rank-below-2", TODAY),
    rejects(reshape(dq(CHANNELS), [3, 16]), "batch-changes", TODAY),
    rejects(reshape(dq(CHANNELS), [1, 2, 24]), "channels-merge", TODAY),
    rejects(reshape(per_column([1, 2, 3, 4]), [1, 3, 16]), "varies-on-changed-axis", TODAY),
    draws(random_reshape),
)


def random_squeeze(d):
    shape = list(d.shape(2))
    axes = d.axes(len(shape))
    for axis in axes:
        shape[axis] = 1
    return op.Squeeze(d.quantized(shape), *[d.argument(axes)] * d.maybe(0.8))


test_squeeze = cases(
    "squeeze",
    accepts(op.Squeeze(dq(CHANNELS), [0]), target=TODAY, type="u8", scale=CHANNELS[0]),
    accepts(op.Squeeze(dq(CHANNELS[0], shape=(1, 3, 1, 1))), scale=VALUES),
    rejects(op.Squeeze(dq(CHANNELS), computed([0])), "cannot-follow"),
    rejects(op.Squeeze(dq(), computed([0]), shape=[3, 4, 4]), "computed-argument", TODAY),
    draws(random_squeeze),
)


def random_unsqueeze(d):
    shape, count = d.shape(1, 4), d.randint(1, 2)
    axes = d.axes(len(shape) + count, count)[:count]
    return op.Unsqueeze(d.quantized(shape), d.argument(axes))


test_unsqueeze = cases(
    "unsqueeze",
    accepts(op.Unsqueeze(dq(CHANNELS[0]), [-4]), target=TODAY, scale=along(2, VALUES, 5)),
    rejects(op.Unsqueeze(dq(CHANNELS), computed([0])), "cannot-follow"),
    draws(random_unsqueeze),
)


def random_transpose(d):
    shape = d.shape()
    order = d.sample(range(len(shape)), len(shape)) if d.maybe(0.9) else []
    return op.Transpose(d.quantized(shape), d.argument(order))


test_transpose = cases(
    "transpose",
    accepts(op.Transpose(dq(CHANNELS[0]), [0, 1, 3, 2]), target=TODAY, type="u8", scale=CHANNELS),
    accepts(op.Transpose(dq(CHANNELS), [0, 2, 3, 1]), scale=along(3, VALUES)),
    accepts(op.Transpose(dq([1, 2, 3, 4]), [0, 1, 3, 2]), scale=ROWS),
    rejects(op.Transpose(dq(CHANNELS), computed([0, 1, 3, 2])), "cannot-follow"),
    rejects(op.Transpose(dq(), computed([0, 1, 3, 2])), "computed-argument", TODAY),
    rejects(op.Transpose(dq(CHANNELS), [0, 2, 3, 1]), "channels-move", TODAY),
    rejects(op.Transpose(dq([[0.1]]), [0, 1, 3, 2]), "constant-rank", TODAY),
    draws(random_transpose),
)


def random_shuffle(d):
    shape, group = list(d.shape()), d.randint(1, 3)
    axis = d.axis(len(shape))
    shape[axis] *= group
    return op.ShuffleChannels(d.quantized(shape), axis=axis, group=group)


test_shuffle_channels = cases(
    "shuffle-channels",
    accepts(
        op.ShuffleChannels(dq(FOUR, shape=(1, 4, 2, 2)), group=2),
        target=TODAY,
        scale=along(1, [1, 3, 2, 4]),
    ),
    accepts(op.ShuffleChannels(dq(CHANNELS), axis=-1, group=2), scale=CHANNELS),
    draws(random_shuffle),
)


def random_roll(d):
    shape = d.shape()
    axes = d.axes(len(shape))
    return op.Roll(d.quantized(shape), d.argument(d.ints(len(axes), -5, 5)), d.argument(axes))


test_roll = cases(
    "roll",
    accepts(op.Roll(dq(CHANNELS), [1], [-3]), type="u8", scale=along(1, [0.3, 0.1, 0.2])),
    accepts(op.Roll(dq(CHANNELS), computed([1]), [2]), scale=CHANNELS),
    rejects(op.Roll(dq(CHANNELS), computed([1]), [1]), "cannot-follow"),
    draws(random_roll),
)


def random_blocks(d, operation):
    count, mode = d.randint(1, 2), d.choice(("blocks_first", "depth_first"))
    batch, channels, *space = d.ints(2 + count, 1, 2)
    deep, wide = (batch, channels * 2**count, *space), (batch, channels, *(2 * n for n in space))
    source = d.quantized(deep if operation == "DepthToSpace" else wide)
    return getattr(op, operation)(source, block_size=2, mode=mode)


def to_space(scale, declared=..., mode="blocks_first"):
    return op.DepthToSpace(
        dq(scale, shape=(1, 4, 1, 2), declared=declared), block_size=2, mode=mode
    )


test_depth_to_space = cases(
    "depth-to-space",
    accepts(to_space(along(1, [2, 2, 2, 2])), target=TODAY, type="u8", scale=2),
    accepts(to_space(FOUR), scale=[[[[1, 2, 1, 2], [3, 4, 3, 4]]]]),
    rejects(to_space(FOUR, [1, 4, -1, -1]), "cannot-follow"),
    rejects(to_space(FOUR), "not-per-tensor", TODAY),
    draws(lambda d: random_blocks(d, "DepthToSpace")),
)

test_space_to_depth = cases(
    "space-to-depth",
    accepts(op.SpaceToDepth(dq(CHANNELS), block_size=2), type="u8", scale=along(1, VALUES * 4)),
    rejects(op.SpaceToDepth(dq(ROWS, declared=[1, -1, 4, 4]), block_size=2), "cannot-follow"),
    draws(lambda d: random_blocks(d, "SpaceToDepth")),
)
