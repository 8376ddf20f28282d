"""Sets our prediction beside what the installed OpenVINO really does."""

from lpt.analysis.compare.answers import LayerRun, OpenVINOError, Runtime
from lpt.analysis.compare.process import OpenVINO

__all__ = ["LayerRun", "OpenVINO", "OpenVINOError", "Runtime"]
