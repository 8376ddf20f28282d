"""Candidates, steps and their history."""

from lpt.engine.rewriter import Rewriter
from lpt.engine.timeline import Timeline
from lpt.rules.candidate import Candidate, Check
from lpt.rules.log import Rejection, Step

__all__ = ["Candidate", "Check", "Rejection", "Rewriter", "Step", "Timeline"]
