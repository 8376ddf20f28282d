"""Changes to the input graph that make float layers int8: tried and measured, or made by hand."""

from lpt.analysis.fixes.by_hand import Edit, Field, editable
from lpt.analysis.fixes.fixer import Fixer, Outcome
from lpt.analysis.fixes.job import Job
from lpt.analysis.fixes.trials import Offer, Trial

__all__ = ["Edit", "Field", "Fixer", "Job", "Offer", "Outcome", "Trial", "editable"]
