"""The lessons, and what every view of a step says to teach it."""

from lptviz.course.gallery import Sample, find_sample, samples

__all__ = ["Sample", "find_sample", "samples"]
