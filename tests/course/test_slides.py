"""The scenes that follow from a lesson's notes."""

import functools
import json
import re

import numpy as np
import pytest

import lpt
from lptviz.course import find_sample, samples
from lptviz.course.dials import Dial
from lptviz.course.pictures import Picture
from lptviz.course.slides import Worked, at_setting, slides
from lptviz.course.staircase import Stage, Staircase
from tests.corpus import SAMPLES
from tests.graphs import document, node, parameter


@functools.cache
def lesson(name):
    return slides(lpt.Rewriter(lpt.load(find_sample(name).path)), name)


def with_notes(folder, name, **notes):
    path = folder / "lesson.json"
    content = json.loads((SAMPLES / f"{name}.json").read_text("utf-8"))
    path.write_text(json.dumps(content | {"notes": notes}), "utf-8")
    return path


def test_housekeeping_is_told_only_where_it_has_a_note(tmp_path):
    def told(**notes):
        found = slides(lpt.Rewriter(lpt.load(with_notes(tmp_path, "max-pool", **notes))), "")
        return {each.event.candidate.rule for each in found if each.event}

    assert told(intro="One paragraph.") == {"max-pool"}
    assert told(rules={"fuse-convert": "Tidying."}) == {"max-pool", "fuse-convert"}


def words_on(slide, start):
    figure, texts = slide.figure, [slide.heading, slide.text, *(e.text for e in slide.remarks)]
    pictures = [figure] if isinstance(figure, Picture) else []
    if isinstance(figure, Dial):
        shown = [at_setting(figure, index, start) for index in range(len(figure.settings))]
        pictures = [picture for picture, _ in shown]
        texts += [remark.text for _, remarks in shown for remark in remarks]
    elif isinstance(figure, Stage):
        texts += [text for _, text in figure.facts]
    elif isinstance(figure, Worked):
        texts += [figure.equation, *(" ".join(line) for side in figure.sides for line in side)]
    for picture in pictures:
        sides = picture.scene.sides
        for box in (box for side in sides[: 1 if picture.is_open else None] for box in side):
            texts += box.op, box.detail, *box.notes, box.operands, box.output.type
    return " ".join(texts)


EXPLAINED = {
    r"floats?": "floats: real numbers",
    r"levels?": "a few values, the levels",
    r"range": "span a range",
    r"clip\w*": "is clipped: it becomes",
    r"codes?|q": "the code q",
    r"scales?|s =": "The scale s is",
    r"zero point|z": "The zero point z is",
    r"[dD]equantiz\w+": "To dequantize is",
    r"tensors?": "called tensors",
    r"f32": "marked f32",
    r"u8": "marked u8",
    r"i8": "marked i8",
    r"FQ": "FakeQuantize or FQ",
    r"runtime": "runs a network, the runtime",
    r"rules?": "is called a rule",
    r"[cC]onditions?": "only under its conditions",
    r"OpenVINO": "a real runtime, OpenVINO",
    r"int8": "said to run in int8",
    r"∗": "The sign ∗ is",
    r"≈": "The sign ≈ says",
    r"axis": "An axis is",
    r"Relu": "a Relu turns",
    r"hazard": "is called a hazard",
}


def test_no_word_or_sign_comes_before_the_scene_that_explains_it():
    course = [
        (sample.name, number, words_on(slide, lpt.Rewriter(lpt.load(sample.path)).original))
        for sample in samples()
        for number, slide in enumerate(lesson(sample.name), 1)
    ]
    early = {}
    for term, explanation in EXPLAINED.items():
        pattern = re.compile(rf"(?<![\w])({term})(?![\w])")
        *place, text = next(each for each in course if pattern.search(each[2]))
        if explanation not in text:
            early[term] = place
    assert early == {}


@pytest.mark.parametrize(
    "name",
    [each.name for each in samples() if each.name.endswith("-rejected")] + ["find-the-float-layer"],
)
def test_a_rejection_has_a_constant_that_lifts_it(name):
    (dial,) = (each.figure for each in lesson(name) if isinstance(each.figure, Dial))
    assert dial.settings[dial.position].event.rejection
    assert any(each.event.step for each in dial.settings)


@pytest.mark.parametrize("levels", [2, 5, 8, 256])
@pytest.mark.parametrize(("low", "high"), [(-1, 2.5), (0, 1), (0.5, 3), (-2, -0.5)])
def test_the_staircase_is_what_a_fake_quantize_computes(tmp_path, low, high, levels):
    path = tmp_path / "fq.json"
    quantizer = node("fq", "FakeQuantize", "x", low, high, low, high, levels=levels)
    path.write_text(json.dumps(document(parameter(shape=[200]), quantizer)))
    graph, x = lpt.load(path), np.random.default_rng(0).uniform(-2, 4, 200).astype("f")
    stairs, (expected,) = Staircase.of(graph), lpt.evaluate(graph, {"x": x}).values()
    codes = np.array([stairs.code(float(each)) for each in x])
    assert (codes - stairs.zero_point) * stairs.scale == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("notes", "message"),
    [
        (
            {"rules": {"maxpool": "?"}},
            "notes.rules: unknown rule 'maxpool'; did you mean 'max-pool'",
        ),
        ({"rules": {"zzz": "?"}}, "notes.rules: unknown rule 'zzz'"),
        ({"nodes": {"pol": "?"}}, "notes.nodes: unknown node 'pol'; did you mean 'pool'"),
    ],
)
def test_a_note_that_names_nothing_is_an_error(lptviz, tmp_path, notes, message):
    status, _, error = lptviz("report", with_notes(tmp_path, "max-pool", **notes))
    assert status == 2
    assert f"lesson.json: {message}" in error


def test_a_note_may_name_another_targets_rule_or_a_node_that_a_step_makes(tmp_path):
    path = with_notes(
        tmp_path, "max-pool", rules={"mul-add": "?"}, nodes={"pool/subtract": "Made."}
    )
    assert "Made." in [each.text for each in slides(lpt.Rewriter(lpt.load(path)), "")]


def test_a_graph_saved_without_a_noted_node_opens_but_is_no_lesson(lptviz, tmp_path):
    path, saved = (
        with_notes(tmp_path, "find-the-float-layer", nodes={"w2": "?"}),
        tmp_path / "b.json",
    )
    assert lptviz("run", path, "-o", saved).status == lptviz("report", saved).status == 0
    assert "unknown node 'w2'" in lptviz("render", saved, "--slides", "-o", tmp_path / "b.pdf").err
