"""From a layer that stays float back to the root of the trouble."""

from __future__ import annotations

from lpt.graph import Graph, Node, Tensor
from lpt.graph.types import FLOATS, INTEGERS
from lpt.ops import OPS
from lpt.ops.layers import ANY_LAYER, FUSED_ATTENTION, VALUES
from lpt.rules import Dequantization
from lpt.rules.algebra.dequantization import is_widening, small_float_of
from lpt.rules.candidate import Candidate, Check
from lpt.rules.log import Log, Rejection
from lpt.rules.prepasses.transposes import convert_before_transpose
from lpt.targets.answers import Blame, Link, Root
from lpt.targets.propagation.kernels import reads_codes
from lpt.targets.propagation.sources import Sources
from lpt.targets.target import MAIN_STAGE

_STATES = {"no-kernel": "has no int8 kernel", "unknown": "cannot be judged"}


class UpstreamTracer:
    """Reads a finished run: its log, its markup, and its graph before the clean-up."""

    def __init__(self, log: Log) -> None:
        self.graph = log.after_stage(MAIN_STAGE)
        self._sources = Sources(log)
        self._start = log.start
        self._steps = {step.node: step for step in log.steps if step.stage == MAIN_STAGE}
        self._rejections: dict[str, Rejection] = {}
        for each in log.rejections:
            if each.candidate.definition.stage == MAIN_STAGE:
                self._rejections.setdefault(each.node, each)
        self._deleted = {
            (consumer.name, step.candidate.match.node.inputs[0]): step
            for step in log.steps
            if _is_wide_quantizer(step.candidate.match.node) and step.node not in step.after
            for value in step.patch.boundary
            for consumer in step.after.consumers(value)
        }
        """By the nodes that read it, and what they read now."""
        self._parted = {s.node: s for s in log.steps if s.rule == convert_before_transpose.name}
        main = [rule for rule in log.rules.values() if rule.stage == MAIN_STAGE]
        self._handled = {op for rule in main for op in rule.at}
        self._passes_codes = {op for rule in main if rule.keeps_integers for op in rule.at}
        self._passes_codes.add("AvgPool")
        self._roots: dict[Tensor, Root] = {}

    def root_at(self, name: str) -> Root | None:
        """Why the dequantization did not pass a node for which there is a rule."""
        node, rejection = self.graph.get(name), self._rejections.get(name)
        if name in self._steps or node is None or node.op not in self._handled:
            return None
        if rejection and rejection.kind != "not-quantized":
            return self._rejected(rejection)
        floats = [t for t in node.inputs if not t.constant and t.type in FLOATS]
        floats = [t for t in floats if not Dequantization.ending_in(self.graph, t).is_low_precision]
        if not floats or node.op == "FakeQuantize":
            return None
        return self._deleted_before(node, floats[0]) or self._why_float(floats[0])

    def blame(self, layer: str, obstacle: Check) -> Blame:
        node = self.graph.get(layer) or self._start[layer]
        if node.origin[0] + VALUES == layer and self._op(node) == FUSED_ATTENTION:
            summary = "a fused attention has no quantizer behind its softmax"
            link = Link.about(self.graph, node, f"weighs its values in float: {summary}")
            return Blame(Root("attention-softmax", "not-quantized", link, node.op, summary), None)
        if obstacle.condition is not reads_codes:
            step = self._steps.get(node.name)
            seen = (step.before, step.candidate.match.node) if step else (self.graph, node)
            root = self._objection(*seen, obstacle, None)
            is_hopeless = root.kind in ("no-kernel", "unknown")
            return Blame(root, root.port if is_hopeless else root.port or 0)
        for port, tensor in enumerate(node.inputs[:2]):
            if small := small_float_of(self.graph, tensor):
                summary = f"no int8 kernel reads {small[1]}, so the layer computes in float"
                link = Link.about(self.graph, small[0], f"is quantized to {small[1]}: {summary}")
                return Blame(Root("small-floats", "no-kernel", link, node.op, summary), port)
        port = 0
        if (rejection := self._rejections.get(node.name)) and rejection.check.finding:
            port = rejection.check.finding.port or 0
            if rejection.kind != "not-quantized":
                return Blame(self._rejected(rejection), port)
        tensor = node.inputs[port]
        deleted = self._deleted_before(node, tensor)
        if tensor.constant and not deleted and not self._holds_codes_upstream(tensor):
            summary = "the weights are not quantized"
            link = Link.about(self.graph, node, "is float because its weights are not quantized")
            return Blame(Root("float-weights", "not-quantized", link, node.op, summary, port), port)
        which = "weights" if tensor.constant else ("input", "second input")[min(port, 1)]
        first = Link.about(self.graph, node, f"is float because no integer codes reach its {which}")
        return Blame(deleted or self._why_float(tensor), port, first)

    def _why_float(self, tensor: Tensor) -> Root:
        """Go up through the nodes that would have handed codes on, had they been given any."""
        passed = []
        found: Root | Tensor = tensor
        while not isinstance(found, Root):
            passed.append(found)
            found = self._roots.get(found) or self._look_at(found)
        self._roots.update(dict.fromkeys(passed, found))
        return found

    def _look_at(self, tensor: Tensor) -> Root | Tensor:
        graph = self.graph
        found = Dequantization.ending_in(graph, tensor)
        if found and (deleted := self._deleted_before(found.nodes[0], found.data)):
            return deleted
        node = graph.producer(found.data)
        if node is None:
            return self._unquantized(graph.source(tensor))
        rejection = self._rejections.get(node.name)
        step = self._steps.get(node.name)
        if node.op in ANY_LAYER:
            return self._unquantized(node)
        if rejection and rejection.kind == "not-quantized" and rejection.check.finding:
            culprit = node.inputs[rejection.check.finding.port or 0]
            if culprit.constant:
                return self._rejected(rejection)
            return self._deleted_before(node, culprit) or culprit
        if is_widening(node) and node.inputs[0].type in INTEGERS:
            return self._bare_convert(node)
        if _is_wide_quantizer(node):
            return _too_wide(graph, node, "leaves its values as floats")
        if rejection and (node.op == "FakeQuantize" or (not step and self._met_codes(graph, node))):
            return self._rejected(rejection)
        if node.op == "FakeQuantize" and node.output.constant:
            summary = "a quantized constant becomes codes only as a layer's second input"
            link = Link.about(graph, node, f"gives floats: {summary}")
            return Root("constant-operand", "no-rule", link, node.op, summary)
        if step and self._met_codes(step.before, step.candidate.match.node):
            text = "turns the codes into floats, and no quantizer follows it"
            link = self._link(step.before, step.candidate.match.node, text, step.rule)
            return Root("float-output", "not-quantized", link, node.op, f"{self._op(node)} {text}")
        if self._met_codes(graph, node):
            summary = f"no rule moves a dequantization past {node.op}"
            if node.output.constant:
                summary = f"a {node.op} follows the weights' dequantization, and is not folded"
            link = Link.about(graph, node, f"stops the codes: {summary}")
            return Root("no-rule", "no-rule", link, node.op, summary, 0)
        variable = _data_inputs(node)
        is_linear = node.op in ("Add", "Subtract", "Multiply") and len(variable) == 1
        if (node.op in self._passes_codes or is_linear) and graph.producer(variable[0]):
            return self._deleted_before(node, variable[0]) or variable[0]
        if node.op in self._passes_codes and not node.output.constant:
            summary = "a constant is not quantized"
            link = self._link(graph, node, "reads a float constant, and no quantizer follows it")
            return Root("no-quantizer", "not-quantized", link, node.op, summary)
        return self._unquantized(node)

    def _met_codes(self, graph: Graph, node: Node) -> bool:
        found = (Dequantization.ending_in(graph, each) for each in _data_inputs(node))
        return any(each.is_low_precision for each in found)

    def _holds_codes_upstream(self, tensor: Tensor) -> bool:
        """Whether constant weights are quantized somewhere above, out of the layer's sight."""
        while node := self.graph.producer(tensor):
            is_dequantized = Dequantization.ending_in(self.graph, tensor).is_low_precision
            if is_dequantized or node.op == "FakeQuantize":
                return True
            if not node.inputs or node.op == "ShapeOf":
                break
            tensor = node.inputs[0]
        return False

    def _op(self, node: Node) -> str:
        """As the file has it: a rewrite may have made another operation of it."""
        return (self._start.get(node.origin[0]) or node).op

    def _link(self, graph: Graph, node: Node, text: str, rule: str | None = None) -> Link:
        return Link.about(graph, node, f"({self._op(node)}) {text}", rule)

    def _unquantized(self, node: Node) -> Root:
        gives = "is a float input" if node.op == "Parameter" else f"({self._op(node)}) gives floats"
        link = Link.about(self.graph, node, f"{gives}, and no quantizer follows it")
        return Root("no-quantizer", "not-quantized", link, node.op, "an input is not quantized")

    def _bare_convert(self, node: Node) -> Root:
        """Codes become floats here, and no scale follows at once to make that a dequantization."""
        if step := self._parted.get(node.name):
            transpose = step.before.source(step.candidate.match.node.inputs[0])
            summary = (
                "the runtime moves a dequantization's Convert above a Transpose, which breaks it"
            )
            text = f"stands between a quantizer and its dequantization: {summary}"
            link = Link.about(step.before, transpose, text, step.rule)
            return Root("transposed-codes", "target", link, transpose.op, summary)
        summary = (
            "codes are made floats with no scale but 1, which the rules take for no dequantization"
        )
        link = self._link(self.graph, node, f"loses the codes: {summary}")
        return Root("bare-convert", "no-rule", link, node.op, summary)

    def _deleted_before(self, consumer: Node, tensor: Tensor) -> Root | None:
        step = self._deleted.get((consumer.name, tensor))
        if step is None:
            return None
        return _too_wide(step.before, step.candidate.match.node, "deletes it", step.rule)

    def _rejected(self, rejection: Rejection) -> Root:
        match = rejection.candidate.match
        return self._objection(match.graph, match.node, rejection.check, rejection.candidate)

    def _objection(
        self, graph: Graph, node: Node, check: Check, candidate: Candidate | None
    ) -> Root:
        condition, finding = check
        assert finding
        if candidate:
            text = f"was rejected by the rule {candidate.rule}"
        else:
            text = _STATES.get(condition.kind, "is float")
        rule = candidate.rule if candidate else None
        link = Link.about(graph, node, f"{text}: {check.message}", rule)
        sources = [] if finding.port is None else self._sources.of(graph, node.inputs[finding.port])
        for culprit in filter(None, map(graph.get, finding.culprits)):
            if culprit is not node:
                sources = [*sources, self._link(graph, culprit, "brings this about")]
        code, kind, _, summary, _ = condition
        return Root(code, kind, link, node.op, summary, finding.port, tuple(sources), candidate)


def _data_inputs(node: Node) -> list[Tensor]:
    """Its variable inputs, or else its first. Shapes, axes and indices carry no codes."""
    indices = () if node.opaque else OPS[node.op].index_inputs(len(node.inputs), node.attrs)
    inputs = [each for port, each in enumerate(node.inputs) if port not in indices]
    return [each for each in inputs if not each.constant] or list(node.inputs[:1])


def _is_wide_quantizer(node: Node) -> bool:
    return node.op == "FakeQuantize" and node.attrs["levels"] > 256 and node.output.type in FLOATS


def _too_wide(graph: Graph, node: Node, outcome: str, rule: str | None = None) -> Root:
    levels = node.attrs["levels"]
    text = (
        f"quantizes to {(levels - 1).bit_length()} bits ({levels} levels), so the runtime {outcome}"
    )
    link = Link.about(graph, node, text, rule)
    return Root("too-wide", "target", link, node.op, "a quantizer has more than 8 bits")
