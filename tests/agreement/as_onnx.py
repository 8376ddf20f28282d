"""Writes a net as ONNX."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.agreement.net import Tensor

_SINCE = {"HardSwish": 14, "LayerNormalization": 17, "Gelu": 20}
_AXES_ARE_INPUTS = 18


def _opset(net):
    """The one that the net asks for, or the first that has its operations and types."""
    needed = [net.opset, *(_SINCE.get(op.kind, 0) for op in net.ops)]
    for op in net.ops:
        if op.kind.endswith("uantizeLinear"):
            types = {x.dtype.name for x in op.inputs if isinstance(x, np.ndarray)}
            types |= {net.inputs[x.name].dtype.name for x in op.inputs[:1] if _is_input(net, x)}
            needed += [21 * any(name.endswith(("4", "16")) for name in types)]
    return max(needed)


def _is_input(net, x):
    return isinstance(x, Tensor) and x.name in net.inputs


def _attribute(value):
    return helper.np_dtype_to_tensor_dtype(np.dtype(value)) if isinstance(value, type) else value


def save(net, path):
    constants, opset = [], _opset(net)

    def operand(x):
        if x is None or isinstance(x, Tensor):
            return x.name if x else ""
        constants.append(numpy_helper.from_array(x, f"c{len(constants)}"))
        return constants[-1].name

    def node(op):
        inputs, attrs = op.inputs, {key: _attribute(value) for key, value in op.attrs.items()}
        if op.kind in ("ReduceMax", "ReduceMin", "ReduceMean") and opset < _AXES_ARE_INPUTS:
            inputs, attrs["axes"] = inputs[:1], inputs[1].tolist()
        outputs = [y.name for y in op.outputs]
        return helper.make_node(op.kind, map(operand, inputs), outputs, op.name, **attrs)

    nodes = [node(op) for op in net.ops]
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
        helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)]), path
    )
