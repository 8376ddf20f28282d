"""What a patch changes. No cost depends on the graph's size."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from lpt.errors import ModelError
from lpt.graph import Array, Graph, Node, Patch, Tensor, Value
from lpt.graph.values import KEPT_ELEMENTS

REMOVED, ADDED, CHANGED = "−", "+", "~"


class Difference(NamedTuple):
    what: str
    """`operation`, `type`, `shape`, an attribute's name, or `input 1` with the two tensors."""
    before: Any
    after: Any


class Change(NamedTuple):
    """One name in a patch, with the node that had it and the node that has it."""

    old: Node | None
    new: Node | None

    @property
    def mark(self) -> str:
        return CHANGED if self.old and self.new else REMOVED if self.old else ADDED

    def differences(self) -> Iterator[Difference]:
        old, new = self
        if not (old and new):
            return
        fields = [Difference("operation", old.plain_op, new.plain_op)]
        for before, after in zip(old.outputs[:1], new.outputs, strict=False):
            fields.append(Difference("type", before.type, after.type))
            fields.append(Difference("shape", before.shape, after.shape))
        for key in {**old.attrs, **new.attrs}:
            fields.append(Difference(key, old.attrs.get(key), new.attrs.get(key)))
        yield from (field for field in fields if field.before != field.after)
        for port, (was, now) in enumerate(zip_longest(old.inputs, new.inputs)):
            if was is not now and not (was and now and _same_constant(was, now)):
                yield Difference(f"input {port}", was, now)


def changes(patch: Patch) -> list[Change]:
    """The nodes that go, then those that change or come, each from producers to consumers."""
    old = {node.name: node for node in patch.removed}
    staying = [Change(old.pop(node.name, None), node) for node in patch.added]
    return [Change(node, None) for node in old.values()] + staying


def small_values(tensor: Tensor) -> Array | None:
    """The values of a constant, unless they are many or cannot be had: weights stay on disk."""
    constant = tensor.constant
    if constant and constant.known and constant.size <= KEPT_ELEMENTS:
        with suppress(ModelError):
            return constant.array
    return None


def _same_constant(first: Tensor, second: Tensor) -> bool:
    if (first.type, first.shape) != (second.type, second.shape):
        return False
    values, others = small_values(first), small_values(second)
    return values is not None and others is not None and np.array_equal(values, others)


class Preview(Graph):
    """`producer` and `consumers` as a patch would leave them. Applying it may copy the history."""

    __slots__ = ("_consumers", "_producers", "_removed")

    def __init__(self, graph: Graph, patch: Patch) -> None:
        self.history, self.step = graph.history, graph.step
        self._removed = set(patch.removed)
        self._producers: dict[Tensor, Node] = {}
        self._consumers: dict[Tensor, dict[Node, None]] = {}
        for node in patch.added:
            self._producers.update(dict.fromkeys(node.outputs, node))
            for tensor in node.inputs:
                if type(tensor) is Value:
                    self._consumers.setdefault(tensor, {})[node] = None

    def producer(self, tensor: Tensor) -> Node | None:
        node = self._producers.get(tensor) or super().producer(tensor)
        return None if node in self._removed else node

    def consumers(self, tensor: Tensor) -> Iterator[Node]:
        yield from reversed(self._consumers.get(tensor, {}))
        yield from (node for node in super().consumers(tensor) if node not in self._removed)
