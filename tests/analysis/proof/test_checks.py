import pickle

import pytest

import lpt
from lpt.analysis.proof import Region, check, check_patch, check_step, region, verify
from lpt.graph import Constant, Patch
from lpt.rules import Draft, rule, sink
from tests import corpus
from tests.analysis.proof.graphs import (
    after_codes,
    blind_sink,
    channels,
    convolution,
    dequantized,
    first_step,
    max_pool,
    planted,
)
from tests.graphs import constant, graph, node, parameter


def bypass(at):
    @rule("bypass", at=at, pattern=[])
    def rewrite(match):
        draft = Draft(match)
        draft.redirect(match.node.output, match.node.inputs[0])
        return draft.patch()

    return rewrite


def test_exact_says_on_how_many_values():
    proof = check_step(first_step(after_codes(max_pool(), shape=(1, 8, 32, 34))))
    assert (proof.outcome, proof.text) == ("exact", "exact on 2,176 values") and proof.passed


def test_a_large_region_is_checked_at_a_reduced_size():
    model = after_codes(convolution("dq", 8), shape=(1, 8, 1000, 1000), zero_point=3)
    proof = check_step(first_step(model))
    assert proof.outcome == "exact" and 1000 < proof.values < 20_000


def test_a_dequantization_that_stays_for_another_consumer_is_part_of_the_region():
    step = first_step(after_codes(max_pool(), node("other", "Tanh", "dq"), zero_point=7))
    assert [each.name for each in step.patch.removed] == ["pool"]
    assert [each.name for each in Region.of(step.before, step.patch).inputs] == ["q"]
    assert check_step(step).outcome == "exact"


@pytest.mark.parametrize(("scale", "outcome"), [(0.5, "exact"), (0.25, "wrong")])
def test_reading_a_twin_of_the_input(scale, outcome):
    model = after_codes(
        dequantized("q", None, scale, "twin"),
        node("a", "Tanh", "dq"),
        node("b", "Relu", "dq"),
        node("c", "Relu", "twin"),
    )
    old = model["b"]
    patch = Patch((old,), (old.replace(inputs=(model["twin"].output,)),))
    assert check_patch(model, patch).outcome == outcome


@pytest.mark.parametrize(
    ("producer", "outcome"),
    [
        (node("p", "Relu", "x"), "exact"),
        (node("p", "FakeQuantize", "x", -1, 1, 0, 100, levels=101, type="i8"), "exact"),
        (node("p", "FakeQuantize", "x", -1, 1, -1, 99, levels=101, type="i8"), "wrong"),
        (node("p", "Tanh", "x"), "wrong"),
    ],
)
def test_a_rule_may_rely_on_what_the_producer_can_give(producer, outcome):
    model = graph(
        parameter("x", [2, 3]),
        producer,
        node("moved", "Transpose", "p", [1, 0]),
        node("abs", "Abs", "moved"),
    )
    assert check_step(first_step(model, bypass("Abs"))).outcome == outcome


def test_floats_reach_past_the_bounds_of_a_clamp_however_far_they_are():
    model = graph(
        parameter("x", [4]),
        node("small", "Multiply", "x", 1e-6),
        node("clamp", "Clamp", "small", min=-5e4, max=5e4),
    )
    assert check_step(first_step(model, bypass("Clamp"))).outcome == "wrong"


def test_ties_of_an_odd_zero_point():
    quantize = node("q", "QuantizeLinear", "x", 1.0, constant(1, "u8"))
    proof = check_step(first_step(graph(parameter("x", [64]), quantize)))
    assert (proof.outcome, proof.steps) == ("ties", 1) and "ties" in proof.text and proof.passed


@pytest.mark.parametrize(("stated", "outcome"), [(0.5, "rounds"), (0.3, "wrong"), (0, "wrong")])
def test_rounding_must_stay_within_what_is_stated(stated, outcome):
    def integer_pool(match):
        draft = Draft(match)
        draft.rounds("whole codes", stated, match.dequantization.scale)
        return sink(match, keeps_integers=True, draft=draft)

    model = after_codes(node("pool", "AvgPool", "dq", kernel=[2, 2]))
    step = first_step(model, planted("AvgPool", integer_pool))
    proof = check(pickle.loads(pickle.dumps(Region.of(step.before, step.patch))))
    assert proof.outcome == outcome
    assert proof.steps == pytest.approx(0.5 if proof.passed else 0, abs=0.01)


def test_the_worst_element_comes_with_its_inputs():
    model = after_codes(node("relu", "Relu", "dq"), zero_point=100, scale=channels(1, 3, 2))
    proof = check_step(first_step(model, blind_sink("Relu")))
    worst = proof.worst
    assert (worst.node, worst.index[1], worst.before, worst.after) == ("relu", 1, 0, -300)
    assert proof.text.endswith("is 0, but would become −300 (q = 0; z = 100 and s = 3)")


def test_a_rewrite_that_cancels_away_the_numbers_is_wrong():
    def detour(match):
        draft, far = Draft(match), Constant.of(1e9)
        shifted = draft.add("Add", [match.dequantization.output, far])
        draft.change(match.node, {0: draft.add("Subtract", [shifted, far])})
        return draft.patch()

    step = first_step(after_codes(node("relu", "Relu", "dq")), planted("Relu", detour))
    assert check_step(step).outcome == "wrong"


