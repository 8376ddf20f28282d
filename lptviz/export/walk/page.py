"""Putting the walk-through together, as one file that needs nothing else."""

from __future__ import annotations

import html
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from string import Template
from xml.etree.ElementTree import Element

from lpt.analysis.causes import diagnose
from lpt.analysis.proof import Forced, Proof, Verification, check_step, force
from lpt.analysis.verdicts import coverage_by_step
from lpt.engine import Rewriter, Step
from lpt.formats import write_atomically
from lpt.formats.files import PathLike
from lptviz.draw.outcome import with_outcome
from lptviz.draw.palette import DARK, LIGHT
from lptviz.draw.scene import match_scene, patch_scene
from lptviz.draw.text import printable
from lptviz.export.pictures import kind_of, whole_scene
from lptviz.export.walk.events import Entry, article, link
from lptviz.export.walk.html_tree import serialised, tag
from lptviz.export.walk.summary import summary
from lptviz.export.walk.svg import Illustrator

BATCH = 40
"""Scenes for each run of Graphviz, which draws them while their steps are checked."""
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
    kind_of(path, start, ["html"])
    diagnosis = diagnose(rewriter)
    steps = rewriter.steps[:until]
    entries = _entries(steps, rewriter)
    illustrator, first_scene = Illustrator(), whole_scene(start, SMALL_GRAPH)
    proofs, links, articles = [], [], []
    stage = None
    for entry, evidence, figure in _worked_out(entries, illustrator):
        if isinstance(evidence, Proof):
            proofs.append(evidence)
        if stage != (stage := entry.event.candidate.definition.stage):
            links.append(tag("h4", stage))
        links.append(link(entry, evidence))
        articles.append(serialised([article(entry, evidence, figure, first_scene is not None)]))
        if progress:
            progress(len(articles), len(entries))
    wholes = {}
    if first_scene:
        wholes["The file, and how it ends up"] = with_outcome(first_scene, diagnosis)
        if steps and (last_scene := whole_scene(steps[-1].after, 3 * SMALL_GRAPH)):
            wholes[f"After step {len(steps)}"] = last_scene
    drawn = dict(zip(wholes, illustrator.draw([*wholes.values()]), strict=True))
    first = summary(name, diagnosis, Verification(steps, proofs), entries, drawn)
    page = Template(_resource("page.html")).substitute(
        title=html.escape(printable(name)),
        style="\n".join([_colours(), _resource("page.css"), illustrator.css()]),
        contents=serialised(links),
        articles="\n".join([serialised([first]), *articles]),
        script=_resource("page.js"),
    )
    write_atomically(path, page.encode())


def _entries(steps: list[Step], rewriter: Rewriter) -> list[Entry]:
    """In the order in which they happened."""
    coverage = list(coverage_by_step(rewriter))
    timed = [(s.number, 0, Entry(f"step-{s.number}", s, coverage[s.number])) for s in steps]
    timed += [
        (each.step, number, Entry(f"rejection-{number}", each, coverage[each.step]))
        for number, each in enumerate(rewriter.rejections, 1)
        if each.step <= len(steps)
    ]
    return [entry for *_, entry in sorted(timed, key=lambda each: each[:2])]


def _worked_out(
    entries: list[Entry], illustrator: Illustrator
) -> Iterator[tuple[Entry, Proof | Forced, Element]]:
    with ThreadPoolExecutor(1) as graphviz:
        for start in range(0, len(entries), BATCH):
            batch = entries[start : start + BATCH]
            events = [entry.event for entry in batch]
            scenes = [
                patch_scene(e.before, e.patch) if isinstance(e, Step) else match_scene(e.candidate)
                for e in events
            ]
            drawn = graphviz.submit(illustrator.draw, scenes)
            evidence = [
                check_step(e) if isinstance(e, Step) else force(e.candidate) for e in events
            ]
            yield from zip(batch, evidence, drawn.result(), strict=True)


def _colours() -> str:
    pairs = zip(LIGHT._fields, LIGHT, DARK, strict=True)
    return f":root {{ {' '.join(f'--{key}: light-dark({a}, {b});' for key, a, b in pairs)} }}"


def _resource(name: str) -> str:
    return (resources.files(__package__) / name).read_text(encoding="utf-8")
