"""Saturation without VNNI: where it is foretold, how large it is, and the fix that ends it."""

import json

import numpy as np
import pytest

import lpt
from lpt.analysis.causes import diagnose
from lpt.analysis.distances import relative_l2
from lpt.analysis.saturation import risks
from lpt.analysis.saturation.sizes import sizes
from lpt.targets.openvino.installed import OpenVINO
from lpt.targets.remedies import SMALLER_PAIRS
from tests import corpus
from tests.analysis.fixes.graphs import VNNI, dequantized, fixed, noise, quantized
from tests.cpu import measure
from tests.graphs import constant, graph, node, parameter
from tests.hazards.cases import CASES

SHAPES = {
    "Convolution": ((1, 3, 6, 6), (4, 3, 3, 3)),
    "GroupConvolution": ((1, 8, 6, 6), (2, 4, 4, 3, 3)),
    "ConvolutionBackpropData": ((1, 8, 6, 6), (8, 4, 3, 3)),
    "MatMul": ((2, 5, 16), (16, 8)),
}


def model(weights, op="MatMul", shape=None, before=(), **quantizer):
    weights = np.asarray(weights)
    return graph(
        parameter(shape=shape or (3, len(weights))),
        *before,
        *quantized("FakeQuantize", "in", before[-1]["name"] if before else "x", **quantizer),
        *dequantized("chain", "w", constant(weights, "i8"), 0.002, type="i8"),
        node("layer", op, "in", "w"),
    )


def wide(op):
    shape, weights = SHAPES[op]
    codes = np.random.default_rng(0).integers(-127, 128, weights)
    return model(codes, op, shape, scale=2 / 255, zero=0)


def column(*weights, **options):
    return model(np.array([weights, [1] * len(weights)]).T, **{"zero": 0} | options)


def diagnosed(graph, cpu="avx2", target="openvino"):
    found = diagnose(lpt.Rewriter(graph, target, cpu=cpu))
    assert {layer.verdict for layer in found.layers} == {"int8"}
    return found


def at_risk(graph, **options):
    return [each.node for each in diagnosed(graph, **options).hazards if each.code == "saturation"]


def weights_of(graph):
    found = diagnosed(graph).ended.timeline.tip
    return found["layer"].inputs[1].constant.array


@pytest.fixture(scope="module")
def without_vnni():
    pytest.importorskip("openvino")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
        with OpenVINO() as runtime:
            if not runtime.machine().saturates:
                pytest.skip("this is no x86 CPU")
            yield runtime


@pytest.mark.parametrize(
    ("weights", "saturates"),
    [
        ((64, 64, -64, -64), False),
        ((65, 64, 0, 0), True),
        ((0, 0, -65, -64), True),
        ((127, -128, 127, 1), False),
        ((0, 127, 127, 0), False),
    ],
)
def test_only_neighbours_that_pass_16_bits_together_saturate(weights, saturates):
    assert at_risk(column(*weights)) == ["layer"] * saturates


def test_it_takes_a_cpu_without_vnni_and_a_runtime():
    graph = column(127, 127, 0, 0)
    assert at_risk(graph, cpu=None) == at_risk(graph, cpu=VNNI) == []
    assert at_risk(graph, target="ideal") == []


@pytest.mark.parametrize(("most", "saturates"), [(2.4, False), (2.8, True)])
def test_the_range_of_the_input_counts(most, saturates):
    before = [node("tanh", "Tanh", "x"), node("wider", "Multiply", "tanh", most)]
    assert at_risk(column(127, 127, 0, 0, before=before)) == ["layer"] * saturates


def test_a_depthwise_layer_is_safe():
    assert at_risk(model(np.full((4, 1, 1, 3, 3), 127), "GroupConvolution", (1, 4, 6, 6))) == []


@pytest.mark.parametrize("op", SHAPES)
def test_the_size_is_openvinos_and_the_fix_ends_it(op, without_vnni, tmp_path):
    graph, inputs = wide(op), noise(wide(op))

    def error_in_openvino(graph):
        lpt.save(graph, path := tmp_path / "model.xml")
        (theirs,) = without_vnni.outputs(path, inputs).values()
        return relative_l2(theirs, *lpt.evaluate(graph, inputs).values())

    found = diagnosed(graph)
    saturation = risks.Saturation(found.ended)
    size = sizes(saturation.graph, saturation.kernels(found.layers), [inputs])
    assert size.layers["layer"] == pytest.approx(size.outputs, rel=1e-3) and size.outputs > 0.01
    assert size.outputs == pytest.approx(error_in_openvino(graph), rel=1e-2)
    outcome = fixed(graph, cpu="avx2")
    assert at_risk(outcome.graph) == [] and error_in_openvino(outcome.graph) < 1e-5


