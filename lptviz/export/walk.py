"""The walk-through: a whole run as one web page that needs nothing else."""

from __future__ import annotations

import html
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from string import Template
from xml.etree.ElementTree import Element

from lpt.analysis.causes import diagnose
from lpt.analysis.proof import Forced, Proof, Verification, check_step, force
from lpt.engine import Rejection, Rewriter, Step
from lpt.formats import check_writable, refuse_overwrite, write_atomically
from lpt.formats.files import PathLike
from lptviz.draw.palette import DARK, LIGHT
from lptviz.draw.scene import graph_scene
from lptviz.draw.text import printable
from lptviz.export import dot, engine
from lptviz.export.markup import serialised, tag
from lptviz.export.pictures import scene_of
from lptviz.export.svg import Compactor
from lptviz.export.walk_events import Entry, article, link
from lptviz.export.walk_summary import summary

BATCH = 25
"""Pictures for each run of Graphviz, which draws them while their steps are checked."""
SMALL_GRAPH = 80
"""Up to this many nodes, the page also shows the whole graph, and worked examples."""


def save_walk(
    path: PathLike,
    rewriter: Rewriter,
    name: str,
    until: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> None:
    """The run as `rewriter` has it, choices included, to its end or to step `until`."""
    start = rewriter.timeline.start
    refuse_overwrite(start, path)
    check_writable(path)
    diagnosis = diagnose(rewriter)
    steps = rewriter.steps[:until]
    entries = _entries(steps, rewriter.rejections)
    compactor, is_small = Compactor(), len(start) <= SMALL_GRAPH
    notes = start.info.get("notes") or {}
    proofs, links, articles = [], [], []
    stage = None
    for entry, evidence, picture in _worked_out(entries, compactor):
        if isinstance(evidence, Proof):
            proofs.append(evidence)
        if stage != (stage := entry.event.candidate.definition.stage):
            links.append(tag("h4", stage))
        links.append(link(entry, evidence))
        articles.append(serialised([article(entry, evidence, picture, notes, is_small)]))
        if progress:
            progress(len(articles), len(entries))
    wholes = {"At the start": start} | {f"After step {s.number}": s.after for s in steps[-1:]}
    pictures = {}
    if is_small:
        drawn = engine.render("".join(dot.bare(graph_scene(g)) for g in wholes.values()), "svg")
        pictures = dict(zip(wholes, compactor.pictures(drawn), strict=True))
    first = summary(name, diagnosis, Verification(steps, proofs), entries, pictures)
    page = Template(_resource("walk.html")).substitute(
        title=html.escape(printable(name)),
        style="\n".join([_colours(), _resource("walk.css"), compactor.css()]),
        contents=serialised(links),
        articles="\n".join([serialised([first]), *articles]),
        script=_resource("walk.js"),
    )
    write_atomically(path, page.encode())


def _entries(steps: list[Step], rejections: list[Rejection]) -> list[Entry]:
    """In the order in which they happened."""
    timed = [(step.number, 0, Entry(f"step-{step.number}", step)) for step in steps]
    timed += [
        (each.step, number, Entry(f"rejection-{number}", each))
        for number, each in enumerate(rejections, 1)
        if each.step <= len(steps)
    ]
    return [entry for *_, entry in sorted(timed, key=lambda each: each[:2])]


def _worked_out(
    entries: list[Entry], compactor: Compactor
) -> Iterator[tuple[Entry, Proof | Forced, Element]]:
    with ThreadPoolExecutor(1) as graphviz:
        for start in range(0, len(entries), BATCH):
            batch = entries[start : start + BATCH]
            events = [entry.event for entry in batch]
            source = "".join(dot.bare(scene_of(event)) for event in events)
            drawn = graphviz.submit(engine.render, source, "svg")
            evidence = [
                check_step(e) if isinstance(e, Step) else force(e.candidate) for e in events
            ]
            yield from zip(batch, evidence, compactor.pictures(drawn.result()), strict=True)


def _colours() -> str:
    pairs = zip(LIGHT._fields, LIGHT, DARK, strict=True)
    return f":root {{ {' '.join(f'--{key}: light-dark({a}, {b});' for key, a, b in pairs)} }}"


def _resource(name: str) -> str:
    return (resources.files(__package__) / "page" / name).read_text(encoding="utf-8")
