"""The verdicts are those of the installed runtime, and no step changes the numbers."""

import json
import random
import subprocess
import sys

import pytest

import lpt
from lpt.analysis.sample_inputs import sample_inputs
from tests import corpus
from tests.onnxruntime.measure import FAULTS, outcomes, write
from tests.rules.checks import check_step
from tests.rules.notation import data
from tests.rules.onnx_notation import onnx, pair, weights

SMALL = [name for name in corpus.names(".onnx") if corpus.model(name).stat().st_size < 2**21]
LAYER = pair(onnx.MatMul(pair(data(shape=(2, 4))), weights(4, 4), name="op"))


@pytest.mark.usefixtures("child")
def test_generated_models(tmp_path):
    found = [each for index in range(60) for each in outcomes(write(tmp_path, 1, index))]
    assert [each for each in found if each[0] in FAULTS] == []
    assert sum(kind == "agrees" for kind, _ in found) > 150


def test_every_step_of_generated_models(tmp_path):
    for index in range(8):
        checked = lpt.verify(lpt.Rewriter(lpt.load(write(tmp_path, 2, index)), "onnxruntime"))
        assert checked.passed, checked.text


@pytest.mark.parametrize("index", range(8))
def test_steps_in_any_order_keep_the_numbers(index, tmp_path):
    rewriter = lpt.Rewriter(lpt.load(write(tmp_path, 3, index)), "onnxruntime")
    choose, inputs = random.Random(index).choice, sample_inputs(rewriter.source, {})
    while ready := [each for each in rewriter.candidates() if each.accepted]:
        check_step(rewriter.step(choose(ready)), inputs)
        assert rewriter.cursor < 300


@pytest.mark.parametrize("name", SMALL)
def test_real_models(name, child):
    diagnosis = lpt.diagnose(lpt.Rewriter(lpt.load(corpus.model(name)), "onnxruntime"))
    if any(each.code == "unknown-operation" for each in diagnosis.hazards):
        pytest.skip("ONNX Runtime does not load it")
    actual = {each.name: each.verdict for each in child.layers(corpus.model(name))}
    assert {each.name: each.verdict for each in diagnosis.layers} == actual


@pytest.mark.usefixtures("child")
def test_compare_asks_the_runtime_of_the_target(lptviz, saved):
    status, out, _ = lptviz("compare", saved(LAYER)[0], "--target", "onnxruntime", "--json")
    result = json.loads(out)
    assert (status, result["runtime"].rpartition(" ")[0]) == (0, "ONNX Runtime")
    (layer,) = result["layers"]
    assert (layer["actual"], layer["kernel"]) == ("int8", "QLinearMatMul")
    assert 0 < layer["share_of_time"] < 1


@pytest.mark.usefixtures("child")
def test_a_softmax_rounds_as_in_the_runtime(saved):
    path, _ = saved(pair(onnx.Softmax(pair(data(shape=(64, 3)))), 1 / 22.9, 0))
    rewriter = lpt.Rewriter(lpt.load(path), "onnxruntime")
    (step,) = lpt.verify(rewriter).steps
    assert step.patch.rounding
    assert lpt.compare(rewriter, timed=False).passed


def test_a_report_on_onnx_names_the_other_runtime(lptviz, saved):
    path, _ = saved(LAYER)
    assert "about OpenVINO; for ONNX Runtime, use --target onnxruntime" in lptviz("report", path)[1]
    assert "use --target openvino" in lptviz("report", path, "--target", "onnxruntime")[1]
    assert "--target" not in lptviz("report", corpus.SAMPLES / "clamp.json")[1]


def test_an_ir_is_refused(lptviz, saved):
    path, _ = saved(LAYER)
    lpt.save(lpt.load(path), ir := path.with_suffix(".xml"))
    status, _, error = lptviz("report", ir, "--target", "onnxruntime")
    assert status == 2
    assert "model.xml: ONNX Runtime does not read OpenVINO's IR" in error


@pytest.mark.parametrize(
    ("target", "unused"),
    [("openvino", "lpt.targets.onnxruntime"), ("onnxruntime", "lpt.targets.openvino")],
)
def test_a_report_imports_only_its_own_target(target, unused, saved):
    program = (
        "import atexit, sys; from lptviz.cli import main\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); sys.exit(main())"
    )
    command = [sys.executable, "-c", program, "report", saved(LAYER)[0], "--target", target]
    modules = subprocess.run(command, capture_output=True, check=True, text=True).stderr.split()
    assert f"lpt.targets.{target}" in modules
    assert {unused, "onnxruntime", "onnx"}.isdisjoint(modules)
