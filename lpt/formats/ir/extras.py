"""What an IR says beside its graph, and what lptviz knows that an IR has no place for.

The first is kept under the key `ir` of a node's meta and of the graph's info. The second goes
into an entry of `rt_info`, which OpenVINO carries along.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from lpt.errors import ModelError
from lpt.formats.ir.xml_tree import from_json, to_json
from lpt.formats.limits import check_nesting

_OURS = "lptviz"
_TEXTS = ("title", "description", "target")
_SECTIONS = ("rt_info", "meta_data", "quantization_parameters")


def read_meta(layer: Element) -> dict[str, Any] | None:
    """`fused_names` is left out: it is most of `rt_info`, and decides nothing."""
    names = [entry.get("name") for section in layer.iter("rt_info") for entry in section]
    if len(names) == names.count("fused_names"):
        return None
    meta: dict[str, Any] = {}
    kept: dict[str, list[Any]] = {}
    for place, holder in _holders(layer).items():
        section = holder.find("rt_info")
        for entry in () if section is None else section:
            if (name := entry.get("name")) == _OURS:
                meta = _decode(entry)
            elif name != "fused_names":
                kept.setdefault(place, []).append(to_json(entry))
    return {**meta, "ir": kept} if kept else meta or None


def write_meta(layer: Element, meta: Mapping[str, Any]) -> None:
    kept = meta.get("ir")
    own = {key: value for key, value in meta.items() if key != "ir" or not isinstance(kept, dict)}
    for place, holder in _holders(layer).items():
        entries = kept.get(place) if isinstance(kept, dict) else None
        children = [from_json(entry) for entry in entries] if isinstance(entries, list) else []
        if own and holder is layer:
            children.append(_encode("user_data", own))
        if children:
            SubElement(holder, "rt_info").extend(children)


def _holders(layer: Element) -> dict[str, Element]:
    holders = {"layer": layer}
    for side in layer:
        if side.tag in ("input", "output"):
            for index, port in enumerate(side):
                holders[f"{side.tag} {index}"] = port
    return holders


def read_info(net: Element) -> dict[str, Any]:
    info: dict[str, Any] = {}
    for section in net.findall("rt_info"):
        for entry in section.findall(f"*[@name='{_OURS}']"):
            section.remove(entry)
            stored = _decode(entry)
            info = {key: stored[key] for key in _TEXTS if isinstance(stored.get(key), str)}
            if "notes" in stored:
                from lpt.formats.graph_file.document import checked_notes

                info["notes"] = checked_notes(stored["notes"])
    sections = [to_json(child) for child in net if child.tag in _SECTIONS and len(child)]
    # OpenVINO gives the inputs and outputs of version 10 other names and types, so that stays.
    legacy = {"version": "10"} if net.get("version") == "10" else {}
    return {**info, "ir": ["net", {"name": net.get("name", ""), **legacy}, *sections]}


def write_info(net: Element, info: Mapping[str, Any]) -> None:
    if info.get("ir"):
        original = from_json(info["ir"])
        net.set("name", original.get("name", ""))
        net.set("version", "10" if original.get("version") == "10" else "11")
        net.extend(child for child in original if child.tag in _SECTIONS)
    if own := {key: info[key] for key in (*_TEXTS, "notes") if info.get(key)}:
        section = net.find("rt_info")
        (SubElement(net, "rt_info") if section is None else section).append(_encode("info", own))


def _encode(tag: str, data: dict[str, Any]) -> Element:
    try:
        return Element(tag, name=_OURS, value=json.dumps(data))
    except (TypeError, ValueError) as error:
        raise ModelError(f"its meta cannot be written as JSON: {error}") from None


def _decode(entry: Element) -> dict[str, Any]:
    try:
        data = json.loads(entry.get("value", ""))
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise ModelError(f"the rt_info entry {_OURS!r} is not a JSON object")
    check_nesting([[[data]]])
    return data
