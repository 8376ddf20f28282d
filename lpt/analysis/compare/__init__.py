"""Sets the prediction beside what the target's installed runtime really does."""

from lpt.analysis.compare.comparison import Comparison, compare, compare_layers

__all__ = ["Comparison", "compare", "compare_layers"]
