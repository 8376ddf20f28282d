"""What the lesson on writing a rule promises of `--rules`, in each command that takes it."""

import json
import shutil

import pytest

from tests.corpus import SAMPLES

HEADER = "from lpt.rules import *\n"
COMMANDS = [
    "report",
    "verify",
    "why dense",
    "run -o out.json",
    "fix -o out.json",
    "extract dense -o out.json",
    "render -o out.dot",
]


@pytest.fixture
def with_rules(lptviz, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, source, sample="no-rule.json"):
        (tmp_path / "mine.py").write_text(HEADER + source, encoding="utf-8")
        name, *more = command.split()
        return lptviz(name, SAMPLES / sample, *more, "--rules", "mine.py")

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_a_rule_that_raises_is_named_and_nothing_is_written(with_rules, command, tmp_path):
    status, _, err = with_rules(command, '@rule("mine", at="Maximum")\ndef mine(match): 1 / 0')
    assert status == 2
    assert "mine.py, line 3: rule mine at at_least raised ZeroDivisionError" in err
    assert not list(tmp_path.glob("out.*"))


def test_a_replaced_rule_is_the_one_that_is_checked(with_rules):
    source = (
        '@rule("clamp", at="Clamp")\ndef clamp(match): return sink(match, keeps_integers=False)'
    )
    status, out, _ = with_rules("verify", source, "clamp.json")
    assert status == 1
    assert "step 1, clamp at clamp: WRONG" in out


def test_a_model_cannot_have_rules_loaded(lptviz, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "rules.py", "my_rules.py", "clamp.py":
        (tmp_path / name).write_text("open('ran', 'w').close()", encoding="utf-8")
    shutil.copy(SAMPLES / "clamp.json", tmp_path)
    assert lptviz("verify", "clamp.json").status == 0
    assert lptviz("report", "rules.py").status == 2
    document = json.loads((SAMPLES / "clamp.json").read_bytes())
    for key in "rules", "target", "weights":
        (tmp_path / "other.json").write_text(
            json.dumps(document | {key: "rules.py"}), encoding="utf-8"
        )
        lptviz("verify", "other.json")
    assert not (tmp_path / "ran").exists()
