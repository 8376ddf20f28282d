"""The node: one operation on tensors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from lpt.graph.values import Tensor, Value

_NO_ATTRS: Mapping[str, Any] = {}


class Opaque(NamedTuple):
    """Marks an operation that `lpt` does not know, and keeps what is needed to save it again."""

    format: str
    """Where it came from: `ir`, `onnx` or `json`."""
    body: Any = None
    """Whatever else the file said about it, as JSON data. Only the formats look inside."""


class Node:
    """Treat it as immutable, and use `replace`. Nodes compare by identity: a rewritten layer is
    a new node with the old name.
    """

    __slots__ = ("attrs", "inputs", "meta", "name", "op", "opaque", "origin", "outputs", "version")

    def __init__(
        self,
        name: str,
        op: str,
        inputs: tuple[Tensor, ...],
        outputs: tuple[Value, ...],
        attrs: Mapping[str, Any] = _NO_ATTRS,
        meta: Mapping[str, Any] | None = None,
        origin: tuple[str, ...] | None = None,
        version: str | None = None,
        opaque: Opaque | None = None,
    ) -> None:
        self.name = name
        self.op = op
        self.inputs = inputs
        self.outputs = outputs
        self.attrs = attrs
        self.meta = meta
        self.origin = (name,) if origin is None else origin
        """The nodes of the user's file that it came from, the primary one first."""
        self.version = version
        """The operation set that the file names, such as `opset8`."""
        self.opaque = opaque

    @property
    def output(self) -> Value:
        return self.outputs[0]

    def replace(self, **changes: Any) -> Node:
        node = Node(
            self.name,
            self.op,
            self.inputs,
            self.outputs,
            self.attrs,
            self.meta,
            self.origin,
            self.version,
            self.opaque,
        )
        for field, value in changes.items():
            setattr(node, field, value)
        return node

    def __repr__(self) -> str:
        return f"Node({self.name}: {self.op})"
