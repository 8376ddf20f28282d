"""Moving through a lesson's scenes, and between them and the debugger."""

from __future__ import annotations

from lptviz.tui.messages import OpenGallery, OpenModel
from lptviz.tui.screens.debugger import Debugger


def switch(ui: Debugger) -> None:
    """From the scenes to the debugger or back, at the same place."""
    state = ui.state

    def enter(_: object) -> None:
        ui.session.restore_order()
        state.talk.catch_up()
        state.is_in_scenes, ui.is_zoomed = True, False

    if state.is_in_scenes:
        state.is_in_scenes = ui.abandon()
    elif ui.session.run.has_scenes:
        ui.slowly("Making the scenes", ui.session.run.slides, enter)
    else:
        ui.say(ui.session.run.failure or "Only a small graph has scenes.")


def go(ui: Debugger, by: int) -> None:
    talk = ui.state.talk
    if by == 1 and talk.is_at_end:
        next_lesson(ui)
    else:
        talk.go_to(talk.index + by)


def next_lesson(ui: Debugger) -> None:
    from lptviz.course import samples

    paths, current = [sample.path for sample in samples()], ui.state.setup.model.resolve()
    later = paths[paths.index(current) + 1 :] if current in paths else []
    ui.post(OpenModel(later[0], ui.state.is_in_scenes) if later else OpenGallery())
