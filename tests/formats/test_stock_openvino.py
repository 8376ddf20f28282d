"""What lptviz saves as IR, OpenVINO runs with the same numbers."""

import numpy as np
import pytest

from lpt import Rewriter
from lpt.formats import load, save
from lpt.ops import evaluate
from lpt.targets.openvino.installed import OpenVINO
from lpt.targets.runtime import RuntimeFailure
from tests import corpus
from tests.formats.graphs import node, parameter, random_inputs
from tests.graphs import constant, graph

WINDOW = {"kernel": [3, 3], "pads_begin": [1, 1], "pads_end": [1, 1], "strides": [2, 2]}
CHANNELS = constant([0.5, -2, 3], "f32", (1, 3, 1, 1))
PADS = ([0, 0, 1, 0], [0, 0, 0, 2])


def operations(kind):
    """Each as its operation, its other inputs and its attributes."""
    weights = constant(np.arange(-6, 6) * 9, "i8", (4, 3, 1, 1))
    return [
        ("MaxPool", [], WINDOW),
        ("MaxPool", [], {"kernel": [2, 2], "dilations": [2, 2]}),
        ("AvgPool", [], {**WINDOW, "exclude-pad": False}),
        ("AvgPool", [], {"kernel": [2, 2]}),
        ("Relu", [], {}),
        ("Clamp", [], {"min": 2.5, "max": 99.5}),
        ("Clamp", [], {"min": "-inf", "max": 7}),
        ("PRelu", [[0.25, 0.5, 2]], {}),
        ("Pad", [*PADS, 7], {}),
        ("Pad", [*PADS, constant(7, kind)], {}),
        ("Pad", PADS, {"pad_mode": "reflect"}),
        ("Add", [CHANNELS], {}),
        ("Subtract", [constant(-3, "i8")], {}),
        ("Multiply", [constant(1, kind)], {}),
        ("Maximum", [constant(3, kind)], {}),
        ("Greater", [0.5], {}),
        ("Concat", ["x"], {"axis": 1}),
        ("Concat", [constant(1, "f32", (1, 1, 4, 4))], {"axis": 1}),
        ("Reshape", [[0, -1]], {"special_zero": True}),
        ("Transpose", [[0, 2, 3, 1]], {}),
        ("Gather", [[2, 0], 1], {}),
        ("Split", [2], {"num_splits": 2}),
        ("SpaceToDepth", [], {"block_size": 2}),
        ("ShuffleChannels", [], {"axis": 2, "group": 2}),
        ("StridedSlice", [[0, 1], [1, 3]], {"begin_mask": [1, 0], "end_mask": [1, 0]}),
        ("Interpolate", [[8, 8], [2, 3]], {"mode": "nearest"}),
        ("Interpolate", [[8, 8], [2, 3]], {"mode": "linear_onnx"}),
        ("ReduceMax", [[2, 3]], {}),
        ("ReduceMin", [[1]], {"keep_dims": True}),
        ("ReduceMean", [[2, 3]], {}),
        ("MVN", [[2, 3]], {}),
        ("Softmax", [], {"axis": -1}),
        ("Convolution", [weights], {}),
        ("ConvolutionBackpropData", [{**weights, "shape": [3, 4, 1, 1]}], {}),
        ("GroupConvolution", [{**weights, "shape": [3, 1, 1, 2, 2]}], {}),
        ("MatMul", [{**weights, "shape": [3, 4]}], {"transpose_b": True}),
        ("FakeQuantize", [-4.1, 8.3, -128, 127], {"levels": 256}),
        ("ScaleShiftIE", [CHANNELS, CHANNELS], {}),
        ("PowerIE", [], {"scale": 0.5, "shift": 1, "power": 2}),
    ]


@pytest.fixture(scope="module")
def openvino():
    with OpenVINO() as runtime:
        try:
            runtime.machine()
        except RuntimeFailure as error:
            pytest.skip(str(error))
        yield runtime


def assert_same_numbers(openvino, model, folder, tolerance=1e-4):
    save(model, folder / "saved.xml")
    inputs = random_inputs(model)
    expected = evaluate(model, inputs)
    reread = evaluate(load(folder / "saved.xml"), inputs)
    for found in reread, openvino.outputs(folder / "saved.xml", inputs, optimized=False):
        wrong = [
            name
            for name, array in expected.items()
            if array.shape != found[name].shape
            or array.dtype != found[name].dtype
            or not np.allclose(found[name], array, tolerance, tolerance)
        ]
        assert not wrong


@pytest.mark.parametrize("kind", ["u8", "i8", "i32", "f32"])
@pytest.mark.parametrize("override", [None, "f32", "i32"])
def test_mixed_types_and_overrides(openvino, tmp_path, kind, override):
    nodes = [
        node(f"{op}{index}", op, "x", *inputs, attrs=attrs, type=override)
        for index, (op, inputs, attrs) in enumerate(operations(kind))
    ]
    assert_same_numbers(openvino, graph(parameter(type=kind), *nodes), tmp_path)


