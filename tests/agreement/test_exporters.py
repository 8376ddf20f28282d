"""Small stand-ins for what real exporters write: the verdicts, their causes and the hazards."""

import numpy as np
import pytest

import lpt
from lpt.targets.runtime import RuntimeFailure
from tests import corpus
from tests.rules.notation import Model, const, data, dq, fq, noise, op

FILES = {  # The verdicts in order; the codes of the causes; the hazards as code@node.
    "attention.xml": ("int8 int8 int8 int8 float int8", "attention-softmax", ""),
    "constant-product.onnx": ("int8 int8", "", ""),
    "dead-layer.onnx": ("int8", "", ""),
    "einsum.onnx": ("float int8", "no-quantizer", ""),
    "f16-casts.onnx": ("int8 int8", "", ""),
    "fp8-gemm.onnx": ("float", "small-floats", ""),
    "gru-linear-before-reset.xml": ("int8 int8", "", "quantized-gru@rnn"),
    "lstm-float.onnx": ("float int8", "no-quantizer", ""),
    "lstm-quantized.xml": ("int8 int8", "", ""),
    "nncf-fakeconvert.xml": ("float float", "small-floats", ""),
    "nncf-fp8.xml": ("float float", "small-floats", ""),
    "nncf-nf4.xml": ("weights-only weights-only", "weights-only", ""),
    "qoperator.onnx": (
        "int8 int8 int8",
        "",
        "unknown-operation@globalaveragepool4_quant unknown-operation@gemm6_quant",
    ),
    "shape-blamed.onnx": ("int8 float", "no-quantizer", ""),
    "tflite-kws.xml": ("int8 float " * 4 + "int8 int8", "no-rule", ""),
    "torch-ao.onnx": ("int8 int8 int8 int8", "", ""),
    "tract-qtdnn.onnx": ("int8", "", "qlinear-scales@tdnn.tdnn"),
}


def diagnosed(graph):
    return lpt.diagnose(lpt.Rewriter(graph))


def of_file(name):
    return diagnosed(lpt.load(corpus.case(f"exporters/{name}")))


@pytest.mark.parametrize("name", FILES)
def test_the_report(name):
    found = of_file(name)
    assert FILES[name] == (
        " ".join(layer.verdict for layer in found.layers),
        " ".join(cause.code for cause in found.causes),
        " ".join(f"{hazard.code}@{hazard.node}" for hazard in found.hazards),
    )


@pytest.mark.parametrize("name", FILES)
def test_openvino_agrees(name, openvino):
    path, found = corpus.case(f"exporters/{name}"), of_file(name)
    if found.hazards:
        with pytest.raises(RuntimeFailure):
            openvino.layers(path)
        return
    theirs = {run.name: run.verdict for run in openvino.layers(path)}
    for layer in found.layers:
        assert theirs[layer.name] in (layer.verdict, "hidden"), layer.name


def test_a_sliced_table_is_blamed_and_not_the_shape_that_slices_it():
    assert of_file("shape-blamed.onnx").causes[0].nodes == ["slice4"]


def test_a_transpose_behind_the_weights_is_to_be_folded():
    assert of_file("tflite-kws.xml").causes[0].fixes == ["fold the Transpose into the weights"]


def macs(expression):
    return {layer.name: layer.macs for layer in diagnosed(Model(expression).graph).layers}


def test_the_work_of_each_kind_of_layer():
    query, key, value = (data(shape=(2, *shape)) for shape in ((3, 4), (5, 4), (5, 7)))
    assert macs(op.ScaledDotProductAttention(query, key, value)) == {
        "op/scores": 2 * 3 * 5 * 4,
        "op/values": 2 * 3 * 5 * 7,
    }
    assert macs(op.Einsum(query, key, equation="...qd,...kd->...qk")) == {"op": 2 * 3 * 5 * 4}
    assert macs(op.Einsum(query, value, equation="bqd,bke->bqdke")) == {}
    weights = noise(2, 18, 4), noise(2, 18, 6), noise(2, 18)
    gru = op.GRUSequence(
        query, noise(2, 2, 6), [3, 3], *weights, hidden_size=6, direction="bidirectional"
    )
    assert macs(gru) == {"op": 2 * 3 * 2 * 18 * (4 + 6)}
    assert macs(op.Add(query, op.MatMul(noise(3, 2), noise(2, 4)))) == {}


