"""ONNX Runtime's rules that make or break units."""

from tests.rules.harness import accepts, cases, draws, ignores, rejects
from tests.rules.notation import const, data, noise
from tests.rules.onnx_notation import dq, onnx, pair, q, weights

X, MATRIX, ROWS = data(), data(shape=(2, 4)), data(shape=(2, 3, 4))
CHANNELS = [0.1, 0.2, 0.3]
SWAP = {"perm": [0, 1, 3, 2]}


def grid(d, type=None):
    """A scale, a zero point and a type."""
    type = type or d.choice(["u8", "i8"])
    return d.uniform(0.01, 0.1), d.choice([0, 3, 127, 128 if type == "u8" else -128]), type


def mover(d, x, **fields):
    return d.choice(
        [
            onnx.MaxPool(x, kernel_shape=[2, 2], **fields),
            onnx.Reshape(x, [4, 12], **fields),
            onnx.Slice(x, [1], [3], [2], **fields),
            onnx.Squeeze(x, [0], **fields),
            onnx.Transpose(x, perm=d.sample(range(4), 4), **fields),
            onnx.Unsqueeze(x, [2], **fields),
        ]
    )


def left(*ops):
    return lambda graph: (
        [n.op.rpartition(".")[2] for n in graph if n.inputs and n.outputs] == [*ops]
    )


Q, DQ = "QuantizeLinear", "DequantizeLinear"
SHARED = dq(name="op")

test_clone_dequantize = cases(
    "clone-dequantize",
    accepts([onnx.Relu(SHARED), onnx.Tanh(SHARED)], check=left(DQ, "Relu", DQ, "Tanh")),
    accepts(onnx.Mul(SHARED, SHARED), check=left(DQ, DQ, "Mul")),
    accepts([onnx.Relu(SHARED), SHARED], check=left(DQ, DQ, "Relu")),
    ignores(onnx.Relu(SHARED), "one-reader"),
    draws(lambda d: [mover(d, x) for x in [dq(None, *grid(d), name="op")] * d.randint(2, 4)]),
)

test_drop_identity = cases(
    "drop-identity",
    accepts(onnx.Relu(onnx.Dropout(X, name="op")), check=left("Relu")),
    accepts(onnx.Identity(onnx.Relu(X)), check=left("Relu")),
    ignores(onnx.Identity(X), "changes-values"),
    ignores(onnx.Relu(onnx.Mul(X, 2.0, name="op")), "changes-values"),
    ignores(onnx.Relu(onnx.Div(1.0, X, name="op")), "changes-values"),
    ignores(onnx.Relu(onnx.Add(MATRIX, [[[0.0]]], name="op")), "changes-values"),
    ignores(onnx.Relu(onnx.Cast(X, to=10, name="op")), "changes-values"),
    draws(
        lambda d: onnx.Relu(
            getattr(onnx, d.choice(["Mul", "Add", "Sub"]))(
                *d.sample([X, d.choice([0.0, 1.0, [1.0]])], 2), name="op"
            )
        )
    ),
)

test_relu_into_clip = cases(
    "relu-into-clip",
    accepts(onnx.Clip(onnx.Relu(X), -1.0, 1.0), check=left("Clip")),
    accepts(onnx.Clip(onnx.Relu(X), max=1.0, opset=10), check=left("Clip")),
    ignores(onnx.Clip(onnx.Relu(X), data(shape=())), "no-relu"),
    draws(lambda d: onnx.Clip(onnx.Relu(X), d.choice([None, -1.0, 0.5]), d.uniform(-1, 3))),
)


def twin_quantizers(zero_name):
    zero = {**const(3, "u8"), "name": zero_name}
    both = [onnx.QuantizeLinear(X, 0.1, zero), onnx.QuantizeLinear(X, 0.1, zero, name="op")]
    return [dq(each) for each in both]


test_merge_duplicates = cases(
    "merge-duplicates",
    accepts(twin_quantizers("zero"), check=left(Q, DQ, DQ)),
    ignores(twin_quantizers(None), "no-duplicate"),
    ignores([onnx.Tanh(X), onnx.Tanh(X, name="op")], "no-duplicate"),
    draws(lambda d: onnx.Add(*(onnx.Mul(X, d.choice([2.0, 3.0]), name=n) for n in (None, "op")))),
)

