"""Opening, reloading, saving and exporting."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lpt.formats import check_writable, refuse_overwrite, save
from lpt.targets import TARGETS
from lptviz.tui.panes.footer import Question
from lptviz.tui.paths import PathSuggester, typed_path
from lptviz.tui.screens.page import Choice
from lptviz.tui.session import Session
from lptviz.tui.state import State

if TYPE_CHECKING:
    from lptviz.tui.screens.debugger import Debugger
    from lptviz.tui.screens.view import View


def open_model(ui: View, model: Path) -> None:
    ui.slowly(f"Opening {model.name}", partial(State, model, ui.lptviz.source), ui.lptviz.show)


def open_file(ui: View) -> None:
    def answered(text: str) -> None:
        if text:
            open_model(ui, typed_path(text))

    ui.ask(Question("Open (.json, .xml, .onnx)", answered, suggester=PathSuggester()))


def reload(ui: Debugger) -> None:
    state = ui.state

    def adopt(session: Session) -> None:
        state.adopt(session, "the reload" if state.undos else None)
        rules = f" and {state.source.rules.name}" if state.source.rules else ""
        edits = " u brings your edits back." if state.undos else ""
        ui.say(f"Reloaded {state.model.name}{rules}.{edits}")

    ui.slowly("Reloading", state.reread, adopt)


def switch_target(ui: Debugger) -> None:
    state = ui.state

    def switch(name: str) -> None:
        def adopt(session: Session) -> None:
            state.source = state.source._replace(target=name)
            state.adopt(session)

        ui.slowly(f"Rewriting for {name}", partial(state.rerun, target=name), adopt)

    options = [(name, each.description, partial(switch, name)) for name, each in TARGETS.items()]
    choice = Choice(state, "Target", options)
    choice.listing.chosen = list(TARGETS).index(ui.session.rewriter.target.name)
    ui.open(choice)


def ask_and_write(ui: Debugger, label: str, default: str, write: Callable[[Path], object]) -> None:
    """`write` runs in a thread. A file that exists is replaced only on a yes."""

    def go(path: Path) -> None:
        ui.slowly(
            f"Writing {path.name}",
            partial(write, path),
            lambda _: ui.say(f"Saved {path.absolute()}"),
        )

    def answered(text: str) -> None:
        if not text:
            return
        path = typed_path(text)
        refuse_overwrite(ui.session.run.start, path)
        check_writable(path)
        if path.exists():
            question = f"{path.name} exists. Replace it? (y/n)"
            ui.ask(Question(question, lambda reply: reply.lower() in ("y", "yes") and go(path)))
        else:
            go(path)

    ui.ask(Question(label, answered, default, suggester=PathSuggester()))


def default_name(ui: Debugger, what: str, suffix: str) -> str:
    from lptviz.export import file_name

    return file_name(ui.state.model.stem, what, suffix=suffix)


def save_graph(ui: Debugger) -> None:
    session = ui.session
    suffix = ".json" if ui.state.model.suffix.lower() == ".json" else ".xml"
    name = default_name(ui, f"step{session.cursor}", suffix)
    ask_and_write(ui, "Save as (.json, .xml)", name, partial(save, session.graph))


def _picture(ui: Debugger, is_whole: bool) -> Callable[[Path], None]:
    """The lower pane's picture, or the graph around the selection, ready for another thread."""
    from lptviz.export import save_picture, save_scene
    from lptviz.tui.panes.change import scene_of

    session = ui.session
    if is_whole or session.subject is None:
        return partial(save_picture, graph=session.graph, around=session.selected.name)
    return partial(save_scene, scene=scene_of(ui.state), graph=session.subject.graph)


def graphviz(ui: Debugger, is_whole: bool) -> None:
    from lptviz.export import show

    draw = _picture(ui, is_whole)
    name = default_name(ui, f"step{ui.session.cursor}", ".svg")

    def work() -> str:
        path = Path(tempfile.mkdtemp(prefix="lptviz-")) / name
        draw(path)
        return f"Opened {path}" if show(path) else f"No display. The picture is {path}"

    ui.slowly("Drawing", work, ui.say)


def export_picture(ui: Debugger) -> None:
    name = default_name(ui, f"step{ui.session.cursor}", ".svg")
    ask_and_write(ui, "Picture (.svg, .png, .pdf, .dot)", name, _picture(ui, is_whole=False))


def export_walk(ui: Debugger) -> None:
    from lptviz.export import save_walk

    def ask() -> None:
        rewriter, name = ui.session.run.finished(), ui.state.model.name
        write = partial(
            save_walk,
            rewriter=rewriter,
            name=name,
            until=rewriter.cursor,
            progress=ui.note_progress,
        )
        ask_and_write(
            ui, f"Walk-through to step {rewriter.cursor}", default_name(ui, "walk", ".html"), write
        )

    ui.when_finished(ask)
