"""Asking OpenVINO: the real one, and stand-ins that fail in each way."""

import os
import platform
import sys

import numpy as np
import onnx
import pytest

from lpt.analysis.verdicts import find_layers
from lpt.formats import load
from lpt.targets.openvino.installed import OpenVINO
from lpt.targets.runtime import RuntimeFailure
from tests import corpus

TWO_LAYERS = """
<ir_version: 10, opset_import: ["": 21]>
net (float[1,2,4,4] x) => (float[1,2,4,2] y)
<float s = {0.1}, uint8 z = {0}, int8[2,2,1,1] k = {1,2,3,4}, float[2] b = {1,1},
 int8[4,2] m = {1,2,3,4,5,6,7,8}> {
    q = QuantizeLinear(x, s, z)
    d = DequantizeLinear(q, s, z)
    kd = DequantizeLinear(k, s)
    c = Conv(d, kd, b)
    t = Tanh(c)
    md = DequantizeLinear(m, s)
    y = MatMul(t, md)
}
"""


def two_layers(folder, conv="conv", product="product"):
    model = onnx.parser.parse_model(TWO_LAYERS)
    model.graph.node[3].name, model.graph.node[6].name = conv, product
    onnx.save(model, folder / "né t.onnx")
    return folder / "né t.onnx"


def failure(question, *arguments, **options):
    with pytest.raises(RuntimeFailure) as caught:
        question(*arguments, **options)
    assert "\n" not in str(caught.value)
    return caught.value


@pytest.mark.parametrize("given", [("a,b/WithoutBiases", "<1>"), ("", ""), ("twin", "twin")])
def test_layers_keep_the_names_of_the_file(openvino, tmp_path, given):
    path = two_layers(tmp_path, *given)
    names = [layer.name for layer in find_layers(load(path))]
    assert len(set(names)) == 2 and names[0] == (given[0] or names[0])
    conv, product = openvino.layers(path)
    assert conv[:4] == (names[0], "Convolution", "int8", ("u8", "i8"))
    assert product[:4] == (names[1], "MatMul", "weights-only", ("f32", "i8"))


@pytest.mark.parametrize(
    ("name", "verdicts"),
    [
        ("conv-tanh-between.onnx", ["int8", "float", "int8"]),
        ("matmul-scales-on-inner-axis.onnx", ["int8", "weights-only", "int8"]),
        ("open-closed-eye-0001.xml", ["float"] * 4),
        ("layout_transform_fix_transpose_without_dq.qdq.onnx", ["weights-only"]),
    ],
)
def test_verdicts_of_real_models(openvino, name, verdicts):
    assert [layer.verdict for layer in openvino.layers(corpus.model(name))] == verdicts


@pytest.mark.parametrize("optimized", [True, False])
def test_outputs(openvino, tmp_path, optimized):
    x = np.full((1, 2, 4, 4), 0.5, np.float32)
    y = openvino.outputs(two_layers(tmp_path), {"x": x}, optimized=optimized)["y"]
    np.testing.assert_allclose(y[0, :, 0], np.outer(np.tanh([1.15, 1.35]), [1.6, 2]), 1e-4)


def test_failures_are_told_apart_and_survived(openvino, tmp_path):
    (tmp_path / "bad.xml").write_text("<net", encoding="utf-8")
    model = two_layers(tmp_path)
    assert failure(openvino.layers, tmp_path / "bad.xml").kind == "read"
    assert failure(openvino.outputs, model, {"x": np.zeros(3)}, optimized=True).kind == "run"
    assert len(openvino.layers(model)) == 2
    assert failure(openvino.layers, corpus.model("crashes-openvino.onnx")).kind == "crash"
    assert len(openvino.layers(model)) == 2


def test_runtime(openvino):
    machine = openvino.machine()
    assert machine.version[:4].isdigit() and machine.cpu


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs x86")
def test_the_users_instruction_set_is_kept(openvino, monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    with OpenVINO() as capped:
        machine = capped.machine()
        assert capped._ask(os.getenv, "ONEDNN_MAX_CPU_ISA") == "AVX2"
    assert machine.saturates and not machine.features


@pytest.mark.parametrize(
    ("source", "timeout", "kind", "words"),
    [
        ("raise ImportError('none')", 60, "missing", "pip install openvino"),
        ("import os; os._exit(3)", 60, "crash", "exit status 3"),
        ("import time; time.sleep(60)", 0.5, "timeout", "0.5 s"),
        ("import os; print('noise'); raise ImportError(os.environ['CI'])", 60, "missing", "(true)"),
    ],
)
def test_stand_ins(tmp_path, monkeypatch, source, timeout, kind, words):
    (tmp_path / "openvino.py").write_text(source, encoding="utf-8")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setenv("CI", "false")
    with OpenVINO(timeout) as openvino:
        error = failure(openvino.machine)
    assert error.kind == kind and words in str(error)
