"""Which layers run in int8."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lpt.analysis.lengths import Lengths, lengths_of
from lpt.engine import Check, Rewriter
from lpt.formats.importing import expanded_nodes, used_nodes
from lpt.graph import Graph, Node, Opaque
from lpt.graph.types import UNKNOWN_TYPE
from lpt.ops.layers import (
    ANY_LAYER,
    ATTENTION_PARTS,
    FUSED_ATTENTION,
    RECURRENT,
    products,
    recurrent_macs,
)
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
    part: str = ""
    """Which of a fused attention's two layers it is."""

    @property
    def rewritten_as(self) -> str:
        """The name of its node once the rules have parted it from any other layer."""
        return self.node + self.part


def find_layers(graph: Graph) -> list[Layer]:
    """What reaches no output, or folds to a constant, is none."""
    layers: list[Layer] = []
    lengths = lengths_of(graph)
    for node in used_nodes(expanded_nodes(graph)):
        if node.opaque:
            layers += _hidden_layers(node, node.opaque, lengths)
        elif node.op in ANY_LAYER and not node.output.constant:
            for part, macs in products(node, lengths.shape_of).items():
                layers.append(Layer(node.name + part, node.op, macs, node.name, part=part))
    return layers


def _hidden_layers(node: Node, opaque: Opaque, lengths: Lengths) -> Iterator[Layer]:
    """Only of a recurrent node of ONNX is the work known: its inputs begin with X, W and R."""
    listed = opaque.body.get("layers") if isinstance(opaque.body, dict) else None
    bare = node.op.rpartition(".")[2]  # Older graph files do not list their recurrent nodes.
    own = [(node.name, op) for op in (bare, f"{bare}Sequence") if op in RECURRENT]
    for name, op in listed or own:
        macs = 0
        if (name, opaque.format) == (node.name, "onnx") and op in RECURRENT:
            macs = recurrent_macs([lengths.shape_of(each) or () for each in node.inputs[:3]])
        for part in ATTENTION_PARTS if op == FUSED_ATTENTION else ("",):
            yield Layer(name + part, op, macs, node.name)


def node_of(graph: Graph, layer: Layer) -> Node | None:
    """The node that computes a layer at some step: its own, or a twin that has absorbed it."""
    if node := graph.get(layer.node) or graph.get(layer.rewritten_as):
        return node
    return next((node for node in graph if layer.node in node.origin[1:]), None)


class Judge:
    """Judges the layers of one model at any of its steps."""

    def __init__(self, rewriter: Rewriter) -> None:
        self._pipeline = rewriter.pipeline
        self.layers = find_layers(rewriter.timeline.start)

    def judge(self, graph: Graph, layer: Layer) -> Layer:
        node = node_of(graph, layer)
        if unknown := self._unknown(node):
            types = tuple(tensor.type for tensor in node.inputs[:2]) if node else ()
            return layer._replace(input_types=types, obstacle=unknown)
        assert node
        judgement = self._pipeline.target.judge(self._pipeline.match(graph, node))
        return layer._replace(**judgement._asdict())

    def _unknown(self, node: Node | None) -> Check | None:
        if node is None:
            return failed_check("removed", "unknown", "a rule removed the layer")
        if node.op == "Einsum":
            return failed_check("einsum", "unknown", "no rule has made a MatMul of this Einsum")
        if node.opaque and node.op not in self._pipeline.target.judges_opaque:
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
    judged = [judge.judge(timeline.start, layer) for layer in judge.layers]
    layers, coverage = {layer.rewritten_as: layer for layer in judged}, Coverage.of(judged)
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
