"""No rule, and no condition of one under any target, is without a case."""

from functools import cache

import pytest

from lpt.rules.rule import dequantized
from lpt.targets import TARGETS
from lpt.targets.openvino.preconditions import PRECONDITIONS
from lpt.targets.openvino_2020.limits import OLD_PRECONDITIONS
from tests.rules.harness import BUILT_IN, accepts, draws, rejects, tables

EVERYWHERE = {dequantized, *PRECONDITIONS, *OLD_PRECONDITIONS}
"""The same function on the same input for nearly every rule, so that one case serves all."""


@cache
def failed_conditions(rule):
    return {case.failure(rule).condition for case in tables()[rule] if isinstance(case, rejects)}


def conditions_of(rule):
    bound = (each for target in TARGETS.values() for each in target.rules() if each.name == rule)
    return {condition for each in bound for condition in (*each.pattern, *each.requires)}


def described(conditions):
    return sorted(f"{each.code} ({each.kind}: {each.requirement})" for each in conditions)


@pytest.mark.parametrize("rule", BUILT_IN)
def test_a_rule_has_all_its_cases(rule):
    assert {accepts, draws} <= set(map(type, tables()[rule]))
    assert described(conditions_of(rule) - EVERYWHERE - failed_conditions(rule)) == []


def test_the_common_conditions_have_a_case():
    assert described(EVERYWHERE.difference(*map(failed_conditions, list(tables())))) == []
