"""`report` says yes only where a user who ran the model would agree."""

import json
import sys

import numpy as np
import pytest

import lpt
from tests import graphs
from tests.corpus import SAMPLES
from tests.hazards.cases import CASES


@pytest.fixture
def hazardous(tmp_path):
    """A model with the hazard of this code."""

    def save(code):
        graph, _ = next(case for case in CASES.values() if case.code == code).build()
        lpt.save(graph, path := tmp_path / "hazardous.json")
        return path

    return save


def test_a_hazard_fails_the_gate_unless_it_is_allowed(lptviz, hazardous):
    model = hazardous("misaligned")
    assert lptviz("report", model).status == 0
    failed = lptviz("report", model, "--min-int8", 0, "--allow", "pad-fill")
    assert failed.status == 1 and "--allow misaligned accepts it" in failed.err
    assert lptviz("report", model, "--min-int8", 100, "--allow", "misaligned").status == 0


def test_a_mistyped_code_is_refused_with_the_nearest(lptviz, healthy):
    status, out, err = lptviz("report", healthy, "--min-int8", 0, "--allow", "misalinged")
    assert (status, out) == (2, "") and "did you mean 'misaligned'?" in err


@pytest.mark.parametrize(("percent", "status"), [(0, 0), (0.1, 1)])
def test_no_layers_pass_no_minimum(lptviz, percent, status):
    assert lptviz("report", SAMPLES / "clamp.json", "--min-int8", percent).status == status


def test_an_unknown_layer_is_not_int8(lptviz, saved):
    nodes = graphs.parameter(), graphs.quantizer("fq", "x"), graphs.convolution("conv", "fq")
    unsized = graphs.node("odd", "Mystery", "x", type="f32") | {"shape": None}
    model = saved(graphs.document(*nodes, unsized, graphs.node("mm", "MatMul", "odd", "odd")))
    status, out, _ = lptviz("report", model, "--min-int8", 51)
    assert status == 1 and "int8 1/2" in out and "(1 unknown)" in out


@pytest.mark.parametrize(
    ("code", "caveat", "effect"),
    [
        ("misaligned", "but the result is wrong", "will compute a wrong result here"),
        ("scale-per-group", "but it will not load", "will not load the model"),
    ],
)
def test_a_hazard_comes_first_and_nothing_is_green(
    lptviz, hazardous, monkeypatch, code, caveat, effect
):
    model = hazardous(code)
    _, headline, _, heading, hazard, _, advice, *_ = lptviz("report", model).out.splitlines()
    assert headline.endswith(f"100% of MACs, {caveat}") and effect in heading
    assert hazard.startswith(f" ! hazard {code} at ") and advice.startswith("   try: ")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    coloured = lptviz("report", model).out
    assert "\x1b[31m" in coloured and "\x1b[32m" not in coloured


def test_the_lengths_are_stated_and_can_be_set(lptviz, saved, tmp_path):
    nodes = graphs.parameter(shape=(-1, -1, 8)), graphs.node("mm", "MatMul", "x", [[1, 2]] * 8)
    model = saved(graphs.document(*nodes))
    np.savez(samples := tmp_path / "x.npz", x=np.ones((3, 1, 7, 8), np.float32))
    assert "MACs assume x=1×512×8; --shape sets" in lptviz("report", model).out
    assert "MACs are for x=1×7×8." in lptviz("report", model, "--input", samples).out
    report = json.loads(lptviz("report", model, "--json", "--shape", "x=2x5x8").out)
    assert (report["shapes"], report["layers"][0]["macs"]) == ({"x": [2, 5, 8]}, 160)
    assert lptviz("report", model, "--shape", "x=2x5x9").status == 2


def test_why_gives_every_failed_condition(lptviz, saved):
    model = saved(
        graphs.document(
            graphs.parameter(type="u8"),
            graphs.node("real", "Convert", "x", type="f32"),
            graphs.node("centred", "Subtract", "real", 128),
            graphs.node("scaled", "Multiply", "centred", -1),
            graphs.node("relu", "Relu", "scaled"),
            graphs.convolution("conv", "relu"),
        )
    )
    for node in "relu", "conv":
        out = lptviz("why", model, node).out
        assert "zero point 128)" in out and "(scale −1)" in out


def test_why_gives_only_the_misses_that_are_near(lptviz):
    def misses(node):
        out = lptviz("why", SAMPLES / "find-the-float-layer.json", node).out
        return [line.split()[1] for line in out.splitlines() if "(no match)" in line]

    assert (misses("pool"), misses("fq2")) == (["max-pool"], [])
