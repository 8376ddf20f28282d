"""The parts of an opaque layer that only OpenVINO understands, such as the body of a loop.

They are kept as JSON: `xml` has the elements, `ports` the ids that those refer to, `constants`
the bytes of each Const, whose `offset` has become an index, and `layers` the sums of
products inside.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element

from lpt.errors import ModelError
from lpt.formats.ir.xml_tree import from_json, to_json
from lpt.formats.packing import byte_count
from lpt.graph import Constant

_READ_ELSEWHERE = ("data", "input", "output", "rt_info")
_LAYERS = ("Convolution", "MatMul", "Attention", "LSTM", "GRU", "RNN", "Einsum")


def read_body(layer: Element, stored: Callable[[int, int], Constant]) -> dict[str, Any] | None:
    """`stored` gives the bytes of the weights file at an offset and of a size."""
    constants = []
    for data in _constant_data(layer):
        constants.append(stored(whole_number(data, "offset"), whole_number(data, "size")))
        data.set("offset", str(len(constants) - 1))
    layers = [
        [inner.get("name", ""), kind]
        for inner in layer.iter("layer")
        if any(word in (kind := inner.get("type", "")) for word in _LAYERS)
    ]
    body = {
        "xml": [to_json(child) for child in layer if child.tag not in _READ_ELSEWHERE],
        "constants": constants,
        "layers": layers,
    }
    if body["xml"]:
        body["ports"] = [port.get("id", "") for port in _ports(layer)]
    return {key: value for key, value in body.items() if value} or None


def write_body(layer: Element, body: Any, store: Callable[[Constant], int]) -> None:
    """`store` puts a constant into the weights file and gives its offset."""
    try:
        layer.extend([from_json(child) for child in body.get("xml", ())])
        if "ports" in body:
            for port, number in zip(_ports(layer), body["ports"], strict=True):
                port.set("id", str(number))
            for ports in layer.findall("input"), layer.findall("output"):
                numbers = [port.get("id") for holder in ports for port in holder]
                if len(set(numbers)) < len(numbers):
                    raise ValueError
        for data in _constant_data(layer):
            constant = body["constants"][whole_number(data, "offset")]
            data.set("offset", str(store(constant)))
            data.set("size", str(byte_count(constant.type, constant.shape)))
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
        raise ModelError("its opaque body is not as lptviz saved it") from None


def whole_number(element: Element, key: str) -> int:
    try:
        if (number := int(element.get(key, ""))) >= 0:
            return number
    except ValueError:
        pass
    raise ModelError(f"its {key} must be a whole number, not {element.get(key)!r:.40}")


def _constant_data(layer: Element) -> list[Element]:
    constants = (inner for inner in layer.iter("layer") if inner.get("type") == "Const")
    return [data for inner in constants for data in inner.findall("data")]


def _ports(layer: Element) -> list[Element]:
    return layer.findall("input/port") + layer.findall("output/port")
