"""What is bypassed, where the error is read, and who is blamed."""

import tracemalloc

import numpy as np
import pytest

import lpt
from lpt.analysis.accuracy import Study, repair
from tests import corpus
from tests.analysis.accuracy import graphs
from tests.analysis.accuracy.graphs import layer, node, pair, quantizer, rewriter, samples


def blamed(result):
    return [(each.kind, *each.nodes) for each in result.culprits]


@pytest.mark.parametrize("high", [5, 6])
def test_a_quantizer_that_stands_for_a_relu_keeps_that_work(high, tmp_path):
    gain = 8 if high == 6 else 1  # Only a Relu6 may cut off what lies above.
    nodes = [*layer("mix", "x", gain * graphs.weights()), *pair("relu", "mix", high / 255)]
    result = lpt.accuracy(rewriter(tmp_path, nodes), samples())
    assert 0 < result.error < 0.02


def test_no_relu_is_dropped_from_an_input(tmp_path):
    result = lpt.accuracy(rewriter(tmp_path, pair("q", "x", 8 / 255)), samples())
    assert blamed(result) == [("zero-point", "q")]


def test_a_reference_tells_a_false_relu_from_a_true_one(tmp_path):
    nodes = [*layer("a", "x"), *pair("true", "a", 0.02), *layer("b", "true/real")]
    run = rewriter(tmp_path, [*nodes, *pair("false", "b", 0.03)])
    floats = [*layer("a", "x"), node("relu", "Relu", "a"), *layer("b", "relu")]
    reference = lpt.load(graphs.written(tmp_path / "float.json", floats))
    assert lpt.accuracy(run, samples()).passed
    study = Study(run, samples(), reference)
    assert blamed(study.result) == [("zero-point", "false")]
    assert repair(study).passed


def test_a_floor_does_not_hide_an_erased_mask(tmp_path):
    nodes = [
        node("is_padding", "Less", "x", -0.5),
        node("mask", "Select", "is_padding", -1e4, 0),
        *pair("q", "mask", 1),
        node("scores", "Subtract", "q/real", "x"),
        node("weights", "Softmax", "scores", axis=1),
        *layer("mix", "weights"),
    ]
    study = Study(rewriter(tmp_path, nodes), samples())
    assert blamed(study.result) == [("mask", "q")]
    assert repair(study).score.error.value < 0.01


def test_quantizers_with_one_grid_are_one_culprit(tmp_path):
    order = {"type": "i64", "shape": [2], "values": [1, 0]}
    nodes = [quantizer("a", "x", -0.2, 0.2), node("t", "Transpose", "a", order)]
    result = lpt.accuracy(rewriter(tmp_path, [*nodes, quantizer("b", "t", -0.2, 0.2)]), samples())
    assert blamed(result) == [("clipping", "a", "b")]


def test_codes_that_other_nodes_compute_on_are_bypassed_too(tmp_path):
    rounds, restores = pair("q", "x", 2, 128)
    restores["inputs"][0] = "t"
    moves = node("t", "Transpose", "q", {"type": "i64", "shape": [2], "values": [1, 0]})
    study = Study(rewriter(tmp_path, [rounds, moves, restores]), samples())
    assert blamed(study.result) == [("coarse", "q")]
    assert study.result.culprits[0].error_without < 1e-4
    assert not repair(study).passed


def test_the_error_is_read_before_a_choice_of_classes(tmp_path):
    top = node("top", "TopK", "q", {"type": "i64", "shape": [], "values": [1]}, axis=1, mode="max")
    result = lpt.accuracy(rewriter(tmp_path, [quantizer("q", "x", -4, 4), top]), samples())
    assert result.passed
    assert result.score.agreement[1] == 16


def test_spread_harm_names_the_family_and_repairs_it_for_free(tmp_path):
    study = Study(rewriter(tmp_path, graphs.blocks()), samples())
    (culprit,) = study.result.culprits
    assert (study.result.is_spread, culprit.kind) == (True, "outlier")
    assert sorted(culprit.nodes) == [f"block{at}/wide" for at in range(4)]
    outcome = repair(study)
    assert outcome.passed
    assert outcome.after.coverage.int8 == outcome.before.coverage.int8 == 4
    shares = study.shares()
    assert sum(shares[name] for name in culprit.nodes) > 0.95 * sum(shares.values())