@pytest.mark.parametrize("largest", [64, 127])
def test_a_recurrent_layer_saturates_too(largest, without_vnni, tmp_path):
    rng, state = np.random.default_rng(0), constant(np.zeros((1, 1, 16)))

    def weights(name):
        codes = constant(rng.integers(-largest, largest + 1, (1, 64, 16)), "i8")
        return dequantized("chain", name, codes, 0.3 / largest, type="i8")

    operands = "in", state, state, constant([5], "i32"), "w", "r", constant(np.zeros((1, 64)))
    lstm = graph(
        parameter(shape=(1, 5, 16)),
        *quantized("FakeQuantize", "in", "x", 2 / 255),
        *weights("w"),
        *weights("r"),
        node("layer", "LSTMSequence", *operands, hidden_size=16, direction="forward"),
        outputs={"y": "layer"},
    )
    lpt.save(lstm, path := tmp_path / "model.xml")
    inputs = noise(lstm, 1)
    error = relative_l2(without_vnni.outputs(path, inputs)["y"], lpt.evaluate(lstm, inputs)["y"])
    assert (error > 0.05) == bool(at_risk(lstm)) == (largest > 64)


def test_a_small_excess_changes_only_its_own_pair():
    codes = np.random.default_rng(0).integers(-60, 60, (64, 4))
    codes[2:4, 1] = 65, 64
    (trial,) = fixed(model(codes, zero=0), cpu="avx2").applied
    change = weights_of(trial.apply(model(codes, zero=0))) - codes
    assert trial.changes[0].remedy == SMALLER_PAIRS
    assert (np.count_nonzero(change), change.sum()) == (1, -1)


def test_a_large_excess_rescales_only_its_own_channel():
    codes = np.random.default_rng(0).integers(-60, 60, (64, 4))
    codes[2:4, 1] = 127
    after = weights_of(fixed(model(codes, zero=0), cpu="avx2").graph)
    assert np.flatnonzero((after != codes).any(0)).tolist() == [1]


def test_two_activations_saturate_by_their_ranges():
    def product(*narrowing):
        return graph(
            parameter("x", (6, 8)),
            parameter("y", (8, 6)),
            *narrowing,
            *quantized("FakeQuantize", "a", "x", zero=0),
            *quantized("FakeQuantize", "b", "tanh" if narrowing else "y", zero=0, type="i8"),
            node("layer", "MatMul", "a", "b"),
        )

    assert at_risk(product()) == ["layer"]
    assert at_risk(product(node("tanh", "Tanh", "y"))) == []


def test_the_default_cpu_gets_one_line(lptviz, tmp_path):
    lpt.save(wide("MatMul"), path := tmp_path / "wide.json")
    lpt.save(column(64, 64, 0, 0), narrow := tmp_path / "narrow.json")
    assert "without VNNI it can saturate" in lptviz("report", path, "--min-int8", "100").out
    assert json.loads(lptviz("report", path, "--json").out)["wrong_without_vnni"] == "layer"
    assert "VNNI" not in lptviz("report", narrow).out + lptviz("report", path, "--cpu", VNNI).out


def test_the_default_cpu_reads_only_some_weights_and_says_so(monkeypatch, lptviz, tmp_path):
    monkeypatch.setattr(risks, "GLANCE", 16)
    monkeypatch.setattr(risks, "_BLOCK", 8)
    codes = np.zeros((8, 8))
    codes[0], codes[1, -1] = 127, 127
    lpt.save(model(codes, zero=0), path := tmp_path / "model.json")
    assert "a sample of the weights is safe" in lptviz("report", path).out
    assert "hazard saturation at layer" in lptviz("report", path, "--cpu", "avx2").out


def test_the_commands_take_the_cpu(lptviz, tmp_path):
    lpt.save(graph := wide("MatMul"), path := tmp_path / "wide.json")
    np.savez(inputs := tmp_path / "x.npz", **noise(graph))
    cpu = "--cpu", "avx2"
    assert lptviz("report", path, *cpu, "--min-int8", "100").status == 1
    assert lptviz("report", path, *cpu, "--min-int8", "100", "--allow", "saturation").status == 0
    for command in ("report", path), ("why", path, "layer"):
        assert "takes the model's result" in lptviz(*command, *cpu, "--input", inputs).out
    assert "1 hazard" in lptviz("verify", path, *cpu).out
    lptviz("fix", path, *cpu, "-o", mended := tmp_path / "fixed.json")
    assert (lptviz("diff", path, mended, *cpu).out).count("saturation") == 1
    lptviz("extract", path, "layer", *cpu, "-o", part := tmp_path / "part.json")
    assert at_risk(lpt.load(part)) == ["layer"]


