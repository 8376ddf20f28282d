"""A model whose quantizers can be bypassed, and the tensors at which its error is read."""

from __future__ import annotations

from collections.abc import Collection

from lpt.analysis.accuracy.sites import Site, Step, find_sites, on_float_codes
from lpt.analysis.accuracy.weights import find_weights
from lpt.analysis.measure import before_softmax
from lpt.formats.importing import imported
from lpt.graph import Graph, Node, Tensor
from lpt.graph.types import FLOATS, is_code
from lpt.ops.layers import ANY_LAYER

_SELECTING = ("TopK", "NonMaxSuppression", "DetectionOutput")


class Model:
    """A graph whose quantizers can be bypassed."""

    def __init__(self, source: Graph) -> None:
        self.source, self.graph = source, imported(source)
        self.sites, self.unbypassed = find_sites(self.graph)
        self.readings = _readings(self.graph)
        """The tensors at which the error is read, by the name of their output."""
        stand_ins = {end: node for site in self.sites for end, node in site.stand_ins.items()}
        self.nodes = [stand_ins.get(node, node) for node in self.graph]
        self._always = dict(on_float_codes(self.graph, self.sites))

    def add_weights(self, reference: Model) -> None:
        """Let weights be bypassed too, for those of the float model."""
        self.sites = [*self.sites, *find_weights(self.graph, reference.graph)]

    def without(self, bypassed: Collection[Site] = ()) -> dict[Node, Step]:
        off, setting = set(bypassed), dict(self._always)
        for site in self.sites:
            for node, steps in site.switches.items():
                if step := steps[site in off]:
                    setting[node] = step
        return setting

    def with_only(self, active: Collection[Site] = ()) -> dict[Node, Step]:
        return self.without(set(self.sites).difference(active))


def _readings(graph: Graph) -> dict[str, Tensor]:
    """An output is read before a last Softmax, and before a choice of classes or boxes."""
    found: dict[str, Tensor] = {}
    for name, tensor in graph.outputs.items():
        if choices := [each for node in _choices(graph, tensor) for each in _real_inputs(node)]:
            for each in (each for each in choices if each not in found.values()):
                found[f"{name} (at {graph.source(each).origin[0]})"] = each
        elif not tensor.constant and (tensor.type in FLOATS or is_code(tensor.type)):
            found[name] = tensor
    return {
        name: softmax.inputs[0] if (softmax := before_softmax(graph, tensor)) else tensor
        for name, tensor in found.items()
    }


def _real_inputs(node: Node) -> list[Tensor]:
    return [each for each in node.inputs if each.type in FLOATS and not each.constant]


def _choices(graph: Graph, output: Tensor) -> list[Node]:
    """The first nodes behind the last layers that pick some values, such as a TopK."""
    seen, waiting = set[Node](), [output]
    while waiting:
        node = graph.producer(waiting.pop())
        if node and node not in seen and node.op not in (*ANY_LAYER, "ShapeOf"):
            seen.add(node)
            waiting += node.inputs
    chosen: set[Tensor] = set()
    first = []
    for node in sorted(seen, key=graph.position):
        if not chosen.isdisjoint(node.inputs):
            chosen.update(node.outputs)
        elif node.op in _SELECTING:
            chosen.update(node.outputs)
            first.append(node)
    return first
