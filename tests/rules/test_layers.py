import numpy as np

from tests.rules.harness import OLD, TODAY, accepts, cases, draws, ignores, rejects
from tests.rules.notation import along, const, data, dq, fq, noise, op

FOUR = (1, 4, 3, 3)
UNEQUAL = along(1, [0.1, 0.2, 0.3, 0.4])


def stored(shape, scale=0.5, zero_point=None, type="i8"):
    """Integer weights behind a dequantization."""
    return dq(scale, zero_point, of=noise(*shape, type=type))


def faked(shape, low=-1.27, high=1.27, levels=255):
    """Float weights behind a FakeQuantize."""
    return fq(low, high, levels, of=noise(*shape))


def random_weights(d, shape, output_axes):
    layout = d.choice(((), [n if axis in output_axes else 1 for axis, n in enumerate(shape)], None))
    if d.maybe():
        return d.fq(shape, of=noise(*shape), layout=layout)
    type = d.choice(("i8", "i8", "i8", "u8", "i4"))
    return d.dq(shape, type=type, of=noise(*shape, type=type), layout=layout)


def any_convolution(convolve, weights, output_axes, *, in_openvino=True):
    """The cases that all four kinds share. `weights` is a shape for four input channels."""
    grouped = len(output_axes) == 2
    summed = next(axis for axis in range(len(weights)) if axis not in output_axes)
    per_sum = along(summed, np.arange(1, weights[summed] + 1), len(weights))
    per_output = along(output_axes[-1], [1, 2, 3], len(weights))
    home = TODAY if in_openvino else None

    def layer(source=None, second=None):
        return convolve(source or dq(shape=FOUR), second or stored(weights))

    def random_layer(d):
        count = d.choice((1, 2, 2, 3))
        shape = (*weights[:-2], *d.ints(count, 1, 2))
        attrs = {"strides": d.ints(count, 1, 2), "dilations": d.ints(count, 1, 2)}
        attrs |= {"pads_begin": d.ints(count, 0, 1)}
        source = d.quantized((d.randint(1, 2), 4, *d.ints(count, 3, 4)))
        return convolve(source, random_weights(d, shape, output_axes), **attrs)

    table = [
        accepts(layer(), target=home, reads="u8 i8", type="f32", scale=0.05),
        accepts(layer(second=faked(weights)), target=home, reads="u8 i8", scale=0.001),
        accepts(
            layer(second=stored(weights, per_output)),
            target=home,
            scale=along(1, [0.1, 0.2, 0.3] * (1 + grouped)),
        ),
        accepts(layer(dq(0.1, 9, shape=FOUR)), reads="f32 i8", zero_point=None),
        ignores(layer(dq(None, 9, shape=FOUR), noise(*weights, type="i8")), "rewritten"),
        rejects(layer(second=noise(*weights)), "float-weights"),
        rejects(layer(dq(type="f32", shape=FOUR)), "float-activations"),
        rejects(layer(dq(shape=FOUR, declared=None)), "dynamic-rank"),
        rejects(layer(second=dq(shape=weights, declared=[-1, *weights[1:]])), "dynamic-weights"),
        rejects(layer(dq(UNEQUAL, shape=FOUR)), "scale-varies-in-sum", says="along axis 1"),
        rejects(layer(second=stored(weights, per_sum)), "weights-scale-varies-in-sum"),
        draws(random_layer),
    ]
    rescaled = layer(op.Multiply(dq(shape=FOUR), 2))
    reshaped = layer(second=op.Reshape(stored((12,)), weights))
    clipped = op.Minimum(noise(*weights, type="i8"), const(127, "i8"))
    moved = op.Reshape(op.Convert(faked((12,), -127, 127), type="i8"), weights)
    return table + in_openvino * [
        accepts(reshaped, target=TODAY)
        if grouped
        else rejects(reshaped, "weights-reshaped", TODAY),
        rejects(rescaled, "weights-rescaled", TODAY, after="multiply-into-weights"),
        rejects(layer(dq(type="u16", shape=FOUR)), "too-wide", TODAY),
        rejects(layer(second=dq(type="i8", shape=weights)), "variable-weights", TODAY),
        rejects(layer(second=dq(of=clipped)), "clipped-weights", TODAY, says="by minimum"),
        rejects(layer(second=dq(of=moved)), "computed-weights", TODAY, says="by reshape"),
        accepts(layer(second=dq(of=op.Reshape(noise(12, type="i8"), weights))), target=TODAY),
        rejects(layer(second=faked(weights, levels=16)), "weights-not-8-bit", TODAY),
        rejects(layer(second=stored(weights, per_sum * 0 + 2)), "weights-not-per-output", TODAY),
        rejects(layer(dq(0.1, 300, shape=FOUR)), "zero-point-out-of-range", TODAY),
    ]


