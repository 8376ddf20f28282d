"""Cutting out a small model in which one node fares as it does in the whole, for a bug report."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import TypeAlias

import numpy as np

from lpt.analysis.fixes.revision import refitted
from lpt.analysis.why import Explanation, why
from lpt.engine import Rewriter
from lpt.errors import ModelError, RuleError
from lpt.formats.building import Names, result, result_name
from lpt.graph import Constant, Graph, Node, Tensor, Value
from lpt.graph.types import FLOATS, UNKNOWN_TYPE
from lpt.ops import OPS
from lpt.rules import Dequantization

SMALL_LENGTH = 16
"""Axes are not cut below this, where a runtime starts to pick other kernels."""
MOST_TRIES = 300
Holds: TypeAlias = Callable[[Graph], bool]


def extract(rewriter: Rewriter, name: str) -> Graph:
    """Grow a neighbourhood until a replay of it gives the same verdict for the same reason, then
    drop nodes and shorten axes for as long as it still does.
    """
    whole = rewriter.timeline.start
    original = why(rewriter, name)
    centre = whole.get(original.layer.node if original.layer else original.node)
    if centre is None:
        raise ModelError(f"{name} is made by a rewrite; name a node of the model's file")
    fate = _fate(original)

    def explain(graph: Graph) -> Explanation:
        return why(Rewriter(graph, rewriter.target, rules=rewriter.own_rules), original.node)

    def holds(graph: Graph) -> bool:
        try:
            return _fate(explain(graph)) == fate
        except (ModelError, RuleError):
            return False

    named = filter(None, (whole.get(link.node) for link in original.chain))
    for nodes in _neighbourhoods(whole, [centre, *named]):
        if holds(_cut(whole, nodes)):
            break
    part = _shortened(_cut(whole, _fewest(whole, nodes, holds)), holds)
    info = {
        "description": _description(explain(part)),
        "target": rewriter.target.name,
        "sources": whole.info.get("sources", ()),
    }
    return Graph(part, info)


def _fate(explanation: Explanation) -> Hashable:
    """All that must stay the same."""
    layer, trace, cause = explanation.layer, explanation.trace, explanation.cause
    hazards = frozenset(hazard.code for hazard in explanation.hazards)
    if layer and trace and cause:
        root, chain = trace.root, frozenset(link.node for link in trace.chain[:2])
        return layer.verdict, cause.code, root.code, root.op, trace.port, chain, hazards
    looks = frozenset(
        (look.rule, failure.condition.code if (failure := look.candidate.failure) else None)
        for look in explanation.looks
        if look.candidate
    )
    held = cause.code if cause and not (looks or layer) else None
    return layer and (layer.verdict, layer.input_types), looks, held, hazards


def _description(explanation: Explanation) -> str:
    if explanation.chain:
        return " ← ".join(link.text for link in explanation.chain)
    if explanation.layer:
        return f"{explanation.node} runs in int8"
    looks = [f"{look.rule} {look.outcome}" for look in explanation.looks if look.candidate]
    return f"{explanation.node}: {', '.join(looks) or 'no rule matches'}"


def _neighbourhoods(graph: Graph, seeds: list[Node]) -> Iterator[list[Node]]:
    """Each about twice the one before, the nearest nodes first. The last is the whole graph."""
    nodes = list(dict.fromkeys(seeds))
    seen, goal = set(nodes), len(nodes)
    for index, node in enumerate(nodes):  # The list grows as it is read.
        if index == goal:
            yield nodes[:index]
            goal *= 2
        above = (graph.producer(tensor) for tensor in node.inputs if not tensor.constant)
        below = (reader for value in node.outputs for reader in graph.readers(value))
        for each in (*above, *below):
            if each and each not in seen:
                seen.add(each)
                nodes.append(each)
    yield nodes
    yield nodes + [node for node in graph if node not in seen]


def _fewest(graph: Graph, nodes: list[Node], holds: Holds) -> list[Node]:
    """Drop ever shorter runs of nodes, the furthest first. The first node stays."""
    length, tries = len(nodes) // 2, 0
    while length:
        for end in range(len(nodes), 1, -length):
            fewer = nodes[: max(end - length, 1)] + nodes[end:]
            tries += 1
            if tries <= MOST_TRIES and holds(_cut(graph, fewer)):
                nodes = fewer
        length //= 2
    return nodes


def _cut(graph: Graph, chosen: Iterable[Node]) -> Graph:
    """The nodes with their constants and whole quantizers. What they read becomes an input."""
    kept: set[Node] = set()
    stack = list(chosen)
    while stack:
        if (node := stack.pop()) not in kept:
            kept.add(node)
            stack += (graph.source(t) for t in node.inputs if _needs_producer(graph, node, t))
    nodes: list[Node] = []
    swapped: dict[Tensor, Tensor] = {}
    names = Names(node.name for node in kept)
    produced = {value for node in kept for value in node.outputs}
    for node in sorted(kept, key=graph.position):
        for tensor in node.inputs:
            if isinstance(tensor, Value) and tensor not in produced and tensor not in swapped:
                swapped[tensor] = tensor.constant or tensor
                if not tensor.constant:
                    name = names.unique(graph.source(tensor).name)
                    nodes.append(Node(name, "Parameter", (), (tensor,)))
        nodes.append(node.replace(inputs=tuple(swapped.get(t, t) for t in node.inputs)))
    read = {tensor for node in nodes for tensor in node.inputs}
    outputs = Names(node.attrs["name"] for node in nodes if node.op == "Result")
    for node in list(nodes):
        if node.outputs and read.isdisjoint(node.outputs):
            output = outputs.unique(node.name)
            nodes.append(result(names.unique(result_name(output)), output, node.output))
    return Graph(nodes)


def _needs_producer(graph: Graph, reader: Node, tensor: Tensor) -> bool:
    """Only plain floats make good inputs: not codes, shapes, or what is half dequantized."""
    node = graph.producer(tensor)
    if node is None:
        return False
    if tensor.constant:
        return reader.op != "ShapeOf" and (tensor.type in FLOATS or not _is_index(reader, tensor))
    if tensor.type not in FLOATS or tensor.shape is None:
        return tensor.type != UNKNOWN_TYPE or not node.opaque
    if reader.op == "Convert" and node.op == "FakeQuantize":
        return True
    is_stage = reader.op in ("Subtract", "Multiply")
    return is_stage and node in Dequantization.ending_in(graph, reader.output).nodes


def _is_index(node: Node, tensor: Tensor) -> bool:
    ports = () if node.opaque else OPS[node.op].index_inputs(len(node.inputs), node.attrs)
    return node.inputs.index(tensor) in ports


def _shortened(graph: Graph, holds: Holds) -> Graph:
    """Axes of one length mostly belong together, so a length changes wherever it occurs."""
    while True:
        tensors = [t for node in graph for t in (*node.inputs, *node.outputs)]
        long = sorted({n for t in tensors for n in t.shape or () if n > SMALL_LENGTH}, reverse=True)
        tries = [
            dict.fromkeys(long, SMALL_LENGTH),
            *({length: SMALL_LENGTH} for length in long),
            {length: length // 2 for length in long if length % 2 == 0},
        ]
        shorter = (_with_lengths(graph, lengths) for lengths in tries if lengths)
        found = next(
            (each for each in shorter if each and _is_smaller(each, graph) and holds(each)), None
        )
        if found is None:
            return graph
        graph = found


def _is_smaller(graph: Graph, other: Graph) -> bool:
    sizes = [
        sum(sum(t.shape or ()) for node in each for t in node.inputs) for each in (graph, other)
    ]
    return sizes[0] < sizes[1]


def _with_lengths(graph: Graph, lengths: Mapping[int, int]) -> Graph | None:
    """`None` if the shapes no longer fit each other."""
    swapped: dict[Tensor, Tensor] = {}
    nodes = []
    for old in graph:
        for tensor in old.inputs:
            if isinstance(tensor, Constant) and tensor not in swapped:
                swapped[tensor] = _sliced(tensor, lengths, _is_index(old, tensor))
        if old.op == "Parameter":
            value = old.output
            shape = value.shape and tuple(lengths.get(n, n) for n in value.shape)
            node = old.replace(outputs=(Value(value.type, shape, names=value.names),))
        else:
            try:
                node = refitted(old, [swapped[tensor] for tensor in old.inputs])
            except ModelError:
                return None
        swapped.update(zip(old.outputs, node.outputs, strict=True))
        nodes.append(node)
    return Graph(nodes)


def _sliced(old: Constant, lengths: Mapping[int, int], is_index: bool) -> Constant:
    if is_index and old.known and len(old.shape) == 1 and old.size <= SMALL_LENGTH:
        return Constant.of([lengths.get(n, n) for n in old.array.tolist()], old.type, old.name)
    shape = tuple(lengths.get(n, n) for n in old.shape)
    if shape == old.shape:
        return old
    corner = tuple(map(slice, shape))
    return Constant(old.type, shape, lambda array: np.array(array[corner]), (old,), old.name)
