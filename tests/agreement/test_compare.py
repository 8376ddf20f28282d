"""The comparison of a whole model."""

import json
import math
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

import lpt
from lpt.analysis.compare import LayerComparison, outputs
from lpt.analysis.distances import distances
from lpt.analysis.fixes import Edit
from lpt.analysis.sample_inputs import sample_inputs
from lpt.formats import file_of, from_dict, load, save
from lpt.targets.runtime import Runtime
from lptviz.findings.comparison import comparison
from tests import corpus
from tests.graphs import constant, graph, node, parameter, quantizer


def words(sections):
    def of(row):
        return " ".join(["".join(span.text for span in row.spans), *map(of, row.details)])

    return " ".join(of(row) for section in sections for row in section.rows)


def compare(model, target=None, *, openvino, inputs=None):
    model = model if isinstance(model, lpt.Graph) else load(model)
    return lpt.compare(lpt.Rewriter(model, target), inputs, runtime=openvino, timed=False)


def quantized(shape, bounds, *nodes):
    x = {"name": "x", "op": "Parameter", "type": "f32", "shape": shape}
    fq = {"name": "fq", "op": "FakeQuantize", "inputs": ["x", *bounds, *bounds]}
    return {"nodes": [x, fq | {"attrs": {"levels": 256}}, *nodes]}


def convolution(op="Convolution"):
    codes = {"type": "i8", "shape": [4, 4, 1, 1], "values": list(range(16))}
    return [
        {"name": "real", "op": "Convert", "inputs": [codes], "type": "f32"},
        {"name": "w", "op": "Multiply", "inputs": ["real", 0.01]},
        {"name": "layer", "op": op, "inputs": ["fq", "w"]},
    ]


def test_a_graph_file_goes_through_a_temporary_ir(openvino, tmp_path):
    path = tmp_path / "net.json"
    path.write_text(
        json.dumps(quantized([1, 4, 6, 6], [0, 2.55], *convolution())), encoding="utf-8"
    )
    result = compare(path, openvino=openvino)
    (layer,), (output,) = result.layers, result.outputs
    assert (layer.predicted.verdict, layer.actual.verdict, layer.agrees) == ("int8", "int8", True)
    assert output.name == "layer" and output.error < 1e-5
    assert list(tmp_path.iterdir()) == [path]


def test_upper_case_suffixes(openvino, tmp_path):
    save(from_dict(quantized([1, 4, 6, 6], [0, 2.55], *convolution())), tmp_path / "a.xml")
    (tmp_path / "a.bin").rename(tmp_path / "B.BIN")
    (layer,) = compare((tmp_path / "a.xml").rename(tmp_path / "B.XML"), openvino=openvino).layers
    assert layer.actual.verdict == "int8"


def test_a_fault_of_lpt_shows_in_the_outputs(openvino):
    """An AvgPool that counts padding takes it for code 0, here −50, in 5 of a corner's 9 cells."""
    window = {"kernel": [3, 3], "pads_begin": [1, 1], "pads_end": [1, 1], "exclude-pad": False}
    pool = {"name": "pool", "op": "AvgPool", "inputs": ["fq"], "attrs": window}
    model = from_dict(quantized([1, 4, 6, 6], [-50, 77.5], pool))
    (output,) = compare(model, openvino=openvino).wrong_outputs
    assert output.max_abs == pytest.approx(50 * 5 / 9, 1e-3)


def layer_on(data, name, codes):
    weights = constant(np.broadcast_to(codes, (16, 16, 1, 1)), "i8")
    return [
        node(f"{name}/real", "Convert", weights, type="f32"),
        node(f"{name}/weights", "Multiply", f"{name}/real", 1 / 16 / np.max(codes).item()),
        node(name, "Convolution", data, f"{name}/weights"),
    ]


def three_layers(largest=50, between=()):
    """Only `b` has weights up to `largest`. `between` reads `qb`, and `b` reads that."""
    codes = np.random.default_rng(0).uniform(0.7, 1, (16, 16, 1, 1))
    return graph(
        parameter(shape=(1, 16, 6, 6)),
        *(quantizer("qa", "x"), layer_on("qa", "a", np.rint(50 * codes))),
        quantizer("qb", "a", -0.3 if between else 0, 1.3),
        list(between),
        layer_on(between[-1]["name"] if between else "qb", "b", np.rint(largest * codes)),
        *(quantizer("qc", "b"), layer_on("qc", "c", np.rint(50 * codes))),
    )


def test_saturation_fails_the_check_and_is_named(openvino):
    assert compare(three_layers(), openvino=openvino).passed
    result = compare(three_layers(127), openvino=openvino)
    assert result.passed != openvino.machine().saturates
    if not result.passed:
        assert result.departure == ("b", False, ["b"])
        assert "It saturates: this CPU has no VNNI" in words(comparison(result))