def test_a_kernel_that_avx2_lacks():
    codes = np.ones((8, 4, 3, 3))
    graph = model(codes, "ConvolutionBackpropData", (-1, 8, 6, 6), zero=0)
    assert diagnosed(graph, cpu=None)
    assert [each.code for each in diagnose(lpt.Rewriter(graph, cpu="avx2")).causes] == [
        "needs-avx512"
    ]


def test_a_fault_that_only_avx2_has():
    case = next(each for each in CASES.values() if each.code == "padded-zero-point")
    graph, _ = case.build()
    assert case.code in {each.code for each in diagnosed(graph).hazards}
    assert diagnosed(graph, cpu=None).hazards == []
    assert diagnosed(graph, cpu=None).without_vnni().layer


@pytest.mark.parametrize("target", ["openvino", "onnxruntime"])
def test_a_real_model_saturates_in_both_runtimes(target):
    graph = lpt.load(corpus.model("squeezenet-qdq-u8.onnx"))
    assert len(at_risk(graph, target=target)) > 10


def test_generated_graphs_that_are_off_have_the_hazard(without_vnni, tmp_path):
    found = [each for at in range(20) for each in measure.outcomes(without_vnni, tmp_path, 1, at)]
    assert "is off, with the hazard" in found
    assert measure.MISSED not in found and measure.FALSE_ALARM not in found


def integer_operation(op, activations, scales):
    """As ONNX Runtime's quantizer writes it, statically or dynamically."""
    from onnx import TensorProto, helper, numpy_helper

    rng, is_conv = np.random.default_rng(0), "Conv" in op
    shape = (1, 16, 3, 3) if is_conv else (9, 16)
    constants = {
        "w": rng.integers(-127, 128, (8, 16, 1, 1) if is_conv else (16, 8), np.int8),
        "ws": np.full(scales, 0.002, np.float32),
        "wz": np.zeros(scales, np.int8),
        "s": np.float32(2 / np.iinfo(activations).max),
        "z": np.zeros((), activations),
        "ys": np.float32(0.06),
        "yz": np.array(128 * (activations == "u1"), activations),
        "bias": rng.integers(-60000, 60000, 8, np.int32),
    }
    if "Integer" in op:
        nodes = [
            ("DynamicQuantizeLinear", "x", "q qs qz"),
            (op, "q w qz", "sums"),
            ("Cast", "sums", "real"),
            ("Mul", "qs ws", "both"),
            ("Mul", "real both", "y"),
        ]
    else:
        nodes = [
            ("QuantizeLinear", "x s z", "q"),
            (op, f"q s z w ws wz ys yz {'bias' if is_conv else ''}", "codes"),
            ("DequantizeLinear", "codes ys yz", "y"),
        ]
    attrs = {"Cast": {"to": TensorProto.FLOAT}}
    made = helper.make_graph(
        [helper.make_node(o, a.split(), b.split(), o + b, **attrs.get(o, {})) for o, a, b in nodes],
        "model",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.asarray(each), name) for name, each in constants.items()],
    )
    model = helper.make_model(made, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    return model.SerializeToString(), {"x": rng.uniform(0, 2, shape).astype("f4")}


@pytest.mark.parametrize(
    ("op", "activations", "scales", "saturates"),
    [
        ("QLinearConv", "u1", (), True),
        ("QLinearConv", "u1", (8,), True),
        ("QLinearConv", "i1", (), False),
        ("QLinearMatMul", "u1", (8,), True),
        ("MatMulInteger", "u1", (), True),
        ("ConvInteger", "u1", (), False),
    ],
)
def test_onnx_runtimes_integer_operations(op, activations, scales, saturates, tmp_path):
    """On a CPU with VNNI the runtime cannot confirm that they saturate, but only the fix."""
    onnxruntime = pytest.importorskip("onnxruntime")
    data, inputs = integer_operation(op, activations, scales)
    (path := tmp_path / "model.onnx").write_bytes(data)
    graph = lpt.load(path)
    assert bool(at_risk(graph, target="onnxruntime")) == saturates
    outcome = lpt.fix(lpt.Rewriter(graph, "onnxruntime", cpu="avx2"), inputs)
    assert outcome.after.hazards == []
    lpt.save(outcome.graph, path := tmp_path / "fixed.onnx")
    (theirs,) = onnxruntime.InferenceSession(path).run(None, inputs)
    assert relative_l2(theirs, lpt.evaluate(graph, inputs)["y"]) < 0.02