test_fold_constant = cases(
    "fold-constant",
    accepts(onnx.Add(MATRIX, pair(noise(4), name="op")), check=left(DQ, "Add")),
    accepts(onnx.Reshape(data(shape=(8,)), onnx.Shape(MATRIX, name="op")), check=left("Reshape")),
    ignores(onnx.Add(MATRIX, onnx.Neg(weights(4), name="op")), "variable"),
    draws(lambda d: onnx.Abs(mover(d, noise(1, 3, 4, 4), name="op"))),
)

test_join_reshapes = cases(
    "join-reshapes",
    accepts(onnx.Squeeze(onnx.Reshape(X, [1, 48]), [0]), check=left("Reshape")),
    ignores(onnx.Squeeze(onnx.Reshape(data(declared=(-1, 3, 4, 4)), [1, -1]), [0]), "no-reshape"),
    draws(lambda d: onnx.Reshape(mover(d, X), d.choice([[-1], [1, -1]]))),
)


def biased(a, bias):
    return onnx.Add(onnx.MatMul(a, noise(4, 5), name="op"), bias)


test_mat_mul_add = cases(
    "mat-mul-add",
    accepts(biased(MATRIX, data(shape=(2, 1))), check=left("Gemm")),
    accepts(biased(ROWS, noise(5)), check=left("Reshape", "Gemm", "Reshape")),
    ignores(biased(data(shape=(2, 3, 4), declared=(-1, 3, 4)), noise(5)), "no-add"),
    ignores(biased(ROWS, noise(1, 5)), "no-add"),
    draws(lambda d: biased(d.choice([MATRIX, ROWS, X]), noise(*d.choice([(5,), (1, 5), (1,)])))),
)

test_sum_into_gemm = cases(
    "sum-into-gemm",
    accepts(onnx.Sum(noise(5), onnx.Gemm(MATRIX, noise(4, 5), name="op")), check=left("Gemm")),
    ignores(onnx.Sum(noise(5), onnx.Gemm(MATRIX, noise(4, 5), noise(5), name="op")), "no-sum"),
    draws(
        lambda d: onnx.Sum(
            onnx.Gemm(MATRIX, noise(4, 5), alpha=d.random(), beta=d.random(), name="op"),
            noise(2, 5),
        )
    ),
)

SQUARE = data(shape=(4, 4))
TURNED = onnx.Transpose(SQUARE)
test_transpose_into_gemm = cases(
    "transpose-into-gemm",
    accepts(onnx.Gemm(SQUARE, TURNED), attrs={"transB": 1}, check=left("Gemm")),
    ignores([onnx.Gemm(SQUARE, TURNED), TURNED], "no-transpose"),
    draws(
        lambda d: onnx.Gemm(
            *(d.choice([SQUARE, TURNED]) for _ in "AB"),
            transA=d.randrange(2),
            transB=d.randrange(2),
        )
    ),
)


def batch_norm(x, count):
    return onnx.BatchNormalization(x, noise(count), noise(count), noise(count), [2.0] * count)


def conv(x=X, w=None, *bias, **attrs):
    return onnx.Conv(x, w or noise(2, 3, 1, 1), *bias, name="op", **attrs)


test_fold_into_weights = cases(
    "fold-into-weights",
    accepts(batch_norm(conv(), 2), check=left("Conv")),
    accepts(batch_norm(onnx.MatMul(MATRIX, noise(4, 5), name="op"), 5), check=left("Gemm")),
    ignores(batch_norm(conv(X, weights(2, 3, 1, 1)), 2), "no-affine"),
    ignores(onnx.Mul(conv(), noise(4)), "no-affine"),
    draws(
        lambda d: d.choice([onnx.Add, onnx.Mul])(
            conv(X, None, *d.choice([[], [noise(2)]])),
            noise(*d.choice([(2, 1, 1), (1, 2, 1, 1), ()])),
        )
    ),
)

