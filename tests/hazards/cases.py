"""For each hazard: graphs on which OpenVINO goes wrong, and near twins on which it does not."""

from typing import NamedTuple

import numpy as np

from tests.rules.notation import Model, along, const, data, dq, fq, noise, op

CHANNELS = along(1, [1.0, 2, 3])


class Case(NamedTuple):
    code: str | None
    expression: object
    says: str = ""
    inputs: object = None
    """An array for the first input. Without it, all inputs are random."""
    measured: bool = True
    """Whether the largest error of the outputs is the one that the hazard states."""
    within: float = 2e-4
    """How far OpenVINO may be off where there is no hazard."""

    def build(self):
        model = Model(self.expression)
        inputs = {name: 3 * array for name, array in model.inputs().items()}
        if self.inputs is not None:
            inputs["x"] = np.broadcast_to(np.float32(self.inputs), inputs["x"].shape)
        return model.graph, inputs


def sound(expression, **options):
    return Case(None, expression, **options)


def converted(zero_point, type="u8"):
    return op.Convert(const(zero_point, type), type="f32")


def pair(scale, zero_point=0, type="u8", *, of=None, stored=None, shape=(1, 3, 4, 4)):
    """A quantizer and its dequantization, as ONNX's come out."""
    first, last = {"u8": (0, 255), "i8": (-128, 127), "u16": (0, 65535)}[type]
    bounds = ((code - zero_point) * scale for code in (first, last))
    quantizer = op.FakeQuantize(
        of or data(shape=shape), *bounds, first, last, levels=last - first + 1
    )
    stored = stored or (converted(zero_point, type) if zero_point else None)
    return dq(scale, stored, of=op.Convert(quantizer, type=type))


def weights(*shape, scale=0.01, zero_point=None, type="i8", around=0):
    """Even and small, so that no CPU's int8 kernel loses anything."""
    codes = around + 2 * np.random.default_rng(0).integers(-20, 20, shape)
    return dq(scale, zero_point, of=const(codes, type))


def padded(source, fill=0, axis=3):
    pads = [int(each == axis) for each in range(4)]
    return op.Pad(source, pads, pads, fill, pad_mode="constant")


def averaged(source, exclude=False, pads=1):
    attrs = {"pads_begin": [pads] * 2, "pads_end": [pads] * 2, "exclude-pad": exclude}
    return op.AvgPool(source, kernel=[3, 3], **attrs)


def blocks(source, pads):
    return op.SpaceToBatch(source, [1, 1, 2, 2], [0, 0, pads, pads], [0, 0, pads, pads])


def concatenated(*parts):
    return handed_on(op.Concat(*parts, axis=1), 3 * len(parts))


def reduced(source, reduction=op.ReduceMax, low=0):
    return handed_on(fq(low, low + 25.5, of=reduction(source, [2], keep_dims=True)))


def scaled(activation, factor):
    return handed_on(fq(-2.56, 2.54, of=op.Multiply(activation(handed_on(fq())), factor)))


def bordered(zero_point):
    quantizer = op.FakeQuantize(data(shape=(1, 8, 4, 4)), -3, 3, 0, 255, levels=256)
    codes = op.Convert(quantizer, type="u8")
    pads = {"pads_begin": [1, 1], "pads_end": [1, 1]}
    return op.Convolution(dq(0.02, zero_point, of=codes), weights(2, 8, 3, 3), **pads)


def volume(outputs):
    source = fq(-1.6, 3.5, of=data(shape=(1, 8, 4, 4, 4)))
    pads = {"pads_begin": [1, 1, 1], "pads_end": [1, 1, 1]}
    return op.GroupConvolution(source, weights(8, outputs, 1, 3, 3, 3), **pads)


def handed_on(source, channels=3):
    """By a convolution that gives its first three channels as they are."""
    picks = const(2 * np.eye(3, channels).reshape(3, -1, 1, 1), "i8")
    return op.Convolution(source, dq(0.5, of=picks))


def twice_around_a_pad(share, then=lambda padded: padded):
    zero_point = converted(128)
    first = pair(0.5, 128, stored=zero_point)
    return pair(0.5, 128, of=then(padded(first)), stored=zero_point if share else None)


def per_channel(shape):
    return fq(along(1, np.zeros(3), len(shape)), along(1, [1.0, 2, 3], len(shape)), shape=shape)


def pooled(source):
    return op.MaxPool(source, kernel=[2, 2])


