"""The tables of remedies know every code that exists, and no other."""

import ast

from lpt.analysis.causes.suggestions import FOR_CAUSES
from lpt.targets import TARGETS
from lpt.targets.target import MAIN_STAGE
from tests.corpus import ROOT


def conditions():
    for target in TARGETS.values():
        rules = [rule.requires for rule in target.rules() if rule.stage == MAIN_STAGE]
        for group in (*rules, *target.kernels.values()):
            yield from ((each.code, each.kind) for each in group)


def causes_without_a_condition():
    """The targets make these with a code and a kind as the first two arguments."""
    kinds = {"math", "target", "no-rule", "not-quantized", "no-kernel"}
    for path in (ROOT / "lpt" / "targets" / "propagation").rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_bytes())):
            arguments = call.args[:2] if isinstance(call, ast.Call) else []
            first = [each.value for each in arguments if isinstance(each, ast.Constant)]
            if len(first) == 2 and isinstance(first[0], str) and first[1] in kinds:
                yield tuple(first)


def test_every_cause_has_its_remedies_listed():
    found = {*conditions(), *causes_without_a_condition()}
    assert set(FOR_CAUSES) == {code for code, kind in found if kind != "unknown"}
