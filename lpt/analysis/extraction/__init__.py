"""Cutting out a small model in which one node fares as it does in the whole, for a bug report."""

from lpt.analysis.extraction.search import extract

__all__ = ["extract"]
