"""Random ONNX models in the forms that quantizers write, with the slips that decide verdicts."""

import random

import numpy as np
from onnx import TensorProto, helper, numpy_helper

TYPES = {"u8": np.uint8, "i8": np.int8, "u16": np.uint16, "i16": np.int16, "i32": np.int32}
OPSETS = (11, 13, 13, 14, 17, 17, 18, 19, 20, 21, 23)


class Builder:
    """Each step takes the name of a float tensor, and gives that of the next."""

    def __init__(self, seed):
        self.random, self.values = random.Random(seed), np.random.default_rng(seed)
        self.opset = self.pick(*OPSETS)
        self.usual_type = self.pick("u8", "u8", "i8")
        self.care = self.pick(1, 0.95, 0.85, 0.7)
        """How often it does what a careful quantizer would."""
        self.nodes, self.constants, self.inputs, self.outputs = [], [], [], []
        self.shapes, self.scales, self.parameters = {}, {}, {}
        self.is_dynamic = self.chance(0.3)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, share):
        return self.random.random() < share

    def slips(self, weight=1):
        return self.chance((1 - self.care) * weight)

    def constant(self, values, dtype=np.float32):
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def integers(self, *values):
        return self.constant(values, np.int64)

    def floats(self, *shape):
        return self.constant(self.values.normal(0, 0.3, shape))

    def add(self, op, *inputs, shape=None, **attrs):
        name = f"{op.lower().removesuffix('linear')}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attrs))
        self.shapes[name] = tuple(shape or self.shapes.get(inputs[0], ()))
        return name

    def input(self, shape):
        name = f"x{len(self.inputs)}"
        stated = ["batch", *shape[1:]] if self.is_dynamic else shape
        self.inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, stated))
        self.shapes[name] = tuple(shape)
        return name

    def pair(self, x, from_zero=False, like=None):
        kind = self.pick("u8", "i8") if self.slips(0.5) else self.usual_type
        if self.opset >= 21 and self.slips(0.3):
            kind = self.pick("u16", "i16")
        least, most = np.iinfo(TYPES[kind]).min, np.iinfo(TYPES[kind]).max
        zero = least if from_zero and not self.slips() else (least + most + 1) // 2
        zero += self.pick(0, 0, 5) if zero != least else 0
        scale = self.random.uniform(0.02, 0.06) * 255 / (most - least)
        shape, attrs = (1,) if self.slips(0.15) else (), {}
        if self.opset >= 13 and self.slips(0.1):
            shape, attrs = self.shapes[x][1:2], {"axis": 1}
        scales = scale * np.linspace(1, 1.5, int(np.prod(shape))).reshape(shape)
        parameters = [self.constant(scales), self.constant(np.full(shape, zero), TYPES[kind])]
        if kind == "u8" and zero == 0 and self.slips():
            parameters.pop()
        if like in self.parameters:
            parameters, attrs, scale = self.parameters[like], {}, self.scales[like]
        codes = self.add("QuantizeLinear", x, *parameters, **attrs)
        real = self.add("DequantizeLinear", codes, *parameters, **attrs)
        self.scales[real] = scale
        if not attrs:
            self.parameters[real] = parameters
        return real

    def maybe_pair(self, x, **options):
        return x if self.slips() else self.pair(x, **options)

    def weights(self, shape, axis):
        """Their name, and their scale if they are quantized."""
        if self.slips(0.7):
            return self.floats(*shape), None
        kind, attrs, length = self.pick("i8", "i8", "i8", "u8"), {}, ()
        if self.opset >= 13 and self.chance(0.5):
            axis = (axis + 1) % 2 if self.slips(0.2) else axis
            attrs, length = {"axis": axis - len(shape) * self.slips(0.5)}, (shape[axis],)
        scale = self.values.uniform(0.002, 0.006, length).astype(np.float32)
        middle = 128 if kind == "u8" else self.pick(0, 0, 0, 3)
        parameters = [self.constant(scale), self.constant(np.full(length, middle), TYPES[kind])]
        if self.chance(0.2):
            codes = self.add("QuantizeLinear", self.floats(*shape), *parameters, **attrs)
        else:
            codes = self.constant(self.values.integers(-60, 60, shape) + middle, TYPES[kind])
            parameters = parameters[: 1 if not middle and self.slips() else 2]
        return self.add("DequantizeLinear", codes, *parameters, **attrs), scale

    def matrix(self, rows, columns):
        if not self.slips(0.7):
            return self.weights((rows, columns), 1)
        weights, scale = self.weights((columns, rows), 0)
        if self.chance(0.3):
            return self.add("Reshape", weights, self.integers(rows, columns)), None
        return self.add("Transpose", weights, **self.pick({}, {"perm": (1, 0)})), scale

    def bias(self, x, scale, count):
        if self.chance(0.25):
            return []
        if scale is None or x not in self.scales or self.chance(0.35):
            return [self.floats(count)]
        scale = np.float32(self.scales[x]) * scale * (1.5 if self.slips(0.4) else 1)
        scale = scale if scale.size in (1, count) else scale.flat[0]
        kind = "i8" if self.slips(0.3) else "i32"
        parameters = [self.constant(scale), self.constant(np.zeros(scale.shape), TYPES[kind])]
        codes = self.constant(self.values.integers(-120, 120, count), TYPES[kind])
        attrs = {"axis": 0} if scale.ndim else {}
        return [self.add("DequantizeLinear", codes, *parameters[: self.pick(1, 2)], **attrs)]

    def finish(self, x):
        """What follows a layer, up to its quantizer."""
        shape = self.shapes[x]
        if self.slips(0.6):
            x = self.pick(self.batch_norm, self.shift, self.identity, self.mover)(x)
        activation = self.pick(None, None, "Relu", "Relu", "Clip")
        if activation:
            x = self.pair(x) if self.chance(0.2) else x
            bounds = [self.constant(0), self.constant(self.pick(6, 20))] * (activation == "Clip")
            x = self.add(activation, x, *bounds)
        if len(shape) == 4 and self.slips(0.5):
            x = self.mover(x)
        if self.slips(0.3):
            self.outputs.append(x)
        return self.maybe_pair(x, from_zero=bool(activation))

    def conv(self, x, count=None):
        batch, channels, height, width = self.shapes[x]
        count, size = count or self.pick(4, 6, 8), self.pick(1, 3)
        groups = channels if count == channels and self.chance(0.3) else 1
        source, pads = x, (size // 2,) * 4
        if size == 3 and self.chance(0.15):
            x, pads = self.add("Pad", x, self.integers(0, 0, 1, 1, 0, 0, 1, 1)), (0,) * 4
        weights, scale = self.weights((count, channels // groups, size, size), 0)
        bias, shape = self.bias(source, scale, count), (batch, count, height, width)
        return self.finish(
            self.add("Conv", x, weights, *bias, shape=shape, group=groups, pads=pads)
        )

    def deconvolution(self, x):
        weights, scale = self.weights((self.shapes[x][1],) * 2 + (1, 1), 1)
        bias = self.bias(x, scale, self.shapes[x][1])
        return self.finish(self.add("ConvTranspose", x, weights, *bias))

    def mat_mul(self, x, count=None):
        *rows, depth = self.shapes[x]
        count = count or self.pick(4, 6, 8)
        weights, scale = self.matrix(depth, count)
        y = self.add("MatMul", x, weights, shape=(*rows, count))
        if bias := self.bias(x, scale, count):
            y = self.pair(y) if self.chance(0.4) else y
            y = self.add("Add", *[y, *bias][:: self.pick(1, -1)], shape=self.shapes[y])
        return self.finish(y)

    def gemm(self, x, count=None):
        (rows, depth), count, attrs = self.shapes[x], count or self.pick(4, 6, 8), {}
        if self.chance(0.5):
            (weights, scale), attrs = self.weights((count, depth), 0), {"transB": 1}
        else:
            weights, scale = self.matrix(depth, count)
        if self.slips(0.5):
            attrs[self.pick("alpha", "beta")] = 0.5
        bias = self.bias(x, scale, count)
        return self.finish(self.add("Gemm", x, weights, *bias, shape=(rows, count), **attrs))

    def layer(self, x, count=None):
        layers = {4: [self.conv], 3: [self.mat_mul], 2: [self.mat_mul, self.gemm]}
        return self.pick(*layers[len(self.shapes[x])])(x, count)

    def attention(self, x):
        query, key, value = (self.mat_mul(x, 4) for _ in range(3))
        if not self.shapes[query] == self.shapes[key] == self.shapes[value]:
            self.outputs += [key, value]
            return query
        batch, length, depth = self.shapes[key]
        key = self.add("Transpose", key, shape=(batch, depth, length), perm=(0, 2, 1))
        key = self.pair(key) if self.chance(0.5) else key
        scores = self.add("MatMul", query, key, shape=(batch, length, length))
        scores = self.pair(scores) if self.chance(0.5) else scores
        if self.chance(0.5):
            scores = self.maybe_pair(self.add("Mul", scores, self.constant(0.5)))
        shares = self.maybe_pair(self.add("Softmax", scores, axis=-1), from_zero=True)
        return self.finish(self.add("MatMul", shares, value, shape=self.shapes[value]))

    def branches(self, x):
        channels = 1 if len(self.shapes[x]) == 4 else -1
        first = self.layer(x, self.shapes[x][channels])
        second = self.layer(x, self.shapes[x][channels]) if self.chance(0.4) else x
        if self.shapes[first] != self.shapes[second]:
            self.outputs.append(first)
            return second
        shape = list(self.shapes[first])
        if self.chance(0.3):
            shape[channels] *= 2
            return self.maybe_pair(self.add("Concat", first, second, shape=shape, axis=channels))
        return self.maybe_pair(self.add(self.pick("Add", "Add", "Mul"), first, second))

    def reshape(self, x, *shape):
        return self.add("Reshape", x, self.integers(-1, *shape[1:]), shape=shape)

    def mover(self, x):
        shape, kind = self.shapes[x], self.pick("pool", "transpose", "reshape", "slice", "squeeze")
        if kind == "pool" and len(shape) == 4:
            return self.add("MaxPool", x, kernel_shape=(3, 3), pads=(1,) * 4)
        if kind == "transpose" and len(shape) > 2:
            order = [0, *self.random.sample(range(1, len(shape)), len(shape) - 1)]
            return self.add("Transpose", x, shape=[shape[axis] for axis in order], perm=order)
        if kind == "slice" and shape[-1] > 2:
            bounds = self.integers(1), self.integers(99), self.integers(-1)
            return self.add("Slice", x, *bounds, shape=(*shape[:-1], shape[-1] - 1))
        if kind == "squeeze" and self.opset >= 13:
            return self.add("Squeeze", self.add("Unsqueeze", x, self.integers(1)), self.integers(1))
        return self.reshape(x, shape[0], *shape[:0:-1])

    def moved(self, x):
        y = self.mover(x)
        return self.pair(y, like=x if self.chance(0.7) else None) if self.chance(0.5) else y

    def flattened(self, x):
        batch, channels, *rest = self.shapes[x]
        shape = batch, channels * int(np.prod(rest))
        if len(rest) == 2 and self.chance(0.4):
            y = self.reshape(x, batch, channels, int(np.prod(rest)))
        elif len(rest) == 2 and self.chance(0.4):
            y = self.maybe_pair(self.add("GlobalAveragePool", x, shape=(batch, channels, 1, 1)))
            y = self.add("Flatten", y, shape=(batch, channels))
        else:
            y = self.add("Flatten", x, shape=shape) if self.chance(0.5) else self.reshape(x, *shape)
        return self.pair(y, like=x) if self.chance(0.6) else y

    def sandwich(self, x):
        """An operation between two Transposes that undo each other."""
        order = (0, *range(len(self.shapes[x]) - 1, 0, -1))
        y = self.add("Transpose", x, shape=[self.shapes[x][axis] for axis in order], perm=order)
        y = self.pair(y, like=x) if self.chance(0.5) else y
        y = self.pick(self.pointwise, self.identity)(y)
        y = self.add("Transpose", y, shape=self.shapes[x], perm=order)
        return self.pair(y) if self.chance(0.5) else y

    def pointwise(self, x):
        op = self.pick("Sigmoid", "Tanh", "LeakyRelu", "Relu", "gate", "Softmax")
        if op == "gate":
            return self.maybe_pair(self.add("Mul", x, self.maybe_pair(self.add("Sigmoid", x))))
        return self.maybe_pair(self.add(op, x))

    def identity(self, x):
        op, *more = self.pick(["Identity"], ["Dropout"], ["Cast"], ["Mul", 1], ["Add", 0])
        attrs = {"to": TensorProto.FLOAT} if op == "Cast" else {}
        return self.add(op, x, *map(self.constant, more), **attrs)

    def batch_norm(self, x):
        count = self.shapes[x][1]
        gain, variance = (self.constant(self.values.uniform(0.5, 1.5, count)) for _ in range(2))
        return self.add(
            "BatchNormalization", x, gain, self.floats(count), self.floats(count), variance
        )

    def shift(self, x):
        _, count, *rest = self.shapes[x]
        return self.add(self.pick("Add", "Mul"), x, self.floats(count, *[1] * len(rest)))

    def requantized(self, x):
        return self.pair(x, like=x if self.chance(0.4) else None)

    def tapped(self, x):
        self.outputs.append(x)
        return x

    def step(self, x):
        rank = len(self.shapes[x])
        steps = [self.layer] * 8 + [self.branches, self.moved] * 3 + [self.pointwise]
        steps += [self.pick(self.requantized, self.identity, self.tapped, self.sandwich)] * 2
        steps += {4: [self.flattened, self.pick(self.deconvolution, self.conv)]}.get(rank, [])
        steps += [self.attention, self.flattened] * (rank == 3)
        return self.pick(*steps)(x)

    def model(self):
        x = self.maybe_pair(self.input(self.pick((2, 4, 4, 4), (2, 4, 4, 4), (2, 4, 6), (2, 6))))
        for _ in range(self.random.randint(1, 5)):
            x = self.step(x)
        outputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in dict.fromkeys([self.layer(x), *self.outputs])
        ]
        graph = helper.make_graph(self.nodes, "random", self.inputs, outputs, self.constants)
        return helper.make_model(
            graph, ir_version=10, opset_imports=[helper.make_opsetid("", self.opset)]
        )


def generate(seed, index):
    return Builder(seed * 1_000_000 + index).model()
