"""Steps that exporters and quantization tools leave behind, and rare forms of the usual ones."""

from math import prod

import numpy as np

from tests.agreement.net import along, floats, ints, resized
from tests.agreement.quantizers import apply, constant_quantizer, pair_codes
from tests.agreement.steps import LARGEST, arithmetic, reshape, step, transpose


@step(3)
def no_op(net, x):
    kinds = ["Cast", "Transpose", "Reshape", "Pad", "Concat", "Slice", "Expand", "Gather"]
    kind = net.pick(kinds + ([] if net.is_ir else ["Identity", "Identity", "Dropout", "Sum"]))
    net.say(f"no-op {kind}")
    axis = net.axis(x)
    operands, attrs = {
        "Cast": ([], {"to": np.float32}),
        "Transpose": ([], {"perm": list(range(x.rank))}),
        "Reshape": ([ints(0, *x.shape[1:])], {}),
        "Pad": ([ints(*[0] * 2 * x.rank)], {"mode": "constant"}),
        "Concat": ([], {"axis": axis}),
        "Slice": ([ints(0), ints(x.shape[axis]), ints(axis), ints(1)], {}),
        "Expand": ([ints(*[1] * x.rank)], {}),
        "Gather": ([np.arange(x.shape[axis])], {"axis": axis}),
    }.get(kind, ([], {}))
    return net.op(kind, x, *operands, **attrs)


@step(0.7)
def through_half_precision(net, x):
    net.say("f16 and back")
    return net.op("Cast", net.op("Cast", x, to=np.float16), to=np.float32)


@step(4)
def twice(net, x):
    """Runtimes merge such neighbours before they look at quantizers."""
    one = net.pick([arithmetic, arithmetic, reshape, transpose])
    y = one(net, x)
    return y and (one(net, y) or y)


@step(1.5)
def pixel_shuffle(net, x):
    if x.rank != 4 or x.shape[1] % 4:
        return None
    n, c, h, w = x.shape
    split, order = net.pick(
        [((c // 4, 2, 2), (0, 1, 4, 2, 5, 3)), ((2, 2, c // 4), (0, 3, 4, 1, 5, 2))]
    )
    net.say(f"pixel shuffle{list(split)}")
    y = net.op("Reshape", x, ints(0, *split, h, w), shape=(n, *split, h, w))
    y = net.op("Transpose", y, perm=list(order), shape=[y.shape[axis] for axis in order])
    return net.op("Reshape", y, ints(0, c // 4, h * 2, w * 2), shape=(n, c // 4, h * 2, w * 2))


@step(2.5)
def with_quantized_constant(net, x):
    kind = net.pick({"Add": 3, "Mul": 3, "Concat": 1})
    axis = net.axis(x)
    if kind == "Concat" and net.dynamic:
        return None
    shape = x.shape if kind == "Concat" else net.pick([along(x.shape, [1]), (x.shape[-1],)])
    values = net.uniform(0.3, 1, shape)
    quantizer = constant_quantizer(net, shape)
    net.say(f"{kind}({list(shape)} [{quantizer.text}])")
    constant = apply(net, values, quantizer)
    if kind == "Concat":
        shape = resized(x.shape, axis, x.shape[axis] * 2)
        return net.op(kind, x, constant, shape=shape, axis=axis, reach=max(x.reach, 1))
    return net.op(kind, x, constant, reach=x.reach + (kind == "Add"))


@step(1.5)
def limit(net, x):
    kinds = net.pick([["Max"], ["Min"], ["Max", "Min"]])
    net.say(*(f"{kind}(constant)" for kind in kinds))
    for kind in kinds:
        x = net.op(kind, x, floats(0 if kind == "Max" else x.reach * 0.8))
    return x


@step(2)
def uneven_pad(net, x):
    axis = net.axis(x)
    if x.shape[axis] < 3:
        return None
    before, after = net.pick([(0, 1), (2, 0), (-1, 0), (-1, 1), (-1, -1)])
    axes = [axis] if axis < 2 or net.chance(0.5) else range(2, x.rank)
    if min(x.shape[each] for each in axes) < 3:
        return None
    net.say(f"Pad({list(axes)} by {before}, {after})")
    pads = [end * (each in axes) for end in (before, after) for each in range(x.rank)]
    shape = [size + (before + after) * (each in axes) for each, size in enumerate(x.shape)]
    return net.op("Pad", x, ints(*pads), floats(0), shape=shape, mode="constant")


@step(1.5)
def rounded_up_pool(net, x):
    space = x.shape[2:]
    if not space or min(space) < 4:
        return None
    kind = net.pick(["MaxPool", "AveragePool"])
    net.say(f"{kind}(k3 s2 ceil)")
    attrs = {"kernel_shape": [3], "strides": [2], "pads": [0, 0]}
    attrs = {key: values * len(space) for key, values in attrs.items()} | {"ceil_mode": 1}
    attrs |= {"count_include_pad": 0} if kind == "AveragePool" else {}
    return net.op(kind, x, shape=(*x.shape[:2], *(length // 2 for length in space)), **attrs)


@step(1)
def reverse(net, x):
    axis = net.axis(x)
    net.say(f"Slice(axis {axis} reversed)")
    return net.op("Slice", x, ints(-1), ints(-(2**31)), ints(axis), ints(-1))


@step(1.5)
def mix_batch(net, x):
    if net.dynamic or prod(x.shape) > LARGEST:
        return None
    if net.chance(0.5):
        net.say("Concat(axis 0: itself)")
        return net.op("Concat", x, x, shape=resized(x.shape, 0, x.shape[0] * 2), axis=0)
    order = [1, 0, *range(2, x.rank)]
    net.say(f"Transpose{order}")
    return net.op("Transpose", x, shape=[x.shape[axis] for axis in order], perm=order)


@step(1.5)
def normalize_in_onnx(net, x):
    if net.is_ir or x.rank < 3 or x.shape[-1] < 3:
        return None
    kind = net.pick(["LayerNormalization", "InstanceNormalization"])
    net.say(kind)
    length = x.shape[-1 if kind == "LayerNormalization" else 1]
    return net.op(kind, x, net.uniform(0.7, 1.3, length), net.uniform(-0.2, 0.2, length), reach=3)


@step(1.5)
def gate(net, x):
    net.say("x·Sigmoid(x)")
    return net.op("Mul", x, net.op("Sigmoid", x))


@step(3)
def on_codes(net, x):
    """Quantize, do something to the codes themselves, and dequantize once or twice."""
    codes, dequantize = pair_codes(net, x)
    net.say("{")
    moved = net.pick([lambda net, x: x, reshape, transpose])(net, codes) or codes
    net.say("}")
    if net.chance(0.4):
        net.say("dequantized twice")
        net.outputs.append(net.op("Relu", dequantize(moved)))
    return dequantize(moved)
