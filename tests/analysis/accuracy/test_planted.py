"""Planted faults are named, told apart and repaired. ONNX Runtime is the judge."""

import pytest

pytest.importorskip("onnxruntime")

import lpt
from tests.analysis.accuracy.figures import error_once_repaired, studied
from tests.analysis.accuracy.networks import KINDS, network


@pytest.mark.parametrize("kind", KINDS)
def test_one_fault_is_named_and_repaired(kind, tmp_path):
    found = network(3, kind)
    study = studied(found, tmp_path)
    (culprit, *others), (name,) = study.result.culprits, found.faults
    assert (name in culprit.nodes, culprit.kind) == (True, kind)
    assert not study.result.passed
    assert all("lost bias may be the cause" in each.message for each in others)
    if kind != "bias":
        assert study.result.error > 0.1 > culprit.error_without
        assert error_once_repaired(found, study, tmp_path) < 0.1


@pytest.mark.parametrize("kinds", [("mask", "coarse"), ("clipping", "zero-point")])
def test_two_faults_are_both_named(kinds, tmp_path):
    found = network(4, *kinds)
    first, second = studied(found, tmp_path).result.culprits
    assert {*first.nodes, *second.nodes} >= set(found.faults)
    assert first.error_without > 0.1 > second.error_without


@pytest.mark.parametrize("seed", range(6))
def test_decoys_raise_no_alarm(seed, tmp_path):
    study = studied(network(seed), tmp_path)
    assert study.result.passed
    assert study.result.error > 0
    assert lpt.diagnose(study.rewriter).flaws == []


@pytest.mark.parametrize("kind", ["zero-point", "mask", "concat"])
def test_the_same_model_as_ir_gets_the_same_kind(kind, tmp_path):
    found = network(3, kind)
    as_onnx = studied(found, tmp_path)
    lpt.save(as_onnx.rewriter.original, tmp_path / "net.xml")
    result = lpt.accuracy(lpt.Rewriter(lpt.load(tmp_path / "net.xml")), {"x": found.samples})
    assert [each.kind for each in result.culprits] == [kind]
    assert result.error == pytest.approx(as_onnx.result.error, 0.05)
