"""OpenVINO's FakeQuantize and FakeConvert, and ONNX's QuantizeLinear and its kin."""

from __future__ import annotations

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Node, Shape
from lpt.graph.types import FLOATS, TYPES, cast, format_shape, size
from lpt.ops.arithmetic import AUTO_BROADCAST
from lpt.ops.definition import Arrays, Attr, Attrs, Inferred, Inputs, choice, define
from lpt.ops.inference import (
    agree,
    along,
    as_floats,
    axis_in,
    broadcast_all,
    float_type,
    with_length,
)
from lpt.ops.narrow_floats import round_to_float


def fake_quantize(
    x: Array, in_low: Array, in_high: Array, out_low: Array, out_high: Array, levels: int
) -> Array:
    """FakeQuantize on float arrays. Ties go to even."""
    steps = float(levels - 1)
    y = np.empty(np.broadcast(x, in_low, in_high, out_low, out_high).shape, x.dtype)
    # An empty input interval divides by zero, but only in elements that are overwritten below.
    with np.errstate(all="ignore"):
        np.subtract(x, in_low, out=y)
        y /= in_high - in_low
        y *= steps
        np.rint(y, out=y)
        y *= (out_high - out_low) / steps
        y += out_low
    for end, beyond in (
        (out_high, x > np.maximum(in_low, in_high)),
        (out_low, x <= np.minimum(in_low, in_high)),
    ):
        # A masked copy is quick only if few elements need it, and a Relu's zeros do not.
        np.copyto(y, end, where=beyond & (y != end))
    return y


def _infer_fake_quantize(inputs: Inputs, attrs: Attrs) -> Inferred:
    if attrs["levels"] < 2:
        raise ModelError(f"needs 2 levels or more, not {attrs['levels']}")
    return _infer_rounded(inputs, attrs)


def _infer_rounded(inputs: Inputs, attrs: Attrs) -> Inferred:
    return [(float_type(inputs[0]), broadcast_all(inputs))]


def _fake_quantize(node: Node, arrays: Arrays) -> list[Array]:
    x, in_low, in_high, out_low, out_high = as_floats(arrays, node.output.type)
    return [fake_quantize(x, in_low, in_high, out_low, out_high, node.attrs["levels"])]


define(
    "FakeQuantize",
    5,
    _infer_fake_quantize,
    _fake_quantize,
    {"levels": Attr("int", required=True), **AUTO_BROADCAST},
    traits={"elementwise", "quantizes"},
    roles=("data", "input low", "input high", "output low", "output high"),
)


def spread(parameter: Array, shape: tuple[int, ...], attrs: Attrs) -> Array:
    """A scale or zero point of QuantizeLinear or DequantizeLinear, shaped so that it broadcasts
    against data of `shape`. A blocked one is repeated, and needs the length of its axis.
    """
    if parameter.size == 1:
        return parameter.reshape(())
    axis = axis_in(attrs["axis"], len(shape))
    if not attrs["block_size"]:
        return along(parameter, axis, len(shape))
    blocks: Array = np.arange(shape[axis]) // attrs["block_size"]
    return parameter.take(blocks, axis)


