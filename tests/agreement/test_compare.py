"""The comparison of a whole model."""

import json
import math

import numpy as np
import onnx
import pytest

import lpt
from lpt.analysis.distances import distances
from lpt.analysis.sample_inputs import sample_inputs
from lpt.formats import from_dict, load, save
from tests import corpus


def compare(model, target=None, *, openvino, inputs=None):
    graph = model if isinstance(model, lpt.Graph) else load(model)
    return lpt.compare(lpt.Rewriter(graph, target), inputs, runtime=openvino)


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
    comparison = compare(path, openvino=openvino)
    (layer,), (output,) = comparison.layers, comparison.outputs
    assert (layer.predicted.verdict, layer.actual.verdict, layer.agrees) == ("int8", "int8", True)
    assert output.name == "layer" and output.relative_l2 < 1e-5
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
    graph = from_dict(quantized([1, 4, 6, 6], [-50, 77.5], pool))
    (output,) = compare(graph, openvino=openvino).outputs
    assert output.max_abs == pytest.approx(50 * 5 / 9, 1e-3)


def test_another_target_disagrees(openvino):
    graph = load(corpus.model("conv-asymmetric-weights.onnx"))
    assert compare(graph, "openvino", openvino=openvino).disagreements == []
    (layer,) = compare(graph, "ideal", openvino=openvino).disagreements
    assert (layer.actual.name, layer.actual.verdict, layer.note) == ("target", "float", "")


def test_a_difference_of_the_cpu_is_named(openvino):
    graph = from_dict(quantized([-1, 4, 6, 6], [0, 2.55], *convolution("ConvolutionBackpropData")))
    comparison = compare(graph, openvino=openvino)
    (layer,) = comparison.layers
    assert layer.agrees == ("avx512" in comparison.machine.features)
    assert layer.agrees or "AVX-512" in layer.note


@pytest.mark.parametrize(("kind", "least", "most"), [("s8", 0.03, math.inf), ("u8", 0, 0.02)])
def test_squeezenet_is_off_only_with_signed_activations(openvino, tmp_path, kind, least, most):
    model = onnx.load(corpus.model(f"squeezenet-qdq-{kind}.onnx"))
    (pooled,) = (node.output[0] for node in model.graph.node if node.op_type == "GlobalAveragePool")
    model.graph.output.add(name=pooled)
    onnx.save(model, tmp_path / "net.onnx")
    image = np.random.default_rng(0).random((1, 3, 224, 224))
    comparison = compare(tmp_path / "net.onnx", inputs={"data_0": image}, openvino=openvino)
    outputs = {each.name: each for each in comparison.outputs}
    assert least <= outputs[pooled].relative_l2 <= most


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
