"""The history of a graph, and the graph as a view of one step of it."""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeAlias

from lpt.errors import ModelError
from lpt.graph.display import as_html
from lpt.graph.node import Node
from lpt.graph.patch import Patch
from lpt.graph.values import Constant, Tensor, Value

if TYPE_CHECKING:
    import networkx

Position: TypeAlias = tuple[int, ...]
"""Sorts nodes from producers to consumers, and is comparable between steps.

The first element is the *slot*: the index of a node of step 0. New nodes go into the slot of
the node that they replace, so a step moves nothing outside the slots that it touches.
"""

_ALIVE = sys.maxsize
_by_birth = attrgetter("born")
_by_position = attrgetter("position")


class _Lifetime:
    __slots__ = ("born", "died", "node", "position")

    def __init__(self, node: Node, position: Position, born: int) -> None:
        self.node = node
        self.position = position
        self.born = born
        self.died = _ALIVE


class History:
    """Every node that a graph has had, with the steps at which it came and went. It only grows."""

    def __init__(self, nodes: Iterable[Node], info: dict[str, Any]) -> None:
        self.initial = tuple(nodes)
        self.info = info
        self.patches: list[Patch] = []
        self.counts = [len(self.initial)]
        self.lifetimes: dict[Node, _Lifetime] = {}
        self.slots: list[list[_Lifetime]] = [[] for _ in self.initial]
        self.named: dict[str, list[_Lifetime]] = {}
        self.producers: dict[Tensor, list[_Lifetime]] = {}
        self.consumers: dict[Tensor, list[_Lifetime]] = {}
        for slot, node in enumerate(self.initial):
            self._enter(_Lifetime(node, (slot,), 0))

    def _enter(self, span: _Lifetime) -> None:
        node = span.node
        self.lifetimes[node] = span
        self.slots[span.position[0]].append(span)
        self.named.setdefault(node.name, []).append(span)
        for value in node.outputs:
            self.producers.setdefault(value, []).append(span)
        for tensor in node.inputs:
            if type(tensor) is Value:
                consumers = self.consumers.setdefault(tensor, [])
                if not consumers or consumers[-1] is not span:
                    consumers.append(span)

    def at(self, step: int) -> Graph:
        graph = Graph.__new__(Graph)
        graph.history, graph.step = self, step
        return graph

    def fork(self, step: int) -> History:
        history = History(self.initial, self.info)
        for patch in self.patches[:step]:
            history.append(patch)
        return history

    def append(self, patch: Patch) -> Graph:
        """Apply `patch` to the last step. One that would break the graph changes nothing."""
        positions = self.place(patch)
        self.patches.append(patch)
        step = len(self.patches)
        self.counts.append(self.counts[-1] + len(patch.added) - len(patch.removed))
        for node in patch.removed:
            self.lifetimes[node].died = step
        for node in patch.added:
            self._enter(_Lifetime(node, positions[node], step))
        return self.at(step)

    def place(self, patch: Patch) -> dict[Node, Position]:
        """A new node goes where the value or name that it takes over was, or else just before
        its first consumer.
        """
        vacated: dict[Tensor | str, Position] = {}
        for node in patch.removed:
            position = vacated[node.name] = self.lifetimes[node].position
            for value in node.outputs:
                vacated[value] = position
        first_read: dict[Tensor, Position] = {}
        positions = {}
        index = len(patch.added)
        for node in reversed(patch.added):
            index -= 1
            places = []
            for value in node.outputs:
                if value in vacated:
                    places.append(vacated[value])
                if value in first_read:
                    places.append(first_read[value])
            place = min(places) if places else vacated.get(node.name) or max(vacated.values())
            positions[node] = (*place, index)
            for tensor in node.inputs:
                if tensor not in first_read or place < first_read[tensor]:
                    first_read[tensor] = place
        return positions


