"""The checks, on every case with which the rules are tested."""

import numpy as np
import pytest

from lpt.analysis.proof import check_patch, force
from lpt.errors import ModelError
from lpt.graph import Constant
from lpt.graph.types import FLOATS
from tests.rules import checks
from tests.rules.harness import accepts, candidate_of, rejects, rewriter_for, tables
from tests.rules.notation import Model

each_rule = pytest.mark.parametrize("rule", sorted(tables()))


def matches(rule, kind):
    for case in tables()[rule]:
        if type(case) is kind:
            model = Model(case.graph)
            rewriter = rewriter_for(model, rule, case.target, case.after)
            yield model, rewriter, candidate_of(rewriter, rule)


@each_rule
def test_a_right_step_passes(rule):
    for _, rewriter, candidate in matches(rule, accepts):
        proof = check_patch(rewriter.graph, candidate.patch())
        assert proof.passed, proof.text


@each_rule
def test_forcing_tells_the_maths_from_the_target(rule):
    expected = {"math": "wrong", "target": "right"}
    for _, _, candidate in matches(rule, rejects):
        condition = candidate.failure.condition
        if condition.kind in expected:
            forced = force(candidate)
            assert forced.outcome in (expected[condition.kind], "unbuildable"), (
                f"{condition.code}: {forced.text}"
            )
            assert len(forced.text) < 220


def slightly_wrong(patch):
    """The patch with the last element of one new constant off by 1, or if no rounding is
    admitted, by 1%.
    """
    old = {tensor for node in patch.removed for tensor in node.inputs}
    for node in patch.added:
        for port, tensor in enumerate(node.inputs):
            if isinstance(tensor, Constant) and tensor not in old and tensor.size:
                array = tensor.array.copy()
                last = array.flat[-1]
                in_float = last + 1 if patch.rounding else last * 1.01
                array.flat[-1] = in_float if tensor.type in FLOATS else last ^ 1
                inputs = (*node.inputs[:port], Constant.of(array, tensor.type))
                changed = node.replace(inputs=inputs + node.inputs[port + 1 :])
                yield patch._replace(added=tuple(changed if n is node else n for n in patch.added))


@each_rule
def test_what_evaluating_the_whole_graph_shows_to_be_wrong_is_caught(rule):
    for model, rewriter, candidate in matches(rule, accepts):
        step = rewriter.step(candidate)
        for patch in slightly_wrong(step.patch):
            wrong = step._replace(patch=patch, after=step.before.apply(patch))
            try:
                with np.errstate(all="ignore"):
                    checks.check_step(wrong, model.inputs())
            except (AssertionError, ModelError):
                proof = check_patch(step.before, patch)
                assert proof.outcome == "wrong", f"{model.document}: {proof.text}"