def test_a_changed_shape_or_type_is_wrong_at_any_size():
    large = after_codes(max_pool(), shape=(1, 3, 200, 200))
    proof = check_step(first_step(large, blind_sink("MaxPool", attrs={"strides": (1, 1)})))
    assert proof.text == "WRONG: pool is f32 1×3×100×100, but would become f32 1×3×199×199"
    converted = graph(parameter("q", [2], "u8"), node("real", "Convert", "q", type="f32"))
    proof = check_step(first_step(converted, bypass("Convert")))
    assert proof.text == "WRONG: real is f32 2, but would become u8 2"


def test_a_patch_that_leaves_a_consumer_without_its_value_is_wrong():
    model = after_codes(max_pool())
    proof = check_patch(model, Patch((model["dq"],), ()))
    assert proof.outcome == "wrong" and "pool reads dq" in proof.text


@pytest.mark.parametrize("shape", [(-1, 3, -1, -1), (-1, -1, -1, -1)])
def test_dynamic_lengths(shape):
    model = after_codes(max_pool(), shape=shape, scale=channels(1, 2, 3))
    assert check_step(first_step(model)).outcome == "exact"
    model = after_codes(max_pool(), shape=shape, scale=channels(1, -2, 3))
    assert check_step(first_step(model, blind_sink("MaxPool"))).outcome == "wrong"


def test_dynamic_lengths_are_chosen_to_fit_a_reshape():
    reshape = node("flat", "Reshape", "dq", [0, 7, 11], special_zero=True)
    assert check_step(first_step(after_codes(reshape, shape=(-1, -1)))).outcome == "exact"


def test_a_dynamic_length_is_chosen_to_fit_a_static_one():
    other = parameter("other", [7, 3], "u8"), node("dq2", "Multiply", "other", 0.5)
    model = after_codes(*other, node("both", "Concat", "dq", "dq2", axis=1), shape=(-1, 3))
    assert check_step(first_step(model)).outcome == "exact"


def test_indices_that_are_computed_at_run_time_are_valid():
    gather = node("gather", "Gather", "dq", "indices", 0)
    model = after_codes(parameter("indices", [6], "i64"), gather, shape=(5, 4))
    assert check_step(first_step(model, blind_sink("Gather"))).outcome == "exact"


def test_nan_before_the_step_is_said():
    model = after_codes(node("log", "Log", "dq"), zero_point=128)
    same = Patch((model["log"],), (model["log"].replace(),))
    proof = check_patch(model, same)
    assert proof.outcome == "exact" and "NaN even before" in proof.text
    model = graph(
        parameter("x", [4]), node("p", "Clamp", "x", min=-2, max=-1), node("log", "Log", "p")
    )
    proof = check_patch(model, Patch((model["log"],), (model["log"].replace(),)))
    assert proof.outcome == "unchecked" and "NaN" in proof.text


def test_what_cannot_be_run_never_passes(monkeypatch):
    unknown = node("odd", "Mystery", "dq", type="f32") | {"shape": [1, 3, 4, 4]}
    model = after_codes(unknown)
    old = model["odd"]
    proof = check_patch(model, Patch((old,), (old.replace(attrs={"mode": 2}),)))
    assert proof.text == "not checked: odd is the unknown operation Mystery" and not proof.passed

    old = model["dq"]
    absent = old.replace(inputs=(old.inputs[0], Constant("f32", (), None)))
    assert "weights are missing" in check_patch(model, Patch((old,), (absent,))).text

    monkeypatch.setattr(region, "MAX_ELEMENTS", 10)
    result = verify(lpt.Rewriter(after_codes(max_pool()), only=["max-pool"]))
    assert result.unchecked == result.steps != [] and not result.passed and not result.first_wrong
    assert "memory limit" in result.text


def test_a_region_holds_no_folded_weights():
    model = after_codes(convolution("dq", 64, 64), shape=(1, 64, 4, 4))
    step = first_step(model, only=["convolution"])
    assert len(pickle.dumps(Region.of(step.before, step.patch))) < 1.2 * 64 * 64 * 9


@pytest.mark.parametrize("target", ["openvino", "openvino-2020", "ideal"])
@pytest.mark.parametrize(
    "name",
    [
        "landmarks-regression-retail-0009.xml",
        "qdq_with_multi_consumer_dq_nodes.onnx",
        "conv-16-bit-activations.onnx",
        "matmul-asymmetric-weights.onnx",
    ],
)
def test_no_false_alarm_on_real_models(name, target):
    result = verify(lpt.Rewriter(lpt.load(corpus.model(name)), target))
    assert result.steps and result.passed, result.text


def test_subnormal_results_are_no_false_alarm():
    model = graph(
        parameter("x", [64]),
        node("shifted", "Add", "x", -0.00046705),
        node("scaled", "Multiply", "shifted", 2.0154e-39),
    )
    assert check_step(first_step(model, only=["swap-add-multiply"])).outcome == "exact"
