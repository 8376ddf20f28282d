"""The one analysis that is not local: what the layers downstream ask of each quantizer."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from lpt.graph import Graph, Node, Tensor
from lpt.graph.types import INTEGERS
from lpt.rules.algebra.constants import is_uniform
from lpt.rules.algebra.dequantization import Dequantization
from lpt.rules.algebra.quantizer import WIDENED, Quantizer, integer_convert_after, types_for_levels

Key = TypeVar("Key")
Fact = TypeVar("Fact")


class Restrictions(NamedTuple):
    """What a runtime asks of the inputs of its layers."""

    types: Callable[[Node, int], tuple[str, ...] | None]
    """The types that an input takes, the best first; `None` if it does not care."""
    per_tensor: frozenset[str]
    """The operations whose first input must have one scale."""
    sees_through_pools: bool = True
    """Whether a wish for integers passes one AvgPool and reaches another."""
    avoids_zero_points: bool = False
    """Whether a type is chosen so that a Relu meets no zero point, even against a pair's own."""


class Demand(NamedTuple):
    layer: str
    port: int
    types: tuple[str, ...]


class Alignment(NamedTuple):
    interval: tuple[float, float]
    """The union of the real intervals of a group's members."""
    stated_interval: tuple[float, float]
    """The same of their output bounds as written, which before a dequantization are codes."""
    narrowest: Quantizer
    level_counts: frozenset[int]
    collapsed: tuple[Quantizer, ...]
    """The pairs that change type, and would keep at most two levels of the stated interval."""


class Group:
    """Quantizers that must share a type, since their codes meet or reach the same layer."""

    def __init__(self) -> None:
        self.members: list[Quantizer] = []
        self.demands: list[Demand] = []
        self.allowed: tuple[str, ...] = ("u8", "i8")
        """The types that meet every demand."""
        self.type: str | None = None
        """The one chosen, by the first member."""
        self.alignment: Alignment | None = None
        """Where the members are to share one scale."""


class _Sets(Generic[Key]):
    """Union-find."""

    def __init__(self) -> None:
        self._parents: dict[Key, Key] = {}

    def find(self, key: Key) -> Key:
        parents = self._parents
        while (parent := parents.get(key, key)) != key:
            parents[key] = grandparent = parents.get(parent, parent)
            key = grandparent
        return key

    def join(self, keys: Iterable[Key]) -> Key:
        first, *others = map(self.find, keys)
        for other in others:
            self._parents[other] = first
        return first


