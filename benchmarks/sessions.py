"""`lptviz report` against building an ONNX Runtime session that saves its optimized graph."""

from __future__ import annotations

from benchmarks.setting import Setting
from benchmarks.verdicts import against

SESSION = """
import sys, onnxruntime
options = onnxruntime.SessionOptions()
options.optimized_model_filepath, options.log_severity_level = sys.argv[2], 3
onnxruntime.InferenceSession(sys.argv[1], options, ["CPUExecutionProvider"])
"""


def measure(setting: Setting) -> str:
    models = {name: path for name, path in setting.models.items() if path.suffix == ".onnx"}
    return against(setting._replace(models=models), "onnxruntime", "ONNX Runtime", SESSION)
