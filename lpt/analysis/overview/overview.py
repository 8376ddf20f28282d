"""The tree of blocks of one model, and what holds in each block."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from lpt.analysis.causes import Diagnosis
from lpt.analysis.overview.blocks import Block, Grouping
from lpt.analysis.overview.skeleton import Edge, skeleton_of
from lpt.analysis.verdicts import Judge, Layer, find_layers
from lpt.engine import Rejection, Step
from lpt.graph import Graph, Node, Tensor
from lpt.graph.types import is_code

_FEW = 8
"""A wire may stand for very many edges. So many of them tell its type."""


class Overview:
    """Blocks are sets of slots, so one overview serves every step of a run."""

    def __init__(self, graph: Graph, diagnosis: Diagnosis | None = None) -> None:
        """`graph` is at step 0. Without a diagnosis there are no verdicts."""
        self.graph, self.diagnosis = graph, diagnosis
        self.end = diagnosis.rewriter.in_order.tip if diagnosis else graph
        layers = diagnosis.layers if diagnosis else find_layers(graph)
        self.skeleton = skeleton_of(graph, {layer.node for layer in layers})
        self._layers = sorted(layers, key=lambda layer: self.leaf_of(graph[layer.node]))
        self._layer_leaves = [self.leaf_of(graph[layer.node]) for layer in self._layers]
        causes = [] if not diagnosis or diagnosis.remark else diagnosis.causes
        roots = (trace.root.link.node for cause in causes for trace in cause.traces)
        self.roots = self.totals(dict.fromkeys(roots, 1))
        """The nodes at which the trouble of some layer begins."""
        hazards = diagnosis.hazards if diagnosis else []
        self.hazards = self.totals({hazard.node: 1 for hazard in hazards})
        self.macs = Totals(
            self._spread(zip(self._layer_leaves, (x.macs for x in self._layers), strict=True))
        )
        leaves = [Block("node", "", leaf=index) for index in range(len(self.skeleton.leaves))]
        outcomes = [
            (tuple(x.verdict for x in self.layers_in(leaf)), bool(self.hazards.of(leaf)))
            for leaf in leaves
        ]
        grouping = Grouping(self.skeleton, outcomes)
        self.root, self.leaves = grouping.root, grouping.leaves
        self._outgoing: list[list[Edge]] = [[] for _ in leaves]
        for edge in (edge for edges in self.skeleton.edges for edge in edges):
            self._outgoing[edge.source].append(edge)
        self._verdicts: dict[tuple[int, int], Counter[str]] = {}
        self._int8_since: dict[tuple[int, int], list[int]] = {}
        self._steps: dict[str, int] | None = None
        self._matches: dict[str, list[int]] = {}

    def leaf_of(self, node: Node, graph: Graph | None = None) -> int:
        """The leaf of a node of `graph`, which may be any step."""
        slot = (self.graph if graph is None else graph).position(node)[0]
        return self.skeleton.leaf_of_slot[slot]

    def nodes_in(self, block: Block) -> list[Node]:
        """The nodes of step 0 that are drawn in a block."""
        return [node for leaf in self.skeleton.leaves[block.start : block.stop] for node in leaf]

    def layers_in(self, block: Block) -> list[Layer]:
        start, stop = (bisect_left(self._layer_leaves, end) for end in (block.start, block.stop))
        return self._layers[start:stop]

    def verdicts_in(self, block: Block) -> Counter[str]:
        if (key := (block.start, block.stop)) not in self._verdicts:
            self._verdicts[key] = Counter(layer.verdict for layer in self.layers_in(block))
        return self._verdicts[key]

    def leaving(self, block: Block, stop: int) -> list[Edge]:
        """The edges from a block to the leaves from `stop` on."""
        edges = (edge for each in self._outgoing[block.start : block.stop] for edge in each)
        return [edge for edge in edges if edge.target >= stop]

    def totals(self, by_name: Mapping[str, float]) -> Totals:
        """Numbers that belong to nodes, such as their time, ready to be summed over blocks."""
        end = self.end
        found = ((end.versions(name), value) for name, value in by_name.items())
        return Totals(self._spread((self.leaf_of(v[0], end), value) for v, value in found if v))

    def _spread(self, values: Iterable[tuple[int, float]]) -> list[float]:
        by_leaf = [0.0] * max(1, len(self.skeleton.leaves))
        for leaf, value in values:
            by_leaf[leaf] += value
        return by_leaf

    def int8_since(self, layer: Layer) -> int:
        """The step that gives a layer its int8 kernel, if it ends with one."""
        if self._steps is None:
            assert self.diagnosis
            rewriter = self.diagnosis.rewriter
            judge, run = Judge(rewriter), rewriter.in_order
            self._steps = {}
            for each in (each for each in self._layers if each.verdict == "int8"):
                steps = [run.tip.made_at(node) for node in run.tip.versions(each.node)]
                done = (n for n in steps if judge.judge(run.graph_at(n), each).verdict == "int8")
                self._steps[each.name] = next(done, len(run.steps))
        return self._steps[layer.name]

    def int8_at(self, block: Block, step: int) -> int:
        """How many of a block's layers are int8 after so many steps."""
        if (key := (block.start, block.stop)) not in self._int8_since:
            int8 = (layer for layer in self.layers_in(block) if layer.verdict == "int8")
            self._int8_since[key] = sorted(map(self.int8_since, int8))
        return bisect_left(self._int8_since[key], step + 1)

    def codes_on(self, edges: Sequence[Edge], graph: Graph) -> str | None:
        """The integer type in which one of these edges is read in `graph`, if one is."""
        for edge in edges[:_FEW]:
            others = {each.source for each in self.skeleton.edges[edge.target][:_FEW]} - {
                edge.source
            }
            consumer = graph.get(self.skeleton.leaves[edge.target][0].name)
            for node in [consumer] if consumer else graph.slot(edge.slot):
                for codes in (_before_zero_point(graph, each) for each in node.inputs[:_FEW]):
                    is_integer = is_code(codes.type) and not codes.constant
                    if is_integer and self._source_of(codes, edge.target, graph) not in others:
                        return codes.type
        return None

    def _source_of(self, tensor: Tensor, leaf: int, graph: Graph) -> int:
        """The leaf that a value comes from, past any quantizer that has moved into `leaf`."""
        node = graph.source(tensor)
        while self.leaf_of(node, graph) == leaf and node.inputs and not node.inputs[0].constant:
            node = graph.source(node.inputs[0])
        return self.leaf_of(node, graph)

    def telling_node(self, block: Block, graph: Graph) -> Node:
        """The node of `graph` that stands for a block: its first layer that is not int8, if any."""
        layers = self.layers_in(block)
        if self.verdicts_in(block)["int8"] < len(layers):
            layers = [next(layer for layer in layers if layer.verdict != "int8")]
        node = self.graph[layers[0].node] if layers else self.skeleton.leaves[block.start][0]
        onwards = range(self.graph.position(node)[0], graph.slot_count)
        return graph.get(node.name) or next(each for n in onwards for each in graph.slot(n))

    def last_match(self, rule: str, block: Block, shifts: Iterable[int]) -> int:
        """The last step before which a rule has its turn in a block; −1 if it has none."""
        if rule not in self._matches and self.diagnosis:
            run, self._matches[rule] = self.diagnosis.rewriter.in_order, [-1] * len(self.leaves)
            events: list[Step | Rejection] = [*run.steps, *run.rejections]
            for match in (each.candidate.match for each in events if each.rule == rule):
                leaf = self.leaf_of(match.node, match.graph)
                self._matches[rule][leaf] = max(self._matches[rule][leaf], match.graph.step)
        steps = self._matches.get(rule, [])
        return max(max(steps[block.start + n : block.stop + n], default=-1) for n in shifts)


class Totals:
    """A number for each leaf, summed over any block at once."""

    def __init__(self, by_leaf: Iterable[float]) -> None:
        self._before = list(accumulate(by_leaf, initial=0.0))
        self.whole = self._before[-1]

    def of(self, block: Block, shifts: Iterable[int] = (0,)) -> float:
        """The sum in a block, and with `shifts` in its like in the other members of a repeat."""
        return sum(self._before[block.stop + n] - self._before[block.start + n] for n in shifts)


def _before_zero_point(graph: Graph, tensor: Tensor) -> Tensor:
    """An int8 kernel subtracts its input's zero point itself."""
    node = graph.producer(tensor)
    return node.inputs[0] if node and node.op == "Subtract" else tensor
