"""What a picture shows, in which rows: the same for the terminal, Graphviz and the browser."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from lpt.analysis.diff import ADDED, CHANGED, REMOVED, Preview
from lpt.analysis.neighbours import downstream, is_constant, neighbourhood, upstream
from lpt.engine import Candidate
from lpt.graph import Graph, Node, Patch
from lpt.ops import having
from lpt.rules.algebra.dequantization import Dequantization
from lptviz.draw.boxes import MORE_CONSUMERS, Box, find_folds, make_boxes
from lptviz.draw.labels import fold_of

if TYPE_CHECKING:
    from lpt.analysis.proof import Forced

REJECTED, FOCUS = "✗", "▶"
SIDES = "Before", "After"
FAN = 4
"""How many inputs or consumers of one node are followed."""
MAX_PATCH_NODES = 24
_DEQUANTIZING = ("DequantizeLinear", "Convert", "Subtract", "Multiply")
_QUANTIZERS = having("quantizes")


class Scene(NamedTuple):
    sides: tuple[list[Box], ...]
    """Before and after, or just one. A node that the patch leaves alone has one row in both."""
    note: str = ""
    """What was cut away."""


def patch_scene(graph: Graph, patch: Patch, fold: bool = True) -> Scene:
    """Before and after `patch`, which need not have been applied."""
    graphs = graph, Preview(graph, patch)
    touched = {*patch.removed, *patch.added}
    changed = {node.name for node in patch.removed} & {node.name for node in patch.added}
    all_constant = all(map(is_constant, touched))
    subjects, near, left_out = [], [], 0
    for view, nodes, mark in zip(graphs, patch[:2], (REMOVED, ADDED), strict=True):
        shown = _some_of(view, nodes)
        left_out += len(nodes) - len(shown)
        if fold and not all_constant:
            shown = _without_plain_constants(view, shown)
        subjects.append({node: CHANGED if node.name in changed else mark for node in shown})
        near += _context(view, shown)
    context = dict.fromkeys(node for node in near if node not in touched)
    # A change inside a dequantization would not be seen if that were one box.
    fold = fold and not all(node.op in _DEQUANTIZING for node in touched)
    folds = [
        find_folds(view, subject, context) if fold else {}
        for view, subject in zip(graphs, subjects, strict=True)
    ]
    # What the patch leaves alone must look the same in both sides.
    for end in context:
        if len({tuple(each[end].nodes) if end in each else () for each in folds}) > 1:
            folds = [
                {key: found for key, found in each.items() if key is not end} for each in folds
            ]
    sides = [
        make_boxes(view, subject, context, its_folds, FAN)
        for view, subject, its_folds in zip(graphs, subjects, folds, strict=True)
    ]
    sides = _without_dead_ends(*sides)
    return Scene(_in_rows(sides), f"{left_out:,} more nodes change" if left_out else "")


def match_scene(candidate: Candidate, fold: bool = True) -> Scene:
    """A match as the rule saw it: the node, and the dequantizations and weights that it reads."""
    graph, node = candidate.match.graph, candidate.match.node
    read = []
    for tensor in node.inputs[:FAN]:
        found = Dequantization.ending_in(graph, tensor)
        if tensor.constant is None or found.is_low_precision:
            read += found.nodes
        if (source := graph.producer(tensor)) and source.op in _QUANTIZERS:
            read.append(source)
    subject = dict.fromkeys(read, "") | {node: FOCUS if candidate.accepted else REJECTED}
    return _one_side(graph, subject, _context(graph, subject), fold)


def forced_scene(candidate: Candidate, forced: Forced, fold: bool = True) -> Scene | None:
    """Before and after a rejected rewrite, if forcing it gave a graph."""
    if forced.outcome in ("unbuildable", "unchecked"):
        return None
    return patch_scene(candidate.match.graph, candidate.patch(), fold)


def node_scene(graph: Graph, node: Node, fold: bool = True) -> Scene:
    """A node with its producers and consumers, and theirs as context."""
    centre = fold_of(graph, node) if fold else [node]
    above = _whole_folds(graph, upstream(graph, centre[:1], FAN))
    below = _whole_folds(graph, downstream(graph, centre[-1:], FAN))
    beyond = upstream(graph, above, 1) + downstream(graph, below, 1)
    subject = dict.fromkeys(above + below, "") | dict.fromkeys(centre, FOCUS)
    return _one_side(graph, subject, _whole_folds(graph, beyond), fold)


def graph_scene(graph: Graph) -> Scene:
    subject = {node: "" for node in graph if not is_constant(node)}
    return _one_side(graph, subject, [], fold=True, max_wires=None)


def cut_scene(graph: Graph, centre: Node, size: int, mark: str) -> Scene:
    """About `size` nodes around one, for a picture that has more room than a terminal."""
    near = _whole_folds(graph, neighbourhood(graph, centre, size, FAN + 2))
    subject = dict.fromkeys(near, "") | {centre: mark}
    sides = _one_side(graph, subject, [], fold=True, max_wires=size).sides
    is_cut = any(node not in subject and not is_constant(node) for node in graph)
    return Scene(sides, f"Cut to {len(subject)} of {len(graph):,} nodes." if is_cut else "")


def left_to_right(sides: Sequence[list[Box]]) -> list[dict[str, tuple[int, ...]]]:
    """A key to sort each side's rows by. The context is in one order in all sides."""
    first, *others = orders = [_operand_order(side) for side in sides]
    for boxes, order in zip(sides[1:], others, strict=True):
        for row in {box.row for box in boxes}:
            names = [box.name for box in boxes if box.is_context and box.row == row]
            names.sort(key=lambda name: first.get(name, ()))
            order.update(zip(names, sorted(map(order.__getitem__, names)), strict=True))
    return orders