@pytest.mark.parametrize("kind", ["u8", "i8", "u16", "i16"])
def test_an_override_rounds_to_even_and_saturates(openvino, tmp_path, kind):
    ties = [0.5, 1.5, 2.5, -0.5, -1.5, 1e6, -1e6, 2.7]
    model = graph(
        parameter(shape=[8]),
        node("zero", "Multiply", "x", 0),
        node("y", "Add", "zero", ties, type=kind),
    )
    assert_same_numbers(openvino, model, tmp_path)


@pytest.mark.parametrize("kind", ["u8", "i8", "u4", "i4"])
@pytest.mark.parametrize("length", [6, -1])
def test_linear_quantizers(openvino, tmp_path, kind, length):
    blocked = np.linspace(0.05, 0.4, 6).reshape(2, 3)
    forms = {
        "single": (0.11, 3, {}),
        "negative": (-0.11, 3, {}),
        "mixed signs": ([0.11, -0.07], [3, 5], {"axis": 0}),
        "blocked": (blocked, np.arange(6).reshape(2, 3), {"axis": 1, "block_size": 2}),
        "ragged": (blocked[:, :2], [[1, 2], [3, 4]], {"axis": -1, "block_size": 4}),
    }
    nodes = [parameter(shape=[2, 6]), parameter("n", "i64", [1])]
    data = "x"
    if length < 0:
        nodes += [
            node("zero", "Multiply", "n", constant(0, "i64")),
            node("stop", "Add", "zero", constant(6, "i64")),
            node(data := "cut", "Slice", "x", [0], "stop", [1], [1]),
        ]
    for name, (scale, zero, attrs) in forms.items():
        parameters = constant(scale, "f32"), constant(zero, kind)
        nodes.append(node(f"{name}/q", "QuantizeLinear", data, *parameters, attrs=attrs))
        nodes.append(node(f"{name}/dq", "DequantizeLinear", f"{name}/q", *parameters, attrs=attrs))
        nodes.append(node(name, "Negative", f"{name}/dq"))
    assert_same_numbers(openvino, graph(*nodes, outputs=list(forms)), tmp_path)


def test_dynamic_quantization(openvino, tmp_path):
    scale, zero = ({"node": "q", "port": port} for port in (1, 2))
    model = graph(
        parameter(),
        node("q", "DynamicQuantizeLinear", "x"),
        node("y", "DequantizeLinear", "q", scale, zero),
        node("again", "QuantizeLinear", "x", scale, zero),
        outputs={"q": "q", "scale": scale, "zero": zero, "y": "y", "again": "again"},
    )
    assert_same_numbers(openvino, model, tmp_path)


def test_outputs_keep_their_names_whatever_they_are(openvino, tmp_path):
    outputs = {"b": "relu", "a,1": "relu", "input": "x", "fixed": [1.5, 2]}
    model = graph(parameter(), node("relu", "Relu", "x", meta={"a": 1}), outputs=outputs, title="T")
    assert_same_numbers(openvino, model, tmp_path)


@pytest.mark.parametrize("name", ["landmarks-regression-retail-0009.xml", "dup_qdq.onnx"])
def test_a_run_can_be_saved_at_any_step(openvino, tmp_path, name):
    rewriter = Rewriter(load(corpus.model(name)))
    rewriter.run()
    for step in rewriter.cursor, rewriter.cursor // 2, 0:
        rewriter.seek(step)
        assert_same_numbers(openvino, rewriter.graph, tmp_path, tolerance=0.02)


@pytest.mark.parametrize("name", ["open-closed-eye-0001.xml", "face-detection-retail-0004.xml"])
def test_a_published_ir_is_the_same_model_after_json(openvino, tmp_path, name):
    original = corpus.model(name)
    save(load(original), tmp_path / "between.json")
    save(model := load(tmp_path / "between.json"), saved := tmp_path / "saved.xml")
    inputs = random_inputs(model)
    before, after = (openvino.outputs(path, inputs, optimized=True) for path in (original, saved))
    np.testing.assert_equal(after, before)
    assert openvino.layers(saved) == openvino.layers(original)


@pytest.mark.parametrize(
    "name", ["healthy-conv", "conv-maxpool-negative-scale", "matmul-asymmetric-weights"]
)
def test_onnx_saved_as_ir_gets_the_same_verdicts(openvino, tmp_path, name):
    original = corpus.model(f"{name}.onnx")
    save(load(original), saved := tmp_path / "saved.xml")
    before, after = ({x.name: x.verdict for x in openvino.layers(p)} for p in (original, saved))
    assert after == before
