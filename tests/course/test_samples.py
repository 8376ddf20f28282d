"""Every sample does what its notes say."""

import functools
from importlib.util import find_spec

import numpy as np
import pytest

import lpt
from lpt.analysis.compare import compare
from lpt.analysis.proof import force, verify, worked_example
from lpt.analysis.verdicts import verdicts
from lpt.targets.openvino.installed import OpenVINO
from lptviz.course import find_sample, intro, notes_for, samples, with_numbers
from tests.corpus import SAMPLES
from tests.graphs import finished

# The rules that it is about, its rejections, and its layers that stay in float.
LESSONS = {
    "fake-quantize": ("decompose recompose", [], []),
    "max-pool": ("max-pool", [], []),
    "max-pool-rejected": ("", [("max-pool", "negative-scale", "math")], []),
    "clamp": ("clamp", [], []),
    "clamp-rejected": ("", [("clamp", "scale-varies", "math")], []),
    "reshape": ("reshape", [], []),
    "reshape-rejected": ("", [("reshape", "channels-merge", "target")], []),
    "mat-mul": ("decompose mat-mul", [], []),
    "mat-mul-rejected": ("", [("mat-mul", "scale-varies-in-sum", "math")], ["dense"]),
    "convolution": ("convolution fuse-input", [], []),
    "residual-add": ("add", [], []),
    "concat": ("concat convolution", [], []),
    "mul-add": ("mul-add", [], []),
    "mul-add-rejected": ("", [("mul-add", "not-per-channel", "target")], []),
    "small-network": ("convolution add max-pool reshape mat-mul", [], []),
    "find-the-float-layer": ("convolution", [("relu", "zero-point", "math")], ["conv2"]),
    "pad": ("pad", [], []),
    "shared-step": ("mat-mul", [], []),
    "two-runtimes": (
        "signed-to-unsigned conv-unit",
        [
            ("signed-to-unsigned", "shared-signed", "target"),
            ("conv-unit", "signed-input", "target"),
        ],
        ["conv1"],
    ),
    "no-rule": ("", [], ["dense"]),
}
each_lesson = pytest.mark.parametrize("name", LESSONS)


@functools.cache
def lesson_run(name, target=None):
    return finished(find_sample(name).path, target)


def test_the_gallery_has_every_model_in_the_folder():
    files = {path for path in SAMPLES.iterdir() if path.suffix in (".json", ".xml")}
    assert {sample.path for sample in samples()} == files
    assert [sample.name for sample in samples()] == list(LESSONS)


@pytest.mark.parametrize("typed", ["clamp", "Clamp", "clamp.json"])
def test_a_sample_is_found_by_its_name_or_file(typed):
    assert find_sample(typed).path == SAMPLES / "clamp.json"


def test_the_nearest_name_is_offered():
    with pytest.raises(lpt.ModelError, match="did you mean 'max-pool'"):
        find_sample("maxpool")


@each_lesson
def test_it_shows_what_it_is_about(name):
    rules, rejections, float_layers = LESSONS[name]
    rewriter = lesson_run(name)
    assert set(rules.split()) <= {step.rule for step in rewriter.steps}
    assert [(each.rule, each.code, each.kind) for each in rewriter.rejections] == rejections
    assert [each.name for each in verdicts(rewriter) if each.verdict != "int8"] == float_layers
    assert [hazard.node for hazard in rewriter.hazards] == ["pad"] * (name == "pad")


@pytest.mark.parametrize("rule", ["clamp", "reshape", "max-pool", "mat-mul", "mul-add"])
def test_the_five_of_2020_are_accepted_and_rejected_there(rule):
    accepted, rejected = (lesson_run(name, "openvino-2020") for name in (rule, f"{rule}-rejected"))
    assert rule in {step.rule for step in accepted.steps}
    assert rule not in {step.rule for step in rejected.steps}
    assert rule in {each.rule for each in rejected.rejections}


