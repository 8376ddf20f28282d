import textwrap

import pytest

import lpt
from lpt.engine import own_rules
from lpt.engine.own_rules import load_rules, rule_source
from tests.graphs import graph, node, parameter, pool, quantizer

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


def condition_with(body):
    return (
        f'@condition("c", "math", "holds", "fails")\ndef c(match):\n    {body}\n'
        '@rule("mine", at="Abs", requires=[c])\ndef mine(match): ...'
    )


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
            rule_with("d = Draft(match)\nd.change(match.node, {}, requeue=True)\nreturn d.patch()"),
            "line 2: rule mine never ends",
        ),
        (rule_with("import time\nwhile True: time.sleep(0.01)"), "line 5: .* never ends"),
        (
            rule_with("while True:\n  try: sum(n for n in range(99))\n  except: pass"),
            r"line \d: rule mine at abs never ends",
        ),
        (rule_with("return mine.rewrite(match)"), r"line \d: .* raised RecursionError"),
        (rule_with("scale = match.dequantization.scale\nscale *= 2"), "line 5: .* read-only"),
        (rule_with("assert False"), "line 4: rule mine at abs raised AssertionError$"),
        (rule_with("return Draft(match)"), "it returned Draft, not a Patch"),
        (rule_with("return Draft(match).patch()"), "its patch replaces nothing"),
        (
            rule_with("return sink(match, keeps_integers=True)._replace(rounding=[0.5])"),
            "line 2: .* Draft.rounds",
        ),
        (condition_with("pass"), "line 2: rule mine at abs .* answered with NoneType"),
        (condition_with("return match.dequantization.scale[None] > 0"), "answered with ndarray"),
        (condition_with("return Finding(False, 0.1)"), "line 2: .* not labelled"),
        (condition_with("return Finding(False, port=3)"), "input 3, which does not exist"),
        (condition_with("return match.scale"), "line 4: rule mine at abs raised AttributeError"),
        (condition_with("pass").replace('"math"', '"maths"'), "the kinds are math, target"),
        (rule_with("pass").replace("Abs", "abs"), "line 2: rule mine: .* did you mean 'Abs'"),
        (rule_with("pass").replace('"Abs"', "[]"), "names no operation"),
        (rule_with("pass").replace('"mine"', "None"), "it needs a name"),
        ('mine = rule("mine", at="Abs")(3)', "must stand on a function"),
        (
            rule_with("pass") + "\n" + rule_with("pass").replace("def mine", "def other"),
            "line 5: rule mine: another rule in the file has the same name",
        ),
        ('@rule("mine", at="Abs", stage="late")\ndef mine(match): ...', "the stages are"),
        ('@rule("mine", at="Abs", requires=[bool])\ndef mine(match): ...', "needs @condition"),
    ],
)
def test_a_mistake_is_reported_with_its_rule_and_line(run, monkeypatch, source, message):
    if "while True" in source:
        monkeypatch.setattr(own_rules, "PATIENCE", 0.15)
    with pytest.raises(lpt.RuleError, match=message):
        run(source)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(lpt.RuleError, match=r"absent\.py"):
        load_rules(tmp_path / "absent.py")


def first_rule(tmp_path, source):
    """The rule, and a match for it."""
    file = tmp_path / "mine.py"
    file.write_text(HEADER + source, encoding="utf-8")
    model = graph(parameter(), node("abs", "Abs", "x"), pool("p", "abs"))
    return load_rules(file)[0], lpt.Rewriter(model).pipeline.match(model, model["p"])


def test_a_rule_that_never_ended_is_not_called_again(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(own_rules, "PATIENCE", 0.15)
    rule, match = first_rule(tmp_path, rule_with("print('called')\nwhile True: pass"))
    for _ in range(2):
        with pytest.raises(lpt.RuleError, match="line 5: rule mine at p never ends"):
            rule.rewrite(match)
    assert capsys.readouterr().out == "called\n"


def test_a_loop_in_a_module_of_ones_own_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(own_rules, "PATIENCE", 0.15)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "spinning.py").write_text("def spin():\n    while True: pass", encoding="utf-8")
    rule, match = first_rule(tmp_path, "import spinning\n" + rule_with("spinning.spin()"))
    with pytest.raises(lpt.RuleError, match="line 5: rule mine at p never ends"):
        rule.rewrite(match)


@pytest.mark.parametrize("change", ["attrs['kernel'] = (1, 1)", "op = 'AvgPool'"])
def test_a_change_in_place_is_reported_and_taken_back(tmp_path, change):
    rule, match = first_rule(tmp_path, rule_with(f"match.node.{change}"))
    was = match.node.op, dict(match.node.attrs)
    with pytest.raises(lpt.RuleError, match="line 2: rule mine at p changes p in place"):
        rule.rewrite(match)
    assert (match.node.op, match.node.attrs) == was


def test_the_file_is_ordinary_python(tmp_path):
    source = "import dataclasses\n@dataclasses.dataclass\nclass Pair:\n    first: 'int'\n"
    source += "def f(x: int): ...\nassert f.__annotations__['x'] is int\n"
    assert first_rule(tmp_path, source + rule_with("pass") + "\nalias = mine")[0].name == "mine"


def test_the_source_of_a_file_that_is_gone_is_an_error(tmp_path):
    rule, _ = first_rule(tmp_path, rule_with("pass"))
    (tmp_path / "mine.py").unlink()
    with pytest.raises(lpt.RuleError, match="has changed or is gone"):
        rule_source(rule)
