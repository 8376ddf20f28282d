"""Reading and writing ONNX.

Each node of the file is one composite node, such as `onnx.Gemm`, with the file's own attributes.
It expands into the operations that OpenVINO imports it as, or else into one opaque node.
QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear are operations of `lpt.ops`.
"""

# Importing these registers their translators.
from lpt.formats.onnx import (  # noqa: F401
    arithmetic,
    attention,
    branches,
    compressed,
    indexing,
    layers,
    movement,
    normalization,
    openvino_domain,
    pooling,
    quantized,
    recurrent,
    sampling,
)
from lpt.formats.onnx.nodes import onnx_node
from lpt.formats.onnx.reader import opset_of, read

__all__ = ["onnx_node", "opset_of", "read"]
