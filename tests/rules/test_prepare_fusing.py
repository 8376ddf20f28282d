"""The passes before LPT that put factors into weights, and neighbours into quantizers."""

import numpy as np

from tests.rules.harness import TODAY, accepts, cases, draws, ignores
from tests.rules.notation import SHAPE, along, const, data, dq, fq, noise, op
from tests.rules.test_layers import faked, random_weights, stored

CHANNELS = along(1, [0.5, -2, 3])
KINDS = (  # For four channels in and six out: the weights' shape, and their output axes.
    (op.Convolution, (6, 4, 1, 2), (0,)),
    (op.GroupConvolution, (2, 3, 2, 1, 2), (0, 1)),
    (op.ConvolutionBackpropData, (4, 6, 1, 2), (1,)),
    (op.GroupConvolutionBackpropData, (2, 2, 3, 1, 2), (0, 2)),
)


def factor(d, shape):
    return const(d.array(d.layout(shape), lambda: d.uniform(-3, 3)))


def convolved(source=None, weights=None, **fields):
    return op.Convolution(source or data(), weights or stored((3, 3, 1, 1)), **fields)


def weight_scale(graph):
    return graph.source(graph["convolution"].inputs[1]).inputs[1].array


def random_scaled_layer(d):
    if d.maybe(0.4):
        b = random_weights(d, (3, 3), (1,)) if d.maybe() else d.quantized((3, 3))
        layer = op.MatMul(d.quantized((2, 3)), d.sharable(b), transpose_b=d.maybe())
        return op.Multiply(d.sharable(layer), factor(d, (2, 3)))
    kind, shape, axes = d.choice(KINDS)
    weights = random_weights(d, shape, axes)
    if len(axes) == 2 and d.maybe():
        flat = (shape[0] * shape[1], *shape[2:])
        weights = op.Reshape(random_weights(d, flat, (0,)), shape)
    layer = kind(d.quantized((1, 4, 2, 2)), d.sharable(weights))
    return op.Multiply(factor(d, (1, 6, 2, 1)), d.sharable(layer))


test_scale_into_weights = cases(
    "scale-into-weights",
    accepts(
        op.Multiply(convolved(), CHANNELS),
        "Convert Multiply Convolution",
        check=lambda graph: np.allclose(weight_scale(graph), along(0, [0.25, -1, 1.5])),
    ),
    accepts(op.Multiply(convolved(weights=faked((3, 3, 1, 1))), 2), "FakeQuantize Convolution"),
    accepts(op.Multiply(op.MatMul(data(), data()), 0.125), "Multiply MatMul"),
    ignores(op.Multiply(convolved(), along(2, [1, 2, 3, 4])), "no-layer"),
    ignores(
        op.Multiply(op.MatMul(data(), stored((4, 4))), along(3, [1, 2, 3, 4])),
        "weights-rank",
        TODAY,
    ),
    draws(random_scaled_layer),
)


def random_scaled_input(d):
    (kind, shape, axes), images = d.choice(KINDS), (2, 4, 2, 2)
    scaled = d.sharable(op.Multiply(d.fq(images), factor(d, images)))
    return kind(scaled, d.sharable(random_weights(d, shape, axes)))


test_multiply_into_weights = cases(
    "multiply-into-weights",
    accepts(
        convolved(op.Multiply(fq(), CHANNELS, name="op")),
        check=lambda graph: graph["op"].output.constant,
    ),
    ignores(convolved(op.Multiply(dq(None), 0.1, name="op")), "no-convolution"),
    ignores(op.MatMul(op.Multiply(fq(), 2, name="op"), stored((4, 4))), "no-convolution"),
    draws(random_scaled_input),
)

shared = fq()
test_multiply_into_quantizer = cases(
    "multiply-into-quantizer",
    accepts(op.Multiply(CHANNELS, fq()), "FakeQuantize"),
    ignores([op.Multiply(shared, 2), shared], "no-quantizer"),
    ignores(op.Multiply(fq(), along(2, [1, 2, 3, 4])), "not-per-channel", TODAY),
    ignores(op.Multiply(fq(of=data(declared=[-1, 3, 4, 4])), 2), "not-per-channel", TODAY),
    draws(lambda d: op.Multiply(d.fq(SHAPE), factor(d, SHAPE))),
)


