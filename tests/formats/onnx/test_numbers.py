"""The forms that the specification's cases leave out compute what ONNX Runtime computes."""

import numpy as np
import pytest

from lpt.ops import evaluate
from tests.formats.onnx.models import build, random_inputs

onnxruntime = pytest.importorskip("onnxruntime")

rng = np.random.default_rng(0)


def codes(*shape, kind="i1"):
    """Small enough that no 16-bit sum in the runtime's kernels saturates."""
    return rng.integers(-60 if kind == "i1" else 0, 60, shape).astype(kind)


def floats(*shape):
    return rng.normal(size=shape)


def scales(*shape):
    return rng.uniform(0.001, 0.01, shape)


def packed(*shape):
    return rng.integers(0, 256, shape).astype("u1")


SHARED = {"s": 0.0213, "z": np.uint8(117), "t": 0.0371, "u": np.uint8(101), "o": np.int8(0)}
IMAGE, CODES = "float[2,4,5,6] x", "uint8[2,4,5,6] x"
ROWS, ROW_CODES = "float[2,3,40] x", "uint8[3,8] x"
MS = "y = com.microsoft."


def case(inputs, body, opset=21, **weights):
    return pytest.param(build(inputs, body, opset=opset, **SHARED | weights), id=body[:60])


CASES = [
    case(IMAGE, "y = Conv<group=2, dilations=[2,1]>(x, w, b)", w=floats(6, 2, 2, 3), b=floats(6)),
    case(IMAGE, "y = ConvTranspose<group=2, strides=[2,3]>(x, w)", w=floats(4, 3, 2, 3)),
    case(
        IMAGE, 'y = ConvTranspose<auto_pad="SAME_LOWER", strides=[2,2]>(x, w)', w=floats(4, 1, 3, 5)
    ),
    case(
        IMAGE, "y = ConvTranspose<output_shape=[10,12], strides=[2,2]>(x, w)", w=floats(4, 1, 3, 3)
    ),
    case("float[1,4,4,4] x", "y = PRelu(x, w)", w=floats(4)),
    case(IMAGE, "y = Clip<min=-0.5>(x)", opset=10),
    case(IMAGE, "y = Clip(x, s, o2)", o2=-1.0),
    case(IMAGE, "y = Softmax(x)", opset=11),
    case("float[?,?,?,?] x", "y = LogSoftmax<axis=2>(x)", opset=12),
    case("float[?,?,?,?] x", "y = Flatten<axis=-1>(x)"),
    case(IMAGE, "q = SplitToSequence<axis=2, keepdims=0>(x) y = SequenceAt(q, p)", p=-2),
    case(IMAGE, "q = SplitToSequence<axis=2>(x, n) y = SequenceAt(q, p)", p=2, n=2),
    case(IMAGE, "q = SplitToSequence<axis=3>(x, n) y = SequenceAt(q, p)", p=1, n=[1, 3, 2]),
    case("float[?,?] x", 'y = Pad<mode="wrap">(x, p)', p=[1, 0, 2, 3]),
    case(IMAGE, "y = Pad(x, p, s, a)", p=[1, 0, 2, 3], a=[-1, 1]),
    case(
        IMAGE,
        "y = AveragePool<kernel_shape=[2,3], dilations=[2,1], strides=[3,2], ceil_mode=1,"
        "pads=[0,1,0,1], count_include_pad=1>(x)",
    ),
    case(
        IMAGE,
        MS + 'FusedConv<activation="Clip", activation_params=[0.0,1.0]>(x, w)',
        w=floats(3, 4, 1, 1),
    ),
    case(
        "float[2,3] x",
        MS + 'FusedGemm<activation="LeakyRelu", activation_alpha=0.3>(x, w)',
        w=floats(3, 4),
    ),
    case(ROWS, MS + "SkipSimplifiedLayerNormalization(x, x, w, b)", w=floats(40), b=floats(40)),
    case(IMAGE, "y = Pad<pads=[0,0,1,2,0,0,-1,0], value=2.0>(x)", opset=10),
    case(IMAGE, "y = Slice<starts=[1], ends=[-1], axes=[3]>(x)", opset=9),
    case(IMAGE, "a = Unsqueeze<axes=[0,-1]>(x) y = Squeeze<axes=[0]>(a)", opset=11),
    case(IMAGE, "y, v = Split<axis=1, split=[1,3]>(x)", opset=11),
    case(IMAGE, "y = ReduceMean<axes=[1,-1], keepdims=0>(x)", opset=13),
    case(IMAGE, "y = Resize(x, w)", opset=10, w=[1, 1, 0.6, 1.7]),
    case(IMAGE, 'y = Resize<mode="linear">(x, w)', opset=10, w=[1, 1, 2.0, 1.5]),
    case(IMAGE, "y = Resize(x, e, e, w)", opset=11, e=np.zeros(0), w=[2, 4, 7, 4]),
    case(IMAGE, "y = GroupNormalization<num_groups=2>(x, w, w)", w=floats(4)),
    case(ROWS, "y = SimplifiedLayerNormalization(x, w)", w=floats(40)),
    case(ROWS, MS + "SkipLayerNormalization(x, x, w, b, w)", w=floats(40), b=floats(40)),
    case(ROWS, MS + "Gelu(x)"),
    case(ROWS, MS + "QuickGelu(x)"),
    case(ROWS, MS + "BiasGelu(x, w)", w=floats(40)),
    case(ROWS, MS + "FastGelu(x, w)", w=floats(40)),
    case(ROWS, MS + "FusedMatMul<transB=1, alpha=0.5>(x, x)"),
    case(ROWS, MS + "DynamicQuantizeMatMul(x, w, v, , v)", w=codes(40, 5), v=scales(5)),
    case(
        ROWS,
        MS + "MatMulNBits<K=40, N=5, bits=4, block_size=16>(x, w, v)",
        w=packed(5, 3, 8),
        v=scales(15),
    ),
    case(
        ROWS,
        MS + "MatMulNBits<K=40, N=5, block_size=16>(x, w, v, p, , b)",
        w=packed(5, 3, 8),
        v=scales(5, 3),
        p=packed(10),
        b=floats(5),
    ),
    case(
        "int64[2,3] x",
        MS + "GatherBlockQuantized<block_size=16>(w, x, v)",
        w=packed(4, 16),
        v=scales(4, 2),
    ),
    case(
        CODES,
        "y = QLinearConv<group=2>(x, s, z, w, v, p, t, u, b)",
        w=codes(6, 2, 2, 2),
        v=scales(6),
        p=np.zeros(6, "i1"),
        b=codes(6).astype("i4") * 50,
    ),
    case(CODES, "y = ConvInteger<pads=[1,1,1,1]>(x, w, z, u)", w=codes(3, 4, 2, 2, kind="u1")),
    case(ROW_CODES, "y = MatMulInteger(x, w, z, p)", w=codes(8, 3), p=codes(3)),
    case(
        ROW_CODES,
        "y = QLinearMatMul(x, s, z, w, v, p, t, u)",
        w=codes(8, 3),
        v=scales(3),
        p=np.zeros(3, "i1"),
    ),
    case(
        ROW_CODES,
        MS + "QGemm<transB=1, alpha=0.5>(x, s, z, w, v, p, b, t, u)",
        w=codes(5, 8),
        v=scales(5),
        p=np.zeros(5, "i1"),
        b=codes(5).astype("i4") * 50,
    ),
    case(ROW_CODES, MS + "QGemm(x, s, z, w, t, o)", w=codes(8, 5)),
    case(ROW_CODES, MS + "MatMulIntegerToFloat(x, w, s, v, z, , v)", w=codes(8, 5), v=scales(5)),
    case(CODES, MS + "QLinearAdd(x, s, z, x, t, u, t, z)"),
    case(CODES, MS + "QLinearMul(x, s, z, x, t, u, t, z)"),
    case(CODES, MS + "QLinearConcat<axis=1>(t, u, x, s, z, x, t, u)"),
    case(CODES, MS + "QLinearSigmoid(x, s, z, t, u)"),
    case(CODES, MS + "QLinearLeakyRelu<alpha=0.2>(x, s, z, t, u)"),
    case(CODES, MS + "QLinearGlobalAveragePool(x, s, z, t, u)"),
    case(CODES, MS + "QLinearAveragePool<kernel_shape=[2,3]>(x, s, z, t, u)"),
    case(CODES, MS + "QLinearSoftmax<opset=13>(x, s, z, v, p)", v=1 / 256, p=np.uint8(0)),
    case(CODES, "c = Less(x, z) " + MS + "QLinearWhere(c, x, s, z, x, t, u, t, z)"),
]


@pytest.mark.parametrize("model", CASES)
def test_the_output_is_that_of_onnx_runtime(load, model):
    graph = load(model)
    inputs = random_inputs(graph)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    (expected,) = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)
    found = evaluate(graph, inputs)["y"]
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if found.dtype == np.uint8:
        # The runtime's integer kernels may round a near tie the other way.
        steps = np.abs(found.astype(int) - expected)
        assert steps.max() <= 1
        assert steps.mean() < 0.02
    else:
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
