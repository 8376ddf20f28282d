"""The passes before LPT that merge, move and recognise Reshapes, Transposes and Pads."""

from tests.rules.harness import TODAY, accepts, cases, draws, ignores
from tests.rules.notation import along, data, dq, fq, noise, op

SWAP, TO_LAST = [0, 1, 3, 2], [0, 2, 3, 1]


def shuffled_axes(d, source, shape):
    order = d.sample(range(len(shape)), len(shape))
    return d.sharable(op.Transpose(source, d.argument(order))), [shape[axis] for axis in order]


def random_transposed(d):
    shape = d.shape()
    return shuffled_axes(d, d.quantized(shape), shape)


def random_transposed_product(d):
    a, b = (d.quantized((2, 3, 3)) for _ in range(2))
    swapped = d.sharable(op.Transpose(b, d.choice(([0, 2, 1], [0, 2, 1], [0, 1, 2]))))
    operands = d.choice(((a, swapped), (swapped, a), (swapped, swapped)))
    return op.MatMul(*operands, transpose_a=d.maybe(), transpose_b=d.maybe())


test_transpose_into_mat_mul = cases(
    "transpose-into-mat-mul",
    accepts(
        op.MatMul(data(), op.Transpose(data(), SWAP, name="op")),
        "MatMul",
        check=lambda graph: graph["matmul"].attrs["transpose_b"],
    ),
    ignores(op.Transpose(data(), SWAP), "no-mat-mul"),
    draws(random_transposed_product),
)

test_merge_transposes = cases(
    "merge-transposes",
    accepts(op.Transpose(op.Transpose(data(), SWAP), TO_LAST), "Transpose"),
    ignores(op.Transpose(data(), SWAP), "no-sequence"),
    draws(lambda d: shuffled_axes(d, *random_transposed(d))[0]),
)

test_transpose_to_reshape = cases(
    "transpose-to-reshape",
    accepts(op.Transpose(data(shape=(2, 3, 1, 1)), TO_LAST), "Reshape"),
    ignores(op.Transpose(data(), TO_LAST), "moves-elements"),
    draws(lambda d: random_transposed(d)[0]),
)


def random_reshapes(d):
    flat = d.sharable(op.Reshape(d.quantized((2, 3, 4)), d.choice(([2, -1], [6, 4], [2, 1, 12]))))
    return (
        op.Unsqueeze(flat, [d.axis(3)])
        if d.maybe()
        else op.Reshape(flat, [0, -1, 2], special_zero=True)
    )


test_merge_reshapes = cases(
    "merge-reshapes",
    accepts(op.Squeeze(op.Reshape(data(), [1, 48]), [0]), "Reshape"),
    ignores(op.Reshape(data(), [1, 48]), "no-sequence"),
    draws(random_reshapes),
)

SHUFFLES = [
    ([-1, 2, 4, 2, 3], [0, 2, 1, 3, 4], [-1, 8, 2, 3]),
    ([-1, 2, 2, 2, 2, 3], [0, 3, 4, 1, 5, 2], [-1, 2, 4, 6]),
    ([-1, 2, 2, 2, 2, 3], [0, 1, 4, 2, 5, 3], [-1, 2, 4, 6]),
    ([-1, 4, 2, 6], [0, 2, 1, 3], [-1, 8, 2, 3]),
    ([-1, 2, 2, 2, 2, 3], [0, 1, 4, 3, 5, 2], [-1, 2, 4, 6]),
]
DEEP = (2, 8, 2, 3)


def spelt_out(parts, order, after, source=None):
    return op.Reshape(op.Transpose(op.Reshape(source or data(shape=DEEP), parts), order), after)


test_recognise_shuffle = cases(
    "recognise-shuffle",
    accepts(spelt_out(*SHUFFLES[0]), "ShuffleChannels", attrs={"group": 2}),
    accepts(spelt_out(*SHUFFLES[1]), "DepthToSpace", attrs={"mode": "blocks_first"}),
    accepts(spelt_out(*SHUFFLES[2]), "DepthToSpace", attrs={"mode": "depth_first"}),
    ignores(spelt_out(*SHUFFLES[-1]), "no-shuffle"),
    draws(lambda d: spelt_out(*d.choice(SHUFFLES), d.quantized(DEEP))),
)


def random_transposed_codes(d):
    shape = d.shape()
    codes, shape = shuffled_axes(d, data("u8", shape, d.declared(shape)), shape)
    return d.dq(shape, type="u8", of=codes)


test_convert_before_transpose = cases(
    "convert-before-transpose",
    accepts(op.Convert(op.Transpose(data("u8"), SWAP), type="f32"), "Convert Transpose"),
    ignores(op.Convert(data("u8"), type="f32"), "no-transpose"),
    draws(random_transposed_codes),
)


def random_quantized_transpose(d):
    source, shape = random_transposed(d)
    return d.fq(shape, of=source)


test_quantize_before_transpose = cases(
    "quantize-before-transpose",
    accepts(
        fq([0, 0, 0], [1, 2, 3], of=op.Transpose(data(), TO_LAST)),
        "FakeQuantize Transpose",
        check=lambda graph: (graph["op"].inputs[2].array == along(1, [1, 2, 3])).all(),
    ),
    ignores(fq(), "no-transpose"),
    draws(random_quantized_transpose),
)


def padded(margins=(0, 0, 1, 1), *fill):
    return op.Pad(dq(0.1, 9), margins, margins, *fill, name="op")


def random_padded_window(d):
    begins, ends = ([0, 0, *d.ints(2, 0, 2)] for _ in range(2))
    source = d.sharable(op.Pad(d.quantized((1, 3, 3, 4)), begins, ends, d.choice((0, 0, 0, 1))))
    attrs = {"strides": d.ints(2, 1, 2), "pads_begin": d.ints(2, 0, 1)}
    attrs["auto_pad"] = d.choice(("explicit", "explicit", "same_upper", "valid"))
    if d.maybe():
        return op.Convolution(source, dq(of=noise(2, 3, 2, 2, type="i8")), **attrs)
    rounding = d.choice(("floor", "floor", "ceil"))
    return op.AvgPool(source, kernel=[2, 2], exclude_pad=d.maybe(), rounding_type=rounding, **attrs)


test_pad_into_window = cases(
    "pad-into-window",
    accepts(
        op.Convolution(padded(), noise(2, 3, 3, 3), pads_begin=[1, 0]),
        "Convert Subtract Multiply Convolution",
        target=TODAY,
        check=lambda graph: graph["convolution"].attrs["pads_begin"] == (2, 1),
    ),
    accepts(op.AvgPool(padded(), kernel=[2, 2]), "Convert Subtract Multiply AvgPool"),
    ignores(op.MaxPool(padded(), kernel=[2, 2]), "no-window"),
    ignores(op.AvgPool(padded([0, 1, 0, 0]), kernel=[2, 2]), "no-zero-border"),
    ignores(op.AvgPool(padded([0, 0, 1, 1], 0.5), kernel=[2, 2]), "no-zero-border"),
    ignores(op.AvgPool(padded(), kernel=[2, 2], version="opset14"), "late-pool", TODAY),
    draws(random_padded_window),
)
