"""Building HTML from elements, so that text can only ever be text."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from lpt.graph.text import paragraphs_of
from lptviz.draw.text import printable


class Element(str):
    """Markup that is safe as it is. Any other string is escaped on its way into an element."""

    __slots__ = ()


Content: TypeAlias = "Element | str | Iterable[Content] | None"


def tag(selector: str, *content: Content, **attributes: object) -> Element:
    """`selector` is a tag's name with its classes: `p.note.wrong`. `data_of` gives `data-of`."""
    name, _, classes = selector.partition(".")
    start = f'{name} class="{classes.replace(".", " ")}"' if classes else name
    for key, value in attributes.items():
        if value is not None:
            start += f' {key.replace("_", "-")}="{escape(printable(str(value)))}"'
    return Element(f"<{start}>{markup(content)}</{name}>")


def markup(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Element) else escape(printable(content), False)
    return "" if content is None else "".join(map(markup, content))


def paragraphs(text: str) -> list[Element]:
    return [tag("p", each) for each in paragraphs_of(text)]


def table(headings: Iterable[str], rows: Iterable[Iterable[Content]]) -> Element:
    head = tag("tr", (tag("th", heading) for heading in headings))
    body = (tag("tr", (tag("td", cell) for cell in row)) for row in rows)
    return tag("div.table", tag("table", head, body))
