"""A node that OpenVINO cannot take gets a hazard, and a near twin that it takes gets none."""

import ml_dtypes
import numpy as np
import onnx
import pytest

import lpt
from lpt.analysis.causes import diagnose
from lpt.targets.openvino.faults.files import KNOWN, LACKING, is_known
from lpt.targets.runtime import RuntimeFailure
from tests.formats.onnx.models import build, random_inputs

CODES, FLOATS = "uint8[1,4,6,6] x", "float[1,4,6,6] x"
ONE = {"s": 0.1, "z": np.uint8(3), "t": 0.01, "o": np.int8(0)}


def convolution(outputs=8, **changes):
    weights = np.random.default_rng(0).integers(-20, 20, (outputs, 4, 1, 1)).astype("i1")
    return build(CODES, "y = QLinearConv(x, s, z, w, t, o, s, z)", w=weights, **ONE | changes)


def product(**changes):
    body = "y = QLinearMatMul(x, s, z, w, t, o, s, z)"
    return build(CODES, body, w=np.ones((6, 8), "i1"), **ONE | changes)


def listed(count):
    return {"t": np.linspace(0.002, 0.02, count), "o": np.zeros(count, "i1")}


def blocks(size, declared=CODES):
    body = f"y = DequantizeLinear<block_size={size}>(x, s)"
    return build(declared, body, s=np.ones((1, 2, 6, 6)))


def padded(mode):
    return build(FLOATS, f'y = Pad<mode="{mode}">(x, p)', p=[0, 0, 1, 1] * 2)


def branch(op):
    arm = f"g () => (float[] r) {{ r = {op}(x) }}"
    return build(f"{FLOATS}, bool c", f"y = If<then_branch={arm}, else_branch={arm}>(c)")


def contributed(call, **changes):
    return build(CODES, f"y = com.microsoft.QLinear{call}", **ONE | changes)


def pointwise(before=None, after=None, stride=1):
    weights = np.random.default_rng(0).integers(-50, 50, (8, 4, 1, 1)).astype("i1")
    first, last = (f"Transpose<perm={list(p)}>" if p else "Tanh" for p in (before, after))
    body = f"a = {first}(x) v = DequantizeLinear(w, s) c = Conv<strides=[{stride},{stride}]>(a, v)"
    shape = "[1,6,6,4]" if before == FIRST else "[1,4,6,6]"
    return build(f"float{shape} x", f"{body} y = {last}(c)", w=weights, s=0.1)


def excited(ending, bias="", rows=1):
    body = f"a = Reshape(x, to) v = DequantizeLinear(w, s) c = Conv(a, v{bias}) y = {ending}"
    weights = {"w": np.ones((8, 4, 1, 1), "i1"), "s": 0.1, "b": 100.0 * np.arange(8)}
    return build(f"float[{rows},4] x", body, to=[-1, 4, 1, 1], **weights)


def narrow(zero_point, length=8):
    pair = "q = QuantizeLinear(x, s, z) a = DequantizeLinear(q, s, z)"
    body = f"{pair} v = DequantizeLinear(w, t) y = MatMul(a, v)"
    weights = np.full((length, 4), 20, "i1")
    return build(f"float[2,{length}] x", body, s=0.2, z=zero_point, t=1.0, w=weights)


def codes(*shape):
    return 2 * np.random.default_rng(0).integers(-30, 30, shape).astype("i1")


def compressed(shape, axis, rows=1, to=None):
    """A MatMul whose weights have a scale for each place along `axis`."""
    ending = "u = Reshape(v, to) y = MatMul(x, u)" if to else "y = MatMul(x, v)"
    body, scales = f"v = DequantizeLinear<axis={axis}>(w, s)", np.linspace(1, 5, shape[axis])
    return build(f"float[{rows},8] x", f"{body} {ending}", w=codes(*shape), s=scales, to=to or 0)


def tied(outputs, between="Identity", weights="v = DequantizeLinear(w, s)"):
    body = f"{weights} a = MatMul(x, v) b = {between}(a) y = Gemm<transB=1>(b, v)"
    return build("float[1,8] x", body, w=codes(8, outputs), s=1.0)


def resized(*scales, mode="linear"):
    body = f'a = Mul(x, k) y = Resize<mode="{mode}">(a, , s)'
    return build(FLOATS, body, k=100.0, s=[1.0, 1, *scales])


def strided(pads, before="Relu"):
    body = f"a = {before}(x) y = Conv<strides=[2,2], pads={pads}>(a, w)"
    return build(FLOATS, body, w=np.ones((8, 4, 1, 1)))


