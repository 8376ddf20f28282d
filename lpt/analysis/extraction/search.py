"""The search for a small part of a model, each guess being tried by a replay."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import TypeAlias, TypeVar

from lpt.analysis.extraction.cutting import bypassed, cut, pass_through_nodes
from lpt.analysis.extraction.resizing import SMALL_LENGTH, narrowed, with_lengths
from lpt.analysis.why import Explanation, why
from lpt.engine import Rewriter
from lpt.errors import ModelError, RuleError
from lpt.formats.importing import unexpanded
from lpt.graph import Graph, Node

NEAR = 12
"""So many of the nearest nodes are wired as in the model, if they stay."""
_SPARE_WORK = 15_000
_MAX_REPLAYS = 6
"""A search may replay its graph so often, and `_SPARE_WORK` nodes besides."""
Holds: TypeAlias = Callable[[Graph], bool]
Item = TypeVar("Item")


def extract(rewriter: Rewriter, name: str) -> Graph:
    """Grow a neighbourhood until a replay of it gives the same verdict for the same reason, then
    thin it out, drop nodes and shorten axes for as long as it still does.
    """
    whole = unexpanded(rewriter.source)
    original = why(rewriter, name)
    imported = rewriter.original.get(original.layer.node if original.layer else original.node)
    centre = imported and (whole.get(imported.name) or whole.get(imported.origin[0]))
    if centre is None:
        raise ModelError(f"{name} is made by a rewrite; name a node of the model's file")
    info = {"target": rewriter.target.name, "sources": whole.info.get("sources", ())}
    if "onnx" in whole.info:
        info["onnx"] = whole.info["onnx"]._replace(is_whole=False)
    fate = _fate(original)

    def explain(graph: Graph) -> Explanation:
        return why(rewriter.rerun(Graph(graph, info)), original.node)

    def holds(graph: Graph) -> bool:
        try:
            return _fate(explain(graph)) == fate
        except (ModelError, RuleError):
            return False

    named = filter(None, (whole.get(link.node) for link in original.chain))
    for nodes in _neighbourhoods(whole, [centre, *named]):
        if holds(part := cut(whole, nodes)):
            break
    names = [node.name for node in nodes]
    for thinned in _with_narrow_concats, _with_short_runs:
        part = thinned(part, names[:NEAR], holds)
    part = _shortened(_with_few_nodes(part, names, holds), holds)
    return Graph(part, info | {"description": _description(explain(part))})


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
    """Each at least twice the one before, the nearest nodes first. The last is the whole graph."""
    nodes = list(dict.fromkeys(seeds))
    seen, goal = set(nodes), len(nodes)
    for index, node in enumerate(nodes):  # The list grows as it is read.
        if index == goal:
            yield nodes[:index]
            goal = max(2 * goal, len(nodes))
        above = (graph.producer(tensor) for tensor in node.inputs if not tensor.constant)
        below = (consumer for value in node.outputs for consumer in graph.consumers(value))
        for each in (*above, *below):
            if each and each not in seen:
                seen.add(each)
                nodes.append(each)
    yield nodes
    yield nodes + [node for node in graph if node not in seen]


def _with_narrow_concats(graph: Graph, near: list[str], holds: Holds) -> Graph:
    kept = {value for node in graph if node.name in near for value in node.outputs}
    ports = [
        (node, port)
        for node in graph
        if node.op in ("Concat", "onnx.Concat") and len(node.inputs) > NEAR and not node.opaque
        for port, tensor in enumerate(node.inputs)
        if port > 1 and tensor not in kept
    ]
    return _without_most(graph, ports, lambda dropped: narrowed(graph, dropped), holds)


def _with_short_runs(graph: Graph, near: list[str], holds: Holds) -> Graph:
    far = [node for node in pass_through_nodes(graph) if node.name not in near]
    return _without_most(graph, far, lambda dropped: bypassed(graph, dropped), holds)


def _with_few_nodes(graph: Graph, names: list[str], holds: Holds) -> Graph:
    """`names` begin with the node that must stay, and end with the furthest."""
    nodes = [graph[name] for name in names if name in graph]

    def without(dropped: set[Node]) -> Graph:
        return cut(graph, (node for node in nodes if node not in dropped))

    return _without_most(graph, nodes[1:], without, holds)


def _without_most(
    graph: Graph, items: list[Item], without: Callable[[set[Item]], Graph | None], holds: Holds
) -> Graph:
    """Drop all the items, or else ever shorter runs of them, the last first."""
    dropped: set[Item] = set()
    length, work = len(items), _SPARE_WORK + _MAX_REPLAYS * len(graph)
    while length:
        for end in range(len(items), 0, -length):
            start = max(end - length, 0)
            more = dropped.union(items[start:end])
            work -= len(graph)
            if work < 0:
                return graph
            if (smaller := without(more)) and holds(smaller):
                graph, dropped, items = smaller, more, items[:start] + items[end:]
        length = min(length, len(items) + 1) // 2
    return graph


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
        shorter = (with_lengths(graph, lengths) for lengths in tries if lengths)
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
