"""The ONNX reader.

QuantizeLinear and DequantizeLinear stay as they are. Other nodes become the operations that
OpenVINO imports them as, since that structure decides its verdicts. The rest are opaque.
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
    sampling,
)
from lpt.formats.onnx.reader import read

__all__ = ["read"]
