"""The passes before LPT that tidy arithmetic and drop what does nothing."""

import numpy as np

from tests.rules.harness import IDEAL, TODAY, accepts, cases, draws, ignores
from tests.rules.notation import SHAPE, along, computed, const, data, dq, fq, noise, op

CHANNELS = along(1, [0.5, 2, 3])
STATISTICS = ([1, 2, 3], [0.1, 0.2, 0.3], [1, 0, -1], [1, 4, 9])


def floats():
    return op.Tanh(data())


def factor(d, shape):
    return const(d.array(d.layout(shape), lambda: d.choice((0, 1, *[d.uniform(-3, 3)] * 6))))


def arithmetic(d, *operations):
    """A chain of operations, each with a constant on either side."""
    shape = d.shape()
    result = d.choice((d.fq, d.fq, lambda shape: op.Tanh(data(shape=shape))))(shape)
    for operation in operations:
        result = d.sharable(operation(*[result, factor(d, shape)][:: d.choice((1, 1, -1))]))
    return result


def random_no_op(d):
    shape = d.shape(2)
    source, rank, axis = d.quantized(shape), len(shape), d.randrange(len(shape))
    return d.choice(
        (
            lambda: op.Identity(source),
            lambda: op.Reshape(source, d.choice((shape, shape[::-1]))),
            lambda: op.Transpose(source, d.choice((range(rank), d.sample(range(rank), rank)))),
            lambda: op.Gather(source, d.sample(range(shape[axis]), shape[axis]), axis),
            lambda: op.Slice(source, [-9], [9], [1], [axis]),
            lambda: op.Slice(source, [9], [-9], [-1], [axis]),
            lambda: op.Pad(source, *[[0] * (rank - 1) + [n] for n in (1, -1)], pad_mode="constant"),
            lambda: arithmetic(d, d.choice((op.Add, op.Multiply, op.Subtract))),
        )
    )()


test_drop_no_op = cases(
    "drop-no-op",
    accepts(op.Identity(floats()), "Tanh"),
    accepts(op.Convert(floats(), type="f32"), "Tanh"),
    accepts(op.Multiply(along(1, [1, 1, 1]), floats()), "Tanh"),
    accepts(op.Reshape(floats(), [0, 3, -1, 4], special_zero=True), "Tanh"),
    accepts(op.Pad(floats(), [0] * 4, [0] * 4, pad_mode="edge"), "Tanh"),
    ignores(op.Add(floats(), along(1, [0, 0, 1])), "has-effect"),
    ignores(op.Subtract(0, floats()), "has-effect"),
    ignores(dq(1), "has-effect"),
    ignores(op.Slice(floats(), [-1], [-9], [-1], [1]), "has-effect"),
    ignores(op.Gather(floats(), [0, 2, 1], 1), "has-effect"),
    ignores(op.Transpose(dq(), [0, 1, 2, 3]), "dequantized", IDEAL),
    draws(random_no_op),
)


def rejoined(source, order=(0, 1), split_axis=2, axis=2):
    split = op.Split(source, split_axis, num_splits=2)
    return op.Concat(*map(split.port, order), axis=axis)


test_drop_split_concat = cases(
    "drop-split-concat",
    accepts(rejoined(floats(), axis=-2), "Tanh"),
    ignores(rejoined(floats(), order=(1, 0)), "other-parts"),
    ignores(rejoined(floats(), axis=3), "other-parts"),
    draws(lambda d: rejoined(d.quantized(SHAPE), d.sample((0, 1), 2), axis=d.choice((2, 2, 3)))),
)


def twice(first, second):
    codes = op.Convert(data("u8"), type="f32")
    return [op.Relu(op.Multiply(codes, first, name="op")), op.Abs(op.Multiply(codes, second))]


def random_twins(d):
    codes, scale = data("i8"), d.scale(SHAPE)
    return [op.Relu(dq(scale * d.choice((1, 1, 2)), d.choice((3, 3, 4)), of=codes)) for _ in "abc"]


test_merge_twins = cases(
    "merge-twins",
    accepts(twice(0.1, 0.1), "Convert Multiply Relu Abs"),
    ignores(twice(0.1, 0.2), "no-twin"),
    draws(random_twins),
)

