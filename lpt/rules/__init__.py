"""The rules, and the public interface that they and one's own rules are written against."""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache

from lpt.rules.algebra.dequantization import Dequantization
from lpt.rules.conditions import (
    constant_along,
    constant_arguments,
    no_zero_point,
    non_negative_scale,
    non_zero_scale,
    uniform_scale,
    uniform_zero_point,
)
from lpt.rules.draft import Draft, sink
from lpt.rules.rule import Condition, Finding, Kind, Match, Rule, condition, rule, rules_in

__all__ = [
    "Condition",
    "Dequantization",
    "Draft",
    "Finding",
    "Kind",
    "Match",
    "Rule",
    "built_in_rules",
    "condition",
    "constant_along",
    "constant_arguments",
    "no_zero_point",
    "non_negative_scale",
    "non_zero_scale",
    "rule",
    "sink",
    "uniform_scale",
    "uniform_zero_point",
]


@cache
def built_in_rules() -> tuple[Rule, ...]:
    """Every rule in this package's files, so that a new one needs no registering."""
    found: dict[str, Rule] = {}
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        for each in rules_in(vars(importlib.import_module(module.name))):
            found[each.name] = each
    return tuple(found.values())
