"""Saving a graph, a neighbourhood, a step or a rejection as a picture."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from lpt import ModelError
from lpt.analysis.diff import is_constant
from lpt.engine import Rejection, Step
from lpt.formats import check_writable, refuse_overwrite, write_atomically
from lpt.formats.files import PathLike
from lpt.graph import Graph, Node
from lptviz.draw.scene import FOCUS, Scene, cut_scene, graph_scene, match_scene, patch_scene
from lptviz.export import dot, engine

SUFFIXES = (".svg", ".png", ".pdf", ".dot")
MOST_NODES = 700
MOST_ROWS_SPANNED = 4000
"""Graphviz lays out one hidden node for each row that an edge passes, and slows down with them."""
WHOLE_GRAPH_SECONDS = 10.0
AROUND = 16
CUT_TO = 60


def save_picture(path: PathLike, graph: Graph, around: str | None = None) -> None:
    """The whole graph, or the part around a node. A graph too large to draw is cut, and says so."""
    _check(path, graph)
    title = _model_name(graph) + (f", after step {graph.step}" if graph.step else "")
    if around is not None:
        scene = cut_scene(graph, graph[around], AROUND, FOCUS)
        save_scene(path, scene, graph, title)
        return
    if whole := whole_scene(graph):
        with suppress(engine.TooSlowError):
            save_scene(path, whole, graph, title, seconds=WHOLE_GRAPH_SECONDS)
            return
    scene = cut_scene(graph, _centre(graph), CUT_TO, "")
    caption = "Too large to draw whole: choose the part with --around NODE."
    save_scene(path, scene, graph, title, caption)


def save_step_picture(path: PathLike, event: Step | Rejection) -> None:
    """A step before and after, or a rejected match."""
    if isinstance(event, Step):
        title = f"Step {event.number}: {event.rule} at {event.node}"
        caption = event.candidate.definition.identity
    else:
        title, caption = f"{event.rule} rejects {event.node}", event.message
    save_scene(path, scene_of(event), event.candidate.match.graph, title, caption)


def save_scene(
    path: PathLike,
    scene: Scene,
    graph: Graph,
    title: str = "",
    caption: str = "",
    seconds: float = engine.SECONDS,
) -> None:
    """The suffix decides the format. `graph` tells which files must not be written over."""
    kind = _check(path, graph)
    source = dot.figure(scene, title, caption, kind)
    write_atomically(
        path, source.encode() if kind == "dot" else engine.render(source, kind, seconds)
    )


def scene_of(event: Step | Rejection) -> Scene:
    if isinstance(event, Step):
        return patch_scene(event.before, event.patch)
    return match_scene(event.candidate)


def whole_scene(graph: Graph) -> Scene | None:
    """`None` where Graphviz would take too long."""
    if sum(not is_constant(node) for node in graph) > MOST_NODES:
        return None
    scene = graph_scene(graph)
    rows = {box.name: box.row for box in scene.sides[0]}
    spanned = sum(box.row - rows[wire.source] for box in scene.sides[0] for wire in box.inputs)
    return scene if spanned <= MOST_ROWS_SPANNED else None


def _check(path: PathLike, graph: Graph) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ModelError(f"{path}: a picture is saved as {', '.join(SUFFIXES[:-1])} or .dot")
    refuse_overwrite(graph, path)
    check_writable(path)
    return suffix[1:]


def _model_name(graph: Graph) -> str:
    sources = graph.info.get("sources")
    return str(graph.info.get("title") or (sources[0].name if sources else "The graph"))


def _centre(graph: Graph) -> Node:
    """Where the last step happened, or else the first input."""
    added = graph.history.patches[graph.step - 1].added if graph.step else ()
    return next(iter(added[-1:] or graph.parameters or graph))
