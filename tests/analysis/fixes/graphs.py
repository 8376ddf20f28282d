"""One quantizer in each of the forms that files have it in, and layers behind it."""

import numpy as np

import lpt
from lpt.analysis.distances import relative_l2
from lpt.analysis.fixes import Fixer
from lpt.analysis.verdicts import verdicts
from tests.graphs import constant, node

VNNI = "avx512-vnni"
FORMS = ["FakeQuantize", "QuantizeLinear", "chain"]
CODES = {"u8": (0, 255), "i8": (-128, 127), "u16": (0, 65535), "i4": (-8, 7)}


def convert(name, data, type):
    return node(name, "Convert", data, type=type)


def along(values, axis, rank=4):
    return np.reshape(values, (-1,) + (1,) * (rank - 1 - axis)) if np.ndim(values) else values


def dequantized(form, name, codes, scale, zero=0, type="u8", axis=1, rank=4):
    zero = np.broadcast_to(zero, np.shape(scale))
    if form == "QuantizeLinear":
        constants = constant(scale, "f32"), constant(zero, type)
        return [node(name, "DequantizeLinear", codes, *constants, axis=axis)]
    scale, zero = (constant(along(each, axis, rank), "f32") for each in (scale, zero))
    return [
        convert(f"{name}.real", codes, "f32"),
        node(f"{name}.centred", "Subtract", f"{name}.real", zero),
        node(name, "Multiply", f"{name}.centred", scale),
    ]


def quantized(form, name, data, scale=0.02, zero=128, type="u8", axis=1, rank=4):
    first, last = CODES[type]
    levels, codes = last - first + 1, f"{name}.q"
    ends = [along((code - np.asarray(zero)) * scale, axis, rank) for code in (first, last)]
    bounds = [constant(end, "f32") for end in ends]
    if form == "FakeQuantize":
        return [node(name, "FakeQuantize", data, *bounds, *bounds, levels=levels)]
    if form == "QuantizeLinear":
        constants = constant(scale, "f32"), constant(np.broadcast_to(zero, np.shape(scale)), type)
        nodes = [node(codes, "QuantizeLinear", data, *constants, axis=axis)]
    else:
        quantizer = node(codes, "FakeQuantize", data, *bounds, first, last, levels=levels)
        nodes, codes = [quantizer, convert(f"{name}.codes", codes, type)], f"{name}.codes"
    return nodes + dequantized(form, name, codes, scale, zero, type, axis, rank)


def codes(shape, type="i8", low=-63, high=64):
    return constant(np.random.default_rng(0).integers(low, high, shape), type)


def layer(data, name="conv", op="Convolution", shape=(4, 4, 3, 3), **attrs):
    weights = dequantized("chain", f"{name}.w", codes(shape), 0.002, type="i8")
    return [*weights, node(name, op, data, f"{name}.w", **attrs)]


def fixed(graph, inputs=None, cpu=None, **options):
    return Fixer(lpt.Rewriter(graph, cpu=cpu), inputs, **options).fix_all()


def offer(graph, name="conv", inputs=None, cpu=None, **options):
    return Fixer(lpt.Rewriter(graph, cpu=cpu), inputs, **options).offer(name)


def all_int8(graph):
    return {each.verdict for each in verdicts(lpt.Rewriter(graph))} == {"int8"}


def noise(graph, reach=2):
    rng = np.random.default_rng(1)
    return {
        each.name: rng.uniform(-reach, reach, np.abs(each.output.shape)).astype("f4")
        for each in graph.parameters
    }


def error(before, after, inputs=None):
    old, new = (lpt.evaluate(each, inputs or noise(before)) for each in (before, after))
    assert list(old) == list(new)
    return max(relative_l2(new[name], old[name]) for name in old)
