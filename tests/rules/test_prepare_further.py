"""Rules that OpenVINO has outside its usual pipeline, and those on constants alone."""

from tests.rules.harness import IDEAL, TODAY, accepts, cases, draws, ignores, rejects
from tests.rules.notation import SHAPE, along, computed, const, data, dq, fq, noise, op
from tests.rules.test_layers import stored

test_subtract_constant = cases(
    "subtract-constant",
    accepts(op.Subtract(dq(0.5, 3), 2), "Convert Subtract Multiply", zero_point=7, scale=0.5),
    ignores(op.Subtract(2, dq()), "not-dequantized"),
    rejects(op.Subtract(dq(0), 2), "zero-scale"),
    rejects(op.Subtract(dq(1e-30), 1e30), "overflow"),
    draws(lambda d: op.Subtract(d.quantized(SHAPE), const(d.array(d.layout(SHAPE), d.random)))),
)
test_subtract_to_add = cases("subtract-to-add", ignores(op.Subtract(dq(), 2), "subtrahend", IDEAL))

test_multiply_codes = cases(
    "multiply-codes",
    accepts(op.Multiply(dq(0.5, 3), dq(0.25, type="i8")), scale=0.125, reads="f32 i8"),
    ignores(op.Multiply(dq(), data()), "float-input"),
    rejects(op.Multiply(dq(1e30), dq(1e30)), "overflow"),
    draws(lambda d: op.Multiply(d.quantized(SHAPE), d.quantized(d.choice((SHAPE, (3, 1, 1)))))),
)

test_fold_quantizer = cases(
    "fold-quantizer",
    accepts(op.Add(data(), fq(of=noise(3, 1, 1), name="op")), "Add"),
    ignores(fq(), "not-constant"),
    draws(lambda d: op.Add(data(), d.fq((3, 1, 4), of=noise(3, 1, 4)))),
)


def centred(zero_point):
    codes = op.Convert(noise(3, 2, type="i8"), type="f32")
    return op.Multiply(op.Subtract(codes, zero_point, name="op"), 0.5)


test_round_zero_point = cases(
    "round-zero-point",
    accepts(centred(along(0, [1.5, -2.5, 0.2], 2)), zero_point=[[2], [-3], [0]], rounds=True),
    accepts(centred(0.3), "Convert Multiply", rounds=True),
    ignores(centred(3), "no-fraction"),
    ignores(centred(200.5), "no-fraction"),
    draws(lambda d: op.MatMul(d.quantized((2, 3)), stored((3, 2), 0.1, d.uniform(-1, 1)))),
)

test_prelu = cases(
    "prelu", rejects(op.PRelu(dq(), computed([0.1], "f32")), "computed-argument", TODAY)
)

test_quantize_before_concat = cases(
    "quantize-before-concat",
    ignores(fq(of=op.Concat(data(), noise(*SHAPE), axis=1)), "constant-part", IDEAL),
)

ROW = data(shape=(2, 1, 3))
test_concat_to_broadcast = cases(
    "concat-to-broadcast",
    accepts(op.Concat(ROW, ROW, ROW, axis=-2), "Broadcast"),
    ignores(op.Concat(ROW, ROW, axis=0), "several-parts"),
    ignores(op.Concat(ROW, data(shape=(2, 1, 3)), axis=1), "several-parts"),
    draws(
        lambda d: op.Concat(*[d.quantized((2, 1, 3))] * d.randint(2, 3), axis=d.choice((1, 1, 2)))
    ),
)
