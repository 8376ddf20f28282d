"""Expressions of ONNX's own operations: `pair(onnx.Relu(pair(data())))`.

Any node may have the attribute `opset`, which is the model's. Constants of one `name` are one.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from onnx import helper, numpy_helper

import lpt
from lpt.formats.onnx.tensors import type_code
from lpt.graph.types import limits
from tests.rules.notation import SHAPE, const, data, op


class _Operations:
    def __getattr__(self, operation):
        return getattr(op, f"onnx.{operation}")


onnx = _Operations()


def _parameters(scale, zero, type):
    zeros = [] if zero is None else [const(np.broadcast_to(zero, np.shape(scale)), type)]
    return [scale if isinstance(scale, dict) else const(scale), *zeros]


def q(x, scale=0.05, zero=128, type="u8", **attrs):
    return onnx.QuantizeLinear(x, *_parameters(scale, zero, type), **attrs)


def dq(codes=None, scale=0.05, zero=128, type="u8", shape=SHAPE, **attrs):
    """Of `codes`, or else of a new input."""
    return onnx.DequantizeLinear(
        codes or data(type, shape), *_parameters(scale, zero, type), **attrs
    )


def pair(x, scale=0.05, zero=128, type="u8", name=None, **attrs):
    return dq(q(x, scale, zero, type, name=name, **attrs), scale, zero, type, **attrs)


def codes(*shape, type="i8"):
    low, high = limits(type)
    return const(np.random.default_rng(shape).integers(max(low, -60), min(high, 60), shape), type)


def weights(*shape, scale=0.01, zero=0, type="i8", **attrs):
    return dq(codes(*shape, type=type), scale, zero, type, **attrs)


def _tensor(given, name):
    if not isinstance(given, dict):
        given = const(given, "i64" if np.asarray(given).dtype.kind == "i" else "f32")
    dtype = helper.tensor_dtype_to_np_dtype(type_code(given["type"]))
    return numpy_helper.from_array(np.reshape(given["values"], given["shape"]).astype(dtype), name)


def as_model(document):
    """The ONNX model of what `notation.Model` has made of such expressions."""
    inputs, nodes, constants, opset = [], [], {}, 17

    def name_of(given):
        if isinstance(given, str) or given is None:
            return given or ""
        if isinstance(given, dict) and "node" in given:
            return f"{given['node']}{given['port'] or ''}"
        name = (isinstance(given, dict) and given.get("name")) or f"c{len(constants)}"
        constants[name] = _tensor(given, name)
        return name

    for node in document["nodes"]:
        name, attrs = node["name"], dict(node.get("attrs", {}))
        opset = attrs.pop("opset", opset)
        if node["op"] == "Parameter":
            shape = [None if length < 0 else length for length in node["shape"]]
            inputs.append(helper.make_tensor_value_info(name, type_code(node["type"]), shape))
            continue
        kind, given = node["op"].removeprefix("onnx."), list(map(name_of, node["inputs"]))
        outputs = [name, f"{name}1"] if kind == "Split" else [name]
        nodes.append(helper.make_node(kind, given, outputs, name, **attrs))
    outputs = [
        helper.make_empty_tensor_value_info(name_of(e)) for e in document["outputs"].values()
    ]
    graph = helper.make_graph(nodes, "case", inputs, outputs, constants.values())
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)])


def as_graph(document):
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "case.onnx")
        path.write_bytes(as_model(document).SerializeToString())
        return lpt.load(path)
