import re

import pytest

from lptviz.course import intro, notes_for, samples
from lptviz.tui.screens import player
from tests.tui.driver import running


def words(text):
    return " ".join(text.split())


async def test_the_gallery_previews_and_opens_lessons_and_files(net):
    first, second, third, *_ = samples()
    async with running(None, (80, 24)) as app:
        assert all(sample.title in app.text for sample in samples())
        assert f"lptviz demo {first.name}" in app.text
        await app.press("down")
        assert "▼" in app.text
        await app.press("enter")
        assert words(intro(app.session.graph).split("\n\n")[0]) in app.words()
        assert app.session.run.setup.model == second.path
        await app.press("end", "right")
        assert app.session.run.setup.model == third.path
        assert third.title in app.text
        await app.press("b")
        assert f"lptviz demo {third.name}" in app.text
        await app.answer("o", f"'{net}'")
        assert "net.json" in app.lines[0]


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
async def test_no_note_or_picture_of_any_lesson_is_cut_off(size):
    async with running("clamp", size) as app:
        ui = app.app.debugger
        for sample in samples():
            app.app.show(app.app.opened(sample.path))
            await app.draw()
            is_whole = words(intro(app.session.graph)) in app.words("note")
            assert is_whole or size == (80, 24), sample.name
            for _ in range(3):
                for note in notes_for(app.session.match.candidate) if app.session.match else ():
                    assert words(note) in app.words("note"), (sample.name, app.step)
                assert not ui.named("change").more, (sample.name, app.step)
                ui.do(app.session.tell_on)
                await app.draw()


async def test_a_step_shows_the_identity_with_its_numbers_and_a_worked_example():
    async with running("clamp", (80, 24)) as app:
        assert "clamp((q − 100)·0.1, 0, 6) = (clamp(q, 100, 160) − 100)·0.1" in app.words()
        await app.press("e")
        example = app.app.debugger.state.results.example
        result = re.escape(example.before[-1].text)
        assert re.search(rf"Clamp f32 {result} .*Multiply f32 {result}", app.words("change"))
    async with running("clamp", (160, 50)) as app:
        assert "Worked example" in app.pane("change")


async def test_a_rejected_lesson_opens_on_its_rejection():
    async with running("max-pool-rejected", (80, 24)) as app:
        assert "✗ negative-scale" in app.pane("match")


async def test_the_presentation_hides_all_but_before_after_and_the_note():
    async with running("clamp", (80, 24)) as app:
        await app.press("p", "right")
        assert all(each in app.text for each in ("Before", "After", "clamp at clamp", "step 1/1"))
        assert not any(each in app.text for each in ("Rules", "Graph ", "one scale"))
        await app.press("escape")
        assert "Rules" in app.text


async def test_auto_play_shows_every_step_and_rejection_and_any_key_pauses_it(monkeypatch):
    async with running("find-the-float-layer") as app:
        ui, shown = app.app.debugger, []
        await app.press("space")
        assert "space pause" in app.text
        await app.press("home")
        assert "space play" in app.text
        tell_on = app.session.tell_on
        app.session.tell_on = lambda: shown.append(app.session.match.candidate) or tell_on()
        monkeypatch.setattr(player, "BEAT", 0.001)
        monkeypatch.setattr(player, "WORDS_A_SECOND", 1e9)
        await app.press("space")
        await app.until(lambda: not ui.player.is_playing)
        rewriter = app.session.rewriter
        events = {(each.rule, each.node) for each in rewriter.steps + rewriter.rejections}
        assert {(each.rule, each.node) for each in shown} == events
        assert app.session.is_at_end


async def test_a_narrow_worked_example_keeps_every_term():
    async with running("mat-mul", (80, 24)) as app:
        await app.press("right", "e")
        assert "MatMul" in app.pane("change")
        assert "…" not in app.pane("change")
