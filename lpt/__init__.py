"""A numpy model of a runtime's low-precision transformations.

Each analysis is a function of a `Rewriter`, and is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from lpt.engine import Rewriter
from lpt.errors import ModelError, RuleError
from lpt.formats import load, save
from lpt.graph import Graph
from lpt.ops import evaluate

__all__ = ["Graph", "ModelError", "Rewriter", "RuleError", "evaluate", "load", "save"]
__all__ += ["accuracy", "compare"]
__all__ += ["diagnose", "diff", "extract", "fix", "time_by_node", "verify", "why"]

_ANALYSES = {
    "accuracy": "accuracy",
    "compare": "compare",
    "diagnose": "causes",
    "diff": "differences",
    "extract": "extraction",
    "fix": "fixes",
    "time_by_node": "compare",
    "verify": "proof",
    "why": "why",
}

if TYPE_CHECKING:
    from lpt.analysis.accuracy import accuracy
    from lpt.analysis.causes import diagnose
    from lpt.analysis.compare import compare, time_by_node
    from lpt.analysis.differences import diff
    from lpt.analysis.extraction import extract
    from lpt.analysis.fixes import fix
    from lpt.analysis.proof import verify
    from lpt.analysis.why import why
else:

    def __getattr__(name: str) -> object:
        if name not in _ANALYSES:
            raise AttributeError(f"module 'lpt' has no attribute {name!r}")
        return getattr(import_module(f"lpt.analysis.{_ANALYSES[name]}"), name)
