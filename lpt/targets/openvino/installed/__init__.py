"""The installed OpenVINO."""

from __future__ import annotations

from types import MappingProxyType

from lpt.graph import Node
from lpt.targets.openvino.installed import child
from lpt.targets.openvino.kernels import needs_avx512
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
        # Some CPUs have AVX-512 without VNNI, or VNNI without AVX-512.
        is_between = ("avx512" in machine.features) == machine.saturates
        is_meant = layer.op == "ConvolutionBackpropData" and needs_avx512(layer)
        return "the kernel depends on AVX-512, not on VNNI" if is_between and is_meant else ""