def test_outliers_before_layers_move_into_the_weights(tmp_path):
    outcome = repair(Study(rewriter(tmp_path, graphs.blocks(ends_in_layers=True)), samples()))
    assert (outcome.passed, outcome.after.coverage.int8) == (True, 8)
    assert "TRANSFORMER" in outcome.settings[0].argument


def test_a_family_costs_int8_layers_only_if_the_user_trades_them(tmp_path):
    study = Study(rewriter(tmp_path, graphs.blocks(4, 3000, ends_in_layers=True)), samples())
    kept, traded = repair(study), repair(study, trades_layers=True)
    assert (kept.passed, kept.after.coverage.int8, kept.repairs[0].costs_layers) == (False, 8, True)
    assert (traded.passed, traded.after.coverage.int8) == (True, 4)
    assert sorted(traded.repairs[0].lost) == [f"block{at}/drop" for at in range(4)]


def test_only_a_reference_shows_the_harm_in_the_weights(tmp_path):
    uneven = graphs.weights() * ([300] + [1] * 15)
    evened = node("y", "Multiply", "mix", [1 / 300] + [1] * 15)
    floats = [node("mix", "MatMul", "x", uneven.tolist()), evened]
    reference = lpt.load(graphs.written(tmp_path / "float.json", floats))
    run = rewriter(tmp_path, [quantizer("q", "x", -5.12, 5.08), *layer("mix", "q", uneven), evened])
    assert lpt.accuracy(run, samples()).passed
    study = Study(run, samples(), reference)
    assert blamed(study.result) == [("outlier", "mix/weights")]
    outcome = repair(study)
    assert (outcome.passed, outcome.after.coverage.int8) == (True, 1)


def test_another_model_as_the_reference_fails_and_blames_nobody(tmp_path):
    other = lpt.load(graphs.written(tmp_path / "other.json", [node("y", "Relu", "x")]))
    run = rewriter(tmp_path, [quantizer("q", "x", -4, 4), *layer("y", "q")])
    result = lpt.accuracy(run, samples(), reference=other)
    assert (result.passed, result.culprits) == (False, [])


def test_the_search_finds_a_fault_that_only_a_late_sample_meets(tmp_path):
    inputs = samples(30)
    inputs["x"][27] *= 20
    result = lpt.accuracy(rewriter(tmp_path, [quantizer("q", "x", -4, 4)]), inputs)
    assert blamed(result) == [("clipping", "q")]


def test_memory_does_not_grow_with_the_samples(tmp_path, monkeypatch):
    monkeypatch.setattr("lpt.analysis.accuracy.bench.KEPT_BYTES", 1)
    monkeypatch.setattr("lpt.analysis.accuracy.bench.LIVE_BYTES", 1 << 20)
    run = rewriter(tmp_path, [node("big", "Tile", "x", [32, 16]), quantizer("q", "big", -4, 4)])

    def peak(count):
        np.savez(tmp_path / "x.npz", **samples(count))
        tracemalloc.start()
        lpt.accuracy(run, tmp_path / "x.npz")
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(80) < 1.2 * peak(10)


def test_progress_rises_to_the_end_of_each_stage_and_can_stop_the_work(tmp_path):
    run, told = rewriter(tmp_path, [quantizer("q", "x", -0.2, 0.2)]), {}
    lpt.accuracy(run, samples(), progress=lambda doing, x: told.setdefault(doing, []).append(x))
    assert all(shares == sorted(shares) and shares[-1] == 1 for shares in told.values())

    def stop(doing, share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lpt.accuracy(run, samples(), progress=stop)


@pytest.mark.parametrize(
    ("name", "kind", "at"),
    [
        ("yolo-head", "concat", "q_head"),
        ("attention-mask", "mask", "q_masked"),
        ("bias-overflow", "bias", "conv_bias"),
    ],
)
def test_reported_faults_with_and_without_samples(name, kind, at):
    run = lpt.Rewriter(lpt.load(corpus.case(f"accuracy/{name}.onnx")))
    for inputs in None, corpus.case(f"accuracy/{name}.npz"):
        assert blamed(lpt.accuracy(run, inputs)) == [(kind, at)]
