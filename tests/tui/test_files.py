import asyncio
import threading

import pytest

import lpt
from lpt import ModelError
from lptviz.tui import app as app_module
from lptviz.tui.background import note_progress
from lptviz.tui.screens import loading
from lptviz.tui.setup import Setup
from tests.tui.driver import running


async def test_the_graph_is_saved_as_it_stands(net, tmp_path):
    async with running(net, step=2) as app:
        await app.press("s")
        await app.press("enter")
        assert "Saved" in app.text
        saved = lpt.load(tmp_path / "net-step2.json")
        assert [each.op for each in saved] == [each.op for each in app.session.graph]


async def test_saving_never_replaces_the_input_and_asks_before_replacing_another_file(
    net, tmp_path
):
    original, weights = net.read_bytes(), tmp_path / "other.bin"
    weights.write_bytes(b"precious")
    async with running(net, step=2) as app:
        await app.answer("s", "net.json")
        assert "the model was read from this file" in app.words()
        await app.answer("s", "missing/out.json")
        assert "its folder does not exist" in app.words()
        await app.answer("s", "other.xml")
        assert "Replace other.bin?" in app.text
        await app.press("enter")
        assert weights.read_bytes() == b"precious"
        assert not (tmp_path / "other.xml").exists()
        await app.answer("s", "other.xml")
        await app.press("y")
        assert len(lpt.load(tmp_path / "other.xml")) > 10
    assert net.read_bytes() == original


@pytest.mark.parametrize(("has_display", "message"), [(True, "Opened"), (False, "No display")])
async def test_graphviz_draws_the_step_and_opens_it_or_names_it(
    monkeypatch, tmp_path, has_display, message
):
    shown = []
    monkeypatch.setattr("lptviz.export.show", lambda path: shown.append(path) or has_display)
    async with running("clamp", (80, 24)) as app:
        await app.press("g")
        assert message in app.text
        assert str(shown[0]) in app.words().replace(" ", "")
        assert "Clamp" in shown[0].read_text(encoding="utf-8")


async def test_exports_follow_the_steps_as_they_were_made(net, tmp_path):
    async with running(net) as app:
        await app.answer("/", "mid")
        await app.press("enter")
        await app.answer("P", "picture.dot")
        await app.answer("H", "walk.html")
    assert "mid" in (tmp_path / "picture.dot").read_text(encoding="utf-8")
    walk = (tmp_path / "walk.html").read_text(encoding="utf-8")
    assert "mid" in walk[walk.index('id="step-1"') :][:400]
    assert 'id="step-2"' not in walk


async def test_a_failed_open_or_reload_leaves_what_was_there(net, tmp_path):
    (tmp_path / "broken.json").write_text("{", encoding="utf-8")
    async with running(net, step=3) as app:
        graph = app.pane("graph")
        await app.press(*"obr", "tab", "enter")
        assert "✗ broken.json" in app.text
        net.write_text("", encoding="utf-8")
        await app.press("R")
        assert "the file is empty" in app.words()
        assert app.pane("graph") == graph
        await app.press("right")
        assert app.step.startswith("4/")


async def test_a_reload_returns_to_the_same_place_with_the_same_choices(net):
    async with running(net) as app:
        await app.answer("/", "mid")
        await app.press("enter", "right")
        await app.answer("/", "last")
        net.write_text(net.read_text("utf-8").replace("25.5", "51"), "utf-8")
        await app.press("R")
        assert app.step.startswith("2/")
        assert app.session.rewriter.steps[0].node == "mid"
        assert "last" in app.selected
        assert "0 … 51" in app.pane("change")


async def test_a_bad_first_model_ends_the_app_with_its_error(tmp_path):
    async with running(tmp_path / "absent.xml") as app:
        await app.until(lambda: app.app.return_value)
    assert isinstance(app.app.return_value, ModelError)


async def test_a_long_load_shows_progress_and_can_be_stopped(net, monkeypatch):
    gate, read, ended = threading.Event(), Setup.read, []

    def slow_read(*arguments):
        try:
            while not gate.wait(0.01):
                note_progress(1, 2)
        finally:
            ended.append(gate.is_set())
        return read(*arguments)

    monkeypatch.setattr(loading, "_TICK", 0.01)
    monkeypatch.setattr(app_module, "AT_ONCE", 0)
    monkeypatch.setattr(Setup, "read", staticmethod(slow_read))
    async with running(net, settle=False) as app:
        await app.see("Opening net.json")
        gate.set()
        await app.see("step 0/")
        await app.settle()
        frames = []
        monkeypatch.setattr(loading.Waiting, "update", lambda pane: frames.append(pane))
        await asyncio.sleep(0.05)
        assert not frames
        gate.clear()
        app.send("R")
        await app.see("Reloading…  ━━━━━━━━━━──────────")
        app.send("right")
        await app.see("step 1/")
        await app.press("escape")
        await app.until(lambda: ended == [True, False])
