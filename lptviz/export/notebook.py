"""A graph, a step, a rejection or a report as HTML for a notebook's cell."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator, Sequence

from lpt.analysis.causes import Diagnosis
from lpt.engine import Rejection, Step
from lpt.graph import Graph
from lptviz.export.pictures import graph_picture, match_picture
from lptviz.export.walk.html_tree import Element, tag
from lptviz.findings import Row, Section, Span
from lptviz.findings.report import report

_STYLES = {
    "strong": "font-weight:600",
    "muted": "opacity:.7",
    "good": "color:#2a9148",
    "warn": "color:#b87400",
    "bad": "color:#db3a4b;font-weight:600",
    "int8": "color:#2380e8",
}
"""Inline, since notebooks drop style sheets, and legible on light and on dark."""
_MAX_ROWS = 200


def as_html(thing: Graph | Step | Rejection | Diagnosis) -> str:
    """The entry point that `lpt.graph.display` finds."""
    match thing:
        case Diagnosis():
            sections = (each.cut(_MAX_ROWS) for each in report(thing) if each.rows)
            return tag("div", map(_section, sections))
        case Step():
            words = f"Step {thing.number}"
            svg = match_picture(thing.candidate, thing.patch, "svg", heading=words)
        case Rejection():
            words, svg = "A rejection", match_picture(thing.candidate, None, "svg")
        case _:
            words, svg = "The graph", graph_picture(thing, "svg")
    source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    return tag("img", src=source, alt=words, style="max-width:100%")


def _section(section: Section) -> Element:
    title = _span(Span(section.title, section.tone))
    body = tag("div", _rows(section.aligned()), style="white-space:pre-wrap;font-family:monospace")
    if section.is_appendix:
        return tag("details", tag("summary", title), body)
    return tag("div", title, body, style="margin-bottom:1em")


def _rows(rows: Sequence[Row]) -> Iterator[Element]:
    for row in rows:
        mark = [_span(row.mark), " "] if row.mark.text else []
        details = tag("div", _rows(row.details), style="margin-left:2em") if row.details else None
        yield tag("div", mark, map(_span, row.spans), details)


def _span(span: Span) -> Element:
    return tag("span", span.text, style=_STYLES.get(span.tone))
