"""Quantizers of activations and weights, in each form that the two formats have."""

from typing import NamedTuple

import ml_dtypes
import numpy as np

from tests.agreement.net import along, floats

TYPES = {
    "u8": np.uint8,
    "i8": np.int8,
    "u16": np.uint16,
    "i16": np.int16,
    "u4": ml_dtypes.uint4,
    "i4": ml_dtypes.int4,
    "i32": np.int32,
}

# In each table the numbers say how often.
ACTIVATION_TYPES = {"u8": 58, "i8": 36, "u16": 1.5, "i16": 1.5, "u4": 1, "i4": 1}
ACTIVATION_ZEROS = {
    "u8": {"0": 50, "middle": 20, "any": 25, "fractional": 8, "between": 2},
    "i8": {"0": 60, "lowest": 20, "any": 17, "fractional": 5},
}
WIDE_AND_NARROW_ZEROS = {"0": 2, "middle": 1, "any": 1}
GRANULARITIES = {"tensor": 80, "channel": 10, "other axis": 4, "uniform vector": 6}
ACTIVATION_FORMS = {"onnx": {"pair": 1}, "ir": {"fq": 62, "pair": 38}}
ODD_LEVELS = {255: 8, 16: 2, 15: 1, 128: 1, 200: 1, 257: 0.5, 65535: 1, 2: 0.5}

STYLES = {  # Spellings that change the numbers little or not at all.
    "onnx": {"plain": 88, "vector of one": 4, "negative axis": 5, "unit scale": 2},
    "ir": {
        "plain": 74,
        "full rank": 8,
        "short rank": 6,
        "scale first": 3,
        "unit scale": 1.5,
        "other output": 3,
        "nearly": 3,
        "dead channel": 1.5,
    },
}

WEIGHT_CODES = {  # (type, zero point)
    ("i8", "0"): 84,
    ("i8", "any"): 3,
    ("i8", "fractional"): 1,
    ("u8", "middle"): 3,
    ("u8", "any"): 2,
    ("u8", "between"): 1,
    ("u8", "0"): 1,
    ("i4", "0"): 1.5,
    ("u4", "middle"): 1,
    ("i16", "0"): 0.5,
}
WEIGHT_FORMS = {
    "onnx": {"codes": 82, "pair": 15, "float": 3},
    "ir": {"codes": 60, "fq": 32, "pair": 5, "float": 3},
}
WEIGHT_GRANULARITIES = {"tensor": 38, "channel": 54, "other axis": 5, "uniform vector": 3}


class Quantizer(NamedTuple):
    form: str
    """`fq`: a bare FakeQuantize. `pair`: quantize, then dequantize. `codes`: only the latter."""
    type: str
    scale: np.ndarray
    """A scalar, or of the tensor's rank."""
    zero: np.ndarray
    levels: int
    flipped: bool
    """Whether the dequantization has the opposite sign."""
    text: str
    style: str = "plain"
    """How the file spells it, see `STYLES`."""
    real: type = np.float32
    """The type in which it is dequantized."""

    @property
    def codes(self):
        info = ml_dtypes.iinfo(TYPES[self.type])
        return int(info.min) + (self.levels == 255 and info.min < 0), int(info.max)


def _zero_point(net, kind, low, high, shape):
    middle = (low + high + 1) // 2
    spread = (high - low) / 4
    varied = net.uniform(middle - spread, middle + spread, shape if net.chance(0.7) else ())
    zero = {
        "0": 0,
        "lowest": low,
        "middle": middle,
        "between": middle - 0.5,  # The interval [−a, a].
        "any": np.rint(varied),
        "fractional": varied,
    }[kind]
    return floats(np.broadcast_to(zero, shape))


