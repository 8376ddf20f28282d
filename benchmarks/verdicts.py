"""`lptviz report` against reading and compiling the model in OpenVINO."""

from __future__ import annotations

from pathlib import Path
from statistics import geometric_mean

from benchmarks.processes import LPTVIZ, medians, python
from benchmarks.setting import Setting, table, times

LEAST_NODES = 700
COMPILE = """
import sys, openvino
core = openvino.Core()
core.compile_model(core.read_model(sys.argv[1]), "CPU")
"""


def nodes_in_file(path: Path) -> int:
    if path.suffix == ".xml":
        return path.read_bytes().count(b"<layer ")
    import onnx

    return len(onnx.load(path, load_external_data=False).graph.node)


def measure(setting: Setting) -> str:
    return against(setting, "openvino", "OpenVINO", COMPILE)


def against(setting: Setting, target: str, runtime: str, program: str) -> str:
    """`program` gets the model, and a path that it may write to."""
    rows, speeds, memories = [], [], []
    for name, path in setting.models.items():
        nodes = nodes_in_file(path)
        if nodes < LEAST_NODES and not name.startswith("resnet50"):
            continue
        report = *LPTVIZ, "report", path, "--target", target
        try:
            asking = python(program, path, setting.scratch / "optimized.onnx")
            ours, theirs = medians([report, asking], setting.runs)
        except RuntimeError:
            (ours,) = medians([report], setting.runs)
            rows.append((name, f"{nodes:,}", ours, "fails", "", ""))
            continue
        speeds.append(theirs.seconds / ours.seconds)
        memories.append(ours.mebibytes / theirs.mebibytes)
        rows.append((name, f"{nodes:,}", ours, theirs, times(speeds[-1]), times(memories[-1])))
    if speeds:
        means = (f"**{times(geometric_mean(each))}**" for each in (speeds, memories))
        rows.append(("**geometric mean**", "", "", "", *means))
    return table(("Model", "Nodes", "lptviz", runtime, "Speed", "Memory"), rows)
