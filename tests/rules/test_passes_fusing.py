"""The passes before LPT that move something into weights or quantizers."""

import numpy as np

from tests.rules.harness import TODAY, accepts, cases, draws, ignores
from tests.rules.notation import along, const, data, dq, fq, noise, op
from tests.rules.test_layers import faked, random_weights, stored

CHANNELS = along(1, [1, 2, 3])
KERNEL = (3, 3, 1, 1)
CONSTANT = noise(1, 3, 2, 2)
LAYERS = (
    (op.Convolution, (4, 4, 1, 2), (0,)),
    (op.GroupConvolution, (2, 2, 2, 2, 1), (0, 1)),
    (op.ConvolutionBackpropData, (4, 4, 1, 2), (1,)),
    (op.GroupConvolutionBackpropData, (2, 2, 2, 2, 1), (0, 2)),
    (op.MatMul, (4, 4), (1,)),
)
IMAGE = (2, 4, 4, 4)


def has_bounds(ports, *expected):
    def check(graph):
        (node,) = (each for each in graph if each.op == "FakeQuantize")
        found = [node.inputs[port].array for port in ports]
        return all(map(np.allclose, found, expected))

    return check


def random_factor(d, shape):
    return const(d.array(d.layout(shape), lambda: d.uniform(-1, 2)))


