"""The rules, and the public interface that they and one's own rules are written against."""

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
from lpt.rules.rule import Condition, Finding, Kind, Match, Rule, condition, pattern, rule

__all__ = [
    "Condition",
    "Dequantization",
    "Draft",
    "Finding",
    "Kind",
    "Match",
    "Rule",
    "condition",
    "constant_along",
    "constant_arguments",
    "no_zero_point",
    "non_negative_scale",
    "non_zero_scale",
    "pattern",
    "rule",
    "sink",
    "uniform_scale",
    "uniform_zero_point",
]
