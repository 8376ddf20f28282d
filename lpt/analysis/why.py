"""Everything that can be said of one node."""

from __future__ import annotations

from typing import Literal, NamedTuple

from lpt.analysis.causes import Cause, Diagnosis, Link, Root, Trace, diagnose
from lpt.analysis.verdicts import Layer, as_the_runtime_ends, node_of
from lpt.engine import Candidate, Rewriter
from lpt.errors import ModelError
from lpt.formats.importing import used_nodes
from lpt.formats.spelling import unknown
from lpt.graph import Constant, Graph, Hazard, Node
from lpt.rules.candidate import Check, first_failure

KINDS = {
    "math": "The maths forbids it: the rewrite would change the numbers.",
    "target": "The maths allows it, but this runtime does not.",
    "no-rule": "There is no rule for it.",
    "not-quantized": "Nothing forbids it: a quantizer is missing.",
    "no-kernel": "The maths allows it, but this runtime has no int8 kernel for it.",
    "unknown": "The file does not tell.",
}
_WITHOUT_LIMITS = "Without the runtime's limits (the target ideal)"


class Look(NamedTuple):
    """What one rule made of the node."""

    rule: str
    outcome: Literal["applied", "rejected", "no match"]
    text: str
    step: int
    """The step before which it can be seen."""
    at: str
    candidate: Candidate | None = None


class Explanation(NamedTuple):
    node: str
    op: str
    layer: Layer | None
    trace: Trace | None
    """For a layer that is not int8."""
    looks: list[Look]
    held_back: list[Trace]
    """The other layers that are not int8 and have this node in their chain."""
    cause: Cause | None
    """That of its own trace, or else of the first of those."""
    hazards: list[Hazard]
    root: Root | None
    """For a node that is no layer: why it is rejected, or why no codes reach it."""
    diagnosis: Diagnosis

    @property
    def kind(self) -> str | None:
        """What forbids the layer's int8, or the node's rewrite."""
        if self.trace:
            return self.trace.root.kind
        failure = self.rejected and self.rejected.failure
        return failure.condition.kind if failure else None

    @property
    def chain(self) -> list[Link]:
        if self.trace:
            return self.trace.chain
        return [self.root.link, *self.root.sources] if self.root else []

    @property
    def rejected(self) -> Candidate | None:
        """The match to ask for a counterexample."""
        if self.trace:
            return self.trace.root.candidate
        return next((look.candidate for look in self.looks if look.outcome == "rejected"), None)

    @property
    def kernel_failures(self) -> list[Check]:
        """The checks of the layer's int8 kernel that fail too, behind the first.

        Of a layer that reads floats, only those count that no quantizer could change.
        """
        layer, ended = self.layer, self.diagnosis.ended
        node = layer and node_of(ended.timeline.tip, layer)
        if not (layer and layer.obstacle and node) or layer.verdict == "unknown":
            return []
        match, first = ended.pipeline.match(ended.timeline.tip, node), layer.obstacle.condition
        others = (each for each in ended.target.kernels.get(node.op, ()) if each is not first)
        failed = filter(None, (first_failure((each,), match) for each in others))
        is_float = first.kind == "not-quantized"
        return [c for c in failed if not is_float or (c.finding and c.finding.port is None)]

    @property
    def to_force(self) -> Candidate | None:
        """The rejected match, if making its rewrite anyway can show something."""
        return self.rejected if self.kind in ("math", "target") else None

    @property
    def to_fix(self) -> list[str]:
        """The layers of the cause or the nodes of the hazard, if there are fixes to try."""
        if self.hazards and not self.trace:
            alike = (
                each.node for each in self.diagnosis.hazards if each.code == self.hazards[0].code
            )
            return list(dict.fromkeys([self.hazards[0].node, *alike]))
        return self.cause.layers if self.cause and self.cause.kind != "unknown" else []


def find_node(graph: Graph, name: str) -> Node:
    """By its own name, the name of a tensor that it gives, or that of a constant that it reads."""
    if (node := graph.get(name)) and node.op != "Result":
        return node
    known: dict[str, Node] = {}
    for node in graph:
        known |= {
            each.name: node for each in node.inputs if isinstance(each, Constant) and each.name
        }
        known |= {each: node for value in node.outputs for each in value.names}
        if node.op == "Result":
            source = graph.producer(node.inputs[0]) or node
            known |= {node.name: source, node.attrs["name"]: source}
    if name in known:
        return known[name]
    nodes = [node.name for node in graph if node.op != "Result"]
    raise unknown("node", name, nodes + [each for each in known if each not in graph])