test_split_batch_norm = cases(
    "split-batch-norm",
    accepts(op.BatchNormInference(floats(), *STATISTICS), "Tanh Multiply Add"),
    ignores(op.BatchNormInference(noise(*SHAPE), *STATISTICS), "not-real"),
    ignores(
        op.BatchNormInference(floats(), *STATISTICS[:3], computed([1, 1, 1], "f32")),
        "computed-argument",
    ),
    draws(lambda d: op.BatchNormInference(d.quantized((2, 3, *d.shape(0, 2))), *STATISTICS)),
)

test_divide_to_multiply = cases(
    "divide-to-multiply",
    accepts(op.Divide(floats(), CHANNELS), "Tanh Multiply", scale=1 / CHANNELS),
    ignores(op.Divide(data("i32"), const(2, "i32")), "not-real"),
    ignores(op.Divide(floats(), along(1, [1, 0, 2])), "no-divisor"),
    ignores(op.Divide(2, floats()), "no-divisor"),
    draws(lambda d: op.Divide(d.quantized(SHAPE), const(d.array(d.layout(SHAPE), d.random) + 0.1))),
)

test_negative_to_multiply = cases(
    "negative-to-multiply",
    accepts(op.Negative(floats()), "Tanh Multiply", scale=-1),
    ignores(op.Negative(data("i32")), "not-real"),
    draws(lambda d: op.Negative(d.quantized())),
)

test_subtract_to_add = cases(
    "subtract-to-add",
    accepts(op.Subtract(floats(), CHANNELS), "Tanh Add"),
    accepts(op.Subtract(CHANNELS, floats()), "Tanh Multiply Add"),
    accepts(dq(None, 3, of=op.Convert(fq(0, 15, 16), type="u4")), target=TODAY),
    ignores(op.Subtract(data("i32"), const(2, "i32")), "not-real"),
    ignores(dq(None, 128), "no-shift"),
    ignores(dq(None, 128, type="f32"), "no-shift"),
    ignores(op.Subtract(floats(), floats()), "no-shift"),
    draws(lambda d: arithmetic(d, op.Subtract)),
)

shared = op.Multiply(floats(), 2)
test_merge_multiplies = cases(
    "merge-multiplies",
    accepts(op.Multiply(dq(0.1), CHANNELS), "Convert Multiply", scale=0.1 * CHANNELS),
    accepts(op.Multiply(dq(0.1, of=noise(3, 3, type="i8")), 2), scale=0.2),
    ignores([op.Multiply(shared, 3), shared], "no-sequence"),
    ignores(op.Multiply(dq(1e30), 1e30), "no-sequence"),
    ignores(op.Multiply(dq(), dq(of=noise(3, 1, 1, type="u8"))), "no-sequence"),
    ignores(op.Multiply(op.Multiply(noise(3), 2), 3), "not-real"),
    draws(lambda d: arithmetic(d, op.Multiply, op.Multiply)),
)

test_merge_adds = cases(
    "merge-adds",
    accepts(op.Add(op.Add(1, floats()), CHANNELS), "Tanh Add"),
    ignores(op.Add(op.Add(floats(), 1), np.ones((2, 1, 1, 1))), "no-sequence"),
    ignores(op.Add(op.Add(noise(3), 2), 3), "not-real"),
    draws(lambda d: arithmetic(d, op.Add, op.Add)),
)

test_swap_add_multiply = cases(
    "swap-add-multiply",
    accepts(op.Multiply(op.Add(floats(), 1), CHANNELS), "Tanh Multiply Add"),
    ignores(op.Multiply(op.Add(floats(), floats()), 2), "no-sequence"),
    ignores(op.Multiply(op.Add(noise(3), 2), 3), "not-real"),
    draws(lambda d: arithmetic(d, op.Add, op.Multiply)),
)

halved = op.Multiply(op.Convert(data("u8"), type="f16"), const(0.1, "f16"))
test_convert = cases(
    "convert",
    accepts(op.Convert(dq(0.1, 3), type="f16"), "Convert Subtract Multiply"),
    accepts(op.Convert(halved, type="f32"), "Convert Multiply", rounds=True),
    ignores(op.Convert(dq(), type="i32"), "not-dequantized"),
    draws(lambda d: op.Convert(d.dq(), type=d.choice(("f16", "f32")))),
)
