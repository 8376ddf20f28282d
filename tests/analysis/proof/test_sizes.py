"""Steps that are right or wrong only at some sizes, or only on inputs that belong together."""

import numpy as np
import pytest

import lpt
from lpt.analysis.proof import check_patch, check_step, region, shrinking
from lpt.graph import Constant, Patch
from lpt.ops import make_node
from lpt.rules import Draft, rule, sink
from tests import corpus
from tests.analysis.proof.graphs import after_codes, convolution, first_step, planted
from tests.graphs import constant, graph, node, parameter

HUGE = 10**5


def summing_in(integer_type):
    def rewrite(match):
        draft, found = Draft(match), match.dequantization
        total = draft.change(match.node, {0: found.data}, type=integer_type)
        draft.dequantize(total.output, None, found.scale, match.node.output, like=found)
        return draft.patch()

    return planted("ReduceSum", rewrite)


@pytest.mark.parametrize(
    ("shape", "axis"), [((1, -1), 1), ((-1, 4), 0), ((-1, 8, -1, -1), 2), ((2, -1, 300), 1)]
)
def test_a_sum_that_overflows_only_on_a_long_axis_is_wrong(shape, axis):
    real = node("real", "Convert", "x", type="f32"), node("dq", "Multiply", "real", 0.05)
    model = graph(parameter(shape=shape, type="u8"), *real, node("sum", "ReduceSum", "dq", [axis]))
    assert check_step(first_step(model, summing_in("u16"))).outcome == "wrong"
    assert check_step(first_step(model, summing_in("i32"))).outcome == "exact"


@pytest.mark.parametrize(("integer_type", "outcome"), [("u16", "wrong"), ("i32", "exact")])
def test_a_product_is_tried_on_a_long_inner_axis(integer_type, outcome):
    def rewrite(match):
        draft = Draft(match)
        codes = [match.graph.producer(each).inputs[0] for each in match.node.inputs]
        total = draft.add("MatMul", codes, type=integer_type)
        draft.add("Convert", [total], type="f32", output=match.node.output)
        return draft.patch()

    model = graph(
        *(parameter(name, (2, -1, -1), "u4") for name in "ab"),
        *(node(f"real_{name}", "Convert", name, type="f32") for name in "ab"),
        node("product", "MatMul", "real_a", "real_b"),
    )
    assert (
        check_step(first_step(model, rule("planted", at="MatMul", pattern=[])(rewrite))).outcome
        == outcome
    )


@pytest.mark.parametrize(
    "model",
    [
        after_codes(node("t", "Transpose", "dq", [1, 0]), shape=(HUGE, HUGE)),
        after_codes(node("r", "Reshape", "dq", [1, 3, 2**28]), shape=(1, 3, 2**14, 2**14)),
        after_codes(node("r", "Reshape", "dq", [2**16, 16, 256]), shape=(2**16, 2**12)),
        after_codes(node("m", "ReduceMean", "dq", [2, 3]), shape=(1, 3, HUGE, HUGE)),
    ],
)
def test_a_huge_step_is_shrunk(model):
    proof = check_step(first_step(model))
    assert proof.passed and proof.values and "reduced size" in proof.text


def test_a_huge_step_that_is_wrong_is_caught():
    def doubled(match):
        draft = Draft(match)
        twice = draft.add("Add", [match.dequantization.data, Constant.of(1, "u8")])
        return sink(match, keeps_integers=True, inputs={0: twice}, draft=draft)

    model = after_codes(node("t", "Transpose", "dq", [1, 0]), shape=(HUGE, HUGE))
    assert check_step(first_step(model, planted("Transpose", doubled))).outcome == "wrong"


def test_weights_past_the_limit_are_cut(monkeypatch):
    monkeypatch.setattr(region, "MAX_ELEMENTS", 100_000)
    monkeypatch.setattr(shrinking, "SMALL_ENOUGH", 4096)
    model = after_codes(convolution("dq", 128, 128), shape=(1, 128, 4, 4))
    proof = check_step(first_step(model, only=["convolution"]))
    assert proof.passed and "reduced size" in proof.text


@pytest.mark.parametrize("between", ["Multiply", "Subtract"])
@pytest.mark.parametrize("target", ["openvino", "ideal"])
def test_inputs_that_come_from_the_same_codes_are_drawn_together(between, target):
    factors = constant(np.linspace(0.5, 2, 4).reshape(1, 4, 1, 1).tolist())
    model = graph(
        parameter(type="i8"),
        node("real", "Convert", "x", type="f32"),
        node("dq", "Multiply", "real", 0.03),
        node("other", between, "real", factors),
        node("sum", "Add", "dq", "other"),
        node("both", "Concat", "other", "sum", axis=1),
    )
    verification = lpt.verify(lpt.Rewriter(model, target))
    assert verification.steps and verification.passed


def test_the_cases(lptviz):
    assert lptviz("verify", corpus.case("checks/verify-false-alarm.onnx")).status == 0
    outcome = lptviz(
        "verify", corpus.case("checks/sum.json"), "--rules", corpus.case("checks/sum16.py")
    )
    assert outcome.status == 1 and "sum16 at n: WRONG" in outcome.out


@pytest.mark.parametrize(("least", "outcome"), [(-128, "exact"), (-127, "wrong")])
def test_sampled_weights_keep_the_ends_of_each_channel(least, outcome):
    codes = np.zeros((64, 2048), np.int8)
    codes[-1, -1] = -128
    scales = constant(np.linspace(1, 2, 64).reshape(64, 1))
    model = graph(
        node("real", "Convert", constant(codes, "i8"), type="f32"),
        node("dq", "Multiply", "real", scales),
    )
    real, old = model["real"], model["dq"]
    clamp = make_node("clamp", "Clamp", [real.output], {"min": least, "max": 127})
    new = old.replace(inputs=(clamp.output, old.inputs[1]))
    proof = check_patch(model, Patch((real, old), (real.replace(), clamp, new)))
    assert proof.outcome == outcome and (proof.values < codes.size) == proof.passed
