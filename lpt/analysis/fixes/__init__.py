"""Edits to the file's graph that make layers int8 or remove hazards: tried, or made by hand."""

from lpt.analysis.fixes.by_hand import Edit, Field, editable
from lpt.analysis.fixes.fixer import Fixer, Outcome, fix
from lpt.analysis.fixes.job import Job
from lpt.analysis.fixes.trials import Limits, Offer, Trial

__all__ = [
    "Edit",
    "Field",
    "Fixer",
    "Job",
    "Limits",
    "Offer",
    "Outcome",
    "Trial",
    "editable",
    "fix",
]