def _quantizer(net, form, type, zero_kind, granularity, shape, channel_axes, reach):
    others = [axis for axis in range(len(shape)) if axis not in channel_axes and shape[axis] > 1]
    if channel_axes == (1,) and net.dynamic:
        others = [axis for axis in others if axis]
    axes = channel_axes
    if granularity == "other axis" or (granularity == "uniform vector" and net.chance(0.25)):
        axes = (net.pick(others or channel_axes or [0]),)
    full = () if granularity == "tensor" else along(shape, axes)
    varying = () if granularity == "uniform vector" else full
    if not net.is_ir and zero_kind in ("fractional", "between"):
        zero_kind = "any"

    info = ml_dtypes.iinfo(TYPES[type])
    low, high = int(info.min), int(info.max)
    zero = _zero_point(net, zero_kind, low, high, varying)
    scale = reach * net.uniform(0.8, 1.3, varying) / np.maximum(high - zero, zero - low)
    negative = net.chance(0.035)
    flipped = negative and (form == "fq" or net.chance(0.6))
    if negative and not flipped:
        scale = -scale
    style = net.pick(STYLES[net.format])
    if style == "unit scale":
        scale = np.ones_like(scale)
    if style == "nearly" and form == "fq":
        zero = zero + net.pick([0.05, 0.12, 0.2, 0.4])
    text = " ".join(
        [form, type, f"z={zero.flat[0]:.4g}{'…' * bool(np.ptp(zero))}"]
        + [f"{'uniform ' * (not varying)}axis {','.join(map(str, axes))}"] * bool(full)
        + ["dequantized by −s" if flipped else "s<0"] * negative
        + [style] * (style != "plain")
    )
    scale, zero = (floats(np.broadcast_to(values, full)) for values in (scale, zero))
    if net.is_ir and style == "full rank" and not full:
        scale, zero = (values.reshape(along(shape, ())) for values in (scale, zero))
    if net.is_ir and style == "short rank" and full:
        scale, zero = (values.reshape(full[min(axes, default=0) :]) for values in (scale, zero))
    return Quantizer(form, type, scale, zero, high - low + 1, flipped, text, style)


def _with_levels(quantizer, levels):
    return quantizer._replace(levels=levels, text=f"{quantizer.text} {levels} levels")


def activation_quantizer(net, shape, reach, form=None):
    form = form or net.pick(ACTIVATION_FORMS[net.format])
    type = net.pick(ACTIVATION_TYPES)
    zero = net.pick(ACTIVATION_ZEROS.get(type, WIDE_AND_NARROW_ZEROS))
    quantizer = _quantizer(net, form, type, zero, net.pick(GRANULARITIES), shape, (1,), reach)
    if form == "fq" and net.chance(0.08):
        return _with_levels(quantizer, net.pick(ODD_LEVELS))
    return quantizer


def _onnx_operands(net, quantizer, scale):
    """The scale, the zero point unless the default may stand in for it, and the axis."""
    axes = [axis for axis, size in enumerate(scale.shape) if size > 1]
    shape = (-1,) if axes or quantizer.style == "vector of one" else ()
    axes = [axis - scale.ndim * (quantizer.style == "negative axis") for axis in axes]
    operands = [scale.reshape(shape), quantizer.zero.astype(TYPES[quantizer.type]).reshape(shape)]
    may_omit = quantizer.type == "u8" or quantizer.form == "codes"
    if may_omit and not quantizer.zero.any() and net.chance(0.25):
        operands.pop()
    return operands, {"axis": axes[0]} if axes else {}


def dequantize(net, codes, quantizer):
    real = quantizer.real
    scale = np.asarray(-quantizer.scale if quantizer.flipped else quantizer.scale, real)
    zero = quantizer.zero.astype(real)
    if not net.is_ir:
        operands, attrs = _onnx_operands(net, quantizer, scale)
        return net.op("DequantizeLinear", codes, *operands, **attrs)
    x = net.op("Cast", codes, to=real)
    if zero.any() or net.chance(0.15):
        if np.array_equal(zero, np.rint(zero)) and net.chance(0.5):
            zero = net.op("Cast", zero.astype(TYPES[quantizer.type]), to=real)
        x = net.op("Sub", x, zero)
    return net.op("Mul", scale, x) if quantizer.style == "scale first" else net.op("Mul", x, scale)


def _bounds(net, quantizer):
    if quantizer.levels >= 65536 or (quantizer.scale < 0).any():
        net.sound = False
    return [floats((code - quantizer.zero) * quantizer.scale) for code in quantizer.codes]


def _codes(net, x, quantizer):
    bounds = _bounds(net, quantizer)
    if not net.is_ir:
        operands, attrs = _onnx_operands(net, quantizer, quantizer.scale)
        return net.op("QuantizeLinear", x, *operands, **attrs)
    x = net.op("FakeQuantize", x, *bounds, *map(floats, quantizer.codes), levels=quantizer.levels)
    return net.op("Cast", x, to=TYPES[quantizer.type])


