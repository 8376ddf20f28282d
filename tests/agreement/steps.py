"""What may stand between a quantizer and a layer.

A step takes the net and a tensor, and returns its output, or None if it does not fit the tensor.
"""

from math import prod

import numpy as np

from tests.agreement.layers import layer
from tests.agreement.net import along, floats, ints, resized
from tests.agreement.quantizers import float_input, quantize

STEPS = {}
"""How often each step is tried."""
LARGEST = 6000
"""Steps that enlarge a tensor leave alone those with more elements."""


def step(weight):
    def register(function):
        STEPS[function] = weight
        return function

    return register


def random_step(net, x):
    while True:
        if y := net.pick(STEPS)(net, x):
            return y


def _pool(net, x, kind, **attrs):
    space = x.shape[2:]
    if not space or min(space) < 3:
        return None
    size, stride, pad = net.pick([(2, 2, 0), (2, 1, 0), (3, 1, 1), (3, 2, 1), (3, 1, 0)])
    span = size
    if kind == "MaxPool" and size == 2 and net.chance(0.12):
        attrs["dilations"], span = [2] * len(space), 3
    net.say(f"{kind}(k{size} s{stride} p{pad}{''.join(f' {k}={v}' for k, v in attrs.items())})")
    sizes = [(length + 2 * pad - span) // stride + 1 for length in space]
    window = {"kernel_shape": [size], "strides": [stride], "pads": [pad, pad]}
    attrs |= {key: values * len(space) for key, values in window.items()}
    return net.op(kind, x, shape=(*x.shape[:2], *sizes), **attrs)


@step(9)
def max_pool(net, x):
    return _pool(net, x, "MaxPool")


@step(6)
def average_pool(net, x):
    return _pool(net, x, "AveragePool", count_include_pad=net.pick([0, 1]))


@step(6)
def reduce(net, x):
    if x.rank < 3:
        return None
    kind = net.pick({"ReduceMax": 3, "ReduceMin": 2, "ReduceMean": 2, "ReduceSum": 1})
    space = list(range(2, x.rank))
    axes = net.pick([space, space, [x.rank - 1], [net.axis(x)]])
    keep = net.chance(0.7)
    net.say(f"{kind}({axes}{' dropped' * (not keep)})")
    shape = [1 if i in axes else size for i, size in enumerate(x.shape) if keep or i not in axes]
    reach = x.reach * (prod(x.shape[axis] for axis in axes) if kind == "ReduceSum" else 1)
    pooling = {"ReduceMean": "GlobalAveragePool", "ReduceMax": "GlobalMaxPool"}.get(kind)
    if pooling and not net.is_ir and keep and axes == space and net.chance(0.6):
        net.say("as", pooling)
        return net.op(pooling, x, shape=shape)
    return net.op(kind, x, ints(*axes), shape=shape, reach=reach, keepdims=int(keep))


@step(8)
def relu(net, x):
    net.say("Relu")
    return net.op("Relu", x)


@step(3)
def clip(net, x):
    low, high = net.pick([(0, 6), (0, x.reach * 0.7), (-x.reach / 2, x.reach / 2), (-99, 99)])
    net.say(f"Clip({low:.3g}, {high:.3g})")
    return net.op("Clip", x, floats(low), floats(high), reach=min(x.reach, high))


@step(2)
def prelu(net, x):
    if not net.is_ir and net.chance(0.5):
        net.say("LeakyRelu")
        return net.op("LeakyRelu", x, alpha=0.1)
    shape = net.pick([(1,), along(x.shape, [1])])
    net.say(f"PRelu{list(shape)}")
    return net.op("PRelu", x, net.uniform(0.05, 0.3, shape))


@step(4)
def without_rule(net, x):
    bounded = ["Tanh", "Sigmoid", "Softmax"]
    kind = net.pick([*bounded, "HardSwish", "Gelu", "Abs", "Elu", "Neg"])
    net.say(kind)
    return net.op(kind, x, reach=1 if kind in bounded else None)


@step(2)
def normalize(net, x):
    if x.shape[1] < 4 or prod(x.shape[2:]) < 4:
        return None
    kind = net.pick(["LpNormalization", "MeanVarianceNormalization"])
    axes = net.pick([list(range(1, x.rank)), list(range(2, x.rank))])
    if kind == "LpNormalization":
        net.say(kind)
        return net.op(kind, x, reach=1, axis=1)
    net.say(f"MVN({axes})")
    return net.op(kind, x, reach=3, axes=axes)


@step(1.5)
def batch_norm(net, x):
    net.say("BatchNorm")
    ranges = [(0.7, 1.3), (-0.2, 0.2), (-0.2, 0.2), (0.7, 1.3)]
    parameters = [net.uniform(low, high, x.shape[1]) for low, high in ranges]
    return net.op("BatchNormalization", x, *parameters, reach=x.reach * 1.3)


@step(8)
def arithmetic(net, x):
    kind = net.pick({"Mul": 5, "Add": 2, "Sub": 1, "Div": 1.5})
    shapes = [(), (), (1,), along(x.shape, []), along(x.shape, [1]), along(x.shape, [net.axis(x)])]
    shape = net.pick(shapes + [along(x.shape, [1])[1:], x.shape[-1:]] * net.chance(0.5))
    varying = shape if net.chance(0.8) else ()
    factors = net.uniform(0.5, 1.5, varying) * net.pick({1: 4, -1: 1})
    values = floats(np.broadcast_to(factors, shape))
    if net.chance(0.06):
        values = np.full(shape, kind in ("Mul", "Div"), np.float32)
    swapped = kind != "Div" and net.chance(0.15)
    constant = f"{values.flat[0]:.2g}{'…' * bool(np.ptp(values))}{list(shape) if shape else ''}"
    net.say(f"{kind}({constant}, ·)" if swapped else f"{kind}({constant})")
    largest = np.abs(values).max() if kind != "Div" else 1 / np.abs(values).min()
    reach = x.reach * largest if kind in ("Mul", "Div") else x.reach + largest
    return net.op(kind, *((values, x) if swapped else (x, values)), reach=reach)


def _reshape(net, x, shape):
    pattern = list(shape)
    if shape[0] == x.shape[0] and (net.dynamic or net.chance(0.3)):
        pattern[0] = net.pick([0, -1])
    if -1 not in pattern and net.chance(0.3):
        pattern[-1] = -1
    return net.op("Reshape", x, ints(*pattern), shape=shape)


@step(8)
def reshape(net, x):
    batch, channels, *space = x.shape
    area = prod(space)
    shapes = [(batch, channels * area), (batch, channels, area), (batch, channels, area, 1)]
    if space:
        shapes += [(batch, channels, *space[::-1]), (batch, channels * space[0], *space[1:])]
    if area % 2 == 0:
        shapes += [(batch, channels, 2, area // 2), (batch, channels * 2, area // 2, 1)]
    if channels % 2 == 0:
        shapes += [(batch, channels // 2, 2, area)]
    if not net.dynamic:
        shapes += [(batch * channels, area)]
    shape = net.pick(shapes)
    if not net.is_ir and shape == shapes[0] and net.chance(0.5):
        net.say("Flatten")
        return net.op("Flatten", x, shape=shape)
    net.say(f"Reshape{list(shape)}")
    return _reshape(net, x, shape)


@step(6)
def transpose(net, x):
    if x.rank < 3:
        return None
    last = x.rank - 1
    order = net.pick(
        [
            [*range(last - 1), last, last - 1],
            [0, *range(2, x.rank), 1],
            [0, *(1 + net.rng.permutation(last)).tolist()],
        ]
    )
    net.say(f"Transpose{order}")
    return net.op("Transpose", x, shape=[x.shape[axis] for axis in order], perm=order)


@step(3)
def squeeze(net, x):
    units = [axis for axis in range(1, x.rank) if x.shape[axis] == 1]
    if units and x.rank > 2:
        axis = net.pick(units)
        net.say(f"Squeeze({axis})")
        return net.op("Squeeze", x, ints(axis), shape=x.shape[:axis] + x.shape[axis + 1 :])
    if x.rank == 5:
        return None
    axis = net.pick(range(1, x.rank + 1))
    net.say(f"Unsqueeze({axis})")
    return net.op("Unsqueeze", x, ints(axis), shape=(*x.shape[:axis], 1, *x.shape[axis:]))


@step(6)
def pad(net, x):
    axes = list(range(2, x.rank)) if x.rank > 2 and net.chance(0.55) else [net.axis(x)]
    mode = net.pick({"constant": 6, "reflect": 2, "edge": 2})
    if any(x.shape[axis] < 2 for axis in axes):
        return None
    widths = [int(axis in axes) for axis in range(x.rank)]
    fill = net.pick({0: 8, 0.5: 1, 1: 1}) if mode == "constant" else 0
    net.say(f"Pad({axes} {mode}{f' {fill}' * bool(fill)})")
    operands = [floats(fill)] if fill or (mode == "constant" and net.chance(0.5)) else []
    shape = [size + 2 * width for size, width in zip(x.shape, widths, strict=True)]
    return net.op("Pad", x, ints(*widths, *widths), *operands, shape=shape, mode=mode)


@step(1.5)
def padded_pool(net, x):
    padded = pad(net, x)
    return padded and (average_pool(net, padded) or padded)


@step(4)
def resize(net, x):
    if x.rank != 4 or prod(x.shape) > LARGEST:
        return None
    mode = net.pick({"nearest": 7, "linear": 3})
    coordinates = net.pick({"asymmetric": 5, "half_pixel": 4, "align_corners": 1})
    net.say(f"Resize({mode} {coordinates})")
    shape = (*x.shape[:2], x.shape[2] * 2, x.shape[3] * 2)
    attrs = {"mode": mode, "coordinate_transformation_mode": coordinates}
    return net.op("Resize", x, None, floats([1, 1, 2, 2]), shape=shape, **attrs)


@step(3.5)
def blocks(net, x):
    if x.rank != 4:
        return None
    n, c, h, w = x.shape
    even = h % 2 == w % 2 == 0
    kind, fits, shape = net.pick(
        {
            ("DepthToSpace", c % 4 == 0, (n, c // 4, h * 2, w * 2)): 5,
            ("SpaceToDepth", even, (n, c * 4, h // 2, w // 2)): 2,
            ("SpaceToBatch", even and net.is_ir and not net.dynamic, (n * 4, c, h // 2, w // 2)): 3,
        }
    )
    if not fits:
        return None
    net.say(kind)
    y = net.op(kind, x, shape=shape, blocksize=2)
    if kind == "SpaceToBatch" and net.chance(0.5):
        net.say("BatchToSpace")
        return net.op("BatchToSpace", y, shape=x.shape, blocksize=2)
    return y


@step(2)
def shuffle_channels(net, x):
    batch, channels, *space = x.shape
    if x.rank != 4 or channels % 2 or channels < 4:
        return None
    if net.is_ir and net.chance(0.6):
        net.say("ShuffleChannels")
        return net.op("ShuffleChannels", x, group=2)
    net.say("shuffle by Reshape-Transpose-Reshape")
    split = _reshape(net, x, (batch, 2, channels // 2, *space))
    return _reshape(net, net.op("Transpose", split, perm=[0, 2, 1, 3, 4]), x.shape)


@step(5)
def slice_(net, x):
    axis = net.axis(x)
    size = x.shape[axis]
    if size < 3:
        return None
    start, stop, stride = net.pick([(0, size // 2 + 1, 1), (1, size, 1), (0, size, 2)])
    kind = "StridedSlice" if net.is_ir and net.chance(0.5) else "Slice"
    net.say(f"{kind}(axis {axis} {start}:{stop}:{stride})")
    shape = resized(x.shape, axis, len(range(start, stop, stride)))
    return net.op(kind, x, ints(start), ints(stop), ints(axis), ints(stride), shape=shape)


@step(3)
def gather(net, x):
    axis = net.axis(x)
    count = net.pick([4, 4, x.shape[axis], ()] if x.rank > 2 else [4])
    indices = np.asarray(net.rng.integers(0, x.shape[axis], count))
    net.say(f"Gather(axis {axis} {list(indices.shape)})")
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    return net.op("Gather", x, indices, shape=shape, axis=axis)


@step(1.5)
def repeat(net, x):
    if prod(x.shape) > LARGEST:
        return None
    units = [axis for axis in range(int(net.dynamic), x.rank) if x.shape[axis] == 1]
    kind, axis = ("Expand", net.pick(units)) if units else ("Tile", net.axis(x))
    net.say(f"{kind}({axis})")
    shape = resized(x.shape, axis, x.shape[axis] * 2)
    return net.op(kind, x, ints(*resized((1,) * x.rank, axis, 2)), shape=shape)


@step(4)
def split(net, x):
    axis = net.axis(x)
    if x.shape[axis] % 2 or x.shape[axis] < 4:
        return None
    half = x.shape[axis] // 2
    sizes = net.pick([(half, half), (half, half), (half - 1, half + 1)])
    parts = net.op("Split", x, ints(*sizes), outputs=2, axis=axis)
    parts = [
        part._replace(shape=resized(x.shape, axis, size))
        for part, size in zip(parts, sizes, strict=True)
    ]
    taken = net.pick([0, 1])
    net.say(f"Split(axis {axis} {list(sizes)}).{taken}")
    if net.chance(0.25):
        order = net.pick([1, -1])
        net.say("rejoined", "swapped" * (order < 0))
        return net.op("Concat", *parts[::order], shape=x.shape, axis=axis)
    net.outputs.append(parts[1 - taken])
    return parts[taken]


@step(5)
def requantize(net, x):
    return quantize(net, x, x.quantizer if net.chance(0.4) else None)


def _branch(net, x):
    """A second operand of the same shape."""
    source = net.pick({"input": 66, "float input": 7, "itself": 10, "Relu": 7, "fork": 10})
    net.say(source)
    if source == "itself":
        return x
    if source == "Relu":
        return net.op("Relu", x)
    if source == "fork":
        return quantize(net, net.op("Tanh", x, reach=1))
    other = float_input(net, x.shape, x.reach * float(net.uniform(0.5, 1.5)))
    if source == "float input":
        return other
    return quantize(net, other, x.quantizer if net.chance(0.5) else None)


@step(6)
def join(net, x):
    kind = net.pick({"Add": 6, "Mul": 3, "Sub": 0.5, "Max": 0.5})
    swapped = net.chance(0.4)
    net.say(f"{kind}({'first' if swapped else 'second'}:")
    other = _branch(net, x)
    net.say(")")
    reach = x.reach * other.reach if kind == "Mul" else x.reach + other.reach
    return net.op(kind, *((other, x) if swapped else (x, other)), reach=reach)


@step(11)
def concat(net, x):
    if prod(x.shape) > LARGEST:
        return None
    axis, swapped = net.axis(x), net.chance(0.3)
    net.say(f"Concat(axis {axis}{' reversed' * swapped}:")
    parts = [x, *(_branch(net, x) for _ in range(net.pick({1: 6, 2: 1})))]
    net.say(")")
    shape = resized(x.shape, axis, x.shape[axis] * len(parts))
    reach = max(part.reach for part in parts)
    axis -= x.rank * net.chance(0.15)
    return net.op("Concat", *parts[:: -1 if swapped else 1], shape=shape, reach=reach, axis=axis)


@step(8)
def share(net, x):
    """Give the tensor a second consumer, which leads to an output of its own."""
    consumer = net.pick({"output": 2, "step": 4, "layer": 4})
    net.say("shared(")
    y = random_step(net, x) if consumer == "step" else x
    if consumer == "layer" or (consumer == "step" and net.chance(0.3)):
        y = layer(net, y, f"side{len(net.ops)}")
    net.say("output" * (y is x), ")")
    net.outputs.append(y)
    return x