test_pad_into_conv = cases(
    "pad-into-conv",
    accepts(conv(onnx.Pad(X, [0, 0, 1, 0, 0, 0, 0, 2])), check=left("Conv")),
    ignores(conv(onnx.Pad(X, [0, 0, 1, 0, 0, 0, 0, 2], 1.0)), "no-pad"),
    ignores(conv(onnx.Pad(X, [1, 0, 1, 0, 0, 0, 0, 2])), "no-pad"),
    ignores(conv(onnx.Pad(X, [0, 0, 1, 0, 0, 0, 0, 2], mode="edge")), "no-pad"),
    draws(
        lambda d: conv(
            onnx.Pad(X, [0, 0, *d.ints(2, -1, 2), 0, 0, *d.ints(2, 0, 2)]), pads=d.ints(4, 0, 1)
        )
    ),
)

test_pair_forward = cases(
    "pair-forward",
    accepts(onnx.Reshape(dq(), [48]), check=left(DQ, "Reshape", Q, DQ)),
    ignores(q(onnx.Reshape(dq(), [48], name="op")), "not-dequantized"),
    ignores(onnx.Reshape(weights(2, 2), [4]), "not-dequantized"),
    rejects(onnx.Reshape(dq(scale=CHANNELS), [48]), "scale-varies"),
    rejects(onnx.MaxPool(dq(), kernel_shape=[2, 2], opset=11), "old-max-pool"),
    draws(
        lambda d: [
            f(x) for x in [mover(d, dq(None, *grid(d)), name="op")] for f in (onnx.Abs, onnx.Neg)
        ]
    ),
)

RELU = onnx.Relu(X)
test_pair_backward = cases(
    "pair-backward",
    accepts(q(onnx.Reshape(RELU, [48])), check=left("Relu", Q, DQ, "Reshape", Q)),
    ignores([q(onnx.Reshape(RELU, [48])), RELU], "no-mover"),
    ignores(q(onnx.Reshape(dq(), [48])), "no-mover"),
    rejects(q(onnx.Reshape(RELU, [16, 3]), CHANNELS), "scale-varies"),
    rejects(q(onnx.MaxPool(RELU, kernel_shape=[2, 2], opset=11)), "old-max-pool"),
    draws(lambda d: q(mover(d, RELU), *grid(d))),
)

test_merge_pairs = cases(
    "merge-pairs",
    accepts(pair(pair(X, name="op")), check=left(Q, DQ)),
    accepts(pair(pair(X, name="op"), 0.05, 0), rounds=True, check=left(Q, DQ)),
    ignores(pair(pair(X, name="op"), 0.05, 0, "i8"), "no-second-pair"),
    rejects(pair(pair(X, 0.1, 255, name="op"), 0.1, 0), "no-shared-range"),
    draws(lambda d: pair(pair(X, *grid(d, "u8"), name="op"), *grid(d, "u8"))),
)

test_drop_empty_unit = cases(
    "drop-empty-unit",
    accepts(dq(q(dq(), name="op")), check=left(DQ)),
    ignores(dq(q(dq(), 0.1, name="op")), "no-equal-dequantize"),
    draws(lambda d: dq(q(dq(None, *(same := grid(d))), *same, name="op"), *same)),
)

test_drop_clipping = cases(
    "drop-clipping",
    accepts(q(onnx.Relu(X, name="op"), 0.1, -128, "i8"), check=left(Q)),
    accepts(q(onnx.Clip(X, 0.0, 6.0, name="op"), 6 / 255, 0), check=left(Q)),
    ignores(onnx.Relu(X), "no-quantizer"),
    rejects(q(onnx.Relu(X, name="op")), "clipping-needed", says="−6.4"),
    rejects(q(onnx.Relu(X, name="op"), -0.1, 0), "clipping-needed"),
    rejects(q(onnx.Clip(X, 0.0, 6.0, name="op"), 0.1, 0), "clipping-needed"),
    rejects(q(onnx.Relu(X, name="op"), 0.1, None), "clipping-parameters"),
    draws(lambda d: q(onnx.Clip(X, d.choice([0.0, -9.0]), d.uniform(1, 30), name="op"), *grid(d))),
)

