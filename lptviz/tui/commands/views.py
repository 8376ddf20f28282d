"""Changing what is shown, and opening the pages. Each page is imported when it is first opened."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal

from lptviz.tui.action import Action
from lptviz.tui.screens.debugger import Debugger


def fold(ui: Debugger) -> None:
    ui.state.folds = not ui.state.folds


def unfold_constants(ui: Debugger) -> None:
    ui.state.constants = not ui.state.constants


def show_change(ui: Debugger, form: Literal["diff", "example"]) -> None:
    match = ui.session.match
    if match and match.patch:
        ui.state.change = "boxes" if ui.state.change == form else form
    else:
        ui.say(f"Only an accepted match has a{'n example' if form == 'example' else ' diff'}.")


def steps(ui: Debugger) -> None:
    """Swap the rules for the tree of steps, or back."""
    state = ui.state
    state.side = "rules" if state.side == "steps" else "steps"
    state.is_presenting, ui.session.group = False, None
    ui.pane = ui.named("steps") if state.side == "steps" else ui.main


def history(ui: Debugger) -> None:
    from lptviz.tui.pages.history import History

    ui.when_finished(lambda: ui.reader.open(History(ui.state, ui.selected_nodes)))


def zoom(ui: Debugger) -> None:
    ui.is_zoomed = not ui.is_zoomed


def present(ui: Debugger) -> None:
    ui.state.is_presenting, ui.is_zoomed = not ui.state.is_presenting, False
    ui.pane = ui.main


def escape(ui: Debugger) -> None:
    if ui.abandon():
        return
    if ui.session.goal:
        ui.session.goal = None
        ui.say("Stopped.")
    elif ui.reader.page:
        ui.reader.close()
    elif ui.is_zoomed:
        zoom(ui)
    elif ui.state.is_presenting:
        present(ui)
    elif ui.state.is_on_map and (survey := ui.session.run.survey).plain is not survey:
        ui.session.run.survey = survey.plain
    else:
        ui.pane, ui.session.group = ui.main, None


def keys(ui: Debugger, groups: Mapping[str, Sequence[Action[Debugger]]]) -> None:
    from lptviz.tui.pages.help import Help

    if isinstance(ui.reader.page, Help):
        ui.reader.close()
    else:
        ui.reader.open(Help(ui.state, groups))


def inspect(ui: Debugger) -> None:
    from lptviz.tui.pages.node import NodePage

    ui.reader.open(NodePage(ui.state))


def source(ui: Debugger) -> None:
    from lptviz.tui.pages.source import SourcePage

    session = ui.session
    name = session.match.candidate.rule if session.match else session.rule
    if rule := session.rewriter.pipeline.rules.get(name or ""):
        ui.reader.open(SourcePage(ui.state, rule))
    else:
        ui.say("No rule is selected. [ and ] choose one.")


def printout(ui: Debugger) -> None:
    from lptviz.tui.pages.printout import PrintoutPage

    if ui.state.setup.printed:
        ui.reader.open(PrintoutPage(ui.state, "What your rules printed"))
    else:
        ui.say("No rule of yours has printed anything.")


def report(ui: Debugger) -> None:
    from lpt.analysis.causes import Diagnosis, diagnose
    from lptviz.tui.pages.report import Report

    def show(diagnosis: Diagnosis) -> None:
        ui.reader.close_all()
        ui.reader.open(Report(ui.state, diagnosis))

    def work() -> None:
        ui.slowly("Tracing the causes", partial(diagnose, ui.session.run.finished()), show)

    if isinstance(ui.reader.page, Report):
        ui.reader.close()
    else:
        ui.when_finished(work)


def why(ui: Debugger, name: str | None = None) -> None:
    from lpt.analysis.why import why as explain
    from lptviz.tui.pages.why import Why

    def work() -> None:
        run, node = ui.session.run, ui.session.selected
        # A node that one's own order made may not exist in the runtime's.
        is_known = node.name in run.start or node.name in run.runtime.events.by_node
        ui.slowly(
            "Tracing the cause",
            partial(explain, run.finished(), name or (node.name if is_known else node.origin[0])),
            lambda explanation: ui.reader.open(Why(ui.state, explanation)),
        )

    ui.when_finished(work)


def verify(ui: Debugger) -> None:
    from lptviz.tui.pages.verification import VerificationPage

    ui.when_finished(lambda: ui.reader.open(VerificationPage(ui.state)))
