"""OpenVINO's performance counters, by the nodes of the user's file."""

from __future__ import annotations

from typing import Any

from lpt.graph.types import INT8
from lpt.targets.openvino.installed.runtime_graph import FileNode, ModelLayer, RuntimeNode, matched
from lpt.targets.runtime import Kernel, Role

_QUANTIZING = {"FakeQuantize", "FakeConvert", "Convert", "Subtract", "Multiply", "Constant"}


def counted_kernels(
    layers: list[ModelLayer], sources: list[FileNode], runtime_model: Any
) -> list[Kernel]:
    """`sources` are by the numbers that `number_nodes` gave."""
    nodes, found = matched(layers, runtime_model)
    executed: dict[RuntimeNode, list[str]] = {}
    for layer, node in found:
        if node:
            executed.setdefault(node, []).append(layer.name)
    kernels = []
    for node in nodes:
        if node in executed:
            verdict = node.verdict()
            assert verdict != "absent"
            kernels.append(Kernel(verdict, node.kind, node.ms, tuple(executed[node])))
        elif node.ms and not node.is_constant:
            # A reorder is named after its producer and then its consumer.
            numbers = node.own[::-1] if node.kind == "Reorder" else node.absorbed + node.own
            origins = [sources[int(number)] for number in numbers]
            origins.sort(key=lambda each: node.kind != "Reorder" and each.op in _QUANTIZING)
            names = [each.name for each in origins if each.name]
            kernels.append(
                Kernel(_role(node, origins), _op(node, origins), node.ms, tuple(names[:1]))
            )
    return kernels


def _role(node: RuntimeNode, origins: list[FileNode]) -> Role:
    if node.kind == "Reorder":
        return "reorder"
    ops = {each.op for each in origins}
    # A Subgraph may list only the Convert of a quantizer that it holds.
    telling = {"FakeQuantize", "FakeConvert", *(["Convert"] if node.kind == "Subgraph" else [])}
    on_codes = not INT8.isdisjoint(node.types + node.gives) or not ops.isdisjoint(telling)
    is_arithmetic = node.kind in ("Convert", "Eltwise", "Subgraph") and ops <= _QUANTIZING
    return "quantizer" if node.kind == "FakeQuantize" or (is_arithmetic and on_codes) else "other"


def _op(node: RuntimeNode, origins: list[FileNode]) -> str:
    return origins[0].op if node.kind in ("Eltwise", "Math", "Subgraph") and origins else node.kind
