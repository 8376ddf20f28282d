"""Sets the prediction beside what the target's installed runtime really does."""

from lpt.analysis.compare.comparison import Comparison, LayerComparison, compare, compare_layers
from lpt.analysis.compare.timing import Timing, latencies, time_by_node

__all__ = [
    "Comparison",
    "LayerComparison",
    "Timing",
    "compare",
    "compare_layers",
    "latencies",
    "time_by_node",
]
