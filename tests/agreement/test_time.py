"""Time in `compare`. No test depends on how long anything takes."""

import numpy as np
import pytest

import lpt
from lpt.analysis.compare import Timing
from lpt.analysis.compare.unquantized import unquantized
from lpt.analysis.distances import relative_l2
from lpt.analysis.sample_inputs import sample_inputs
from lpt.graph.types import is_code
from lpt.targets.runtime import Kernel, Runtime
from lptviz.findings.comparison import comparison, time_change
from tests import corpus
from tests.agreement.test_compare import layer_on, three_layers, words
from tests.graphs import graph, node, parameter, quantizer

CODES = np.full((16, 16, 1, 1), 50)


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(Runtime.__init__, "__defaults__", (120, 0.01))


def mixed():
    """`plain` has no quantizer, and `wide` one of too many levels."""
    return graph(
        parameter(shape=(1, 16, 64, 64)),
        *(quantizer("q", "x"), layer_on("q", "fast", CODES)),
        *(node("tanh", "Tanh", "fast"), layer_on("tanh", "plain", CODES)),
        *(quantizer("odd", "plain", levels=1000), layer_on("odd", "wide", CODES)),
    )


@pytest.fixture(scope="module")
def measured(openvino):
    return lpt.compare(lpt.Rewriter(mixed()), runtime=openvino)


def test_the_counters_are_put_down_to_the_files_nodes(measured):
    roles = {
        role: {n for k in kernels for n in k.nodes}
        for role, kernels in measured.timing.by_role.items()
    }
    assert (roles["int8"], roles["float"]) == ({"fast"}, {"plain", "wide"})
    assert "q" in roles["quantizer"]
    found = measured.as_json("net")
    assert sum(found["time"]["shares"].values()) == pytest.approx(1)
    assert all(0 < layer["share_of_time"] < 1 for layer in found["layers"])
    assert found["time"]["float_ms"] > 0


@pytest.mark.parametrize(("slow", "quick"), [("plain", "wide"), ("wide", "plain")])
def test_causes_are_ranked_by_time(measured, slow, quick):
    kernels = [Kernel("float", "", 3, (slow,)), Kernel("float", "", 1, (quick,))]
    ranked = Timing(4, 4, kernels).causes(measured.diagnosis)
    assert [(cause.layers, part) for cause, part in ranked] == [([slow], 0.75), ([quick], 0.25)]


@pytest.mark.parametrize(
    ("float_ms", "says"),
    [
        (25, "int8 is 2.5× as fast: 10 ms, against 25 ms in float."),
        (10.2, "int8 is no faster on this CPU: 10 ms, against 10.2 ms in float."),
        (5, "int8 is no faster on this CPU: 10 ms, against 5 ms in float, so 2.0× as long."),
        (None, "give --reference"),
    ],
)
def test_the_plain_word(measured, float_ms, says):
    timing = measured.timing._replace(quantized_ms=10, float_ms=float_ms)
    assert says in words(comparison(measured._replace(timing=timing)))


def test_the_change_in_time():
    said = [words([time_change(10, after)]).split(": ")[1] for after in (5, 10, 20)]
    assert said == ["2.0× as fast.", "no faster.", "slower."]


def test_a_reference_is_timed_if_it_fits(openvino):
    def against(reference):
        return lpt.compare(lpt.Rewriter(three_layers()), reference=reference, runtime=openvino)

    renamed = graph(parameter("image", (1, 16, 6, 6)), node("y", "Relu", "image"))
    assert against(renamed).timing.has_reference
    with pytest.raises(lpt.ModelError, match=r"the reference does not fit.*1×4×6×6"):
        against(graph(parameter(), node("y", "Relu", "x")))


def test_time_by_node(openvino):
    times = lpt.time_by_node(lpt.Rewriter(mixed()))
    assert {"q", "fast", "plain", "wide"} <= times.keys() <= {each.name for each in mixed()}


def test_fix_shows_the_time(openvino, lptviz, tmp_path):
    model = corpus.SAMPLES / "find-the-float-layer.json"
    status, out, _ = lptviz("fix", model, "-o", tmp_path / "fixed.json", "--time")
    assert status == 0 and " ms → " in out


@pytest.mark.parametrize(
    "name",
    [
        "accuracy/torch-eager-export.onnx",
        "accuracy/all-int8-no-faster.onnx",
        "exporters/qoperator.onnx",
        "exporters/ov-fakequantize.onnx",
        "exporters/nncf-nf4.xml",
    ],
)
def test_without_quantizers_no_codes_are_left(name):
    model = lpt.load(corpus.case(name))
    plain = lpt.Rewriter(unquantized(model)).original
    assert not [n for n in plain if "Quantize" in n.op or any(is_code(t.type) for t in n.inputs)]
    ours, theirs = (lpt.evaluate(each, sample_inputs(model)) for each in (plain, model))
    assert {k: v.shape for k, v in ours.items()} == {k: v.shape for k, v in theirs.items()}


def test_without_quantizers_the_numbers_are_nearly_the_same():
    model = graph(parameter(shape=(1, 16, 6, 6)), quantizer("q", "x"), layer_on("q", "c", CODES))
    ours, theirs = (lpt.evaluate(g, sample_inputs(model))["c"] for g in (unquantized(model), model))
    assert 0 < relative_l2(ours, theirs) < 0.02