def weight_pair(zero_point, kernel=1):
    pair = "r = QuantizeLinear(w, s, z) v = DequantizeLinear(r, s, z)"
    body = f"q = QuantizeLinear(x, s) a = DequantizeLinear(q, s) {pair} y = Conv(a, v)"
    return build(FLOATS, body, s=0.1, z=zero_point, w=np.full((8, 4, kernel, kernel), 0.3))


def scaled(factors, shape="[N,4,6,6]", then="Identity(a)"):
    pair = "q = QuantizeLinear(b, s, z) y = DequantizeLinear(q, s, z)"
    factors = 50 * np.reshape(factors, (4, 1, 1))
    body = f"a = Mul(x, f) b = {then} {pair}"
    return build(f"float{shape} x", body, f=factors, s=1.0, z=np.uint8(128))


def masked(factor, scale, zero_point, is_quantized=True):
    """As ONNX Runtime's quantizer leaves a transformer's mask. Half of the tokens are padding."""
    pair = "p = QuantizeLinear(b, t) c = DequantizeLinear(p, t) d = Mul(c, k)"
    body = "m = Greater(x, nought) a = Cast<to=1>(m) b = Sub(one, a) "
    body += pair if is_quantized else "d = Mul(b, k)"
    body += " q = QuantizeLinear(d, s, z) y = DequantizeLinear(q, s, z)"
    constants = {"nought": 0.0, "one": 1.0, "t": 1 / 255, "z": np.uint8(zero_point)}
    return build("float[N,1,1,16] x", body, k=factor, s=scale, **constants)


def filled(scale):
    body = "m = Greater(x, nought) a = Where(m, x, k) q = QuantizeLinear(a, s, z)"
    constants = {"nought": 0.0, "k": -255 * scale, "s": scale, "z": np.uint8(255)}
    return build("float[N,16] x", f"{body} y = DequantizeLinear(q, s, z)", **constants)


def chained(between):
    body = "a = Transpose<perm=[0,3,1,2]>(x) v = DequantizeLinear(w, s) b = Conv(a, v)"
    return build("float[1,6,6,4] x", f"{body} c = {between}(b) y = Conv(c, v)", **SQUARE)


