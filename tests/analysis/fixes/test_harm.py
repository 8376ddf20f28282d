"""What keeps a fix from doing harm: the limits, the lengths, saturation, and the hazards."""

import os
import re
import shlex

import numpy as np
import pytest

import lpt
from lpt.analysis.causes import diagnose
from lpt.analysis.fixes import Limits
from lpt.analysis.fixes.input_sets import InputSets
from lptviz.cli import main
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
from tests.graphs import constant, graph, node, parameter, quantizer
from tests.hazards.cases import CASES


def behind_tanh(*layers, shape=(1, 4, 6, 6)):
    tanh = node("tanh", "Tanh", "in")
    return graph(parameter(shape=shape), quantizer("in", "x", -2, 2), tanh, *layers)


def wide_layer(data, name="conv", op="Convolution", shape=(4, 4, 3, 3)):
    weights = dequantized("chain", f"{name}.w", codes(shape, "i8", -127, 128), 0.001, type="i8")
    return [*weights, node(name, op, data, f"{name}.w")]


def largest_weight(model, name="conv"):
    return np.abs(lpt.Rewriter(model).run()[name].inputs[1].constant.array.astype(int)).max()


def can_saturate(model):
    return bool(diagnose(lpt.Rewriter(model, cpu="avx2")).hazards)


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
    assert offer(model, shapes=short, max_error=0.1).best
    assert re.search("1024×8.*, but that is over", offer(model, max_error=0.1).trials[0].result)
    assert "1024×8" in offer(model, inputs={"x": np.linspace(0, 1, 128).reshape(short["x"])}).note


def test_a_layer_that_becomes_int8_loses_only_its_wide_pairs_unless_the_cpu_has_vnni():
    model = behind_tanh(wide_layer("tanh"))
    for cpu in None, "avx2":
        after = fixed(model, cpu=cpu).graph
        assert all_int8(after) and largest_weight(after) > 64 and not can_saturate(after)
    assert can_saturate(fixed(model, cpu=VNNI).graph)


def test_weights_that_only_need_a_shift_keep_every_code_that_is_safe():
    safe = np.tile([[255], [128]], (8, 10))
    weights = dequantized("chain", "w", constant(safe, "u8"), 0.001, 128, rank=2)
    own = quantized("chain", "in", "x", zero=0, rank=2)
    model = graph(parameter(shape=(4, 16)), own, weights, node("conv", "MatMul", "in", "w"))
    trial = offer(model).best
    assert trial.result.endswith("no error") and "7 bits" not in trial.text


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
BEYOND_REPAIR |= {"rows, all equal", "rows, more than columns"}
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


def scaled_by_channel(step):
    """A new quantizer for this layer is 1.5 times as coarse as the file's own."""
    factors = constant(np.reshape([1.5, 1.4, 1.3, 1.2], (1, 4, 1, 1)), "f32")
    own = quantized("chain", "in", "x", step, 0, "i8")
    return graph(parameter(), own, node("scaled", "Multiply", "in", factors), layer("scaled"))


def test_a_fix_that_passes_on_loud_noise_alone_is_refused():
    model = graph(
        parameter(), quantizer("in", "x", -4, 4), node("sq", "Multiply", "in", "in"), layer("sq")
    )
    found = offer(model)
    after = found.trials[0].apply(model)
    assert (
        error(model, after, noise(model, 4)) < 0.01 < 0.05 < error(model, after, noise(model, 0.5))
    )
    assert found.best is None and found.wants_inputs
    assert "on quiet noise" in found.trials[0].result and "loud and quiet" in found.note
    assert "the given inputs" in offer(model, inputs=noise(model, 0.5)).note
    assert offer(model, inputs=noise(model, 0.5)).best


@pytest.mark.parametrize(("step", "is_applied"), [(0.02, True), (1, False)])
def test_normalized_data_count_however_wide_the_range_is(step, is_applied):
    model = scaled_by_channel(step)
    found = offer(model)
    assert bool(found.best) == is_applied
    assert (error(model, found.trials[0].apply(model)) < 0.05) == is_applied


def test_an_exact_fix_passes_however_wide_the_range_is():
    own = quantized("chain", "in", "x", 1, 128)
    model = graph(parameter(), own, node("relu", "Relu", "in"), layer("relu"))
    assert offer(model).best.result.endswith("no error")


@pytest.mark.parametrize("form", ["QuantizeLinear", "chain"])
def test_codes_from_outside_are_quiet_around_their_zero_point(form):
    real = dequantized(form, "in", "x", 0.03, 128)
    model = graph(parameter(type="u8"), real, node("sq", "Multiply", "in", "in"), layer("sq"))
    assert "on quiet noise, but that is over" in offer(model).trials[0].result


def with_offset(offset):
    """A classifier whose weights take all 8 bits, and whose scores share an offset."""
    return graph(
        parameter(shape=(4, 16)),
        quantized("chain", "in", "x", zero=0, rank=2),
        dequantized("chain", "w", codes((16, 10), "u8", 1, 256), 0.001, 128, rank=2),
        node("conv", "MatMul", "in", "w"),
        node("y", "Add", "conv", offset),
    )


def test_an_offset_of_all_scores_hides_no_error():
    plain, shifted = (offer(with_offset(each)).trials[0].error for each in (0.0, -100.0))
    assert shifted == pytest.approx(plain, rel=0.2)


def test_a_fix_refused_for_its_safety_is_offered_exact_for_vnni(tmp_path, capsys):
    model = with_offset(-100.0)
    safe, exact, *_ = offer(model, max_error=0.001).trials
    assert (safe.cpu, exact.cpu, exact.to_accept) == (None, VNNI, Limits(max_error=0.001))
    assert "no error, but conv could then saturate" in exact.result
    assert not any(each.cpu for each in offer(model, cpu="avx2", max_error=0.001).trials)

    path, saved = tmp_path / "model.json", tmp_path / "out.json"
    lpt.save(model, path)
    main(["fix", str(path), "-o", str(saved), "--max-error", "0.1"])
    assert not all_int8(lpt.load(saved))
    command = re.search("only with VNNI: lptviz (.*)", capsys.readouterr().out)[1]
    main(shlex.split(command, posix=os.name != "nt"))
    assert all_int8(lpt.load(saved)) and "with no error" in capsys.readouterr().out


def test_outputs_that_are_constant_show_no_error_and_so_let_only_exact_fixes_pass():
    dead = quantized("chain", "y", "conv", scale=1000)
    found = offer(behind_tanh(layer("tanh"), dead))
    assert found.best is None and "outputs are constant" in found.trials[0].objection
    own = quantized("chain", "in", "x")
    assert offer(graph(parameter(), own, node("relu", "Relu", "in"), layer("relu"), dead)).best


def test_a_small_gain_is_not_free_because_the_outputs_hide_its_error():
    large = layer("in", "large", shape=(512, 4, 3, 3))
    model = behind_tanh(large, layer("tanh"), quantized("chain", "y", "conv", scale=1000))
    assert offer(model).to_accept == Limits(min_gain=0)


def test_a_few_scores_are_measured_on_several_texts():
    table = constant(np.random.default_rng(0).normal(size=(100, 8)), "f32")
    model = graph(
        parameter("x", (1, 4), "i64"),
        node("words", "Gather", table, "x", 0),
        node("y", "ReduceMean", "words", [1, 2]),
    )
    (group,) = next(InputSets(model, [model["x"].output], [], {}).choices[0]()).groups
    assert len({text.tobytes() for each in group.samples for text in each.values()}) >= 4