def test_a_fault_between_two_layers_is_found_at_the_second(openvino):
    window = {"kernel": [3, 3], "pads_begin": [1, 1], "pads_end": [1, 1], "exclude-pad": False}
    between = [node("pool", "AvgPool", "qb", **window), quantizer("again", "pool", 0, 1.3)]
    result = compare(three_layers(between=between), openvino=openvino)
    assert not result.passed and not result.disagreements
    assert result.departure == ("b", True, [])
    text = words(comparison(result))
    assert "hazard avg-pool-padding" in text and "saturates" not in text


def test_a_kernel_that_halves_the_weights_is_no_alarm(openvino):
    codes = np.random.default_rng(0).integers(-9, 9, (8, 8, 3, 3, 3))
    model = graph(
        parameter("q", (1, 8, 4, 4, 4), "i8"),
        *(node("real", "Convert", "q", type="f32"), node("x", "Multiply", "real", 0.01)),
        node("codes", "Convert", constant(codes, "i8"), type="f32"),
        *(node("w", "Multiply", "codes", 0.01), node("conv", "Convolution", "x", "w")),
        quantizer("y", "conv", -2, 2),
    )
    result = compare(model, openvino=openvino)
    assert result.passed
    assert (result.outputs[0].error > 0.05) == result.layers[0].actual.halves_weights


def test_an_error_that_a_softmax_hides_is_seen_before_it(openvino):
    """Each channel's corners are off alike, which a Softmax over the channels takes away."""
    window = {"kernel": [3, 3], "pads_begin": [1, 1], "pads_end": [1, 1], "exclude-pad": False}
    tail = node("pool", "AvgPool", "fq", **window), node("y", "Softmax", "pool", axis=1)
    result = compare(from_dict(quantized([1, 4, 6, 6], [-5, 7.75], *tail)), openvino=openvino)
    assert [(each.name, each.at_logits) for each in result.wrong_outputs] == [("y", True)]


def test_values_on_ties_are_no_alarm(openvino):
    model = graph(parameter(), quantizer("q", "x", 0, 0.765), quantizer("r", "q", 0, 1.53))
    x = (np.arange(144, dtype=np.float32).reshape(1, 4, 6, 6) + 0.5) * np.float32(0.003)
    (output,) = compare(model, openvino=openvino, inputs={"x": x}).outputs
    assert output.is_right and 0 < output.allowed < 0.1


def test_a_large_error_gets_no_tick_though_rounding_explains_it(openvino):
    result = compare(three_layers(), openvino=openvino)
    assert "The result is right" in words(comparison(result))
    loose = result._replace(outputs=[result.outputs[0]._replace(error=0.3, allowed=0.7)])
    assert loose.passed and "too far to judge" in words(comparison(loose))


def test_a_model_that_we_cannot_evaluate_is_held_to_the_runtime_without_lpt(openvino, monkeypatch):
    def refuse(*_):
        raise lpt.ModelError("an unknown operation")

    monkeypatch.setattr(outputs, "right_and_rounded", refuse)
    window = {"kernel": [3, 3], "pads_begin": [1, 1], "pads_end": [1, 1], "exclude-pad": False}
    pool = {"name": "pool", "op": "AvgPool", "inputs": ["fq"], "attrs": window}
    assert compare(three_layers(), openvino=openvino).passed
    result = compare(from_dict(quantized([1, 4, 6, 6], [-50, 77.5], pool)), openvino=openvino)
    assert result.wrong_outputs and "since an unknown operation" in words(comparison(result))


def test_float_and_weights_only_disagree(openvino):
    (layer, *_) = compare(three_layers(), openvino=openvino).layers
    predicted = layer.predicted._replace(verdict="float")
    assert LayerComparison(predicted, layer.actual._replace(verdict="weights-only")).agrees is False


def test_an_edited_graph_is_not_taken_for_its_file(openvino, tmp_path):
    save(three_layers(), path := tmp_path / "net.xml")
    model = load(path)
    edited = Edit("qb", "levels", "65536").apply(model)
    assert (file_of(model), file_of(edited)) == (path, None)
    with openvino.file(edited) as handed:
        assert load(handed)["qb"].attrs["levels"] == 65536


@pytest.mark.parametrize(
    ("name", "verdicts"),
    [
        ("exporters/open-channels.xml", ["int8"]),
        ("formats/repeated.xml", ["int8", "float"]),
        ("exporters/nncf-nf4.xml", ["weights-only"] * 2),
    ],
)
def test_the_cases_agree_and_run(openvino, name, verdicts):
    result = compare(corpus.case(name), openvino=openvino)
    assert [each.actual.verdict for each in result.layers if each.agrees] == verdicts
    assert result.outputs and not result.error