SQUARE = {"w": codes(4, 4, 1, 1), "s": 0.1}
FNUZ, SIGNS = ml_dtypes.float8_e5m2fnuz, [-1.0, 1, -2, 2]
LEAST = float(np.finfo("f4").min)
PAIR = "q = QuantizeLinear(x, s) y = DequantizeLinear(q, s)"
FIRST, LAST, SWAP = (0, 3, 1, 2), (0, 2, 3, 1), (0, 1, 3, 2)
LEAKY = "LeakyRelu<alpha=0.5>(x, s, z, s, z)"
POOL = "p = com.microsoft.QLinearGlobalAveragePool(x, s, z, s, z) "
FILES = {
    "a contributed operation": ("unknown-operation", build(CODES, POOL, "p", **ONE)),
    "one that reaches no output": (None, build(CODES, POOL + "y = Identity(x)", **ONE)),
    "one that it has": (None, build(FLOATS, "y = com.microsoft.QuickGelu(x)")),
    "a user's operation": ("unknown-operation", build(FLOATS, "y = local.Mine(x)")),
    "a standard operation": ("unknown-operation", build(FLOATS, "y = Det(x)")),
    "one in a branch": ("unknown-operation", branch("Det")),
    "a known one in a branch": (None, branch("Abs")),
    "scalar scales": (None, convolution()),
    "a list of one scale": ("qlinear-scales", convolution(s=[0.1])),
    "scales for each output": ("qlinear-scales", convolution(**listed(8))),
    "as many as there are inputs": ("qlinear-scales", convolution(4, **listed(4))),
    "scales for each column": ("qlinear-scales", product(**listed(8))),
    "a list of one scale for a product": (None, product(**listed(1))),
    "a sum of codes": ("qlinear-wraps", contributed("Add(x, s, z, x, s, z, s, z)")),
    "an activation": ("qlinear-wraps", contributed(LEAKY, z=np.uint8(128))),
    "one without a zero point": (None, contributed(LEAKY, z=np.uint8(0))),
    "channels moved first and last": (None, pointwise(FIRST, LAST)),
    "another order before": ("pointwise-layout", pointwise(SWAP)),
    "another order behind": ("pointwise-layout", pointwise(after=SWAP)),
    "a stride": ("pointwise-layout", pointwise(FIRST, LAST, stride=2)),
    "a matrix before": ("pointwise-layout", excited("Relu(c)")),
    "a matrix before and behind": (None, excited("Flatten(c)")),
    "one row and a bias": (None, excited("Relu(c)", ", b")),
    "several rows and a bias": ("pointwise-layout", excited("Relu(c)", ", b", rows=3)),
    "a 4-bit zero point": ("packed-zero-point", narrow(np.array(7, ml_dtypes.uint4))),
    "one of 0": (None, narrow(np.array(0, ml_dtypes.uint4))),
    "one for a long sum": ("packed-zero-point", narrow(np.array(0, ml_dtypes.uint4), 64)),
    "1×1 weights from a 4-bit pair": ("pointwise-4-bit", weight_pair(np.array(0, ml_dtypes.int4))),
    "3×3 ones": (None, weight_pair(np.array(0, ml_dtypes.int4), 3)),
    "from an 8-bit pair": (None, weight_pair(np.int8(0))),
    "scales along the sum": ("scales-along-sum", compressed((8, 16), 0, rows=4)),
    "for any number of rows": ("scales-along-sum", compressed((8, 16), 0, rows="N")),
    "for five rows": (None, compressed((8, 16), 0, rows=5)),
    "along the outputs": (None, compressed((8, 16), 1)),
    "weights of 4 axes": ("compressed-shape", compressed((1, 1, 8, 16), 3)),
    "of 3 axes": (None, compressed((1, 8, 16), 2, rows="1,2")),
    "of more than the data": ("compressed-shape", compressed((1, 8, 16), 2)),
    "merged outputs": ("compressed-shape", compressed((8, 4, 6), 2, to=[8, 24])),
    "a merged sum": (None, compressed((2, 4, 6), 2, to=[8, 6])),
    "a tied square": ("tied-square-weights", tied(8)),
    "a tied oblong": (None, tied(16)),
    "a tied square of floats": ("tied-square-weights", tied(8, weights="v = Cast<to=1>(w)")),
    "one for two kernels": (None, tied(8, "Relu", "v = Cast<to=1>(w)")),
    "a scale that keeps a length": ("resize-skipped", resized(1.15, 2)),
    "one that keeps all": (None, resized(1.15, 1.15)),
    "one that picks the same cells": (None, resized(1.01, 2, mode="nearest")),
    "a stride and padding": ("stride-before-padding", strided([1, 1, 1, 1])),
    "padding that is never read": (None, strided([0, 0, 1, 1])),
    "a stride that cannot move": (None, strided([1, 1, 1, 1], "Softmax")),
    "negative factors": ("negative-factor", scaled(SIGNS)),
    "positive ones": (None, scaled(np.abs(SIGNS))),
    "of a static shape": (None, scaled(SIGNS, "[1,4,6,6]")),
    "with a shift": (None, scaled(SIGNS, then="Add(a, f)")),
    "an 8-bit one": (None, narrow(np.uint8(7))),
    "an infinite scale": ("infinite-scale", build(FLOATS, PAIR, s=np.inf)),
    "a mask of the least float": ("huge-mask", masked(LEAST, -LEAST / 255, 255)),
    "one of −1000": (None, masked(-1000.0, 1000 / 255, 255)),
    "one calibrated without padding": ("huge-mask", masked(LEAST, 1.0, 0, False)),
    "one of −1000, too": (None, masked(-1000.0, 1.0, 0, False)),
    "a range down to it": ("huge-mask", filled(-LEAST / 255)),
    "a range down to −1000": (None, filled(1000 / 255)),
    "a finite one": (None, build(FLOATS, PAIR, s=1e30)),
    "FNUZ floats": ("unknown-form", narrow(np.array(0, ml_dtypes.float8_e4m3fnuz))),
    "a cast to them": ("unknown-form", build(FLOATS, "a = Cast<to=18>(x) y = Cast<to=1>(a)")),
    "unused ones": ("unknown-form", build(FLOATS, "y = Relu(x)", w=np.ones(2, FNUZ))),
    "plain fp8": (None, narrow(np.array(0, ml_dtypes.float8_e4m3fn))),
    "wrapping": ("unknown-form", padded("wrap")),
    "reflecting": (None, padded("reflect")),
    "a modulus": ("unknown-form", build(FLOATS, "y = Mod(x, m)", m=2.0)),
    "a remainder": (None, build(FLOATS, "y = Mod<fmod=1>(x, m)", m=2.0)),
    "ragged blocks": ("unknown-form", blocks(3)),
    "dynamic blocks": ("unknown-form", blocks(2, "uint8[N,4,6,6] x")),
    "whole blocks": (None, blocks(2)),
    "no rank": ("input-rank", build("float[] x", "y = Relu(x)")),
}