def _operand_order(boxes: list[Box]) -> dict[str, tuple[int, ...]]:
    """Sorts boxes by the way to them from a last one, so that operands tend to come in order."""
    order: dict[str, tuple[int, ...]] = {}
    for index, box in enumerate(sorted(boxes, key=attrgetter("row"), reverse=True)):
        path = order.setdefault(box.name, (index,))
        for port, wire in enumerate(box.inputs):
            order.setdefault(wire.source, (*path, port))
    return order


def _one_side(
    graph: Graph,
    subject: dict[Node, str],
    near: list[Node],
    fold: bool,
    max_wires: int | None = FAN,
) -> Scene:
    context = dict.fromkeys(node for node in near if node not in subject)
    folds = find_folds(graph, subject, context) if fold else {}
    return Scene(_in_rows([make_boxes(graph, subject, context, folds, max_wires)]))


def _without_dead_ends(before: list[Box], after: list[Box]) -> list[list[Box]]:
    """A shared dequantization that loses a consumer stays for its others, and says so."""
    was, now = ({wire.source for box in side for wire in box.inputs} for side in (before, after))
    noted = [
        box._replace(notes=(MORE_CONSUMERS,)) if box.is_context and box.name in was - now else box
        for box in after
    ]
    return [before, noted]


def _whole_folds(graph: Graph, nodes: list[Node]) -> list[Node]:
    return [each for node in nodes for each in fold_of(graph, node)]


def _context(graph: Graph, nodes: Iterable[Node]) -> list[Node]:
    """The producers and consumers of the nodes. Sharing a constant does not count."""
    nodes = list(nodes)
    inside = set(nodes)
    varying = [node for node in nodes if not is_constant(node)]
    sources = [node for node in upstream(graph, varying, FAN) if node not in inside]
    consumers = [node for node in downstream(graph, varying or nodes, FAN) if node not in inside]
    return _whole_folds(graph, sources[: FAN + 1] + consumers[:FAN])


def _some_of(graph: Graph, nodes: tuple[Node, ...]) -> Sequence[Node]:
    """The nodes to draw: of a large patch, its last results and each node's first inputs."""
    if len(nodes) <= MAX_PATCH_NODES:
        return nodes
    inside = set(nodes)
    read = {tensor for node in nodes for tensor in node.inputs}
    stack = [node for node in nodes if read.isdisjoint(node.outputs)][-FAN + 1 :]
    kept: dict[Node, None] = {}
    for node in stack:
        if node in inside and node not in kept and len(kept) < MAX_PATCH_NODES:
            kept[node] = None
            stack += filter(None, map(graph.producer, node.inputs[: FAN - 1]))
    return [node for node in nodes if node in kept]


def _without_plain_constants(graph: Graph, nodes: Sequence[Node]) -> list[Node]:
    """A constant subgraph stays in place, except from where it is quantized or dequantized."""
    kept: set[Node | None] = set()
    for node in nodes:
        if not is_constant(node) or node.op in _QUANTIZERS:
            kept.add(node)
        elif (found := Dequantization.ending_in(graph, node.output)).is_low_precision:
            kept.update(found.nodes)
        elif any(graph.producer(tensor) in kept for tensor in node.inputs):
            kept.add(node)
    return [node for node in nodes if node in kept]


def _in_rows(sides: list[list[Box]]) -> tuple[list[Box], ...]:
    """Three bands: the context above the subject, the subject, and the context below it."""
    ordered = [_in_order(side) for side in sides]
    follows = {box.name for side in sides for box in side if not box.is_context}
    leads = set(follows)
    for side in ordered:
        for box in side:
            if any(wire.source in follows for wire in box.inputs):
                follows.add(box.name)
        for box in reversed(side):
            if box.name in leads:
                leads.update(wire.source for wire in box.inputs)
    trailing = follows - leads
    bands = [
        [[box for box in side if box.name not in follows] for side in ordered],
        [[box for box in side if box.name in follows and box.name in leads] for side in ordered],
        [[box for box in side if box.name in trailing] for side in ordered],
    ]
    placed: tuple[list[Box], ...] = tuple([] for _ in sides)
    top = 0
    for band in bands:
        rows = [_rows(boxes) for boxes in band]
        for side, boxes, row in zip(placed, band, rows, strict=True):
            side += [box._replace(row=top + row[box.name]) for box in boxes]
        top += max((each + 1 for row in rows for each in row.values()), default=0)
    return placed


def _in_order(boxes: list[Box]) -> list[Box]:
    named = {box.name: box for box in boxes}
    sources = {box.name: [wire.source for wire in box.inputs] for box in boxes}
    return [named[name] for name in TopologicalSorter(sources).static_order()]


def _rows(boxes: list[Box]) -> dict[str, int]:
    """The row of each box: below its sources, and as close above its consumers as can be."""
    rows: dict[str, int] = {}
    for box in boxes:
        rows[box.name] = max((rows.get(wire.source, -1) + 1 for wire in box.inputs), default=0)
    lowest: dict[str, int] = {}
    for box in reversed(boxes):
        row = rows[box.name] = lowest.get(box.name, rows[box.name])
        for wire in box.inputs:
            lowest[wire.source] = min(lowest.get(wire.source, row), row - 1)
    return rows
