"""The walk-through's first page: coverage, causes, hazards and layers."""

from __future__ import annotations

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from lpt.analysis.causes import Cause, Diagnosis
from lpt.analysis.causes.sources import Link
from lpt.analysis.proof import Verification
from lpt.analysis.why import KINDS
from lpt.engine import Step
from lpt.graph.text import counted
from lptviz import __version__
from lptviz.course import intro
from lptviz.draw.words import cost_of, listing, share
from lptviz.export.walk.events import Entry, finding
from lptviz.export.walk.html_tree import Content, paragraphs, table, tag

_LAYERS_NAMED = 12


def summary(
    name: str,
    diagnosis: Diagnosis,
    checked: Verification,
    entries: list[Entry],
    figures: dict[str, Element],
) -> Element:
    """`figures` are those of the whole graph, by their captions."""
    rewriter = diagnosis.rewriter
    info = rewriter.timeline.start.info
    anchors = {(each.event.rule, each.event.node): each.anchor for each in reversed(entries)}
    lesson = paragraphs(intro(rewriter.timeline.start))
    return tag(
        "article",
        tag("p.facts", f"Summary · target {rewriter.target.name} · lptviz {__version__}"),
        tag("h2", info.get("title") or name),
        paragraphs(info.get("description") or ""),
        tag("div.lesson", lesson) if lesson else None,
        tag("div.tiles", _tiles(diagnosis, entries)),
        _extent(len(checked.steps), len(rewriter.steps)),
        _numbers(checked),
        _causes(diagnosis, anchors),
        _hazards(diagnosis, entries),
        tag("div.wholes", (tag("section", tag("h3", key), each) for key, each in figures.items())),
        _rules(entries),
        _layers(diagnosis),
        id="summary",
    )


def _tiles(diagnosis: Diagnosis, entries: list[Entry]) -> Iterator[Element]:
    def tile(figure: str, words: str, bar: Element | None = None) -> Element:
        return tag("div", tag("b", figure), " ", words, bar)

    int8, layers, int8_macs, macs = diagnosis.coverage
    if layers:
        for figure, words, part, whole in (
            (f"int8 {int8}/{layers}", "layers", int8, layers),
            (share(int8_macs, macs), "of MACs in int8", int8_macs, macs),
        ):
            yield tile(figure, words, tag("progress", value=str(part), max=str(whole or 1)))
    steps = sum(isinstance(entry.event, Step) for entry in entries)
    for count, noun in (steps, "step"), (len(entries) - steps, "rejection"):
        figure, words = counted(count, noun).split()
        yield tile(figure, words)


def _extent(shown: int, total: int) -> Element | None:
    if shown == total:
        return None
    words = f"It ends after step {shown} of {total}. The verdicts are those of the whole run."
    return finding("warn", "This is a part of the run.", words)


def _numbers(checked: Verification) -> Element:
    step = checked.first_not_passed
    tone = "bad" if checked.first_wrong else "warn" if step else "good"
    return finding(tone, "Numeric check", checked.text, step and f"step-{step.number}")


def _causes(diagnosis: Diagnosis, anchors: dict[tuple[str, str], str]) -> Content:
    if diagnosis.remark or not diagnosis.causes:
        return paragraphs(diagnosis.remark or "")
    macs = diagnosis.coverage.macs
    causes = (_cause(cause, macs, anchors) for cause in diagnosis.causes)
    return [tag("h3", "Why layers are not int8"), tag("ol.causes", causes)]


def _cause(cause: Cause, macs: int, anchors: dict[tuple[str, str], str]) -> Element:
    def linked(link: Link) -> Element:
        anchor = anchors.get((link.rule or "", link.at))
        return tag("li", tag("a", link.text, href=f"#{anchor}") if anchor else link.text)

    cost = cost_of(cause, macs)
    return tag(
        "li",
        tag("p", tag("b", f"{cost}: {cause.code}"), " ", tag("small", cause.kind)),
        tag("ul.chain", map(linked, cause.traces[0].chain)),
        tag("p", KINDS[cause.kind]),
        tag("p", tag("b", "Try: "), "; or ".join(cause.fixes)) if cause.fixes else None,
        tag("p.muted", f"Layers: {listing(cause.layers, _LAYERS_NAMED)}"),
    )


def _hazards(diagnosis: Diagnosis, entries: list[Entry]) -> Iterator[Element]:
    anchors = {each[:2]: entry.anchor for entry in entries for each in entry.hazards}
    if diagnosis.hazards:
        yield tag("h3", "Hazards")
    for hazard in diagnosis.hazards:
        heading = f"{hazard.code} at {hazard.node}"
        yield finding("warn", heading, hazard.message, anchors.get(hazard[:2]))


def _rules(entries: list[Entry]) -> Iterator[Element]:
    """How often each rule was applied and rejected, with a link to the first time."""
    rules: dict[str, tuple[list[Entry], list[Entry]]] = {}
    for entry in entries:
        steps, rejections = rules.setdefault(entry.event.rule, ([], []))
        (steps if isinstance(entry.event, Step) else rejections).append(entry)
    rows = [
        [
            tag("b", rule),
            *(tag("a", f"{len(k):,}", href=f"#{k[0].anchor}") if k else "0" for k in kinds),
            [*kinds[0], *kinds[1]][0].event.candidate.definition.identity,
        ]
        for rule, kinds in rules.items()
    ]
    if rows:
        yield tag("h3", "Rules")
        yield table(("rule", "steps", "rejections", "identity"), rows)


def _layers(diagnosis: Diagnosis) -> Element | None:
    causes = {name: cause.code for cause in diagnosis.causes for name in cause.layers}
    rows = [
        (
            layer.name,
            layer.op,
            tag("b.codes" if layer.verdict == "int8" else "span", layer.verdict),
            " × ".join(layer.input_types),
            f"{layer.macs:,}",
            causes.get(layer.name),
        )
        for layer in diagnosis.layers
    ]
    headings = "layer", "operation", "verdict", "inputs", "MACs", "cause"
    return tag("details", tag("summary", "All layers"), table(headings, rows)) if rows else None
