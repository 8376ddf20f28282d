"""Findings laid out as HTML."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

from lptviz.export.walk.html_tree import Content, Element, table, tag
from lptviz.findings import Row, Section, Span

Anchors: TypeAlias = Callable[[Row], "str | None"]
"""Gives the address in the page that shows what a row is about."""


def laid_out(sections: Iterable[Section], anchors: Anchors) -> Iterator[Element]:
    for section in (each for each in sections if each.rows):
        if section.columns:
            headings = section.columns[-1], *section.columns[:-1]
            body = table(headings, (_cells(row, anchors) for row in section.rows))
        else:
            body = _list(section.rows, anchors)
        if section.is_appendix:
            yield tag("details", tag("summary", section.title), body)
        else:
            title = tag("h3", section.title) if section.title else None
            yield tag(f"section.findings.is-{section.tone if title else 'headline'}", title, body)


def _list(rows: Sequence[Row], anchors: Anchors) -> Element:
    return tag("ul.rows", (_item(row, anchors) for row in rows))


def _item(row: Row, anchors: Anchors) -> Element:
    bar = row.bar and tag(f"progress.{row.bar[1]}", value=f"{row.bar[0]:.3f}")
    text = tag("p", _linked(map(_span, row.spans), row, anchors), bar)
    mark = tag(f"i.{row.mark.tone}", row.mark.text) if row.mark.text else None
    body = tag("div", text, _list(row.details, anchors) if row.details else None)
    number = row.mark.text.removesuffix(".")
    return tag("li", mark, body, id=f"finding-{number}" if number.isdecimal() else None)


def _cells(row: Row, anchors: Anchors) -> list[Content]:
    *cells, name = map(_span, row.spans)
    return [tag("div.name", _linked(name, row, anchors)), *cells]


def _linked(content: Content, row: Row, anchors: Anchors) -> Content:
    anchor = anchors(row)
    return tag("a", content, href=f"#{anchor}") if anchor else content


def _span(span: Span) -> Content:
    return span.text if span.tone == "plain" else tag(f"span.{span.tone}", span.text)
