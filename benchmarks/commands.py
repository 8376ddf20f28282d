"""Every command and the Python calls, against `report` on the same model."""

from __future__ import annotations

from pathlib import Path

import lpt
from benchmarks.processes import LPTVIZ, Command, medians, python
from benchmarks.setting import Setting, table, times
from lpt.analysis.verdicts import find_layers

MODELS = (
    "landmarks-regression-retail-0009.xml",
    "resnet50-nncf.xml",
    "resnet50-qdq-u8.onnx",
    "minilm-qdq-u8.onnx",
)
_LOAD = "import sys, lpt, numpy; graph = lpt.load(sys.argv[1]); "
_EVALUATE = """
from lpt.graph.types import TYPES
lpt.evaluate(graph, {
    node.name: numpy.ones([abs(each) for each in node.output.shape], TYPES[node.output.type].dtype)
    for node in graph.parameters
})
"""


def _commands(model: Path, out: Path) -> dict[str, Command]:
    layers = find_layers(lpt.load(model))
    layer = layers[len(layers) // 2].name
    options: dict[str, tuple[object, ...]] = {
        "report": (),
        "why": (layer,),
        "verify": (),
        "fix": ("-o", out / "fixed.xml"),
        "extract": (layer, "-o", out / "extract.xml"),
        "run, to JSON": ("-o", out / "run.json"),
        "run, to IR": ("-o", out / "run.xml"),
        "render, a step": ("--step", 5, "-o", out / "step.svg"),
        "render, HTML": ("-o", out / "walk.html"),
    }
    return {
        **{name: (*LPTVIZ, name.split(",")[0], model, *more) for name, more in options.items()},
        "--help": (*LPTVIZ, "--help"),
        "lpt.load": python(_LOAD, model),
        "… and Rewriter.run": python(_LOAD + "lpt.Rewriter(graph).run()", model),
        "… and candidates": python(_LOAD + "lpt.Rewriter(graph).candidates()", model),
        "… and to_networkx": python(_LOAD + "graph.to_networkx()", model),
        "… and evaluate": python(_LOAD + _EVALUATE, model),
    }


def measure(setting: Setting) -> str:
    names = [name for name in MODELS if name in setting.models]
    rows: dict[str, list[str]] = {}
    for name in names:
        commands = _commands(setting.models[name], setting.scratch)
        costs = medians(list(commands.values()), 1)
        for what, cost in zip(commands, costs, strict=True):
            rows.setdefault(what, []).append(f"{times(cost.seconds / costs[0].seconds)}: {cost}")
    return table(("What", *names), [(what, *cells) for what, cells in rows.items()])