def random_clamp(d):
    limits = {"min": d.choice((0, -1, -9)), "max": d.choice((1, 9))}
    return d.fq(SHAPE, of=d.sharable(op.Relu(data()) if d.maybe() else op.Clamp(data(), **limits)))


test_clamp_into_quantizer = cases(
    "clamp-into-quantizer",
    accepts(fq(of=op.Relu(data())), "FakeQuantize"),
    accepts(fq(0, 6, of=op.Clamp(data(), min=0, max=6)), "FakeQuantize"),
    ignores(fq(of=op.Relu(noise(3))), "weights"),
    ignores(fq(-1.28, 1.27, of=op.Relu(data())), "no-clamp"),
    ignores(fq(0, 6, of=op.Clamp(data(), min=0, max=5)), "no-clamp"),
    ignores(fq(6, 0, of=op.Clamp(data(), min=0, max=6)), "no-clamp"),
    draws(random_clamp),
)

test_arithmetic_into_quantizer = cases(
    "arithmetic-into-quantizer",
    accepts(fq(of=op.Add(data(), CHANNELS)), "FakeQuantize"),
    ignores(fq(of=op.Add(noise(3), 1)), "weights"),
    ignores(fq(of=op.Multiply(op.Tanh(data()), CHANNELS)), "nothing-to-fuse"),
    ignores(fq(of=op.Add(convolved(), CHANNELS)), "nothing-to-fuse"),
    ignores(fq(of=dq()), "nothing-to-fuse"),
    draws(
        lambda d: d.fq(
            SHAPE, of=d.sharable(d.choice((op.Add, op.Multiply))(op.Abs(data()), factor(d, SHAPE)))
        )
    ),
)


def codes(source=None, last=255, type="u8"):
    quantizer = op.FakeQuantize(source or data(), -1, 3, 0, last, levels=last + 1, name="op")
    return op.Convert(quantizer, type=type)


def joined(*parts, axis=1):
    return op.Concat(*(parts or (data(), data())), axis=axis)


def random_concat(d):
    axis, shape = d.choice((1, 1, -1)), list(SHAPE)
    shape[axis] *= 2
    source = d.sharable(joined(data(), d.choice((data, d.fq))(shape=SHAPE), axis=axis))
    source = d.sharable(op.Relu(source)) if d.maybe(0.3) else source
    return d.fq(shape, of=source) if d.maybe() else d.dq(shape, type="u8", of=codes(source))


halves = op.Split(data(), 2, num_splits=2)
SIX = along(1, range(1, 7))
test_quantize_before_concat = cases(
    "quantize-before-concat",
    accepts(
        fq(-SIX, SIX, of=op.Relu(joined())),
        "Relu FakeQuantize Relu FakeQuantize Concat",
        check=lambda graph: graph["op/1"].inputs[2].array.ravel().tolist() == [4, 5, 6],
    ),
    accepts(dq(of=codes(joined())), "FakeQuantize Convert Multiply " * 2 + "Concat"),
    ignores(fq(of=joined(noise(1, 2), noise(1, 2))), "weights"),
    ignores(fq(-SIX, SIX, of=joined(data(), data(declared=[1, -1, 4, 4]))), "no-concat"),
    ignores(codes(joined()), "no-concat"),
    ignores(fq(of=joined(halves.port(1), halves.port(0))), "parts-of-split", TODAY),
    draws(random_concat),
)

test_join_pair = cases(
    "join-pair",
    accepts(dq(1e-4, 7, of=codes(last=65535, type="u16")), "FakeQuantize", type="f32"),
    ignores(dq(of=codes(noise(3), 65535, "u16")), "weights"),
    ignores(dq(of=codes()), "not-16-bit"),
    draws(lambda d: d.dq(SHAPE, type="u16", of=codes(last=65535, type="u16"))),
)
