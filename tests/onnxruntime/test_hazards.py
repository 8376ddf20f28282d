"""Each hazard is named where the installed runtime goes wrong, and nowhere near by."""

import numpy as np
import pytest

import lpt
from lpt.targets import TARGETS
from lpt.targets.runtime import RuntimeFailure
from tests.rules.notation import const, data, noise
from tests.rules.onnx_notation import dq, onnx, pair, q, weights
from tests.rules.test_units_main import bias, blocked, conv, gemm, mat_mul, packed, to_float

UNEVEN = [0.01, 0.1, 0.003]
X = data(shape=(1, 3, 3, 3))
FOUR_BITS = {"scale": 0.5, "zero": 0, "type": "i4", "opset": 21}


def pool(**attrs):
    return pair(onnx.AveragePool(pair(X), kernel_shape=[2, 2], strides=[2, 2], opset=19, **attrs))


def reshaped(x, **attrs):
    return onnx.Abs(onnx.Reshape(x, [-1], **attrs))


def four_bits(operation):
    return pair(operation(pair(X, **FOUR_BITS)), **FOUR_BITS)


WRONG = [
    ("scales-misread", conv(None, conv.w(scale=UNEVEN, axis=1))),
    ("scales-misread", gemm(None, gemm.w(scale=UNEVEN, axis=0))),
    ("scales-misread", to_float(None, to_float.w(scale=UNEVEN, axis=0))),
    ("scales-misread", to_float(to_float.x(scale=UNEVEN, zero=None))),
    ("bias-misread", gemm(None, None, bias(0.1))),
    ("bias-misread", gemm.bare(None, None, bias(zero=20000))),
    ("bias-misread", q(conv.bare(conv.x(scale=1e-7), None, bias(1e-6)), 1e-6)),
    ("bias-wraps", conv(conv.x(scale=1e-9), None, noise(3))),
    ("weights-rounded", q(gemm.bare(None, const([[900, 0.4, 1]] + [[0, 0.4, 1]] * 2)))),
    ("sign-lost", reshaped(dq(type="i8", zero=None))),
    ("clipping-dropped", pair(onnx.Relu(X), **FOUR_BITS)),
    ("clipping-dropped", pair(onnx.Relu(X), -0.05, 0)),
    ("order-reversed", onnx.ArgMax(dq(scale=-0.1), axis=1)),
    ("order-reversed", pair(pair(X, -0.05), 0.03)),
    ("pool-miscounts", pool(ceil_mode=1, count_include_pad=1)),
    ("activations-rounded", packed(x=onnx.Pow(data(shape=(2, 40)), 4.0))),
]
FAILING = [
    ("scales-refused", conv(conv.x(scale=UNEVEN))),
    ("scales-refused", q(conv.bare(), UNEVEN)),
    ("scales-refused", conv(None, weights(2, 3, 1, 1, scale=UNEVEN))),
    ("scales-refused", to_float(to_float.x(scale=UNEVEN))),
    ("scales-refused", to_float(None, weights(2, 3, 3, scale=UNEVEN, axis=2))),
    ("scales-refused", packed(blocked(16, "i8"), dq(shape=(2, 40)))),
    ("scales-refused", q(onnx.Sigmoid(dq(scale=UNEVEN)))),
    ("stated-type", reshaped(pair(X, 0.1, 0, "i8"), opset=21)),
    ("stated-type", dq(q(X, 0.1, 0, "i8", output_dtype=3, opset=21), 0.1, 0, "i8")),
    ("no-such-kernel", four_bits(lambda x: onnx.Conv(x, conv.w()))),
    ("no-such-kernel", four_bits(lambda x: onnx.MaxPool(x, kernel_shape=[2, 2]))),
    ("no-such-kernel", pair(onnx.Clip(onnx.Abs(X), 0.0, 6.0), **FOUR_BITS)),
    ("no-such-kernel", conv(None, conv.w(type="i32"))),
    ("no-such-kernel", mat_mul(None, mat_mul.w(type="i32"))),
    ("no-such-kernel", gemm.bare(None, gemm.w(type="i32"))),
    ("no-such-kernel", pool(dilations=[1, 1])),
]
SOUND = [
    to_float(None, mat_mul.w(type="i32")),
    pair(onnx.Clip(X, 0.0, 6.0), **FOUR_BITS),
    conv(None, conv.w(scale=UNEVEN, zero=[1, 20, 40], axis=0)),
    conv(None, conv.w(scale=UNEVEN, zero=2, axis=0), bias(np.float32(0.05) * np.float32(UNEVEN))),
    conv(None, conv.w(scale=[0.01] * 3, axis=1)),
    conv(conv.x(scale=UNEVEN), None, bias()),
    conv(None, None, bias(0.1)),
    gemm(gemm.x(scale=UNEVEN)),
    gemm(None, gemm.w(scale=UNEVEN, zero=[1, 2, 3])),
    mat_mul(None, mat_mul.w(scale=UNEVEN, axis=0)),
    reshaped(pair(X, 0.1, 0, "i8"), opset=20),
    reshaped(dq(type="i8", zero=None), opset=21),
    pair(onnx.Reshape(onnx.Abs(X), [-1], opset=21), 0.1, 0, "i8"),
    four_bits(lambda x: onnx.MatMul(x, mat_mul.w())),
    pool(ceil_mode=1),
    pair(onnx.AveragePool(pair(X), kernel_shape=[3, 3], ceil_mode=1, count_include_pad=1)),
]


