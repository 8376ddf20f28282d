"""Seeded Q/DQ networks with faults planted in them. ONNX Runtime calibrates and judges them.

Nothing here uses lpt. A network counts as sound under 8% and as damaged over 15%.
"""

from typing import NamedTuple

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

KINDS = ("clipping", "coarse", "zero-point", "outlier", "concat", "mask", "bias")
SOUND, DAMAGED, SAMPLES = 0.08, 0.15, 8


class Net:
    """A float network, in which each activation that `add` returns is to be quantized."""

    def __init__(self, rng, structural):
        self.rng, self.structural = rng, set(structural)
        self.nodes, self.constants, self.quantized = [], {}, ["x"]
        self.planted, self.decoys, self.biases = {}, {}, []
        self.parts = None

    def constant(self, values, dtype=np.float32):
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(values, dtype)
        return name

    def add(self, op, *inputs, quantized=True, **attrs):
        name = f"{op.lower()}{len(self.nodes)}"
        inputs = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(op, inputs, [name], name=f"n_{name}", **attrs))
        self.quantized += [name] if quantized else []
        return name

    def layer(self, x, wide, out, kernel=None, activation="Relu", gain=1, may_be_outlier=False):
        shape = (out, wide, kernel, kernel) if kernel else (out, wide)
        weights = self.rng.normal(0, gain * (2 / np.prod(shape[1:])) ** 0.5, shape)
        bias = self.rng.normal(0, 0.1 * gain, out)
        if x in self.planted and self.planted[x] == "outlier":
            weights[:, 0] /= self.outlier
        is_outlier = may_be_outlier and "outlier" in self.structural
        if is_outlier:
            self.structural.remove("outlier")
            self.outlier = self.rng.uniform(60, 300)
            weights[0] *= self.outlier
            bias[0] = self.outlier
            activation = "Relu"
        attrs = {"pads": [kernel // 2] * 4} if kernel else {"transB": 1}
        hides = activation in ("Relu", "Sigmoid") and not is_outlier and self.rng.random() < 0.25
        op = "Conv" if kernel else "Gemm"
        y = self.add(op, x, weights, bias, quantized=hides or activation is None, **attrs)
        self.biases.append(self.nodes[-1].input[2])
        if hides:  # A decoy clips much that the activation would have flattened anyway.
            self.decoys[y] = activation
        if activation == "Relu6":
            y = self.add("Clip", y, 0, 6)
        elif activation:
            y = self.add(activation, y)
        if is_outlier:
            self.planted[y] = "outlier"
        return y

    def reshape(self, x, *shape):
        return self.add("Reshape", x, self.constant(shape, np.int64), quantized=False)


def cnn(net, ends=True):
    rng, wide = net.rng, int(net.rng.choice([8, 12, 16]))
    net.shape = 1, 3, 12, 12
    x = net.layer(net.layer("x", 3, wide, 3, may_be_outlier=True), wide, wide, 1)
    for _ in range(rng.integers(1, 5)):
        block = rng.choice(["residual", "branches", "plain", "faint"])
        if block == "branches":
            branches = [net.layer(x, wide, wide // 2, kernel) for kernel in (1, 3)]
            x = net.add("Concat", *branches, axis=1)
        elif block == "plain":
            x = net.layer(x, wide, wide, 3, str(rng.choice(["Relu", "Relu6"])), 1.5)
        else:
            inner = net.layer(x, wide, wide, 3)
            inner = net.layer(inner, wide, wide, 3, None, 0.01 if block == "faint" else 0.5)
            net.decoys |= {inner: "faint"} if block == "faint" else {}
            x = net.add("Relu", net.add("Add", x, inner, quantized=False))
    x = net.add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    if ends:
        net.layer(net.reshape(x, 1, -1), wide * 36, 10, activation=None)
    return x, wide


def mlp(net):
    net.shape, wide = (1, 24), 48
    x = net.layer(net.layer("x", 24, wide, may_be_outlier=True), wide, wide)
    for _ in range(net.rng.integers(2, 6)):
        x = net.layer(x, wide, wide, activation=str(net.rng.choice(["Relu", "Tanh"])))
    net.layer(x, wide, 10, activation=None)


def attention(net):
    tokens, wide = net.shape = 12, 16
    x = "x"
    for _ in range(net.rng.integers(1, 4)):
        query, key, value = (net.layer(x, wide, wide, None, None, 0.7) for _ in range(3))
        scores = net.add("MatMul", query, net.add("Transpose", key, quantized=False))
        scores = net.add("Mul", scores, 0.35)
        is_masked = "mask" in net.structural
        mask = np.where(np.arange(tokens) < 9, 0, net.rng.choice([-1e4, -1e9, -3e38]))
        scores = net.add("Add", scores, mask, quantized=is_masked)
        if is_masked:
            net.structural.remove("mask")
            net.planted[scores] = "mask"
        mixed = net.add("MatMul", net.add("Softmax", scores), value)
        x = net.add("Add", x, net.layer(mixed, wide, wide, activation=None))
        inner = net.layer(x, wide, 2 * wide, may_be_outlier=True)
        x = net.add("Add", x, net.layer(inner, 2 * wide, wide, None, None, 0.7))
        x = net.add("LayerNormalization", x, np.ones(wide))


def detector(net):
    x, wide = cnn(net, ends=False)
    is_unlike = "concat" in net.structural
    boxes, scores = (net.layer(x, wide, count, 1, "Sigmoid", 0.5) for count in (4, 3))
    boxes = net.add("Mul", boxes, net.rng.uniform(150, 640) if is_unlike else 2)
    head = net.add("Concat", boxes, scores, axis=1)
    net.parts = slice(0, 4), slice(4, 7)
    if is_unlike:
        net.structural.remove("concat")
        net.planted[head] = "concat"


def run(model, samples, optimized=False):
    """Each output, over all samples."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.add_session_config_entry("session.x64quantprecision", "1")  # No 16-bit sums.
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options)
    results = [session.run(None, {"x": sample}) for sample in samples]
    return [np.stack(each) for each in zip(*results, strict=True)]


def _model(net, nodes, constants, outputs):
    graph = helper.make_graph(
        nodes,
        "net",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, net.shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()


def _grid(low, high, signed):
    low, high = min(low, 0), max(high, 0)
    scale = (high - low) / 255 or 1
    zero = round(-low / scale) - 128 * signed
    return scale, zero, zero


def _quantized(net, grids, signed, drops_relus, lost_bias=None):
    """The model with a pair on each tensor of `grids`, per-channel weights and i32 biases."""
    constants, nodes, real = dict(net.constants), [], {}

    def stored(name, values, dtype):
        constants[name] = np.asarray(values, dtype)
        return name

    def pair(name, source):
        scale, *zeros = grids[name]
        scale = stored(f"{name}_s", scale, "f4")
        zeros = [stored(f"{name}_z{at}", z, "i1" if signed else "u1") for at, z in enumerate(zeros)]
        codes, real[name] = f"{name}_codes", f"{name}_real"
        nodes.append(
            helper.make_node("QuantizeLinear", [source, scale, zeros[0]], [codes], f"q_{name}")
        )
        nodes.append(
            helper.make_node(
                "DequantizeLinear", [codes, scale, zeros[1]], [real[name]], f"dq_{name}"
            )
        )

    def dequantized(name, scale, dtype):
        scales = scale.reshape(-1, *[1] * (constants[name].ndim - 1))
        codes = np.rint(constants.pop(name).astype("f8") / scales).clip(-(2**31), 2**31 - 1)
        if name == lost_bias:
            codes[net.rng.integers(len(codes))] = 2**31 - 1
        inputs = [stored(f"{name}_q", codes, dtype), stored(f"{name}_s", scale, "f4")]
        inputs.append(stored(f"{name}_z", 0 * scale, dtype))
        nodes.append(helper.make_node("DequantizeLinear", inputs, [name], f"dq_{name}", axis=0))

    pair("x", "x")
    for node in net.nodes:
        name, inputs = node.output[0], [real.get(each, each) for each in node.input]
        if node.op_type in ("Conv", "Gemm"):
            weights = net.constants[inputs[1]]
            scale = np.abs(weights).reshape(len(weights), -1).max(1) / 127
            dequantized(inputs[1], scale, "i1")
            if node.input[0] in grids:
                dequantized(inputs[2], scale * grids[node.input[0]][0], "i4")
        if drops_relus and name in drops_relus and node.input[0] not in grids:
            pair(name, inputs[0])
            continue
        nodes.append(type(node).FromString(node.SerializeToString()))
        nodes[-1].input[:] = inputs
        if name in grids:
            pair(name, name)
    return _model(net, nodes, constants, [real.get(name, name)])


class Network(NamedTuple):
    model: bytes
    float_model: bytes
    samples: np.ndarray
    held_out: np.ndarray
    faults: dict
    """The kind, by the name of the node."""
    parts: tuple | None

    def error(self, model, samples, optimized=False):
        """Against the float model, at the worse head."""
        (found,), (right,) = run(model, samples, optimized), run(self.float_model, samples)
        pairs = [(found[:, :, p], right[:, :, p]) for p in self.parts or ()] or [(found, right)]
        return max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs)


def _spoilt(rng, kind, grid, low, high, signed):
    if kind != "zero-point":
        factor = rng.uniform(0.05, 0.3) if kind == "clipping" else rng.uniform(20, 100)
        return _grid(low * factor, high * factor, signed)
    scale, zero, _ = grid
    code = zero + 128 * signed
    if code and rng.random() < 0.4:
        wrong = int(rng.integers(1, 20) if code > 128 else rng.integers(235, 255)) - 128 * signed
        return scale, wrong, wrong
    return scale, zero, zero + int(rng.integers(30, 100)) * (1 if code < 128 else -1)


def _attempt(rng, kinds):
    builders = {"mask": [attention], "concat": [detector]}
    options = next((builders[k] for k in kinds if k in builders), [cnn, mlp, attention, detector])
    net = Net(rng, set(kinds) & {"outlier", "concat", "mask"})
    options[rng.integers(len(options))](net)
    data = rng.normal(size=(32 + 2 * SAMPLES, *net.shape)).astype("f4")
    tensors = run(_model(net, net.nodes, net.constants, net.quantized[1:]), data[:32])
    ranges = {
        name: (float(each.min()), float(each.max()))
        for name, each in zip(net.quantized, [data[:32], *tensors], strict=True)
    }
    for name, hidden_by in net.decoys.items():
        low, high = ranges[name]
        hidden = {"Relu": (low / 20, high), "Sigmoid": (max(low, -5), min(high, 5))}
        ranges[name] = hidden.get(hidden_by, (low * 100, high * 100))
    signed = bool(rng.random() < 0.3)
    grids = {name: _grid(*ends, signed) for name, ends in ranges.items()}
    pools = {n.input[0]: n.output[0] for n in net.nodes if n.op_type == "MaxPool"}
    grids |= {after: grids[before] for before, after in pools.items()}
    relus = {n.output[0] for n in net.nodes if n.op_type == "Relu"}
    relus |= {n.output[0] for n in net.nodes if n.op_type == "Clip" and ranges[n.output[0]][1] == 6}
    drops = relus if rng.random() < 0.5 else set()
    free = [n for n in grids if n not in {*net.planted, *net.decoys, *pools.values()}]
    spoilt, bias = {name: {name: grids[name]} for name in net.planted}, None
    faults = dict(net.planted)
    for kind in (each for each in kinds if each in ("clipping", "coarse", "zero-point")):
        name = free.pop(rng.integers(len(free)))
        grid = _spoilt(rng, kind, grids[name], *ranges[name], signed)
        spoilt[name], faults[name] = dict.fromkeys({name, pools.get(name, name)}, grid), kind
    if "bias" in kinds:
        bias = net.biases[0]
    last = net.nodes[-1].output[0]
    sound = {name: grid for name, grid in grids.items() if name not in net.planted}

    def with_faults(names, lost_bias=None):
        chosen = sound | {key: grid for name in names for key, grid in spoilt[name].items()}
        return _quantized(net, chosen, signed, drops & set(chosen), lost_bias)

    named = {f"q_{name}": kind for name, kind in faults.items()} | (
        {f"dq_{bias}": "bias"} if bias else {}
    )
    float_model = _model(net, net.nodes, net.constants, [last])
    samples, held_out = data[32:].reshape(2, SAMPLES, *net.shape)
    found = Network(with_faults(faults, bias), float_model, samples, held_out, named, net.parts)
    is_fair = found.error(with_faults([]), samples) < SOUND
    is_fair &= all(found.error(with_faults([name]), samples) > DAMAGED for name in faults)
    return found if is_fair and not net.structural else None


def network(seed, *kinds):
    """A network with one fault of each of these kinds, each of which alone damages it."""
    rng = np.random.default_rng(seed)
    while (found := _attempt(rng, kinds)) is None:
        pass
    return found
