"""Counterexamples and worked examples."""

import re

import numpy as np
import pytest

import lpt
from lpt.analysis.proof import force, worked_example
from lpt.rules import condition, rule, sink, uniform_scale
from tests.analysis.proof.graphs import after_codes, channels, convolution, first_step, max_pool
from tests.graphs import node


def forced(model, *rules):
    rewriter = lpt.Rewriter(model, "ideal", rules=rules, only=[r.name for r in rules] or None)
    (rejected,) = (each for each in rewriter.candidates() if not each.accepted)
    return force(rejected)


@pytest.mark.parametrize(("scale", "was", "now"), [(-1, "−1", "−4"), (-0.5, "−0.5", "−2")])
def test_a_counterexample_is_computed(scale, was, now):
    result = forced(after_codes(max_pool(), shape=(1, 3, 8, 8), scale=scale))
    assert result.outcome == "wrong"
    assert result.text == (
        f"q = 1, 2, 3, 4 and s = {was}: the maximum is {was}, but would become {now}"
    )


def test_a_long_sum_is_reduced_to_a_term_that_can_be_checked_by_hand():
    scales = channels(*[1] * 15, 2)
    model = after_codes(convolution("dq", 16), shape=(1, 16, 8, 8), zero_point=128, scale=scales)
    result = forced(model)
    q, s, w, was = (
        np.array(re.search(pattern, result.text.replace("−", "-"))[1].split(", "), float)
        for pattern in (r"q₁ = (.*?);", r"s₁ = (.*?);", r"w = (.*?) and", r"sum is (.*?),")
    )
    assert len(q) < 10 and ((q - 128) * s * w * 0.01).sum() == pytest.approx(was[0], rel=1e-4)
    assert result.text.endswith("(scale 1, 2; along axis 1)")


def test_a_rule_of_ones_own_gets_a_counterexample():
    never = condition("never", "math", "it is linear", "it is not")(lambda match: False)
    own = rule("own", at="Sqrt", requires=[never])(lambda match: sink(match, keeps_integers=False))
    result = forced(after_codes(node("root", "Sqrt", "dq"), scale=4), own)
    assert result.text == "q = 1 and s = 4: the result is 2, but would become 4"


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda match: match.dequantization.scale.item(),
        lambda match: sink(match, keeps_integers=True),
    ],
)
def test_what_cannot_be_built_shows_the_differing_values(rewrite):
    own = rule("own", at="Transpose", requires=[uniform_scale])(rewrite)
    model = after_codes(node("t", "Transpose", "dq", [0, 2, 3, 1]), scale=channels(3, 3, 5))
    assert forced(model, own)[:2] == ("unbuildable", "the rewrite cannot even be built: scale 3, 5")


def test_a_limit_of_the_target_would_have_been_right():
    limit = condition("limit", "target", "it is wanted", "it is not")(lambda match: False)
    own = rule("own", at="Relu", requires=[limit])(lambda match: sink(match, keeps_integers=True))
    result = forced(after_codes(node("relu", "Relu", "dq")), own)
    assert result.outcome == "right" and result.text.startswith("it would have been right: exact")


def test_a_worked_example_follows_one_window_through_both_sides():
    step = first_step(after_codes(max_pool(), zero_point=128, scale=channels(1, 2, 3)))
    example = worked_example(step.before, step.patch)
    codes, scale = np.array(example.before[0].values), example.index[1] + 1
    assert len(codes) == 4 and example.after[0] == example.before[0]
    assert [(row.op, row.type, row.values) for row in example.before[2:]] == [
        ("Subtract", "f32", tuple(codes - 128)),
        ("Multiply", "f32", tuple((codes - 128) * scale)),
        ("MaxPool", "f32", ((codes.max() - 128) * scale,)),
    ]
    assert example.after[1][:4] == ("pool", "MaxPool", "u8", (codes.max(),))
    assert example.after[-1].values == example.before[-1].values
    assert str(example.symbols["s"]) == str(scale)


def test_a_worked_example_of_a_long_sum_shows_its_first_terms():
    step = first_step(after_codes(convolution("dq", 3)), only=["convolution"])
    example = worked_example(step.before, step.patch)
    assert example.before[0].more and example.before[0].text.endswith(", …")
    assert example.after[-1].values == pytest.approx(example.before[-1].values, rel=1e-4)
