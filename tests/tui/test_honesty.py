"""The screen never suggests more, or other, than what the runtime will do."""

import re

import numpy as np
import pytest

import lpt
from lpt.analysis.causes import diagnose
from lptviz.cli import main
from lptviz.tui.run import Run
from lptviz.tui.session import END, Bookmark
from lptviz.tui.setup import Options, Setup
from lptviz.tui.state import start
from tests.graphs import convolution, document, finished, parameter, quantizer
from tests.hazards.cases import CASES
from tests.tui.driver import running, written

HAZARDS = {c.code: c for c in CASES.values() if c.code not in (None, "padded-zero-point")}
"""The one left out happens only without VNNI."""


def saved(case, tmp_path):
    lpt.save(case.build()[0], tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.mark.parametrize("code", HAZARDS)
def test_the_hazards_are_the_reports_and_each_leads_to_its_fault(code, tmp_path):
    session = start(Setup.read(saved(HAZARDS[code], tmp_path), Options(cpu="avx2")), Bookmark(END))
    diagnosis = diagnose(session.run.finished())
    assert {each[:2] for each, _ in session.run.hazards} == {e[:2] for e in diagnosis.hazards}
    assert len(session.run.hazards) == len(diagnosis.hazards) > 0
    for hazard, event in session.run.hazards:
        session.show_hazard(hazard, event)
        place = session.cursor, session.selected
        if event and event.hazards:
            assert hazard[:2] in [each[:2] for each in session.match.hazards]
            match = diagnosis.match_of(hazard)
            session.follow(match.match.graph.step, match.node, match.rule)
            assert (session.cursor, session.selected) == place


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
async def test_a_hazard_shows_everywhere_once(tmp_path, size):
    path = saved(HAZARDS["misaligned"], tmp_path)
    hazards = diagnose(finished(path)).hazards
    steps = [step.number for step in finished(path).steps if step.patch.hazards]
    async with running(path, size) as app:
        status = next(line for line in app.lines if "step 0/" in line)
        assert re.search(rf"[─●✗]!.* ! {len(hazards)} hazard", status)
        await app.press("!")
        assert app.session.cursor == steps[0]
        assert "! wrong result" in app.selected
        assert app.words("match").count("the runtime will compute a wrong result here") == 1
        assert "✓ checked" not in app.pane("match")
        await app.press("home", "v")
        assert "✓" not in app.text and app.text.count("misaligned at") == len(hazards)
        await app.press("enter")
        assert app.session.cursor == steps[0]
        await app.press("home", "r")
        await app.click("misaligned")
        assert app.session.cursor == steps[0]
        await app.press("home", "*")
        await app.click("is:hazard")
        await app.press(".")
        assert app.session.cursor == steps[0]


async def test_a_stray_enter_changes_no_report_and_one_key_undoes_it():
    async with running("mat-mul", (80, 24)) as app:
        await app.press("right", "up", "up", "enter")
        assert "your order" in app.lines[0] and "O runtime's order" in app.lines[-1]
        await app.press("end")
        assert re.search("dense .*runtime: int8", app.pane("graph"))
        await app.press("r")
        assert "int8 1/1 layers" in app.text and "in the runtime's order" in app.text
        await app.press("O")
        assert (app.step, app.int8) == ("2/2", "1/1") and "your order" not in app.text
        await app.press("home", "right", "up", "up", "enter", "left")
        assert "your order" not in app.lines[0]
        await app.press("up", "up", "enter", "end", "w")
        assert re.search("dense · MatMul · int8", app.text)


@pytest.mark.parametrize("key", ["q", "ctrl+c"])
async def test_quitting_asks_before_it_discards_a_fix(key):
    async with running("find-the-float-layer") as app:
        await app.press("A")
        await app.press(key)
        assert "Quit, and drop the changes" in app.lines[-1]
        await app.press("n")
        assert app.app.is_running and app.int8 == "2/2"
        if key == "q":
            await app.answer("S", "fixed.json")
            app.send(key)
        else:
            app.send(key, "y")
        await app.until(lambda: app.app._exit)


async def test_an_int8_layer_neither_looks_nor_is_called_float():
    async with running("mat-mul", (160, 40)) as app:
        await app.press("end", "up", "down")
        assert re.search("● dense +MatMul +u8×i8 .*int8", app.selected)
        assert re.search("MatMul .*u8×i8", app.pane("change"))
        assert "It runs in int8" in app.words("match") and "float" not in app.words("match")


async def test_a_step_has_one_number_on_every_pane(net):
    def numbers():
        return set(re.findall(r"step (\d+)", app.lines[1] + app.pane("match")))

    step = next(each for each in finished(net).steps if each.rule == "concat")
    async with running(net, step=step.number) as app:
        assert numbers() == {str(step.number)} and "concat at join" in app.pane("match")
        await app.press("right")
        assert numbers() == {str(step.number + 1)}
        await app.press("left")
        assert numbers() == {str(step.number)} and "▶ next" in app.pane("match")
        await app.press("home")
        await app.answer("/", "join")
        await app.press("w")
        await app.click(f"step {step.number})")
        assert numbers() == {str(step.number)} and "concat at join" in app.pane("match")


def test_the_command_line_gives_the_inputs_the_shapes_and_the_cpu(tmp_path, monkeypatch):
    nodes = parameter(shape=(1, 4, -1, -1)), quantizer("fq", "x"), convolution("conv", "fq")
    model, runs = written(tmp_path / "dynamic.json", document(*nodes)), []
    np.savez(tmp_path / "x.npz", x=np.ones((1, 4, 5, 5), np.float32))
    monkeypatch.setattr("lptviz.cli.commands.debug.is_interactive", lambda: True)
    monkeypatch.setattr("gc.disable", lambda: None)
    monkeypatch.setattr(
        "lptviz.tui.app.run", lambda path, options, *_: runs.append(Run(Setup.read(path, options)))
    )
    main([str(model), "--input", "x.npz", "--cpu", "avx2"])
    main([str(model), "--shape", "x=1x4x10x10"])
    assert runs[1].coverage[0].macs == 4 * runs[0].coverage[0].macs
    assert (runs[0].rewriter.cpu, len(runs[0].setup.samples)) == ("avx2", 1)
    assert runs[0].setup.job("openvino").inputs.name == "x.npz"
    assert main([str(model), "--shape", "y=1"]) == main([str(model), "--cpu", "z80"]) == 2
