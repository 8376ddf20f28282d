"""Slides, pictures that tell of trouble, and notebooks."""

import base64
import json
import re

import pytest
from pypdf import PdfReader

import lpt
from lptviz.course.slides import slides
from tests.corpus import SAMPLES
from tests.graphs import document, node, parameter
from tests.tui.driver import running, written


def letters(text):
    return "".join(text.split())


@pytest.mark.parametrize("name", ["fake-quantize.json", "small-network.xml"])
def test_each_scene_is_a_page_of_16_to_9(lptviz, graphviz, tmp_path, name):
    model, path = SAMPLES / name, tmp_path / "slides.pdf"
    assert lptviz("render", model, "--slides", "-o", path).status == 0
    scenes = slides(lpt.Rewriter(lpt.load(model)), name)
    for scene, page in zip(scenes, PdfReader(path).pages, strict=True):
        assert page.mediabox.width * 9 == page.mediabox.height * 16
        assert scene.text.split()[-1] in letters(page.extract_text())


def test_a_files_words_stay_text_on_a_slide(lptviz, tmp_path):
    nasty = '<b>&amp;"\\N]'
    lesson = json.loads((SAMPLES / "clamp.json").read_text("utf-8"))
    model = written(tmp_path / "a.json", lesson | {"title": nasty})
    assert lptviz("render", model, "--slides", "-o", tmp_path / "a.pdf").status == 0
    assert nasty in letters(PdfReader(tmp_path / "a.pdf").pages[0].extract_text())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--slides", "-o", "a.svg"], "must end in .pdf"),
        (["--slides", "--step", "1", "-o", "a.pdf"], "no other choice"),
        (["--rejection", "2", "-o", "a.svg"], "there is no rejection 2; it has 1 rejection"),
        (["--rejection", "1", "-o", "a.html"], "are for pictures"),
    ],
)
def test_what_cannot_be_drawn_is_refused(lptviz, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    status, _, error = lptviz("render", SAMPLES / "max-pool-rejected.json", *options)
    assert (status, message in error, list(tmp_path.iterdir())) == (2, True, [])


def drawn(lptviz, folder, *arguments, suffix="dot"):
    assert lptviz("render", *arguments, "-o", folder / f"a.{suffix}").status == 0
    return " ".join(re.sub("<[^<>]*>", " ", (folder / f"a.{suffix}").read_text("utf-8")).split())


def test_a_rejection_is_drawn_with_its_counterexample(lptviz, tmp_path):
    text = drawn(lptviz, tmp_path, SAMPLES / "max-pool-rejected.json", "--rejection", 1)
    assert "the maximum is −1, but would become −4" in text
    assert "If forced: wrong" in text


def test_the_picture_of_a_wrong_step_says_so(lptviz, tmp_path):
    rules = tmp_path / "mine.py"
    rules.write_text(
        'from lpt.rules import *\n@rule("maximum", at="Maximum")\n'
        "def f(m): return sink(m, keeps_integers=False)"
    )
    arguments = SAMPLES / "no-rule.json", "--rules", rules, "--step"
    assert "wrong" not in drawn(lptviz, tmp_path, *arguments, 1)
    text = drawn(lptviz, tmp_path, *arguments, 2)
    assert "Step 2: maximum at at_least is wrong" in text
    assert "≠" in text


async def test_an_int8_step_beside_another_verdict_says_why(lptviz, tmp_path):
    codes = {"type": "i8", "shape": [2, 2], "values": [1, 2, 3, -1]}
    nodes = (
        parameter("q", [1, 2], "u8"),
        node("real", "Convert", "q", type="f32"),
        node("scaled", "Multiply", "real", 0.1),
        node("w", "Convert", codes, type="f32"),
        node("weights", "Multiply", "w", 0.5),
        node("dense", "MatMul", "scaled", "weights"),
    )
    model = written(tmp_path / "typed.json", document(*nodes))
    why = "all the same: OpenVINO runs LPT only on a model that has a FakeQuantize"
    assert why in drawn(lptviz, tmp_path, model, "--step", 1)
    assert why in drawn(lptviz, tmp_path, model, suffix="html")
    assert why not in drawn(lptviz, tmp_path, model, "--step", 1, "--target", "ideal")
    scenes = slides(lpt.Rewriter(lpt.load(model)), "")
    assert all(why in each.remarks[-1].text for each in scenes if each.heading == "The rewrite")
    async with running(model, (80, 24)) as app:
        assert why in app.words("match")


def test_a_notebook_shows_a_graph_a_step_a_rejection_and_a_report():
    def picture(thing):
        return base64.b64decode(re.search('base64,([^"]*)', thing._repr_html_())[1]).decode()

    rewriter = lpt.Rewriter(lpt.load(SAMPLES / "find-the-float-layer.json"))
    assert "conv2" in picture(rewriter.graph)
    assert "Step 1: decompose at fq1" in picture(rewriter.step())
    assert "int8 1/2 layers" in lpt.diagnose(rewriter)._repr_html_()
    assert "Counterexample" in picture(rewriter.rejections[0])