def _check_parameter(what: str, shape: tuple[int, ...], data: Shape, attrs: Attrs) -> None:
    if data is None:
        return
    axis, block = axis_in(attrs["axis"], len(data)), attrs["block_size"]
    if block < 0:
        raise ModelError(f"block_size is negative: {block}")
    if block:
        blocks = DYNAMIC if data[axis] == DYNAMIC else -(-data[axis] // block)
        wanted = with_length(data, axis, blocks)
    else:
        wanted = (data[axis],)
    if len(shape) != len(wanted):
        raise ModelError(
            f"the {what} needs shape {format_shape(wanted)}, not {format_shape(shape)}"
        )
    for length, needed in zip(shape, wanted, strict=True):
        agree(length, needed, f"the lengths of the {what} and of the data along axis {axis}")


def _linear_shape(inputs: Inputs, attrs: Attrs) -> Shape:
    data, counts = inputs[0].shape, []
    for what, tensor in zip(("scale", "zero point"), inputs[1:], strict=False):
        if tensor.shape and (count := size(tensor.shape)) not in (1, None):
            _check_parameter(what, tensor.shape, data, attrs)
            counts.append(count)
    if len(set(counts)) > 1:
        raise ModelError(f"it has {counts[0]} scales, but {counts[1]} zero points")
    return data


def _infer_quantize(inputs: Inputs, attrs: Attrs) -> Inferred:
    return [(inputs[2].type if len(inputs) > 2 else "u8", _linear_shape(inputs, attrs))]


def _quantize(node: Node, arrays: Arrays) -> list[Array]:
    x = arrays[0]
    scale, *zero = (spread(array, x.shape, node.attrs) for array in arrays[1:])
    # The division has the scale's precision, which decides the ties.
    (y,) = as_floats([np.asarray(x.astype(scale.dtype, copy=False) / scale)])
    if node.output.type in FLOATS:
        return [round_to_float(y + zero[0] if zero else y, node.output.type, saturate=True)]
    np.rint(y, out=y)
    if zero and zero[0].any():
        y += zero[0].astype(y.dtype)
    return [cast(y, node.output.type, is_scratch=True) if node.output.type in TYPES else y]


def _dequantize(node: Node, arrays: Arrays) -> list[Array]:
    x = arrays[0]
    scale, *zero = (spread(array, x.shape, node.attrs) for array in arrays[1:])
    y = x.astype(np.result_type("f4", x, *zero) if zero else np.result_type("f4", scale))
    if zero and zero[0].any():
        y -= zero[0].astype(y.dtype)
    y = y.astype(np.result_type("f4", scale), copy=False)
    y *= scale
    return [y]


def _quantize_dynamically(node: Node, arrays: Arrays) -> list[Array]:
    x = arrays[0].astype(np.float32, copy=False)
    low, high = x.min(initial=0), x.max(initial=0)
    scale = (high - low) / 255 or np.float32(1)
    zero = np.rint(np.clip(-low / scale, 0, 255))
    return [np.rint(x / scale) + zero, np.asarray(scale), np.asarray(zero)]


_LINEAR = {"axis": Attr("int", 1), "block_size": Attr("int", 0)}
define(
    "QuantizeLinear",
    (2, 3),
    _infer_quantize,
    _quantize,
    _LINEAR,
    version=None,
    traits={"quantizes"},
    roles=("data", "scale", "zero point"),
)
define(
    "DequantizeLinear",
    (2, 3),
    lambda inputs, attrs: [(float_type(inputs[1]), _linear_shape(inputs, attrs))],
    _dequantize,
    _LINEAR,
    version=None,
    traits={"quantizes"},
    roles=("codes", "scale", "zero point"),
)
define(
    "DynamicQuantizeLinear",
    1,
    lambda inputs, attrs: [("u8", inputs[0].shape), ("f32", ()), ("u8", ())],
    _quantize_dynamically,
    version=None,
    traits={"quantizes"},
)


def _fake_convert(node: Node, arrays: Arrays) -> list[Array]:
    """Rounds x·scale − shift to an 8-bit float, by way of f16, and undoes the scale and shift."""
    x, scale, *given = as_floats(arrays, node.output.type)
    shift = given[0] if given else 0
    halves = (x * scale - shift).astype(np.float16)
    return [(round_to_float(halves, node.attrs["destination_type"], saturate=True) + shift) / scale]


_FP8 = {"destination_type": choice("f8e4m3", "f8e5m2")}
define(
    "FakeConvert",
    (2, 3),
    _infer_rounded,
    _fake_convert,
    _FP8,
    version=13,
    traits={"quantizes"},
    roles=("data", "scale", "shift"),
)