def diagnosis_of(path):
    return lpt.diagnose(lpt.Rewriter(lpt.load(path), "onnxruntime"))


def is_right(child, path, inputs):
    """Within a step of any codes, and 0.1% of any floats."""
    (found,) = child.run(path, [inputs], optimized=True)[0].values()
    (right,) = lpt.evaluate(lpt.load(path), inputs).values()
    allowed = 1 if right.dtype.itemsize == 1 else 1e-3 * np.abs(right).max()
    return np.abs(found.astype(float) - right).max() <= allowed


@pytest.mark.parametrize(("code", "model"), WRONG)
def test_a_wrong_result(code, model, saved, child):
    path, inputs = saved(model)
    diagnosis = diagnosis_of(path)
    assert [(each.code, each.stops_loading) for each in diagnosis.hazards] == [(code, False)]
    assert not is_right(child, path, inputs)
    assert [each.verdict for each in diagnosis.layers] == [e.verdict for e in child.layers(path)]
    assert lpt.verify(diagnosis.rewriter).passed


@pytest.mark.parametrize(("code", "model"), FAILING)
def test_a_model_that_fails(code, model, saved, child):
    path, inputs = saved(model)
    assert [(each.code, each.stops_loading) for each in diagnosis_of(path).hazards] == [
        (code, True)
    ]
    child.run(path, [inputs], optimized=False)
    with pytest.raises(RuntimeFailure):
        child.run(path, [inputs], optimized=True)


@pytest.mark.parametrize("model", SOUND)
def test_a_sound_neighbour(model, saved, child):
    path, inputs = saved(model)
    assert diagnosis_of(path).hazards == []
    assert is_right(child, path, inputs)


def test_an_operation_of_openvino_stops_it(saved, child):
    path, _ = saved(onnx.Abs(X))
    model = pytest.importorskip("onnx").load(path)
    model.graph.node[0].domain = model.opset_import.add(version=1).domain = "org.openvinotoolkit"
    path.write_bytes(model.SerializeToString())
    assert [each.code for each in diagnosis_of(path).hazards] == ["unknown-operation"]
    with pytest.raises(RuntimeFailure):
        child.layers(path)


def test_every_hazard_has_a_case():
    tested = {code for code, _ in WRONG + FAILING} | {"saturation", "unknown-operation"}
    assert tested == {*TARGETS["onnxruntime"].hazard_codes, "saturation"}
