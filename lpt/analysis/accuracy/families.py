"""Families: the same quantizer in each of a network's repeated blocks."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Hashable, Iterator, Sequence

from lpt.analysis.accuracy.sites import Site
from lpt.graph import Graph, Node, Tensor
from lpt.graph.types import FLOATS
from lpt.ops.layers import ANY_LAYER

_MAX_NODES = 64
_NUMBERS = re.compile(r"[_.]?\d+")


def in_families(graph: Graph, groups: Sequence[list[Site]]) -> list[list[list[Site]]]:
    """Members are named alike but for numbers, follow a like layer alike, and feed like nodes."""
    families: dict[Hashable, list[list[Site]]] = {}
    for group in groups:
        site = group[0]
        fed = frozenset(node.op for node in consumers(graph, group[-1]))
        way = tuple((node.op, *_constant_shapes(node)) for node in way_to_layer(graph, site.tensor))
        is_weights = site.tensor.constant is not None
        key = _NUMBERS.sub("", site.name), is_weights, site.tensor.shape, way, fed
        families.setdefault(key, []).append(group)
    return list(families.values())


def consumers(graph: Graph, site: Site) -> Iterator[Node]:
    """The nodes that compute on what a quantizer gives."""
    for end in site.ends or [site.node]:
        yield from (node for node in graph.consumers(end.output) if node.op != "ShapeOf")


def _constant_shapes(node: Node) -> list[object]:
    return [each.shape for each in node.inputs if each.constant] if node.op in ANY_LAYER else []


def way_to_layer(graph: Graph, tensor: Tensor) -> list[Node]:
    """The shortest way up to a layer, which comes last; none if no layer is near."""
    waiting: deque[tuple[Tensor, list[Node]]] = deque([(tensor, [])])
    seen: set[Node] = set()
    while waiting and len(seen) < _MAX_NODES:
        tensor, way = waiting.popleft()
        node = graph.producer(tensor)
        if node is None or node in seen or tensor.constant or node.op == "ShapeOf":
            continue
        seen.add(node)
        if node.op in ANY_LAYER:
            return [*way, node]
        data = [each for each in node.inputs if each.type in FLOATS or each is node.inputs[0]]
        waiting += ((each, [*way, node]) for each in data)
    return []