class Markup:
    """Facts by node name, each with the nodes that imposed it."""

    def __init__(
        self,
        graph: Graph,
        restrictions: Restrictions,
        preserves_precision: Callable[[Node], bool],
        takes_part: Callable[[Node], bool],
    ) -> None:
        """`takes_part` tells the nodes that may use integers."""
        self.graph = graph
        self.restrictions = restrictions
        self._groups: dict[str, Group] = {}
        self.read_by: dict[str, Group] = {}
        """For each layer, the group whose codes are its first input."""
        self._rectified: set[str] = set()
        self._facts: dict[object, Any] = {}
        self.aligned_for: Mapping[str, str] = {}
        """For each quantizer that is to share its scale, the layer that needs it so."""
        self.integer_pools: dict[str, str] = {}
        """For each AvgPool that is to round its averages, the node that wants integers."""
        nodes = [node for node in graph if node.outputs and node.output.constant is None]
        carriers = {node for node in nodes if preserves_precision(node) and takes_part(node)}
        self._find_integer_pools(nodes, carriers.__contains__, takes_part)
        self._share(nodes, lambda n: n in carriers or n.name in self.integer_pools, takes_part)

    def fact(self, analysis: Callable[[Graph], Fact]) -> Fact:
        """A target's own analysis of the marked-up graph, made once."""
        if analysis not in self._facts:
            self._facts[analysis] = analysis(self.graph)
        fact: Fact = self._facts[analysis]
        return fact

    def group(self, quantizer: Quantizer) -> Group:
        """A quantizer that is newer than the markup stands alone."""
        group = self._groups.get(quantizer.node.name)
        if group is None:
            group = Group()
            group.members.append(quantizer)
            self._settle(group)
        return group

    def _find_integer_pools(
        self,
        nodes: list[Node],
        preserves_precision: Callable[[Node], bool],
        takes_part: Callable[[Node], bool],
    ) -> None:
        if not any(node.op == "AvgPool" for node in nodes):
            return
        wanted_by: dict[Tensor, str] = {}
        for node in reversed(nodes):
            if node.op == "AvgPool" or preserves_precision(node):
                wanter = next((wanted_by[v] for v in node.outputs if v in wanted_by), None)
                if wanter and node.op == "AvgPool":
                    self.integer_pools[node.name] = wanter
                    wanter = wanter if self.restrictions.sees_through_pools else None
            else:
                wanter = node.name if node.op != "FakeQuantize" and takes_part(node) else None
            if wanter:
                wanted_by.update(dict.fromkeys(node.inputs, wanter))

    def _share(
        self,
        nodes: list[Node],
        preserves_precision: Callable[[Node], bool],
        takes_part: Callable[[Node], bool],
    ) -> None:
        quantizers: dict[str, Quantizer] = {}
        source: dict[Tensor, str] = {}  # A quantizer whose codes a value would hold.
        carrier: dict[Tensor, str] = {}  # The last node that handed them on, if in a chain.
        families, chains = _Sets[str](), _Sets[str]()
        fed: list[tuple[str, str]] = []
        demands: list[tuple[str, Demand]] = []
        per_tensor: list[tuple[str, str]] = []
        for node in nodes:
            if quantizer := Quantizer.of(node):
                quantizers[node.name] = quantizer
                source[node.output] = node.name
                continue
            reached = [(port, t) for port, t in enumerate(node.inputs) if t in source]
            if not reached:
                continue
            if self._is_in_pair(node):
                source[node.output] = source[reached[0][1]]
            elif preserves_precision(node):
                family = families.join(source[tensor] for _, tensor in reached)
                if node.op == "Relu" and self.restrictions.avoids_zero_points:
                    self._rectified.add(family)
                upstream = [carrier[t] for _, t in reached if carrier.get(t)]
                variables = [each for each in node.inputs if not each.constant]
                # A chain begins only where all inputs come straight from quantizers.
                is_chained = upstream or all(t in source and t not in carrier for t in variables)
                if is_chained:
                    chains.join([node.name, *upstream])
                    fed += [(source[t], node.name) for _, t in reached if t not in carrier]
                for value in node.outputs:
                    source[value], carrier[value] = family, node.name if is_chained else ""
            elif takes_part(node):
                for port, tensor in reached:
                    if types := self.restrictions.types(node, port):
                        demands.append((source[tensor], Demand(node.name, port, types)))
                    if (
                        port == 0
                        and node.op in self.restrictions.per_tensor
                        and carrier.get(tensor)
                    ):
                        per_tensor.append((carrier[tensor], node.name))

        groups: dict[str, Group] = {}
        for name, quantizer in quantizers.items():
            group = groups.setdefault(families.find(name), Group())
            group.members.append(quantizer)
            self._groups[name] = group
        for name, demand in demands:
            self._groups[name].demands.append(demand)
            if demand.port == 0:
                self.read_by[demand.layer] = self._groups[name]
        for group in groups.values():
            self._settle(group)
        if any(node.op == "Concat" for node in nodes):
            needs = {chains.find(chain): layer for chain, layer in reversed(per_tensor)}
            self.aligned_for = {
                name: needs[chains.find(consumer)]
                for name, consumer in fed
                if chains.find(consumer) in needs and _is_per_tensor(quantizers[name])
            }
            for group in {self._groups[name] for name in self.aligned_for}:
                group.alignment = _align(self.graph, group, self.aligned_for)

    def _is_in_pair(self, node: Node) -> bool:
        """Whether `node` is part of the Convert and dequantization that follow a quantizer."""
        if node.op not in ("Convert", "Subtract", "Multiply"):
            return False
        graph = self.graph
        if node.op == "Convert":
            data = node.inputs[0]
            if node.output.type in INTEGERS:
                return graph.source(data).op == "FakeQuantize"
        else:
            data = Dequantization.ending_in(graph, node.output).data
        producer = graph.producer(data)
        if producer and producer.op == "Convert":
            producer = graph.producer(producer.inputs[0])
        return data.type in INTEGERS and producer is not None and producer.op == "FakeQuantize"

    def _settle(self, group: Group) -> None:
        for demand in group.demands:
            group.allowed = tuple(each for each in group.allowed if each in demand.types)
        for member in sorted(group.members, key=lambda m: m.node.name not in self._rectified):
            fitting = [each for each in group.allowed if each in types_for_levels(member.levels)]
            if len(fitting) == 1:
                group.type = fitting[0]
            elif fitting:
                convert = integer_convert_after(self.graph, member.node) or member.node
                own = WIDENED.get(convert.output.type, convert.output.type)
                wish = own if own in INTEGERS else member.preferred_type
                if member.node.name in self._rectified:
                    wish = member.dequantized(self.graph)[0].preferred_type or wish
                group.type = wish if wish in fitting else fitting[0]
            if group.type:
                return


def _is_per_tensor(quantizer: Quantizer) -> bool:
    return is_uniform(quantizer.low) and is_uniform(quantizer.high)


def _align(graph: Graph, group: Group, aligned: Container[str]) -> Alignment:
    stated = [member for member in group.members if _is_per_tensor(member)]
    real = [member.dequantized(graph)[0] for member in stated]
    lows, highs = [m.low.min() for m in stated], [m.high.max() for m in stated]
    bounds = [float(end) for m in real for b in (m.low, m.high) for end in (b.min(), b.max())]
    low, high = float(min(lows)), float(max(highs))

    def is_collapsed(member: Quantizer) -> bool:
        own = (integer_convert_after(graph, member.node) or member.node).output.type
        if own not in INTEGERS or own == group.type or member.node.name not in aligned:
            return False
        ends = (float(end.flat[0]) for end in (member.low, member.high))
        first, last = (round((end - low) / (high - low or 1) * (member.levels - 1)) for end in ends)
        return abs(last - first) < 2

    return Alignment(
        (min(bounds), max(bounds)),
        (low, high),
        min(stated, key=lambda member: abs(member.high.flat[0] - member.low.flat[0])),
        frozenset(member.levels for member in stated),
        tuple(filter(is_collapsed, real)),
    )
