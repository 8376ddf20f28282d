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
