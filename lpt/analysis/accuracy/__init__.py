"""Whether a quantized model is still right: the quantizers to blame, and their repair."""

from lpt.analysis.accuracy.assessment import MAX_ERROR, Accuracy, Culprit, Study, accuracy
from lpt.analysis.accuracy.bench import Score
from lpt.analysis.accuracy.repair import Repair, Repaired, repair

__all__ = [
    "MAX_ERROR",
    "Accuracy",
    "Culprit",
    "Repair",
    "Repaired",
    "Score",
    "Study",
    "accuracy",
    "repair",
]
