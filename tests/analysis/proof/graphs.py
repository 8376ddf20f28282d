"""Small graphs and wrong rules for the tests of the checks."""

import numpy as np

import lpt
from lpt.rules import rule, sink
from tests.graphs import constant, graph, node, parameter


def channels(*values):
    return constant(np.reshape(values, (1, -1, 1, 1)))


def dequantized(source, zero_point, scale, name="dq"):
    nodes = [node(f"{name}/real", "Convert", source, type="f32")]
    if zero_point is not None:
        nodes.append(node(f"{name}/centred", "Subtract", f"{name}/real", zero_point))
    return [*nodes, node(name, "Multiply", nodes[-1]["name"], scale)]


def after_codes(*nodes, shape=(1, 3, 4, 4), zero_point=None, scale=0.5, type="u8"):
    """`nodes` read `dq`, the dequantization of the input `q`."""
    return graph(parameter("q", shape, type), dequantized("q", zero_point, scale), *nodes)


def convolution(source, inputs, outputs=4, kernel=3, name="conv"):
    codes = np.random.default_rng(1).integers(-127, 128, (outputs, inputs, kernel, kernel))
    weights = dequantized(constant(codes, "i8"), None, 0.01, f"{name}/weights")
    pads = [kernel // 2] * 2
    layer = node(name, "Convolution", source, f"{name}/weights", pads_begin=pads, pads_end=pads)
    return [*weights, layer]


def max_pool(source="dq"):
    return node("pool", "MaxPool", source, kernel=[2, 2], strides=[2, 2])


def planted(at, rewrite):
    """A rule of one's own that has no conditions."""
    return rule("planted", at=at)(rewrite)


def blind_sink(at, **how):
    return planted(at, lambda match: sink(match, keeps_integers=False, **how))


def first_step(model, *rules, only=None):
    only = only or [each.name for each in rules] or None
    return lpt.Rewriter(model, "ideal", rules=rules, only=only).step()
