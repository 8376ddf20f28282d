"""A numpy model of OpenVINO's low-precision transformations."""

from lpt.engine import Rewriter
from lpt.errors import ModelError, RuleError
from lpt.formats import load, save
from lpt.graph import Graph
from lpt.ops import evaluate

__all__ = ["Graph", "ModelError", "Rewriter", "RuleError", "evaluate", "load", "save"]