def random_layer(d, source):
    layer, shape, axes = d.choice(LAYERS)
    weights = random_weights(d, shape, axes) if d.maybe(0.8) else noise(*shape)
    if d.maybe(0.2):
        weights = op.Reshape(random_weights(d, (4, np.prod(shape) // 4), (0,)), shape)
    return d.sharable(layer(source, weights))


test_scale_into_weights = cases(
    "scale-into-weights",
    accepts(
        op.Multiply(op.Convolution(dq(), faked(KERNEL)), -2),
        "Convert Multiply FakeQuantize Convolution",
        check=has_bounds((3, 4), 2.54, -2.54),
    ),
    accepts(
        op.Multiply(op.Convolution(data(), stored(KERNEL)), CHANNELS),
        "Convert Multiply Convolution",
    ),
    ignores(op.Multiply(op.Convolution(data(), stored(KERNEL)), [1, 2, 3, 4]), "no-layer"),
    ignores(op.Multiply(op.MatMul(data(), stored((4, 4))), [[[2]]]), "weights-rank", TODAY),
    draws(
        lambda d: op.Multiply(random_layer(d, d.quantized(IMAGE)), random_factor(d, (2, 4, 1, 1)))
    ),
)

test_multiply_into_weights = cases(
    "multiply-into-weights",
    accepts(
        op.Convolution(op.Multiply(op.Abs(data()), CHANNELS, name="op"), noise(*KERNEL)),
        check=lambda graph: graph["op"].output.constant,
    ),
    ignores(op.Convolution(op.Multiply(dq(None), 2, name="op"), noise(*KERNEL)), "no-convolution"),
    draws(lambda d: random_layer(d, op.Multiply(d.quantized(IMAGE), random_factor(d, IMAGE)))),
)


def random_rearranged(d):
    weights = random_weights(d, (4, 2, 3), (0,))
    moved = op.Transpose(weights, d.sample(range(3), 3)) if d.maybe() else weights
    return op.MatMul(d.quantized((2, 6)), op.Reshape(moved, [6, 4]))


ROWS = np.array([[1], [2], [3]])

test_rearrange_weights = cases(
    "rearrange-weights",
    accepts(
        op.Transpose(stored((3, 4), ROWS), [1, 0]),
        "Transpose Convert Multiply",
        target=TODAY,
        type="i8",
        scale=ROWS.T,
    ),
    accepts(op.Reshape(faked((3, 4), -ROWS, ROWS), [3, 2, 2]), "Reshape FakeQuantize"),
    ignores(op.Transpose(noise(3, 4), [1, 0]), "no-weights"),
    ignores(op.Reshape(faked((3, 4), -ROWS, ROWS), [2, 6]), "unplaced-bounds", TODAY),
    ignores(
        op.Reshape(dq([1, 2, 3], of=noise(2, 2, 3, type="i8")), [4, 3]), "unplaced-bounds", TODAY
    ),
    draws(random_rearranged),
)


def random_scaled_quantizer(d):
    shape = d.shape()
    return op.Multiply(*[d.fq(shape), random_factor(d, shape)][:: d.choice((1, -1))])


test_multiply_into_quantizer = cases(
    "multiply-into-quantizer",
    accepts(op.Multiply(fq(), -2), "FakeQuantize", check=has_bounds((2, 4), 2.55, -5.1)),
    ignores(op.Multiply(data(), 2), "no-quantizer"),
    ignores(op.Multiply(fq(), [1, 2, 3, 4]), "not-per-channel", TODAY),
    draws(random_scaled_quantizer),
)


def random_quantizer_after(d, *operations):
    shape = d.shape()
    source = d.quantized(shape) if d.maybe() else op.Negative(data(shape=shape))
    return d.fq(shape, of=d.sharable(d.choice(operations)(source, random_factor(d, shape))))


def random_clipped(d):
    bounds = {"min": d.choice((0, -5, -0.5)), "max": d.choice((6, 1))}
    return random_quantizer_after(d, lambda x, _: op.Relu(x), lambda x, _: op.Clamp(x, **bounds))


test_clamp_into_quantizer = cases(
    "clamp-into-quantizer",
    accepts(fq(of=op.Relu(data())), "FakeQuantize"),
    accepts(fq(of=op.Clamp(data(), min=0, max=6)), "FakeQuantize"),
    ignores(fq(of=op.Relu(CONSTANT)), "weights"),
    ignores(fq(-1.28, 1.27, of=op.Relu(data())), "no-clamp"),
    ignores(fq(of=op.Clamp(data(), min=0, max=2)), "no-clamp"),
    draws(random_clipped),
)

test_arithmetic_into_quantizer = cases(
    "arithmetic-into-quantizer",
    accepts(fq(of=op.Add(data(), 1)), "FakeQuantize", check=has_bounds((1, 2), -1, 1.55)),
    ignores(fq(of=op.Add(CONSTANT, 1)), "weights"),
    ignores(fq(of=dq()), "nothing-to-fuse"),
    draws(lambda d: random_quantizer_after(d, op.Add, op.Multiply)),
)


def random_quantized_concat(d):
    shape = list(d.shape())
    axis = d.axis(len(shape))
    joined = d.sharable(op.Concat(d.quantized(shape), data(shape=tuple(shape)), axis=axis))
    joined = op.Relu(joined) if d.maybe(0.3) else joined
    shape[axis] *= 2
    if d.maybe():
        return d.fq(shape, of=joined)
    codes = op.Convert(op.FakeQuantize(joined, -1.31, 2.1, 0, 255, levels=256), type="u8")
    return d.dq(shape, type="u8", of=codes)


HALVES = op.Split(data(), 2, num_splits=2)
SIX = along(1, range(1, 7))

test_quantize_before_concat = cases(
    "quantize-before-concat",
    accepts(
        fq(0 * SIX, SIX, of=op.Relu(op.Concat(data(), data(), axis=1))),
        "Relu FakeQuantize Relu FakeQuantize Concat",
    ),
    ignores(fq(of=op.Concat(CONSTANT, CONSTANT, axis=1)), "weights"),
    ignores(fq(), "no-concat"),
    ignores(fq(of=op.Concat(HALVES.port(1), HALVES.port(0), axis=2)), "parts-of-split", TODAY),
    draws(random_quantized_concat),
)


def wide_pair(source, top=65535, type="u16"):
    codes = op.FakeQuantize(source, -1, 3, 0, top, levels=top + 1, name="op")
    return op.Convert(codes, type=type)


test_join_pair = cases(
    "join-pair",
    accepts(dq(0.001, 9, of=wide_pair(data())), "FakeQuantize", type="f32"),
    ignores(dq(of=wide_pair(CONSTANT)), "weights"),
    ignores(dq(of=wide_pair(data(), 255, "u8")), "not-16-bit"),
    draws(lambda d: d.dq(IMAGE, type="u16", of=d.sharable(wide_pair(data(shape=IMAGE))))),
)
