"""What a picture shows, and what it costs."""

import sys

import pytest

import lpt
from lpt.analysis.causes import diagnose
from lpt.graph import Constant
from lptviz.draw import labels
from lptviz.draw.cells import draw
from lptviz.draw.outcome import with_outcome
from lptviz.draw.palette import DARK
from lptviz.draw.scene import cut_scene, graph_scene, match_scene, node_scene, patch_scene
from lptviz.draw.wrapping import Label, broken
from tests.corpus import SAMPLES
from tests.draw import graphs
from tests.graphs import convolution, graph, node, parameter, pool, quantizer


def dequantized(scale, zero_point=100):
    return [
        parameter("q", (1, 2, 4, 4), "u8"),
        node("real", "Convert", "q") | {"type": "f32"},
        node("centred", "Subtract", "real", zero_point),
        node("scaled", "Multiply", "centred", scale),
    ]


def scene_at(rewriter, rule, fold=True):
    step = next(step for step in rewriter.steps if step.rule == rule)
    return patch_scene(step.before, step.patch, fold)


def marked(boxes):
    return [(box.mark, box.op) for box in sorted(boxes, key=lambda box: box.row) if box.mark]


def test_a_step_shows_what_goes_comes_and_changes():
    run = graphs.finished(graph(dequantized(0.5), pool("pool", "scaled")))
    before, after = scene_at(run, "max-pool").sides
    assert marked(before) == [("−", "Dequantize"), ("~", "MaxPool")]
    assert marked(after) == [("~", "MaxPool"), ("+", "Dequantize")]
    assert [box.on_codes for side in (before, after) for box in side if box.name == "pool"] == [
        0,
        1,
    ]
    unfolded, _ = scene_at(run, "max-pool", fold=False).sides
    assert [op for _, op in marked(unfolded)] == ["Convert", "Subtract", "Multiply", "MaxPool"]


def test_a_change_inside_a_dequantization_is_not_folded_away():
    before, _ = scene_at(graphs.finished(graph(dequantized(0.5))), "fuse-convert").sides
    assert ("−", "Convert") in marked(before)


def test_a_rejection_shows_the_dequantization_that_it_read():
    run = graphs.finished(graph(dequantized(-0.5), pool("pool", "scaled")))
    (boxes,) = match_scene(run.rejections[0].candidate).sides
    assert marked(boxes) == [("✗", "MaxPool")]
    assert "(q − 100) · −0.5" in [box.detail for box in boxes]


def test_constants_are_in_place():
    model = graph(dequantized([[[0.5]], [[2]]]), convolution("conv", "scaled", channels=2))
    boxes = {box.name: box for box in graph_scene(model).sides[0]}
    assert boxes["scaled"].detail == "(q − 100) · [0.5, 2]"
    assert boxes["scaled"].notes == ("scale of shape 2×1×1",)
    assert boxes["conv"].notes == ("weights: f32 4×2×1×1, 255 levels",)
    assert "conv.w" not in boxes


def test_weights_are_not_read_for_a_label():
    weights = Constant("i8", (512, 512, 3, 3), lambda: pytest.fail("read the weights"))
    assert labels.constant_text(weights) == "i8 512×512×3×3"


def test_the_ends_of_a_type_are_listed_as_they_are():
    assert labels.constant_text(Constant.of([-128, 127], "i8")) == "i8 [−128, 127]"


def test_whatever_is_left_out_is_owned_up_to():
    model = graphs.wide_concat(30)
    for scene in cut_scene(model, model["x"], 20, ""), node_scene(model, model["join"]):
        (boxes,) = scene.sides
        read = {wire.source for box in boxes for wire in box.inputs}
        for box in boxes:
            if not (box.is_context or box.name in read or box.op == "Result"):
                assert "↓ consumers not shown" in box.notes
            if box.name == "join":
                assert f"↑ {30 - len(box.inputs)} inputs not shown" in box.notes
    assert scene_at(graphs.finished(model), "concat").note.endswith("more nodes change")


def test_the_outcome_marks_the_files_own_graph():
    model = graph(
        parameter(),
        quantizer("fq", "x"),
        convolution("good", "fq"),
        quantizer("signed", "good", -1.28, 1.27),
        node("relu", "Relu", "signed"),
        convolution("bad", "relu"),
    )
    scene = with_outcome(graph_scene(model), diagnose(graphs.finished(model)))
    boxes = {box.name: box for box in scene.sides[0]}
    assert [name for name, box in boxes.items() if box.on_codes] == ["fq", "good"]
    assert boxes["good"].notes[-1] == "verdict: int8"
    assert boxes["bad"].notes[-1] == "verdict: float (zero-point)"
    assert boxes["relu"].mark == "✗" and "128" in boxes["relu"].notes[-1]


def calls(work):
    made = []
    sys.setprofile(lambda frame, event, argument: event == "call" and made.append(None))
    try:
        work()
    finally:
        sys.setprofile(None)
    return len(made)


@pytest.mark.parametrize("make", [graphs.chain, graphs.many_consumers, graphs.wide_concat])
def test_the_work_does_not_grow_with_the_graph(make):
    def work(count):
        rewriter = graphs.finished(make(count))
        step, start = rewriter.steps[0], rewriter.timeline.start

        def show():
            draw(patch_scene(step.before, step.patch), 40, 20, DARK)
            for name in "x", step.node, list(start)[-2].name:
                draw(node_scene(start, start[name]), 80, 20, DARK)

        return calls(show)

    assert work(400) < 1.2 * work(20)


@pytest.mark.parametrize(
    ("text", "width", "lines"),
    [
        (
            Label("256 levels,", "−1 … 1.55", "→ 0 … 255"),
            16,
            ["256 levels,", "−1 … 1.55", "→ 0 … 255"],
        ),
        (Label("(q − 100)", "· [0.1, 0.5]"), 16, ["(q − 100)", "· [0.1, 0.5]"]),
        (Label("between", "−1 … 1", "only"), 10, ["between", "−1 … 1", "only"]),
        ("量子化された層", 6, ["量子化", "された", "層"]),
        ("a " * 99, 1, [*"aaaa", "…"]),
    ],
)
def test_text_breaks_where_it_reads_best(text, width, lines):
    assert broken(text, width) == lines


def test_a_label_gets_briefer_without_cutting_a_number():
    graph = lpt.load(SAMPLES / "clamp.json")
    label = next(box.detail for box in graph_scene(graph).sides[0] if box.op == "Dequantize")
    forms = list(dict.fromkeys(label.within(width) for width in range(20, 0, -1)))
    assert forms == ["(q − 100) · 0.1", "(q−100)·0.1", "(q−100)·s", "(q−z)·s", ""]
