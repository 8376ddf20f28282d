"""What the commands say to do next, and how much they say."""

import json
import os
import shlex
import sys

import numpy as np
import pytest

from tests import graphs
from tests.corpus import SAMPLES

posix_only = pytest.mark.skipif(os.name == "nt", reason="the hints are quoted for another shell")


def hinted(outcome):
    last = outcome.out.splitlines()[-1]
    assert last.startswith("Next: lptviz ")
    return shlex.split(last)[2:]


@posix_only
@pytest.mark.parametrize("name", ["my conv", "-conv", "it's $(a) *", "a\x1b[2J\nb"])
def test_each_hint_can_be_pasted(lptviz, saved, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = json.dumps(graphs.relu_after_signed_codes()).replace('"conv"', json.dumps(name))
    model = saved(json.loads(text), "my model.json")
    why = lptviz(*hinted(lptviz("report", model, "--target", "openvino-2020")))
    assert (why.status, why.err) == (0, "")
    fix = lptviz(*hinted(why))
    assert "· openvino-2020" in fix.out
    assert (tmp_path / "my model-fixed.xml").exists()


@posix_only
def test_a_graph_without_layers_gets_its_steps_and_rejections(lptviz):
    assert " ✓ clamp at clamp" in lptviz("report", SAMPLES / "clamp.json").out
    rejected = lptviz("report", SAMPLES / "max-pool-rejected.json")
    assert " ✗ max-pool at pool" in rejected.out
    assert "would become" in lptviz(*hinted(rejected)).out


def many_causes():
    nodes = [graphs.parameter(), graphs.quantizer("fq", "x")]
    for op in "Tanh", "Sigmoid", "Exp", "Sin", "Cos", "Abs", "Floor", "Erf":
        name = f"/encoder/layer.0/attention/self/{op}"
        nodes += [graphs.node(name, op, "fq")]
        nodes += [graphs.convolution(f"{name}/Conv_{index}", name) for index in range(3)]
    return graphs.document(*nodes)


@pytest.mark.parametrize("size", [None, (80, 24), (60, 16), (160, 50)])
def test_a_report_fits_one_screen(lptviz, saved, monkeypatch, size):
    columns, rows = size or (10_000, 24)
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("LINES", str(rows))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: size is not None)
    monkeypatch.chdir(saved(many_causes()).parent)
    out = lptviz("report", "model.json").out
    assert sum(-(-len(line) // columns) or 1 for line in out.splitlines()) < rows
    assert "more; --json lists them all" in out
    assert out.count("layers: ") == 6 if rows == 50 else 1 <= out.count("layers: ") < 6


@pytest.mark.parametrize(
    "command",
    [("why",), ("extract", "-o", "part.json"), ("render", "-o", "part.dot", "--around")],
)
def test_an_unknown_node_is_reported_with_its_file(lptviz, troubled, command, monkeypatch):
    monkeypatch.chdir(troubled.parent)
    status, _, err = lptviz(command[0], troubled, *command[1:], "zzz")
    assert status == 2
    assert err.startswith(f"lptviz: {troubled}: unknown node 'zzz'")
    assert "sink_port" not in err


def test_run_says_why_a_chosen_rule_made_no_step(lptviz, tmp_path):
    def run(sample, rule):
        return lptviz("run", SAMPLES / sample, "-o", tmp_path / "out.json", "--only", rule)

    assert "--only decompose" in run("mat-mul.json", "mat-mul").out
    assert "it rejects pool" in run("max-pool-rejected.json", "max-pool").out
    assert "no step" not in run("max-pool.json", "max-pool").out
    assert "it is in the target openvino-2020" in run("max-pool.json", "mul-add").err


def test_run_says_that_rewritten_layers_in_ir_are_float(lptviz, healthy, tmp_path):
    saved = tmp_path / "out.xml"
    assert "in float" not in lptviz("run", healthy, "-o", saved, "--steps", 0).out
    assert "in float" not in lptviz("run", healthy, "-o", tmp_path / "out.json").out
    assert "in float" in lptviz("run", healthy, "-o", saved).out
    assert "int8 0/" in lptviz("report", saved).out


def test_near_misses_of_the_command_line(lptviz, healthy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "comes first" in lptviz("--target", "ideal", "report", healthy).err
    assert lptviz("help", "why") == lptviz("why", "--help")
    assert lptviz("help") == lptviz("--help")
    assert "lptviz demo clamp" in lptviz("samples/clamp.json").err


def test_a_model_with_codes_or_foreign_quantizers_is_not_called_unquantized(lptviz, saved):
    codes = graphs.parameter(shape=(4, 4), type="u8"), graphs.node("mm", "MatMul", "x", "x")
    foreign = (
        graphs.parameter(),
        graphs.node("q", "Quant", "x") | {"type": "f32", "shape": [1, 4, 6, 6]},
        graphs.convolution("conv", "q"),
    )
    for nodes, says in (codes, "layers: mm"), (foreign, "kind of quantizer"):
        assert says in lptviz("report", saved(graphs.document(*nodes))).out


def test_why_names_the_obstacle_that_is_left_under_ideal(lptviz, saved):
    wide = graphs.quantizer("fq", "x", levels=65536)
    model = saved(graphs.document(graphs.parameter(), wide, graphs.convolution("conv", "fq")))
    assert "(the target ideal) this remains: " in lptviz("why", model, "conv").out


def test_an_unknown_target_in_a_file_is_reported_with_the_file(lptviz, saved):
    model = saved(graphs.two_branches() | {"target": "openvino2020"})
    status, _, err = lptviz("report", model)
    assert status == 2
    assert err.startswith(f"lptviz: {model.name}: unknown target 'openvino2020'")
    assert lptviz("report", model, "--target", "ideal").status == 0


def test_why_gives_a_rejection_once_with_its_sources(lptviz):
    out = lptviz("why", SAMPLES / "max-pool-rejected.json", "pool").out
    assert out.count("reverses the order") == 1
    assert "← scaled dequantizes" in out
    assert "ideal" not in lptviz("why", SAMPLES / "mul-add-rejected.json", "add").out


def test_a_part_of_a_long_name_is_completed(lptviz, saved):
    err = lptviz("why", saved(many_causes()), "sigmoid").err
    assert "did you mean '/encoder/layer.0/attention/self/Sigmoid'?" in err


def test_inputs_that_hold_nan_check_nothing(lptviz, troubled, tmp_path):
    np.savez(tmp_path / "in.npz", x=np.full((1, 4, 6, 6), np.nan))
    status, _, err = lptviz("verify", troubled, "--input", tmp_path / "in.npz")
    assert status == 2
    assert "the input x holds NaN" in err


def test_the_help_fits_80_columns(lptviz, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert max(map(len, lptviz("--help").out.splitlines())) < 80