@each_lesson
def test_its_notes_name_what_occurs(name):
    rewriter = lesson_run(name)
    start = rewriter.timeline.start
    notes, events = start.info["notes"], [*rewriter.steps, *rewriter.rejections]
    left_to_the_student = {"maximum"} if name == "no-rule" else set()
    assert intro(start)
    assert set(notes.get("rules", ())) - {event.rule for event in events} == left_to_the_student
    assert [node for node in notes.get("nodes", ()) if node not in start] == []
    assert all(notes_for(each.candidate) for each in rewriter.rejections)
    assert len(events) <= (20 if name == "small-network" else 8)


@each_lesson
def test_each_step_keeps_the_numbers_and_can_be_followed(name):
    rewriter = lesson_run(name)
    checked = verify(rewriter)
    assert checked.passed, checked.text
    rounded = [step.node for step in rewriter.steps if step.patch.rounding]
    assert rounded == ["narrow"] * (name == "concat")
    for step in rewriter.steps:
        assert with_numbers(step.before, step.patch)
        assert worked_example(step.before, step.patch)
    for each in rewriter.rejections:
        assert force(each.candidate).outcome == ("wrong" if each.kind == "math" else "right")


@each_lesson
def test_undoing_every_step_restores_the_graph(name):
    rewriter = lpt.Rewriter(lpt.load(find_sample(name).path))
    graph = rewriter.graph
    rewriter.run()
    while rewriter.undo():
        pass
    assert rewriter.graph == graph


def test_openvino_runs_the_layer_that_onnx_runtime_leaves_in_float():
    assert {each.verdict for each in verdicts(lesson_run("two-runtimes", "openvino"))} == {"int8"}


def test_the_ideal_target_lets_the_channels_merge():
    assert "reshape" in {step.rule for step in lesson_run("reshape-rejected", "ideal").steps}


def test_the_three_pairs_become_what_their_notes_say():
    graph = lesson_run("mul-add").graph
    assert graph["plain"].op == "PowerIE"
    assert graph["channels"].op == graph["marked"].op == "ScaleShiftIE"
    assert graph["marked"].inputs[1].shape == (1, 3, 1, 1)


DIGITS = {
    0: "...##... ..####.. ..#..#.. ..#..#.. ..#..#.. ..#..#.. ..####.. ...##...",
    1: "...##... ...##... ..###... ...##... ...##... ...##... ...##... ...##...",
    7: "..#####. .....##. .....#.. ..#####. ....#... ...##... ...#.... ...#....",
}


@pytest.mark.parametrize("digit", DIGITS)
def test_the_small_network_reads_digits_before_and_after(digit):
    dots = [dot == "#" for dot in DIGITS[digit].replace(" ", "")]
    picture = np.array(dots, np.float32).reshape(1, 1, 8, 8)
    rewriter = lesson_run("small-network")
    for graph in rewriter.timeline.start, rewriter.graph:
        assert lpt.evaluate(graph, {"picture": picture})["scores"].argmax() == digit


def test_openvino_does_what_the_lessons_say():
    if not find_spec("openvino"):
        pytest.skip("needs OpenVINO")
    with OpenVINO() as openvino:
        found = {
            each.name: compare(lpt.Rewriter(lpt.load(each.path)), runtime=openvino, timed=False)
            for each in samples()
            if each.name != "two-runtimes"
        }
        both = lesson_run("two-runtimes", "openvino")
        found["two-runtimes"] = compare(both, runtime=openvino, timed=False)
    assert [layer for each in found.values() for layer in each.layers if not layer.agrees] == []
    assert [name for name, each in found.items() if each.wrong_outputs] == ["pad"]
    assert found["pad"].outputs[0].max_abs == pytest.approx(10)


@pytest.mark.parametrize("name", [name for name, lesson in LESSONS.items() if lesson[2]])
def test_a_float_layer_can_be_fixed(name, lptviz, tmp_path):
    fixed = tmp_path / "fixed.json"
    assert lptviz("fix", find_sample(name).path, "-o", fixed).status == 0
    assert lptviz("report", fixed, "--min-int8", 100).status == 0
