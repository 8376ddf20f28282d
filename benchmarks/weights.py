"""`lptviz report` on 4 GiB of weights against the same graph with tiny ones."""

from __future__ import annotations

from benchmarks.heavy_models import HEAVY, TINY, as_ir, as_onnx
from benchmarks.processes import LPTVIZ, medians
from benchmarks.setting import Setting, table, times


def measure(setting: Setting) -> str:
    rows = []
    for name, write in (("IR", as_ir), ("ONNX", as_onnx)):
        paths = [write(width, setting.scratch) for width in (TINY, HEAVY)]
        reports = [(*LPTVIZ, "report", path, "--min-int8", 100) for path in paths]
        tiny, heavy = medians(reports, setting.runs)
        rows.append((f"report, {name}", tiny, heavy, times(heavy.seconds / tiny.seconds)))
    return table(("What", "Tiny weights", "4 GiB", "Time"), rows)
