"""The skeleton of a graph: its layers and joins, without quantizers or shape arithmetic."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container
from typing import NamedTuple

from lpt.graph import Graph, Node, Tensor

_CONVERSIONS = ("FakeQuantize", "FakeConvert", "Convert", "Cast", "Identity", "Assign")
_SHAPES = ("ShapeOf", "Shape", "Size")
_LANDMARKS = re.compile("Pool|Reduce|Interpolate|Resize|Split")
"""Operations that keep a box of their own, even in a plain chain."""
_MAX_ALIKE_ENDS = 3
"""More inputs or outputs whose names differ only in numbers are a cache, and are not drawn."""


class Edge(NamedTuple):
    source: int
    target: int
    """The indices of two leaves."""
    slot: int
    """That of the node that reads the value."""
    value: Tensor


class Skeleton(NamedTuple):
    leaves: list[list[Node]]
    """Each is a node with the simple ones that follow it. A branch's leaves stand together."""
    edges: list[list[Edge]]
    """Those that enter each leaf."""
    leaf_of_slot: list[int]
    shared: set[int]
    """The leaves that serve many distant blocks, as an attention mask does."""


def plain_op(node: Node) -> str:
    """The operation's name without its domain."""
    return node.op.rpartition(".")[2]


def skeleton_of(graph: Graph, layers: Container[str]) -> Skeleton:
    nodes = list(graph)
    reads, host = _data_flow(nodes, layers)
    consumers = Counter(source for found in reads.values() for source in found)
    chains: dict[int, list[int]] = {}
    for slot, found in reads.items():
        node, source = nodes[slot], next(iter(found), slot)
        if len(found) == consumers[source] == 1 and _follows(node, nodes[source], layers):
            host[slot] = host[source]
            chains[host[slot]].append(slot)
        else:
            chains[slot] = [slot]
    for slot, kept in enumerate(host):
        host[slot] = host[kept] if kept >= 0 else kept
    before = {head: sorted({host[source] for source in reads[head]}) for head in chains}
    order, shared = _in_order(before, {head for head in chains if nodes[head].name in layers})
    index = {head: number for number, head in enumerate(order)}
    edges = [
        [Edge(index[host[source]], index[head], head, v) for source, v in reads[head].items()]
        for head in order
    ]
    leaf_of_slot = [index.get(head, -1) for head in host]
    slots = {node: slot for slot, node in enumerate(nodes)}
    for slot in reversed(range(len(nodes))):
        if leaf_of_slot[slot] < 0:  # A constant or a shape belongs to its first consumer.
            using = (slots[each] for v in nodes[slot].outputs for each in graph.consumers(v))
            leaf_of_slot[slot] = leaf_of_slot[min(using, default=order[0])] if order else 0
    leaves = [[nodes[slot] for slot in chains[head]] for head in order]
    return Skeleton(leaves, edges, [max(0, n) for n in leaf_of_slot], {index[h] for h in shared})


def _data_flow(
    nodes: list[Node], layers: Container[str]
) -> tuple[dict[int, dict[int, Tensor]], list[int]]:
    """For each node that is drawn, the drawn nodes that it reads; and the one that each belongs to.

    Nodes are given by their slots. A constant or a shape belongs to −1.
    """
    ends = {n: (n.op, re.sub(r"\d+", "", end_name(n))) for n in nodes if _is_end(n)}
    alike = Counter(ends.values())
    caches = {node for node, family in ends.items() if alike[family] > _MAX_ALIKE_ENDS}
    for op in ("Parameter", "Result"):
        if same := [node for node in ends if node.op == op]:
            caches -= set(same[:1] if caches.issuperset(same) else ())
    source: dict[Tensor, int] = {}
    codes: set[Tensor] = set()
    reads: dict[int, dict[int, Tensor]] = {}
    host = [-1] * len(nodes)
    for slot, node in enumerate(nodes):
        op = plain_op(node)
        found = {source[each]: each for each in reversed(node.inputs) if each in source}
        is_kept = node.name in layers or (node in ends and node not in caches)
        if not is_kept and (not found or op in _SHAPES):
            continue
        dequantizes = op in ("Subtract", "Multiply") and node.inputs[0] in codes
        is_wire = op in _CONVERSIONS or op.endswith("uantizeLinear") or dequantizes
        if not is_kept and len(found) == 1 and (is_wire or node in caches):
            (host[slot],) = found
            outputs = node.outputs[:1]  # A dynamic quantizer's other outputs are its constants.
            codes.update(outputs if op in ("Convert", "Subtract") else ())
        else:
            reads[slot], host[slot], outputs = found, slot, node.outputs
        source |= dict.fromkeys(outputs, host[slot])
    return reads, host


def _is_end(node: Node) -> bool:
    return node.op in ("Parameter", "Result")


def end_name(node: Node) -> str:
    return str(node.attrs["name"]) if node.op == "Result" else node.name


def _follows(node: Node, source: Node, layers: Container[str]) -> bool:
    """Whether `node` can share the box of the one node that it reads."""
    if _is_end(node) or _is_end(source) or node.name in layers:
        return False
    return node.origin == source.origin or not _LANDMARKS.search(node.op)


def _in_order(before: dict[int, list[int]], layers: set[int]) -> tuple[list[int], list[int]]:
    """The leaves depth first, the main line before what joins it; and the shared leaves."""
    depth: dict[int, int] = {}
    length: dict[int, int] = {}
    after: dict[int, list[int]] = {leaf: [] for leaf in before}
    for leaf, sources in before.items():
        depth[leaf] = max((depth[each] for each in sources), default=0) + (leaf in layers)
        length[leaf] = max((length[each] for each in sources), default=0) + 1
        for each in sources:
            after[each].append(leaf)

    def is_shared(leaf: int) -> bool:
        joins = {depth[each] for each in after[leaf] if len(before[each]) > 1} - {depth[leaf]}
        return depth[leaf] <= 1 and (len(joins) > 1 or len(after[leaf]) > 8)

    def main_first(leaf: int) -> tuple[int, int, int]:
        return -depth[leaf], -length[leaf], leaf

    shared = list(filter(is_shared, before))
    inputs = [leaf for leaf in before if not before[leaf] and leaf not in layers]
    sinks = sorted((leaf for leaf in before if not after[leaf]), key=lambda leaf: depth[leaf])
    done: dict[int, None] = {}
    stack = [*inputs[: _MAX_ALIKE_ENDS + 1], *shared, *sinks][::-1]
    while stack:
        if waiting := [each for each in before[stack[-1]] if each not in done]:
            stack += sorted(waiting, key=main_first, reverse=True)
        else:
            done[stack.pop()] = None
    return list(done), shared
