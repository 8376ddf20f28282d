"""The engine follows a target's table, and knows no runtime itself."""

import ast
import re

import pytest

import lpt
from lpt.formats import from_dict
from lpt.rules import Draft, Finding, condition, rule
from lpt.targets import TARGETS, stage_names
from lpt.targets.target import Stage
from tests.corpus import ROOT
from tests.rules.harness import BUILT_IN


def renaming(old, new, **options):
    @rule(f"{old}-to-{new}".lower(), at=old, pattern=[], **options)
    def rewrite(match):
        draft, node = Draft(match), match.node
        draft.add(new, node.inputs, name=node.name, output=node.output)
        return draft.patch()

    return rewrite


@condition("never", "target", "never holds", "it never holds")
def never(match):
    return Finding(False)


def run(*stages, **settings):
    nodes = [
        {"name": "x", "op": "Parameter", "type": "f32", "shape": [4]},
        {"name": "y", "op": "Abs", "inputs": ["x"]},
        {"name": "z", "op": "Exp", "inputs": ["y"]},
    ]
    target = TARGETS["ideal"]._replace(stages=stages)
    rewriter = lpt.Rewriter(from_dict({"nodes": nodes}), target, **settings)
    rewriter.run()
    return rewriter


BACKWARDS = [[renaming("Sqrt", "Tanh")], [renaming("Relu", "Sqrt")], [renaming("Abs", "Relu")]]


@pytest.mark.parametrize(("rounds", "op"), [(1, "Relu"), (2, "Sqrt"), (10, "Tanh")])
def test_a_stage_repeats_until_nothing_changes(rounds, op):
    rewriter = run(Stage("only", BACKWARDS, rounds))
    assert rewriter.graph["y"].op == op
    fork = rewriter.timeline.fork(1)
    assert fork.reach("no such stage")["y"].op == op


def test_a_repeated_rejection_is_logged_once():
    rewriter = run(Stage("only", [[renaming("Exp", "Relu").limited(never)], *BACKWARDS], 10))
    assert [(each.node, each.code) for each in rewriter.rejections] == [("z", "never")]


def test_the_first_listed_rule_wins():
    both = [renaming("Abs", "Tanh"), renaming("Abs", "Relu")]
    assert run(Stage("only", [both])).graph["y"].op == "Tanh"
    assert run(Stage("only", [both[::-1]])).graph["y"].op == "Relu"


def test_a_replaced_rule_keeps_its_stage_and_limits():
    stages = Stage("early", [[renaming("Abs", "Relu").limited(never)]]), Stage("main", [[]])
    (rejection,) = run(*stages, rules=[renaming("Abs", "Relu")]).rejections
    assert (rejection.candidate.definition.stage, rejection.code) == ("early", "never")


def test_a_rerun_keeps_the_settings():
    rewriter = run(Stage("only", BACKWARDS, 10), only={"abs-to-relu"}, cpu="avx2")
    again = rewriter.rerun()
    assert (again.run()["y"].op, again.target) == ("Relu", rewriter.target)


def test_a_mistyped_rule_is_refused():
    with pytest.raises(lpt.ModelError, match="abs-to-relu"):
        run(Stage("only", BACKWARDS), only={"abs-to-rel"})


@pytest.mark.parametrize("package", ["engine", "analysis"])
def test_it_names_no_runtime_rule_or_stage(package):
    # "split" is an attribute of ONNX too, and "concat" a kind of harm.
    names = {*TARGETS, *stage_names(), *BUILT_IN} - {"split", "concat"}
    for path in (ROOT / "lpt" / package).rglob("*.py"):
        source = path.read_text("utf-8")
        constants = {n.value for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Constant)}
        assert not names & constants, path
        assert not re.search(r"(?i)openvino|onnx ?runtime|targets\.ideal", source), path


def test_a_constant_difference_may_be_an_output():
    nodes = [{"name": "y", "op": "Subtract", "inputs": [3.0, 0.5]}]
    assert lpt.evaluate(lpt.Rewriter(from_dict({"nodes": nodes})).run(), {})["y"] == 2.5
