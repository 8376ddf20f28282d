"""Saving a graph, a neighbourhood, a step or a rejection as a picture."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from lpt import ModelError
from lpt.analysis.causes import Diagnosis
from lpt.analysis.neighbours import is_constant
from lpt.analysis.overview import Overview
from lpt.analysis.proof import Proof, check_patch, force
from lpt.engine import Candidate
from lpt.formats import check_writable, refuse_overwrite, write_atomically
from lpt.formats.files import PathLike
from lpt.graph import Graph, Patch
from lptviz.course import with_numbers
from lptviz.draw.labels import rounding_text
from lptviz.draw.outcome import with_outcome
from lptviz.draw.palette import LIGHT
from lptviz.draw.scene import (
    FOCUS,
    SIDES,
    Scene,
    cut_scene,
    forced_scene,
    graph_scene,
    match_scene,
    patch_scene,
)
from lptviz.draw.words import abridged, hazard_effect, match_words, setting
from lptviz.export import dot, run_dot
from lptviz.export.looks import Caption
from lptviz.export.map import map_figure
from lptviz.findings.report import coverage

KINDS = ("svg", "png", "pdf", "dot")
MAX_NODES = 120
"""More do not fit a page, and are drawn as a map."""
MAX_CONSUMERS = 24
MAX_ROWS_SPANNED = 4000
"""Graphviz lays out one hidden node for each row that an edge passes, and slows down with them."""
WHOLE_GRAPH_SECONDS = 10.0
AROUND = 16
_MAX_NAME = 48
_ON_CODES = "on integer codes"
_FORCED = {"wrong": ("Counterexample", LIGHT.removed), "right": ("Forced", LIGHT.added)}


def save_picture(
    path: PathLike, graph: Graph, around: str | None = None, outcome: Diagnosis | None = None
) -> None:
    write_atomically(path, graph_picture(graph, kind_of(path, graph), around, outcome))


def graph_picture(
    graph: Graph, kind: str, around: str | None = None, outcome: Diagnosis | None = None
) -> bytes:
    """The whole graph, or the part around a node. A large graph is drawn as its map.

    With `outcome`, step 0 also shows how each node ends.
    """
    title = _model_name(graph) + (f", after step {graph.step}" if graph.step else "")

    def drawn(scene: Scene, seconds: float = run_dot.SECONDS) -> bytes:
        region, captions = _ON_CODES, []
        if outcome and not graph.step:
            scene, region = with_outcome(scene, outcome), f"ends up {_ON_CODES}"
            captions = list(_coverage(outcome))
        return _rendered(dot.figure(scene, title, captions, region, kind), kind, seconds)

    if around is not None:
        return drawn(cut_scene(graph, graph[around], AROUND, FOCUS))
    if whole := whole_scene(graph, MAX_NODES):
        with suppress(run_dot.TooSlowError):
            return drawn(whole, WHOLE_GRAPH_SECONDS)
    overview = Overview(
        graph.history.at(0) if outcome is None else outcome.rewriter.original, outcome
    )
    shown = graph if graph.step or not outcome else None
    captions = _coverage(outcome) if outcome else ()
    return _rendered(map_figure(overview, shown, title, captions, kind), kind)


def save_match(
    path: PathLike,
    candidate: Candidate,
    patch: Patch | None = None,
    fold: bool = True,
    heading: str = "",
    caveat: str | None = None,
) -> None:
    """A match before and after its patch, or a rejected one with its counterexample."""
    kind = kind_of(path, candidate.match.graph)
    write_atomically(path, match_picture(candidate, patch, kind, fold, heading, caveat))


def match_picture(
    candidate: Candidate,
    patch: Patch | None,
    kind: str,
    fold: bool = True,
    heading: str = "",
    caveat: str | None = None,
) -> bytes:
    """`heading` is such as "Step 3", and `caveat` why the runtime does otherwise."""
    graph, title = (
        candidate.match.graph,
        f"{match_words(candidate)} {abridged(candidate.node, _MAX_NAME)}",
    )
    title = f"{heading}: {title}" if heading else title
    scene, names = match_scene(candidate, fold), SIDES
    if patch:
        scene, proof = patch_scene(graph, patch, fold), check_patch(graph, patch)
        captions = list(_step_captions(candidate, patch, proof))
        if proof.outcome == "wrong":
            title, names = f"{title} is wrong", (SIDES[0], "After: wrong")
    elif candidate.failure:
        forced = force(candidate)
        label, colour = _FORCED.get(forced.outcome, ("Forced", LIGHT.real))
        captions = [Caption(candidate.failure.message), Caption(f"{label}: {forced.text}", colour)]
        if anyway := forced_scene(candidate, forced, fold):
            scene = anyway
            names = SIDES[0], "If forced: wrong" if forced.outcome == "wrong" else "If forced"
    else:
        captions = [Caption(candidate.definition.identity)]
    captions += [Caption(caveat, LIGHT.changed)] if caveat else []
    return _rendered(dot.figure(scene, title, captions, _ON_CODES, kind, names), kind)


def whole_scene(graph: Graph, max_nodes: int) -> Scene | None:
    """`None` where it would be too large to read, or Graphviz would take too long."""
    if sum(not is_constant(node) for node in graph) > max_nodes:
        return None
    scene = graph_scene(graph)
    (boxes,) = scene.sides
    rows = {box.name: box.row for box in boxes}
    spanned = sum(box.row - rows[wire.source] for box in boxes for wire in box.inputs)
    consumers = Counter(wire.source for box in boxes for wire in box.inputs)
    widest = max([0, *consumers.values(), *(len(box.inputs) for box in boxes)])
    return scene if spanned <= MAX_ROWS_SPANNED and widest <= MAX_CONSUMERS else None


def kind_of(path: PathLike, graph: Graph, kinds: Iterable[str] = KINDS) -> str:
    """The format that `path` asks for, provided that it can be written and is not the model."""
    kind = Path(path).suffix.lower()[1:]
    if kind not in kinds:
        *most, last = (f".{each}" for each in kinds)
        suffixes = f"{', '.join(most)} or {last}" if most else last
        raise ModelError(f"{path}: the name must end in {suffixes}")
    refuse_overwrite(graph, path)
    check_writable(path)
    return kind


def _rendered(source: str, kind: str, seconds: float = run_dot.SECONDS) -> bytes:
    return source.encode() if kind == "dot" else run_dot.render(source, kind, seconds)


def _step_captions(candidate: Candidate, patch: Patch, proof: Proof) -> Iterator[Caption]:
    if proof.outcome == "wrong":
        yield Caption(f"✗ {proof.text}", LIGHT.removed)
    yield Caption(candidate.definition.identity)
    for line in with_numbers(candidate.match.graph, patch):
        is_wrong = proof.outcome == "wrong"
        yield (
            Caption(re.sub(" [=≈] ", " ≠ ", line), LIGHT.removed)
            if is_wrong
            else Caption(line, LIGHT.integer)
        )
    for rounding in patch.rounding:
        yield Caption(f"Rounds: {rounding_text(rounding)}", LIGHT.changed)
    for hazard in patch.hazards:
        yield Caption(f"Hazard: {hazard_effect(hazard)}. {hazard.message}", LIGHT.removed)


def _coverage(outcome: Diagnosis) -> Iterator[Caption]:
    if outcome.layers:
        headline = "".join(span.text for span in coverage(outcome).rows[0].spans)
        colour = LIGHT.removed if outcome.hazards else LIGHT.real
        yield Caption(f"{setting(outcome.rewriter)}: {headline}", colour)


def _model_name(graph: Graph) -> str:
    sources = graph.info.get("sources")
    return str(graph.info.get("title") or (sources[0].name if sources else "The graph"))
