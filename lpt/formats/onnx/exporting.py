"""The operations of `lpt.ops` that an edit may add to an ONNX model, as ONNX nodes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from lpt.errors import ModelError
from lpt.formats.onnx.tensors import type_code
from lpt.formats.weights import reshaped
from lpt.graph import Constant, Node, Tensor
from lpt.graph.types import INT8, size, static

_SAME_INPUTS = {
    **{"Add": "Add", "Subtract": "Sub", "Multiply": "Mul", "Divide": "Div"},
    **{"Maximum": "Max", "Minimum": "Min", "Relu": "Relu", "Identity": "Identity"},
}


class Exported(NamedTuple):
    op: str
    inputs: list[Tensor]
    attrs: Mapping[str, Any] = {}
    domain: str = ""


def exported(node: Node, opset: int, producer: Callable[[Tensor], Node | None]) -> Exported:
    """The ONNX node that computes what `node` does, in a model of this opset."""
    if found := None if node.opaque else _quantizer(node, opset) or _other(node, opset, producer):
        return found
    raise ModelError(
        f"its {node.op} has no form in ONNX opset {opset}; save a rewritten graph as .json or .xml"
    )


def _quantizer(node: Node, opset: int) -> Exported | None:
    """Where the model's opset is too old, both runtimes know the same node in another domain."""
    if node.op == "DynamicQuantizeLinear":
        return Exported(node.op, list(node.inputs))
    if node.op not in ("QuantizeLinear", "DequantizeLinear"):
        return None
    x, scale, *zero = node.inputs
    quantizes = node.op == "QuantizeLinear"
    codes, real = (node.output.type, x.type) if quantizes else (x.type, node.output.type)
    attrs: dict[str, Any] = {}
    needed = 10 if codes in (*INT8, "i32") else 19 if codes.startswith("f8") else 21
    if real != "f32":
        needed = max(needed, 19)
    if size(scale.shape) != 1:
        attrs["axis"], needed = node.attrs["axis"], max(needed, 13)
    if node.attrs["block_size"]:
        attrs["block_size"], needed = node.attrs["block_size"], 21
    if real != scale.type:
        attrs, needed = attrs if quantizes else attrs | {"output_dtype": type_code(real)}, 23
    if quantizes and not zero and codes != "u8":
        zero = [Constant.of(np.zeros(static(scale.shape) or ()), codes)]
    if opset < needed and (needed == 23 or "block_size" in attrs or codes.startswith("f")):
        return None
    return Exported(node.op, [x, scale, *zero], attrs, "com.microsoft" if opset < needed else "")


def _other(node: Node, opset: int, producer: Callable[[Tensor], Node | None]) -> Exported | None:
    inputs, attrs = list(node.inputs), node.attrs
    if node.op == "Convert":
        return Exported("Cast", inputs, {"to": type_code(node.output.type)})
    if not inputs or inputs[0].type != node.output.type:
        return None
    x, values = inputs[0], _integers(inputs[1:]) if node.op in ("Transpose", "Slice", "Pad") else []
    match node.op:
        case op if op in _SAME_INPUTS and all(each.type == x.type for each in inputs):
            # Integers divide otherwise in ONNX.
            return (
                None if op == "Divide" and x.type[0] in "iu" else Exported(_SAME_INPUTS[op], inputs)
            )
        case "Clamp" if opset < 11:
            return Exported("Clip", [x], {key: float(attrs[key]) for key in ("min", "max")})
        case "Clamp":
            return Exported("Clip", [x, *(Constant.of(attrs[k], x.type) for k in ("min", "max"))])
        case "Reshape" if attrs["special_zero"] or 0 not in (node.output.shape or (0,)):
            return Exported("Reshape", inputs)
        case "Transpose" if values:
            return Exported("Transpose", [x], {"perm": values[0]} if values[0] else {})
        case "DepthToSpace" if opset >= 11 or attrs["mode"] == "blocks_first":
            mode = {} if attrs["mode"] == "blocks_first" else {"mode": "CRD"}
            return Exported(node.op, [x], {"blocksize": attrs["block_size"], **mode})
        case "Slice" if len(values) == len(inputs) - 1:
            starts, ends, steps, axes, *_ = *values, tuple(range(len(values[0])))
            if opset >= 10:
                bounds = [Constant.of(each, "i64") for each in (starts, ends, axes, steps)]
                return Exported("Slice", [x, *bounds])
            if set(steps) == {1}:
                return Exported("Slice", [x], {"starts": starts, "ends": ends, "axes": axes})
        case "Pad" if len(values) > 1 and attrs["pad_mode"] != "symmetric":
            pads, mode = values[0] + values[1], {"mode": attrs["pad_mode"]}
            if opset >= 11:
                return Exported("Pad", [x, Constant.of(pads, "i64"), *inputs[3:]], mode)
            if fill := inputs[3].constant if inputs[3:] else Constant.of(0.0):
                return Exported("Pad", [x], {"pads": pads, "value": float(fill.array), **mode})
        case "MaxPool" if len(node.outputs) == 1 and (opset >= 10 or _is_plain(node)):
            ceil = {} if attrs["rounding_type"] == "floor" else {"ceil_mode": 1}
            return Exported(
                node.op, [x], {"kernel_shape": attrs["kernel"], **_window(node), **ceil}
            )
        case "MatMul" if inputs[1].type == x.type and not any(attrs.values()):
            return Exported("MatMul", inputs)
        case "Convolution" if inputs[1].type == x.type:
            return Exported("Conv", inputs, _window(node))
        case "GroupConvolution" if inputs[1].type == x.type and (shape := static(inputs[1].shape)):
            # ONNX has no axis for the groups.
            weights, flat = inputs[1], (shape[0] * shape[1], *shape[2:])
            if isinstance(weights, Constant):
                weights = reshaped(weights, flat)
            elif (reshape := producer(weights)) and reshape.op == "Reshape":
                weights = reshape.inputs[0]
            if weights.shape == flat:
                return Exported("Conv", [x, weights], {"group": shape[0], **_window(node)})
    return None


def _integers(tensors: list[Tensor]) -> list[tuple[int, ...]]:
    """The values of the leading tensors that are constant vectors."""
    found = []
    for tensor in tensors:
        if tensor.constant is None or len(tensor.constant.shape) != 1:
            break
        found.append(tuple(map(int, tensor.constant.array)))
    return found


def _is_plain(pool: Node) -> bool:
    return pool.attrs["rounding_type"] == "floor" and "dilations" not in _window(pool)


def _window(node: Node) -> dict[str, Any]:
    attrs = node.attrs
    window = {"strides": attrs["strides"]}
    if any(each != 1 for each in attrs.get("dilations", ())):
        window["dilations"] = attrs["dilations"]
    if attrs["auto_pad"] in ("explicit", "notset"):
        return window | {"pads": (*attrs["pads_begin"], *attrs["pads_end"])}
    return window | {"auto_pad": attrs["auto_pad"].upper()}
