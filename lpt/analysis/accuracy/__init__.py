"""Whether a quantized model is still right: the quantizers to blame, and their repair."""

from lpt.analysis.accuracy.assessment import MAX_ERROR, Accuracy, Culprit, Study, accuracy
from lpt.analysis.accuracy.bench import Score

__all__ = ["MAX_ERROR", "Accuracy", "Culprit", "Score", "Study", "accuracy"]
