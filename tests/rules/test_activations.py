import numpy as np

from tests.rules.harness import OLD, TODAY, accepts, cases, draws, ignores, rejects
from tests.rules.notation import along, const, data, dq, op

CHANNELS = along(1, [0.1, 0.2, 0.3])
ONE_NEGATIVE = along(1, [0.1, -0.2, 0.3])
ROWS = along(2, [1, 2, 3, 4])

test_relu = cases(
    "relu",
    accepts(op.Relu(dq(CHANNELS, type="i8")), "Relu Convert Multiply", type="i8", scale=CHANNELS),
    accepts(op.Relu(dq(0, type="i8")), scale=0),
    accepts(op.Relu(dq(type="f32")), "Relu Multiply", type="f32"),
    ignores(op.Relu(data()), "not-dequantized"),
    ignores(op.Relu(dq(None)), "not-dequantized"),
    ignores(op.Relu(op.Multiply(data("f64"), const(0.1, "f64"))), "not-dequantized"),
    rejects(op.Relu(dq(0.1, 128)), "zero-point", says="zero point 128"),
    rejects(op.Relu(dq(ONE_NEGATIVE)), "negative-scale", says="scale −0.2, in channel 1"),
    rejects(op.Relu(dq(declared=None)), "dynamic-rank", TODAY),
    rejects(op.Relu(dq(ROWS)), "not-per-channel", TODAY, says="along axis 2"),
    draws(lambda d: op.Relu(d.quantized())),
)


def random_prelu(d):
    shape = d.shape()
    slope = d.array(d.layout(shape), lambda: d.uniform(-1, 1))
    return op.PRelu(d.quantized(shape), const(slope))


test_prelu = cases(
    "prelu",
    accepts(op.PRelu(dq(CHANNELS, type="i8"), 0.3), "PRelu Multiply", type="f32", scale=CHANNELS),
    rejects(op.PRelu(dq(0.1, 128), 0.3), "zero-point"),
    rejects(op.PRelu(dq(-0.1), 0.3), "negative-scale"),
    draws(random_prelu),
)


def clamp(source, low=0, high=10):
    return op.Clamp(source, min=low, max=high)


def random_clamp(d):
    low, high = sorted(d.choice((0, 6, d.uniform(-20, 20))) for _ in range(2))
    return clamp(d.quantized(), d.choice((low, low, -3e38)), d.choice((high, high, 3e38)))


STORED_128 = op.Convert(const(128, "u8"), type="f32")

test_clamp = cases(
    "clamp",
    accepts(
        clamp(dq(4, 128)),
        "Clamp Subtract Multiply",
        target=OLD,
        attrs={"min": 128, "max": 130.5},
        reads="u8",
        type="f32",
        scale=4,
        zero_point=128,
    ),
    accepts(clamp(dq(-4, 128)), target=OLD, attrs={"min": 125.5, "max": 128}),
    accepts(clamp(dq(0.01), 0.127, 1.987), target=TODAY, attrs={"min": 12.7, "max": 198.7}),
    accepts(clamp(dq(along(1, [2, 2, 2]), along(1, [5, 5, 5]))), target=OLD, attrs={"max": 10}),
    accepts(clamp(dq(0.1, STORED_128)), target=TODAY, zero_point=128),
    accepts(clamp(dq(0.01), 0, 3e38), attrs={"max": np.finfo(np.float32).max.item()}),
    accepts(clamp(dq(np.ones((4, 1)))), attrs={"max": 10}),
    rejects(clamp(dq(CHANNELS)), "scale-varies", OLD),
    rejects(clamp(dq(0.1, along(1, [1, 2, 3]))), "zero-point-varies", OLD),
    rejects(clamp(dq(0)), "zero-scale", OLD),
    rejects(clamp(dq(0.1, STORED_128)), "converted-zero-point", OLD),
    rejects(clamp(dq(declared=[-1, 3, 4, 4])), "dynamic-shape", OLD, says="?×3×4×4"),
    rejects(clamp(dq(shape=[8])), "rank-not-2-to-5", OLD, says="rank 1"),
    rejects(clamp(dq(shape=[1, 2, 2, 2, 2, 2])), "rank-not-2-to-5", OLD, says="rank 6"),
    rejects(clamp(dq(np.ones((4, 1)))), "not-per-channel", OLD),
    draws(random_clamp),
)
