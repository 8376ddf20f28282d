"""For each cause: where it is blamed, and that its fix gives int8 in the installed runtime."""

import numpy as np
import pytest

import lpt
from lpt.analysis.extraction import extract
from tests.rules.notation import const, data, noise
from tests.rules.onnx_notation import dq, onnx, pair, q, weights
from tests.rules.test_units_main import bias, conv, gemm

X, ROWS = data(shape=(1, 3, 3, 3)), data(shape=(3, 3))
SIGNED = pair(X, 0.05, 3, "i8", name="fork")
CHANNELS = [0.04, 0.05, 0.06]
FULL = dq(const(np.full((3, 3, 1, 1), 127), "i8"), 0.002, 0, "i8")


def norm(x):
    gain = [1.5, -0.5, 1.0]
    return onnx.BatchNormalization(x, gain, noise(3), noise(3), [1.0] * 3, name="norm")


def mat_mul(x=None, w=None):
    return onnx.MatMul(x or pair(ROWS), w or gemm.w(), name="op")


def fed_to_two():
    result = pair(conv.bare(), 0.05, 0, "i8", name="fork")
    return [onnx.Abs(result), onnx.Tanh(result)]


def tapped():
    layer = conv.bare()
    return [q(layer), onnx.Tanh(layer, name="tap")]


EXACT = [
    ("shared-signed", "fork", [conv(SIGNED), onnx.Abs(SIGNED)]),
    ("shared-signed", "fork", [conv(SIGNED, FULL), onnx.Abs(SIGNED)]),
    ("shared-signed", "fork", fed_to_two()),
    ("signed-input", "op", conv(conv.x(type="i8", zero=0))),
    ("clipping-needed", "op", q(onnx.Relu(conv.bare()))),
    ("no-rule", "flat", mat_mul(onnx.Flatten(pair(X), axis=3, name="flat"))),
    ("no-rule", "pad", conv(onnx.Pad(pair(X), [0, 0, 1, 1] * 2, mode="edge", name="pad"))),
    ("no-rule", "fold", mat_mul(None, onnx.Reshape(weights(9), [3, 3], name="fold"))),
    ("no-zero-point", "op", gemm(None, gemm.w(zero=None))),
    ("no-zero-point", "t", mat_mul(None, onnx.Transpose(gemm.w(zero=None), name="t"))),
    ("scaled-gemm", "op", gemm.bare(None, None, bias(), alpha=0.5, beta=2.0)),
    ("bias-scale", "op", conv(None, None, bias(0.005))),
    ("bias-type", "op", conv(None, None, bias(0.005, type="i8"))),
]
NEAR = [
    ("no-output-quantizer", "op", conv.bare()),
    ("shared-result", "op", tapped()),
    ("clipping-follows", "op", onnx.Abs(onnx.Relu(mat_mul()))),
    ("unfolded", "norm", pair(norm(conv.bare()))),
    ("float-bias", "op", onnx.Add(mat_mul(), noise(3))),
    ("float-weights", "op", mat_mul(None, noise(3, 3))),
    ("no-quantizer", "tanh", conv(onnx.Tanh(X, name="tanh"))),
    ("not-8-bit", "op", mat_mul(pair(ROWS, 1e-4, 2**15, "u16", opset=21), pair(ROWS))),
    ("scale-varies", "op", gemm.bare(pair(ROWS, CHANNELS))),
    ("output-scale-varies", "op", pair(mat_mul(), [0.01, 0.011, 0.012])),
]


def run(path):
    return lpt.Rewriter(lpt.load(path), "onnxruntime")


@pytest.mark.parametrize(
    ("code", "node", "model", "allowed"),
    [(*case, 1e-4) for case in EXACT] + [(*case, 0.05) for case in NEAR],
)
def test_a_cause_and_its_fix(code, node, model, allowed, saved, child):
    path, inputs = saved(model)
    (cause,) = lpt.diagnose(run(path)).causes
    assert (cause.code, cause.nodes[-1], cause.layers) == (code, node, ["op"])
    assert cause.fixes
    assert [each.verdict for each in child.layers(path)] != ["int8"]

    outcome = lpt.fix(run(path), inputs)
    lpt.save(outcome.graph, fixed := path.with_name("fixed.onnx"))
    assert [each.verdict for each in child.layers(fixed)] == ["int8"]
    assert lpt.diagnose(lpt.Rewriter(outcome.graph, "onnxruntime", cpu="avx2")).hazards == []
    right, found = lpt.evaluate(lpt.load(path), inputs), child.run(fixed, [inputs], True)[0]
    for name, values in right.items():
        error = np.linalg.norm(found[name] - values.astype(float))
        assert error <= allowed * np.linalg.norm(values) + (values.dtype.itemsize == 1)


@pytest.mark.parametrize(("code", "node", "model"), EXACT[2:7] + NEAR[1:5])
def test_an_extract_keeps_the_cause(code, node, model, saved):
    part = extract(run(saved(model)[0]), "op")
    assert [each.code for each in lpt.diagnose(lpt.Rewriter(part)).causes] == [code]


def test_the_chain_leads_down_to_the_readers(saved):
    chain = lpt.why(run(saved(fed_to_two())[0]), "op").chain
    assert [link.node for link in chain] == ["op", "fork", "onnx.abs", "onnx.tanh"]
    assert "its result stays i8" in chain[0].text


def test_a_merged_layer_has_the_verdict_of_its_twin(saved, child):
    path, _ = saved(onnx.Add(*(onnx.MatMul(ROWS, ROWS, name=name) for name in ("op", "twin"))))
    diagnosis = lpt.diagnose(run(path))
    assert "twin" not in diagnosis.rewriter.in_order.tip
    assert [each.verdict for each in diagnosis.layers] == ["float", "float"]
    assert [each.verdict for each in child.layers(path)] == ["float", "float"]


def test_a_transposed_convolution_has_no_kernel(saved):
    (cause,) = lpt.diagnose(run(saved(q(onnx.ConvTranspose(dq(), conv.w())))[0])).causes
    assert (cause.code, cause.kind) == ("no-int8-kernel", "no-kernel")
