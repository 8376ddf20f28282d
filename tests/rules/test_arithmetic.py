import numpy as np

from tests.rules.harness import OLD, TODAY, accepts, cases, draws, ignores, rejects
from tests.rules.notation import along, const, data, dq, fq, noise, op

CHANNELS = along(1, [0.1, 0.2, 0.4])
FLAT = (1, 1, 4, 4)


def with_constant(d, operation):
    shape = d.shape()
    constant = const(d.array(d.layout(shape), lambda: d.uniform(-3, 3)))
    return operation(*[d.quantized(shape), constant][:: d.choice((1, -1))])


def of_branches(d, operation):
    shape = d.shape()
    first = d.quantized(shape)
    other = d.layout(shape) if d.maybe(0.3) else shape
    second = d.choice((first, data(shape=other), d.quantized(other), d.quantized(other)))
    return operation(*[first, second][:: d.choice((1, -1))])


CONVOLVED = op.Convolution(dq(), dq(of=noise(3, 3, 1, 1, type="i8")))

test_add_constant = cases(
    "add-constant",
    accepts(op.Add(dq(0.5, 9), 2), "Convert Subtract Multiply", target=TODAY, zero_point=5),
    accepts(op.Add(-2, dq(CHANNELS)), scale=CHANNELS, zero_point=along(1, [20, 10, 5])),
    ignores(op.Add(data(), 2), "not-dequantized"),
    ignores(op.Add(CONVOLVED, CHANNELS), "bias", TODAY, after="convolution"),
    ignores(op.Add(dq(), 2), "left-for-mul-add", OLD),
    rejects(op.Add(dq(0), 2), "zero-scale"),
    rejects(op.Add(dq(1e-20), 1e30), "overflow"),
    rejects(
        op.Add(dq(0.5, op.Convert(const(9, "u8"), type="f32")), 2), "integer-zero-point", TODAY
    ),
    rejects(op.Add(dq(), fq(of=noise(3, 1, 1))), "quantized-constant", TODAY),
    ignores(op.Add(dq(0, type="f32"), 2), "routine", TODAY),
    draws(lambda d: with_constant(d, op.Add)),
)

test_multiply_constant = cases(
    "multiply-constant",
    accepts(op.Multiply(-2, dq(CHANNELS, 9)), "Convert Subtract Multiply", scale=-2 * CHANNELS),
    ignores(op.Multiply(data(), 2), "not-dequantized"),
    rejects(op.Multiply(dq(1e30), 1e30), "overflow"),
    draws(lambda d: with_constant(d, op.Multiply)),
)

test_add = cases(
    "add",
    accepts(op.Add(dq(0.1, 3), dq(0.2, 4)), target=TODAY, reads="f32 u8", scale=0.2),
    accepts(op.Add(dq(CHANNELS), data()), "Multiply Add Multiply", reads="u8 f32", scale=CHANNELS),
    ignores(op.Add(dq(type="f32"), data()), "not-dequantized"),
    ignores(op.Add(dq(), data("u8")), "already-rewritten"),
    rejects(op.Add(dq(), dq(0)), "zero-scale"),
    rejects(op.Add(data(shape=FLAT), dq(CHANNELS)), "broadcasts-scale"),
    rejects(op.Add(dq(1e30), dq(1e-20)), "overflow"),
    draws(lambda d: of_branches(d, op.Add)),
)

test_multiply = cases(
    "multiply",
    accepts(op.Multiply(dq(0.1, 3), dq(0.2)), "Convert Subtract Multiply Multiply", reads="f32 u8"),
    ignores(op.Multiply(data(), data()), "not-dequantized"),
    ignores(op.Multiply(dq(), data("u8")), "already-rewritten"),
    rejects(op.Multiply(dq(), dq(0.1, 3)), "zero-point"),
    rejects(op.Multiply(data(shape=FLAT), dq(CHANNELS)), "broadcasts-scale"),
    rejects(op.Multiply(dq(1e30), dq(1e30)), "overflow"),
    draws(lambda d: of_branches(d, op.Multiply)),
)


def concat(*parts, axis=1):
    return op.Concat(*parts, axis=axis)


def random_concat(d):
    shape, type = list(d.shape()), d.choice(("u8", "i8"))
    axis, parts, bare = d.axis(len(shape)), [], d.maybe(0.3)
    for length in d.ints(d.randint(1, 3), 1, 3):
        shape[axis] = length
        parts.append(d.fq(tuple(shape)) if bare else d.dq(tuple(shape), type=type))
    return concat(*parts, *parts[: d.maybe(0.2)], axis=axis)


test_concat = cases(
    "concat",
    accepts(concat(dq(0.1, 9), dq(0.1, 9)), target=TODAY, type="u8", scale=0.1, zero_point=9),
    accepts(
        concat(dq(CHANNELS), dq(0.5, 9, shape=FLAT)),
        target=TODAY,
        scale=along(1, [0.1, 0.2, 0.4, 0.5]),
        zero_point=along(1, [0, 0, 0, 9]),
    ),
    accepts(concat(dq(1), dq(2), axis=-1), scale=along(3, np.repeat([1, 2], 4))),
    ignores(concat(data(), data()), "not-dequantized"),
    rejects(concat(dq(), data()), "float-input", says="input 1"),
    rejects(concat(dq(), dq(type="i8")), "mixed-types"),
    rejects(concat(dq(1), dq(2, declared=[1, -1, 4, 4])), "dynamic-axis"),
    rejects(concat(dq(CHANNELS), dq(), axis=2), "varies-off-axis", TODAY),
    draws(random_concat),
)