class Graph:
    """An immutable graph. It is a view of a history, so it costs nothing to make or keep.

    Inputs are `Parameter` nodes. Outputs are `Result` nodes, whose attribute `name` is the
    output's name. Constants are not nodes: they are inputs in place.
    """

    __slots__ = ("history", "step")

    def __init__(self, nodes: Iterable[Node], info: dict[str, Any] | None = None) -> None:
        """`nodes` have distinct names and come in order, from producers to consumers."""
        self.history = History(nodes, info or {})
        self.step = 0

    @property
    def info(self) -> dict[str, Any]:
        """What the file says beside its nodes: `description`, `target`, `notes` and the like."""
        return self.history.info

    def _alive(self, lifetimes: list[_Lifetime] | None) -> Node | None:
        if not lifetimes:
            return None
        step, span = self.step, lifetimes[-1]
        if span.born > step:
            span = lifetimes[bisect_right(lifetimes, step, key=_by_birth) - 1]
        return span.node if span.born <= step < span.died else None

    def get(self, name: str) -> Node | None:
        return self._alive(self.history.named.get(name))

    def __getitem__(self, name: str) -> Node:
        node = self.get(name)
        if node is None:
            raise KeyError(name)
        return node

    def __contains__(self, node: str | Node) -> bool:
        return self.get(node) is not None if isinstance(node, str) else self.get(node.name) is node

    def __len__(self) -> int:
        return self.history.counts[self.step]

    def producer(self, tensor: Tensor) -> Node | None:
        """The node that computes `tensor`; `None` for a constant in place."""
        return self._alive(self.history.producers.get(tensor))

    def consumers(self, tensor: Tensor) -> Iterator[Node]:
        """Each node that reads a value, once, the newest first. Stopping early costs nothing."""
        step = self.step
        for span in reversed(self.history.consumers.get(tensor, ())):
            if span.born <= step < span.died:
                yield span.node

    def sole_consumer(self, tensor: Tensor) -> Node | None:
        found = None
        for consumer in self.consumers(tensor):
            if found:
                return None
            found = consumer
        return found

    def position(self, node: Node) -> Position:
        """Where `node` stands, or stood at another step."""
        return self.history.lifetimes[node].position

    def made_at(self, node: Node) -> int:
        """The step that made this version of `node`; 0 for the nodes of the file."""
        return self.history.lifetimes[node].born

    def versions(self, name: str) -> list[Node]:
        """The nodes that have had this name up to this step, the oldest first."""
        return [span.node for span in self.history.named.get(name, ()) if span.born <= self.step]

    @property
    def slot_count(self) -> int:
        return len(self.history.slots)

    def slot(self, index: int) -> list[Node]:
        """The nodes that now stand where node `index` of step 0 stood, in order."""
        return self._in_order(self.history.slots[index])

    def _in_order(self, lifetimes: Iterable[_Lifetime]) -> list[Node]:
        step = self.step
        alive = [span for span in lifetimes if span.born <= step < span.died]
        alive.sort(key=_by_position)
        return [span.node for span in alive]

    def __iter__(self) -> Iterator[Node]:
        """The nodes from producers to consumers."""
        if self.step == 0:
            return iter(self.history.initial)
        return iter(self._in_order(chain.from_iterable(self.history.slots)))

    @property
    def parameters(self) -> list[Node]:
        return [node for node in self if node.op == "Parameter"]

    @property
    def outputs(self) -> dict[str, Tensor]:
        return {node.attrs["name"]: node.inputs[0] for node in self if node.op == "Result"}

    def apply(self, patch: Patch) -> Graph:
        """The graph after `patch`. Unless this is the history's last step, the history forks."""
        history = self.history
        if self.step < len(history.patches):
            history = history.fork(self.step)
        return history.append(patch)

    def detached(self) -> Graph:
        """The same nodes, as step 0 of a history of their own."""
        return Graph(self, self.info)

    def __eq__(self, other: object) -> bool:
        """Whether two graphs have the very same nodes, as one has again after an undo."""
        return isinstance(other, Graph) and list(self) == list(other)

    def __hash__(self) -> int:
        return hash(len(self))

    def _repr_html_(self) -> str | None:
        return as_html(self)

    def to_networkx(self) -> networkx.MultiDiGraph[str]:
        """Nodes and named constants by name, with an edge for each input, keyed by its index."""
        import networkx

        view: networkx.MultiDiGraph[str] = networkx.MultiDiGraph()
        for node in self:
            if node.op == "Result":
                continue
            first = node.outputs[0] if node.outputs else Value("dynamic", None)
            view.add_node(node.name, op=node.op, type=first.type, shape=first.shape, node=node)
            for index, tensor in enumerate(node.inputs):
                source = tensor.name if isinstance(tensor, Constant) else self.source(tensor).name
                if source is None or source == node.name:
                    continue
                if source not in view:
                    view.add_node(source, op="Constant", type=tensor.type, shape=tensor.shape)
                view.add_edge(source, node.name, index, type=tensor.type, shape=tensor.shape)
        return view

    def source(self, value: Tensor) -> Node:
        """The producer of a value that must have one."""
        node = self.producer(value)
        if node is None:
            raise ModelError(f"nothing computes {value}")
        return node
