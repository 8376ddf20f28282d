"""Graphviz's SVG cut down for a page with hundreds of pictures, coloured by the page's theme."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from lptviz.draw.palette import LIGHT
from lptviz.draw.scene import SIDES, Scene
from lptviz.export import dot, run_dot
from lptviz.export.looks import INT8_FILL
from lptviz.export.walk.html_tree import tag

_NAMESPACE = "{http://www.w3.org/2000/svg}"
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_STYLES = ("fill", "stroke", "stroke-width", "stroke-dasharray", "font-size", "font-weight")
_VARIABLES = {
    colour: f"var(--{name})" for name, colour in (LIGHT._asdict() | {"int8": INT8_FILL}).items()
}
_CORNER = "12"
_ZOOM = 1.35


class Illustrator:
    """The pictures share their styles, which `css` gives once they are all made."""

    def __init__(self) -> None:
        self._classes: dict[tuple[str | None, ...], str] = {}

    def draw(self, scenes: Sequence[Scene]) -> list[Element]:
        """A figure for each scene, from one run of Graphviz."""
        source = "".join(side for scene in scenes for side in dot.bare(scene))
        documents = (
            re.findall(rb"(?s)<svg.*?</svg>", run_dot.render(source, "svg")) if scenes else []
        )
        pictures = (self._compact(ElementTree.fromstring(each)) for each in documents)
        return [_figure(scene, pictures) for scene in scenes]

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
        picture = Element("svg", viewBox=box, width=f"{width * _ZOOM:.0f}")
        for group in drawing.findall(f"{_NAMESPACE}g"):
            for shape in group:
                if (kind := shape.tag.removeprefix(_NAMESPACE)) != "title":
                    is_box = kind == "path" and group.get("class") != "edge"
                    picture.append(self._shape(kind, shape, is_box))
        return picture

    def _shape(self, kind: str, shape: Element, is_box: bool) -> Element:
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
        compact = Element(kind, attributes)
        compact.text = shape.text
        return compact


def _figure(scene: Scene, pictures: Iterator[Element]) -> Element:
    """The sides share the room in proportion to their widths, so they keep one scale."""
    names = SIDES if len(scene.sides) > 1 else ("",)
    sides = (
        tag("div", tag("h3", name) if name else None, svg, style=f"--width:{svg.get('width')}")
        for name, svg in zip(names, pictures, strict=False)
    )
    return tag(
        "figure", tag("div.sides", sides), tag("figcaption", scene.note) if scene.note else None
    )
