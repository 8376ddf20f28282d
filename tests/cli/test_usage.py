import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from lpt.analysis.reference import rule_entries
from lptviz import __version__
from tests.corpus import ROOT

COMMAND = [sys.executable, "-m", "lptviz"]
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("reprot MODEL", "did you mean 'report'"),
        ("report", "MODEL"),
        ("report MODEL --min-int8 101", "not a percentage"),
        ("report MODEL --min-int8 nan", "not a percentage"),
        ("report MODEL --target tensorrt", "the targets are openvino"),
        ("report MODEL --rules absent.py", "absent.py"),
        ("run MODEL", "-o"),
        ("run MODEL -o out.txt", ".json, .xml or .onnx"),
        ("run MODEL -o absent/out.json", "folder does not exist"),
        ("run MODEL -o out.json --steps -1", "whole number"),
        ("run MODEL -o out.json --only maxpool", "max-pool"),
        ("why MODEL cnov", "conv"),
        ("extract MODEL cnov -o out.json", "conv"),
        ("verify MODEL --input absent.npz", "absent.npz"),
        ("render MODEL -o out.gif", ".svg"),
        ("render MODEL -o out.svg --step 999", "999"),
        ("rules maxpool", "max-pool"),
        ("demo clmap", "clamp"),
        ("absent.onnx", "absent.onnx: no such file"),
    ],
)
def test_a_mistake_gets_one_line(lptviz, troubled, monkeypatch, arguments, message):
    monkeypatch.chdir(troubled.parent)
    status, out, err = lptviz(*arguments.replace("MODEL", troubled.name).split())
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert list(troubled.parent.iterdir()) == [troubled]


def test_version(lptviz):
    assert lptviz("--version")[:2] == (0, f"lptviz {__version__}\n")


def test_rules_lists_every_rule_and_explains_each(lptviz):
    listed = lptviz("rules").out
    for name, entry in rule_entries().items():
        assert f"  {name} " in listed
        explained = lptviz("rules", name).out
        assert all(each.condition.code in explained for each in entry.requires)


@on_posix
def test_a_closed_pipe_ends_quietly(troubled):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*COMMAND, "report", troubled], stdout=writing, stderr=subprocess.PIPE, cwd=ROOT
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_named(troubled):
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run(
            [*COMMAND, "report", troubled], stdout=full, stderr=subprocess.PIPE, cwd=ROOT
        )
    assert (done.returncode, done.stderr) == (2, b"lptviz: cannot write: No space left on device\n")


@on_posix
def test_ctrl_c_ends_quietly(troubled):
    rules = troubled.with_name("slow.py")
    rules.write_text("import time\nprint('begun', flush=True)\ntime.sleep(60)\n", encoding="utf-8")
    process = subprocess.Popen(
        [*COMMAND, "report", troubled, "--rules", rules],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=ROOT,
        # A shell's background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert process.stdout.readline() == b"begun\n"
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == (b"", 130)


def test_a_console_without_unicode_gets_the_report(troubled):
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    out = subprocess.check_output([*COMMAND, "report", troubled], env=environment, cwd=ROOT)
    assert b"int8 0/1" in out


def test_signs_that_an_old_encoding_lacks_are_spelt_in_ascii(lptviz, troubled, monkeypatch):
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, "cp1252"))
    assert lptviz("report", troubled).status == lptviz("why", troubled, "conv").status == 0
    text = written.getvalue().decode("cp1252")
    assert " <- relu" in text
    assert "\\u" not in text


def test_a_closed_output_leaves_the_exit_status(lptviz, troubled, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert lptviz("report", troubled).status == 0
    assert lptviz("report", troubled, "--min-int8", 50).status == 1


def test_what_a_rule_prints_stays_out_of_the_json(lptviz, troubled, tmp_path):
    rules = tmp_path / "rules.py"
    rules.write_text(
        "from lpt.rules import rule\nprint('loading')\nmine = rule('mine', at='Abs')(lambda m: m)",
        encoding="utf-8",
    )
    status, out, err = lptviz("report", troubled, "--json", "--rules", rules)
    assert (status, json.loads(out)["version"], err) == (0, 1, "loading\n")
