"""Why layers stay float."""

from lpt.analysis.causes.diagnosis import Cause, Diagnosis, diagnose
from lpt.analysis.causes.sources import Link
from lpt.analysis.causes.tracing import Root, Trace

__all__ = ["Cause", "Diagnosis", "Link", "Root", "Trace", "diagnose"]
