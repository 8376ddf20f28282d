"""The passes before LPT that merge, move or absorb Reshapes, Transposes and Pads."""

import math

from tests.rules.harness import TODAY, accepts, cases, draws, ignores
from tests.rules.notation import SHAPE, along, computed, data, dq, fq, noise, op

SWAP = [0, 1, 3, 2]
TO_CHANNELS = [0, 3, 1, 2]


def order(d, rank):
    return d.sample(range(rank), rank)


def random_product(d):
    def side():
        source = d.quantized((2, 3, 3))
        return d.sharable(op.Transpose(source, d.choice(([0, 2, 1], [0, 2, 1], [0, 1, 2]))))

    first = side()
    flags = {"transpose_a": d.maybe(), "transpose_b": d.maybe()}
    return op.MatMul(first, first if d.maybe(0.2) else side(), **flags)


test_transpose_into_mat_mul = cases(
    "transpose-into-mat-mul",
    accepts(
        op.MatMul(data(), op.Transpose(data(), SWAP, name="op"), name="layer"),
        "MatMul",
        check=lambda graph: graph["layer"].attrs["transpose_b"],
    ),
    ignores(op.MatMul(op.Transpose(data(), [1, 0, 2, 3], name="op"), data()), "no-mat-mul"),
    ignores(op.Transpose(data(), SWAP), "no-mat-mul"),
    draws(random_product),
)

shared = op.Transpose(data(), SWAP)
test_merge_transposes = cases(
    "merge-transposes",
    accepts(op.Transpose(op.Transpose(data(), SWAP), TO_CHANNELS), "Transpose"),
    ignores([op.Transpose(shared, TO_CHANNELS), shared], "no-sequence"),
    draws(
        lambda d: op.Transpose(
            d.sharable(op.Transpose(d.quantized(SHAPE), order(d, 4))), order(d, 4)
        )
    ),
)

test_transpose_to_reshape = cases(
    "transpose-to-reshape",
    accepts(op.Transpose(data(shape=(2, 3, 1, 1)), [0, 2, 3, 1]), "Reshape"),
    ignores(op.Transpose(data(), SWAP), "moves-elements"),
    draws(lambda d: op.Transpose(d.quantized((d.randint(1, 2), 3, 1, 2)), order(d, 4))),
)


def random_reshapes(d):
    shape = d.shape(2)
    first = op.Reshape(d.quantized(shape), [0, -1], special_zero=True)
    last = d.choice(([-1], shape[::-1], [0, 1, math.prod(shape[1:])]))
    return op.Reshape(d.sharable(first), last, special_zero=True)


test_merge_reshapes = cases(
    "merge-reshapes",
    accepts(op.Unsqueeze(op.Reshape(data(), [3, 16]), [0]), "Reshape"),
    ignores(op.Reshape(op.Reshape(data(), [3, 16]), computed([6, 8])), "no-sequence"),
    draws(random_reshapes),
)


def shuffled(source, parts, order, shape):
    return op.Reshape(op.Transpose(op.Reshape(source, parts), order), shape)


def random_shuffle(d):
    source = d.quantized((2, 8, 2, 3))
    parts, usual, shape = d.choice(
        (
            ([-1, 2, 4, 2, 3], [0, 2, 1, 3, 4], [-1, 8, 2, 3]),
            ([2, 4, 2, 6], [0, 2, 1, 3], [2, 8, 2, 3]),
            ([2, 2, 2, 2, 2, 3], [0, 3, 4, 1, 5, 2], [2, 2, 4, 6]),
            ([2, 2, 2, 2, 2, 3], [0, 1, 4, 2, 5, 3], [2, 2, 4, 6]),
        )
    )
    return shuffled(source, parts, usual if d.maybe(0.8) else order(d, len(parts)), shape)


DEEP = (1, 8, 2, 2)
test_recognise_shuffle = cases(
    "recognise-shuffle",
    accepts(
        shuffled(data(shape=DEEP), [1, 2, 4, 2, 2], [0, 2, 1, 3, 4], DEEP),
        "ShuffleChannels",
        attrs={"group": 2},
    ),
    accepts(
        shuffled(data(shape=DEEP), [1, 2, 2, 2, 2, 2], [0, 1, 4, 2, 5, 3], [1, 2, 4, 4]),
        "DepthToSpace",
    ),
    ignores(shuffled(data(shape=DEEP), [1, 4, 4, 2], [0, 2, 1, 3], DEEP), "no-shuffle"),
    draws(random_shuffle),
)

