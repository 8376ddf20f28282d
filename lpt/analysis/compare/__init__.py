"""Sets our prediction beside what the installed OpenVINO really does."""

from lpt.analysis.compare.answers import LayerRun, OpenVINOError
from lpt.analysis.compare.comparison import Comparison, compare, compare_layers
from lpt.analysis.compare.process import OpenVINO

__all__ = [
    "Comparison",
    "LayerRun",
    "OpenVINO",
    "OpenVINOError",
    "compare",
    "compare_layers",
]
