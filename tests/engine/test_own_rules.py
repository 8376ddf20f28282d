import textwrap

import pytest

import lpt
from lpt.engine import own_rules
from lpt.engine.own_rules import load_rules, rule_source
from tests.engine.graphs import graph, node, parameter, pool, quantizer

HEADER = "from lpt.rules import *\n"


@pytest.fixture
def run(tmp_path):
    def run(source):
        file = tmp_path / "mine.py"
        file.write_text(HEADER + textwrap.dedent(source).strip("\n"), encoding="utf-8")
        model = graph(parameter(), quantizer("fq", "x"), node("abs", "Abs", "fq"), pool("p", "abs"))
        rewriter = lpt.Rewriter(model, rules=load_rules(file))
        rewriter.run()
        return rewriter

    return run


def rule_with(body):
    return f'@rule("mine", at="Abs")\ndef mine(match):\n{textwrap.indent(body, "    ")}'


def test_a_new_rule_gets_its_turn_a_checklist_and_a_source(run):
    rewriter = run('''
        @rule("abs", at="Abs", requires=[no_zero_point, non_negative_scale], keeps_integers=True)
        def absolute(match):
            """|q·s| = |q|·s"""
            return sink(match, keeps_integers=True)
    ''')
    step = next(each for each in rewriter.steps if each.rule == "abs")
    assert [check.finding.ok for check in step.candidate.checklist()] == [True, True]
    assert step.candidate.definition.identity == "|q·s| = |q|·s"
    assert rule_source(step.candidate.definition).line == 2
    assert rewriter.graph["p"].output.type == "u8"


def test_a_rule_replaces_the_built_in_one_of_its_name(run):
    rewriter = run("""
        never = condition("never", "math", "holds", "it does not")(lambda match: False)
        @rule("decompose", at="FakeQuantize", pattern=[], requires=[never])
        def decompose(match): ...
    """)
    assert [(each.rule, each.code) for each in rewriter.rejections] == [("decompose", "never")]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def broken(:", r"mine\.py, line 2: loading it raised SyntaxError"),
        ("raise SystemExit(3)", "line 2: loading it raised SystemExit"),
        ("x = 1", "defines no rule"),
        ("while True: pass", "line 2: loading it never ends"),
        (rule_with("return 1 / 0"), "line 4: rule mine at abs raised ZeroDivisionError"),
        (rule_with("while True: pass"), "line 4: rule mine at abs never ends"),
        (rule_with("return None"), "line 2: rule mine at abs breaks the graph: it returned None"),
        (
            rule_with("d = Draft(match)\nd.change(match.node, {}, type='u8')\nreturn d.patch()"),
            "breaks the graph: p would be left reading abs",
        ),
        (
            rule_with(
                "d = Draft(match)\nd.change(match.node, {0: match.graph['p'].output})\n"
                "return d.patch()"
            ),
            "breaks the graph",
        ),
        (
            rule_with("d = Draft(match)\nd.change(match.node, {}, revisit=True)\nreturn d.patch()"),
            "line 2: rule mine never ends",
        ),
        ('@rule("mine", at="Abs", stage="late")\ndef mine(match): ...', "the stages are"),
        ('@rule("mine", at="Abs", requires=[bool])\ndef mine(match): ...', "needs @condition"),
    ],
)
def test_a_mistake_is_reported_with_its_rule_and_line(run, monkeypatch, source, message):
    monkeypatch.setattr(own_rules, "PATIENCE", 0.2)
    with pytest.raises(lpt.RuleError, match=message):
        run(source)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(lpt.RuleError, match=r"absent\.py"):
        load_rules(tmp_path / "absent.py")
