"""Corners of ONNX's operations: lptviz and the IR that it saves agree with ONNX Runtime."""

import itertools

import numpy as np
import onnx
import pytest

import lpt
from lpt.formats import expanded
from tests.formats.onnx.models import build

RNG = np.random.default_rng(0)
IMAGE = RNG.normal(size=(1, 1, 2, 7)).astype("f4")
BRANCH = """<domain: "local", opset_import: ["": 19]> F <k> (a) => (b) {
    c = Constant<value = bool {1}>()
    b = If(c) <then_branch = t () => (float[] t) { t = LeakyRelu<alpha: float = @k>(a) },
               else_branch = e () => (float[] e) { e = Neg(a) }> }"""


def case(body, x=IMAGE, opset=19, **options):
    return pytest.param(body, x, opset, options, id=body)


POOLS = [
    case(f"y = {op} kernel_shape=[{k},{k}], strides=[2,2], ceil_mode=1, {pads}>(x)")
    for op in ("MaxPool<", "AveragePool<", "AveragePool<count_include_pad=1,")
    for k, pads in [(2, 'auto_pad="VALID"'), (3, 'auto_pad="VALID"'), (4, "pads=[1,0,0,0]")]
]
TRANSPOSED = [
    case(
        f'y = ConvTranspose<strides=[3,3], auto_pad="{pad}", output_padding=[{more},0]>(x, w)',
        w=RNG.normal(size=(1, 1, 1, 2)),
    )
    for pad, more in itertools.product(("SAME_UPPER", "SAME_LOWER"), (0, 1))
]
RESIZES = [
    case(f'y = Resize<mode="{mode}">(x, "", s)', s=[1, 1, 2, 1.14])
    for mode in ("nearest", "linear", "cubic")
]
OTHERS = [
    case('y = Resize<mode="linear">(x, "", s)', s=[1, 1, 1.15, 1.1]),
    case('y = Upsample<mode="linear">(x, s)', opset=9, s=[1, 1, 2, 1.14]),
    case('y = Resize<axes=[-1,-2]>(x, "", s)', s=[2.0, 3.0]),
    case("y = Slice(x, a, b, c, d)", a=[-100], b=[-200], c=[3], d=[-1]),
    case("y = ReduceMean<axes=[1]>(x)", np.int32([[1, 2], [3, 4], [-1, -2]]), 13),
    case("y = ReduceL2<axes=[1]>(x)", np.int64([[2, 2], [3, 4], [-1, -1]]), 13),
    case("y = local.F<k=0.3>(x)", functions=BRANCH),
]


@pytest.mark.parametrize(("body", "x", "opset", "options"), POOLS + TRANSPOSED + RESIZES + OTHERS)
def test_the_numbers_are_those_of_onnx_runtime(body, x, opset, options, tmp_path):
    onnxruntime, openvino = map(pytest.importorskip, ("onnxruntime", "openvino"))
    kind = "float" if x.dtype == "f4" else x.dtype.name
    model = build(f"{kind}{list(x.shape)} x", body, opset=opset, **options)
    onnx.save(model, tmp_path / "model.onnx")
    (expected,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    graph = lpt.load(tmp_path / "model.onnx")
    lpt.save(graph, tmp_path / "model.xml")
    exact = {"INFERENCE_PRECISION_HINT": "f32"}
    saved = openvino.compile_model(tmp_path / "model.xml", "CPU", exact)(x)[0]
    assert graph.outputs["y"].shape == expected.shape
    for found in saved, *(lpt.evaluate(each, {"x": x})["y"] for each in (graph, expanded(graph))):
        np.testing.assert_allclose(found, expected, atol=1e-5, strict=True)


def test_a_quantized_softmax_runs_over_the_last_axis_in_every_opset(load):
    body = "y = com.microsoft.QLinearSoftmax<opset=11>(x, s, z, t, z)"
    graph = load(build("uint8[1,2,2] x", body, opset=11, s=0.1, z=np.uint8(0), t=0.01))
    assert lpt.evaluate(graph, {"x": [[[0, 0], [99, 99]]]})["y"].tolist() == [[[50, 50], [50, 50]]]


@pytest.mark.parametrize("by_way_of", [None, "model.json"])
def test_metadata_reaches_the_rt_info_of_a_saved_ir(load, tmp_path, by_way_of):
    openvino = pytest.importorskip("openvino")
    model, metadata = build("float[1] x", "y = Relu(x)"), {"names": "{0: 'cat'}", "a <b": "32"}
    onnx.helper.set_model_props(model, metadata)
    graph = load(model)
    if by_way_of:
        lpt.save(graph, tmp_path / by_way_of)
        graph = lpt.load(tmp_path / by_way_of)
    lpt.save(graph, tmp_path / "model.xml")
    saved = openvino.Core().read_model(tmp_path / "model.xml")
    assert {key: saved.get_rt_info(["framework", key]).astype(str) for key in metadata} == metadata


def test_an_old_opset_is_named_where_it_does_not_read(load):
    with pytest.raises(lpt.ModelError, match="has opset 4, and lptviz needs 7 or later"):
        load(build("float[2] x", "y = Reshape<shape=[1,2]>(x)", opset=4))
    graph = load(build("float[2,2] x", "y = Add<broadcast=1, axis=0>(x, w)", opset=6, w=[1.0, 2.0]))
    assert "has opset 6" in graph["y"].opaque.body["reason"]


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("m.onnx.data", "open m.onnx"),
        ("m.ort", "the .onnx file"),
        ("m.pt", "torch.onnx.export"),
        ("m.tflite", "ovc"),
        ("", "such as .*m.onnx$"),
    ],
)
def test_other_files_get_a_hint(name, hint, tmp_path):
    (tmp_path / (name or "m.onnx")).write_bytes(b"data")
    with pytest.raises(lpt.ModelError, match=hint):
        lpt.load(tmp_path / name)
