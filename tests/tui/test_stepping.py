import re

import pytest

from lptviz.tui import session
from tests import corpus
from tests.graphs import finished, relu_after_signed_codes
from tests.tui.driver import running, written


def order(driver):
    return [(step.rule, step.node) for step in driver.session.rewriter.steps]


async def test_the_screen_shows_the_rules_the_graph_the_change_and_the_checklist():
    async with running("clamp") as app:
        assert re.search(r"clamp +1 ready", app.pane("rules"))
        assert "▶ clamp" in app.selected
        assert re.search(r"Before .* After", app.pane("change"))
        assert "Clamp 0 … 6" in app.pane("change")
        assert "Clamp 100 … 160" in app.pane("change")
        assert "✓ one scale for the tensor" in app.words("match")
        assert "checked: exact" in app.words("match")


async def test_steps_go_forwards_back_and_to_either_end(net):
    total = len(finished(net).steps)
    async with running(net) as app:
        assert (app.step, app.int8) == (f"0/{total}", "0/2")
        start = app.pane("graph")
        await app.press("right", "right", "right", "left")
        assert app.step == f"2/{total}"
        await app.press("end", "right")
        assert (app.step, app.int8) == (f"{total}/{total}", "2/2")
        assert "That was the last step" in app.text
        await app.answer(":", "4")
        assert app.step == f"4/{total}"
        await app.answer(":", "four")
        assert "not the number of a step" in app.text
        await app.press("home", "left", "{")
        assert (app.step, app.int8) == (f"0/{total}", "0/2")
        assert re.findall(r"\w+\.?\w+", app.pane("graph")) == re.findall(r"\w+\.?\w+", start)


async def test_it_opens_at_a_step_or_as_near_as_there_is_one(net):
    async with running(net, step=3) as app:
        assert app.step.startswith("3/")
    async with running("clamp", step=99) as app:
        assert app.step == "1/1"


async def test_a_match_is_previewed_then_applied_out_of_order_then_forgotten(net):
    async with running(net) as app:
        usual = order(app)
        await app.answer("/", "mid")
        assert "▷ ready" in app.pane("match")
        assert "After" in app.pane("change")
        assert app.step.startswith("0/")
        await app.press("enter")
        assert app.step.startswith("1/")
        assert order(app)[0] == ("decompose", "mid") != usual[0]
        await app.press("end")
        assert app.int8 == "2/2"
        await app.answer(":", "1")
        await app.press("left", "end")
        assert order(app) == usual


async def test_finishing_a_rule_and_a_stage(net):
    rewriter = finished(net)
    rules = [step.rule for step in rewriter.steps]
    async with running(net) as app:
        await app.press("f")
        assert app.session.cursor == len(rules) - rules[::-1].index(rules[0]) > 1
        await app.press("home", "F")
        stages = [step.stage for step in rewriter.steps]
        assert app.session.cursor == stages.count(stages[0])


async def test_a_rejection_shows_its_reason_and_a_counterexample_and_cannot_be_applied(tmp_path):
    async with running(written(tmp_path / "relu.json", relu_after_signed_codes())) as app:
        await app.press("end", "x")
        assert "✗ zero-point" in app.selected
        assert "zero point 128" in app.words("match")
        assert "but would become" in app.words("match")
        first, step = app.selected, app.step
        await app.press("x")
        assert app.selected != first
        await app.press("X", "enter")
        assert "relu is rejected here" in app.text
        assert app.step == step


async def test_choosing_a_rule_highlights_its_matches_and_m_goes_through_them(net):
    async with running(net) as app:
        assert app.session.rule == "decompose"
        assert app.pane("graph").count("▷ decompose") == 3
        visited = []
        for _ in range(4):
            await app.press("m")
            visited.append(app.session.selected.name)
        assert visited == ["right", "mid", "last", "left"]
        await app.press("]")
        assert app.session.rule != "decompose"
        assert "▷ decompose" not in app.pane("graph")
        await app.press("[")
        assert "▸ decompose" in app.pane("rules")


async def test_switching_the_target_keeps_the_place():
    async with running("max-pool") as app:
        await app.press("end", "t")
        await app.press("down", "down", "enter")
        assert "openvino-2020" in app.lines[1]
        expected = finished(corpus.SAMPLES / "max-pool.json", "openvino-2020")
        assert order(app) == [(step.rule, step.node) for step in expected.steps]
        assert app.session.is_at_end


@pytest.mark.parametrize("width", [26, 40, 80, 200])
async def test_the_status_line_has_the_step_and_the_coverage_at_every_width(net, width):
    async with running(net, (width, 24)) as app:
        await app.press("end")
        assert re.search(r"step (\d+)/\1 .*int8 2/2", app.lines[0])


async def test_a_far_step_is_reached_in_the_background_and_can_be_given_up(net, monkeypatch):
    monkeypatch.setattr("lptviz.tui.run.SMALL", 0)
    monkeypatch.setattr(session, "PATIENCE", -1)
    monkeypatch.setattr("lptviz.tui.screens.prefetcher.SLICE", -1)
    monkeypatch.setattr(session.Session, "go_to", lambda self, place: None)
    async with running(net, settle=False) as app:
        assert app.step == "0/…"
        app.send("end")
        await app.see("Working out the steps")
        app.send("escape")
        await app.see("Stopped")
        monkeypatch.setattr("lptviz.tui.screens.prefetcher.SLICE", 0.005)
        await app.settle()
        assert re.fullmatch(r"0/\d+", app.step)


async def test_a_real_network_ends_with_all_its_layers_in_int8():
    async with running(corpus.model("face-detection-retail-0005.xml"), (80, 24)) as app:
        assert app.int8 == "0/55"
        await app.press("end")
        assert app.int8 == "55/55"
        await app.press("left", "home")
        assert app.int8 == "0/55"
