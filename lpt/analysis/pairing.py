"""Which layers of two models are the same one: by name, or else by place in the structure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from lpt.analysis.verdicts import Layer
from lpt.graph import Graph, Node, Tensor
from lpt.ops.layers import FUSED_ATTENTION


class _Place(NamedTuple):
    """What tells a layer from the others in any format, and however it is quantized."""

    kind: Hashable
    """Its operation, and the lengths of its weights in any order."""
    above: int
    below: int
    """The layers on the longest way from an input, and on that to an output."""
    port: int
    """Where that way enters the next layer: this tells a query from a key."""


_KEYS: Sequence[Callable[[_Place], Hashable]] = (
    lambda place: place,
    lambda place: (place.kind, place.above, place.below),
    lambda place: (place.kind, place.above, place.port),
    lambda place: (place.kind, place.below, place.port),
)
"""From strict to loose. An added layer changes one count for those above it, and one below."""


def pair_layers(
    graphs: tuple[Graph, Graph], layers: tuple[list[Layer], list[Layer]]
) -> dict[str, str]:
    """For each layer of the first model that has one, the name of its counterpart."""
    first, second = map(_places, graphs, layers)
    pairs = {name: name for name in first if name in second}

    def unpaired() -> Iterator[list[str]]:
        for places, taken in (first, set(pairs)), (second, set(pairs.values())):
            yield sorted(places.keys() - taken, key=_in_order(places))

    for key in _KEYS:
        ours, theirs = unpaired()
        waiting: dict[Hashable, list[str]] = {}
        for name in reversed(theirs):
            waiting.setdefault(key(second[name]), []).append(name)
        for name in ours:
            if alike := waiting.get(key(first[name])):
                pairs[name] = alike.pop()
    ours, theirs = unpaired()
    kinds = [first[name].kind for name in ours], [second[name].kind for name in theirs]
    for i, j, count in SequenceMatcher(None, *kinds).get_matching_blocks():
        pairs.update(zip(ours[i : i + count], theirs[j : j + count], strict=True))
    return pairs


def _in_order(places: dict[str, _Place]) -> Callable[[str], tuple[int, int]]:
    positions = {name: index for index, name in enumerate(places)}
    return lambda name: (places[name].above, positions[name])


def _places(graph: Graph, layers: list[Layer]) -> dict[str, _Place]:
    # Exporters differ most in how they work out shapes, so those ways do not count.
    nodes = [node for node in graph if node.op != "ShapeOf"]
    held = Counter(layer.node for layer in layers)  # A fused attention holds two.
    above: dict[Tensor, int] = {}
    for node in nodes:
        count = max((above.get(each, 0) for each in node.inputs), default=0)
        above |= dict.fromkeys(node.outputs, count + held[node.name])
    below: dict[Tensor, tuple[int, int]] = {}

    def way_on(node: Node) -> tuple[int, int]:
        return max((below.get(each, (0, 0)) for each in node.outputs), default=(0, 0))

    for node in reversed(nodes):
        way = way_on(node)
        for port, tensor in enumerate(node.inputs):
            through = (way[0] + held[node.name], port) if node.name in held else way
            below[tensor] = max(below.get(tensor, through), through)
    places = {}
    for layer in layers:
        node = graph[layer.node]
        weights = [each.shape or () for each in node.inputs[1:2] if each.constant]
        kind = (
            "MatMul" if layer.op == FUSED_ATTENTION else layer.op,
            *sorted(n for shape in weights for n in shape if n != 1),
        )
        count = max((above[each] for each in node.outputs), default=0)
        places[layer.name] = _Place(kind, count, *way_on(node))
    return places
