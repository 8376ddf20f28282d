"""Opening, saving and exporting."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lpt import Graph
from lpt.formats import check_savable, check_writable, refuse_overwrite, save
from lptviz.tui.background import note_progress
from lptviz.tui.paths import completions, typed_path
from lptviz.tui.question import Question

if TYPE_CHECKING:
    from lptviz.tui.screens.debugger import Debugger
    from lptviz.tui.screens.view import View


def open_model(ui: View, model: Path) -> None:
    def go() -> None:
        ui.slowly(f"Opening {model.name}", partial(ui.lptviz.opened, model), ui.lptviz.show)

    if (current := ui.lptviz.debugger) and current.state.setup.edits:
        label = f"Drop the changes to {current.state.setup.model.name}?"
        ui.ask(Question(label, lambda _: go(), is_yes_or_no=True))
    else:
        go()


def open_file(ui: View) -> None:
    def answered(text: str) -> None:
        if text:
            open_model(ui, typed_path(text))

    ui.ask(Question("Open (.json, .xml, .onnx)", answered, completions=completions))


def _ask_and_write(
    ui: Debugger,
    label: str,
    default: str,
    write: Callable[[Path], object],
    files: Callable[[Path], list[Path]] | None = None,
) -> None:
    """`files` tells all that `write` would write. One that exists is replaced only on a yes."""
    start = ui.session.run.start

    def check(path: Path) -> list[Path]:
        refuse_overwrite(start, path)
        check_writable(path)
        written = files(path) if files else [path]
        for each in written:
            refuse_overwrite(start, each)
        return [each for each in written if each.exists()]

    def go(path: Path) -> None:
        done = f"Saved {path.absolute()}"
        ui.slowly(f"Writing {path.name}", partial(write, path), lambda _: ui.say(done), True)

    def confirm(path: Path, existing: list[Path]) -> None:
        if existing:
            label = f"Replace {' and '.join(each.name for each in existing)}?"
            ui.ask(Question(label, lambda _: go(path), is_yes_or_no=True))
        else:
            go(path)

    def answered(text: str) -> None:
        if text:
            path = typed_path(text)
            ui.slowly(f"Preparing {path.name}", partial(check, path), partial(confirm, path))

    ui.ask(Question(label, answered, default, completions=completions))


def _default_name(ui: Debugger, what: str, suffix: str) -> str:
    from lptviz.export import file_name

    return file_name(ui.state.setup.model.stem, what, suffix=suffix)


def _save(ui: Debugger, label: str, what: str, graph: Graph) -> None:
    suffix = ".json" if ui.state.setup.model.suffix.lower() == ".json" else ".xml"
    name, label = _default_name(ui, what, suffix), f"{label} (.json, .xml)"
    _ask_and_write(ui, label, name, partial(save, graph), partial(check_savable, graph))


def save_graph(ui: Debugger) -> None:
    _save(ui, "Save as", f"step{ui.session.cursor}", ui.session.graph)


def save_model(ui: Debugger) -> None:
    what = "fixed" if ui.state.setup.edits else "step0"
    _save(ui, "Save the model as", what, ui.session.run.start)


def extract(ui: Debugger) -> None:
    from lpt.analysis.extraction import extract as cut_out

    name = (ui.reader.page and ui.reader.page.node) or ui.session.selected.origin[0]

    def work() -> None:
        ui.slowly(
            f"Cutting out {name}",
            partial(cut_out, ui.session.run.finished(), name),
            lambda graph: _save(ui, f"Save {len(graph)} nodes as", name, graph),
        )

    ui.when_finished(work)


def _picture(ui: Debugger, is_whole: bool) -> Callable[[Path], None]:
    """The lower pane's picture, or the whole graph, ready for another thread."""
    from lptviz.export import save_match, save_picture

    session, subject = ui.session, ui.session.subject
    if is_whole or subject is None:
        around = None if is_whole else session.selected.name
        return partial(save_picture, graph=session.graph, around=around)
    fold = ui.state.folds
    return partial(save_match, candidate=subject.candidate, patch=subject.patch, fold=fold)


def _picture_name(ui: Debugger, is_whole: bool) -> str:
    subject = None if is_whole else ui.session.subject
    what = f"{subject.candidate.rule}-{subject.candidate.node}" if subject else None
    return _default_name(ui, what or f"step{ui.session.cursor}", ".svg")


def graphviz(ui: Debugger, is_whole: bool) -> None:
    from lptviz.export import show

    draw, name = _picture(ui, is_whole), _picture_name(ui, is_whole)

    def work() -> str:
        path = Path(tempfile.mkdtemp(prefix="lptviz-")) / name
        draw(path)
        note_progress()
        return f"Opened {path}" if show(path) else f"No display. The picture is {path}"

    ui.slowly("Drawing", work, ui.say, writes=True)


def export_picture(ui: Debugger) -> None:
    name, draw = _picture_name(ui, is_whole=False), _picture(ui, is_whole=False)
    _ask_and_write(ui, "Picture (.svg, .png, .pdf, .dot)", name, draw)


def export_walk(ui: Debugger) -> None:
    from lptviz.export import save_walk

    def ask() -> None:
        rewriter, name = ui.session.run.finished(), ui.state.setup.model.name
        until = rewriter.cursor
        write = partial(
            save_walk, rewriter=rewriter, name=name, until=until, progress=note_progress
        )
        label = f"Walk-through to step {until}"
        _ask_and_write(ui, label, _default_name(ui, "walk", ".html"), write)

    ui.when_finished(ask)
