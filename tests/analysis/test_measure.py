"""The error of a model is that of its worst output, or of the worst part of one."""

import math

import numpy as np
import pytest

import lpt
from lpt.analysis.measure import Measure, before_softmax
from lpt.ops import bind_inputs
from tests.graphs import graph, node, parameter, quantizer

MYSTERY = {"name": "scores", "op": "Mystery", "inputs": ["s"], "type": "f32", "shape": [1, -1, 3]}
TAILS = {
    "none": [node("y", "Identity", "both")],
    "a quantizer": [quantizer("y", "both", 0, 1000, 2**16)],
    "a dequantization": [
        node("centred", "Subtract", "both", 0.0),
        node("y", "Multiply", 2.0, "centred"),
    ],
    "rearranged": [
        node("turned", "Transpose", "both", [1, 2, 0]),
        node("flat", "Reshape", "turned", [2, -1], special_zero=False),
        node("y", "Transpose", "flat", [1, 0]),
    ],
    "joined again": [node("y", "Concat", "both", "both", "b", axis=1)],
}


def head(tail, length=2, scores=None):
    return graph(
        parameter("b", (1, 4, 3)),
        parameter("s", (1, length, 3)),
        scores or node("scores", "Relu", "s"),
        node("both", "Concat", "b", "scores", axis=-2),
        tail,
    )


def inputs(score=0.5):
    return {"b": np.full((1, 4, 3), 600.0), "s": np.full((1, 2, 3), score)}


@pytest.mark.parametrize("length", [2, -1])
@pytest.mark.parametrize("tail", TAILS.values(), ids=TAILS)
def test_small_scores_count_beside_large_boxes(tail, length):
    model = head(tail, length)
    measure = Measure(model, [bind_inputs(model, inputs())])
    error = measure.error([lpt.evaluate(model, inputs(0))], [lpt.evaluate(model, inputs())])
    assert error == (1, "y", "scores")
    assert error.place == "the part scores of y"


def test_the_worst_output_counts_and_the_samples_count_together():
    model = graph(parameter(shape=(1,)), node("a", "Relu", "x"), node("b", "Abs", "x"))
    right = [{"a": np.array([100.0]), "b": np.array([x])} for x in (3.0, 4.0)]
    found = [{"a": np.array([101.0]), "b": np.array([x])} for x in (3.0, 5.0)]
    measure = Measure(model, [bind_inputs(model, {"x": [1]})] * 2)
    assert measure.error(found, right) == (pytest.approx(0.2), "b", None)
    assert measure.error_of("a", found, right).value == pytest.approx(0.01)
    found[1]["a"] = np.zeros(2)
    assert measure.error(found, right) == (math.inf, "a", None)


def test_an_output_stays_whole_where_the_lengths_of_its_parts_cannot_be_found():
    model = head(TAILS["none"], scores=MYSTERY)
    right = [{"y": np.ones((1, 6, 3))}]
    error = Measure(model, [bind_inputs(model, inputs())]).error([{"y": right[0]["y"] * 2}], right)
    assert error == (1, "y", None)


def test_a_last_softmax_is_found_behind_a_quantizer():
    softmax = node("softmax", "Softmax", "x", axis=1)
    model = graph(parameter(), softmax, quantizer("y", "softmax"), node("z", "Exp", "softmax"))
    assert before_softmax(model, model.outputs["y"]).name == "softmax"
    assert before_softmax(model, model.outputs["z"]) is None


def error_of_scores(shape, offsets, tail=None):
    """Of scores that are off by a tenth of their spread, whatever they share along one axis."""
    model = graph(parameter(shape=shape), node("y", "Identity", "x"), *([tail] if tail else []))
    scores, noise = np.random.default_rng(0).normal(size=(2, *shape))
    measure = Measure(model, [{}], {"y": model["y"].output})
    return measure.error([{"y": scores + offsets + noise / 10}], [{"y": scores + offsets}]).value


@pytest.mark.parametrize(
    ("shape", "offsets", "tail"),
    [
        ((4, 100), (4, 1), None),
        ((4, 100, 1, 1), (4, 1, 1, 1), None),
        ((1, 8, 50), (1, 8, 1), None),
        ((1, 20, 4, 5), (1, 1, 4, 5), None),
        ((1, 50, 8), (1, 1, 8), node("p", "Softmax", "y", axis=1)),
    ],
)
def test_what_the_scores_of_all_classes_share_is_no_signal(shape, offsets, tail):
    shared = np.random.default_rng(1).uniform(-100, -10, offsets)
    assert error_of_scores(shape, shared, tail) == pytest.approx(0.1, rel=0.15)


def test_the_colours_of_a_picture_are_no_classes():
    assert error_of_scores((1, 3, 8, 8), 100) < 0.002


def test_a_masked_score_hides_no_error():
    for mask in -np.inf, -1e30:
        assert error_of_scores((4, 100), np.r_[mask, [50] * 99]) == pytest.approx(0.1, rel=0.15)


def test_scores_that_are_all_alike_have_only_their_plain_error():
    model = graph(parameter(shape=(1, 2)), node("y", "Identity", "x"))
    found, right = ([{"y": np.array([[5.0, each]])}] for each in (5.01, 5.0))
    assert Measure(model, [{}]).error(found, right).value < 0.002
