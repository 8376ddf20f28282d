"""The part of a graph that a patch touches, cut loose so that it can go to another process."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from graphlib import TopologicalSorter
from typing import NamedTuple, TypeAlias

import numpy as np

from lpt.errors import ModelError
from lpt.graph import Constant, Graph, Node, Patch, Rounding, Shape, Tensor, Value
from lpt.graph.types import FLOATS
from lpt.ops import expansion, primary
from lpt.ops.layers import LAYERS
from lpt.rules.algebra.intervals import Interval
from lpt.rules.algebra.ranges import interval_of

MAX_ELEMENTS = 1 << 27
"""Of all the tensors on one side. A check holds each of them, and a bound on its noise."""
_REACH = 32
"""How many nodes above an input are searched for another input that it is computed from."""
_MAX_TIES = 3
_WIDE = 8


class Subgraph(NamedTuple):
    """One side of a region: before the patch, or after it."""

    nodes: tuple[Node, ...]
    outputs: tuple[Tensor, ...]
    """They must equal those of the other side, in order."""


Sides: TypeAlias = tuple[Subgraph, Subgraph]
"""Before and after."""


class Input(NamedTuple):
    name: str
    value: Value
    domain: Interval


class Admission(NamedTuple):
    """A `Rounding` that can be pickled: as a constant, its unit travels by value."""

    reason: str
    steps: float
    unit: Constant

    @classmethod
    def of(cls, rounding: Rounding) -> Admission:
        unit = Constant("f64", (), lambda: np.asarray(rounding.unit(), np.float64))
        return cls(rounding.reason, rounding.steps, unit)


class Region(NamedTuple):
    """The nodes that a patch removes and adds, with their inputs.

    Its values are copies that fold to nothing, so it holds no more than its nodes read.
    """

    inputs: tuple[Input, ...] = ()
    before: Subgraph = Subgraph((), ())
    after: Subgraph = Subgraph((), ())
    names: tuple[str, ...] = ()
    """Of the nodes that give the outputs."""
    admissions: tuple[Admission, ...] = ()
    defect: str | None = None
    """What is wrong with the patch whatever the numbers."""
    why_unchecked: str | None = None
    """Why the region cannot be evaluated."""
    tied: Region | None = None
    """The same with the nodes that compute several of its inputs from one value, if any do. A
    rule may rely on those, and then is right though it fails on independent inputs.
    """

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.before.nodes + self.after.nodes

    @classmethod
    def of(cls, graph: Graph, patch: Patch, expands: bool = True) -> Region:
        """What `patch` would change in `graph`. No weights are read.

        The checks know only the operations of `OPS`, so composite nodes are expanded for them.
        """
        return cut_out(graph, patch, expands)[0]


def cut_out(graph: Graph, patch: Patch, expands: bool = True) -> tuple[Region, list[Value]]:
    """The region, and the values of the graph that its inputs stand for."""
    if defect := _loose_end(graph, patch):
        return Region(defect=defect), []
    added = {node.name: node for node in patch.added}
    passive = [node for node in patch.removed if _only_rewired(node, added.get(node.name))]
    pairs: list[tuple[Tensor, Tensor]] = [
        (old, new)
        for node in passive
        for old, new in zip(node.inputs, added[node.name].inputs, strict=True)
        if old is not new
    ]
    skipped = {*passive, *(added[node.name] for node in passive)}
    unchanged = {value for node in passive for value in node.outputs}
    pairs += [(value, value) for value in patch.boundary if value not in unchanged]
    pairs.sort(key=lambda pair: pair[0].type not in FLOATS)  # Data says more than its indices.
    before, after = (
        Subgraph(tuple(n for n in nodes if n not in skipped), tuple(pair[index] for pair in pairs))
        for index, nodes in enumerate((patch.removed, patch.added))
    )
    sides = before, after
    sides = _with(graph, patch, sides, _between(graph, *map(_free_inputs, sides)))
    region, free = _loose(graph, patch, sides, expands)
    if len(free) > 1:
        tied = sides
        for _ in range(_MAX_TIES):
            tied = _with(graph, patch, tied, _from_common_sources(graph, _all_inputs(tied)))
        if tied != sides:
            region = region._replace(tied=_loose(graph, patch, tied, expands)[0])
    return region, free


def _with(graph: Graph, patch: Patch, sides: Sides, staying: Collection[Node]) -> Sides:
    """Both sides with some more nodes of the graph."""
    if not staying:
        return sides
    before, after = sides
    ordered = sorted({*staying, *before.nodes}, key=graph.position)
    kept = [node for node in staying if node not in patch.removed and node not in after.nodes]
    return Subgraph(tuple(ordered), before.outputs), Subgraph(
        _in_order([*kept, *after.nodes]), after.outputs
    )


def _loose(graph: Graph, patch: Patch, sides: Sides, expands: bool) -> tuple[Region, list[Value]]:
    free = _all_inputs(sides)
    copies = {value: _copy(value) for value in free}
    try:
        before, after = (_copied(side, copies, expands) for side in sides)
    except ModelError as error:
        return Region(defect=str(error)), []
    if why_unchecked := _why_unchecked(before) or _why_unchecked(after):
        return Region(why_unchecked=why_unchecked), []
    inputs = tuple(Input(graph.source(v).name, copies[v], interval_of(graph, v)) for v in free)
    makers = map(graph.producer, sides[0].outputs)
    names = tuple(node.name if node else "a constant" for node in makers)
    return Region(inputs, before, after, names, tuple(map(Admission.of, patch.rounding))), free


def _all_inputs(sides: Sides) -> list[Value]:
    return list(_free_inputs(sides[0]) | _free_inputs(sides[1]))


def _from_common_sources(graph: Graph, inputs: list[Value]) -> list[Node]:
    """The nodes that lead to the inputs from the nearest values that two of them come from."""
    reached = Counter(
        tensor
        for value in inputs
        for tensor in {value, *(t for node in _above(graph, value, ()) for t in node.inputs)}
        if not tensor.constant
    )
    common = {t for t, count in reached.items() if count > 1 and isinstance(t, Value)}
    ways = (_above(graph, value, common) for value in inputs if common and value not in common)
    return sorted({node for way in ways for node in _fed_by(way, common)}, key=graph.position)


def _loose_end(graph: Graph, patch: Patch) -> str | None:
    """A value that is read after the patch and not computed by then, or an output that is lost."""
    removed = set(patch.removed)
    made: set[Tensor] = set()
    for node in patch.added:
        for tensor in node.inputs:
            if isinstance(tensor, Value) and tensor not in made:
                source = graph.producer(tensor)
                if source is None or source in removed:
                    return f"{node.name} would read a value that nothing has computed"
        made.update(node.outputs)
    names = {node.name for node in patch.added}
    for node in patch.removed:
        if node.op == "Result" and node.name not in names:
            return f"the output {node.attrs['name']} would be lost"
        for value in node.outputs:
            consumers = () if value in made else graph.consumers(value)
            if consumer := next((each for each in consumers if each not in removed), None):
                return f"{consumer.name} reads {node.name}, and nothing takes its place"
    return None


def _only_rewired(old: Node, new: Node | None) -> bool:
    """Whether a node stays as it is, so that its inputs must, and only they are compared: one
    that cannot be evaluated, or a wide Concat, which would bring in all its other inputs.
    """
    if new is None or (old.op, old.outputs) != (new.op, new.outputs):
        return False
    if old.opaque or old.op in ("Result", "Parameter"):
        return old.attrs == new.attrs and len(old.inputs) == len(new.inputs)
    is_wide = old.plain_op == "Concat" and len(old.inputs) > _WIDE
    return is_wide and old.attrs == new.attrs and _kinds(old) == _kinds(new)


def _kinds(node: Node) -> list[tuple[str, Shape]]:
    return [(tensor.type, tensor.shape) for tensor in node.inputs]


def _free_inputs(side: Subgraph) -> dict[Value, None]:
    """From left to right, as they would stand in a formula."""
    makers: dict[Tensor, Node] = {value: node for node in side.nodes for value in node.outputs}
    stack = [*side.outputs, *(tensor for node in side.nodes for tensor in node.inputs)][::-1]
    seen: dict[Tensor, None] = {}
    while stack:
        if (tensor := stack.pop()) not in seen:
            seen[tensor] = None
            stack += makers[tensor].inputs[::-1] if tensor in makers else ()
    return {t: None for t in seen if isinstance(t, Value) and not t.constant and t not in makers}


def _between(graph: Graph, before: Collection[Value], after: Collection[Value]) -> list[Node]:
    """The nodes that stay in the graph and tie one side's inputs to the other's, as a shared
    dequantization does: the old node read its output, and the new one reads its codes.
    """
    inputs = {*before, *after}
    old, new = inputs.difference(after), inputs.difference(before)
    above = {value: _above(graph, value, inputs) for value in (inputs if old or new else ())}
    links: set[Node] = set()
    unlinked = set()
    kept_or_new = inputs - old
    for value in before if above else ():
        found = _fed_by(above[value], kept_or_new if value in old else new)
        links.update(found)
        if value in old and not found:
            unlinked.update(above[value])
    reached = {tensor for node in links for tensor in node.inputs}
    for value in new - reached:
        # With no input of the other side above it, it may be the twin of one.
        forks = (t for node in above[value][::-1] for t in node.inputs if isinstance(t, Value))
        twin = next((t for t in forks if not unlinked.isdisjoint(graph.consumers(t))), None)
        if found := _fed_by(above[value], inputs):
            links.update(found)
        elif twin:
            links.update(_fed_by(sorted({*above[value], *unlinked}, key=graph.position), {twin}))
    return sorted(links, key=graph.position)


def _above(graph: Graph, value: Value, inputs: Collection[Value]) -> list[Node]:
    """The nearest nodes that `value` is computed by, up to the other inputs, producers first."""
    nodes: set[Node] = set()
    queue = [value]
    for tensor in queue:
        node = graph.source(tensor)
        if len(nodes) < _REACH and not (node in nodes or node.opaque or primary(node).op in LAYERS):
            nodes.add(node)
            variables = (t for t in node.inputs if isinstance(t, Value) and not t.constant)
            queue += [each for each in variables if each not in inputs]
    return sorted(nodes, key=graph.position)


def _fed_by(nodes: Iterable[Node], sources: Collection[Value]) -> list[Node]:
    fed: list[Node] = []
    made: set[Tensor] = set()
    for node in nodes:
        if any(tensor in sources or tensor in made for tensor in node.inputs):
            fed.append(node)
            made.update(node.outputs)
    return fed


def _in_order(nodes: list[Node]) -> tuple[Node, ...]:
    producers: dict[Tensor, Node] = {value: node for node in nodes for value in node.outputs}
    sources = {node: [producers[t] for t in node.inputs if t in producers] for node in nodes}
    return tuple(TopologicalSorter(sources).static_order())


def _copy(value: Value) -> Value:
    return Value(value.type, value.shape, partial=value.partial)


def _copied(side: Subgraph, inputs: dict[Value, Value], expands: bool) -> Subgraph:
    copies: dict[Tensor, Tensor] = dict(inputs.items())

    def read(tensor: Tensor) -> Tensor:
        if isinstance(tensor, Value) and tensor in copies:
            return copies[tensor]
        assert tensor.constant
        return tensor.constant

    nodes = []
    for whole in side.nodes:
        parts, results = expansion(whole) if expands else ([whole], whole.outputs)
        for node in parts:
            sources = tuple(map(read, node.inputs))
            copies.update((value, _copy(value)) for value in node.outputs)
            nodes.append(
                node.replace(inputs=sources, outputs=tuple(map(read, node.outputs)), meta=None)
            )
        copies.update(zip(whole.outputs, map(read, results), strict=False))
    return Subgraph(tuple(nodes), tuple(map(read, side.outputs)))


def _why_unchecked(side: Subgraph) -> str | None:
    tensors = set(side.outputs)
    for node in side.nodes:
        if node.opaque:
            return f"{node.name} is the unknown operation {node.op}"
        tensors.update(node.inputs)
    if any(isinstance(tensor, Constant) and not tensor.known for tensor in tensors):
        return "the model's weights are missing"
    return None


def too_large(elements: int) -> str | None:
    if elements > MAX_ELEMENTS:
        return f"its {elements:,} values are over the memory limit of {MAX_ELEMENTS:,}"
    return None
