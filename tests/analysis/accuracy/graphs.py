"""Small graphs in which one thing is wrong, or looks wrong."""

import json

import numpy as np

import lpt

WIDE = 16


def samples(count=4, scale=1):
    return {"x": scale * np.random.default_rng(0).normal(size=(count, 4, WIDE)).astype("f4")}


def node(name, op, *inputs, **attrs):
    return {"name": name, "op": op, "inputs": list(inputs), "attrs": attrs}


def quantizer(name, data, low, high):
    return node(name, "FakeQuantize", data, low, high, low, high, levels=256)


def pair(name, data, scale, zero=0, other_zero=None, type="u8"):
    zeros = ({"type": type, "shape": [], "values": [z]} for z in (zero, other_zero or zero))
    return [
        node(name, "QuantizeLinear", data, scale, next(zeros)),
        node(f"{name}/real", "DequantizeLinear", name, scale, next(zeros)),
    ]


def weights(seed=0):
    return np.random.default_rng(seed).normal(0, WIDE**-0.5, (WIDE, WIDE))


def layer(name, data, values=None):
    """A MatMul with i8 weights that have one scale."""
    values = weights() if values is None else values
    scale = np.abs(values).max() / 127
    codes = {"type": "i8", "shape": list(values.shape)}
    codes["values"] = np.rint(values / scale).astype(int).ravel().tolist()
    return [
        node(f"{name}/codes", "Convert", codes) | {"type": "f32"},
        node(f"{name}/weights", "Multiply", f"{name}/codes", scale),
        node(name, "MatMul", data, f"{name}/weights"),
    ]


def blocks(count=4, outlier=100, ends_in_layers=False):
    """Each block quantizes a tensor with one huge channel, which it takes away again."""
    peak, nodes, last = [outlier] + [0] * (WIDE - 1), [], "x"
    for at in range(count):
        name = f"block{at}"
        nodes.append(quantizer(f"{name}/in", last, -5.12, 5.08))
        nodes += layer(f"{name}/mix", f"{name}/in", np.linalg.qr(weights(at))[0])
        nodes.append(node(f"{name}/peak", "Add", f"{name}/mix", peak))
        nodes.append(quantizer(f"{name}/wide", f"{name}/peak", -1.28 * outlier, 1.27 * outlier))
        last = f"{name}/wide"
        if ends_in_layers:
            nodes += layer(f"{name}/drop", last, np.diag([0.0] + [1] * (WIDE - 1)))
        else:
            nodes.append(node(f"{name}/drop", "Subtract", last, peak))
        last = f"{name}/drop"
    return nodes


def written(path, nodes):
    parameter = {"name": "x", "op": "Parameter", "type": "f32", "shape": [4, WIDE]}
    path.write_text(json.dumps({"nodes": [parameter, *nodes]}), encoding="utf-8")
    return path


def rewriter(tmp_path, nodes):
    return lpt.Rewriter(lpt.load(written(tmp_path / "model.json", nodes)))
