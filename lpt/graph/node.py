"""The node: one operation on tensors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from lpt.graph.values import Tensor, Value

_NO_ATTRS: Mapping[str, Any] = {}


class Opaque(NamedTuple):
    """Marks an operation that `lpt` does not know, and keeps what is needed to save it again."""

    format: str
    """Where it came from: `ir`, `onnx` or `json`."""
    body: Any = None
    """Whatever else the file said about it, as JSON data. Only the formats look inside."""


class Expansion(NamedTuple):
    """A composite node spelt out in the operations of `lpt.ops`."""

    nodes: list[Node]
    """From producers to consumers. The primary one has the composite node's name."""
    results: tuple[Tensor, ...]
    """One for each output. Where the node computes nothing, it is an input or a constant."""


class Composite(Protocol):
    """An operation of a file format that is defined by its expansion, such as ONNX's Gemm."""

    @property
    def opset(self) -> int: ...

    @property
    def roles(self) -> tuple[str, ...]:
        """What its first inputs are for."""

    def expand(self, name: str, inputs: tuple[Tensor, ...], attrs: Mapping[str, Any]) -> Expansion:
        """New nodes with new values. Raises `ModelError` where the inputs do not fit."""


class Node:
    """Treat it as immutable, and use `replace`. Nodes compare by identity: a rewritten layer is
    a new node with the old name.
    """

    __slots__ = (
        *("attrs", "composite", "expansion", "inputs", "meta", "name"),
        *("op", "opaque", "origin", "outputs", "version"),
    )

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
        composite: Composite | None = None,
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
        self.composite = composite
        self.expansion: Expansion | None = None
        """The cache of `lpt.ops.expansion`. `replace` does not copy it."""

    @property
    def output(self) -> Value:
        return self.outputs[0]

    @property
    def plain_op(self) -> str:
        """The operation as it is shown: that of a composite node without its domain."""
        return self.op.rpartition(".")[2] if self.composite else self.op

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
            self.composite,
        )
        for field, value in changes.items():
            setattr(node, field, value)
        return node

    def __repr__(self) -> str:
        return f"Node({self.name}: {self.op})"
