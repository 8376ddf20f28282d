"""Which fixes are chosen, and what is said of them."""

import json
import pickle

import numpy as np
import pytest

import lpt
from lpt.analysis.fixes import Edit, Fixer, Job
from lpt.worker import Worker
from tests.analysis.fixes.graphs import (
    all_int8,
    error,
    fixed,
    layer,
    noise,
    offer,
    quantized,
)
from tests.graphs import document, graph, node, parameter, quantizer


def tanh_between():
    return [parameter(), quantizer("in", "x", -2, 2), node("tanh", "Tanh", "in"), layer("tanh")]


def float_input():
    beside = [quantizer("in", "x"), layer("in", "healthy")]
    return graph(parameter(), *beside, parameter("y"), layer("y"))


def test_the_error_is_that_of_running_both_models():
    model = graph(*tanh_between())
    inputs = noise(model)
    found = offer(model, inputs=inputs)
    assert found.best.error == pytest.approx(error(model, found.best.apply(model), inputs))
    assert (found.best.macs, found.best.share) == (4 * 4 * 9 * 16, 1)
    assert "the given inputs" in found.note
    assert "noise" in offer(model).note


def test_noise_shows_what_a_coarse_step_costs_near_zero():
    model = graph(
        parameter(shape=(1, 4, 32, 32)),
        quantizer("in", "x", -4, 4),
        node("square", "Multiply", "in", "in"),
        layer("square"),
    )
    inputs = {"x": np.random.default_rng(1).normal(0, 0.375, (1, 4, 32, 32)).astype("f4")}
    trial = offer(model).trials[0]
    assert trial.error == pytest.approx(error(model, trial.apply(model), inputs), rel=0.3)


def test_any_node_of_the_chain_gets_the_offer():
    model = graph(*tanh_between())
    assert offer(model, "tanh") == offer(model, "conv")
    assert offer(model, "x").trials == []


def test_the_input_graph_is_left_alone():
    model = graph(*tanh_between())
    nodes, before = list(model), lpt.evaluate(model, noise(model))
    assert all_int8(fixed(model).graph)
    assert list(model) == nodes
    assert np.array_equal(lpt.evaluate(model, noise(model))["conv"], before["conv"])


def test_a_range_is_never_invented():
    model = float_input()
    assert offer(model).trials == []
    assert offer(model).wants_inputs
    outcome = fixed(model, noise(model, reach=7))
    assert all_int8(outcome.graph)
    assert outcome.graph["conv/quantize"].inputs[2].array == pytest.approx(7, abs=0.2)


def test_an_unquantized_model_is_left_as_it_is():
    outcome = fixed(graph(parameter(), node("tanh", "Tanh", "x"), layer("tanh")))
    assert (outcome.applied, outcome.error) == ([], None)
    assert "never guessed" in outcome.left[0][1].note


def test_a_fix_that_wrecks_the_outputs_is_shown_but_not_applied():
    scales = np.array([1e-3, 1e-3, 1e-3, 50])
    model = graph(parameter(), quantized("chain", "in", "x", scales), layer("in"))
    inputs = noise(model, reach=0.1)
    trials = offer(model, inputs=inputs).trials
    wrecking = next(trial for trial in trials if "one scale" in trial.text)
    assert wrecking.error > 0.9
    assert "over the limit" in wrecking.objection
    assert wrecking not in fixed(model, inputs).applied


def test_one_scale_keeps_the_clipping_of_each_channel():
    scales = np.array([0.005, 0.01, 0.015, 0.02])
    model = graph(parameter(), quantized("chain", "in", "x", scales), layer("in"))
    trial = next(each for each in offer(model).trials if "one scale" in each.text)
    assert error(model, trial.apply(model), noise(model, reach=10)) < 0.02


def test_the_limit_can_be_set():
    model = graph(*tanh_between())
    assert fixed(model, max_error=1e-4).applied == []
    assert len(fixed(model, max_error=0.02).applied) == 1


def test_a_fix_that_brings_a_hazard_is_not_applied():
    model = graph(*tanh_between())
    target = lpt.Rewriter(model).target

    def fault(match, patch):
        return patch and lpt.graph.Hazard("conv", "planted", "it is wrong")

    (trial,) = (
        Fixer(lpt.Rewriter(model, target._replace(faults={"convolution": (fault,)})))
        .offer("conv")
        .trials
    )
    assert (trial.gained, trial.objection) == (("conv",), "it brings the hazard planted")


def test_a_layer_that_stays_float_is_not_changed():
    model = graph(
        parameter(),
        parameter("y"),
        quantizer("in", "x", -2, 2),
        node("tanh", "Tanh", "in"),
        layer("tanh"),
        node("other", "Tanh", "in"),
        node("product", "MatMul", "other", "y"),
    )
    outcome = fixed(model)
    assert [trial.gained for trial in outcome.applied] == [("conv",)]
    assert outcome.graph["product"].inputs == model["product"].inputs


def test_every_cause_is_fixed_and_progress_is_told():
    second = [
        quantized("chain", "mid", "conv", np.array([0.03, 0.031, 0.032, 0.033])),
        layer("mid", "last"),
    ]
    told = []
    model = graph(*tanh_between(), *second)
    outcome = Fixer(lpt.Rewriter(model), max_error=0.2).fix_all(lambda *done: told.append(done))
    assert [trial.gained for trial in outcome.applied] == [("conv",), ("last",)]
    shares = [done / total for done, total in told]
    assert shares == sorted(shares)
    assert (shares[0], 0.5 in shares, shares.index(1)) == (0, True, len(shares) - 1)
    assert (outcome.after.coverage.int8, outcome.left) == (2, [])


def test_the_error_is_measured_around_an_unknown_operation():
    def mystery(name, data, shape):
        return {"name": name, "op": "Mystery", "inputs": [data], "type": "f32", "shape": shape}

    _, _, *rest = tanh_between()
    first = [mystery("first", "x", [1, 4, 6, 6]), quantizer("in", "first", -2, 2)]
    found = offer(graph(parameter(), first, *rest, mystery("last", "conv", [3])))
    assert 0 < found.best.error < 0.02
    assert "before Mystery" in found.note


def test_a_job_goes_on_from_the_changes_so_far_in_another_process(tmp_path):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(document(*tanh_between())), encoding="utf-8")
    job = Job(path, "openvino", changes=(Edit("in", "levels", "255"),))
    with Worker() as worker:
        trial = worker.submit(job.offer, "conv").result(60).best
    assert trial == pickle.loads(pickle.dumps(job.best()))
    assert job._replace(changes=(*job.changes, trial)).best() is None
