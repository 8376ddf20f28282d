"""The structure of the graph file. Its checks and its JSON Schema both come from here."""

from __future__ import annotations

import json
import re
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import UNSET, Meta, UnsetType

from lpt.errors import ModelError
from lpt.formats.limits import check_nesting, check_node_count, too_deep
from lpt.formats.spelling import nearest, unknown
from lpt.ops import OPS

VERSION = 1

Name: TypeAlias = Annotated[str, Meta(min_length=1)]
Dimensions: TypeAlias = tuple[Annotated[int, Meta(ge=-1)], ...]
Port: TypeAlias = Annotated[int, Meta(ge=0)]


class Record(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class Output(Record):
    """One output of a node. A shape of null has a dynamic rank."""

    type: str | None = None
    shape: Dimensions | UnsetType | None = UNSET
    names: tuple[str, ...] = ()


class Data(Record):
    """A constant has `values`, or a `tensor` in the weights file, or is `missing`."""

    type: str | None = None
    shape: Dimensions | UnsetType | None = UNSET
    values: Any = None
    tensor: str | None = None
    missing: bool = False
    meta: dict[str, Any] | None = None


class Operand(Data):
    """An output of a node, or a constant in place."""

    node: Name | None = None
    port: Port = 0


Input: TypeAlias = str | bool | int | float | list[Any] | Operand


class Foreign(Record):
    """What the original file said about an operation that lptviz does not know."""

    format: Literal["ir", "onnx", "json"]
    body: Any = None
    constants: list[Data] | None = None


class Entry(Data, kw_only=True):
    """A node."""

    name: Name
    op: Name
    inputs: list[Input] = msgspec.field(default_factory=list)
    attrs: dict[str, Any] = msgspec.field(default_factory=dict)
    names: tuple[str, ...] = ()
    outputs: list[Output] | None = None
    version: str | None = None
    opaque: Foreign | None = None


class ResultLayer(Record):
    """The name and meta of the IR layer that gave an output."""

    name: Name
    meta: dict[str, Any] | None = None


class Notes(Record, omit_defaults=True):
    """The text of a lesson."""

    intro: str = ""
    rules: dict[str, str] = msgspec.field(default_factory=dict)
    nodes: dict[str, str] = msgspec.field(default_factory=dict)


class Document(Record, kw_only=True):
    """An lptviz graph file."""

    schema: str = msgspec.field(default="", name="$schema")
    version: Literal[1] = 1
    title: str | None = None
    description: str | None = None
    target: str | None = None
    notes: Notes | None = None
    weights: str | None = None
    nodes: Annotated[list[Entry], Meta(min_length=1)]
    outputs: dict[Name, Input] | list[Name] | None = None
    results: dict[str, ResultLayer] = msgspec.field(default_factory=dict)
    ir: list[Any] | None = None


def schema() -> dict[str, Any]:
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **msgspec.json.schema(Document)}


def parse(data: bytes) -> Any:
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise ModelError(f"line {error.lineno}, column {error.colno}: {_cause(error)}") from None
    except UnicodeDecodeError as error:
        raise ModelError(f"byte {error.start}: not text in UTF-8 or UTF-16") from None
    except ValueError:
        raise ModelError("a number has too many digits") from None
    except RecursionError:
        raise too_deep() from None


def _cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip()
    if not after or error.msg.startswith("Unterminated"):
        return "the file is cut off"
    if before.endswith(",") and after[0] in "]}":
        return f"not valid JSON: a comma before {after[0]}"
    if after.startswith(("#", "//", "/*")):
        return "not valid JSON, which has no comments"
    return f"not valid JSON at {after[:12]!r}: {error.msg}"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            place = f"node {found['name']!r}: " if "name" in found else ""
            raise ModelError(f"{place}the key {key!r} is repeated")
        found[key] = value
    return found


def validate(data: Any) -> Document:
    if not isinstance(data, dict):
        raise ModelError("not an lptviz graph, which is an object with a list of 'nodes'")
    if "nodes" not in data:
        if misspelt := nearest("nodes", data.keys() - {"notes"}, 0.75):
            raise unknown("key", misspelt, ["nodes"])
        raise ModelError("not an lptviz graph: it has no 'nodes'")
    if isinstance(version := data.get("version"), int) and version > VERSION:
        raise ModelError(f"version {version} of the graph file needs a newer lptviz")
    if isinstance(data.get("nodes"), list):
        check_node_count(len(data["nodes"]))
    check_nesting(data)
    try:
        return msgspec.convert(data, Document, strict=False)
    except msgspec.ValidationError as error:
        raise _explained(str(error), data) from None
    except UnicodeEncodeError as error:
        raise ModelError(f"{error.object!r} is not valid Unicode") from None


def checked_notes(data: Any) -> Any:
    try:
        return msgspec.to_builtins(msgspec.convert(data, Notes))
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise ModelError(f"notes: {error}") from None


def checked_body(body: Any) -> Any:
    """An opaque node's body is free, except that the verdicts read its `layers`."""
    if isinstance(body, dict):
        try:
            msgspec.convert(body.get("layers", []), list[tuple[str, str]])
        except msgspec.ValidationError:
            raise ModelError("each of its body's 'layers' is a name and an operation") from None
    return body


_RECORD_AT: dict[str, type[Record]] = {
    r"": Document,
    r"notes": Notes,
    r"nodes\[\d+]": Entry,
    r"nodes\[\d+]\.outputs.*": Output,
    r".*opaque": Foreign,
    r"results.*": ResultLayer,
    r".*": Operand,
}


def _explained(message: str, data: dict[str, Any]) -> ModelError:
    """msgspec's message, with the node's name for its index and the nearest key."""
    cause, _, path = message.partition(" - at `")
    path = path.rpartition("$")[2].strip(".`")
    if key := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
        record = next(kind for where, kind in _RECORD_AT.items() if re.fullmatch(where, path))
        cause = str(unknown("key", key[1], record.__struct_encode_fields__))
        if record is Entry and any(key[1] in op.attrs for op in OPS.values()):
            cause = f"{key[1]!r} is an attribute, which goes inside 'attrs'"
    elif re.search(r"shape\[\d+]$", path):
        cause = "a length is a whole number, or -1 if it is dynamic"
    elif cause == "Expected `array` of length >= 1":
        cause = "the list is empty"
    else:
        cause = cause.replace("Object missing required field", "it has no")
        cause = cause[0].lower() + cause[1:]
    if inside := re.fullmatch(r"nodes\[(\d+)]\.?(.*)", path):
        entry = data["nodes"][int(inside[1])]
        if isinstance(entry, dict) and entry.get("name"):
            path = f"node {entry['name']!r}, {inside[2]}".removesuffix(", ")
    return ModelError(f"{path}: {cause}" if path else cause)


if __name__ == "__main__":
    print(json.dumps(schema(), indent=1))