def normalized(high):
    return op.NormalizeL2(fq(0, high, shape=(1, 1, 4, 4)), [1], eps=1e-3, eps_mode="add")


def deconvolved(source, **options):
    return op.ConvolutionBackpropData(source, weights(3, 2, 1, 1, **options))


def grouped(scale):
    return op.GroupConvolution(fq(), weights(3, 2, 1, 1, 1, scale=scale))


def joined_for_a_product(second_zero_point, axis):
    both = op.Concat(pair(0.02, 100), pair(0.02, second_zero_point), axis=axis)
    return op.MatMul(both, weights(8 if axis == 3 else 4, 5))


def repeated_for_a_product(scale):
    return op.MatMul(fq(np.zeros(4), np.full(4, 2.55)), weights(4, 5, scale=scale))


def with_operand(operation, *shape, source=None):
    operand = pair(0.01, 100, of=const(np.random.default_rng(0).random(shape)))
    return operation(source or pair(0.02), operand)


def after_a_concat(stored, axis):
    both = op.Concat(data(), data(), axis=axis)
    channels = along(1, np.arange(6 if axis == 1 else 3))
    return pair(0.02 + channels / 100, 100, of=both, stored=stored(100 + 0 * channels))


def by_row(source, rank=4, axis=2):
    return fq(along(axis, np.zeros(4), rank), along(axis, [1.0, 2, 3, 4], rank), of=source)


def equal_rows(source):
    return pair(along(2, np.full(4, 0.02)), of=source)


def spread(high):
    source = fq(0 * high, high, shape=(1, 8, 4, 4))
    return op.DepthToSpace(source, block_size=2, mode="blocks_first")


UNSIGNED = {"type": "u8", "around": 128, "zero_point": converted(128)}
INVERTED = op.FakeQuantize(data(), 2, -2, 2, -2, levels=256)


def gru(x=None, state=None, r=None, **attrs):
    """Its data and its state have one range, and W and R one scale, unless told otherwise."""
    x = x or fq(-2.56, 2.54, shape=(1, 3, 4))
    state = state or fq(-2.56, 2.54, shape=(1, 1, 4))
    bias = noise(1, 16 if attrs else 12)
    w = weights(1, 12, 4)
    return op.GRUSequence(x, state, [3], w, r or weights(1, 12, 4), bias, hidden_size=4, **attrs)


