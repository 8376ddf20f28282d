"""Whatever gives the model another run: a fix, an edit, an undo, a reload, another target."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from lpt.graph.text import counted
from lpt.targets import TARGETS
from lptviz.draw.words import listing
from lptviz.tui.background import in_worker
from lptviz.tui.pages.page import Choice, Option
from lptviz.tui.question import Question
from lptviz.tui.screens.debugger import Debugger
from lptviz.tui.session import END, Bookmark, Session
from lptviz.tui.setup import Setup
from lptviz.tui.state import start

if TYPE_CHECKING:
    from lpt.analysis.fixes import Field, Trial

_POLL = 0.05


def _replay(
    ui: Debugger, doing: str, setup: Callable[[], Setup], done: str, place: Bookmark | None = None
) -> None:
    def work() -> Session:
        session = start(setup(), at)
        if ui.state.is_in_scenes and session.run.has_scenes:
            session.run.slides()  # Here a mistake in the notes loses nothing.
        return session

    def adopt(session: Session) -> None:
        ui.adopt(session)
        ui.say(done)

    at = place or ui.session.bookmark
    ui.slowly(doing, work, adopt)


def reload(ui: Debugger) -> None:
    setup = ui.state.setup
    rules = f" and {setup.options.rules.name}" if setup.options.rules else ""
    kept = f", and made {counted(len(setup.changes), 'change')} again" if setup.edits else ""
    _replay(ui, "Reloading", setup.reread, f"Reloaded {setup.model.name}{rules}{kept}.")


def switch_target(ui: Debugger) -> None:
    def switch(name: str) -> None:
        setup = partial(ui.state.setup.for_target, name)
        _replay(ui, f"Rewriting for {name}", setup, f"The target is now {name}.")

    names, current = list(TARGETS), ui.session.rewriter.target.name
    options = [Option(name, TARGETS[name].description, partial(switch, name)) for name in names]
    ui.reader.open(Choice(ui.state, "Target", options, names.index(current)))


def apply_fixes(ui: Debugger, trials: Sequence[Trial]) -> None:
    """Replay with these fixes, and go to the end, where the gain can be seen."""
    gained = [name for trial in trials for name in trial.gained]
    repaired = sum(len(trial.repaired) for trial in trials)
    gains = [f"+{counted(len(gained), 'layer')}"] if gained else []
    gains += [f"−{counted(repaired, 'hazard')}"] if repaired else []
    result = trials[0].result if len(trials) == 1 else ", ".join(gains)
    done = f"Applied {counted(len(trials), 'fix')}: {result}. u takes it back, S saves the model."
    place = Bookmark(END, next(iter(gained), None))
    _replay(ui, "Replaying", partial(ui.state.setup.changed, *trials), done, place)


def apply_best_fix(ui: Debugger) -> None:
    page = ui.reader.page
    assert page

    async def tried() -> None:
        while ui.reader.page is page and page.untried and not page.best_fix:
            await asyncio.sleep(_POLL)

    def apply(_: None) -> None:
        if trial := page.best_fix:
            apply_fixes(ui, [trial])
        elif ui.reader.page is page:
            ui.say("This page has no fix with a ✓.")

    ui.wait_for("Trying fixes", tried, apply)


def fix_all(ui: Debugger) -> None:
    trials: list[Trial] = []
    first = ui.state.setup.job(ui.session.rewriter.target.name)

    async def search() -> None:
        job, worker = first, ui.state.workers["fixes"]
        while trial := await in_worker(worker, job.best, is_long=True):
            trials.append(trial)
            job = job._replace(changes=(*job.changes, trial))

    def found(_: None) -> None:
        if trials:
            apply_fixes(ui, trials)
        else:
            ui.say("No fix gains a layer or removes a hazard.")

    ui.wait_for("Trying fixes", search, found)


def undo(ui: Debugger) -> None:
    setup = ui.state.setup
    if not setup.edits:
        ui.say("There is no fix or edit to take back. ← takes back a step.")
        return
    last = setup.edits[-1]
    what = last[0].text if len(last) == 1 else counted(len(last), "fix")
    _replay(ui, "Replaying", setup.undone, f"Taken back: {what}.")


def edit(ui: Debugger) -> None:
    """Offer the fields of the file's nodes that the selected node came from."""
    from lpt.analysis.fixes import editable

    graph, nodes = ui.session.run.start, ui.selected_nodes
    names = dict.fromkeys(name for node in nodes for name in node.origin if name in graph)
    options = [
        Option(field.label, _about(field, name, len(names)), partial(_ask, ui, name, field))
        for name in names
        for field in editable(graph, name)
    ]
    ui.reader.close_all()
    if options:
        ui.reader.open(Choice(ui.state, f"Edit {listing(list(names))}, and replay", options))
    else:
        ui.say(f"{ui.session.selected.name} has no constant or attribute to edit.")


def _about(field: Field, node: str, nodes: int) -> str:
    values = field.text or "too many values to list"
    return f"{values}  at {node}" if nodes > 1 else values


def _ask(ui: Debugger, node: str, field: Field) -> None:
    from lpt.analysis.fixes import Edit

    def answered(text: str) -> None:
        if text and text != field.text:
            change = Edit(node, field.key, text)
            done = f"Edited: {change.text}. u takes it back."
            _replay(ui, "Replaying", partial(ui.state.setup.changed, change), done)

    ui.ask(Question(f"{field.label} =", answered, field.text))