def test_the_rounded_state_of_an_int8_lstm_is_no_alarm(openvino):
    path = corpus.case("exporters/lstm-quantized.xml")
    assert compare(path, openvino=openvino, inputs=path.with_suffix(".npz")).passed


def test_each_run_of_a_stateful_model_starts_afresh(openvino, tmp_path):
    script = """
import sys, openvino as ov, openvino.opset13 as ops
x, beam = ops.parameter([1, 4], name="x"), ops.parameter([1], ov.Type.i32, name="beam")
state = ops.read_value(ops.constant([[0.0] * 4], ov.Type.f32), "sum", ov.Type.f32, [1, 4])
y = ops.add(ops.gather(state, beam, 0), x)
ov.save_model(ov.Model([ops.result(y)], [ops.assign(y, "sum")], [x, beam]), sys.argv[1])
"""
    path = tmp_path / "net.xml"
    subprocess.run(
        [sys.executable, "-c", script, path], check=True, env=os.environ | {"CI": "true"}
    )
    inputs = sample_inputs(load(path))
    assert inputs["beam"] == 0
    for outputs_of_run in openvino.run(path, [inputs] * 2):
        np.testing.assert_array_equal(*outputs_of_run.values(), inputs["x"])


def test_the_command_fails_on_a_wrong_result(lptviz, openvino, monkeypatch):
    monkeypatch.setattr(Runtime.__init__, "__defaults__", (120, 0.01))
    status, out, _ = lptviz("compare", corpus.SAMPLES / "pad.json", "--json")
    found = json.loads(out)
    assert (status, found["version"], found["passed"]) == (1, 1, False)
    assert found["outputs"][0]["error"] > found["outputs"][0]["allowed"]
    assert found["time"]["quantized_ms"] > 0 and found["time"]["float_ms"] > 0


def test_another_target_disagrees(openvino):
    model = load(corpus.model("conv-asymmetric-weights.onnx"))
    assert compare(model, "openvino", openvino=openvino).disagreements == []
    (layer,) = compare(model, "ideal", openvino=openvino).disagreements
    assert (layer.actual.name, layer.actual.verdict, layer.note) == ("target", "float", "")


def test_a_difference_of_the_cpu_is_named(openvino):
    model = from_dict(quantized([-1, 4, 6, 6], [0, 2.55], *convolution("ConvolutionBackpropData")))
    result = compare(model, openvino=openvino)
    (layer,) = result.layers
    machine = result.machine
    assert (layer.predicted.verdict == "float") == machine.saturates
    assert layer.agrees == (("avx512" in machine.features) != machine.saturates)
    assert layer.agrees or "AVX-512" in layer.note


@pytest.mark.parametrize(("kind", "least", "most"), [("s8", 0.03, math.inf), ("u8", 0, 0.02)])
def test_squeezenet_is_off_only_with_signed_activations(openvino, tmp_path, kind, least, most):
    model = onnx.load(corpus.model(f"squeezenet-qdq-{kind}.onnx"))
    (pooled,) = (node.output[0] for node in model.graph.node if node.op_type == "GlobalAveragePool")
    model.graph.output.add(name=pooled)
    onnx.save(model, tmp_path / "net.onnx")
    image = np.random.default_rng(0).random((1, 3, 224, 224))
    result = compare(tmp_path / "net.onnx", inputs={"data_0": image}, openvino=openvino)
    found = {each.name: each for each in result.outputs}
    assert least <= found[pooled].error <= most


def test_sample_inputs_span_the_quantizer():
    (x,) = sample_inputs(from_dict(quantized([-1, 3, -1], [-20, 60]))).values()
    assert x.shape == (1, 3, 64) and x.dtype == np.float32
    assert -20 <= x.min() < -15 and 55 < x.max() <= 60


@pytest.mark.parametrize(
    ("on", "off", "expected"),
    [
        ([3, 5], [3, 4], (0.2, 1)),
        ([0, 0], [0, 0], (0, 0)),
        ([1, 0], [0, 0], (math.inf, 1)),
        ([math.nan, 2], [math.nan, 1], (1, 1)),
        ([math.nan, 1], [1, 1], (math.inf, math.inf)),
        ([1, 1], [math.inf, 1], (math.inf, math.inf)),
        ([1], [1, 1], (math.inf, math.inf)),
    ],
)
def test_difference(on, off, expected):
    assert distances(np.array(on), np.array(off)) == pytest.approx(expected)
