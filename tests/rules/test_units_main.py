"""ONNX Runtime's rules that swap a unit for an integer operation."""

import numpy as np

from tests.rules.harness import accepts, cases, draws, ignores, rejects
from tests.rules.notation import const, data, noise
from tests.rules.onnx_notation import codes, dq, onnx, q, weights
from tests.rules.test_units_basic import CHANNELS, DQ, grid, left, mover

IMAGE, MATRIX = (1, 3, 3, 3), (3, 3)
STEP = 0.05 * 0.01
HALF = const(0.05, "f16")


def bias(scale=STEP, zero=0, type="i32"):
    return dq(codes(3, type=type), scale, zero, type, axis=0)


class Layer:
    """Cases that every layer's rule has, on 3 input and 3 output channels."""

    def __init__(self, op, shape, output_axis, finish=q):
        self.op, self.shape, self.axis, self.finish = op, shape, output_axis, finish

    def x(self, **options):
        return dq(shape=self.shape, **options)

    def w(self, **options):
        return weights(3, 3, *[1] * (len(self.shape) - 2), **options)

    def bare(self, x=None, w=None, *more, **attrs):
        return self.op(x or self.x(), w or self.w(), *more, name="op", **attrs)

    def __call__(self, *inputs, **attrs):
        return self.finish(self.bare(*inputs, **attrs))

    def operands(self):
        halves = self.x(scale=HALF), self.w(scale=HALF)
        return [
            ignores(self(data(shape=self.shape)), "not-dequantized"),
            ignores(self(None, noise(3, 3, *[1] * (len(self.shape) - 2))), "float-weights"),
            rejects(self(self.x(type="u16", opset=21)), "not-8-bit"),
            rejects(self(None, self.w(type="i4", opset=21)), "not-8-bit"),
            rejects(self(*halves, opset=19), "half-floats"),
            rejects(self(self.x(type="i8", zero=0), self.w(type="u8")), "signed-input"),
            rejects(self(self.x(scale=CHANNELS)), "scale-varies"),
            rejects(
                self(None, self.w(scale=CHANNELS, axis=1 - self.axis)),
                "weights-scale-varies-in-sum",
            ),
        ]

    def result(self):
        layer = self.bare()
        return [
            rejects([q(layer), layer], "shared-result"),
            rejects(q(onnx.Relu(layer), [0.1], 0), "clipping-follows"),
            rejects(q(onnx.Relu(layer)), "clipping-needed"),
            rejects(q(layer, 0.1, 0, "i8"), "result-type"),
            rejects(q(layer, CHANNELS), "output-scale-varies"),
        ]

    def biases(self):
        return [
            accepts(self(None, None, bias(STEP * 1.005)), rounds=True),
            rejects(self(None, None, noise(3)), "float-bias"),
            rejects(self(None, None, bias(type="i8")), "bias-type"),
            rejects(self(None, None, bias(20 * STEP)), "bias-scale"),
            rejects(self(None, None, bias(zero=500)), "bias-scale"),
            rejects(q(self.bare(self.x(scale=1e-7), None, bias(1e-6)), 1e-6), "bias-scale"),
        ]

    def random(self, d, with_bias=False):
        (scale, zero, _), w_scale = grid(d, "u8"), np.float32(d.choice([0.01, CHANNELS]))
        w = self.w(scale=w_scale, zero=d.randint(0, 9), type=d.choice(["u8", "i8"]), axis=self.axis)
        more = [bias(np.float32(scale) * w_scale)] if with_bias and d.maybe() else []
        layer = self.bare(self.x(scale=scale, zero=zero), w, *more)
        if self.finish is not q:
            return layer
        return q(onnx.Relu(layer) if d.maybe(0.3) else layer, *grid(d, "u8"))


conv, mat_mul = Layer(onnx.Conv, IMAGE, 0), Layer(onnx.MatMul, MATRIX, 1)
gemm, to_float = Layer(onnx.Gemm, MATRIX, 1), Layer(onnx.MatMul, MATRIX, 1, lambda layer: layer)

test_conv_unit = cases(
    "conv-unit",
    accepts(conv(None, None, bias()), check=left("QLinearConv")),
    accepts(q(onnx.Relu(conv.bare()), 0.1, 0), check=left("QLinearConv")),
    rejects(conv.bare(), "no-output-quantizer"),
    *conv.operands(),
    *conv.result(),
    *conv.biases(),
    draws(lambda d: conv.random(d, with_bias=True)),
)

test_mat_mul_unit = cases(
    "mat-mul-unit",
    accepts(mat_mul(None, mat_mul.x()), check=left("QLinearMatMul")),
    ignores(mat_mul.bare(), "no-output-quantizer"),
    rejects(mat_mul(None, weights(2, 3, 3, scale=CHANNELS, axis=2)), "batched-weights"),
    *mat_mul.operands(),
    *mat_mul.result(),
    draws(mat_mul.random),
)

test_mat_mul_to_float = cases(
    "mat-mul-to-float",
    accepts(to_float(), check=left("MatMulIntegerToFloat")),
    ignores(mat_mul(), "quantized"),
    rejects(onnx.Abs(onnx.Relu(to_float())), "clipping-follows"),
    *to_float.operands(),
    draws(to_float.random),
)

test_gemm_unit = cases(
    "gemm-unit",
    accepts(gemm.bare(None, None, bias(), transB=1), check=left("QGemm")),
    accepts(q(gemm.bare(gemm.x(type="i8", zero=0), alpha=2.0), 0.1, 0, "i8"), check=left("QGemm")),
    rejects(gemm(None, gemm.w(zero=None)), "no-zero-point"),
    rejects(gemm(None, None, bias(), beta=0.5), "scaled-gemm"),
    *gemm.operands(),
    *gemm.result(),
    *gemm.biases(),
    draws(lambda d: gemm.random(d, with_bias=True)),
)

