"""The steps and rejections of a run in one sequence, indexed by node, by rule and by hazard."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from lpt.engine import Candidate, Rejection, Rewriter, Step
from lpt.graph import Graph, Hazard, Node, Tensor
from lpt.graph.types import is_code
from lpt.rules import Dequantization
from lpt.rules.log import Log

_QUANTIZING = ("FakeQuantize", "QuantizeLinear", "DequantizeLinear", "Convert", "ShapeOf")
_SCALING = ("Add", "Subtract", "Multiply", "Divide")


class Event(NamedTuple):
    """A step that was made, or a match that was rejected."""

    position: int
    """Its index among all events of the run."""
    record: Step | Rejection

    @property
    def candidate(self) -> Candidate:
        return self.record.candidate

    @property
    def step(self) -> Step | None:
        return self.record if isinstance(self.record, Step) else None

    @property
    def rejection(self) -> Rejection | None:
        return self.record if isinstance(self.record, Rejection) else None

    @property
    def cursor(self) -> int:
        """How many steps have been made once it is over."""
        return self.record.number if isinstance(self.record, Step) else self.record.step

    @property
    def hazards(self) -> tuple[Hazard, ...]:
        return self.record.patch.hazards if isinstance(self.record, Step) else self.record.hazards

    @property
    def nodes(self) -> tuple[Node, ...]:
        """The matched node, and those that a step removed, changed or added."""
        node, step = self.candidate.match.node, self.step
        return (node, *step.patch.removed, *step.patch.added) if step else (node,)

    @property
    def is_housekeeping(self) -> bool:
        """Whether it only rearranges constants, quantizers, scales or float operations.

        Any other event decides whether an operation of the network gets quantized values.
        """
        graph, node = self.candidate.match.graph, self.candidate.match.node
        if self.hazards:
            return False
        remains = self.step is None or any(map(_is_operation, self.step.patch.added))
        is_fed = any(_is_quantized(graph, each) for each in node.inputs if not each.constant)
        return not (_is_operation(node) and is_fed and remains)


def _is_operation(node: Node) -> bool:
    """Whether a node is more than a part of a quantizer, a scaling or a constant."""
    varying = sum(tensor.constant is None for tensor in node.inputs)
    return node.op not in _QUANTIZING and varying >= (2 if node.op in _SCALING else 1)


def _is_quantized(graph: Graph, tensor: Tensor) -> bool:
    data = Dequantization.ending_in(graph, tensor).data
    source = graph.producer(data)
    return is_code(data.type) or (source is not None and source.op == "DequantizeLinear")


class Group:
    """The events of one rule, or of one stage."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.events: list[Event] = []
        self.rules: dict[str, Group] = {}
        """A stage's rules, in the order of their first events."""
        self.steps = self.rejections = self.last_step = 0
        self.hazards: set[tuple[str, str]] = set()

    def add(self, event: Event) -> None:
        self.events.append(event)
        self.hazards.update((each.node, each.code) for each in event.hazards)
        if event.step:
            self.steps, self.last_step = self.steps + 1, event.cursor
        else:
            self.rejections += 1


class Events:
    """The events of a log, as far as `read` has taken them in."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._steps = self._rejections = 0
        self.all: list[Event] = []
        self.stages: dict[str, Group] = {}
        self.rules: dict[str, Group] = {}
        self.by_node: defaultdict[str, list[Event]] = defaultdict(list)
        """By name, the events that touched a node."""
        self.hazards: dict[tuple[str, str], tuple[Hazard, Event | None]] = {}
        """By node and code, each hazard once, with the event at fault."""

    @classmethod
    def of(cls, rewriter: Rewriter) -> Events:
        """All events of a run, which is worked out to its end."""
        rewriter.work_out()
        events = cls(rewriter.timeline)
        events.read(len(rewriter.steps))
        return events

    def read(self, steps: int) -> None:
        """Take in the first `steps` steps, and the rejections logged before the next."""
        log = self._log
        while True:
            waiting = log.rejections[self._rejections : self._rejections + 1]
            if waiting and waiting[0].step <= self._steps:
                self._rejections += 1
                self._add(waiting[0])
            elif self._steps < steps:
                self._steps += 1
                self._add(log.steps[self._steps - 1])
            else:
                return

    def _add(self, record: Step | Rejection) -> None:
        event, stage = Event(len(self.all), record), record.candidate.definition.stage
        self.all.append(event)
        if stage not in self.stages:
            self.stages[stage] = Group(stage)
        if record.rule not in self.rules:
            self.rules[record.rule] = self.stages[stage].rules[record.rule] = Group(record.rule)
        self.stages[stage].add(event)
        self.rules[record.rule].add(event)
        for name in dict.fromkeys(node.name for node in event.nodes):
            self.by_node[name].append(event)
        for hazard in event.hazards:
            _, earlier = self.hazards.get((hazard.node, hazard.code), (hazard, None))
            if earlier is None or (event.step and not earlier.step):
                self.hazards[hazard.node, hazard.code] = hazard, event

    def add_hazard(self, hazard: Hazard) -> None:
        """Count a hazard that no event need carry. It then goes with its node's first event."""
        first = next(iter(self.by_node.get(hazard.node, ())), None)
        self.hazards.setdefault((hazard.node, hazard.code), (hazard, first))
