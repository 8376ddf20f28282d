"""Small ONNX models, written as text."""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

from lpt.graph.types import TYPES


def build(inputs, body, outputs="y", opset=21, functions="", **weights):
    """`weights` are the initializers. Outputs have no stated type."""
    domains = '"com.microsoft": 1, "org.openvinotoolkit": 1, "local": 1'
    header = f'<ir_version: 10, opset_import: ["": {opset}, {domains}]>'
    model = onnx.parser.parse_model(f"{header} g ({inputs}) => () {{ {body} }} {functions}")
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs.split())
    for name, values in weights.items():
        array = np.asarray(values)
        array = array.astype("f4") if array.dtype == "f8" else array
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def ops(graph):
    return [node.op for node in graph if node.op not in ("Parameter", "Result")]


def random_inputs(graph, seed=0, length=3):
    """Integer inputs are 0 or 1, which suits token numbers and masks."""
    rng = np.random.default_rng(seed)
    inputs = {}
    for node in graph:
        if node.op == "Parameter":
            shape = [length if n < 0 else n for n in node.output.shape]
            _, dtype, limits = TYPES[node.output.type]
            low, high = limits if limits and dtype.itemsize == 1 else (0, 1)
            values = rng.integers(low, high + 1, shape) if limits else rng.normal(size=shape)
            inputs[node.name] = np.asarray(values, dtype)
    return inputs
