import numpy as np

from tests.rules.harness import TODAY, accepts, cases, draws, ignores, rejects
from tests.rules.notation import along, computed, const, data, dq, fq, noise, op

CHANNELS = along(1, [1, 2, 3])


def convolved(source, channels=3):
    return op.Convolution(source, dq(of=noise(2, channels, 1, 1, type="i8")))


def codes(low=0, high=255, *, real=(-1.3, 2.1), of=None, levels=256, **fields):
    """A FakeQuantize whose outputs are whole codes."""
    return op.FakeQuantize(of or data(), *real, low, high, levels=levels, **fields)


def signed(**fields):
    return codes(-128, 127, type="i8", **fields)


def random_consumer(d, source):
    """What makes the markup ask for a type, or for alignment."""
    if d.maybe(0.4):
        return convolved(op.Concat(source, d.fq((1, 3, 4, 4), layout=()), axis=1), 6)
    return d.choice((convolved, op.Relu, op.Abs))(source)


def random_pair(d):
    type, low = d.choice((("u8", 0), ("i8", -128)))
    real = sorted((d.uniform(-3, 0), d.uniform(0.1, 3)))
    if d.maybe():
        quantized = op.Convert(codes(low, low + 255, real=real, name="op"), type=type)
    else:
        quantized = codes(low, low + 255, real=real, name="op", type=type)
    return random_consumer(d, d.dq((1, 3, 4, 4), type=type, of=d.sharable(quantized)))


WEIGHTS = fq(of=noise(3, 3))
WANTED_TWICE = fq(name="op")
NARROW = op.Concat(fq(0, 0.001, name="op"), fq(), axis=1)

test_decompose = cases(
    "decompose",
    accepts(fq(), "FakeQuantize Convert Multiply", target=TODAY, type="u8", scale=0.01),
    accepts(fq(-1.28, 1.27), type="i8", scale=0.01, zero_point=None),
    accepts(fq(-1.282, 1.27), type="i8", zero_point=None, rounds=True),
    accepts(fq(-1, 1), type="u8", zero_point=127.5),
    accepts(fq(0, 2.55 * CHANNELS), scale=0.01 * CHANNELS),
    accepts(fq(0, 2.54, 255), type="u8", rounds=True),
    accepts(convolved(fq(-1.28, 1.27, name="op")), target=TODAY, type="u8"),
    accepts(
        convolved(op.Concat(fq(0, 1, name="op"), fq(), axis=1), 6),
        target=TODAY,
        attrs={"levels": 101},
        rounds=True,
    ),
    ignores(WEIGHTS, "weights"),
    ignores(signed(), "already-split"),
    rejects(fq(0, computed(2.55, "f32")), "computed-bounds"),
    rejects(convolved(fq(levels=65535, name="op")), "too-wide", TODAY),
    rejects([convolved(WANTED_TWICE), op.MatMul(dq(), WANTED_TWICE)], "no-common-type", TODAY),
    rejects(fq(levels=100), "unsupported-levels", TODAY),
    rejects(convolved(NARROW, 6), "cannot-align", TODAY),
    draws(lambda d: random_consumer(d, d.fq((1, 3, 4, 4)))),
)

test_absorb_convert = cases(
    "absorb-convert",
    accepts(op.Convert(codes(name="op"), type="u8"), "FakeQuantize", type="u8"),
    ignores(op.Convert(codes(of=noise(3), name="op"), type="u8"), "weights"),
    ignores(op.Convert(codes(0, 2.55, name="op"), type="u8"), "no-convert"),
    ignores(op.Convert(codes(name="op"), type="i8"), "no-convert"),
    draws(random_pair),
)

SHARED = signed(name="op")

test_retype = cases(
    "retype",
    accepts(convolved(dq(of=signed(name="op"))), target=TODAY, type="u8"),
    ignores(signed(of=noise(3)), "weights"),
    ignores(dq(of=signed(name="op")), "type-suits", TODAY),
    rejects([convolved(dq(of=SHARED)), SHARED], "shared-codes", TODAY),
    rejects(
        convolved(op.Concat(dq(of=signed(name="op")), fq(0, 0.001), axis=1), 6),
        "cannot-align",
        TODAY,
    ),
    draws(random_pair),
)


