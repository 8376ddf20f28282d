"""Ways to make a graph with shorter axes."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

import numpy as np

from lpt.analysis.extraction.cutting import is_index, without_unread
from lpt.analysis.fixes.editor import refitted
from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Constant, Graph, Node, Tensor, Value
from lpt.graph.types import size

SMALL_LENGTH = 16
"""Axes are not cut below this, where a runtime starts to pick other kernels."""
_LENGTH_ATTRIBUTES = {"group", "kernel_shape", "split"}
"""Of ONNX nodes. They must agree with the shapes of the inputs."""
Port: TypeAlias = tuple[Node, int]


def narrowed(graph: Graph, dropped: Collection[Port]) -> Graph | None:
    """Without these inputs of Concats. Weights and shapes behind them are cut to fit."""
    lengths: dict[int, int] = {}
    for concat in dict.fromkeys(node for node, _ in dropped):
        was, now = concat.output.shape, refitted(concat, _kept_inputs(concat, dropped)).output.shape
        pairs = *zip(was or (), now or (), strict=False), (size(was), size(now))
        lengths |= {a: b for a, b in pairs if a and b and a not in (b, DYNAMIC)}
    return with_lengths(graph, lengths, dropped)


def _kept_inputs(node: Node, dropped: Collection[Port]) -> list[Tensor]:
    return [tensor for port, tensor in enumerate(node.inputs) if (node, port) not in dropped]


def with_lengths(
    graph: Graph, lengths: Mapping[int, int], dropped: Collection[Port] = ()
) -> Graph | None:
    """`None` if the shapes no longer fit each other."""
    swapped: dict[Tensor, Tensor] = {}
    nodes = []
    for old in graph:
        for tensor in old.inputs:
            if isinstance(tensor, Constant) and tensor not in swapped:
                swapped[tensor] = _sliced(tensor, lengths, is_index(old, tensor))
        if old.op == "Parameter":
            value = old.output
            shape = value.shape and tuple(lengths.get(n, n) for n in value.shape)
            node = old.replace(outputs=(Value(value.type, shape, names=value.names),))
        else:
            try:
                inputs = [swapped[tensor] for tensor in _kept_inputs(old, dropped)]
                node = refitted(old, inputs, _resized_attributes(old, lengths))
            except ModelError:
                return None
        swapped.update(zip(old.outputs, node.outputs, strict=True))
        nodes.append(node)
    return without_unread(nodes)


def _resized_attributes(node: Node, lengths: Mapping[int, int]) -> dict[str, Any] | None:
    """The attributes with their lengths changed; `None` if there are none to change."""
    attrs = dict(node.attrs)
    for key in _LENGTH_ATTRIBUTES & attrs.keys() if node.composite and not node.opaque else ():
        old = attrs[key]
        attrs[key] = (
            tuple(lengths.get(n, n) for n in old) if type(old) is tuple else lengths.get(old, old)
        )
    return None if attrs == node.attrs else attrs


def _sliced(old: Constant, lengths: Mapping[int, int], holds_lengths: bool) -> Constant:
    if holds_lengths and old.known and len(old.shape) == 1 and old.size <= SMALL_LENGTH:
        return Constant.of([lengths.get(n, n) for n in old.array.tolist()], old.type, old.name)
    shape = tuple(lengths.get(n, n) for n in old.shape)
    if shape == old.shape:
        return old
    corner = tuple(map(slice, shape))
    return Constant(old.type, shape, lambda array: np.array(array[corner]), (old,), old.name)
