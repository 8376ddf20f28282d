"""Switching between the map and the rows, and moving in the map."""

from __future__ import annotations

from collections.abc import Callable

from lptviz.tui.panes.findings import FindingsPane
from lptviz.tui.panes.map import MapPane
from lptviz.tui.screens.debugger import Debugger
from lptviz.tui.survey import Survey


def switch(ui: Debugger) -> None:
    ui.state.main = "graph" if ui.state.is_on_map else "map"
    ui.state.is_presenting, ui.pane = False, ui.main


def in_rows(command: Callable[[Debugger], object]) -> Callable[[Debugger], None]:
    """A command whose result only the rows and the panes below them can show."""

    def run(ui: Debugger) -> None:
        ui.state.main = "graph"
        command(ui)

    return run


def can_go_up(ui: Debugger) -> bool:
    if ui.state.is_on_map:
        return ui.get(MapPane).can_go_up
    return not (ui.reader.can_return or ui.session.run.is_small)


def go_up(ui: Debugger) -> None:
    if ui.state.is_on_map:
        ui.get(MapPane).go_up()
    else:
        switch(ui)


def fold(ui: Debugger) -> None:
    if ui.state.is_on_map:
        ui.get(MapPane).fold()
    else:
        ui.say("Z opens and closes a block of the map. V shows the map.")


def go_to_finding(ui: Debugger) -> None:
    """The key is its number. From the palette it is the first."""
    number = int(ui.last_key) if ui.last_key.isdecimal() else 1

    def go() -> None:
        run = ui.session.run
        if not run.survey.findings:
            run.survey = Survey.of(run.finished())
        if not ui.get(FindingsPane).go_to(number - 1):
            ui.say(f"There is no finding {number}. r shows the report.")

    ui.when_finished(go)
