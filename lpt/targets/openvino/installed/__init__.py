"""The installed OpenVINO."""

from __future__ import annotations

import math
from types import MappingProxyType

from lpt.graph import Node
from lpt.graph.types import static
from lpt.targets.openvino.installed import child
from lpt.targets.runtime import LayerRun, Machine, Runtime

_LARGEST_AVX2_DECONVOLUTION = 2**26


class OpenVINO(Runtime):
    name = "OpenVINO"
    target = "openvino"
    suffixes = ".onnx", ".xml"
    child = child
    environment = MappingProxyType({"CI": "true"})  # Without it, OpenVINO sends telemetry.

    def cpu_difference(self, layer: Node, actual: LayerRun, machine: Machine) -> str:
        if "amx" in machine.features:
            return "with AMX, OpenVINO picks other types than the prediction assumes"
        is_deconvolution = layer.op == "ConvolutionBackpropData"
        if "avx512" in machine.features or not is_deconvolution or actual.verdict == "int8":
            return ""
        shape, weights = static(layer.output.shape), static(layer.inputs[1].shape)
        if not shape or not weights:
            return "without AVX-512, a deconvolution of a dynamic shape has no int8 kernel"
        if weights[0] ** 2 * math.prod(shape[2:]) > _LARGEST_AVX2_DECONVOLUTION:
            return "without AVX-512, a deconvolution of this size has no int8 kernel"
        return ""