test_convolution = cases(
    "convolution",
    *any_convolution(op.Convolution, (3, 4, 1, 1), (0,)),
    rejects(op.Convolution(dq(), stored((2, 3, 1, 1)), strides=[2, 2]), "strided-1x1", TODAY),
    accepts(op.Convolution(dq(0.1, 58.85), stored((2, 3, 1, 1))), target=TODAY, rounds=True),
)

test_group_convolution = cases(
    "group-convolution",
    *any_convolution(op.GroupConvolution, (2, 3, 2, 1, 1), (0, 1)),
    accepts(
        op.GroupConvolution(dq(along(1, [2, 2, 4, 4]), shape=FOUR), stored((2, 1, 2, 1, 1))),
        target=TODAY,
        scale=along(1, [1, 2]),
    ),
)

test_deconvolution = cases(
    "deconvolution",
    *any_convolution(op.ConvolutionBackpropData, (4, 3, 1, 1), (1,)),
    rejects(
        op.ConvolutionBackpropData(dq(0.1, 9), stored((3, 2, 1, 1))),
        "activations-zero-point",
        TODAY,
    ),
    rejects(
        op.ConvolutionBackpropData(dq(), stored((3, 2, 1, 1), 1, 9)), "weights-zero-point", TODAY
    ),
)

test_group_deconvolution = cases(
    "group-deconvolution",
    *any_convolution(op.GroupConvolutionBackpropData, (2, 2, 3, 1, 1), (0, 2), in_openvino=False),
)

A, B = (2, 3), (3, 4)
SHARED_B = fq(-1.28, 1.27, shape=B)
COLUMNS = np.array([[1, 2, 3, 4]])


def random_mat_mul(d):
    rows, summed, columns = d.ints(3, 1, 4)
    batch = d.ints(d.choice((0, 0, 1, 2)), 1, 2)
    flips = {"transpose_a": d.maybe(0.3), "transpose_b": d.maybe(0.3)}
    a = (*batch, *(rows, summed)[:: 1 - 2 * flips["transpose_a"]])
    b = (*batch * d.maybe(), *(summed, columns)[:: 1 - 2 * flips["transpose_b"]])
    a, b = ((summed,) if d.maybe(0.08) else each for each in (a, b))
    second = (
        d.quantized(b)
        if d.maybe(0.4)
        else random_weights(d, b, [len(b) - 1 - flips["transpose_b"]])
    )
    return op.MatMul(d.quantized(a), second, **flips)


