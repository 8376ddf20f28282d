"""Seeded small graphs with the habits of real exporters, which `generator` would hardly draw."""

import numpy as np

from tests.agreement.generator import SUFFIXES, Case
from tests.agreement.layers import layer
from tests.agreement.net import Net, Tensor, along, floats, ints
from tests.agreement.quantizers import TYPES, Quantizer, apply, dequantize, float_input, pair_codes
from tests.agreement.steps import random_step

HABITS = {}
"""Each takes a net and gives its output, or `None` if it does not suit the net's format."""


def habit(weight):
    def register(function):
        HABITS[function] = weight
        return function

    return register


def case(seed, index):
    rng = np.random.default_rng([seed, index, 1])
    while True:
        net = Net(rng, list(SUFFIXES)[index % 2])
        net.opset = 21
        chosen = net.pick(HABITS)
        net.say(f"{chosen.__name__}:", "dynamic" * net.dynamic)
        if y := chosen(net):
            net.outputs.insert(0, y)
            return Case(f"{seed}-{index}-habit{SUFFIXES[net.format]}", net)


def cases(seed, count):
    return (case(seed, index) for index in range(count))


def _usual(net, x, form=None, kinds=("i8", "u8", "u8 128", "u8 any")):
    """A quantizer with one scale, as tools put on activations."""
    kind = net.pick(kinds)
    form = form or net.pick(["fq", "fq", "pair"] if net.is_ir else ["pair"])
    zero = {"u8 128": 128, "u8 any": 97}.get(kind, 0)
    reach = x.reach if isinstance(x, Tensor) else 1
    net.say(f"[{form} {kind}]")
    return apply(net, x, Quantizer(form, kind[:2], floats(reach / 127), floats(zero), 256, 0, ""))


def _mostly(net, x, **options):
    return _usual(net, x, **options) if net.chance(0.85) else net.say("[float]") or x


def _stored(net, shape, axis, form=None):
    """Symmetric 7-bit weights, with one scale or one for each output."""
    form = form or net.pick(["codes", "codes", "fq" if net.is_ir else "pair"])
    scale = net.uniform(0.004, 0.005, along(shape, [axis]) if net.chance(0.6) else ())
    net.say(f"w=[{form}{' per channel' * bool(scale.shape)}]")
    quantizer = Quantizer(form, "i8", scale, 0 * scale, 255 + (form != "fq"), False, "")
    return apply(net, net.uniform(-0.25, 0.25, shape), quantizer)


def _dense(net, x, w, name="target"):
    flags = {"transA": 0, "transB": 0} if net.is_ir else {}
    return net.op("MatMul", x, w, name=name, shape=(*x.shape[:-1], w.shape[-1]), **flags)


