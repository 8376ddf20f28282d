"""Failures that users of other runtimes have reported: the right value, before and after."""

import numpy as np
import onnx
import pytest

import lpt
from lpt.analysis.causes import diagnose
from lpt.analysis.proof import force, verify
from tests.corpus import OPENVINO_TARGETS
from tests.formats.onnx.models import build
from tests.rules.notation import Model, fq, noise, op

u8, i8, u16, i32 = np.uint8, np.int8, np.uint16, np.int32


def pair(source, result, scale="s", zero_point="z"):
    operands = f"{scale}, {zero_point}"
    return (
        f" {result}_q = QuantizeLinear({source}, {operands})"
        f" {result} = DequantizeLinear({result}_q, {operands}) "
    )


def deconvolution(axis):
    body = f"{pair('x', 'd')} w = DequantizeLinear<axis={axis}>(k, t) y = ConvTranspose(d, w)"
    return build("float[1,2,1,1] x", body, s=1.0, z=u8(0), k=np.ones((2, 2, 1, 1), i8), t=[1.0, 10])


def relu(zero_point):
    return build("float[2] x", "r = Relu(x)" + pair("r", "y"), s=0.1, z=i8(zero_point))


def ties(zero_point):
    return build("float[3] x", pair("x", "y"), s=1.0, z=u8(zero_point))


def joined(scale):
    body = f"""{pair("x", "a")} {pair("x2", "b", "t")} c = Concat<axis=1>(a, b)
        w = DequantizeLinear(k, one) y = Conv(c, w)"""
    constants = {"s": 0.5, "t": scale, "z": u8(0), "one": 1.0, "k": np.ones((1, 2, 1, 1), i8)}
    return build("float[1,1,1,1] x, float[1,1,1,1] x2", body, **constants)


REPORTS = {
    "a negative scale through MaxPool": (
        build(
            "uint8[1,1,2,2] x",
            """d = DequantizeLinear(x, s, z) p = MaxPool<kernel_shape=[2,2]>(d)
            y = QuantizeLinear(p, s, z)""",
            s=-1.0,
            z=u8(0),
        ),
        [1, 2, 3, 4],
        [1],
    ),
    "Relu before a symmetric quantizer": (relu(0), [-1, 0.5], [0, 0.5]),
    "Relu before a quantizer that starts at 0": (relu(-128), [-1, 0.5], [0, 0.5]),
    "a clamp between two rewrites": (
        build("float[3] x", "c = Clip(x, a, b)" + pair("c", "y"), a=0.0, b=6.0, s=6 / 255, z=u8(0)),
        [-1, 2, 9],
        [0, 2, 6],
    ),
    "a 16-bit pair that saturates": (
        build("float[1] x", "r = Relu(x)" + pair("r", "y"), s=2.0**-10, z=u16(32768)),
        [100],
        [31.999],
    ),
    "a bias with a scale of its own": (
        build(
            "float[1,1,1,1] x",
            pair("x", "d")
            + "w = DequantizeLinear(k, t) b = DequantizeLinear(c, one) v = Conv(d, w, b)"
            + pair("v", "y", "out"),
            **{"s": 0.5, "z": u8(0), "t": 0.25, "one": 1.0, "out": 0.125},
            k=np.full((1, 1, 1, 1), 4, i8),
            c=np.array([8], i32),
        ),
        [1],
        [9],
    ),
    "a linear Resize": (
        build(
            "float[1,1,1,2] x",
            pair("x", "d") + 'r = Resize<mode="linear">(d, , , sizes)' + pair("r", "y"),
            s=1.0,
            z=i8(0),
            sizes=[1, 1, 1, 4],
        ),
        [0, 3],
        [0, 1, 2, 3],
    ),
    "blocked scales": (
        build("uint8[1,4] x", "y = DequantizeLinear<axis=1, block_size=2>(x, s)", s=[[1.0, 10]]),
        [1, 1, 1, 1],
        [1, 1, 10, 10],
    ),
    "padding with a zero point": (
        build(
            "float[1,1,1,1] x",
            pair("x", "d") + "y = Pad(d, pads)",
            s=0.5,
            z=u8(128),
            pads=[0, 0, 0, 1] * 2,
        ),
        [1],
        [0, 1, 0],
    ),
    "a deconvolution scaled along the summed axis": (deconvolution(0), [1, 2], [21, 21]),
    "a deconvolution scaled along its outputs": (deconvolution(1), [1, 2], [3, 30]),
    "ties with an even zero point": (ties(2), [0.5, 1.5, 2.5], [0, 2, 2]),
    "the largest products": (
        build(
            "uint8[1,2] x",
            "d = DequantizeLinear(x, s) w = DequantizeLinear(k, s) y = MatMul(d, w)",
            s=1.0,
            k=np.full((2, 1), 127, i8),
        ),
        [255, 255],
        [64770],
    ),
    "a Concat of two scales": (joined(0.25), [1.5], [3]),
}


