"""The notes and the equation that a step is shown with."""

from itertools import pairwise

import pytest

import lpt
from lpt.graph import Patch
from lpt.rules import Draft, rule, sink
from lptviz.course import find_sample, intro, note_on, notes_for, with_numbers
from tests.graphs import graph, node, parameter, pool, quantizer

CODES = parameter("q", (1, 2, 2, 2), "u8")


def equations(model, name, rules=()):
    rewriter = lpt.Rewriter(model, "ideal" if rules else None, rules=rules)
    rewriter.run()
    step = next(each for each in rewriter.steps if name in (each.rule, each.node))
    return with_numbers(step.before, step.patch)


@pytest.mark.parametrize(
    ("sample", "step", "expected"),
    [
        ("max-pool", "max-pool", "max((q − 100)·0.1) = (max(q) − 100)·0.1"),
        ("max-pool", "fuse-convert", "f32(q) − 100 = q − 100"),
        ("clamp", "clamp", "clamp((q − 100)·0.1, 0, 6) = (clamp(q, 100, 160) − 100)·0.1"),
        ("fake-quantize", "fq", "FQ(x, −1 … 1.55) = (FQ(x, −1 … 1.55 → 0 … 255) − 100)·0.01"),
        ("concat", "narrow", "FQ(x, 0 … 5.1, 256 levels) ≈ FQ(x, 0 … 5.1 → 0 … 51, 52 levels)·0.1"),
        ("concat", "conv", "(q·0.1) ∗ ([1, 2; 3, −1]·0.5) = (q ∗ [1, 2; 3, −1])·0.05"),
        ("residual-add", "add", "q₁·0.2 + q₂·0.1 = (q₁·2 + q₂)·0.1"),
        ("mul-add", "plain", "x·2 + 1 = Power(x, scale 2, shift 1)"),
        ("pad", "pad", "pad((q − 100)·0.1, 0) = (pad(q, 100) − 100)·0.1"),
    ],
)
def test_a_lesson_has_its_numbers_put_in(sample, step, expected):
    assert equations(lpt.load(find_sample(sample).path), step) == [expected]


def test_a_rule_of_ones_own_gets_its_equation_even_if_it_is_wrong():
    mine = rule("mine", at="SoftPlus")(lambda match: sink(match, keeps_integers=False))
    model = graph(
        CODES,
        node("z", "Subtract", "q", -3.0),
        node("s", "Multiply", "z", -0.5),
        node("op", "SoftPlus", "s"),
    )
    assert equations(model, "mine", [mine]) == [
        "SoftPlus((q − (−3))·(−0.5)) = (SoftPlus(q) − (−3))·(−0.5)"
    ]


def replaced_by_its_input(*nodes):
    """The equation of a patch that puts a Relu of x in place of all these nodes."""
    model = graph(parameter("x", (2, 2)), *nodes)
    last = model[nodes[-1]["name"]]
    draft = Draft(lpt.Rewriter(model).pipeline.match(model, last))
    draft.add("Relu", [model["x"].output], output=last.output)
    return with_numbers(model, draft.patch())


@pytest.mark.parametrize(
    ("inner", "outer", "expected"),
    [
        ("Add", node("b", "Subtract", "x", "a"), "x − (x + 2)"),
        ("Add", node("b", "Subtract", "a", "x"), "x + 2 − x"),
        ("Multiply", node("b", "Divide", "x", "a"), "x/(x·2)"),
        ("Multiply", node("b", "MatMul", "a", "x", transpose_a=True), "(x·2)ᵀ × x"),
        ("Multiply", node("b", "Softmax", "a", axis=0), "softmax(x·2, axis 0)"),
    ],
)
def test_brackets_keep_the_meaning(inner, outer, expected):
    assert replaced_by_its_input(node("a", inner, "x", 2), outer) == [f"{expected} = relu(x)"]


def test_an_equation_too_long_to_read_is_left_out():
    """Written out, it would double with each node."""
    names = ["x", *(f"n{number}" for number in range(60))]
    sums = [node(name, "Add", last, last) for last, name in pairwise(names)]
    assert replaced_by_its_input(*sums) == []


def test_each_part_of_a_split_has_an_equation():
    model = graph(
        CODES,
        node("s", "Multiply", "q", {"shape": [1, 2, 1, 1], "values": [2, 3]}),
        node("parts", "Split", "s", 1, num_splits=2),
    )
    assert equations(model, "split") == [
        "split(q·[2, 3])[0] = split(q)[0]·2",
        "split(q·[2, 3])[1] = split(q)[1]·3",
    ]


def test_a_patch_that_breaks_the_graph_has_none():
    model = graph(parameter(), pool("p", "x"))
    assert with_numbers(model, Patch((model["p"],), ())) == []


def test_a_match_has_the_note_of_its_rule_and_then_of_its_node():
    notes = {"intro": "Hello", "rules": {"max-pool": "Rule"}, "nodes": {"p": "Node", "x": "Other"}}
    model = graph(parameter(), quantizer("fq", "x"), pool("p", "fq"), notes=notes)
    rewriter = lpt.Rewriter(model)
    end = rewriter.run()
    noted = [found for step in rewriter.steps if (found := notes_for(step.candidate))]
    assert noted == [["Rule", "Node"]]
    assert (intro(end), note_on(end, end["p"]), note_on(end, end["fq"])) == ("Hello", "Node", "")


def test_a_model_needs_no_notes():
    step = lpt.Rewriter(graph(parameter(), quantizer("fq", "x"))).step()
    assert (intro(step.before), notes_for(step.candidate)) == ("", [])
