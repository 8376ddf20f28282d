"""Models on which `fix` once said yes wrongly, and how OpenVINO runs what it saves."""

import re
from importlib.util import find_spec

import numpy as np
import pytest

import lpt
from lpt.analysis.distances import relative_l2
from lpt.targets.openvino.installed import OpenVINO
from tests import corpus
from tests.analysis.fixes.graphs import all_int8, error

CHECKS = corpus.SHARED / "cases" / "checks"
pytestmark = pytest.mark.skipif(not CHECKS.is_dir(), reason="needs the shared cases")


@pytest.fixture
def fix(lptviz, tmp_path):
    def fix(name, *options):
        status, out, _ = lptviz(
            "fix", CHECKS / f"{name}.onnx", "-o", tmp_path / "out.onnx", *options
        )
        assert status == 0
        return out, lpt.load(CHECKS / f"{name}.onnx"), lpt.load(tmp_path / "out.onnx")

    return fix


def inputs_of(name):
    path = CHECKS / f"{name}.npz"
    noise = np.random.default_rng(0).normal(size=(1, 8, 8, 8)).astype("f4")
    return dict(np.load(path)) if path.exists() else {"x": noise}


def test_a_coarse_model_gets_no_allowance(fix):
    out, before, after = fix("coarse-deep")
    assert "✓" not in out and "over the limit of 5%" in out
    assert len(after) == len(before)
    accepting = out.partition("To accept it:")[2].splitlines()[0].split()[-2:]
    assert all_int8(fix("coarse-deep", *accepting)[2])


def test_a_transformer_that_any_change_upsets_keeps_its_numbers(lptviz, tmp_path):
    out = lptviz("fix", corpus.model("minilm-qdq-u8.onnx"), "-o", tmp_path / "out.onnx")[1]
    assert all(line.endswith(", no error") for line in out.splitlines() if "removes" in line)
    assert re.search("int8 36/48 .* → int8 36/48 .*, with no error", out) and "--max-error" in out


def test_attention_is_right_at_a_long_length(fix):
    out, before, after = fix("dynamic-attention")
    assert "1×16×16 and 1×4096×16" in out and "Not fixed: MatMul37" in out
    long = {"x": np.random.default_rng(0).normal(size=(1, 2048, 16)).astype("f4")}
    assert error(before, after, long) < 0.05


def test_each_output_stays_within_the_limit(fix):
    _, before, after = fix("one-output-off")
    assert error(before, after, inputs_of("one-output-off")) < 0.05


def test_a_large_image_is_measured_on_a_small_one(fix):
    out, _, after = fix("large-image", "--max-error", "10")
    assert "1×3×256×256" in out and all_int8(after)


@pytest.mark.skipif(not find_spec("openvino"), reason="needs OpenVINO")
@pytest.mark.parametrize("instructions", ["AVX2", "AVX512_CORE_VNNI"])
def test_openvino_computes_what_was_promised(fix, instructions, tmp_path, monkeypatch):
    """In hazard-remains an integer AvgPool rounds one output, as it would in any int8 form."""
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", instructions)
    with OpenVINO(timeout=120) as openvino:
        for name, allowed in ("u8-weights", 0.005), ("misaligned", 0.005), ("hazard-remains", 0.07):
            out, before, after = fix(name)
            assert "✓" in out and "remains ·" not in out
            inputs, saved = inputs_of(name), tmp_path / "out.onnx"
            assert {each.verdict for each in openvino.layers(saved)} == {"int8"}
            assert error(before, after, inputs) < 0.05
            theirs, ours = (
                openvino.outputs(saved, inputs, optimized=True),
                lpt.evaluate(after, inputs),
            )
            assert max(relative_l2(theirs[key], ours[key]) for key in ours) < allowed, name
