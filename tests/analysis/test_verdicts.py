"""Telling weights-only from float."""

import pytest

import lpt
from lpt.analysis.verdicts import verdicts
from tests.hazards.cases import converted, pair
from tests.rules.notation import Model, fq, noise, op


@pytest.mark.parametrize(("zero_point", "verdict"), [(0, "float"), (3, "weights-only")])
def test_a_pair_on_weights_stays_apart_only_with_a_zero_point(zero_point, verdict):
    weights = pair(0.02, zero_point, "i8", of=noise(4, 4), stored=converted(zero_point, "i8"))
    graph = Model(op.MatMul(op.Tanh(fq()), weights)).graph
    assert [each.verdict for each in verdicts(lpt.Rewriter(graph))] == [verdict]


@pytest.mark.parametrize(("name", "format"), [("LSTM", "onnx"), ("GRUSequence", "ir")])
def test_an_opaque_recurrent_node_is_an_unknown_layer(name, format):
    nodes = [
        {"name": "x", "op": "Parameter", "type": "f32", "shape": [5, 1, 4]},
        {"name": "rnn", "op": name, "inputs": ["x"], "type": "f32", "shape": [5, 1, 1, 4]},
    ]
    nodes[1]["opaque"] = {"format": format}
    (layer,) = verdicts(lpt.Rewriter(lpt.formats.from_dict({"nodes": nodes})))
    assert (layer.name, layer.verdict) == ("rnn", "unknown")
