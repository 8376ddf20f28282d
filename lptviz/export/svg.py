"""Graphviz's SVG cut down for a page with hundreds of pictures, and coloured by the page's theme."""

from __future__ import annotations

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from lptviz.draw.palette import LIGHT
from lptviz.export.dot import INT8_FILL, PANEL_FILL

_NAMESPACE = "{http://www.w3.org/2000/svg}"
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_STYLES = ("fill", "stroke", "stroke-width", "stroke-dasharray", "font-size", "font-weight")
_VARIABLES = {
    colour: f"var(--{name})"
    for name, colour in (LIGHT._asdict() | {"int8": INT8_FILL, "panel": PANEL_FILL}).items()
}
_CORNER = "12"
_ZOOM = 1.4


class Compactor:
    """The pictures share their styles, which `css` gives once they are all made."""

    def __init__(self) -> None:
        self._classes: dict[tuple[str | None, ...], str] = {}

    def pictures(self, output: bytes) -> Iterator[Element]:
        """`output` is one or more SVG documents in a row."""
        for document in re.findall(rb"(?s)<svg.*?</svg>", output):
            yield self._compact(ElementTree.fromstring(document))

    def css(self) -> str:
        rules = []
        for values, name in self._classes.items():
            pairs = zip((*_STYLES, "text-anchor"), values, strict=True)
            body = "".join(
                f"{key}:{_VARIABLES.get(value, value)}{'px' * (key == 'font-size')};"
                for key, value in pairs
                if value
            )
            rules.append(f".{name}{{{body}}}")
        return "\n".join(rules)

    def _compact(self, svg: Element) -> Element:
        (drawing,) = svg
        width, height = (round(float(each)) for each in svg.attrib["viewBox"].split()[2:])
        right, down = _NUMBER.findall(drawing.attrib["transform"])[-2:]
        box = f"{-float(right):g} {-float(down):g} {width} {height}"
        picture = Element("svg", viewBox=box, width=f"{width * _ZOOM:.0f}", role="img")
        for group in drawing.findall(f"{_NAMESPACE}g"):
            for shape in group:
                if (tag := shape.tag.removeprefix(_NAMESPACE)) != "title":
                    is_box = tag == "path" and group.get("class") != "edge"
                    picture.append(self._shape(tag, shape, is_box))
        return picture

    def _shape(self, tag: str, shape: Element, is_box: bool) -> Element:
        style = tuple(map(shape.get, (*_STYLES, "text-anchor")))
        attributes = {"class": self._classes.setdefault(style, f"s{len(self._classes)}")}
        if is_box:
            numbers = [round(float(each)) for each in _NUMBER.findall(shape.attrib["d"])]
            xs, ys = numbers[::2], numbers[1::2]
            place = min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
            attributes |= dict(zip(("x", "y", "width", "height"), map(str, place), strict=True))
            return Element("rect", attributes, rx=_CORNER)
        for key in ("x", "y", "d", "points"):
            if value := shape.get(key):
                attributes[key] = _NUMBER.sub(lambda number: f"{float(number[0]):.0f}", value)
        compact = Element(tag, attributes)
        compact.text = shape.text
        return compact