test_convert_before_transpose = cases(
    "convert-before-transpose",
    accepts(op.Convert(op.Transpose(data("u8"), SWAP), type="f32"), "Convert Transpose"),
    ignores([op.Convert(shared, type="f16"), shared], "no-transpose"),
    draws(lambda d: d.dq((1, 4, 3, 4), type="u8", of=op.Transpose(data("u8"), TO_CHANNELS))),
)

HIGH = along(1, [1, 2, 3, 4])
test_quantize_before_transpose = cases(
    "quantize-before-transpose",
    accepts(
        fq(0 * HIGH, HIGH, of=op.Transpose(data(), TO_CHANNELS)),
        "FakeQuantize Transpose",
        check=lambda graph: graph["op"].inputs[2].shape == (1, 1, 1, 4),
    ),
    ignores(op.FakeQuantize(op.Transpose(data(), SWAP), 0, 1, 0, 2, levels=256), "no-transpose"),
    draws(lambda d: d.fq((1, 4, 3, 4), of=d.sharable(op.Transpose(data(), TO_CHANNELS)))),
)


def padded(begin=(0, 0, 1, 2), fill=0, source=None, mode="constant", end=(0, 0, 0, 1)):
    return op.Pad(source or data(), begin, end, fill, pad_mode=mode, name="op")


def convolved(source, **attrs):
    return op.Convolution(source, noise(2, 3, 2, 2), name="layer", **attrs)


def random_window(d):
    ends = [[0, 0, *d.ints(2, 0, 2)] for _ in "be"]
    source = d.sharable(padded(ends[0], d.choice((0, 0, 0, 1)), d.quantized(SHAPE), end=ends[1]))
    attrs = {"strides": d.ints(2, 1, 3), "pads_begin": d.ints(2, 0, 1)}
    attrs |= {"auto_pad": d.choice(("explicit", "explicit", "valid", "same_upper"))}
    if d.maybe():
        return convolved(source, **attrs)
    attrs |= {"exclude-pad": d.maybe(), "rounding_type": d.choice(("floor", "floor", "ceil"))}
    return op.AvgPool(source, kernel=[3, 3], **attrs)


test_pad_into_window = cases(
    "pad-into-window",
    accepts(
        convolved(padded(), pads_begin=[1, 0]),
        "Convolution",
        check=lambda graph: graph["layer"].attrs["pads_begin"] == (2, 2),
    ),
    accepts(op.AvgPool(padded(), kernel=[3, 3], **{"exclude-pad": True}), "AvgPool"),
    ignores(op.MaxPool(padded(), kernel=[3, 3]), "no-window"),
    ignores(
        op.AvgPool(padded(), kernel=[3, 3], pads_end=[1, 1], **{"exclude-pad": True}), "no-window"
    ),
    ignores(convolved(padded(fill=1)), "no-zero-border"),
    ignores(convolved(padded(mode="edge")), "no-zero-border"),
    ignores(convolved(padded((1, 0, 0, 0))), "no-zero-border"),
    draws(random_window),
)

ROWS = along(0, [0.1, 0.2, 0.3], 3)


def stored(scale=ROWS, shape=(3, 2, 4), type="i8"):
    return dq(scale, of=noise(*shape, type=type))


def random_weights(d):
    shape = (3, 2, 4)
    source = d.dq(shape, type="i8", of=noise(*shape, type="i8"))
    source = d.fq(shape, of=noise(*shape)) if d.maybe() else source
    if d.maybe():
        return op.Transpose(source, order(d, 3))
    return op.Reshape(source, d.choice(([3, 8], [6, 4], [1, 3, 2, 2, 2], [4, 6])))


test_rearrange_weights = cases(
    "rearrange-weights",
    accepts(op.Transpose(stored(), [1, 2, 0]), scale=along(2, [0.1, 0.2, 0.3], 3)),
    accepts(op.Reshape(fq(-ROWS, ROWS, of=noise(3, 2, 4)), [3, 8]), "Reshape FakeQuantize"),
    ignores(op.Reshape(noise(3, 2, 4), [3, 8]), "no-weights"),
    ignores(op.Reshape(stored(noise(3, 2, 1)), [3, 8]), "no-weights"),
    ignores(op.Reshape(fq(-ROWS, ROWS, of=noise(3, 3, 1)), [3, 3]), "unplaced-bounds", TODAY),
    draws(random_weights),
)
