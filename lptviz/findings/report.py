"""The report: the coverage, the hazards, the causes by what they cost, and the layers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from lpt.analysis.causes import Cause, Diagnosis, Link
from lpt.graph import Hazard
from lpt.graph.text import counted
from lptviz.draw.words import listing, share
from lptviz.findings.fixes import offer_rows
from lptviz.findings.rows import (
    BECAUSE,
    FAILED,
    HAZARD,
    PASSED,
    Place,
    Row,
    Section,
    Span,
    Tone,
    labelled,
    note,
)

if TYPE_CHECKING:
    from lpt.analysis.fixes import Offer

_NAMES_WIDTH = 68
_FIXES_SHOWN = 2
_MAX_LINKS = 40


def report(
    diagnosis: Diagnosis, offers: Mapping[str, Offer] | None = None, with_chains: bool = False
) -> list[Section]:
    """`offers` are the fixes that have been tried, by the first layer of their cause."""
    return [
        coverage(diagnosis),
        *hazards(diagnosis, diagnosis.hazards),
        causes(diagnosis, offers, with_chains),
        *([] if diagnosis.layers else _events(diagnosis)),
        layers(diagnosis),
    ]


def coverage(diagnosis: Diagnosis) -> Section:
    int8, count, int8_macs, macs = diagnosis.coverage
    if not count:
        return Section("", [Row("int8 0/0 layers: the graph has no convolution or MatMul.")])
    others = Counter(each.verdict for each in diagnosis.layers if each.verdict != "int8")
    text = [Span(f"int8 {int8}/{count} layers, {share(int8_macs, macs)} of MACs", "strong")]
    if others and int8:
        text.append(Span(f" ({', '.join(f'{n} {name}' for name, n in others.items())})", "muted"))
    rows = [Row(text, bar=(int8 / count, "good"))]
    return Section("", [*rows, Row(diagnosis.remark)] if diagnosis.remark else rows)


def hazards(diagnosis: Diagnosis, found: Sequence[Hazard]) -> list[Section]:
    by_code: dict[str, list[Hazard]] = {}
    for hazard in found:
        by_code.setdefault(hazard.code, []).append(hazard)
    return [Section("Hazards", [_hazard(diagnosis, each) for each in by_code.values()], "bad")]


def _hazard(diagnosis: Diagnosis, alike: list[Hazard]) -> Row:
    first = alike[0]
    match = diagnosis.match_of(first)
    where = listing([each.node for each in alike], 1)
    text = [Span(f"hazard {first.code}", "bad"), Span(f" at {where}", "strong"), Span(":")]
    place = Place.of_match(match) if match else Place(0, first.node)
    return Row(text, HAZARD, place, details=[Row(first.message)])


def causes(
    diagnosis: Diagnosis, offers: Mapping[str, Offer] | None = None, with_chains: bool = False
) -> Section:
    rows = []
    for number, cause in enumerate([] if diagnosis.remark else diagnosis.causes, 1):
        trace, offer = cause.traces[0], (offers or {}).get(cause.layers[0])
        details = chain(trace.chain) if with_chains else [Row(cause.message)]
        names = listing(cause.layers)
        names = names if len(names) <= _NAMES_WIDTH else listing(cause.layers, 1)
        details.append(labelled("layers", names))
        if offer:
            details += offer_rows(offer, _FIXES_SHOWN)
        elif cause.fixes:
            details.append(labelled("try", "; or ".join(cause.fixes[:_FIXES_SHOWN])))
        text = [Span(cause.title, "warn"), Span(f": {_cost(cause, diagnosis)}", "strong")]
        place, gist = Place.of_link(trace.root.link), f", at {listing(cause.nodes, 1)}"
        rows.append(Row(text, Span(f"{number}."), place, cause.layers[0], details, gist))
    return Section("Why layers are not int8, the costliest cause first", rows)


def _cost(cause: Cause, diagnosis: Diagnosis) -> str:
    macs = share(cause.macs, diagnosis.coverage.macs)
    return f"{counted(len(cause.layers), 'layer')}, {macs} of MACs"


def chain(links: Sequence[Link]) -> list[Row]:
    """A chain of reasons. A very long one loses its middle."""
    rows = [
        Row(link.text, BECAUSE if index else Span(" "), Place.of_link(link))
        for index, link in enumerate(links)
    ]
    if len(rows) > _MAX_LINKS:
        rows[_MAX_LINKS // 2 : -_MAX_LINKS // 2] = [note(f"and {len(rows) - _MAX_LINKS:,} more")]
    return rows


def _events(diagnosis: Diagnosis) -> list[Section]:
    """The rejections and the steps, which are all there is to tell of a graph without layers."""
    rewriter = diagnosis.rewriter
    rejections = [
        Row(f"{each.rule} at {each.node}: {each.message}", FAILED, Place.of_match(each.candidate))
        for each in rewriter.rejections
    ]
    steps = [
        Row(f"{each.rule} at {each.node}", PASSED, Place.of_match(each.candidate))
        for each in rewriter.steps
    ]
    return [Section("Rejections", rejections), Section("Steps", steps)]


def verdict_span(verdict: str) -> Span:
    tone: Tone = "int8" if verdict == "int8" else "warn"
    return Span(verdict, tone)


def layers(diagnosis: Diagnosis) -> Section:
    """Each layer points at its cause, or else at the first step that rewrote it."""
    macs, traces = diagnosis.coverage.macs, diagnosis.traces
    steps = {step.node: step.candidate for step in reversed(diagnosis.rewriter.steps)}
    rows = []
    for layer in sorted(diagnosis.layers, key=lambda each: (each.verdict == "int8", -each.macs)):
        if trace := traces.get(layer.name):
            place = Place.of_link(trace.root.link)
        else:
            place = (
                Place.of_match(steps[layer.node]) if layer.node in steps else Place(0, layer.node)
            )
        cells = [
            verdict_span(layer.verdict),
            Span(share(layer.macs, macs)),
            Span(" × ".join(layer.input_types), "muted"),
            Span(layer.op, "muted"),
            Span(layer.name),
        ]
        rows.append(Row(cells, place=place, about=layer.name))
    columns = "verdict", "MACs", "inputs", "operation", "layer"
    return Section("Layers", rows, columns=columns, is_appendix=True)
