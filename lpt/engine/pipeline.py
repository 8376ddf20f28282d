"""A target's rules, ready to be offered nodes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from lpt.errors import ModelError
from lpt.formats.spelling import unknown
from lpt.graph import Constant, Graph, Hazard, Node, Patch
from lpt.rules import Match, Rule
from lpt.rules.candidate import VALUES_ARE_KNOWN, Candidate, Check, first_failure
from lpt.rules.markup import Markup
from lpt.targets import TARGETS, Target
from lpt.targets.cpu import SATURATES


class Sweep(NamedTuple):
    """One pass over the graph, in one round of its stage."""

    stage: str
    rules_at: Mapping[str, Sequence[Rule]]
    repeats: int
    """The index of the first sweep of the round before; −1 in the first round."""


def _by_op(rules: Collection[Rule]) -> dict[str, list[Rule]]:
    found: dict[str, list[Rule]] = {}
    for rule in rules:
        for op in rule.at:
            found.setdefault(op, []).append(rule)
    return found


def _no_such_rule(target: Target, name: str, known: Collection[str]) -> ModelError:
    for other in TARGETS.values():
        if any(rule.name == name for rule in other.rules()):
            lack = f"the target {target.name} has no rule {name}"
            return ModelError(f"{lack}; it is in the target {other.name}")
    return unknown(f"{target.name} rule", name, known)


class Pipeline:
    def __init__(
        self,
        graph: Graph,
        target: Target,
        own_rules: Collection[Rule],
        only: Collection[str] | None,
        reach: Callable[[str], Graph],
    ) -> None:
        """`reach` gives the graph as a stage finds it, when the steps are made in order."""
        self.target = target
        self.own_names = {each.name for each in own_rules}
        self.lacks_values = any(
            type(tensor) is Constant and not tensor.known
            for node in graph
            for tensor in node.inputs
        )
        stages = target.bound(own_rules)
        known = {rule.name for stage in stages for rule in stage.rules}
        for name in (*(only or ()), *target.faults):
            if name not in known:
                raise _no_such_rule(target, name, known)
        self.rules: dict[str, Rule] = {}
        self.sweeps: list[Sweep] = []
        for stage in stages:
            passes = [[r for r in each if only is None or r.name in only] for each in stage.passes]
            if self.lacks_values:
                passes = [[r._replace(requires=(VALUES_ARE_KNOWN,)) for r in p] for p in passes]
            self.rules |= {r.name: r for each in passes for r in each if r.name not in self.rules}
            tables, before = list(map(_by_op, passes)), -1
            for _ in range(stage.rounds):
                first = len(self.sweeps)
                self.sweeps += [Sweep(stage.name, table, before) for table in tables]
                before = first
        self.rules_at = _by_op(self.rules.values())
        marked = next((index for index, stage in enumerate(stages) if stage.mark_up), 0)
        self._marked_stage, self._reach = stages[marked], reach
        self._early_stages = {stage.name for stage in stages[:marked]}
        self._markup: Markup | None = None
        self._made_late: set[Node] = set()

    def markup(self) -> Markup:
        """Made once, from the steps in order, so that no other order changes what it says."""
        if self._markup is None:
            stage = self._marked_stage
            if not stage.mark_up:
                raise ValueError(f"the target {self.target.name} has no markup")
            self._markup = stage.mark_up(self._reach(stage.name), stage.rules, self.match)
        return self._markup

    def _no_markup_yet(self) -> Markup:
        raise ValueError(f"there is no markup before the stage {self._marked_stage.name}")

    def note(self, rule: Rule, patch: Patch) -> None:
        """Hide what a later stage makes from the stages before the markup.

        In order they never see it. Out of order the two would undo each other for ever.
        """
        if rule.stage not in self._early_stages:
            changed = {node.name for node in patch.removed if node not in self._made_late}
            self._made_late.update([node for node in patch.added if node.name not in changed])

    def match(self, graph: Graph, node: Node) -> Match:
        return Match(graph, node, self.target.options, self.markup)

    def candidates(
        self, graph: Graph, node: Node, rules: Sequence[Rule] | None = None
    ) -> Iterator[Candidate]:
        """The matches at `node`: of all rules, or of those of the sweep under way."""
        if node.opaque and rules is None:
            return
        is_early_turn = rules and rules[0].stage in self._early_stages
        markup = self._no_markup_yet if is_early_turn else self.markup
        match = Match(graph, node, self.target.options, markup)
        is_late = node in self._made_late
        for rule in self.rules_at.get(node.op, ()) if rules is None else rules:
            if is_late and rule.stage in self._early_stages:
                continue
            if first_failure(rule.pattern, match) is None:
                yield Candidate(rule, match)

    def near_misses(self, graph: Graph, node: Node) -> list[tuple[Rule, Check]]:
        """The rules that look at this operation but do not match, and what each lacks."""
        match = self.match(graph, node)
        rules = () if node.opaque else self.rules_at.get(node.op, ())
        return [(rule, lack) for rule in rules if (lack := first_failure(rule.pattern, match))]

    def hazards(self, candidate: Candidate, patch: Patch | None) -> tuple[Hazard, ...]:
        faults = self.target.faults.get(candidate.rule, ())
        if SATURATES in self.target.options:
            faults += self.target.faults_without_vnni.get(candidate.rule, ())
        return tuple(hazard for fault in faults if (hazard := fault(candidate.match, patch)))
