"""What keeps a fix from doing harm: the limits, the lengths, saturation, and the hazards."""

import numpy as np
import pytest

import lpt
from lpt.analysis.causes import diagnose
from lpt.analysis.fixes import Limits
from tests.analysis.fixes.graphs import (
    VNNI,
    all_int8,
    codes,
    dequantized,
    error,
    fixed,
    layer,
    noise,
    offer,
    quantized,
)
from tests.graphs import graph, node, parameter, quantizer
from tests.hazards.cases import CASES


def behind_tanh(*layers, shape=(1, 4, 6, 6)):
    tanh = node("tanh", "Tanh", "in")
    return graph(parameter(shape=shape), quantizer("in", "x", -2, 2), tanh, *layers)


def wide_layer(data, name="conv", op="Convolution", shape=(4, 4, 3, 3)):
    weights = dequantized("chain", f"{name}.w", codes(shape, "i8", -127, 128), 0.001, type="i8")
    return [*weights, node(name, op, data, f"{name}.w")]


def largest_weight(model, name="conv"):
    return np.abs(lpt.Rewriter(model).run()[name].inputs[1].constant.array.astype(int)).max()


def test_a_refused_fix_names_the_limit_that_accepts_it():
    model = behind_tanh(layer("tanh"))
    refused = offer(model, max_error=0.001)
    assert (refused.best, refused.trials[0].gained) == (None, ("conv",))
    assert all_int8(fixed(model, **refused.to_accept._asdict()).graph)
    assert fixed(model, max_error=0.85 * refused.to_accept.max_error).applied == []


@pytest.mark.parametrize(("op", "is_applied"), [("Tanh", False), ("Relu", True)])
def test_a_small_gain_is_taken_only_if_it_is_free(op, is_applied):
    large = layer("in", "large", shape=(512, 4, 3, 3))
    model = graph(
        parameter(), quantized("chain", "in", "x"), large, node("op", op, "in"), layer("op")
    )
    assert bool(fixed(model).applied) == is_applied
    assert is_applied or offer(model).to_accept == Limits(min_gain=0)
    assert all_int8(fixed(model, min_gain=0).graph)


def test_a_small_part_of_a_concatenated_output_counts():
    loud = node("loud", "Multiply", "small", 1000)
    model = behind_tanh(
        layer("tanh"), layer("in", "small"), loud, node("y", "Concat", "loud", "conv", axis=1)
    )
    trial = offer(model, inputs=noise(model)).best
    assert trial.error > 100 * error(model, trial.apply(model))
    assert "the part conv of y" in trial.result


@pytest.mark.parametrize("shape", [(1, -1, 8), (-1, 8)])
def test_a_fix_is_measured_at_a_long_length_too(shape, monkeypatch):
    monkeypatch.setattr("lpt.analysis.fixes.input_sets.LENGTHS", [16, 1024])
    model = graph(
        parameter(shape=shape),
        quantizer("in", "x", -0.5, 0.5),
        node("scores", "MatMul", "x", "x", transpose_b=True),
        node("weights", "Softmax", "scores", axis=-1),
        node("conv", "MatMul", "weights", "in"),
    )
    short = {"x": [16 if length < 0 else length for length in shape]}
    assert offer(model, shapes=short).best
    assert "1024×8, but that is over" in offer(model).trials[0].result
    assert "1024×8" in offer(model, inputs={"x": np.linspace(0, 1, 128).reshape(short["x"])}).note


def test_a_layer_that_becomes_int8_gets_7_bits_unless_the_cpu_has_vnni():
    model = behind_tanh(wide_layer("tanh"))
    assert largest_weight(fixed(model).graph) == 64
    assert diagnose(lpt.Rewriter(fixed(model, cpu="avx2").graph, cpu="avx2")).hazards == []
    assert largest_weight(fixed(model, cpu=VNNI).graph) > 120


def test_a_depthwise_layer_keeps_8_bits():
    model = behind_tanh(wide_layer("tanh", op="GroupConvolution", shape=(4, 1, 1, 3, 3)))
    outcome = fixed(model)
    assert all_int8(outcome.graph) and largest_weight(outcome.graph) > 120


def test_a_layer_that_could_saturate_before_is_left_alone_and_named():
    model = behind_tanh(layer("tanh"), wide_layer("in", "old"))
    outcome = fixed(model)
    assert (outcome.saturating, largest_weight(outcome.graph, "old") > 120) == ("old", True)
    assert fixed(model, cpu=VNNI).saturating is None


def test_7_bits_from_an_observed_range_are_kept_by_a_clamp():
    model = graph(
        parameter("x", (6, 8)),
        parameter("y", (8, 6)),
        quantizer("in", "x", -2, 2),
        node("conv", "MatMul", "in", "y"),
    )
    after = fixed(model, noise(model, reach=1)).graph
    second = after.source(after["conv"].inputs[1])
    step = (second.inputs[2].array - second.inputs[1].array) / 255
    assert after.source(second.inputs[0]).attrs["max"] == pytest.approx(64 * step)


BEYOND_REPAIR = {"inverted input", "uncut", "rows, of two activations", "reduction"}
"""For these no fix is known, or each is over the limit."""


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.code])
def test_a_hazard_is_repaired_or_said_to_remain(name):
    model, inputs = CASES[name].build()
    outcome = fixed(model)
    left = diagnose(lpt.Rewriter(outcome.graph)).hazards
    assert [each.code for each in left] == [h.code for alike, _ in outcome.hazards for h in alike]
    assert name in BEYOND_REPAIR or not left
    assert error(model, outcome.graph, inputs) < 0.05


def test_a_model_that_computes_nan_shows_no_error_and_so_is_not_fixed():
    below_zero = node("below", "Subtract", "conv", 100)
    found = offer(behind_tanh(layer("tanh"), below_zero, node("y", "Sqrt", "below")))
    assert found.best is None and "NaN" in found.trials[0].objection