@pytest.mark.parametrize(("code", "model"), FILES.values(), ids=FILES)
def test_openvino_takes_a_file_unless_it_has_a_hazard(code, model, openvino, tmp_path):
    onnx.save(model, path := tmp_path / "model.onnx")
    graph = lpt.load(path)
    hazards = diagnose(lpt.Rewriter(graph)).hazards
    assert {each.code for each in hazards} == {code} - {None}
    assert diagnose(lpt.Rewriter(graph, "ideal")).hazards == []
    if not hazards:
        openvino.layers(path)
        if graph.parameters[0].output.type == "f32" and not any(n.opaque for n in graph):
            assert is_right(graph, path, openvino)
    elif hazards[0].stops_loading:
        assert hazards[0].node in graph
        with pytest.raises(RuntimeFailure, match=r"cannot (read|compile)|crashed"):
            openvino.layers(path)
    else:
        assert not is_right(graph, path, openvino)


def is_right(graph, path, openvino):
    inputs = random_inputs(graph)
    theirs = openvino.outputs(path, inputs, optimized=True)["y"].astype(float)
    ours = lpt.evaluate(graph, inputs)["y"]
    return theirs.shape == ours.shape and np.allclose(theirs, ours, atol=10)


def multiplied(weights, stored):
    body = f"q = QuantizeLinear(x, s) a = DequantizeLinear(q, s) {weights} y = MatMul(a, v)"
    return build("float[2,8] x", body, s=0.1, **stored)


def shared(between):
    body = f"v = DequantizeLinear(w, s) {between} a = MatMul(x, v) b = Tanh(a) y = MatMul(b, u)"
    return build("float[2,8] x", body, w=codes(8, 8), s=0.1)


def padded_before(no_op):
    pair = "q = QuantizeLinear(x, s, z) a = DequantizeLinear(q, s, z)"
    body = f"{pair} b = Pad(a, p) c = {no_op} v = DequantizeLinear(w, s) y = Conv(c, v)"
    return build(FLOATS, body, s=0.1, z=np.uint8(100), p=[0, 0, 1, 1] * 2, k=1.0, w=SQUARE["w"])


WEIGHT_PAIR = "r = QuantizeLinear(w, s, z) v = DequantizeLinear(r, s, z)"
DYNAMIC_LSTM = "y = com.microsoft.DynamicQuantizeLSTM<hidden_size=4>(x, w, w, , , , , , s, z, s, z)"
VERDICTS = {
    "a 4-bit pair": (
        multiplied(WEIGHT_PAIR, {"w": np.ones((8, 4)), "z": np.array(0, ml_dtypes.int4)}),
        ["weights-only"],
    ),
    "an 8-bit pair": (multiplied(WEIGHT_PAIR, {"w": np.ones((8, 4)), "z": np.int8(0)}), ["int8"]),
    "weights that an Identity reads": (shared("u = Identity(v)"), ["float"] * 2),
    "codes that one reads": (
        shared("c = Identity(w) u = DequantizeLinear(c, s)"),
        ["weights-only"] * 2,
    ),
    "a no-op behind a Pad": (padded_before("Mul(b, k)"), ["int8"]),
    "1×1 convolutions in a row": (chained("Identity"), ["weights-only"] * 2),
    "with an activation between": (chained("Relu"), ["weights-only", "float"]),
    "a dynamically quantized LSTM": (
        build("float[3,1,4] x", DYNAMIC_LSTM, w=codes(1, 4, 16), s=[0.1], z=np.zeros(1, "i1")),
        ["float"],
    ),
}


@pytest.mark.parametrize(("model", "expected"), VERDICTS.values(), ids=VERDICTS)
def test_the_verdicts_on_a_file_are_openvinos(model, expected, openvino, tmp_path):
    onnx.save(model, path := tmp_path / "model.onnx")
    assert [each.verdict for each in diagnose(lpt.Rewriter(lpt.load(path))).layers] == expected
    assert [each.verdict for each in openvino.layers(path)] == expected


@pytest.mark.parametrize("domain", ["onnx", "com.microsoft"])
def test_the_importer_lacks_the_operations_that_the_table_says(domain, openvino, tmp_path):
    """A known operation fails too without its other inputs, but in another way."""
    lacking = [f"onnx.{name}" for name in LACKING] + ["com.microsoft.QGemm"]
    quantized = [op for op in KNOWN if "Q" in op]
    for op in sorted(each for each in (*lacking, *quantized) if each.startswith(domain)):
        model = build(FLOATS, f"y = {op.removeprefix('onnx.')}(x)", opset=25)
        onnx.save(model, path := tmp_path / "model.onnx")
        refusal = ""
        try:
            openvino.outputs(path, {})
        except RuntimeFailure as failure:
            refusal = failure.message
        assert ("No conversion rule" in refusal) != is_known(op), op
