import json
import re

import pytest

from lptviz.course import samples
from lptviz.course.dials import Dial
from tests.corpus import SAMPLES
from tests.tui.driver import running, written

SMALL = 80, 24


async def until_heading(app, heading):
    while heading not in app.lines[0]:
        assert not app.app.debugger.state.talk.is_at_end
        await app.press("right")


async def test_one_thing_at_a_time_and_keys_when_they_are_needed():
    async with running("clamp", SMALL, in_scenes=True) as app:
        assert app.lines[-1].split() == ["→", "next", "esc", "debugger", "q", "quit"]
        assert not re.search("int8|Rules|Before|▼", app.text)
        await app.press("right", "right")
        assert "Clamp 0 … 6" in app.text
        assert "100 … 160" not in app.text
        await app.press("right")
        assert "Clamp 100 … 160" in app.text
        assert "↑" not in app.lines[-1]
        await app.press("right")
        assert "clamp((q − 100)·0.1, 0, 6) = (clamp(q, 100, 160) − 100)·0.1" in app.text
        await app.press("right")
        assert "↑" in app.lines[-1]


async def test_one_key_leaves_for_the_debugger_at_the_same_place_and_returns():
    async with running("convolution", SMALL, in_scenes=True) as app:
        await until_heading(app, "The question")
        await app.press("escape")
        assert app.step == "1/5"
        assert "convolution" in app.pane("match")
        await app.press("J")
        await app.press("right", "right")
        scene = app.text
        await app.press("J")
        assert app.step == "2/5"
        await app.press("J")
        assert app.text == scene
        await app.press("J", "right", "right", "J")
        assert "requantization" in app.words()
        await app.press("e")
        assert app.step == "4/5"


async def test_the_staircase_follows_its_keys():
    async with running("fake-quantize", SMALL, in_scenes=True) as app:
        await app.press("right")
        assert "x = 0.8 is rounded to 1" in app.text
        assert not re.search("clip|q =|s =|z =", app.text)
        await app.press("down")
        assert "x = 0.7 is rounded to 0.5" in app.text
        await app.press("right")
        assert "x = 3.4 is clipped to 2.5" in app.text
        await app.press("up", "up")
        assert "x = 3.4 is rounded to 3.5" in app.text
        await until_heading(app, "The zero point")
        assert "s = 3.5 / 7 = 0.5    z = 2" in app.text
        await app.press("up", "up")
        assert "z = 0" in app.text
        await app.press("tab", "tab", "down", "down")
        assert "s = 2.5 / 5 = 0.5" in app.text
        assert app.text.count("●") == 6


async def test_turning_the_scale_flips_the_condition():
    async with running("max-pool-rejected", SMALL, in_scenes=True) as app:
        await until_heading(app, "What if?")
        assert "✗ Condition: scale is not negative" in app.text
        await app.press("up")
        assert "✓ Condition: scale is not negative" in app.text
        assert "After" in app.text


async def test_every_scene_of_the_course_fits_the_smallest_screen():
    from lptviz.tui.panes.slide import slide_lines

    async with running("clamp", SMALL, in_scenes=True) as app:
        for sample in samples():
            app.app.show(app.app.opened(sample.path), in_scenes=True)
            talk = app.app.debugger.state.talk
            for index, slide in enumerate(talk.slides):
                talk.go_to(index)
                talk.turn(-99) if isinstance(slide.figure, Dial) else None
                for _ in slide.figure.settings if isinstance(slide.figure, Dial) else [0]:
                    lines = slide_lines(talk, 80, 23, app.app.palette)
                    text = " ".join(" ".join(line.plain for line in lines).replace("┃", "").split())
                    assert len(lines) <= 23, (sample.name, index)
                    assert max(line.cell_len for line in lines) <= 80
                    assert slide.text in text
                    talk.turn(1)


async def test_a_reload_shows_the_changed_note_in_the_same_scene(tmp_path):
    lesson = json.loads((SAMPLES / "clamp.json").read_text("utf-8"))
    async with running(written(tmp_path / "a.json", lesson), SMALL, in_scenes=True) as app:
        await app.press("right", "right")
        lesson["notes"]["rules"]["clamp"] = "Another question?\n\nAnother answer."
        written(tmp_path / "a.json", lesson)
        await app.press("R")
        assert "Another question?" in app.text
        assert "Another answer." not in app.text
        written(tmp_path / "a.json", lesson | {"notes": {"nodes": {"nowhere": "?"}}})
        await app.press("R")
        assert "unknown node 'nowhere'" in app.text
        assert "Another question?" in app.text


@pytest.mark.parametrize("size", [(20, 5), (45, 14), (200, 60)])
async def test_scenes_are_drawn_at_any_size(size):
    async with running("fake-quantize", size, in_scenes=True) as app:
        for _ in app.app.debugger.state.talk.slides[1:]:
            app.send("right", "up")
            await app.draw()
        assert app.app.debugger.state.talk.is_at_end
