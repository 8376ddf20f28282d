"""Editing a constant or an attribute, from the text that a user types."""

from __future__ import annotations

import json
import math
import re
from typing import Any, NamedTuple

from lpt.analysis.fixes.editor import GraphEditor
from lpt.errors import ModelError
from lpt.formats import expanded
from lpt.formats.attributes import typed
from lpt.formats.checks import check_graph
from lpt.formats.graph_file.literals import to_array, to_values
from lpt.formats.spelling import known_type, unknown
from lpt.graph import Constant, Graph, Node
from lpt.graph.types import TYPES, format_shape
from lpt.ops import OPS, role

MAX_SHOWN = 64
_NUMBER = re.compile(r"(?<![\w.])[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf)(?![\w.])", re.I)
_SPACE = re.compile(r"(?<=[\d.])\s+(?=[-+.\d])")


class Field(NamedTuple):
    key: int | str
    """An input's index, or an attribute's name."""
    label: str
    text: str
    """Its value as it would be typed; empty if that is too long."""


def editable(graph: Graph, name: str) -> list[Field]:
    """A node of the input graph has them; one that a step made has none."""
    node = graph.get(name)
    node = expanded(graph).get(name) if node and node.composite else node
    if node is None or node.op == "Result":
        return []
    fields = [
        Field(port, f"{role(node, port)} ({c.type}, {format_shape(c.shape)})", _as_typed(c))
        for port, tensor in enumerate(node.inputs)
        if (c := tensor.constant) and c.type in TYPES
    ]
    keys = () if node.opaque else OPS[node.op].attrs
    return fields + [Field(key, key, _attribute_as_typed(node.attrs.get(key))) for key in keys]


class Edit(NamedTuple):
    """A constant is typed as one number, which fills its shape, or as a list, which may be
    nested. Another type may come first: `i8 0`.
    """

    node: str
    key: int | str
    typed: str

    @property
    def text(self) -> str:
        what = self.key if isinstance(self.key, str) else f"input {self.key}"
        return f"set {what} of {self.node} to {self.typed.strip()}"

    def apply(self, graph: Graph) -> Graph:
        if self.node not in graph or graph[self.node].composite:
            graph = expanded(graph)  # Its fields are those of the operations of `lpt.ops`.
        keys = [field.key for field in editable(graph, self.node)]
        if self.key not in keys:
            raise unknown(f"constant or attribute of {self.node}", str(self.key), [*map(str, keys)])
        node, text = graph[self.node], self.typed.replace("−", "-").strip()
        editor = GraphEditor(graph)
        if isinstance(self.key, str):
            value = typed(self.key, OPS[node.op].attrs[self.key], text.strip("[]()"))
            editor.set_attribute(node, self.key, value)
        else:
            old = node.inputs[self.key]
            assert old.constant
            constant = _parsed(text, old.constant)
            for each in _with_partners(graph, node):
                if each is node or (self.key and each.inputs[self.key : self.key + 1] == (old,)):
                    editor.feed(each, self.key, constant)
        edited = editor.finish()
        check_graph(edited)
        return edited


def _with_partners(graph: Graph, node: Node) -> list[Node]:
    """A QuantizeLinear and its DequantizeLinears go on sharing the constants that they share."""
    first = graph.producer(node.inputs[0]) if node.op == "DequantizeLinear" else node
    if first is None or first.op != "QuantizeLinear":
        return [node]
    return [
        first,
        *(each for each in graph.consumers(first.output) if each.op == "DequantizeLinear"),
    ]


def _parsed(text: str, old: Constant) -> Constant:
    word, _, rest = text.partition(" ")
    type, numbers = (named, rest) if (named := known_type(word)) in TYPES else (old.type, text)
    assert type
    try:
        spelt = _NUMBER.sub(_as_json, _SPACE.sub(",", numbers.strip()))
        values = json.loads(spelt if spelt.startswith("[") else f"[{spelt}]")
    except (ValueError, RecursionError):
        values = None
    if not values:
        raise ModelError(f"{text!r:.60} is neither a number nor a list of numbers")
    array = to_array(values, type, None)
    if array.ndim == 1 and (array.size in (1, math.prod(old.shape)) or len(old.shape) > 1):
        array = to_array(values, type, old.shape)
    return Constant.of(array, type)


def _as_json(number: re.Match[str]) -> str:
    text = number[0]
    return str(int(text)) if text.lstrip("+-").isdecimal() else json.dumps(float(text))


def _as_typed(constant: Constant) -> str:
    if not constant.known or constant.size > MAX_SHOWN:
        return ""
    return ", ".join(map(_attribute_as_typed, to_values(constant.array)))


def _attribute_as_typed(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ", ".join(map(str, value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
