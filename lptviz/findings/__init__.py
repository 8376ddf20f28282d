"""What an analysis found, worded once. The terminal, the app and the HTML only lay it out."""

from lptviz.findings.rows import Place, Row, Section, Span, Tone

__all__ = ["Place", "Row", "Section", "Span", "Tone"]
