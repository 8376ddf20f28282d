"""OpenVINO's limits on the main rules that stem from what it does, or omits, before LPT."""

from tests.rules.harness import TODAY, cases, ignores, rejects
from tests.rules.notation import along, const, data, dq, fq, noise, op
from tests.rules.test_layers import stored

FOUR_BITS = op.FakeQuantize(const([[0.5] * 4] * 4), -1, 1, -8, 7, levels=16)
ROWS = along(2, [1, 2, 3, 4])


def reshaped(*shape):
    return op.Reshape(stored((9,)), shape)


def narrow_pair():
    return dq(0.002, of=op.FakeQuantize(data(), -0.256, 0.254, -128, 127, levels=256, type="i8"))


test_convolution = cases(
    "convolution",
    rejects(
        op.Convolution(op.Concat(narrow_pair(), narrow_pair(), axis=1), stored((2, 6, 1, 1))),
        "cannot-align",
        TODAY,
        after="concat",
        says="range [−0.256, 0.254]",
    ),
    rejects(op.Convolution(dq(), reshaped(3, 3, 1, 1)), "weights-reshaped", TODAY, says="from 9"),
)
test_deconvolution = cases(
    "deconvolution",
    rejects(op.ConvolutionBackpropData(dq(), reshaped(3, 3, 1, 1)), "weights-reshaped", TODAY),
)
test_group_convolution = cases(
    "group-convolution",
    rejects(
        op.GroupConvolution(
            dq(), op.Reshape(op.Multiply(0.5, dq(None, of=noise(3, type="i8"))), [3, 1, 1, 1, 1])
        ),
        "scale-first",
        TODAY,
    ),
)
test_mat_mul = cases(
    "mat-mul",
    rejects(op.MatMul(dq(), dq(of=op.Convert(FOUR_BITS, type="i4"))), "weights-not-8-bit", TODAY),
    rejects(op.MatMul(dq(), fq(-1, 1, 15)), "unsupported-levels", TODAY, after="decompose"),
    rejects(op.MatMul(dq(shape=(2, 3)), reshaped(3, 3)), "weights-reshaped", TODAY),
    rejects(
        op.MatMul(dq(), op.Multiply(0.5, op.Convert(noise(4, 4, type="i8"), type="f32"))),
        "scale-first",
        TODAY,
    ),
)
test_add_constant = cases(
    "add-constant",
    rejects(op.Add(dq(), fq(of=noise(3, 1, 1))), "quantized-constant", TODAY),
    ignores(op.Add(op.Multiply(op.Tanh(data()), ROWS), 1), "routine", TODAY),
    ignores(
        fq(of=op.Add(dq(0.1, op.Convert(const(3, "u8"), type="f32")), 1, name="op")),
        "routine",
        TODAY,
    ),
)
test_add = cases(
    "add",
    rejects(op.Add(dq(0.1), dq(1e30, 255)), "swamped"),
    ignores(op.Add(data(), dq(3e38, 1, type="i64")), "not-dequantized"),
)
NIBBLES = op.FakeQuantize(data(), 0, 1, 0, 15, levels=16, name="op", type="u4")
test_retype = cases(
    "retype",
    rejects(
        op.Convolution(
            dq(0.1, op.Convert(const(0, "u4"), type="f32"), of=NIBBLES), stored((2, 3, 1, 1))
        ),
        "4-bit-zero-point",
        TODAY,
    ),
)
CODES = op.Convert(data("i8"), type="f32")
test_merge_twins = cases(
    "merge-twins",
    ignores(
        [op.Subtract(CODES, op.Convert(const(3, "i8"), type="f32")) for _ in range(2)],
        "own-zero-point",
        TODAY,
    ),
)
test_max_pool = cases(
    "max-pool",
    rejects(op.MaxPool(dq(), kernel=[3, 3], rounding_type="ceil_torch"), "torch-rounding", TODAY),
)
test_avg_pool = cases(
    "avg-pool",
    rejects(op.AvgPool(dq(), kernel=[3, 3], rounding_type="ceil_torch"), "torch-rounding", TODAY),
    rejects(op.AvgPool(dq(), kernel=[2, 2], dilations=[2, 2]), "dilated", TODAY),
)
test_pad = cases(
    "pad",
    rejects(
        op.Pad(dq(), [0, 0, 1, 0], [0] * 4, -1, pad_mode="constant"),
        "fill-out-of-range",
        TODAY,
        says="fill −1, type u8",
    ),
)


def reduces_equal_scales(reduce):
    return rejects(reduce(dq(along(1, [0.1] * 3)), [1]), "spans-reduced-axis", TODAY)


test_reduce_max = cases("reduce-max", reduces_equal_scales(op.ReduceMax))
test_reduce_min = cases("reduce-min", reduces_equal_scales(op.ReduceMin))
test_reduce_mean = cases("reduce-mean", reduces_equal_scales(op.ReduceMean))
test_reduce_sum = cases("reduce-sum", reduces_equal_scales(op.ReduceSum))


def beside_an_aligned_concat(layer, weights):
    shared = narrow_pair()
    aligned = op.Convolution(op.Concat(shared, narrow_pair(), axis=1), stored((2, 6, 1, 1)))
    return rejects([layer(shared, stored(weights)), aligned], "cannot-align", TODAY)


test_mat_mul_of_a_narrow_pair = cases("mat-mul", beside_an_aligned_concat(op.MatMul, (4, 4)))
test_group_convolution_of_a_narrow_pair = cases(
    "group-convolution", beside_an_aligned_concat(op.GroupConvolution, (3, 1, 1, 1, 1))
)
