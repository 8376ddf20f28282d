import pytest

import lpt
from lpt.analysis.causes import diagnose
from lpt.analysis.why import under_ideal, why
from lpt.formats import from_dict
from tests import corpus
from tests.graphs import (
    convolution,
    graph,
    node,
    parameter,
    pool,
    quantizer,
    relu_after_signed_codes,
    two_branches,
)


def causes_of(model, target=None):
    return diagnose(lpt.Rewriter(model, target)).causes


def test_the_chain_leads_from_the_layer_to_the_demand_that_started_it():
    rewriter = lpt.Rewriter(from_dict(relu_after_signed_codes()))
    explanation = why(rewriter, "conv")
    assert [link.node for link in explanation.chain] == ["conv", "relu", "fq", "conv"]
    _, rejected, became, demand = (link.text for link in explanation.chain)
    assert "zero point 128" in rejected
    assert "became u8" in became
    assert "accepts only u8" in demand
    assert all(link.at in rewriter.seek(link.step) for link in explanation.chain)
    assert under_ideal(rewriter, explanation).succeeds
    assert explanation.cause.fixes == ["add a quantizer before the layer"]


def test_why_answers_for_any_node():
    rewriter = lpt.Rewriter(from_dict(relu_after_signed_codes()))

    def looks(name):
        return {(look.rule, look.outcome) for look in why(rewriter, name).looks}

    assert ("decompose", "applied") in looks("fq")
    assert ("relu", "rejected") in looks("relu")
    assert ("max-pool", "no match") in looks("pool")
    assert why(rewriter, "y").node == "conv"
    assert rewriter.cursor == 0
    with pytest.raises(lpt.ModelError, match="did you mean 'pool'"):
        why(rewriter, "poool")


def test_causes_are_grouped_and_the_costliest_comes_first():
    causes = causes_of(
        graph(
            parameter(),
            quantizer("fq", "x"),
            pool("small", "fq"),
            convolution("skewed", "small", low=-0.3, high=1.1),
            *[[node(f"t{n}", "Tanh", "fq"), *convolution(f"conv{n}", f"t{n}")] for n in (1, 2)],
        )
    )
    assert [(cause.kind, cause.layers) for cause in causes] == [
        ("no-rule", ["conv1", "conv2"]),
        ("no-kernel", ["skewed"]),
    ]
    assert causes[0].nodes == ["t1", "t2"]
    assert causes[1].nodes == ["skewed.w", "skewed"]


def test_a_rejection_above_another_obstacle_is_not_the_cause():
    (cause,) = causes_of(
        graph(
            parameter(),
            quantizer("fq", "x", -1, 1.55),
            node("relu", "Relu", "fq"),
            node("tanh", "Tanh", "relu"),
            convolution("conv", "tanh"),
        )
    )
    assert (cause.kind, cause.nodes) == ("not-quantized", ["tanh"])


def test_an_unknown_operation_stops_the_codes():
    mystery = {"name": "m", "op": "Mystery", "inputs": ["fq"], "type": "f32", "shape": [1, 4, 6, 6]}
    (cause,) = causes_of(graph(parameter(), quantizer("fq", "x"), mystery, convolution("c", "m")))
    assert (cause.code, cause.kind, cause.nodes) == ("no-rule", "no-rule", ["m"])


def chain_of(*nodes):
    return why(lpt.Rewriter(graph(parameter(), *nodes)), "conv").chain


def test_a_factor_that_was_folded_into_the_quantizer_is_named():
    chain = chain_of(
        quantizer("fq", "x"),
        node("flip", "Multiply", "fq", -2),
        pool("pool", "flip"),
        convolution("conv", "pool"),
    )
    assert [link.node for link in chain[:4]] == ["conv", "pool", "fq", "flip"]
    assert "scale −2" in chain[3].text


def test_a_quantizer_that_the_runtime_deletes_is_named():
    wide = quantizer("wide", "x", levels=65536)
    chain = chain_of(wide, pool("pool", "wide"), convolution("conv", "pool"))
    assert (chain[-1].node, "16 bits" in chain[-1].text) == ("wide", True)


def test_a_transpose_that_breaks_a_dequantization_is_named():
    chain = chain_of(
        node("q", "QuantizeLinear", "x", 0.1),
        node("turn", "Transpose", "q", [0, 1, 3, 2]),
        node("dq", "DequantizeLinear", "turn", 0.1),
        convolution("conv", "dq"),
    )
    assert chain[-1].node == "turn"


def test_any_node_knows_why_no_codes_pass_it_and_what_it_holds_back():
    rewriter = lpt.Rewriter(from_dict(relu_after_signed_codes()))
    assert [link.node for link in why(rewriter, "pool").chain] == ["relu", "fq", "conv"]
    assert [trace.layer.name for trace in why(rewriter, "fq").held_back] == ["conv"]
    assert why(rewriter, "relu.side").held_back == []


def test_dynamic_quantization_is_told_to_become_static():
    causes = causes_of(lpt.load(corpus.model("minilm-dynamic.onnx")))
    assert (causes[0].code, len(causes[0].layers)) == ("integer-operation", 36)
    assert "statically" in causes[0].fixes[0]


def test_a_healthy_model_has_no_cause():
    assert causes_of(from_dict(two_branches())) == []


@pytest.mark.parametrize(("weights", "code"), [("conv.w", "weights-only"), (None, "unquantized")])
def test_a_model_without_quantized_activations_gets_one_sentence(weights, code):
    plain = {"type": "f32", "shape": [4, 4, 1, 1], "values": [1]}
    first = convolution("conv", "x") if weights else node("conv", "Convolution", "x", plain)
    diagnosis = diagnose(
        lpt.Rewriter(graph(parameter(), first, node("b", "Convolution", "conv", plain)))
    )
    (cause,) = diagnosis.causes
    assert (cause.code, cause.layers) == (code, ["conv", "b"])
    assert diagnosis.remark == cause.message


@pytest.mark.parametrize(
    ("name", "kind", "culprit"),
    [
        ("conv-16-bit-activations", "target", "before.q"),
        ("conv-asymmetric-weights", "no-kernel", "target.w.dq"),
        ("conv-float-weights", "not-quantized", "target"),
        ("conv-maxpool-negative-scale", "math", "obstacle"),
        ("conv-per-channel-activations", "math", "before.q"),
        ("conv-relu-after-zero-point", "math", "obstacle"),
        ("conv-tanh-between", "no-rule", "obstacle"),
        ("conv-weights-wrong-axis", "math", "target.w.dq"),
        ("matmul-asymmetric-weights", "target", "target.w.dq"),
        ("matmul-one-input-float", "not-quantized", "other"),
        ("matmul-scales-on-inner-axis", "math", "before.q"),
    ],
)
def test_the_cause_names_the_obstacle(name, kind, culprit):
    (cause,) = causes_of(lpt.load(corpus.model(f"{name}.onnx")))
    assert (cause.kind, cause.layers) == (kind, ["target"])
    assert culprit in cause.nodes
    assert cause.fixes


def test_sixteen_layers_have_one_cause():
    (cause,) = causes_of(lpt.load(corpus.model("shufflenet-nncf-unfolded.xml")))
    assert (len(cause.layers), cause.kind) == (16, "math")


def test_an_ir_without_weights_is_unknown():
    diagnosis = diagnose(lpt.Rewriter(lpt.load(corpus.model("mobilenet_v2_1.0_224_i8.xml"))))
    assert {layer.verdict for layer in diagnosis.layers} == {"unknown"}
    assert [cause.kind for cause in diagnosis.causes] == ["unknown"]
