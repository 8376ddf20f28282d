"""Sets our prediction beside what the installed OpenVINO really does."""

from lpt.analysis.compare.answers import LayerRun, OpenVINOError, Runtime
from lpt.analysis.compare.comparison import Comparison, LayerComparison, compare, compare_layers
from lpt.analysis.compare.outputs import OutputDifference
from lpt.analysis.compare.process import OpenVINO

__all__ = [
    "Comparison",
    "LayerComparison",
    "LayerRun",
    "OpenVINO",
    "OpenVINOError",
    "OutputDifference",
    "Runtime",
    "compare",
    "compare_layers",
]
