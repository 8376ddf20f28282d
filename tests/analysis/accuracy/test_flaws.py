"""What the constants alone show, and what only looks like it."""

import pytest

import lpt
from lpt.analysis.flaws import find_flaws
from lpt.formats import expanded
from tests import corpus
from tests.analysis.accuracy.graphs import layer, node, pair, quantizer, rewriter


def bias(code):
    codes = {"type": "i32", "shape": [16], "values": [5] * 15 + [code]}
    return [node("q", "DequantizeLinear", codes, 1e-9), node("y", "Add", "x", "q")]


def attention(low, high, is_last=False):
    nodes = [quantizer("q", "x", low, high), node("weights", "Softmax", "q", axis=1)]
    return nodes if is_last else [*nodes, *layer("mix", "weights")]


def head(high, is_last=True):
    parts = [node("scores", "Sigmoid", "x"), node("joined", "Concat", "x", "scores", axis=0)]
    return [*parts, quantizer("q", "joined", 0, high), *([] if is_last else layer("mix", "q"))]


@pytest.mark.parametrize(
    ("nodes", "kind"),
    [
        (bias(2**31 - 1), "bias"),
        (bias(-(2**31)), "bias"),
        (bias(2**30), None),
        (pair("q", "x", 0.1, 100, 128), "zero-point"),
        (pair("q", "x", 0.1, 100), None),
        (attention(-1e4, 5), "mask"),
        (attention(-30, 5), None),
        (attention(-1e3, 1e3), None),
        (attention(-1e4, 5, is_last=True), None),
        (head(64), "concat"),
        (head(8), None),
        (head(64, is_last=False), None),
        (head(640, is_last=False), "concat"),
    ],
)
def test_each_flaw_and_its_sound_neighbours(nodes, kind, tmp_path):
    found = lpt.diagnose(rewriter(tmp_path, nodes)).flaws
    assert [(each.kind, each.nodes) for each in found] == ([(kind, ("q",))] if kind else [])


@pytest.mark.parametrize("name", corpus.names())
def test_the_corpus_has_none(name):
    assert find_flaws(expanded(lpt.load(corpus.model(name)))) == []