def apply(net, x, quantizer):
    """Quantize and dequantize a tensor or an array."""
    if quantizer.form == "codes":
        codes = np.clip(np.rint(x / quantizer.scale + quantizer.zero), *quantizer.codes)
        return dequantize(net, codes.astype(TYPES[quantizer.type]), quantizer)
    if quantizer.form == "pair":
        return dequantize(net, _codes(net, x, quantizer), quantizer)
    bounds = _bounds(net, quantizer)
    outputs = [floats(-bound if quantizer.flipped else bound.copy()) for bound in bounds]
    if quantizer.style == "other output":
        outputs = [floats(bound.mean()) * floats(0.9) for bound in outputs]
    if quantizer.style == "dead channel" and quantizer.scale.size > 1:
        outputs[0].flat[0] = outputs[1].flat[0] = 0
    return net.op("FakeQuantize", x, *bounds, *map(floats, outputs), levels=quantizer.levels)


def pair_codes(net, x):
    """The codes of a tensor with one scale, and the function that dequantizes them."""
    type = net.pick({"u8": 3, "i8": 2})
    zero = net.pick(ACTIVATION_ZEROS[type])
    quantizer = _quantizer(net, "pair", type, zero, "tensor", (), (), x.reach)
    net.say(f"[{quantizer.text}]")
    return _codes(net, x, quantizer), lambda codes: dequantize(net, codes, quantizer)


def constant_quantizer(net, shape):
    """For an operand of arithmetic whose values are at most 1."""
    form = net.pick(["codes", "codes", "pair", "fq"] if net.is_ir else ["codes", "codes", "pair"])
    type, zero = net.pick([("u8", "0"), ("u8", "any"), ("i8", "0")])
    return _quantizer(net, form, type, zero, "tensor", shape, (), 1)


def quantize(net, x, like=None):
    """Add a new quantizer, or repeat `like` where it fits, as quantization tools often do."""
    fits = like and like.form != "codes" and like.scale.shape == ()
    if fits and 0.5 < np.ptp(like.codes) * abs(like.scale) / x.reach < 4:
        quantizer = like
        net.say("[the same]")
    else:
        quantizer = activation_quantizer(net, x.shape, x.reach)
        net.say(f"[{quantizer.text}]")
    return apply(net, x, quantizer)._replace(quantizer=quantizer)


def float_input(net, shape, reach=None):
    reach = reach or float(net.uniform(1, 6))
    return net.input(net.uniform(-reach, reach, shape), reach)


def integer_input(net, shape):
    """An input that is already codes, and its dequantization."""
    reach = float(net.uniform(1, 6))
    quantizer = activation_quantizer(net, shape, reach, "codes")
    while quantizer.levels < 256:  # Runtimes take no packed inputs.
        quantizer = activation_quantizer(net, shape, reach, "codes")
    net.say(f"[{quantizer.text}]")
    codes = net.rng.integers(*quantizer.codes, shape, endpoint=True).astype(TYPES[quantizer.type])
    return dequantize(net, net.input(codes, reach), quantizer)._replace(quantizer=quantizer)


def weights(net, shape, output_axes, fan_in, healthy=False, half=False):
    """Weights that keep the magnitude of the data.

    By default they fill under half of their range, so that no kernel saturates.
    """
    largest = 1.2 / np.sqrt(fan_in)
    values = net.uniform(-largest, largest, shape)
    form = "codes" if healthy else net.pick(WEIGHT_FORMS[net.format])
    if form == "float":
        net.say("w=[float]")
        return values
    type, zero = ("i8", "0") if healthy else net.pick(WEIGHT_CODES)
    granularity = net.pick(["tensor", "channel"] if healthy else WEIGHT_GRANULARITIES)
    quantizer = _quantizer(
        net, form, type, zero, granularity, shape, output_axes, net.headroom * largest
    )
    if form == "fq" and quantizer.levels == 256 and net.chance(0.7 if zero == "0" else 0.2):
        quantizer = _with_levels(quantizer, 255 if net.chance(0.93) else net.pick(ODD_LEVELS))
    net.say(f"w=[{quantizer.text}]", "in f16" * (half and form == "codes"))
    if half and form == "codes":
        return net.op(
            "Cast", apply(net, values, quantizer._replace(real=np.float16)), to=np.float32
        )
    return apply(net, values, quantizer)
