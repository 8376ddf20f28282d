"""Real models: the verdicts that OpenVINO was seen to give on a CPU with AVX-512 VNNI."""

import pytest

import lpt
from lpt.analysis.verdicts import verdicts
from tests import corpus

RECORDED = {name: each for name, each in corpus.recorded_verdicts().items() if each}


def layers_of(graph, target):
    return verdicts(lpt.Rewriter(graph, target))


def int8(layers):
    return {layer.name for layer in layers if layer.verdict == "int8"}


@pytest.mark.parametrize("name", RECORDED)
def test_recorded_verdicts(name):
    graph, recorded = lpt.load(corpus.model(name)), RECORDED[name]
    layers = layers_of(graph, "openvino")
    assert (len(int8(layers)), len(layers)) == (recorded["int8"], recorded["layers"])
    # The record drops this suffix, and does not name a layer that it could not find at run time.
    others = {each.name.removesuffix("/WithoutBiases") for each in layers if each.verdict != "int8"}
    assert others >= set(recorded["not_int8"])
    if others:
        assert int8(layers_of(graph, "ideal")) >= int8(layers)


def test_unfolded_shufflenet_has_one_reason_for_its_16_layers():
    rewriter = lpt.Rewriter(lpt.load(corpus.model("shufflenet-nncf-unfolded.xml")))
    rewriter.run()
    reasons = [(each.code, each.check.finding.values["along axis"]) for each in rewriter.rejections]
    assert reasons == [("weights-scale-varies-in-sum", 4)] * 16


@pytest.mark.parametrize(
    ("name", "target", "counts"),
    [
        ("minilm-weights-int8.xml", "openvino", (0, 36)),
        ("minilm-weights-int4.xml", "openvino", (0, 36)),
        ("minilm-dynamic.onnx", "openvino", (0, 0)),
        ("minilm-dynamic.onnx", "ideal", (36, 0)),
        ("minilm-qdq-u8.onnx", "ideal", (48, 0)),
    ],
)
def test_int8_and_weights_only_are_told_apart(name, target, counts):
    found = [layer.verdict for layer in layers_of(lpt.load(corpus.model(name)), target)]
    assert (found.count("int8"), found.count("weights-only")) == counts
