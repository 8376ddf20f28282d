"""Which layers run in int8."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from lpt.analysis.lengths import Lengths, lengths_of
from lpt.engine import Check, Rewriter
from lpt.formats.importing import expanded_nodes
from lpt.graph import Graph, Node
from lpt.graph.types import UNKNOWN_TYPE
from lpt.ops.layers import FUSED_ATTENTION, LAYERS, OUTPUT_AXES
from lpt.targets.answers import Verdict, failed_check


class Layer(NamedTuple):
    name: str
    op: str
    macs: int
    """Multiply-accumulates, at the lengths of `lengths_of`."""
    node: str
    """The node that it is, or that hides it."""
    verdict: Verdict = "unknown"
    input_types: tuple[str, ...] = ()
    obstacle: Check | None = None
    """What keeps its kernel from int8. `not-rewritten` means that the cause lies in the log."""


def find_layers(graph: Graph) -> list[Layer]:
    layers, lengths = [], lengths_of(graph)
    for node in expanded_nodes(graph):
        body = node.opaque.body if node.opaque else None
        if hidden := isinstance(body, dict) and body.get("layers"):
            layers += [Layer(name, op, 0, node.name) for name, op in hidden]
        elif node.op in LAYERS or node.op == FUSED_ATTENTION:
            count = 0 if node.opaque else macs(node, lengths)
            layers.append(Layer(node.name, node.op, count, node.name))
    return layers


def macs(node: Node, lengths: Lengths) -> int:
    first, second, output = (
        [abs(length) for length in lengths.shape_of(tensor) or (1,)]
        for tensor in (*node.inputs[:2], node.output)
    )
    if node.op == FUSED_ATTENTION:
        return (math.prod(first) + math.prod(output)) * math.prod(second[-2:-1])
    if node.op == "MatMul":
        summed = max(
            first[-2:][0 if node.attrs["transpose_a"] else -1],
            second[-2:][-node.attrs["transpose_b"]],
        )
        return math.prod(output) * summed
    positions = first if "Backprop" in node.op else output
    assert node.op in OUTPUT_AXES
    return positions[0] * math.prod(positions[2:]) * math.prod(second)


class Judge:
    """Judges the layers of one model at any of its steps."""

    def __init__(self, rewriter: Rewriter) -> None:
        self._pipeline = rewriter.pipeline
        self.layers = find_layers(rewriter.timeline.start)

    def judge(self, graph: Graph, layer: Layer) -> Layer:
        node = graph.get(layer.node)
        if unknown := self._unknown(node):
            types = tuple(tensor.type for tensor in node.inputs[:2]) if node else ()
            return layer._replace(input_types=types, obstacle=unknown)
        assert node
        judgement = self._pipeline.target.judge(self._pipeline.match(graph, node))
        return layer._replace(**judgement._asdict())

    def _unknown(self, node: Node | None) -> Check | None:
        if node is None:
            return failed_check("removed", "unknown", "a rule removed the layer")
        if node.op == FUSED_ATTENTION:
            return failed_check(
                "fused-attention", "unknown", "the runtime picks a fused attention's types"
            )
        if node.opaque:
            return failed_check(
                "opaque", "unknown", f"the file does not tell what {node.op} runs inside"
            )
        if self._pipeline.lacks_values:
            return failed_check(
                "missing-values", "unknown", "the file's weights and ranges are missing"
            )
        if any(tensor.shape is None or tensor.type == UNKNOWN_TYPE for tensor in node.inputs[:2]):
            return failed_check(
                "unknown-input", "unknown", "the type or rank of an input is not known"
            )
        return None


def as_the_runtime_ends(rewriter: Rewriter) -> Rewriter:
    """The finished run that the verdicts are read from. It is `rewriter`, whose cursor stays,
    unless a fault of the runtime changes a verdict.
    """
    rewriter.work_out()
    if not any(hazard.runtime_patch for hazard in rewriter.hazards):
        return rewriter
    faulty = rewriter.rerun(as_runtime=True)
    faulty.run()
    return faulty


def verdicts(rewriter: Rewriter) -> list[Layer]:
    """Every layer of the file, in its order, with the verdict at the end of the run."""
    return final_verdicts(as_the_runtime_ends(rewriter))


def final_verdicts(finished: Rewriter) -> list[Layer]:
    judge = Judge(finished)
    return [judge.judge(finished.timeline.tip, layer) for layer in judge.layers]


class Coverage(NamedTuple):
    int8: int
    layers: int
    int8_macs: int
    macs: int

    @classmethod
    def of(cls, layers: list[Layer]) -> Coverage:
        int8 = [layer.macs for layer in layers if layer.verdict == "int8"]
        return cls(len(int8), len(layers), sum(int8), sum(layer.macs for layer in layers))


def coverage_by_step(rewriter: Rewriter) -> Iterator[Coverage]:
    """The coverage at step 0 and after each step. A step has only its own layers judged."""
    timeline, judge = rewriter.timeline, Judge(rewriter)
    layers = {layer.node: judge.judge(timeline.start, layer) for layer in judge.layers}
    coverage = Coverage.of([layers[layer.node]._replace(macs=layer.macs) for layer in judge.layers])
    step = 0
    while True:
        yield coverage
        while step == len(timeline.steps):
            if timeline.finished:
                return
            timeline.advance()
        step += 1
        for node in timeline.steps[step - 1].patch.added:
            if old := layers.get(node.name):
                layers[node.name] = new = judge.judge(
                    timeline.graph_at(step), old._replace(obstacle=None)
                )
                gain = (new.verdict == "int8") - (old.verdict == "int8")
                coverage = coverage._replace(
                    int8=coverage.int8 + gain, int8_macs=coverage.int8_macs + gain * old.macs
                )
