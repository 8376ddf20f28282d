"""Opening, saving and exporting."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from copy import copy
from functools import partial
from pathlib import Path

from lpt import Graph
from lpt.formats import check_savable, check_writable, refuse_overwrite, save
from lptviz.tui.background import note_progress
from lptviz.tui.messages import OpenModel
from lptviz.tui.paths import completions, typed_path
from lptviz.tui.question import Question
from lptviz.tui.screens.debugger import Debugger
from lptviz.tui.screens.view import View


def open_file(ui: View) -> None:
    def answered(text: str) -> None:
        if text:
            ui.post(OpenModel(typed_path(text)))

    ui.ask(Question("Open (.json, .xml, .onnx)", answered, completions=completions))


def _ask_and_write(
    ui: Debugger,
    label: str,
    default: str,
    write: Callable[[Path], object],
    files: Callable[[Path], list[Path]] | None = None,
    saved: Callable[[], object] = lambda: None,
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
        def done(_: object) -> None:
            saved()
            ui.say(f"Saved {path.absolute()}")

        ui.slowly(f"Writing {path.name}", partial(write, path), done, writes=True)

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


def _save(
    ui: Debugger, label: str, what: str, graph: Graph, saved: Callable[[], object] = lambda: None
) -> None:
    """Ask where to save `graph`. Only one that is in ONNX's operations can be saved as ONNX."""
    suffix = ".json" if ui.state.setup.model.suffix.lower() == ".json" else ".xml"
    kinds = ".json, .xml"
    if any(node.composite for node in graph):
        suffix, kinds = ".onnx", f".onnx, {kinds}"
    name, label = _default_name(ui, what, suffix), f"{label} ({kinds})"
    _ask_and_write(ui, label, name, partial(save, graph), partial(check_savable, graph), saved)


def save_graph(ui: Debugger) -> None:
    _save(ui, "Save as", f"step{ui.session.cursor}", ui.session.graph)


def save_model(ui: Debugger) -> None:
    what = "fixed" if ui.state.setup.edits else "step0"
    saved = partial(setattr, ui.state, "saved_edits", ui.state.setup.edits)
    _save(ui, "Save the model as", what, ui.session.rewriter.source, saved)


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
    from lpt.analysis.causes import diagnose
    from lptviz.export import save_match, save_picture

    session, match = ui.session, ui.session.match
    graph, run = session.graph, session.run
    if is_whole and run.is_finished and not (run.is_small or run.failure):
        return lambda path: save_picture(path, graph, outcome=diagnose(run.finished()))
    if is_whole or match is None:
        return partial(
            save_picture, graph=graph, around=None if is_whole else session.selected.name
        )
    fold, caveat = ui.state.folds, run.in_vain(match.graph, match.patch)
    return lambda path: save_match(path, match.candidate, match.patch, fold, caveat=caveat)


def _picture_name(ui: Debugger, is_whole: bool) -> str:
    match = None if is_whole else ui.session.match
    what = f"{match.candidate.rule}-{match.candidate.node}" if match else None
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
        ui.session.run.finished()  # It raises if a rule has stopped the run.
        rewriter, name = copy(ui.session.rewriter), ui.state.setup.model.name
        until = rewriter.cursor
        write = partial(
            save_walk, rewriter=rewriter, name=name, until=until, progress=note_progress
        )
        label = f"Walk-through to step {until}"
        _ask_and_write(ui, label, _default_name(ui, "walk", ".html"), write)

    ui.when_finished(ask)
