"""Changing the file's graph. Unlike a patch, an edit may change numbers, types and shapes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.formats import expanded
from lpt.formats.building import Names
from lpt.graph import Constant, Graph, Node, Tensor, Value
from lpt.ops import fold, make_node, remade


class Chain:
    """New nodes, each reading the one before."""

    def __init__(self, tensor: Tensor, name: str) -> None:
        self.tensor = tensor
        self.name = name
        self.nodes: list[Node] = []

    def add(
        self, op: str, *operands: Any, name: str = "", type: str | None = None, **attrs: Any
    ) -> None:
        with np.errstate(over="ignore"):  # An attention mask's range ends at the least f32.
            inputs = [x if isinstance(x, Tensor) else Constant.of(x, "f32") for x in operands]
        name = name or f"{self.name}/{op.lower()}"
        self.nodes.append(make_node(name, op, [self.tensor, *inputs], attrs, type=type))
        self.tensor = self.nodes[-1].output

    def convert(self, type: str) -> None:
        if self.tensor.type != type:
            self.add("Convert", type=type)


def uses_pairs(graph: Graph) -> bool:
    """Whether the file quantizes with QuantizeLinear and DequantizeLinear, not FakeQuantize."""
    return "onnx" in graph.info or any(node.op == "QuantizeLinear" for node in graph)


class GraphEditor:
    """Collects changes to the nodes of `graph`, and then makes the new graph in one pass.

    A new node gets the name that it asks for if the node that had it goes, and else a number too.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._before: dict[Node, list[Node]] = {}
        self._inputs: dict[Node, dict[int, Tensor]] = {}
        self._attrs: dict[Node, Mapping[str, Any]] = {}
        self._instead: dict[Node, list[Node]] = {}

    @cached_property
    def view(self) -> Graph:
        """The graph in the operations of `lpt.ops`, for reading. The two share their values."""
        return expanded(self.graph)

    @cached_property
    def uses_pairs(self) -> bool:
        return uses_pairs(self.graph)

    def node(self, name: str) -> Node:
        if (node := self.graph.get(name)) is None:
            raise ModelError(f"the fix is for {name}, which this graph does not have")
        return node

    def feed(self, node: Node, port: int, tensor: Tensor, made_by: Sequence[Node] = ()) -> None:
        """Give one input of one node another tensor."""
        self._before.setdefault(node, []).extend(made_by)
        self._inputs.setdefault(node, {})[port] = tensor

    def set_attribute(self, node: Node, key: str, value: Any) -> None:
        self._attrs[node] = {**self._attrs.get(node, node.attrs), key: value}

    def replace(self, node: Node, nodes: list[Node]) -> None:
        """Make all consumers of `node` read the last of `nodes`, which may read `node` itself,
        or else give its very value.
        """
        self._instead[node] = nodes

    def finish(self) -> Graph:
        swapped: dict[Tensor, Tensor] = {}
        nodes: list[Node] = []
        new: set[Node] = set()

        def add(old: Node, is_new: bool) -> None:
            fed = self._inputs.get(old, {})
            inputs = [fed.get(port, tensor) for port, tensor in enumerate(old.inputs)]
            inputs = [swapped.get(tensor, tensor) for tensor in inputs]
            node = refitted(old, inputs, self._attrs.get(old))
            swapped.update(zip(old.outputs, node.outputs, strict=True))
            nodes.append(node)
            if is_new:
                new.add(node)

        for old in self.graph:
            for node in self._before.get(old, ()):
                add(node, True)
            instead = self._instead.get(old, [])
            if not (instead and instead[-1].outputs == old.outputs):
                add(old, False)
            for node in instead:
                add(node, True)
            if instead:
                swapped[old.output] = nodes[-1].output
        return Graph(_named(self._still_read(nodes, new), new), self.graph.info)

    def _still_read(self, nodes: list[Node], new: set[Node]) -> list[Node]:
        """What nothing read before the edits stays as it was."""
        read: set[Tensor] = set()
        kept = []
        for node in reversed(nodes):
            old = None if node in new else self.graph[node.name]
            stays = old and (old.op == "Parameter" or not self._is_read(old))
            if stays or not read.isdisjoint(node.outputs):
                read.update(node.inputs)
                kept.append(node)
        return kept[::-1]

    def _is_read(self, node: Node) -> bool:
        return any(next(self.graph.consumers(value), None) for value in node.outputs)


def _named(nodes: list[Node], new: set[Node]) -> list[Node]:
    """A tensor's names go with the name of its node, so that no two tensors have the same."""
    names = Names(node.name for node in nodes if node not in new)
    tensor_names = {
        name for node in nodes if node not in new for v in node.outputs for name in v.names
    }
    named = []
    for node in nodes:
        if node in new:
            name = names.unique(node.name)
            node.output.names = tuple(n for n in node.output.names if n not in tensor_names)
            tensor_names.update(node.output.names)
            node = node.replace(name=name, origin=(name,))
        named.append(node)
    return named


def refitted(old: Node, inputs: Sequence[Tensor], attrs: Mapping[str, Any] | None = None) -> Node:
    """`old` with other inputs or attributes. An output that its consumers cannot tell from the old
    one stays the same value, so a change ripples no further than it must.
    """
    if attrs is None and tuple(inputs) == old.inputs:
        return old
    changed = old.replace(inputs=tuple(inputs), attrs=old.attrs if attrs is None else attrs)
    if old.opaque:
        if [(t.type, t.shape) for t in inputs] != [(t.type, t.shape) for t in old.inputs]:
            raise ModelError(f"{old.name}: cannot tell what {old.op} gives for other inputs")
        return changed
    before = remade(old, old.inputs, old.attrs)
    after = remade(old, inputs, changed.attrs)
    if len(after.outputs) != len(before.outputs):
        raise ModelError(f"{old.name} ({old.op}): it would have another number of outputs")
    outputs = []
    for own, was, now in zip(old.outputs, before.outputs, after.outputs, strict=False):
        # What the file states beyond inference holds for as long as inference says the same.
        type = own.type if own.type != was.type or old.op == "Convert" else now.type
        shape = own.shape if was.shape == now.shape else now.shape
        folds = any(value.constant or value.partial for value in (own, now))
        same = (type, shape) == (own.type, own.shape) and not folds
        outputs.append(own if same else Value(type, shape, names=own.names))
    return fold(changed.replace(outputs=tuple(outputs), attrs=after.attrs))
