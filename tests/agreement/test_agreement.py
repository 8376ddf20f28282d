"""Generated graphs: our verdicts and our rewritten graphs against the installed OpenVINO."""

from collections import Counter
from contextlib import suppress

import numpy as np
import onnx
import pytest

import lpt
from lpt.analysis.distances import relative_l2
from lpt.analysis.verdicts import verdicts
from lpt.targets.runtime import RuntimeFailure
from tests.agreement import habits
from tests.agreement.answers import Answers
from tests.agreement.generator import case, cases
from tests.agreement.measure import AGREES, DISAGREES, FORESEEN, UNFORESEEN, judge
from tests.rules.checks import check_step

SEED, COUNT = 2, 200


@pytest.fixture(scope="module")
def answers(openvino, tmp_path_factory):
    return Answers(tmp_path_factory.mktemp("cases"), openvino)


def test_a_case_depends_only_on_its_seed_and_index():
    first, again, other = case(5, 8), list(cases(5, 9))[8], case(6, 8)
    assert first.recipe == again.recipe != other.recipe
    np.testing.assert_equal(first.inputs, again.inputs)


def test_onnx_cases_are_valid(tmp_path):
    for index in range(0, 200, 2):
        onnx.checker.check_model(case(SEED, index).save(tmp_path), full_check=True)


def test_verdicts_agree(answers):
    outcomes = {each.name: judge(each, answers) for each in cases(SEED, COUNT)}
    kinds = Counter(outcome.kind for outcome in outcomes.values())
    wrong = {name: each.detail for name, each in outcomes.items() if each.kind == DISAGREES}
    assert len(wrong) <= COUNT // 100, wrong
    assert kinds[AGREES] > 0.9 * COUNT, kinds
    pairs = [pair for outcome in outcomes.values() for pair in outcome.verdicts]
    assert np.mean([ours == theirs for ours, theirs in pairs]) >= 0.98, "weights-only counts too"
    int8 = [theirs == "int8" for _, theirs in pairs]
    assert 0.35 < np.mean(int8) < 0.65, "a constant guess must not come near"


def test_verdicts_agree_on_the_habits_of_exporters(answers):
    outcomes = {each.recipe: judge(each, answers) for each in habits.cases(SEED, COUNT // 5)}
    kinds = Counter(outcome.kind for outcome in outcomes.values())
    assert kinds[DISAGREES] + kinds[UNFORESEEN] <= 1, outcomes
    assert kinds[AGREES] > COUNT // 10 and kinds[FORESEEN]


@pytest.mark.usefixtures("openvino")  # It writes the IR cases.
def test_ideal_does_all_that_openvino_does_soundly(tmp_path):
    gained = 0
    for each in cases(SEED, COUNT // 2):
        graph = lpt.load(each.save(tmp_path))
        today = lpt.Rewriter(graph, "openvino")
        pairs = list(zip(verdicts(today), verdicts(lpt.Rewriter(graph, "ideal")), strict=True))
        gained += sum(ours.verdict != "int8" == ideal.verdict for ours, ideal in pairs)
        if not any(hazard.runtime_patch for hazard in today.hazards):
            assert not any(ours.verdict == "int8" != ideal.verdict for ours, ideal in pairs)
    assert gained > COUNT // 20


def test_rewritten_graphs_keep_their_outputs(openvino, tmp_path):
    """Each step stays within the rounding that it states, and the saved end runs as we do."""
    errors = {}
    for each in cases(SEED, COUNT // 4):
        rewriter = lpt.Rewriter(lpt.load(each.save(tmp_path)), "openvino")
        end = rewriter.run()
        for step in rewriter.steps:
            check_step(step, each.inputs)
        if any(hazard.code == "bounds-off-channel" for hazard in rewriter.hazards):
            continue  # It happens with LPT off too.
        actual = None
        lpt.save(end, tmp_path / "rewritten.xml")
        with suppress(RuntimeFailure):  # It compiles no quantizer along a later axis, for one.
            actual = each.sound and openvino.outputs(
                tmp_path / "rewritten.xml", each.inputs, optimized=False
            )
        if actual:
            is_rounded = any(step.patch.rounding for step in rewriter.steps)
            expected = lpt.evaluate(end if is_rounded else rewriter.timeline.start, each.inputs)
            errors[each.name] = max(relative_l2(actual[name], expected[name]) for name in expected)
    assert len(errors) > COUNT // 5
    # A value on a tie may fall to the other code.
    assert {name: error for name, error in errors.items() if error > 0.01} == {}
    assert np.median(list(errors.values())) < 1e-6