def _convolution(net, x, w, name="target", group=1):
    window = {"strides": [1, 1], "dilations": [1, 1], "pads": [w.shape[-1] // 2] * 4}
    shape = (x.shape[0], w.shape[0] * (w.shape[1] if len(w.shape) == 5 else 1), *x.shape[2:])
    return net.op("Conv", x, w, name=name, shape=shape, group=group, **window)


def _either_layer(net, x, weights, name="target"):
    """`weights` makes them for a shape and its axis of outputs."""
    if net.chance(0.6):
        net.say(f"{name}=Conv")
        return _convolution(net, x, weights((8, 8, *[net.pick([1, 3])] * 2), 0), name)
    net.say(f"{name}=MatMul")
    return _dense(net, x, weights((8, 8), 1), name)


def _image(net):
    return float_input(net, (1, 8, 8, 8))


@habit(3)
def half_precision(net):
    """A model is turned into f16, and its quantizers keep f32 between Casts."""

    def half(x):
        return net.op("Cast", x, to=np.float16)

    def full(x):
        return net.op("Cast", x, to=np.float32)

    x = _image(net)
    for name in ["before", "target"][net.chance(0.5) :]:
        x = half(_usual(net, x))
        between = net.pick(["", "", "Relu", "MaxPool"])
        net.say(between)
        if between:
            window = {"kernel_shape": [3, 3], "strides": [1, 1], "pads": [1] * 4}
            x = net.op(between, x, **window if between == "MaxPool" else {})
        x = _either_layer(net, x, lambda *form: half(_stored(net, *form)), name)
        x = full(net.op("Relu", x) if net.chance(0.5) else x)
    return x


@habit(2)
def clipped_codes(net):
    """Brevitas and PT2E narrow the range of codes with a Clip."""

    def clipped(codes, type):
        return net.op("Clip", codes, *(np.array(end, TYPES[type]) for end in (1, 127)))

    def weights(shape, axis):
        quantizer = Quantizer("pair", "i8", floats(0.004), floats(0), 256, False, "")
        values = net.uniform(-0.25, 0.25, shape)
        codes = net.op("QuantizeLinear", values, floats(0.004), np.array(0, np.int8))
        return dequantize(net, clipped(codes, "i8"), quantizer)

    if net.is_ir:
        return None
    x, on_weights = _image(net), net.chance(0.6)
    net.say("on weights" * on_weights)
    if on_weights:
        return _either_layer(net, _usual(net, x), weights)
    codes, restore = pair_codes(net, x)
    x = restore(clipped(codes, "u8" if "pair u8" in net.words[-1] else "i8"))
    return _either_layer(net, x, lambda *form: _stored(net, *form))


@habit(3)
def quantized_constants(net):
    """ONNX Runtime can quantize every constant by a pair: biases, positions and factors too."""
    x = float_input(net, (1, 6, 8))
    if net.chance(0.6):
        x = _dense(net, _usual(net, x, "pair"), _stored(net, (8, 8), 1, "pair"), "before")
    x = _usual(net, x, "pair")
    kind, shape = net.pick(["Add", "Add", "Mul"]), net.pick([(8,), (1, 6, 8), (), (6, 1)])
    constant = _usual(net, net.uniform(0.1, 1, shape), net.pick(["pair", "pair", "codes"]))
    operands = (x, constant)[:: net.pick([1, -1])]
    net.say(f"{kind}({list(shape)} {'first' if operands[0] is constant else 'second'})")
    y = net.op(kind, *operands, shape=x.shape, reach=x.reach + 1)
    return _dense(net, _usual(net, y, "pair"), _stored(net, (8, 8), 1, "pair"))


@habit(4)
def attention(net):
    def heads(name, is_quantized):
        x = float_input(net, (1, 6, 16))
        if net.chance(0.4):
            x = _dense(net, _usual(net, x), _stored(net, (16, 16), 1), name)
        is_early = net.chance(0.5)
        kinds = {"i8": 6, "u8 128": 2, "u8": 1, "u8 any": 1}
        x = _mostly(net, x, kinds=kinds) if is_quantized and is_early else x
        x = net.op("Reshape", x, ints(0, 6, 2, 8), shape=(1, 6, 2, 8))
        x = net.op("Transpose", x, perm=[0, 2, 1, 3], shape=(1, 2, 6, 8))
        net.say(f"{name} split")
        return _mostly(net, x, kinds=kinds) if is_quantized and not is_early else x

    net.opset = 23
    operands = [heads("q", True), heads("k", True), heads("v", net.chance(0.3))]
    mask = net.pick(["", "causal", "mask"])
    net.say(mask)
    operands += [float_input(net, (1, 1, 6, 6))] if mask == "mask" else []
    return net.op("Attention", *operands, name="target", is_causal=int(mask == "causal"))


@habit(3)
def einsum(net):
    equations = ["abc,cd->abd", "abc,dc->abd", "abc,cde->abde", "abcd,cde->abe"]
    equation = net.pick([*equations, "abcd,abed->abce", "abcd,aecd->acbe", "abcd,de->aebc"])
    lengths = dict(zip("abcde", (1, 3, 8, 4, 6), strict=True))
    terms = equation.replace("->", ",").split(",")
    first, second, shape = (tuple(lengths[label] for label in term) for term in terms)
    net.say(equation)
    x = _mostly(net, float_input(net, first))
    if "a" in terms[1]:
        other = _mostly(net, float_input(net, second), kinds={"i8": 4, "u8 any": 1})
    else:
        other = _stored(net, second, next(i for i, c in enumerate(terms[1]) if c in terms[2]))
    return net.op("Einsum", x, other, name="target", shape=shape, equation=equation)


@habit(5)
def recurrent(net):
    kind, gates = net.pick({("LSTM", 4): 5, ("GRU", 3): 4, ("RNN", 1): 1})
    ways, attrs = net.pick({1: 3, 2: 1}), {"hidden_size": 8}
    attrs["direction"] = "forward" if ways == 1 else "bidirectional"
    if kind == "GRU":
        attrs["linear_before_reset"] = int(net.chance(0.3))
    net.say(kind, *attrs.values())
    if net.dynamic and not net.is_ir:
        return None  # ONNX has the batch second.
    x = _mostly(net, float_input(net, (1, 5, 8) if net.is_ir else (5, 1, 8)))
    shape = (1, ways, 8) if net.is_ir else (ways, 1, 8)
    start = net.pick({"none": 4, "an input": 3, "a quantized constant": 2 * (not net.dynamic)})
    net.say(f"state: {start}")
    state = _mostly(net, float_input(net, shape, 1)) if start == "an input" else None
    if start == "a quantized constant":
        state = _stored(net, shape, 0)
    form = net.pick({"codes": 6, "fq" if net.is_ir else "pair": 3, "float": 1})
    shape = (ways, 8 * gates, 8)
    w, r = (
        net.uniform(-0.2, 0.2, shape) if form == "float" else _stored(net, shape, 1, form)
        for _ in range(2)
    )
    operands = [x, w, r] + [None, None, state] * bool(state)
    return net.op(kind, *operands, name="target", shape=(1, ways, 5, 8), **attrs)


@habit(2)
def pointwise_head(net):
    """A 1×1 convolution whose result is flattened or transposed, as in a detector."""
    x = float_input(net, (1, 8, *net.pick([(4, 4), (1, 1), (1, 4)])))
    if net.chance(0.3):
        net.say("transposed")
        x = net.op("Transpose", x, perm=[0, 1, 3, 2], shape=(1, 8, *x.shape[:1:-1]))
    x = _usual(net, x) if net.chance(0.4) else x
    if net.chance(0.6):
        w = _stored(net, (8, 8, 1, 1), 0)
    else:
        w = _usual(net, net.uniform(-0.4, 0.4, (8, 8, 1, 1)), "codes", ["u8 any"])
    y = _convolution(net, x, w)
    if net.chance(0.5):
        net.say("+bias")
        y = net.op("Add", y, net.uniform(-1, 1, (1, 8, 1, 1)))
    ending = net.pick(["Reshape", "Transpose", "Relu"])
    net.say(str(x.shape), ending)
    if ending == "Reshape":
        return net.op("Reshape", y, ints(0, 8, -1), shape=(1, 8, np.prod(x.shape[2:])))
    return net.op(ending, y, **{"perm": [0, 2, 3, 1]} if ending == "Transpose" else {})


@habit(2)
def channels_last(net):
    """TensorFlow's weights lie with their outputs last, and are transposed when dequantized."""
    x, is_depthwise = _usual(net, _image(net)), net.chance(0.5)
    net.say("depthwise" * is_depthwise)
    w = _stored(net, (3, 3, 1 if is_depthwise else 8, 8), 3)
    w = net.op("Transpose", w, perm=[3, 2, 0, 1], shape=(8, w.shape[2], 3, 3))
    if is_depthwise and net.is_ir:
        w = net.op("Reshape", w, ints(8, 1, 1, 3, 3), shape=(8, 1, 1, 3, 3))
    return _convolution(net, x, w, group=8 if is_depthwise else 1)


@habit(2)
def leftovers(net):
    """Nodes that reach no output, and a product of constants as LoRA leaves."""
    if net.is_ir:
        return None
    x = _usual(net, _image(net))
    net.say("unused:")
    layer(net, random_step(net, x), "unused")
    net.outputs.clear()
    if net.chance(0.5):
        return _either_layer(net, x, lambda *form: _stored(net, *form))
    merged = _dense(net, net.uniform(-0.5, 0.5, (8, 2)), net.uniform(-0.5, 0.5, (2, 8)), "merged")
    return _dense(net, x, _usual(net, merged, kinds=["i8"]))