@pytest.fixture
def loaded(tmp_path):
    def load(model):
        onnx.save(model, tmp_path / "model.onnx")
        return lpt.load(tmp_path / "model.onnx")

    return load


def result(graph, values):
    inputs = {node.name: np.reshape(values, node.output.shape) for node in graph.parameters}
    return lpt.evaluate(graph, inputs)["y"].ravel()


@pytest.mark.parametrize("target", OPENVINO_TARGETS)
@pytest.mark.parametrize(("model", "given", "right"), REPORTS.values(), ids=REPORTS)
def test_the_right_value_at_every_step(loaded, model, given, right, target):
    rewriter = lpt.Rewriter(loaded(model), target)
    rewriter.run()
    assert rewriter.steps
    for step in range(len(rewriter.steps) + 1):
        np.testing.assert_allclose(result(rewriter.seek(step), given), right, 1e-5, 1e-5)


@pytest.mark.parametrize("target", OPENVINO_TARGETS)
def test_an_odd_zero_point_moves_ties_and_they_are_called_ties(loaded, target):
    rewriter = lpt.Rewriter(loaded(ties(1)), target)
    assert result(rewriter.graph, [0.5, 1.5, 2.5]).tolist() == [0, 2, 2]
    assert result(rewriter.run(), [0.5, 1.5, 2.5]).tolist() == [1, 1, 3]
    checked = verify(rewriter, {"x": [0.5, 1.5, 2.5]})
    assert [proof.outcome for proof in checked.proofs if proof.outcome != "exact"] == ["ties"]


@pytest.mark.parametrize(
    ("report", "code", "says"),
    [
        ("a negative scale through MaxPool", "inverted-quantizer", "it gives code 0"),
        ("a 16-bit pair that saturates", "clipping-lost", "instead of 31.999"),
        ("padding with a zero point", "pad-fill", "−64 instead of 0"),
    ],
)
def test_what_openvino_still_gets_wrong_is_a_hazard(loaded, openvino, tmp_path, report, code, says):
    model, given, right = REPORTS[report]
    graph = loaded(model)
    (hazard,) = diagnose(lpt.Rewriter(graph)).hazards
    assert hazard.code == code and says in hazard.message
    (x,) = graph.parameters
    inputs = {"x": np.reshape(given, x.output.shape).astype(u8 if x.output.type == "u8" else "f4")}
    theirs = openvino.outputs(tmp_path / "model.onnx", inputs, optimized=True)["y"].ravel()
    assert np.abs(theirs.astype(float) - right).max() >= 1


@pytest.mark.parametrize(
    ("report", "code"),
    [
        ("a negative scale through MaxPool", "negative-scale"),
        ("a linear Resize", "not-nearest"),
        ("a deconvolution scaled along the summed axis", "weights-scale-varies-in-sum"),
        ("a Concat of two scales", "scale-varies-in-sum"),
    ],
)
def test_the_unsafe_rewrite_is_rejected_with_a_counterexample(loaded, report, code):
    rewriter = lpt.Rewriter(loaded(REPORTS[report][0]))
    rewriter.run()
    (rejection,) = [each for each in rewriter.rejections if each.code == code]
    assert force(rejection.candidate).outcome == "wrong"


def convolution(codes, zero_point):
    body = pair("x", "d") + "w = DequantizeLinear(k, s, kz) y = Conv(d, w)"
    k = np.full((2, 8, 1, 1), 100, codes)
    return build("float[1,8,4,4] x", body, s=0.1, z=u8(0), k=k, kz=codes(zero_point))


@pytest.mark.parametrize(
    ("model", "verdict"),
    [
        (deconvolution(0), "float"),
        (deconvolution(1), "int8"),
        (convolution(i8, 0), "int8"),
        (convolution(i8, 3), "float"),
        (convolution(u8, 128), "float"),
        (convolution(u8, 120), "float"),
        (joined(0.5), "int8"),
        (joined(0.25), "float"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_the_verdict_that_openvino_gives(loaded, model, verdict):
    assert [layer.verdict for layer in diagnose(lpt.Rewriter(loaded(model))).layers] == [verdict]


@pytest.mark.parametrize(
    ("low", "high", "levels", "verdict"),
    [(-1.27, 1.27, 255, "int8"), (-0.3, 1.1, 255, "float"), (-1.27, 1.27, 200, "float")],
)
def test_weight_ranges_that_look_alike(low, high, levels, verdict):
    layer = op.Convolution(fq(shape=(1, 8, 4, 4)), fq(low, high, levels, of=noise(2, 8, 1, 1)))
    assert [each.verdict for each in diagnose(lpt.Rewriter(Model(layer).graph)).layers] == [verdict]
