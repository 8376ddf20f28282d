"""The lessons, and what every view of a step says to teach it."""

from lptviz.course.equations import with_numbers
from lptviz.course.gallery import Sample, find_sample, samples
from lptviz.course.notes import intro, note_on, notes_for

__all__ = ["Sample", "find_sample", "intro", "note_on", "notes_for", "samples", "with_numbers"]
