"""Changing what is shown, and opening the pages. Each page is imported when it is first opened."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from lptviz.tui.screens.debugger import Debugger


def fold(ui: Debugger) -> None:
    ui.state.folds = not ui.state.folds


def unfold_constants(ui: Debugger) -> None:
    ui.state.constants = not ui.state.constants


def show_change(ui: Debugger, form: Literal["diff", "example"]) -> None:
    subject = ui.session.subject
    if subject and subject.patch:
        ui.state.change = "boxes" if ui.state.change == form else form
    else:
        ui.say(f"Only an accepted match has a{'n example' if form == 'example' else ' diff'}.")


def zoom(ui: Debugger) -> None:
    if ui.maximized:
        ui.minimize()
    elif ui.focused:
        ui.maximize(ui.focused, container=False)


def escape(ui: Debugger) -> None:
    if not ui.abandon():
        ui.minimize()
        ui.present(False)
        ui.session.goal = None


def keys(ui: Debugger) -> None:
    from lptviz.tui.screens.help import Help

    ui.app.push_screen(Help(ui.state, ui.GROUPS))


def inspect(ui: Debugger) -> None:
    from lptviz.tui.screens.node import NodePage

    ui.open(NodePage(ui.state))


def source(ui: Debugger) -> None:
    from lptviz.tui.screens.source import SourcePage

    session = ui.session
    name = session.subject.candidate.rule if session.subject else session.rule
    if rule := session.rewriter.pipeline.rules.get(name or ""):
        ui.open(SourcePage(ui.state, rule))
    else:
        ui.say("No rule is selected. [ and ] choose one.")


def report(ui: Debugger) -> None:
    from lpt.analysis.causes import diagnose
    from lptviz.tui.screens.report import Report

    def work() -> None:
        ui.slowly(
            "Tracing the causes",
            partial(diagnose, ui.session.run.finished()),
            lambda diagnosis: ui.revisitable(partial(Report, ui, diagnosis)),
        )

    ui.when_finished(work)


def why(ui: Debugger, name: str | None = None) -> None:
    from lpt.analysis.why import why as explain
    from lptviz.tui.screens.why import Why

    def work() -> None:
        ui.slowly(
            "Tracing the cause",
            partial(explain, ui.session.run.finished(), name or ui.session.selected.name),
            lambda explanation: ui.revisitable(partial(Why, ui, explanation)),
        )

    ui.when_finished(work)


def verify(ui: Debugger) -> None:
    from lptviz.tui.screens.verification import VerificationPage

    ui.when_finished(lambda: ui.revisitable(partial(VerificationPage, ui.state, [])))