def why(rewriter: Rewriter, name: str, diagnosis: Diagnosis | None = None) -> Explanation:
    """`name` is a node of the file, or of the graph at the cursor."""
    start = rewriter.timeline.start
    diagnosis = diagnosis or diagnose(rewriter)
    layer = next((each for each in diagnosis.layers if each.name == name), None)
    made = rewriter.graph.get(name) if name not in start else None
    if (
        name in rewriter.source
        and name not in start
        and rewriter.source[name] not in used_nodes(rewriter.source)
    ):
        raise ModelError(f"{name} reaches no output, so the runtime drops it")
    node = start[layer.node] if layer else made or find_node(start, name)
    own = (each for each in diagnosis.layers if node.name in (each.node, each.rewritten_as))
    layer = layer or min(own, key=lambda each: each.verdict == "int8", default=None)
    name = layer.name if layer else node.name
    trace = diagnosis.traces.get(name)
    held_back = [each for each in diagnosis.held_back_by(name) if each is not trace]
    leading = trace or next(iter(held_back), None)
    cause = next((c for c in diagnosis.causes if leading and leading.layer.name in c.layers), None)
    hazards = [each for each in diagnosis.hazards if each.node == node.name]
    looks = _looks(rewriter, node)
    if layer and layer.part and (part := rewriter.timeline.tip.get(layer.rewritten_as)):
        looks += _looks(rewriter, part) if part.name != node.name else []
    ended = None if layer else as_the_runtime_ends(rewriter)
    root = ended.target.tracer(ended.timeline).root_at(name) if ended else None
    return Explanation(
        name, node.plain_op, layer, trace, looks, held_back, cause, hazards, root, diagnosis
    )


def _looks(rewriter: Rewriter, node: Node) -> list[Look]:
    timeline, name = rewriter.timeline, node.name
    looks = [
        Look(each.rule, "rejected", each.message, each.step, name, each.candidate)
        for each in timeline.rejections
        if each.node == name
    ]
    for step in timeline.steps:
        if step.node == name:
            text = step.candidate.definition.identity
            looks.append(Look(step.rule, "applied", text, step.number - 1, name, step.candidate))
        elif name not in step.after and any(old.name == name for old in step.patch.removed):
            text = f"took it away, at {step.node}"
            looks.append(
                Look(step.rule, "applied", text, step.number - 1, step.node, step.candidate)
            )
    seen = {look.rule for look in looks if look.at == name}
    ends = [*list(timeline.stage_starts.values())[1:], len(timeline.steps)]
    for stage, end in zip(timeline.stage_starts, ends, strict=True):
        # The stage's last sight of the node: its producers have had their turns by then.
        own = [look.step for look in looks if timeline.stage_starts[stage] <= look.step < end]
        graph = timeline.graph_at(min(own, default=end))
        version = graph.get(name)
        for rule, lack in rewriter.pipeline.near_misses(graph, version) if version else ():
            # A miss is near if the rule is meant for such a node, and no other rule took its turn.
            is_near = lack.condition.kind != "no-rule" and not own and graph[name].op == node.op
            is_wanted = is_near or rule.name in rewriter.pipeline.own_names
            if is_wanted and rule.stage == stage and rule.name not in seen:
                looks.append(Look(rule.name, "no match", lack.message, graph.step, name))
    return sorted(looks, key=lambda look: (look.outcome == "no match", look.step))


class Outlook(NamedTuple):
    succeeds: bool
    text: str


def under_ideal(rewriter: Rewriter, explanation: Explanation) -> Outlook | None:
    """How a runtime without limits would fare here; `None` where that is no question."""
    trace, rejected = explanation.trace, explanation.rejected
    if not (rewriter.target.without_limits and (trace or rejected)):
        return None
    if explanation.diagnosis.remark and explanation.kind == "not-quantized":
        return None  # No activation is quantized, so no runtime could do better.
    ideal = rewriter.rerun(target=rewriter.target.without_limits)
    diagnosis = diagnose(ideal)
    if trace:
        left = diagnosis.traces.get(explanation.node)
        if left and left.layer.verdict == "unknown":
            return None
        if left and left.root.link.text != trace.root.link.text:
            return Outlook(False, f"{_WITHOUT_LIMITS} this remains: {left.root.link.text}.")
        succeeds = left is None
    else:
        assert rejected
        if rejected.rule not in ideal.pipeline.rules:
            return None
        succeeds = any((s.rule, s.node) == (rejected.rule, rejected.node) for s in ideal.steps)
    return Outlook(
        succeeds, f"{_WITHOUT_LIMITS} {'there is a way' if succeeds else 'it fails too'}."
    )
