"""How a target has its graph marked up."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lpt.graph import Graph, Node
from lpt.rules import Condition, Match, Rule
from lpt.rules.candidate import first_failure
from lpt.rules.markup import Markup, Restrictions


@dataclass(frozen=True)
class Marking:
    restrictions: Restrictions
    preconditions: tuple[Condition, ...] = ()
    """What a node must meet for the markup to heed its demands."""

    def __call__(
        self, graph: Graph, rules: Sequence[Rule], match: Callable[[Graph, Node], Match]
    ) -> Markup:
        handled = {op for rule in rules for op in rule.at}
        preserving = {op for rule in rules if rule.keeps_integers for op in rule.at}

        def preserves_precision(node: Node) -> bool:
            return node.op in preserving and not node.opaque

        def takes_part(node: Node) -> bool:
            if node.op not in handled or node.opaque:
                return False
            return first_failure(self.preconditions, match(graph, node)) is None

        return Markup(graph, self.restrictions, preserves_precision, takes_part)
