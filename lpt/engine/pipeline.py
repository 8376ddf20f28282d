"""A target's rules, ready to be offered nodes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence

from lpt.engine.candidate import VALUES_ARE_KNOWN, Candidate, Check, first_failure
from lpt.graph import Constant, Graph, Hazard, Node, Patch
from lpt.rules import Match, Rule
from lpt.rules.markup import Markup
from lpt.targets import Target

MAIN_STAGE = "main"


def _no_markup_yet() -> Markup:
    raise ValueError(f"there is no markup before the stage {MAIN_STAGE}")


class Pipeline:
    def __init__(
        self,
        graph: Graph,
        target: Target,
        own_rules: Collection[Rule],
        only: Collection[str] | None,
        markup: Callable[[], Markup],
    ) -> None:
        self.target = target
        self._markup = markup
        self.own_names = {each.name for each in own_rules}
        every = target.rules(own_rules)
        self.lacks_values = any(
            type(tensor) is Constant and not tensor.known
            for node in graph
            for tensor in node.inputs
        )
        if self.lacks_values:
            every = [each._replace(requires=(VALUES_ARE_KNOWN,)) for each in every]
        self.rules = {each.name: each for each in every if only is None or each.name in only}
        self.rules_at: dict[str, list[Rule]] = {}
        self.stages: dict[str, dict[str, list[Rule]]] = {stage: {} for stage in target.stages}
        for rule in self.rules.values():
            for op in rule.at:
                self.rules_at.setdefault(op, []).append(rule)
                self.stages[rule.stage].setdefault(op, []).append(rule)
        main = [each for each in every if each.stage == MAIN_STAGE]
        self._handled = {op for each in main for op in each.at}
        self._handing_on = {op for each in main if each.keeps_integers for op in each.at}
        self._handing_on -= target.opaque_to_markup
        self._early_stages = frozenset(target.stages[: target.stages.index(MAIN_STAGE)])
        self._made_late: set[Node] = set()

    def note(self, rule: Rule, patch: Patch) -> None:
        """The stages before the main one never see what the later ones make. Out of order they
        must not either, or the two would undo each other for ever.
        """
        if rule.stage not in self._early_stages:
            changed = {node.name for node in patch.removed if node not in self._made_late}
            self._made_late.update([node for node in patch.added if node.name not in changed])

    def match(self, graph: Graph, node: Node) -> Match:
        return Match(graph, node, self.target.options, self._markup)

    def candidates(
        self, graph: Graph, node: Node, rules: Sequence[Rule] | None = None
    ) -> Iterator[Candidate]:
        """Of all rules, or of `rules`, which are those of the stage whose turn it is."""
        if node.opaque and rules is None:
            return
        is_early_turn = rules and rules[0].stage in self._early_stages
        markup = _no_markup_yet if is_early_turn else self._markup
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
        return tuple(hazard for fault in faults if (hazard := fault(candidate.match, patch)))

    def mark_up(self, graph: Graph) -> Markup:
        def hands_on(node: Node) -> bool:
            return node.op in self._handing_on and not node.opaque

        def takes_part(node: Node) -> bool:
            if node.op not in self._handled or node.opaque:
                return False
            return first_failure(self.target.gate, self.match(graph, node)) is None

        return Markup(graph, self.target.restrictions, hands_on, takes_part)
