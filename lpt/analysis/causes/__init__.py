"""Why layers stay float."""

from lpt.analysis.causes.diagnosis import Cause, Diagnosis, diagnose
from lpt.analysis.causes.tracing import Trace
from lpt.targets.answers import Link, Root

__all__ = ["Cause", "Diagnosis", "Link", "Root", "Trace", "diagnose"]
