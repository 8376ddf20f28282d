"""`verify`, `why` and `fix`, against OpenVINO's read and compile of MiniLM."""

from __future__ import annotations

import lpt
from benchmarks.processes import LPTVIZ, Command, medians, python
from benchmarks.setting import Setting, table, times
from benchmarks.verdicts import COMPILE
from lpt.analysis.causes import diagnose

MODELS = ("minilm-qdq-u8.onnx", "large-image.onnx")


def measure(setting: Setting) -> str:
    if MODELS[0] not in setting.models:
        return f"This needs {MODELS[0]}."
    commands: dict[str, Command] = {"the unit": python(COMPILE, setting.models[MODELS[0]])}
    commands[f"verify {MODELS[0]}"] = (*LPTVIZ, "verify", setting.models[MODELS[0]])
    for name in filter(setting.models.__contains__, MODELS):
        model = setting.models[name]
        layer = diagnose(lpt.Rewriter(lpt.load(model))).causes[0].layers[0]
        commands[f"why {name}"] = (*LPTVIZ, "why", model, layer)
        commands[f"fix {name}"] = (*LPTVIZ, "fix", model, "-o", setting.scratch / "fixed.onnx")
    costs = medians(list(commands.values()), setting.runs)
    ratios = (times(cost.seconds / costs[0].seconds) for cost in costs)
    return table(("What", "Cost", "Units"), list(zip(commands, costs, ratios, strict=True)))
