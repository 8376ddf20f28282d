"""The events of a run, and the filters that pick among them and among nodes."""

import pytest

import lpt
from lpt.analysis.events import Events
from lpt.analysis.filters import TERMS, Facts, Filter
from lpt.analysis.verdicts import verdicts
from tests.graphs import finished, graph, node, parameter, relu_after_signed_codes, two_branches


def picked(text, document):
    rewriter = finished(graph(*document["nodes"]))
    events, wanted = Events.of(rewriter), Filter(text)
    verdict = {layer.name: layer.verdict for layer in verdicts(rewriter)}
    return [
        each.name
        for each in rewriter.original
        if each.op != "Result"
        and wanted.accepts_node(Facts(each, verdict.get(each.name)), events.by_node[each.name])
    ]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("RELU", ["relu", "relu.side"]),
        ("r*u.s?de", ["relu.side"]),
        ("name:relu", ["relu"]),
        ("op:Relu -side", ["relu"]),
        ("op:MaxPool,Conv*", ["pool", "conv"]),
        ("op:Conv", []),
        ("is:float", ["conv"]),
        ("is:int8", []),
        ("is:layer type:f32", ["conv"]),
        ("is:rejected code:zero-point rule:relu", ["relu", "relu.side"]),
        ("is:applied rule:relu", []),
        ("op:Relu,MaxPool -is:rejected", ["pool"]),
        ("pool op:", ["pool"]),
    ],
)
def test_terms(text, names):
    assert sorted(picked(text, relu_after_signed_codes())) == sorted(names)


@pytest.mark.parametrize("name", ["input:0", "onnx::Conv_7", "a[0]", "op:x y", "-a,b*", "op::x"])
def test_any_name_can_be_asked_for(name):
    model = graph(parameter(), node(name, "Relu", "x"), node("a0", "Relu", "x"))
    for wanted in Filter.exactly("name", name), Filter(f'"{name}"'):
        assert wanted.accepts(Facts(model[name])) and not wanted.accepts(Facts(model["a0"]))
    if name.isprintable() and name[0] != "-" and " " not in name:
        assert Filter(name).accepts(Facts(model[name]))


def test_a_wrong_state_is_refused_and_each_example_parses():
    with pytest.raises(lpt.ModelError, match="is:flaot is none of int8, float"):
        Filter("is:flaot")
    assert all(len(Filter(text).terms) == 1 for text in TERMS)


def test_events_come_in_order_and_are_indexed():
    rewriter = finished(graph(*relu_after_signed_codes()["nodes"]))
    events = Events.of(rewriter)
    assert [each.step for each in events.all if each.step] == rewriter.steps
    assert [each.rejection for each in events.all if each.rejection] == rewriter.rejections
    assert [each.cursor for each in events.all] == sorted(each.cursor for each in events.all)
    assert (events.rules["relu"].steps, events.rules["relu"].rejections) == (0, 2)
    assert sum(stage.steps for stage in events.stages.values()) == len(rewriter.steps)


def test_housekeeping_is_what_leaves_the_networks_operations_alone():
    events = Events.of(finished(graph(*two_branches()["nodes"]))).all
    work = {each.candidate.node for each in events if not each.is_housekeeping}
    assert work == {"left.pool", "right.pool", "join", "conv1", "sum", "conv2"}
