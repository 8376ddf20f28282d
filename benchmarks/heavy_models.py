"""One chain of MatMuls with weights of any size, as IR and as ONNX."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import lpt

LAYERS = 64
TINY, HEAVY = 67, 8192
"""Widths: 64 layers of 8,192 × 8,192 codes are 4 GiB."""


def as_onnx(width: int, folder: Path) -> Path:
    path = folder / f"mat-muls-{width}.onnx"
    weights = _empty_weights(path.with_suffix(".data"), LAYERS * width * width)
    tensors = [
        numpy_helper.from_array(np.array(0.02, np.float32), "scale"),
        numpy_helper.from_array(np.array(0, np.uint8), "zero"),
        numpy_helper.from_array(np.linspace(0.01, 0.02, width, dtype=np.float32), "scales"),
    ]
    nodes = []
    for index in range(LAYERS):
        x, q, dq, codes, w = (f"{stem}{index}" for stem in ("x", "q", "dq", "codes", "w"))
        tensor = TensorProto(name=codes, data_type=TensorProto.INT8, dims=(width, width))
        tensor.data_location = TensorProto.EXTERNAL
        place = {"location": weights.name, "offset": index * width**2, "length": width**2}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        tensors.append(tensor)
        nodes += [
            helper.make_node("QuantizeLinear", [x, "scale", "zero"], [q], q),
            helper.make_node("DequantizeLinear", [q, "scale", "zero"], [dq], dq),
            helper.make_node("DequantizeLinear", [codes, "scales"], [w], w, axis=1),
            helper.make_node("MatMul", [dq, w], [f"x{index + 1}"], f"mat_mul{index}"),
        ]
    first, last = (
        helper.make_tensor_value_info(f"x{index}", TensorProto.FLOAT, (1, width))
        for index in (0, LAYERS)
    )
    graph = helper.make_graph(nodes, "mat-muls", [first], [last], tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    path.write_bytes(model.SerializeToString())
    onnx.checker.check_model(path)
    return path


def as_ir(width: int, folder: Path) -> Path:
    """The tiny model is saved and then widened as text, since saving would write every byte."""
    path = folder / f"mat-muls-{width}.xml"
    lpt.save(lpt.load(as_onnx(TINY, folder)), path)
    text = re.sub(rf'(?<=[>", ]){TINY}(?=[<",])(?!" (name|to-|from-|type))', "@", path.read_text())
    text = re.sub(r'(id|layer|offset)="@"', rf'\1="{TINY}"', text)
    content, offset = [], 0
    old = path.with_suffix(".bin").read_bytes()

    def relocate(found: re.Match[str]) -> str:
        nonlocal offset
        shape, start, size = found["shape"], int(found["offset"]), int(found["size"])
        values = old[start : start + size]
        wide = size * width ** shape.count("@") // TINY ** shape.count("@")
        if shape.count("@") < 2:
            content.append((offset, (values * (wide // size + 1))[:wide]))
        offset += wide
        return f'shape="{shape}" offset="{offset - wide}" size="{wide}"'

    place = r'shape="(?P<shape>[^"]*)" offset="(?P<offset>\d+)" size="(?P<size>\d+)"'
    path.write_text(re.sub(place, relocate, text).replace("@", str(width)))
    with _empty_weights(path.with_suffix(".bin"), offset).open("r+b") as file:
        for start, values in content:
            file.seek(start)
            file.write(values)
    return path


def _empty_weights(path: Path, size: int) -> Path:
    with path.open("wb") as file:
        file.truncate(size)
    return path
