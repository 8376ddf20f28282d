"""Writing small graphs node by node, as the graph file has them."""

import numpy as np

import lpt
from lpt.formats import from_dict


def node(name, op, *inputs, type=None, **attrs):
    found = {"name": name, "op": op, "inputs": list(inputs), "attrs": attrs}
    return found | {"type": type} if type else found


def constant(values, type="f32", shape=None):
    array = np.asarray(values)
    return {"type": type, "shape": list(shape or array.shape), "values": array.ravel().tolist()}


def parameter(name="x", shape=(1, 4, 6, 6), type="f32"):
    return {"name": name, "op": "Parameter", "type": type, "shape": list(shape)}


def quantizer(name, data, low=0, high=2.55, levels=256):
    return node(name, "FakeQuantize", data, low, high, low, high, levels=levels)


def convolution(name, data, channels=4, low=-1.27, high=1.27):
    values = np.random.default_rng(0).uniform(-1, 1, (4, channels, 1, 1)).round(2)
    return [
        quantizer(f"{name}.w", values.tolist(), low, high, levels=255),
        node(name, "Convolution", data, f"{name}.w"),
    ]


def pool(name, data):
    return node(name, "MaxPool", data, kernel=[2, 2])


def document(*nodes, **info):
    flat = [each for part in nodes for each in (part if isinstance(part, list) else [part])]
    return {"nodes": flat, **info}


def graph(*nodes, **info):
    return from_dict(document(*nodes, **info))


def finished(model, target=None):
    """A rewriter at the end of its run. `model` is a graph or a path."""
    rewriter = lpt.Rewriter(model if isinstance(model, lpt.Graph) else lpt.load(model), target)
    rewriter.run()
    return rewriter


def two_branches():
    """Two pooled branches that meet in a Concat; then a convolution, an Add and another."""
    return document(
        parameter(),
        quantizer("left", "x"),
        quantizer("right", "x", high=1.27),
        pool("left.pool", "left"),
        pool("right.pool", "right"),
        node("join", "Concat", "left.pool", "right.pool", axis=1),
        convolution("conv1", "join", channels=8),
        quantizer("mid", "conv1", -12.8, 12.7),
        node("sum", "Add", "mid", "left.pool"),
        quantizer("last", "sum", 0, 25.5),
        convolution("conv2", "last"),
        outputs={"y": "conv2"},
    )


def relu_after_signed_codes():
    """`conv` stays float: it wants u8, which gives `fq` a zero point, which stops `relu`."""
    return document(
        parameter(),
        quantizer("fq", "x", -1.28, 1.27),
        node("relu", "Relu", "fq"),
        pool("pool", "relu"),
        convolution("conv", "pool"),
        node("relu.side", "Relu", "fq"),
        outputs={"y": "conv", "side": "relu.side"},
    )
