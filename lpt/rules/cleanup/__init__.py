"""Folding away the arithmetic that LPT leaves behind."""
