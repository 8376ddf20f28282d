import re

import lpt
from lpt.analysis.verdicts import Coverage, verdicts
from tests import corpus
from tests.tui.driver import running

LESSON = "find-the-float-layer"


def verdict_of(path, name):
    return next(
        each.verdict for each in verdicts(lpt.Rewriter(lpt.load(path))) if each.name == name
    )


async def test_why_walks_back_to_the_cause_and_each_link_can_be_jumped_to():
    async with running(LESSON) as app:
        await app.answer("/", "conv2")
        await app.press("w")
        assert "conv2 · Convolution · float" in app.text
        assert re.search(r"← relu .*zero point 128.*← fq2 became u8", app.words())
        assert "The maths forbids it" in app.text
        assert "but would become" in app.words()
        assert "(the target ideal) there is a way" in app.words()
        await app.press("down", "enter")
        assert re.search("relu .*✗ zero-point", app.selected)
        await app.press("backspace")
        assert "▸ ← relu" in app.text
        await app.press("down", "enter")
        assert "fq2" in app.selected


async def test_a_fixed_onnx_model_is_saved_as_onnx(tmp_path):
    async with running(corpus.model("conv-tanh-between.onnx")) as app:
        await app.press("A")
        gained = app.int8
        await app.press("S", "enter")
    (saved,) = tmp_path.glob("*-fixed.onnx")
    coverage = Coverage.of(verdicts(lpt.Rewriter(lpt.load(saved))))
    assert gained == f"{coverage.int8}/{coverage.layers}" and coverage.int8 == coverage.layers


async def test_one_key_applies_a_tried_fix_and_undo_takes_it_back(tmp_path):
    async with running(LESSON) as app:
        await app.press("r")
        assert "int8 1/2 layers, 80% of MACs" in app.text
        assert "+1 layer" in app.text
        await app.press("enter")
        assert "Why conv2" in app.text
        await app.press("a")
        assert app.int8 == "2/2"
        assert "edited" in app.lines[1]
        await app.press("b")
        await app.press("enter")
        assert "Drop the changes" in app.text
        await app.press("n", "escape")
        await app.answer("S", "fixed.json")
        assert verdict_of(tmp_path / "fixed.json", "conv2") == "int8"
        await app.press("u")
        assert app.int8 == "1/2"
        assert "edited" not in app.lines[1]
        await app.press("A")
        assert app.int8 == "2/2"
        await app.press("A")
        assert "No fix gains a layer" in app.text


async def test_a_constant_is_edited_by_hand_and_the_run_replayed():
    async with running("max-pool-rejected") as app:
        assert "✗ negative-scale" in app.selected
        await app.press("up", "=")
        await app.press("enter")
        await app.press(*"oops", "enter")
        assert "✗ " in app.lines[-2]
        assert not app.session.run.setup.edits
        await app.press("=", "enter")
        await app.press(*"0.5", "enter")
        assert "Edited" in app.text
        assert app.session.rewriter.steps[0].rule == "max-pool"
        await app.press("R")
        assert app.session.rewriter.steps[0].rule == "max-pool"
        await app.press("u")
        assert app.session.rewriter.rejections[0].code == "negative-scale"


async def test_an_extract_keeps_the_verdict(tmp_path):
    async with running(LESSON) as app:
        await app.answer("/", "conv2")
        await app.answer("E", "small.json")
    assert verdict_of(tmp_path / "small.json", "conv2") == "float"


async def test_verify_checks_every_step():
    async with running(LESSON) as app:
        await app.press("v")
        assert re.search(rf"✓ {len(app.session.rewriter.steps)} steps: \d+ exact", app.text)


async def test_a_hazard_in_the_report_leads_to_its_step():
    async with running("pad") as app:
        await app.press("r")
        assert "Hazards" in app.text
        await app.press("enter")
        assert "! hazard" in app.pane("match")


async def test_the_report_tries_the_fixes_of_a_hazard_and_applies_the_best():
    async with running("pad") as app:
        await app.press("r")
        assert re.search("hazard pad-fill.*✓ .*removes the hazard pad-fill", app.words())
        await app.press("a")
        assert not app.session.run.hazards