def test_what_reaches_no_output_is_no_consumer_but_is_saved(tmp_path):
    """The convolution would make the quantizer u8, whose zero point stops the Relu."""
    quantized = fq(-1.28, 1.27)
    used = op.MatMul(op.Relu(quantized), dq(of=noise(4, 4, type="i8")))
    unused = op.Convolution(quantized, dq(of=noise(3, 3, 1, 1, type="i8")))
    model = Model([used, unused])
    assert diagnosed(model.graph).causes[0].layers == ["op"]
    del model.document["outputs"]["y1"]
    found = diagnosed(lpt.formats.from_dict(model.document))
    assert [layer.verdict for layer in found.layers] == ["int8"]
    lpt.save(found.rewriter.timeline.start, tmp_path / "start.json")
    assert "convolution" in lpt.load(tmp_path / "start.json")


@pytest.mark.parametrize(("type", "verdict"), [("f4e2m1", "weights-only"), ("f8e5m2", "float")])
def test_small_float_weights_behind_quantized_activations(type, verdict):
    weights = dq(of=const(np.ones((4, 4)), type))
    found = diagnosed(Model(op.MatMul(fq(), weights)).graph)
    assert (found.layers[0].verdict, found.causes[0].code) == (verdict, "small-floats")
    assert type in found.causes[0].message


@pytest.mark.parametrize(
    ("quantizes_keys", "scores", "cause"),
    [(False, "float", "fused-attention"), (True, "int8", "attention-softmax")],
)
def test_attention_stays_fused_with_its_cache(quantizes_keys, scores, cause, openvino, tmp_path):
    from tests.agreement.as_ir import ops, ov  # It imports OpenVINO, with its telemetry off.

    def quantized(x):
        return ops.fake_quantize(x, *np.float32([-2.56, 2.54] * 2), 256)

    query, *news = (ops.parameter([1, 2, -1, 8], np.float32) for _ in range(3))
    beams, caches, sinks = ops.parameter([-1], np.int32), [], []
    for new in news:
        info = ov.op.util.VariableInfo()
        info.data_shape, info.data_type = new.get_partial_shape(), ov.Type.f32
        info.variable_id = new.get_name()
        variable = ov.op.util.Variable(info)
        past = ops.read_value(ops.constant(np.zeros((1, 2, 0, 8), np.float32)), variable)
        caches.append(ops.concat([ops.gather(past, beams, 0), new], 2))
        sinks.append(ops.assign(caches[-1], variable))
    keys = quantized(caches[0]) if quantizes_keys else caches[0]
    y = ops.scaled_dot_product_attention(quantized(query), keys, caches[1], name="a")
    ov.save_model(ov.Model([ops.result(y)], sinks, [query, *news, beams]), tmp_path / "a.xml")
    found = diagnosed(lpt.load(tmp_path / "a.xml"))
    ours = {layer.name: layer.verdict for layer in found.layers}
    theirs = {run.name: run.verdict for run in openvino.layers(tmp_path / "a.xml")}
    assert ours == theirs == {"a/scores": scores, "a/values": "float"}
    assert [each.code for each in found.causes] == [cause]


def test_why_tells_an_attentions_layers_apart_and_knows_unused_nodes():
    rewriter = lpt.Rewriter(lpt.load(corpus.case("exporters/attention.xml")))
    assert lpt.why(rewriter, "matmul12").layer.name == "matmul12/values"
    looks = lpt.why(rewriter, "matmul12/scores").looks
    assert [look.rule for look in looks] == ["decompose-attention", "mat-mul"]
    with pytest.raises(lpt.ModelError, match="MatMul2 reaches no output"):
        lpt.why(lpt.Rewriter(lpt.load(corpus.case("exporters/dead-layer.onnx"))), "MatMul2")