test_mat_mul = cases(
    "mat-mul",
    accepts(
        op.MatMul(
            op.Convert(dq(), type="f16"), op.Convert(dq(of=noise(4, 4, type="i8")), type="f16")
        ),
        after="convert",
        reads="u8 i8",
        rounds=True,
    ),
    accepts(op.MatMul(dq(shape=A), stored(B)), "MatMul Multiply", target=TODAY, scale=0.05),
    accepts(
        op.MatMul(dq(0.1, 127.5, shape=A), dq(0.5, of=const(np.ones(B, int), "i8"))),
        "MatMul Subtract Multiply",
        target=TODAY,
        zero_point=[[382.5] * 4],
    ),
    accepts(op.MatMul(dq([[2], [4]], shape=A), stored(B)), target=TODAY, scale=[[1], [2]]),
    accepts([op.MatMul(dq(shape=A), SHARED_B), op.Abs(SHARED_B)], reads="u8 i8"),
    accepts(op.MatMul(dq(1, shape=[3]), stored(B, COLUMNS)), scale=COLUMNS[0]),
    accepts(op.MatMul(dq(1, 5, shape=A), dq(1, 7, shape=B)), "Subtract Subtract MatMul Multiply"),
    rejects(op.MatMul(dq(shape=A), data(shape=B)), "float-weights"),
    rejects(op.MatMul(dq(type="f32", shape=A), stored(B)), "float-activations"),
    rejects(op.MatMul(dq(shape=A, declared=None), stored(B)), "dynamic-rank"),
    rejects(op.MatMul(dq([1, 2, 3], shape=A), stored(B)), "scale-varies-in-sum"),
    rejects(op.MatMul(dq(shape=A), stored(B, [[1], [2], [3]])), "weights-scale-varies-in-sum"),
    rejects(op.MatMul(dq(shape=A), stored(B, 1, 9)), "weights-zero-point", TODAY),
    rejects(op.MatMul(dq(1, 9, shape=A), dq(type="i8", shape=B)), "activations-zero-point", TODAY),
    rejects(op.MatMul(dq(shape=A), op.Reshape(stored((4, 3)), B)), "weights-reshaped", TODAY),
    ignores(op.MatMul(dq(None, 9, shape=A), noise(*B, type="i8"), type="f32"), "rewritten"),
    rejects(op.MatMul(dq(type="u16", shape=A), stored(B)), "too-wide", TODAY),
    rejects(op.MatMul(dq(shape=A), faked(B, levels=16)), "weights-not-per-output", TODAY),
    rejects(op.MatMul(dq(shape=A), op.Multiply(0.5, stored(B, None))), "scale-first", TODAY),
    draws(random_mat_mul),
)

test_mat_mul_2020 = cases(
    "mat-mul",
    accepts(
        op.MatMul(fq(shape=A), fq(-1.28, 1.27, shape=B)),
        "FakeQuantize FakeQuantize MatMul Multiply",
        target=OLD,
        after="decompose",
        reads="u8 i8",
        scale=1e-4,
    ),
    accepts(op.MatMul(fq(shape=A), faked(B)), target=OLD, after="decompose", reads="u8 i8"),
    accepts(op.MatMul(dq(shape=A), faked(B)), "MatMul Multiply", target=OLD, scale=0.001),
    accepts(op.MatMul(dq(shape=A), faked(B, -1, 1, 256)), "Subtract MatMul Multiply", target=OLD),
    accepts(op.MatMul(dq(0.1, 127, shape=A), stored(B)), "Subtract MatMul Multiply", target=OLD),
    accepts(op.MatMul(dq(0.1, 127.05, shape=A), stored(B)), target=OLD, zero_point=None),
    accepts(op.MatMul(dq(1, 5, shape=A), dq(1, 7.5, shape=B)), target=OLD, reads="f32 f32"),
    accepts(
        op.MatMul(
            dq(1, shape=A[::-1]),
            faked(B[::-1], -127 * COLUMNS.T, 127 * COLUMNS.T),
            transpose_a=True,
            transpose_b=True,
        ),
        target=OLD,
        scale=COLUMNS,
    ),
    rejects(op.MatMul(dq([[2], [4]], shape=A), stored(B)), "scale-varies", OLD),
    rejects(op.MatMul(dq(1, 127.5, shape=A), stored(B)), "zero-point-not-a-code", OLD),
    rejects(op.MatMul(dq(1, 5, type="i16", shape=A), stored(B)), "zero-point-not-a-code", OLD),
    rejects(op.MatMul(dq(shape=(1, *A)), faked(B, -COLUMNS, COLUMNS)), "channels-not-summed", OLD),
)
