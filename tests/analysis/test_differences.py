"""Two runs side by side."""

import json
import random

import pytest

import lpt
from lpt.analysis.differences import diff
from lpt.analysis.pairing import pair_layers
from lpt.analysis.verdicts import find_layers
from lpt.graph import Graph
from lptviz.findings.differences import differences
from tests import corpus, graphs
from tests.graphs import convolution, graph, node, parameter, quantizer
from tests.hazards.cases import CASES

LESSON = corpus.SAMPLES / "find-the-float-layer.json"


def between(first, second):
    return diff(lpt.Rewriter(first), lpt.Rewriter(second))


def disguised(model, seed=0):
    """The same graph under other names, and in another order."""
    chance, nodes, left = random.Random(seed), [], list(model)
    made = set()
    while left:
        ready = [n for n in left if all(model.producer(t) in made | {None} for t in n.inputs)]
        chance.shuffle(ready)
        made.update(ready)
        nodes += [n.replace(name=f"other {n.name}", origin=(f"other {n.name}",)) for n in ready]
        left = [n for n in left if n not in made]
    return Graph(nodes)


def pairs_of(first, second):
    return pair_layers((first, second), (find_layers(first), find_layers(second)))


def attention():
    weights = graphs.constant(0.5, shape=[4, 4])
    return graph(
        parameter(shape=(1, 3, 4)),
        [node(name, "MatMul", "x", weights) for name in ("query", "key", "value")],
        node("scores", "MatMul", "query", "key", transpose_b=True),
        node("mixed", "MatMul", "scores", "value"),
    )


@pytest.mark.parametrize("seed", range(4))
def test_like_layers_are_told_apart_by_where_they_lead(seed):
    pairs = pairs_of(attention(), disguised(attention(), seed))
    assert pairs == {layer.name: f"other {layer.name}" for layer in find_layers(attention())}


def test_an_added_layer_leaves_the_others_paired():
    def chain(prefix, *widths):
        nodes, last, width = [parameter(shape=(1, 4))], "x", 4
        for index, wanted in enumerate(widths):
            weights = graphs.constant(1, shape=[width, wanted])
            nodes.append(node(f"{prefix}{index}", "MatMul", last, weights))
            last, width = f"{prefix}{index}", wanted
        return graph(*nodes)

    found = between(chain("a", 5, 6, 7, 8), chain("b", 5, 6, 6, 7, 8))
    assert found.pairs == {"a0": "b0", "a1": "b1", "a2": "b3", "a3": "b4"}
    assert json.dumps(found.as_json()["layers"]) == '[{"name": "b2", "verdicts": [null, "float"]}]'


def test_two_exports_of_one_network_pair_up_without_their_names():
    onnx = lpt.Rewriter(lpt.load(corpus.model("minilm-qdq-u8.onnx"))).timeline.start
    ir = lpt.load(corpus.model("minilm-nncf.xml"))
    pairs = pairs_of(onnx, Graph(each.replace(name=f"other {each.name}") for each in ir))
    assert len(pairs) == 48 and all(theirs == f"other {ours}" for ours, theirs in pairs.items())


def test_other_names_alone_are_no_difference():
    model = next(case for case in CASES.values() if case.code == "misaligned").build()[0]
    found = between(model, disguised(model))
    assert found.sides[0].hazards and not found.found


def test_a_hazard_is_a_difference_between_targets():
    run = lpt.Rewriter(lpt.load(corpus.SAMPLES / "pad.json"))
    found = diff(run, run.rerun(target="ideal"))
    assert found.found and [[each.code for each in side] for side in found.hazards] == [
        ["pad-fill"],
        [],
    ]


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"high": 3}, "256 levels per tensor, other ranges"),
        ({"levels": 16}, "256 levels per tensor → 16 levels per tensor"),
        ({"high": [[[1]], [[2]], [[3]], [[4]]]}, "256 levels per tensor → 256 levels per channel"),
    ],
)
def test_quantizers_are_paired_by_the_layer_that_they_feed(changed, words):
    def model(name, **options):
        return graph(parameter(), quantizer(name, "x", **options), convolution("conv", name))

    found = between(model("ours"), model("theirs", **changed))
    assert [[each.node.name for each in pair] for pair in found.quantizers] == [["ours", "theirs"]]
    assert words in [row.spans[0].text for each in differences(found) for row in each.rows]


def test_a_quantizer_that_feeds_no_layer_is_compared_too():
    bare = parameter(), node("tanh", "Tanh", "x")
    ours, theirs = (graph(*bare, quantizer(name, "tanh", high=len(name))) for name in ("a", "bb"))
    names = [
        [each and each.node.name for each in pair]
        for other in (theirs, graph(*bare))
        for pair in between(ours, other).quantizers
    ]
    assert names == [["a", "bb"], ["a", None]]


def test_the_same_verdict_can_have_another_cause():
    def model(*between):
        return graph(parameter(), quantizer("fq", "x"), *between, convolution("conv", "last"))

    found = between(model(node("last", "Tanh", "fq")), model(node("last", "Tanh", "x")))
    assert [each.codes for each in found.causes] == [("no-rule", "no-quantizer")]
    assert not found.verdicts


def test_the_rows_point_into_the_run_that_is_asked_for():
    run = lpt.Rewriter(lpt.load(LESSON))
    found = diff(run, run.rerun(target="ideal"))
    for here, side in enumerate(found.sides):
        rows = differences(found, here)[-1].rows
        assert rows[1 - here].place is None and rows[here].place == (4, "relu", "relu")
        side.rewriter.seek(4)
        (match,) = (each for each in side.rewriter.candidates() if each.rule == "relu")
        assert match.accepted == bool(here)


def test_the_command(lptviz, tmp_path):
    status, out, _ = lptviz("diff", LESSON, "--against", "ideal", "--json")
    found = json.loads(out)
    assert (status, found["version"], found["parting"]["step"]) == (1, 1, 5)
    assert found["layers"] == [{"name": "conv2", "verdicts": ["float", "int8"]}]
    status, out, _ = lptviz("diff", LESSON, LESSON)
    assert status == 0 and "the same steps" in out
    lptviz("fix", LESSON, "-o", fixed := tmp_path / "fixed.json")
    status, out, _ = lptviz("diff", LESSON, fixed)
    assert status == 1 and "float → int8: 1 layer" in out and "none → " in out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [((), "needs a second model"), (("--against", "idael"), "ideal"), (("no.xml",), "no.xml")],
)
def test_bad_usage(lptviz, arguments, words):
    status, out, err = lptviz("diff", LESSON, *arguments)
    assert (status, out) == (2, "") and words in err
