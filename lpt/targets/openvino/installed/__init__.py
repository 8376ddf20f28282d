"""The installed OpenVINO."""

from __future__ import annotations

from types import MappingProxyType

from lpt.graph import Node
from lpt.targets.openvino.installed import child
from lpt.targets.openvino.kernels import needs_avx512, suits_the_cpu
from lpt.targets.runtime import LayerRun, Machine, Runtime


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
        return suits_the_cpu.failure if needs_avx512(layer) else ""
