"""The layers of an IR and the edges between them, as an order in which to build the nodes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias
from xml.etree.ElementTree import Element

from lpt.errors import ModelError
from lpt.formats.building import Names, in_order
from lpt.formats.limits import check_node_count

Port: TypeAlias = tuple[str, str]
"""The id of a layer and the id of one of its ports."""


def layers_in_order(net: Element) -> Iterator[tuple[str, str, Element, dict[str, Port]]]:
    """Each layer after those that it reads: its id, a distinct name, itself, and the source of
    each input port.
    """
    layers = _layers(net)
    feeds: dict[str, dict[str, Port]] = {number: {} for number in layers}
    edges = net.find("edges")
    for edge in () if edges is None else edges.findall("edge"):
        ends = edge.attrib
        try:
            source, number = (ends["from-layer"], ends["from-port"]), ends["to-layer"]
            taken = feeds[number].setdefault(ends["to-port"], source)
        except KeyError as error:
            missing = "attribute" if error.args[0] not in ends.values() else "layer with the id"
            raise ModelError(f"{_describe(edge)}: there is no {missing} {error}") from None
        if source[0] not in layers:
            raise ModelError(f"{_describe(edge)}: there is no layer with the id {source[0]!r}")
        if taken != source:
            raise ModelError(f"{_describe(edge)}: that port already has an edge")
    sources = {number: [layer for layer, _ in ports.values()] for number, ports in feeds.items()}
    names = _names(layers)
    return ((n, names[n], layers[n], feeds[n]) for n in in_order(sources, names))


def _names(layers: dict[str, Element]) -> dict[str, str]:
    """An IR may repeat a name. It stays with the first layer that computes something."""
    names = {number: layer.get("name") or number for number, layer in layers.items()}
    unclaimed = set(names.values())
    if len(unclaimed) < len(names):
        spare = Names(unclaimed)
        for number in sorted(layers, key=lambda n: layers[n].get("type") in ("Const", "Result")):
            if (name := names[number]) not in unclaimed:
                names[number] = spare.unique(name)
            unclaimed.discard(name)
    return names


def _layers(net: Element) -> dict[str, Element]:
    if net.tag != "net":
        raise ModelError(f"not an OpenVINO IR: its root is <{net.tag:.40}>, not <net>")
    version = net.get("version", "").strip()
    if version not in ("10", "11"):
        old = version.isdecimal() and len(version) == 1
        advice = "; convert the original model again with a current OpenVINO" if old else ""
        raise ModelError(f"IR version {version!r:.20} cannot be read, only 10 and 11{advice}")
    listed = net.findall("layers/layer")
    if not listed:
        raise ModelError("the IR has no layers")
    check_node_count(len(listed))
    layers: dict[str, Element] = {}
    for layer in listed:
        number = layer.get("id")
        if number is None or layers.setdefault(number, layer) is not layer:
            problem = "it has no id" if number is None else f"the id {number} is repeated"
            raise ModelError(f"layer {layer.get('name', '')!r}: {problem}")
    return layers


def _describe(edge: Element) -> str:
    ends = (
        f"{end} layer {edge.get(f'{end}-layer', '?')} port {edge.get(f'{end}-port', '?')}"
        for end in ("from", "to")
    )
    return f"the edge {' '.join(ends)}"
