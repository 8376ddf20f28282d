"""Candidates, steps and their history."""

from lpt.engine.candidate import Candidate, Check
from lpt.engine.rewriter import Rewriter
from lpt.engine.timeline import Rejection, Step, Timeline

__all__ = ["Candidate", "Check", "Rejection", "Rewriter", "Step", "Timeline"]
