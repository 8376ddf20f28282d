import json

import numpy as np
import pytest

import lpt
from tests.analysis.fixes.graphs import all_int8, layer
from tests.corpus import SAMPLES
from tests.graphs import document, node, parameter, quantizer

SAMPLE = SAMPLES / "find-the-float-layer.json"


@pytest.fixture
def write(tmp_path):
    def write(*nodes):
        (tmp_path / "model.json").write_text(json.dumps(document(*nodes)), encoding="utf-8")
        return tmp_path / "model.json"

    return write


def test_why_gives_the_chain_the_proof_and_a_tried_fix(lptviz):
    status, out, _ = lptviz("why", SAMPLE, "conv2")
    assert status == 0
    parts = [
        "← relu",
        "zero point 128",
        "← fq2",
        "maths forbids",
        "would become",
        "ideal",
        "+1 layer",
    ]
    assert sorted(parts, key=out.index) == parts


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("conv1", "int8 (u8 × i8)"),
        ("relu", "keeping conv2 from int8"),
        ("pool", "← fq2 became u8"),
        ("x", "No rule looks at Parameter"),
    ],
)
def test_why_answers_for_other_nodes(lptviz, name, says):
    assert says in lptviz("why", SAMPLE, name)[1]


@pytest.mark.parametrize("command", ["why", "extract"])
def test_a_misspelt_node_gets_the_nearest(lptviz, command, tmp_path):
    output = ["-o", tmp_path / "out.json"] * (command == "extract")
    status, _, err = lptviz(command, SAMPLE, "reluu", *output)
    assert status == 2
    assert "did you mean 'relu'" in err


@pytest.mark.parametrize("name", ["out.json", "out.xml"])
def test_fix_saves_a_model_that_is_int8(lptviz, tmp_path, name):
    status, out, _ = lptviz("fix", SAMPLE, "-o", tmp_path / name)
    assert status == 0
    assert "int8 1/2" in out.partition("→")[0]
    assert "int8 2/2" in out.partition("→")[2]
    assert all_int8(lpt.load(tmp_path / name))


@pytest.mark.parametrize("command", [["fix"], ["extract", "conv"]])
def test_the_input_is_never_written_over(lptviz, write, command):
    path = write(parameter(), quantizer("in", "x"), node("tanh", "Tanh", "in"), layer("tanh"))
    before = path.read_bytes()
    status, _, err = lptviz(command[0], path, *command[1:], "-o", path)
    assert (status, path.read_bytes()) == (2, before)
    assert "was read from this file" in err


def test_fix_names_an_opaque_node_before_it_starts(lptviz, write, tmp_path, monkeypatch):
    monkeypatch.delattr("lpt.analysis.fixes.Fixer.fix_all")
    mystery = {"name": "m", "op": "Mystery", "inputs": ["conv"], "type": "f32", "shape": [1]}
    path = write(parameter(), quantizer("in", "x"), layer("in"), mystery)
    status, out, err = lptviz("fix", path, "-o", tmp_path / "out.xml")
    assert (status, out) == (2, "")
    assert "'m'" in err


def test_fix_takes_a_range_from_real_inputs(lptviz, write, tmp_path):
    path, output = write(parameter(), layer("x")), tmp_path / "out.json"
    assert "never guessed" in lptviz("fix", path, "-o", output)[1]
    assert not all_int8(lpt.load(output))
    np.savez(tmp_path / "inputs.npz", x=np.random.default_rng(0).normal(size=(1, 4, 6, 6)))
    assert (
        "the given inputs"
        in lptviz("fix", path, "-o", output, "--input", tmp_path / "inputs.npz")[1]
    )
    assert all_int8(lpt.load(output))


def test_an_unknown_cpu_is_refused_with_the_known_ones(lptviz, tmp_path):
    status, _, err = lptviz("fix", SAMPLE, "-o", tmp_path / "out.json", "--cpu", "avx3")
    assert status == 2
    assert "avx512-vnni, avx2" in err


def test_fix_ends_with_the_hazards_that_remain(lptviz, write, tmp_path):
    path = write(parameter(), node("y", "FakeQuantize", "x", 2, -2, 2, -2, levels=256))
    out = lptviz("fix", path, "-o", tmp_path / "out.json")[1]
    assert "nothing to fix" not in out
    assert "hazard inverted-quantizer" in out.partition("Saved")[2]


def test_why_tries_the_fixes_for_a_hazard(lptviz, write):
    path = write(
        parameter(),
        quantizer("in", "x", -1, 1.55),
        node("y", "SpaceToBatch", "in", [1, 1, 2, 2], [0, 0, 1, 1], [0, 0, 1, 1]),
    )
    out = lptviz("why", path, "y")[1]
    assert "removes the hazard space-to-batch-padding" in out
    assert "Next: lptviz fix" in out
