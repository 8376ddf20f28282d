"""Building HTML as a tree, so that text can only ever be text."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias
from xml.etree.ElementTree import Element, tostring

from lpt.graph.text import paragraphs_of
from lptviz.draw.text import printable

Content: TypeAlias = "Element | str | Iterable[Content] | None"


def tag(selector: str, *content: Content, **attributes: str) -> Element:
    """`selector` is a tag's name with its classes: `p.note.wrong`."""
    name, *classes = selector.split(".")
    element = Element(name, {key: printable(value) for key, value in attributes.items()})
    if classes:
        element.set("class", " ".join(classes))
    _fill(element, content)
    return element


def _fill(element: Element, content: Content) -> None:
    if isinstance(content, Element):
        element.append(content)
    elif isinstance(content, str) and len(element):
        element[-1].tail = (element[-1].tail or "") + printable(content)
    elif isinstance(content, str):
        element.text = (element.text or "") + printable(content)
    elif content is not None:
        for each in content:
            _fill(element, each)


def paragraphs(text: str) -> list[Element]:
    return [tag("p", each) for each in paragraphs_of(text)]


def table(headings: Iterable[str], rows: Iterable[Iterable[Content]]) -> Element:
    head = tag("tr", (tag("th", heading) for heading in headings))
    body = (tag("tr", (tag("td", cell) for cell in row)) for row in rows)
    return tag("div.table", tag("table", head, body))


def serialised(elements: Iterable[Element]) -> str:
    return "\n".join(tostring(element, "unicode", method="html") for element in elements)
