"""The installed ONNX Runtime."""

from __future__ import annotations

from lpt.graph import Node
from lpt.targets.onnxruntime.installed import child
from lpt.targets.runtime import LayerRun, Machine, Runtime


class OnnxRuntime(Runtime):
    name = "ONNX Runtime"
    target = "onnxruntime"
    suffixes = (".onnx",)
    child = child

    def cpu_difference(self, layer: Node, actual: LayerRun, machine: Machine) -> str:
        if "x86" in machine.features:
            return ""
        return "off x86, ONNX Runtime leaves i8 pairs as they are, and has kernels for them"
