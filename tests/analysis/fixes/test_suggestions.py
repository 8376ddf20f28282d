"""The tables of remedies know every code that exists, and no other."""

import ast

import pytest

from lpt.analysis.fixes.planning import PLANS
from lpt.targets import TARGETS, remedies
from lpt.targets.target import MAIN_STAGE
from tests.corpus import ROOT


def conditions(target):
    causes = ("pair-forward", "quantize-constants")  # These come before the main stage.
    rules = [r.requires for r in target.rules() if r.stage == MAIN_STAGE or r.name in causes]
    groups = (*rules, *target.kernels.values())
    return {each.code for group in groups for each in group if each.kind != "unknown"}


def causes_without_a_condition():
    """The targets make these with a code and a kind as the first two arguments."""
    kinds = {"math", "target", "no-rule", "not-quantized", "no-kernel"}
    folder = ROOT / "lpt" / "targets"
    for path in (*folder.glob("propagation/*.py"), folder / "onnxruntime" / "tracing.py"):
        for call in ast.walk(ast.parse(path.read_bytes())):
            arguments = call.args[:2] if isinstance(call, ast.Call) else []
            first = [each.value for each in arguments if isinstance(each, ast.Constant)]
            if len(first) == 2 and isinstance(first[0], str) and first[1] in kinds:
                yield first[0]


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_every_cause_and_hazard_has_its_remedies_listed(target):
    assert {*conditions(target), *target.hazard_codes} <= set(target.remedies)


def test_the_tables_list_only_codes_that_exist():
    found = set(causes_without_a_condition())
    for target in TARGETS.values():
        found |= {*conditions(target), *target.hazard_codes}
    assert {code for target in TARGETS.values() for code in target.remedies} == found


def test_every_remedy_but_advice_can_be_planned():
    defined = [each for each in vars(remedies).values() if isinstance(each, remedies.Remedy)]
    assert {each for each in defined if each.changes != "nothing"} == set(PLANS)
