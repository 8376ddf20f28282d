"""Generated graphs: our verdicts and our rewritten graphs against the installed OpenVINO."""

from collections import Counter

import numpy as np
import onnx
import pytest

import lpt
from lpt.analysis.compare.outputs import difference
from lpt.formats import save
from tests.agreement.answers import Answers
from tests.agreement.generator import case, cases
from tests.agreement.measure import AGREES, DISAGREES, judge

SEED, COUNT = 2, 200


@pytest.fixture(scope="module")
def answers(openvino, tmp_path_factory):
    return Answers(tmp_path_factory.mktemp("cases"), openvino)


def test_a_case_depends_only_on_its_seed_and_index():
    first, again, other = case(5, 8), list(cases(5, 9))[8], case(6, 8)
    assert first.recipe == again.recipe != other.recipe
    np.testing.assert_equal(first.inputs, again.inputs)


def test_onnx_cases_are_valid(tmp_path):
    for index in range(0, COUNT, 2):
        onnx.checker.check_model(case(SEED, index).save(tmp_path), full_check=True)


def test_verdicts_agree(answers):
    outcomes = {each.name: judge(each, answers) for each in cases(SEED, COUNT)}
    kinds = Counter(outcome.kind for outcome in outcomes.values())
    wrong = {name: each.detail for name, each in outcomes.items() if each.kind == DISAGREES}
    assert len(wrong) <= COUNT // 100, wrong
    assert kinds[AGREES] > 0.9 * COUNT, kinds
    int8 = [theirs == "int8" for outcome in outcomes.values() for _, theirs in outcome.verdicts]
    assert 0.35 < np.mean(int8) < 0.65, "a constant guess must not come near"


def test_rewritten_graphs_keep_their_outputs(openvino, tmp_path):
    errors = {}
    for each in cases(SEED, COUNT // 4):
        graph = lpt.load(each.save(tmp_path))
        expected = lpt.evaluate(graph, each.inputs)
        save(lpt.Rewriter(graph, "openvino").run(), tmp_path / "rewritten.xml")
        if each.sound:
            actual = openvino.outputs(tmp_path / "rewritten.xml", each.inputs, lpt=False)
            errors[each.name] = max(
                difference(name, actual[name], expected[name]).relative_l2 for name in expected
            )
    assert len(errors) > COUNT // 5
    assert {name: error for name, error in errors.items() if error > 0.05} == {}
