import numpy as np

from tests.rules.harness import TODAY, accepts, cases, draws, rejects
from tests.rules.notation import along, computed, const, dq, op

CHANNELS = along(1, [0.1, 0.2, 0.3])
NONE, CHANNEL, WIDTH, BOTH = [0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 1, 1]


def pad(source, margins, *fill, mode="constant"):
    return op.Pad(source, margins, margins, *fill, pad_mode=mode)


def fills_with(code):
    return lambda graph: graph["op"].inputs[3].array == code


def random_pad(d):
    shape = d.shape()
    mode = d.choice(("constant", "constant", "constant", "edge", "reflect", "symmetric"))
    choices = [
        (0, 0, 0, 1, 1, -1) if n > 2 else (0, 0, int(n > 1 or mode != "reflect")) for n in shape
    ]
    begins, ends = (d.argument([d.choice(each) for each in choices]) for _ in range(2))
    fill = d.choice((0, 0, 0, 1, -1, 0.5, 300, d.uniform(-3, 3)))
    return op.Pad(d.quantized(shape), begins, ends, *[fill] * d.maybe(0.8), pad_mode=mode)


test_pad = cases(
    "pad",
    accepts(pad(dq(CHANNELS), BOTH), "Pad Convert Multiply", target=TODAY, scale=CHANNELS),
    accepts(pad(dq(0.5, 128), BOTH), type="u8", zero_point=128, check=fills_with(128)),
    accepts(pad(dq(0.5, 128), BOTH, -1), check=fills_with(126)),
    accepts(pad(dq(0.5, 9), WIDTH), target=TODAY, zero_point=along(3, [0, 9, 9, 9, 9, 0])),
    accepts(pad(dq(0.5), WIDTH, -0.3), scale=along(3, [-0.3, 0.5, 0.5, 0.5, 0.5, -0.3])),
    accepts(pad(dq(CHANNELS), CHANNEL, mode="reflect"), scale=along(1, [0.2, 0.1, 0.2, 0.3, 0.2])),
    accepts(pad(dq(CHANNELS), [0, -1, 0, 0]), scale=0.2),
    accepts(pad(dq(0.5, 9), computed(WIDTH)), type="u8", check=fills_with(9)),
    rejects(pad(dq(0.5, 9.5), computed(WIDTH)), "cannot-follow", says="no code stands for"),
    rejects(pad(dq(), WIDTH, computed(0, "f32")), "computed-argument"),
    rejects(pad(dq(1, 0.5, declared=[1, 3, 4, -1]), WIDTH), "cannot-follow"),
    rejects(pad(dq(), computed(WIDTH), mode="edge"), "computed-argument", TODAY),
    rejects(pad(dq(0.5, 128), BOTH), "pads-several-axes", TODAY),
    rejects(pad(dq(CHANNELS), CHANNEL, mode="reflect"), "reflects-scale", TODAY),
    rejects(pad(dq(), WIDTH, -1), "fill-out-of-range", TODAY),
    draws(random_pad),
)


def to_batch(source, margins=NONE):
    return op.SpaceToBatch(source, [1, 1, 2, 2], margins, margins)


def random_to_batch(d):
    rank = d.randint(2, 4)
    blocks, begins = [1, *d.ints(rank - 1, 1, 2)], [0, *d.ints(rank - 1, 0, d.maybe())]
    shape = [block * d.randint(2, 3) - begin for block, begin in zip(blocks, begins, strict=True)]
    return op.SpaceToBatch(d.quantized(shape), *map(d.argument, (blocks, begins, [0] * rank)))


test_space_to_batch = cases(
    "space-to-batch",
    accepts(to_batch(dq(CHANNELS, 5)), "SpaceToBatch Convert Subtract Multiply", scale=CHANNELS),
    accepts(to_batch(dq(0.1, 5), BOTH), "Pad SpaceToBatch Convert Subtract Multiply", type="u8"),
    accepts(to_batch(dq(0.1, 5.25), BOTH), target=TODAY, rounds=True),
    rejects(to_batch(dq(along(2, [1, 2, 3, 4]))), "varies-in-blocks"),
    rejects(to_batch(dq(0.1, 10 * CHANNELS), BOTH), "no-code-for-zero"),
    rejects(to_batch(dq(0.1, -3), BOTH), "no-code-for-zero"),
    rejects(to_batch(dq(CHANNELS)), "not-single", TODAY),
    draws(random_to_batch),
)


def to_space(scale):
    return op.BatchToSpace(dq(scale, 5, shape=(4, 3, 2, 2)), [1, 1, 2, 2], NONE, BOTH)


def random_to_space(d):
    rank = d.randint(2, 4)
    blocks, crops = [1, *d.ints(rank - 1, 1, 2)], [0, *d.ints(rank - 1, 0, 1)]
    shape = [int(np.prod(blocks)), *d.ints(rank - 1, 2, 3)]
    return op.BatchToSpace(d.quantized(shape), d.argument(blocks), crops, const([0] * rank, "i64"))


test_batch_to_space = cases(
    "batch-to-space",
    accepts(to_space(CHANNELS), type="u8", scale=CHANNELS, zero_point=5),
    rejects(to_space(along(0, [1, 2, 3, 4])), "varies-in-blocks", says="along axis 0"),
    rejects(to_space(CHANNELS), "not-single", TODAY),
    draws(random_to_space),
)
