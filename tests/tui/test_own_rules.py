import textwrap

import pytest

from lpt.engine import own_rules
from tests.graphs import document, node, parameter
from tests.tui.driver import running, written

RIGHT = "return sink(match, keeps_integers=True)"


@pytest.fixture
def model(tmp_path):
    nodes = (
        parameter(),
        node("fq", "FakeQuantize", "x", 0, 2.55, -1, 1.55, levels=256),
        node("abs", "Abs", "fq"),
    )
    return written(tmp_path / "abs.json", document(*nodes))


def write_rule(folder, body, requires=""):
    head = f'from lpt.rules import *\n@rule("mine", at="Abs", requires=[{requires}])\n'
    file = folder / "mine.py"
    file.write_text(f"{head}def mine(match):\n{textwrap.indent(body, '    ')}\n", "utf-8")
    return file


async def test_a_wrong_rule_is_caught_unasked_and_a_reload_brings_the_right_one(model, tmp_path):
    async with running(model, rules=write_rule(tmp_path, RIGHT)) as app:
        assert "Step 2, mine at abs, changes the numbers" in app.text
        await app.press("v")
        await app.press("enter")
        assert "WRONG" in app.pane("match")
        await app.press("l")
        assert RIGHT in app.text
        write_rule(tmp_path, RIGHT, "no_zero_point")
        await app.press("escape", "left", "R")
        assert app.step.startswith("1/")
        assert "✗ zero-point" in app.selected


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", "line 4: rule mine at abs raised ZeroDivisionError"),
        ("return None", "line 2: rule mine at abs breaks the graph"),
        ("while True: pass", "line 4: rule mine at abs never ends"),
    ],
)
async def test_a_faulty_rule_is_reported_and_the_app_lives_on(
    model, tmp_path, monkeypatch, body, message
):
    monkeypatch.setattr(own_rules, "PATIENCE", 0.1)
    async with running(model, (200, 40), rules=write_rule(tmp_path, body)) as app:
        assert message in app.words()
        assert "✗ stopped" in app.lines[1]
        for key in "end", "right", "}", "up", "enter", "w", "r", "H":
            await app.press(key)
        assert app.step == "1/1"
        write_rule(tmp_path, "def (")
        await app.press("R")
        assert "SyntaxError" in app.text
        write_rule(tmp_path, RIGHT, "no_zero_point")
        await app.press("R")
        assert "stopped" not in app.text
        assert app.step.startswith("1/")


async def test_what_a_rule_prints_can_be_read_and_a_breakpoint_does_not_stop_it(model, tmp_path):
    body = f"print('[b]at', match.node.name)\nanswer = 42\nbreakpoint()\n{RIGHT}"
    async with running(model, rules=write_rule(tmp_path, body)) as app:
        assert "W printed" in app.lines[-1]
        await app.press("W")
        assert "rule mine at abs [b]at abs breakpoint() in mine.py, line 6" in app.words()
        assert app.text.count("answer = 42") == 1


async def test_a_rule_that_waits_for_input_is_reported(model, tmp_path):
    async with running(model, rules=write_rule(tmp_path, "input()")) as app:
        assert "raised EOFError" in app.words()
