"""The XML under an IR: parsing it safely, keeping parts of it as JSON, and writing it."""

from __future__ import annotations

import codecs
import re
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

from lpt.errors import ModelError
from lpt.formats.limits import MAX_NESTING, too_deep

# XML forbids most control characters. OpenVINO writes and reads them as `&#01;` all the same, so
# they pass the parser as private characters.
_CONTROL = "[\x01-\x08\x0b\x0c\x0e-\x1f]"
_REFERENCE = rb"&#(0?[1-8]|1[124-9]|2[0-9]|3[01]);"
_PRIVATE = 0x10FF00
# A file with a character that not even OpenVINO can hold says so, and has `_x0000_` for it.
_ESCAPED = "lptviz_escapes"
_ILLEGAL = "[\x00\ud800-\udfff\ufffe\uffff]"
_CUT_OFF = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
    )
}
_ROOM_FOR_THE_GRAPH_FILE = 8


class _PrologRead(Exception):
    pass


def parse(data: bytes) -> Element:
    # PowerShell writes UTF-16 and leaves the declared encoding as it was.
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else None
    data, controls = re.subn(_REFERENCE, lambda m: b"&#%d;" % (_PRIVATE + int(m[1])), data)
    try:
        _refuse_doctype(data, encoding)
        root = ElementTree.fromstring(data, ElementTree.XMLParser(encoding=encoding))
    except ElementTree.ParseError as error:
        line, column = error.position
        cause = expat.ErrorString(error.code)
        cause = "the file is cut off" if error.code in _CUT_OFF else f"not valid XML: {cause}"
        raise ModelError(f"line {line}, column {column + 1}: {cause}") from None
    except (LookupError, ValueError) as error:
        raise ModelError(f"line 1: the declared encoding cannot be read: {error}") from None
    for element in root.iter() if controls else ():
        table = {_PRIVATE + code: code for code in range(32)}
        element.attrib = {key: text.translate(table) for key, text in element.items()}
        element.text = element.text and element.text.translate(table)
    if root.attrib.pop(_ESCAPED, None):
        for element in root.iter():
            for key, text in element.items():
                element.set(key, re.sub("_x([0-9A-F]{4})_", lambda m: chr(int(m[1], 16)), text))
    return root


def _refuse_doctype(data: bytes, encoding: str | None) -> None:
    """Entities can be declared nowhere else."""

    def doctype(*_: object) -> None:
        raise ModelError(
            f"line {parser.CurrentLineNumber}: a DOCTYPE, which may declare XML entities, "
            "is not allowed in an IR"
        )

    def stop(*_: object) -> None:
        raise _PrologRead

    parser = expat.ParserCreate(encoding)
    parser.StartDoctypeDeclHandler, parser.StartElementHandler = doctype, stop
    try:
        parser.Parse(data, True)
    except (_PrologRead, expat.ExpatError):
        return


def serialize(root: Element) -> bytes:
    ElementTree.indent(root, "\t")
    text = ElementTree.tostring(root, "unicode")
    if re.search(_ILLEGAL, text):
        root.set(_ESCAPED, "true")
        for element in root.iter():
            for key, value in element.items():
                element.set(key, re.sub(f"{_ILLEGAL}|_(?=x[0-9A-F]{{4}})", _escape, value))
        text = re.sub(_ILLEGAL, _escape, ElementTree.tostring(root, "unicode"))
    text = re.sub(_CONTROL, lambda m: f"&#{ord(m[0]):02};", text)
    return f'<?xml version="1.0"?>\n{text}\n'.encode()


def _escape(match: re.Match[str]) -> str:
    return f"_x{ord(match[0]):04X}_"


def to_json(element: Element, depth: int = _ROOM_FOR_THE_GRAPH_FILE) -> list[Any]:
    """As JsonML has it: the tag, the attributes, and then the text or the children."""
    if depth > MAX_NESTING:
        raise too_deep()
    children: list[Any] = [to_json(child, depth + 1) for child in element]
    text = [element.text] if element.text and not element.text.isspace() else []
    return [element.tag, dict(element.attrib), *(children or text)]


def from_json(data: Any) -> Element:
    match data:
        case [str(tag), dict(attributes), *content]:
            element = make(tag, attributes)
        case _:
            raise ModelError(f"{data!r:.60} is not an XML element as JsonML")
    for item in content:
        if isinstance(item, str):
            element.text = item
        else:
            element.append(from_json(item))
    return element


def make(tag: str, attributes: dict[str, Any]) -> Element:
    """An element whose names come from a user's file."""
    for name in (tag, *attributes):
        if not re.fullmatch(r"[A-Za-z_][\w.-]*", name, re.ASCII) or name == "xmlns":
            raise ModelError(f"{name!r:.60} cannot be a name in XML")
    return Element(tag, {key: str(value) for key, value in attributes.items()})
