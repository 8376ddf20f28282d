"""One chain of MatMuls with weights of any size, as sparse IR and ONNX files."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import lpt
from lpt.formats import expanded
from lpt.formats.ir.writer import plan

LAYERS = 64
TINY, HEAVY = 64, 8192
"""Widths: 64 layers of 8,192 × 8,192 codes are 4 GiB."""


def as_onnx(width: int, folder: Path) -> Path:
    path = folder / f"mat-muls-{width}.onnx"
    weights = path.with_suffix(".data")
    with weights.open("wb") as file:
        file.truncate(LAYERS * width * width)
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
    """As `lpt.save` writes it, but with holes for the zeros."""
    path = folder / f"mat-muls-{width}.xml"
    planned = plan(expanded(lpt.load(as_onnx(width, folder))), path)
    path.write_bytes(b"".join(planned.model))
    with path.with_suffix(".bin").open("wb") as file:
        for chunk in planned.chunks:
            if np.frombuffer(chunk, np.uint8).any():
                file.write(chunk)
            else:
                file.seek(len(chunk), os.SEEK_CUR)
        file.truncate()
    return path