SIGNED = q(X, 0.1, 3, "i8", name="op")
test_signed_to_unsigned = cases(
    "signed-to-unsigned",
    accepts(dq(SIGNED, 0.2, 3, "i8"), type="u8"),
    ignores(pair(X, name="op"), "not-signed"),
    rejects(
        [dq(SIGNED, 0.1, 3, "i8"), dq(SIGNED, 0.1, 3, "i8")], "shared-signed", says="readers 2"
    ),
    rejects(dq(SIGNED, 0.1, 0, "i8"), "signed-zero-point"),
    rejects(pair(X, CHANNELS, 0, "i8", name="op"), "signed-zero-point"),
    draws(lambda d: pair(X, *grid(d, "i8"), name="op")),
)

test_quantize_constants = cases(
    "quantize-constants",
    accepts(q(conv(dq(), None, noise(2))), rounds=True, check=left(DQ, DQ, DQ, "Conv", Q)),
    ignores(conv(dq()), "no-float-constant"),
    ignores(q(conv(dq(), weights(2, 3, 1, 1, scale=CHANNELS), noise(2))), "no-float-constant"),
    rejects(q(conv(dq(scale=1e-9), weights(2, 3, 1, 1), noise(2))), "bias-overflow"),
    rejects(q(conv(dq(scale=[0.1]), weights(2, 3, 1, 1), noise(2))), "scale-shape"),
    draws(
        lambda d: q(
            d.choice([onnx.Conv, onnx.ConvTranspose])(
                dq(None, *grid(d)), d.choice([noise, weights])(3, 3, 2, 2), noise(3), name="op"
            )
        )
    ),
)

test_transpose_weights = cases(
    "transpose-weights",
    accepts(onnx.Transpose(weights(2, 3, scale=CHANNELS), perm=[1, 0]), check=left(DQ)),
    ignores(onnx.Transpose(weights(2, 3, scale=CHANNELS)), "no-weights"),
    rejects(onnx.Transpose(weights(2, 3, zero=None)), "no-zero-point"),
    draws(
        lambda d: onnx.Transpose(
            weights(3, 3, 3, scale=CHANNELS, axis=d.randint(-3, 2)), perm=d.sample(range(3), 3)
        )
    ),
)

SWAPPED = onnx.Transpose(X, **SWAP)
test_join_transposes = cases(
    "join-transposes",
    accepts(onnx.Transpose(SWAPPED), check=left("Transpose")),
    accepts(
        onnx.Transpose(onnx.Mul(SWAPPED, onnx.Sigmoid(SWAPPED)), **SWAP),
        check=left("Sigmoid", "Mul"),
    ),
    ignores(onnx.Transpose(onnx.Mul(SWAPPED, X), **SWAP), "no-transpose"),
    ignores([onnx.Transpose(onnx.Relu(SWAPPED), **SWAP), SWAPPED], "no-transpose"),
    draws(
        lambda d: onnx.Transpose(
            pair(
                onnx.Transpose(data(shape=(3, 3, 3)), perm=d.sample(range(3), 3)),
                CHANNELS,
                axis=d.randint(-3, 2),
            ),
            perm=d.sample(range(3), 3),
        )
    ),
)

test_pair_after_transpose = cases(
    "pair-after-transpose",
    accepts(onnx.Transpose(dq(scale=CHANNELS), **SWAP), check=left(DQ, "Transpose", Q, DQ)),
    ignores(q(onnx.Transpose(dq(), name="op")), "not-dequantized"),
    rejects(onnx.Transpose(dq(zero=None, type="i8")), "no-zero-point"),
    draws(lambda d: onnx.Transpose(dq(scale=CHANNELS), perm=d.sample(range(4), 4))),
)

CUBE = onnx.Relu(data(shape=(3, 3, 3)))
test_pair_before_transpose = cases(
    "pair-before-transpose",
    accepts(q(onnx.Transpose(RELU, **SWAP), CHANNELS), check=left("Relu", Q, DQ, "Transpose", Q)),
    ignores(q(SWAPPED), "no-transpose"),
    draws(
        lambda d: q(
            onnx.Transpose(CUBE, perm=d.sample(range(3), 3)), CHANNELS, axis=d.randint(-3, 2)
        )
    ),
)
