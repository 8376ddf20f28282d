"""Writes a net as IR with OpenVINO's own API, so that nothing here depends on our writer."""

import os

os.environ["CI"] = "true"  # OpenVINO sends telemetry without it.

import numpy as np
import openvino as ov
from openvino import opset1, opset4, opset14
from openvino import opset13 as ops

from tests.agreement.net import Tensor, ints
from tests.agreement.quantizers import TYPES

_TYPES = {np.dtype(dtype): getattr(ov.Type, name) for name, dtype in TYPES.items()}
_TYPES |= {np.dtype(np.float32): ov.Type.f32, np.dtype(np.int64): ov.Type.i64}
_TYPES |= {np.dtype(np.float16): ov.Type.f16}
_ROUNDING = ("floor", "ceil")


def _values(constant):
    return constant.get_node().get_data()


def _halves(pads):
    return pads[: len(pads) // 2], pads[len(pads) // 2 :]


def _convolution(x, w, group, strides, dilations, pads):
    make = ops.group_convolution if group > 1 else ops.convolution
    return make(x, w, strides, *_halves(pads), dilations)


def _transposed_convolution(x, w, group, strides, dilations, pads):
    make = ops.group_convolution_backprop_data if group > 1 else ops.convolution_backprop_data
    begin, end = _halves(pads)
    return make(x, w, strides, pads_begin=begin, pads_end=end, dilations=dilations)


def _max_pool(x, kernel_shape, strides, pads, dilations=None, ceil_mode=0):
    if not dilations and strides[0] == 1:  # Files have both versions.
        return opset1.max_pool(x, strides, *_halves(pads), kernel_shape)
    dilations = dilations or [1] * len(strides)
    return ops.max_pool(x, strides, dilations, *_halves(pads), kernel_shape, _ROUNDING[ceil_mode])


def _average_pool(x, kernel_shape, strides, pads, count_include_pad, ceil_mode=0):
    make = opset14.avg_pool if strides[0] == 1 else ops.avg_pool  # Files have both versions.
    return make(
        x, strides, *_halves(pads), kernel_shape, not count_include_pad, _ROUNDING[ceil_mode]
    )


def _resize(x, _, scales, mode, coordinate_transformation_mode):
    mode = {"linear": "linear_onnx"}.get(mode, mode)
    coordinates = {"coordinate_transformation_mode": coordinate_transformation_mode}
    return ops.interpolate(x, _values(scales)[2:], mode, "scales", axes=ints(2, 3), **coordinates)


def _strided_slice(x, start, stop, axis, stride):
    start, stop, axis, stride = (int(_values(value)[0]) for value in (start, stop, axis, stride))
    begin, end, mask = [0] * axis + [start], [0] * axis + [stop], [1] * axis + [0]
    return opset1.strided_slice(x, ints(*begin), ints(*end), ints(*[1] * axis, stride), mask, mask)


def _split(x, sizes, axis):
    if len(set(_values(sizes))) == 1:
        return ops.split(x, np.int64(axis), len(_values(sizes)))
    return ops.variadic_split(x, np.int64(axis), sizes)


def _reduction(make):
    return lambda x, axes, keepdims: make(x, axes, bool(keepdims))


def _batch_blocks(make):
    none = ints(0, 0, 0, 0)
    return lambda x, blocksize: make(x, ints(1, 1, blocksize, blocksize), none, none)


def _recurrent(kind):
    """The cell state starts as zeros, and so does a hidden state that is not given."""

    def make(x, w, r, _=None, __=None, state=None, *, hidden_size, direction, **attrs):
        batch, steps = (ops.gather(ops.shape_of(x), ints(axis), np.int64(0)) for axis in (0, 1))
        ways, rows, _ = w.shape
        zeros = ops.broadcast(np.float32(0), ops.concat([batch, ints(ways, hidden_size)], 0))
        states = [state or zeros, zeros][: 1 + (kind == "lstm")]
        bias = np.zeros((ways, rows + hidden_size * any(attrs.values())), np.float32)
        options = {key: bool(value) for key, value in attrs.items()}
        operands = x, *states, ops.broadcast(steps, batch), w, r, bias
        return getattr(ops, f"{kind}_sequence")(*operands, hidden_size, direction, **options)

    return make


BUILDERS = {
    "Abs": ops.absolute,
    "Add": ops.add,
    "Attention": lambda *operands, is_causal: ops.scaled_dot_product_attention(
        *operands, causal=bool(is_causal)
    ),
    "AveragePool": _average_pool,
    "BatchNormalization": lambda *operands: ops.batch_norm_inference(*operands, 1e-5),
    "BatchToSpace": _batch_blocks(ops.batch_to_space),
    "Cast": lambda x, to: ops.convert(x, _TYPES[np.dtype(to)]),
    "Clip": lambda x, low, high: ops.clamp(x, float(_values(low)), float(_values(high))),
    "Concat": lambda *parts, axis: ops.concat(list(parts), axis),
    "Conv": _convolution,
    "ConvTranspose": _transposed_convolution,
    "DepthToSpace": lambda x, blocksize: ops.depth_to_space(x, "blocks_first", blocksize),
    "Div": ops.divide,
    "Einsum": lambda *operands, equation: ops.einsum(list(operands), equation),
    "Elu": lambda x: ops.elu(x, 1.0),
    "Expand": lambda x, shape: ops.broadcast(x, shape, broadcast_spec="BIDIRECTIONAL"),
    "FakeQuantize": ops.fake_quantize,
    "Gather": lambda x, indices, axis: ops.gather(x, indices, np.int64(axis)),
    "Gelu": lambda x: ops.gelu(x, "erf"),
    "HardSwish": opset4.hswish,
    "LpNormalization": lambda x, axis: ops.normalize_l2(x, ints(axis), 1e-9, "add"),
    "MatMul": lambda a, b, transA, transB: ops.matmul(a, b, bool(transA), bool(transB)),
    "Max": ops.maximum,
    "MaxPool": _max_pool,
    "MeanVarianceNormalization": lambda x, axes: ops.mvn(x, ints(*axes), True, 1e-9, "inside_sqrt"),
    "Min": ops.minimum,
    "Mul": ops.multiply,
    "Neg": ops.negative,
    "PRelu": ops.prelu,
    "Pad": lambda x, pads, fill=None, *, mode: ops.pad(x, *_halves(_values(pads)), mode, fill),
    "ReduceMax": _reduction(ops.reduce_max),
    "ReduceMean": _reduction(ops.reduce_mean),
    "ReduceMin": _reduction(ops.reduce_min),
    "ReduceSum": _reduction(ops.reduce_sum),
    "Relu": ops.relu,
    "Reshape": lambda x, shape: ops.reshape(x, shape, True),
    "Resize": _resize,
    "ShuffleChannels": lambda x, group: ops.shuffle_channels(x, 1, group),
    "Sigmoid": ops.sigmoid,
    "Slice": lambda x, start, stop, axis, stride: ops.slice(x, start, stop, stride, axis),
    "Softmax": lambda x: ops.softmax(x, -1),
    "SpaceToBatch": _batch_blocks(ops.space_to_batch),
    "SpaceToDepth": lambda x, blocksize: ops.space_to_depth(x, "blocks_first", blocksize),
    "Split": _split,
    "Squeeze": ops.squeeze,
    "StridedSlice": _strided_slice,
    "Sub": ops.subtract,
    "Tanh": ops.tanh,
    "Tile": ops.tile,
    "Transpose": lambda x, perm: ops.transpose(x, ints(*perm)),
    "Unsqueeze": ops.unsqueeze,
    **{kind: _recurrent(kind.lower()) for kind in ("LSTM", "GRU", "RNN")},
}


def save(net, path):
    parameters = [
        ops.parameter(net.declared_shape(values.shape), _TYPES[values.dtype], name=name)
        for name, values in net.inputs.items()
    ]
    ports = {name: node.output(0) for name, node in zip(net.inputs, parameters, strict=True)}

    def operand(x):
        if x is None or isinstance(x, Tensor):
            return x and ports[x.name]
        values = x.astype(float if x.dtype.kind == "f" else int).ravel().tolist()
        return ov.op.Constant(_TYPES[x.dtype], ov.Shape(x.shape), values).output(0)

    for op in net.ops:
        node = BUILDERS[op.kind](*map(operand, op.inputs), **op.attrs)
        node.set_friendly_name(op.name)
        ports |= {y.name: node.output(index) for index, y in enumerate(op.outputs)}
    for name in [*net.inputs, *(y.name for y in net.outputs)]:
        ports[name].set_names({name})
    model = ov.Model([ports[y.name] for y in net.outputs], parameters, path.stem)
    ov.save_model(model, path, compress_to_fp16=net.is_compressed)
