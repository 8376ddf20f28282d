"""Loading and running 60,000 nodes against a tenth of that, through the Python interface."""

from __future__ import annotations

from benchmarks import graphs
from benchmarks.processes import Cost, medians, python
from benchmarks.setting import Setting, table, times

SIZES = (6_000, 60_000)
_LOAD_AND_RUN = "import sys, lpt; lpt.Rewriter(lpt.load(sys.argv[1])).run()"


def measure(setting: Setting) -> str:
    """What a tiny graph costs is taken off, since Python's start would flatter the ratios."""
    rows = []
    for shape in graphs.SHAPES:
        paths = (graphs.write(shape, size, setting.scratch) for size in (12, *SIZES))
        floor, *costs = medians([python(_LOAD_AND_RUN, path) for path in paths], 1)
        small, large = (
            Cost(cost.seconds - floor.seconds, cost.mebibytes - floor.mebibytes) for cost in costs
        )
        ratios = (times(more / less) for less, more in zip(small, large, strict=True))
        rows.append((shape.__name__.replace("_", " "), small, large, *ratios))
    return table(("Graph", *(f"{size:,} nodes" for size in SIZES), "Time", "Memory"), rows)