def random_fusion(d):
    shape = d.shape()
    source = d.dq(shape)
    if d.maybe():
        source = op.Add(source, const(d.array(d.layout(shape), lambda: d.uniform(-2, 2))))
    return d.fq(shape, of=source)


def reads_bounds(low, high):
    return lambda graph: np.allclose([each.array for each in graph["op"].inputs[1:3]], [low, high])


test_fuse_input = cases(
    "fuse-input",
    accepts(fq(of=dq(0.1, 9)), "FakeQuantize", target=TODAY, check=reads_bounds(9, 34.5)),
    accepts(fq(of=op.Add(data(), 1)), "FakeQuantize", check=reads_bounds(-1, 1.55)),
    ignores(fq(of=dq(of=noise(3, type="u8"))), "weights"),
    ignores(fq(of=dq(-0.1)), "nothing-to-fuse"),
    draws(random_fusion),
)


def requantized(d):
    scale = d.uniform(0.01, 1)
    real = (-9 * scale, d.choice((246, 246, 200)) * scale)
    return op.Abs(codes(real=real, of=d.sharable(dq(scale, 9)), type="u8"))


test_drop_quantizer = cases(
    "drop-quantizer",
    accepts(op.Abs(codes(real=(0, 255), of=data("u8"), type="u8", name="op")), "Abs"),
    ignores(codes(real=(0, 200), of=data("u8"), type="u8"), "changes-codes"),
    draws(requantized),
)

test_recompose = cases(
    "recompose",
    accepts(dq(CHANNELS, 9, of=signed(name="op")), "FakeQuantize", type="f32"),
    ignores(dq(of=signed(of=noise(3), name="op")), "weights"),
    ignores([dq(of=SHARED), SHARED], "codes-are-used"),
    draws(random_pair),
)

test_fuse_convert = cases(
    "fuse-convert",
    accepts(dq(), "Multiply", target=TODAY, reads="u8 f32"),
    accepts(op.Subtract(dq(None), const(200, "u8")), reads="u8 f32", type="f32"),
    ignores(dq(type="f32"), "no-convert"),
    draws(lambda d: d.dq()),
)


def random_onnx(d, quantizes):
    shape, type = d.shape(), d.choice(("u8", "i8", "u4", "i16"))
    axis = d.axis(len(shape))
    layout = d.choice(((), (shape[axis],)))
    scale = const(d.array(layout, lambda: d.uniform(0.01, 0.3)))
    zero_point = [const(d.array(layout, lambda: d.randint(0, 15)), type)] * d.maybe(0.8)
    source = data("f32" if quantizes else type, shape, d.declared(shape))
    if quantizes:
        source = op.QuantizeLinear(source, scale, *zero_point, axis=axis, name="op")
    return op.DequantizeLinear(source, scale, *zero_point, axis=axis)


test_lower_quantize = cases(
    "lower-quantize",
    accepts(op.QuantizeLinear(data(), 0.1, const(8, "i8")), "FakeQuantize Convert"),
    rejects(op.QuantizeLinear(data(declared=None), [1, 2, 3]), "dynamic-rank"),
    draws(lambda d: random_onnx(d, quantizes=True)),
)

test_lower_dequantize = cases(
    "lower-dequantize",
    accepts(op.DequantizeLinear(data("u8"), 0.1, const(9, "u8")), scale=0.1, zero_point=9),
    rejects(op.DequantizeLinear(data("u8", declared=None), [1, 2, 3]), "dynamic-rank"),
    draws(lambda d: random_onnx(d, quantizes=False)),
)


def reshaped_to_itself(source):
    return op.Reshape(source, op.ShapeOf(source, name="op"))


test_fold_shape = cases(
    "fold-shape",
    accepts(reshaped_to_itself(data()), "Reshape"),
    ignores(reshaped_to_itself(data(declared=[-1, 3, 4, 4])), "dynamic-shape"),
    draws(lambda d: reshaped_to_itself(d.quantized())),
)
