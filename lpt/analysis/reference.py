"""The rules across all targets, as data for the reference."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from lpt.rules import Condition, Rule
from lpt.targets import TARGETS, stage_names


class Imposed(NamedTuple):
    condition: Condition
    targets: list[str]


class RuleEntry(NamedTuple):
    rule: Rule
    targets: list[str]
    """Those that have the rule."""
    pattern: list[Imposed]
    requires: list[Imposed]


def rule_entries(own_rules: Iterable[Rule] = ()) -> dict[str, RuleEntry]:
    """By name, in the order of their stages."""
    own_rules = tuple(own_rules)
    versions: dict[str, dict[str, Rule]] = {}
    for target in TARGETS.values():
        for rule in target.rules(own_rules):
            versions.setdefault(rule.name, {})[target.name] = rule
    entries = [
        RuleEntry(
            next(iter(rules.values())),
            list(rules),
            _imposed({target: rule.pattern for target, rule in rules.items()}),
            _imposed({target: rule.requires for target, rule in rules.items()}),
        )
        for rules in versions.values()
    ]
    stages = stage_names()
    entries.sort(key=lambda entry: (stages.index(entry.rule.stage), entry.rule.name))
    return {entry.rule.name: entry for entry in entries}


def kernel_conditions() -> dict[str, list[Imposed]]:
    """What each kind of layer must meet, once rewritten, to run in int8."""
    ops = dict.fromkeys(op for target in TARGETS.values() for op in target.kernels)
    return {
        op: _imposed(
            {name: each.kernels[op] for name, each in TARGETS.items() if op in each.kernels}
        )
        for op in ops
    }


def _imposed(by_target: dict[str, tuple[Condition, ...]]) -> list[Imposed]:
    found: dict[Condition, list[str]] = {}
    for target, conditions in by_target.items():
        for condition in conditions:
            found.setdefault(condition, []).append(target)
    return [Imposed(*each) for each in found.items()]