CASES = {
    "pad, one cell": Case(
        "pad-fill", padded(pair(0.5, 128, shape=(1, 1, 1, 1))), "−64 instead of 0"
    ),
    "pad, one cell and a fill": Case("pad-fill", padded(fq(shape=(1, 3, 4, 1)), 1), "0.01 instead"),
    "pad, a fraction": Case("pad-fill", padded(fq(), 1.7), "1 instead of 1.7"),
    "pad, a fraction within a step": sound(padded(fq(), 1.005), within=0.01),
    "pad, a zero point": sound(padded(pair(0.5, 128))),
    "pad, a whole fill": sound(padded(fq(-1, 1.55), 2)),
    "pad, a fill that is no code": sound(padded(fq(), -1.7)),
    "pad, two axes": sound(op.Pad(fq(-1, 1.55), *[[0, 0, 1, 1]] * 2, 0.5, pad_mode="constant")),
    "pad, without LPT": sound(padded(dq(of=op.Convert(fq(0, 127, 128), type="u8")), 0.5)),
    "pad, shared": Case("pad-shared-zero-point", twice_around_a_pad(True), "off by 64"),
    "pad, shared further": Case(
        "pad-shared-zero-point", twice_around_a_pad(True, pooled), "compile"
    ),
    "pad, equal but not shared": sound(twice_around_a_pad(False)),
    "average": Case("avg-pool-padding", averaged(fq(-1, 1.55)), "5 of 9 cells"),
    "average, padding excluded": sound(averaged(fq(-1, 1.55), exclude=True)),
    "average, within a step": sound(averaged(fq(-0.01, 2.54)), within=0.01),
    "average, no padding": sound(averaged(fq(-1, 1.55), pads=0)),
    "average, no zero point": sound(averaged(fq())),
    "blocks": Case("space-to-batch-padding", blocks(fq(-1, 1.55), 1), "−1 instead of 0"),
    "blocks, no padding": sound(blocks(fq(-1, 1.55), 0)),
    "blocks, no zero point": sound(blocks(fq(), 1)),
    "clamp": Case("clamp-truncated", op.Clamp(fq(), min=0.5, max=0.587), "0.58 instead of 0.587"),
    "clamp, of many codes": sound(op.Clamp(fq(), min=0.5, max=1.987), within=0.01),
    "clamp, nearly whole": sound(op.Clamp(fq(0, 6), min=0, max=6), within=0.024),
    "clamp, whole": sound(op.Clamp(fq(0, 63.75), min=0.5, max=2)),
    "clamp, out of reach": sound(op.Clamp(fq(), min=-0.555, max=6.005)),
    "epsilon": Case("epsilon-unscaled", normalized(0.255), "2.22 times", 0.016, measured=False),
    "epsilon, negligible": sound(normalized(255), inputs=100),
    "signed pairs": Case(
        "misaligned", concatenated(pair(0.02, type="i8"), pair(0.02, type="i8")), "7 of 256 levels"
    ),
    "inverted output": Case(
        "misaligned",
        concatenated(op.FakeQuantize(data(), 0, 2, 4, 0, levels=256), fq(0, 2)),
        "[0, 2]",
        measured=False,
    ),
    "unsigned pairs": sound(concatenated(pair(0.02, 100), pair(0.02, 100))),
    "bare quantizers": sound(concatenated(fq(), fq())),
    "16 bits": Case("clipping-lost", op.Abs(fq(0, 6, 65536)), "12 instead of 6", 12),
    "16-bit pair": Case("clipping-lost", op.Abs(pair(2**-10, 32768, "u16")), "of 31.999", 64),
    "16 bits, clamped": sound(op.Abs(fq(0, 6, 65536, of=op.Clamp(data(), min=0, max=6)))),
    "65535 levels": sound(op.Abs(fq(0, 6, 65535))),
    "65535 levels, before a layer": Case(
        "narrowed", handed_on(fq(0, 25.5, 65535, of=op.Abs(fq(-9, 9)))), "off by up to 0.05"
    ),
    "16 bits, alone": Case("stripped-output", fq(0, 6, 65536), "compile"),
    "inverted input": Case("inverted-quantizer", INVERTED, "it gives 2"),
    "inverted output alone": sound(op.FakeQuantize(data(), -2, 2, 2, -2, levels=256)),
    "one lower bound": Case("uneven-bounds", fq(0, CHANNELS), "1 instead of 3"),
    "as many lower bounds": sound(fq(0 * CHANNELS, CHANNELS)),
    "gather": Case(
        "gather-stale-axis", op.Gather(per_channel((3, 3, 3)), 1, 2), "along axis 0", measured=False
    ),
    "gather, no fit": Case("gather-stale-axis", op.Gather(per_channel((2, 3, 4)), 1, 2), "compile"),
    "gather, a list": sound(op.Gather(per_channel((3, 3, 3)), [1], 2)),
    "gather, in front": sound(op.Gather(per_channel((3, 3, 3)), 1, 0)),
    "deconvolution": Case(
        "weights-wrap", deconvolved(fq(), **UNSIGNED), "off by 2.56", None, False
    ),
    "deconvolution, signed": sound(deconvolved(fq(), zero_point=converted(3, "i8"))),
    "deconvolution, zero points": sound(deconvolved(fq(-1, 1.55), **UNSIGNED)),
    "operand": Case("quantized-operand", with_operand(op.Add, 4), "compile"),
    "operand, a factor": Case("quantized-operand", with_operand(op.Multiply, 4), "compile"),
    "operand, by channel": sound(with_operand(op.Add, 3, 1, 1)),
    "operand, by channel behind a layer": Case(
        "quantized-operand",
        with_operand(op.Add, 3, 1, 1, source=pair(0.02, of=handed_on(fq()))),
        "compile",
    ),
    "operand, behind a pool": sound(with_operand(op.Add, 3, source=pooled(pair(0.02)))),
    "uncut": Case("uncut-zero-point", after_a_concat(converted, 1), "all 6 zero points"),
    "uncut, a float": sound(after_a_concat(const, 1)),
    "uncut, another axis": sound(after_a_concat(converted, 2)),
    "twice": Case(
        "moved-twice", fq(of=pair(0.01, 100, of=op.Concat(data(), data(), axis=1))), "crash"
    ),
    "twice, no zero point": sound(fq(of=pair(0.01, of=op.Concat(data(), data(), axis=1)))),
    "rows": Case("bounds-off-channel", by_row(data(declared=(-1, 3, 4, 4))), "compile"),
    "rows, behind a layer": Case(
        "bounds-off-channel",
        by_row(op.Convolution(op.Abs(fq()), noise(4, 3, 1, 1))),
        "along the channels",
        measured=False,
    ),
    "rows, behind a mean": Case(
        "bounds-off-channel",
        by_row(op.ReduceMean(data(shape=(1, 4, 4, 2)), [3], keep_dims=True)),
        "along the channels",
        2.5,
        measured=False,
    ),
    "rows, more than channels": Case(
        "bounds-off-channel", by_row(op.Convolution(op.Abs(fq()), noise(2, 3, 1, 1))), "compile"
    ),
    "rows, all equal": Case("bounds-off-channel", equal_rows(averaged(data())), "compile"),
    "rows, all equal and fused": sound(equal_rows(op.Convolution(data(), noise(2, 3, 1, 1)))),
    "rows, more than columns": Case(
        "bounds-off-channel",
        by_row(op.MatMul(data(shape=(1, 4, 4)), data(shape=(1, 4, 6))), 3, 1),
        "compile",
    ),
    "depth": Case("repeated-scale", spread(along(1, np.ones(8))), "compile"),
    "depth, one scale": sound(spread(1)),
    "65535 levels, second input": Case("narrowed", op.MatMul(fq(), fq(0, 6, 65535)), "compile"),
    "rows, static": sound(by_row(data())),
    "rows, of a product": sound(by_row(op.MatMul(data(shape=(1, 3, 4)), noise(4, 4)), 3)),
    "rows, of two activations": Case(
        "bounds-off-channel",
        by_row(op.MatMul(data(shape=(1, 4, 4)), data(shape=(1, 4, 4))), 3, 1),
        "along the columns",
        measured=False,
    ),
    "columns": sound(by_row(data(declared=(-1, 3, 4, 4)), axis=3)),
    "operand, as codes": sound(op.Add(pair(0.02), weights(4))),
    "groups": Case("scale-per-group", grouped(along(0, [0.1, 0.2, 0.3], 5)), "compile"),
    "groups, by channel": sound(grouped(np.arange(1, 7).reshape(3, 2, 1, 1, 1) / 100)),
    "product": Case("repeated-zero-point", joined_for_a_product(100, 1), "compile"),
    "product, unequal": sound(joined_for_a_product(90, 1)),
    "product, summed axis": sound(joined_for_a_product(100, 3)),
    "scales": Case("repeated-scale", repeated_for_a_product(np.arange(1, 6) / 100), "compile"),
    "reduction": Case("reduced-in-codes", reduced(op.Abs(data())), "in u8", measured=False),
    "reduction, of other codes": Case(
        "reduced-in-codes", reduced(fq(-2.56, 2.54), op.ReduceMin, -12.8), "in u8", measured=False
    ),
    "reduction, of the same codes": sound(reduced(fq())),
    "reduction, a mean": sound(reduced(op.Abs(data()), op.ReduceMean)),
    "negation": Case("negated-relu", scaled(op.Relu, -1), "negative factor", measured=False),
    "negation, none": sound(scaled(op.Relu, 2)),
    "negation, of a Clamp": sound(scaled(lambda x: op.Clamp(x, min=0, max=6), -2)),
    "borders": Case("padded-zero-point", bordered(along(1, range(0, 200, 25))), measured=False),
    "borders, one zero point": sound(bordered(90)),
    "borders, of a volume": Case("padded-zero-point", volume(2), measured=False),
    "borders, of a volume, depthwise": sound(volume(1)),
    "GRU": sound(gru(), within=0.05),
    "GRU, resetting late": Case("quantized-gru", gru(linear_before_reset=True)),
    "GRU, float data": Case("half-quantized-recurrent", gru(data(shape=(1, 3, 4)))),
    "GRU, a float state": Case("half-quantized-recurrent", gru(state=data(shape=(1, 1, 4)))),
    "GRU, a float R": Case("half-quantized-recurrent", gru(r=noise(1, 12, 4))),
    "GRU, a scale for R": Case(
        "recurrent-scales", gru(r=weights(1, 12, 4, scale=0.03)), "scales of W", measured=False
    ),
    "GRU, unsigned data": Case(
        "recurrent-scales", gru(fq(shape=(1, 3, 4)), const([[[0] * 4]])), "clips", measured=False
    ),
    "GRU, a range for the state": Case(
        "recurrent-scales", gru(state=fq(-1, 1, shape=(1, 1, 4))), "first hidden", measured=False
    ),
    "scales, one for the weights": sound(repeated_for_a_product(0.01)),
}
