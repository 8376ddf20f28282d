"""States, compressed weights and narrow floats."""

import numpy as np
import pytest

import lpt
from lpt.analysis.causes import diagnose
from lpt.analysis.compression import compression
from lpt.analysis.proof import verify
from lpt.analysis.why import why
from lptviz.draw import labels
from tests.analysis.fixes.graphs import codes, dequantized, quantized
from tests.graphs import constant, graph, node, parameter


def state(*initial, shape="?,2,?,4"):
    variable = {"variable_id": "cache", "variable_type": "f32", "variable_shape": shape}
    return node("past", "ReadValue", *initial, **variable)


def decoder(*initial, shape="?,2,?,4"):
    return graph(
        parameter(shape=(1, 2, 3, 4)),
        state(*initial, shape=shape),
        node("keys", "Concat", "past", "x", axis=2),
        node("keep", "Assign", "keys", variable_id="cache"),
        *quantized("QuantizeLinear", "q", "keys", zero=0),
        *dequantized("chain", "w", codes((4, 4)), 0.01, type="i8"),
        node("layer", "MatMul", "q", "w"),
        outputs={"y": "layer"},
    )


ONES = constant(np.ones((1, 2, 1, 4)), "f32")
INPUTS = {"x": np.random.default_rng(0).uniform(0, 5, (1, 2, 3, 4)).astype("f4")}


@pytest.mark.parametrize(
    ("initial", "shape", "length"), [([ONES], "?,2,?,4", 4), ([], "1,2,?,4", 3)]
)
def test_the_first_step_is_openvinos(initial, shape, length, tmp_path):
    pytest.importorskip("openvino")
    lpt.save(decoder(*initial, shape=shape), path := tmp_path / "model.xml")
    rewriter = lpt.Rewriter(lpt.load(path))
    ours = lpt.evaluate(rewriter.run(), INPUTS)["y"]
    assert ours.shape == (1, 2, length, 4) and verify(rewriter, INPUTS).passed
    assert "keep" in rewriter.graph
    with rewriter.target.runtime() as openvino:
        np.testing.assert_allclose(ours, openvino.outputs(path, INPUTS)["y"], atol=1e-4)


def test_a_state_is_no_constant():
    model = decoder(ONES)
    assert model["past"].output.constant is None and model["past"].output.shape == (-1, 2, -1, 4)


def compressed(type):
    weights = constant(np.ones((8, 8)), type), constant(np.ones((8, 8, 1, 1)), type)
    return graph(
        parameter(shape=(1, 8, 8, 8)),
        *dequantized("chain", "w", weights[0], 0.01, type=type),
        *dequantized("chain", "k", weights[1], 0.01, type=type),
        node("conv", "Convolution", "x", "k"),
        node("dense", "MatMul", "conv", "w"),
        node("plain", "MatMul", "dense", constant(np.eye(8), "f32")),
    )


@pytest.mark.parametrize(
    ("type", "kept", "expanded"),
    [("u4", ["dense"], ["conv"]), ("nf4", ["dense"], ["conv"]), ("f8e4m3", [], ["conv", "dense"])],
)
def test_which_layers_read_their_weights_compressed(type, kept, expanded):
    found = compression(diagnose(lpt.Rewriter(compressed(type))))
    assert [[layer.name for layer in each.layers] for each in found[:2]] == [kept, expanded]
    assert found.expanded.types == [type]


@pytest.mark.parametrize(
    ("type", "cpu", "is_told"),
    [("u4", "avx512-vnni", True), ("u4", "avx2", False), ("nf4", "avx512-vnni", False)],
)
def test_activations_are_quantized_at_run_time_where_the_cpu_can(
    type, cpu, is_told, lptviz, tmp_path
):
    lpt.save(compressed(type), path := tmp_path / "model.json")
    out = " ".join(lptviz("report", path, "--cpu", cpu).out.split())
    assert f"Read as {type}: 1 layer" in out and ("at run time" in out) == is_told


@pytest.mark.parametrize(
    ("reader", "verdict"),
    [(("Gather", "w", "ids", 0), "weights-only"), (("ShapeOf", "w"), "float")],
)
def test_tied_weights_stay_compressed_only_for_some_readers(reader, verdict, tmp_path):
    pytest.importorskip("openvino")
    model = graph(
        parameter(shape=(-1, 8)),
        parameter("ids", (2,), "i64"),
        *dequantized("chain", "w", codes((8, 8), "u8", 0, 255), 0.01, 3),
        node("head", "MatMul", "x", "w", transpose_b=True),
        node("other", *reader),
    )
    (layer,) = lpt.compare(lpt.Rewriter(model), timed=False).layers
    assert layer.predicted.verdict == layer.actual.verdict == verdict


@pytest.mark.parametrize("type", ["nf4", "f4e2m1", "f8e4m3"])
def test_narrow_floats_are_drawn_as_quantized_weights(type):
    model = compressed(type)
    assert f"{type} 8×8" in labels.in_place_text(model, model["dense"].inputs[1])


def test_weights_from_a_codebook_are_quantized():
    model = graph(
        parameter(shape=(1, 8)),
        node("book", "Convert", constant(np.arange(16), "f8e4m3"), type="f32"),
        node("places", "Convert", codes((8, 8), "u4", 0, 16), type="i32"),
        node("w", "Gather", "book", "places", 0),
        node("layer", "MatMul", "x", "w"),
    )
    found = diagnose(lpt.Rewriter(model))
    assert (found.causes[0].code, compression(found).expanded.types) == ("small-floats", ["f8e4m3"])


def test_fake_convert_is_drawn_as_a_formula():
    model = graph(parameter(), node("q", "FakeConvert", "x", 50, 2, destination_type="f8e5m2"))
    assert labels.detail(model["q"]) == "x · 50 − 2 as f8e5m2"


def test_why_lists_every_failed_check_of_a_kernel():
    model = graph(
        parameter(shape=(-1, 4, 6, 6)),
        *quantized("FakeQuantize", "in", "x", zero=0),
        *dequantized("chain", "w", codes((4, 4, 1, 1)), 0.01, type="i8"),
        node("layer", "ConvolutionBackpropData", "in", "w", strides=[2, 2]),
    )
    found = why(lpt.Rewriter(model, cpu="avx2"), "layer")
    assert found.cause.code == "deconvolution-stride"
    assert [each.condition.code for each in found.kernel_failures] == ["needs-avx512"]
