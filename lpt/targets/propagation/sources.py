"""Where a dequantization's type, scale and zero point came from, by walking back the steps."""

from __future__ import annotations

from lpt.graph import Graph, Node, Tensor
from lpt.graph.text import format_values
from lpt.rules import Dequantization
from lpt.rules.algebra.quantizer import Quantizer
from lpt.rules.log import Log, Step
from lpt.targets.answers import Link

MAX_SOURCES = 8


class Sources:
    """Answers for many tensors in time that is linear in the number of steps."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._by_step: dict[int, list[Link]] = {}

    def of(self, graph: Graph, tensor: Tensor) -> list[Link]:
        """The nodes that made or changed the constants that `tensor` is dequantized with."""
        start = self._maker(graph, tensor)
        if isinstance(start, list):
            return start
        stack = [start]
        while stack:
            step = stack[-1]
            earlier = [self._maker(step.before, each) for each in _carried_inputs(step)]
            steps = [each for each in earlier if not isinstance(each, list)]
            if waiting := [each for each in steps if each.number not in self._by_step]:
                stack += waiting
                continue
            links = _own_link(step)
            for each in earlier:
                links += each if isinstance(each, list) else self._by_step[each.number]
            self._by_step[stack.pop().number] = list(dict.fromkeys(links))[:MAX_SOURCES]
        return self._by_step[start.number]

    def _maker(self, graph: Graph, tensor: Tensor) -> Step | list[Link]:
        """The step that moved the dequantization here, or else the links that explain it."""
        node = graph.producer(tensor)
        while node and tensor.constant and node.op in ("Reshape", "Convert"):
            tensor = node.inputs[0]
            node = graph.producer(tensor)
        if node and (quantizer := Quantizer.of(node)):
            interval = {"levels": quantizer.levels, "low": quantizer.low, "high": quantizer.high}
            link = Link.about(graph, node, f"quantizes with {format_values(interval)}")
            return [link, *self._earlier(graph, node)]
        found = Dequantization.ending_in(graph, tensor)
        if not (node and found):
            return []
        if number := graph.made_at(node):
            step = self._log.steps[number - 1]
            if step.candidate.match.node.op == "FakeQuantize":
                return self._quantizer_links(step, found)
            if step.stage != "lower":
                return step
        links = [_dequantizes(graph, node)]
        source = graph.producer(found.data)
        if source and source.op == "FakeQuantize" and source.origin != node.origin:
            links.append(Link.about(graph, source, "makes these codes"))
        return links

    def _earlier(self, graph: Graph, quantizer: Node) -> list[Link]:
        """What earlier stages did to a quantizer that the file does not show."""
        links = []
        for number in filter(None, map(graph.made_at, graph.versions(quantizer.name))):
            step = self._log.steps[number - 1]
            node = step.candidate.match.node
            if node.op == "Multiply" and node.origin != quantizer.origin:
                factor = format_values(Dequantization.ending_in(step.before, node.output).constants)
                text = f"was folded into {quantizer.origin[0]}, with {factor}"
                links.append(Link.about(step.before, node, text, step.rule))
            elif node.op == "FakeQuantize":
                links += [
                    Link.about(step.before, node, f"was moved before {old.origin[0]}", step.rule)
                    for old in step.patch.removed
                    if old.op in ("Transpose", "Concat")
                ]
        return links

    def _quantizer_links(self, step: Step, found: Dequantization) -> list[Link]:
        node, markup = step.candidate.match.node, self._log.markup()
        text = f"became {found.data.type} with {format_values(found.constants)}"
        if layer := markup.aligned_for.get(node.name):
            text += f", aligned for {layer}"
        links = [
            _dequantizes(step.before, old)
            for old in step.patch.removed
            if old.op == "Multiply" and old.origin != node.origin and not old.output.constant
        ]
        links.append(Link.about(step.before, node, text, step.rule))
        links += self._earlier(step.before, node)
        quantizer = Quantizer.of(node)
        assert quantizer
        own = node.output.type if step.rule == "retype" else quantizer.preferred_type
        for demand in markup.group(quantizer).demands:
            if own and own not in demand.types:
                takes = f"accepts only {' or '.join(demand.types)} on this input, not {own}"
                link = Link.about(markup.graph, markup.graph[demand.layer], takes)
                return [*links, link._replace(demands=demand.types)]
        return links


def _dequantizes(graph: Graph, node: Node) -> Link:
    found = Dequantization.ending_in(graph, node.output)
    text = f"dequantizes {found.data.type} codes with {format_values(found.constants)}"
    return Link.about(graph, node, text)


def _carried_inputs(step: Step) -> list[Tensor]:
    """The inputs whose dequantization the step carried to its output."""
    node = step.candidate.match.node
    if node.op in ("Concat", "Add", "Multiply"):
        return [tensor for tensor in node.inputs[:MAX_SOURCES] if not tensor.constant]
    return list(node.inputs[:1])


def _own_link(step: Step) -> list[Link]:
    """Most steps only pass the constants on. These change them."""
    node = step.candidate.match.node
    if node.op not in ("Concat", "Add", "Multiply", "Subtract", "Divide", "Negative", "Pad"):
        return []
    after = format_values(Dequantization.ending_in(step.after, node.output).constants)
    return [
        Link.about(
            step.before, node, f"({node.op}) turns the dequantization into {after}", step.rule
        )
    ]
