"""Loading and running 60,000 nodes against a tenth of that, through the Python interface."""

from __future__ import annotations

import statistics
import subprocess
from pathlib import Path

from benchmarks import graphs
from benchmarks.processes import ENVIRONMENT, Cost, medians, python
from benchmarks.setting import Setting, table, times

SIZES = (6_000, 60_000)
_LOAD_AND_RUN = """
import sys, time, lpt
lpt.Rewriter(lpt.load(sys.argv[1])).run()
start = time.perf_counter()
lpt.Rewriter(lpt.load(sys.argv[2])).run()
print(time.perf_counter() - start)
"""


def _seconds(warm_up: Path, path: Path) -> float:
    command = [str(word) for word in python(_LOAD_AND_RUN, warm_up, path)]
    return float(subprocess.check_output(command, env=ENVIRONMENT))


def measure(setting: Setting) -> str:
    """Python's start and the imports are left out, since they would flatter the ratios."""
    rows = []
    for shape in graphs.SHAPES:
        tiny, *paths = (graphs.write(shape, size, setting.scratch) for size in (12, *SIZES))
        floor, *peaks = medians([python(_LOAD_AND_RUN, tiny, path) for path in (tiny, *paths)], 1)
        small, large = (
            Cost(
                statistics.median(_seconds(tiny, path) for _ in range(min(setting.runs, 3))),
                peak.mebibytes - floor.mebibytes,
            )
            for path, peak in zip(paths, peaks, strict=True)
        )
        ratios = (times(more / less) for less, more in zip(small, large, strict=True))
        rows.append((shape.__name__.replace("_", " "), small, large, *ratios))
    return table(("Graph", *(f"{size:,} nodes" for size in SIZES), "Time", "Memory"), rows)
