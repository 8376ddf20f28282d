"""A runtime as a table: its stages, its own conditions, its kernels and its faults."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeAlias

from lpt.graph import Graph, Hazard, Patch
from lpt.rules import Condition, Match, Rule, built_in_rules
from lpt.rules.markup import Restrictions

Fault: TypeAlias = Callable[[Match, Patch | None], Hazard | None]
"""Given a match and our patch (`None` if we reject it), says what the runtime gets wrong there."""


class Target(NamedTuple):
    name: str
    description: str
    stages: tuple[str, ...]
    """Each is one pass from producers to consumers. The markup is made just before `main`."""
    restrictions: Restrictions
    kernels: Mapping[str, tuple[Condition, ...]]
    """For each kind of layer, what it must meet once rewritten to run in int8."""
    skips: Callable[[Graph], str | None] = lambda graph: None
    """Why it would not rewrite this graph at all. The steps are shown, but no layer is int8."""
    compresses: Callable[[Match], bool] = lambda match: False
    """Whether it keeps a layer's integer weights as they are when it computes in float."""
    lacks: frozenset[str] = frozenset()
    """The rules that it does not have."""
    patterns: Mapping[str, tuple[Condition, ...]] = {}
    """By rule: narrower patterns, for matches that the runtime leaves alone as a routine."""
    conditions: Mapping[str, tuple[Condition, ...]] = {}
    """By rule: what it demands beyond the maths."""
    preconditions: Mapping[str, tuple[Condition, ...]] = {}
    """By rule: demands that are judged before the maths, since they tell the better reason."""
    gate: tuple[Condition, ...] = ()
    """What a node must meet for the markup to heed its demands."""
    opaque_to_markup: frozenset[str] = frozenset()
    """Operations whose rule keeps integers, though the markup does not look through them."""
    options: frozenset[str] = frozenset()
    faults: Mapping[str, tuple[Fault, ...]] = {}

    def rules(self, own: Iterable[Rule] = ()) -> list[Rule]:
        """Its rules in the order of their stages, with its conditions added.

        `own` rules replace built-in ones of the same name. New ones get the first turn.
        """
        built_in = {each.name: each for each in built_in_rules()}
        custom = {each.name: each for each in own}
        chosen = {name: each for name, each in custom.items() if name not in built_in}
        chosen |= {name: each for name, each in built_in.items() if name not in self.lacks}
        bound = [
            each._replace(
                pattern=each.pattern + self.patterns.get(each.name, ()),
                requires=(
                    *self.preconditions.get(each.name, ()),
                    *each.requires,
                    *self.conditions.get(each.name, ()),
                ),
            )
            for each in (chosen | custom).values()
            if each.stage in self.stages
        ]
        return sorted(bound, key=lambda each: self.stages.index(each.stage))
