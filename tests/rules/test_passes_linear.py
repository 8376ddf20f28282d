"""The passes before LPT that tidy arithmetic, and drop what does nothing."""

import numpy as np

from tests.rules.harness import IDEAL, TODAY, accepts, cases, draws, ignores
from tests.rules.notation import along, const, data, dq, fq, noise, op

CHANNELS = along(1, [2, 4, 8])
INTEGERS, TWO = op.Abs(data("i32")), const(2, "i32")


def real():
    """Not a Parameter, whose Subtract and Multiply would be taken for a dequantization."""
    return op.Abs(data())


def has_constant(expected):
    return lambda graph: np.allclose(graph["op"].inputs[1].array, expected)


def random_sequence(d, *operations):
    shape = d.shape()
    result = (
        d.quantized(shape) if d.maybe() else op.Abs(data(shape=shape, declared=d.declared(shape)))
    )
    for operation in operations:
        constant = const(d.array(d.layout(shape), lambda: d.uniform(0.2, 3) * d.choice((1, -1))))
        result = d.sharable(operation(*[result, constant][:: d.choice((1, 1, -1))]))
    return result


def batch_norm(source, mean=(1, 2, 3)):
    return op.BatchNormInference(source, [2, 4, 6], [1, 1, 1], mean, [4, 4, 4], epsilon=0)


def random_batch_norm(d):
    shape = d.shape(2)
    statistics = [[d.uniform(low, 2) for _ in range(shape[1])] for low in (-2, -2, -2, 0.1)]
    return op.BatchNormInference(d.quantized(shape), *statistics, epsilon=0.01)


test_split_batch_norm = cases(
    "split-batch-norm",
    accepts(batch_norm(data()), "Multiply Add", check=has_constant(along(1, [0, -3, -8]))),
    ignores(batch_norm(noise(1, 3, 2, 2)), "not-real"),
    ignores(batch_norm(data(), data(shape=[3])), "computed-argument"),
    draws(random_batch_norm),
)

test_divide_to_multiply = cases(
    "divide-to-multiply",
    accepts(op.Divide(data(), CHANNELS), "Multiply", check=has_constant(1 / CHANNELS)),
    ignores(op.Divide(INTEGERS, TWO), "not-real"),
    ignores(op.Divide(data(), 0), "no-divisor"),
    ignores(op.Divide(2, data()), "no-divisor"),
    draws(lambda d: random_sequence(d, op.Divide)),
)

test_negative_to_multiply = cases(
    "negative-to-multiply",
    accepts(op.Negative(data()), "Multiply", check=has_constant(-1)),
    ignores(op.Negative(INTEGERS), "not-real"),
    draws(lambda d: op.Negative(d.quantized())),
)

test_subtract_to_add = cases(
    "subtract-to-add",
    accepts(op.Subtract(real(), 3), "Abs Add", check=has_constant(-3), target=TODAY),
    accepts(op.Subtract(3, real()), "Abs Multiply Add", check=has_constant(3)),
    ignores(op.Subtract(INTEGERS, TWO), "not-real"),
    ignores(dq(None, 9), "no-shift"),
    draws(lambda d: random_sequence(d, op.Subtract)),
)


def any_sequence(first, second):
    shared = first(real(), 3)
    return (
        ignores(second(first(INTEGERS, TWO), TWO), "not-real"),
        ignores([second(shared, 2), shared], "no-sequence"),
        draws(lambda d: random_sequence(d, first, second)),
    )


test_merge_multiplies = cases(
    "merge-multiplies",
    accepts(op.Multiply(dq(0.5, 9), CHANNELS), "Convert Subtract Multiply", scale=CHANNELS / 2),
    *any_sequence(op.Multiply, op.Multiply),
)

test_merge_adds = cases(
    "merge-adds",
    accepts(op.Add(1, op.Add(data(), CHANNELS)), "Add", check=has_constant(CHANNELS + 1)),
    *any_sequence(op.Add, op.Add),
)

test_swap_add_multiply = cases(
    "swap-add-multiply",
    accepts(op.Multiply(op.Add(data(), 3), 2), "Multiply Add", check=has_constant(6)),
    *any_sequence(op.Add, op.Multiply),
)


def random_near_no_op(d):
    shape = d.shape()
    source, axis, rank = d.quantized(shape), d.axis(len(shape)), len(shape)
    order = d.sample(range(rank), rank) if d.maybe() else range(rank)
    return d.choice(
        (
            op.Identity(source),
            op.Convert(source, type="f32"),
            op.Concat(source, axis=axis),
            op.Reshape(source, d.choice((shape, [-1, *shape[1:]], shape[::-1]))),
            op.Transpose(source, order),
            op.Gather(source, list(range(shape[axis]))[:: d.choice((1, -1))], axis),
            op.Slice(source, *d.choice((([0], [9], [1]), ([-1], [-9], [-1]))), [axis]),
            op.Pad(source, d.ints(rank, 0, d.maybe()), [0] * rank),
            op.Broadcast(source, shape),
            op.Tile(source, [1] * rank),
            op.Add(source, const(np.zeros(d.layout(shape)))),
            op.Subtract(const(0), source),
            op.Divide(*[source, const(1)][:: d.choice((1, -1))]),
        )
    )


test_drop_no_op = cases(
    "drop-no-op",
    accepts(op.Identity(dq()), "Convert Multiply"),
    accepts(op.Multiply(1, real()), "Abs"),
    accepts(op.Reshape(dq(), [1, 3, 4, 4]), "Convert Multiply", target=TODAY),
    ignores(op.Transpose(data(), [0, 1, 3, 2]), "has-effect"),
    ignores(op.Slice(data(), [-1], [-9], [-1], [3]), "has-effect"),
    ignores(op.Reshape(dq(), [1, 3, 4, 4]), "dequantized", IDEAL),
    draws(random_near_no_op),
)


def rejoined(source, order=(0, 1), split_along=2, joined_along=-2):
    split = op.Split(source, split_along, num_splits=2)
    return op.Concat(*map(split.port, order), axis=joined_along)


test_drop_split_concat = cases(
    "drop-split-concat",
    accepts(rejoined(real()), "Abs"),
    ignores(rejoined(data(), (1, 0)), "other-parts"),
    ignores(rejoined(data(), joined_along=3), "other-parts"),
    draws(lambda d: rejoined(d.quantized((2, 4)), d.sample((0, 1), 2), d.axis(2), d.axis(2))),
)


def twins(make, other=None):
    source = data()
    return [op.Abs(make(source, name="op")), op.Exp((other or make)(source))]


def quantize(high):
    return lambda source, **fields: fq(0, high, of=source, **fields)


def random_twins(d):
    source = d.sharable(data("u8"))
    return [op.Relu(dq(d.choice((0.1, 0.2)), d.choice((None, 9)), of=source)) for _ in range(3)]


test_merge_twins = cases(
    "merge-twins",
    accepts(twins(quantize(2.55)), "FakeQuantize Abs Exp"),
    ignores(twins(quantize(2.55), quantize(1)), "no-twin"),
    draws(random_twins),
)

test_convert = cases(
    "convert",
    accepts(op.Convert(dq(0.5, 9), type="f16"), "Convert Subtract Multiply", scale=0.5),
    ignores(op.Convert(dq(), type="i32"), "not-dequantized"),
    draws(lambda d: op.Convert(d.quantized(), type=d.choice(("f16", "f32")))),
)
