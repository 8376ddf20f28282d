"""Writes a net as ONNX."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.agreement.net import Tensor

OPSET = 21


def _attribute(value):
    return helper.np_dtype_to_tensor_dtype(np.dtype(value)) if isinstance(value, type) else value


def save(net, path):
    constants = []

    def operand(x):
        if x is None or isinstance(x, Tensor):
            return x.name if x else ""
        constants.append(numpy_helper.from_array(x, f"c{len(constants)}"))
        return constants[-1].name

    nodes = [
        helper.make_node(
            op.kind,
            map(operand, op.inputs),
            [y.name for y in op.outputs],
            op.name,
            **{key: _attribute(value) for key, value in op.attrs.items()},
        )
        for op in net.ops
    ]
    inputs = [
        helper.make_tensor_value_info(
            name,
            helper.np_dtype_to_tensor_dtype(values.dtype),
            ["batch" if size < 0 else size for size in net.declared_shape(values.shape)],
        )
        for name, values in net.inputs.items()
    ]
    outputs = [
        helper.make_tensor_value_info(y.name, onnx.TensorProto.FLOAT, [None] * y.rank)
        for y in net.outputs
    ]
    graph = helper.make_graph(nodes, path.stem, inputs, outputs, constants)
    onnx.save(
        helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)]), path
    )