ROWS = data(shape=(2, 40))
TIED = weights(40, 3)


def packed(w=TIED, x=ROWS):
    return onnx.MatMul(x, w, name="op", opset=21)


def blocked(size, type="i4", zero=0):
    scale = np.linspace(0.01, 0.1, -(-40 // size) * 3).reshape(-1, 3)
    return weights(40, 3, scale=scale, zero=zero, type=type, axis=0, block_size=size)


test_pack_weights = cases(
    "pack-weights",
    accepts(packed(blocked(16)), check=left("MatMulNBits")),
    accepts(onnx.Gemm(ROWS, TIED, noise(3)), check=left("MatMulNBits")),
    accepts(packed(x=dq(type="u16", shape=(2, 40))), check=left(DQ, "MatMulNBits")),
    ignores(packed(noise(40, 3)), "no-narrow-weights"),
    ignores(packed(x=dq(shape=(2, 40))), "narrow-activations"),
    ignores(q(packed()), "narrow-activations"),
    rejects(onnx.Gemm(ROWS, weights(3, 40), transB=1), "not-plain-product"),
    rejects(packed(weights(40, 3, scale=[0.1] * 40, axis=0)), "weights-not-in-blocks"),
    rejects(packed(blocked(8)), "block-layout"),
    rejects(packed(weights(40, 3, scale=CHANNELS, axis=-1)), "block-layout"),
    rejects([packed(), onnx.Gather(TIED, [0])], "shared-weights"),
    rejects([packed(), onnx.MatMul(ROWS, weights(40, 2))], "shared-weights"),
    rejects(onnx.Abs(onnx.Relu(packed())), "clipping-follows"),
    draws(
        lambda d: packed(
            d.choice(
                [
                    blocked(d.choice([16, 32]), d.choice(["u4", "i4", "u8"]), d.choice([None, 3])),
                    weights(40, 3, scale=d.choice([0.1, CHANNELS]), zero=d.choice([None, -7])),
                ]
            )
        )
    ),
)

HALVES = onnx.Split(dq(), axis=2, name="op")


def pooled(*parameters, **options):
    pool = onnx.MaxPool(dq(None, *parameters, **options), kernel_shape=[2, 2], name="op")
    return q(pool, *parameters)


test_move_codes = cases(
    "move-codes",
    accepts(pooled(), check=left("MaxPool"), type="u8"),
    accepts([q(HALVES), q(HALVES.port(1))], check=left("Split")),
    ignores(q(onnx.Flatten(data(), name="op")), "not-dequantized"),
    ignores([q(HALVES), HALVES.port(1)], "no-unit"),
    ignores(q(onnx.Resize(dq(), None, [1.0, 1, 2, 2], mode="linear", name="op")), "no-unit"),
    rejects(q(onnx.Flatten(dq(), name="op"), 0.1), "requantizes"),
    rejects(pooled(-0.1), "negative-scale"),
    rejects(pooled(0.1, 0, "u16", opset=21), "not-8-bit"),
    rejects(pooled(0.1, None), "no-zero-point"),
    draws(lambda d: q(mover(d, dq(None, *(same := grid(d))), name="op"), *same)),
)

test_arg_max = cases(
    "arg-max",
    accepts(onnx.ArgMax(dq(), axis=1), check=left("ArgMax")),
    ignores(onnx.ArgMax(data()), "not-dequantized"),
    rejects(onnx.ArgMax(dq(scale=-0.1), axis=1), "negative-scale"),
    rejects(onnx.ArgMax(dq(scale=CHANNELS), axis=1), "scale-varies"),
    draws(lambda d: onnx.ArgMax(dq(None, *grid(d)), axis=d.randint(1, 3))),
)

SUM = onnx.Add(dq(), dq(scale=0.1), name="op")


def operation(d):
    kind = d.choice(["u8", "i8"])
    a, b = (dq(None, *grid(d, kind)) for _ in "ab")
    choices = [
        *(each(a, b, name="op") for each in (onnx.Add, onnx.Mul)),
        *(each(a, name="op") for each in (onnx.Sigmoid, onnx.LeakyRelu, onnx.GlobalAveragePool)),
        onnx.Softmax(a, name="op", opset=d.choice([11, 13])),
        onnx.Concat(a, b, axis=1, name="op"),
        onnx.AveragePool(a, kernel_shape=[3, 3], name="op"),
        onnx.Where(onnx.Greater(data(), 0.0), a, b, name="op"),
    ]
    return q(d.choice(choices), *grid(d, kind))


test_operation_unit = cases(
    "operation-unit",
    accepts(q(onnx.Relu(SUM), 0.07, 0), check=left("QLinearAdd")),
    accepts(dq(q(onnx.Sigmoid(dq(), name="op"))), check=left("QLinearSigmoid", DQ)),
    ignores(q(onnx.Add(dq(), 1.0, name="op")), "no-unit"),
    rejects(q(onnx.Sigmoid(dq(type="u16", opset=21), name="op"), type="u16"), "not-8-bit"),
    rejects([q(SUM), SUM], "shared-result"),
    rejects(q(onnx.Relu(SUM), [0.1], 0), "clipping-follows"),
    rejects(q(onnx.Softmax(dq(scale=-0.1), name="op")), "negative-scale"),
    rejects(q(SUM, 0.1, 0, "i8"), "mixed-types"),
    rejects(q(onnx.Relu(SUM)), "clipping-needed"),
    rejects(q(onnx.Add(dq(), dq(scale=CHANNELS), name="op")), "scale-varies"),
    rejects(q(SUM, CHANNELS), "output-scale-varies"),
    draws(operation),
)
