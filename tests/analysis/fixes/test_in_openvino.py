"""The fixed models, as the installed OpenVINO runs them."""

from importlib.util import find_spec

import pytest

import lpt
from lpt.analysis.extraction import extract
from lpt.targets.openvino.installed import OpenVINO
from tests import corpus
from tests.analysis.fixes.graphs import error, fixed, noise

pytestmark = pytest.mark.skipif(not find_spec("openvino"), reason="needs OpenVINO")
TROUBLED = [name for name in corpus.names(".onnx") if name.startswith(("conv-", "matmul-"))]


@pytest.fixture(scope="module")
def openvino():
    with OpenVINO(timeout=120) as runtime:
        yield runtime


@pytest.fixture
def verdicts(openvino, tmp_path):
    def ask(graph):
        lpt.save(graph, tmp_path / "model.xml")
        return {run.name: run.verdict for run in openvino.layers(tmp_path / "model.xml")}

    return ask


@pytest.mark.parametrize("name", TROUBLED)
def test_a_troubled_model_is_extracted_and_fixed(name, verdicts):
    model = lpt.load(corpus.model(name))
    assert verdicts(extract(lpt.Rewriter(model), "target"))["target"] == verdicts(model)["target"]
    assert verdicts(model)["target"] != "int8"
    outcome = fixed(model, noise(model))
    assert verdicts(outcome.graph) == dict.fromkeys(["before", "target", "after"], "int8")
    assert error(model, outcome.graph) < 0.05


def test_one_fix_gains_all_the_layers_of_a_real_model(verdicts):
    outcome = fixed(lpt.load(corpus.model("shufflenet-nncf-unfolded.xml")))
    assert (outcome.before.coverage.int8, len(outcome.applied)) == (34, 1)
    assert list(verdicts(outcome.graph).values()) == ["int8"] * 50


def test_nine_in_ten_generated_graphs_are_fixed(openvino, tmp_path):
    from tests.agreement.generator import cases
    from tests.analysis.fixes.measure import FIXED, judge

    judged = (judge(case, tmp_path, openvino, real_inputs=True) for case in cases(7, 50))
    outcomes = list(filter(None, judged))
    failures = [outcome for outcome in outcomes if outcome[0] != FIXED]
    assert len(outcomes) > 15
    assert len(failures) <= 0.1 * len(outcomes), failures
