"""Putting the walk-through together, as one file that needs nothing else."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from importlib import resources
from string import Template

from lpt.analysis.causes import Diagnosis, diagnose
from lpt.analysis.overview import Overview
from lpt.analysis.proof import Forced, Proof, Verification, check_step, force
from lpt.analysis.verdicts import coverage_by_step
from lpt.engine import Rewriter, Step
from lpt.formats import write_atomically
from lpt.formats.files import PathLike
from lptviz.draw.outcome import in_vain, with_outcome
from lptviz.draw.palette import DARK, LIGHT
from lptviz.draw.scene import Scene, match_scene, patch_scene
from lptviz.export import run_dot
from lptviz.export.map import map_figure
from lptviz.export.pictures import kind_of, whole_scene
from lptviz.export.walk.events import Entry, article, link
from lptviz.export.walk.html_tree import Element, markup, tag
from lptviz.export.walk.summary import summary
from lptviz.export.walk.svg import figures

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
    diagnosis = diagnose(rewriter.in_runtime_order())
    steps = rewriter.steps[:until]
    entries = _entries(steps, rewriter, diagnosis)
    wholes = {}
    if first_scene := whole_scene(start, SMALL_GRAPH):
        wholes["The file, and how it ends up"] = with_outcome(first_scene, diagnosis)
        if steps and (last_scene := whole_scene(steps[-1].after, 3 * SMALL_GRAPH)):
            wholes[f"After step {len(steps)}"] = last_scene
    evidence: list[Proof | Forced] = []
    for event in (entry.event for entry in entries):
        evidence.append(check_step(event) if isinstance(event, Step) else force(event.candidate))
        if progress:
            progress(len(evidence), len(entries))
    drawn = figures([*map(_scene, entries), *wholes.values()])
    checked = Verification(steps, [each for each in evidence if isinstance(each, Proof)])
    captioned = dict(zip(wholes, drawn[len(entries) :], strict=True))
    if not wholes:
        captioned["The map"] = _map(diagnosis)
    articles = [summary(name, diagnosis, checked, entries, captioned)]
    articles += (
        article(*each, bool(wholes)) for each in zip(entries, evidence, drawn, strict=False)
    )
    page = Template(_resource("page.html")).substitute(
        title=markup(name),
        style=f"{_colours()}\n{_resource('page.css')}",
        contents="\n".join(_contents(entries, evidence)),
        articles="\n".join(articles),
        script=_resource("page.js"),
    )
    write_atomically(path, page.encode())


def _map(diagnosis: Diagnosis) -> Element:
    source = map_figure(Overview(diagnosis.rewriter.original, diagnosis))
    svg = run_dot.render(source, "svg")
    width = int(re.findall(rb'width="(\d+)pt"', svg)[0]) * 10 // 9 + 1  # Its least text is 9 pt.
    words = "The whole network in blocks, with a sign for each layer's verdict"
    image = tag("img.map", src=f"data:image/svg+xml;base64,{b64encode(svg).decode()}", alt=words)
    return tag("div.sides", tag("div", image, style=f"--width:{width}"), title="Enlarge")


def _entries(steps: list[Step], rewriter: Rewriter, diagnosis: Diagnosis) -> list[Entry]:
    """In the order in which they happened."""
    coverage = list(coverage_by_step(rewriter))
    rejections = [each for each in rewriter.rejections if each.step <= len(steps)]
    timed = []
    for n, step in enumerate(steps, 1):
        position, caveat = (
            f"Step {n} of {len(steps)}",
            in_vain(step.before, step.patch, diagnosis.layers),
        )
        timed.append((n, 0, Entry(f"step-{n}", position, step, coverage[n], caveat)))
    for n, each in enumerate(rejections, 1):
        position = f"Rejection {n} of {len(rejections)}"
        timed.append((each.step, n, Entry(f"rejection-{n}", position, each, coverage[each.step])))
    return [entry for *_, entry in sorted(timed, key=lambda each: each[:2])]


def _scene(entry: Entry) -> Scene:
    event = entry.event
    if isinstance(event, Step):
        return patch_scene(event.before, event.patch)
    return match_scene(event.candidate)


def _contents(entries: list[Entry], evidence: list[Proof | Forced]) -> Iterator[Element]:
    stage = None
    for entry, its_evidence in zip(entries, evidence, strict=True):
        if stage != (stage := entry.event.candidate.definition.stage):
            yield tag("h4", stage)
        yield link(entry, its_evidence)


def _colours() -> str:
    """Small text on tinted panels needs more contrast than the terminal's colours have."""
    light = LIGHT._replace(muted="#596170", changed="#8a5300", added="#176f30", integer="#075bc0")
    pairs = zip(LIGHT._fields, light, DARK._replace(muted="#a0a9b8"), strict=True)
    return f":root {{ {' '.join(f'--{key}: light-dark({a}, {b});' for key, a, b in pairs)} }}"


def _resource(name: str) -> str:
    return (resources.files(__package__) / name).read_text(encoding="utf-8")
