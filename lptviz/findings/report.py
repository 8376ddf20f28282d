"""The report: the coverage, the hazards, the causes by what they cost, and the layers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

from lpt.analysis.causes import Cause, Diagnosis, Link
from lpt.analysis.flaws import Flaw
from lpt.analysis.lengths import has_dynamic_inputs, has_open_lengths
from lpt.graph import Hazard
from lpt.graph.text import counted
from lpt.graph.types import format_shape
from lpt.targets.cpu import SATURATION
from lptviz.draw.words import abridged, hazard_effect, listing, setting, share
from lptviz.findings.compression import compressed_weights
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


Offers: TypeAlias = "Mapping[str | Hazard, Offer] | None"
"""The fixes that have been tried, by the first layer of a cause or by `to_try` of hazards."""

_NAMES_WIDTH = 68
_SHORT_NAME = 30
_FIXES_SHOWN = 2
_MAX_LINKS = 40
_HOW_MUCH = "lptviz report --input FILE.npz measures how much it does on real inputs."


def report(diagnosis: Diagnosis, offers: Offers = None, in_full: bool = False) -> list[Section]:
    """`in_full` adds each cause's chain, and a row for each place of a hazard."""
    found = diagnosis.flaws
    return [
        coverage(diagnosis, bool(found)),
        *hazards(diagnosis, diagnosis.hazards, in_full, offers),
        flaws(found),
        causes(diagnosis, offers, in_full),
        compressed_weights(diagnosis),
        *([] if diagnosis.layers else _events(diagnosis)),
        layers(diagnosis),
    ]


def coverage(diagnosis: Diagnosis, is_flawed: bool = False) -> Section:
    """The headline. Beside a hazard or a flaw it is neither green nor bare."""
    int8, count, int8_macs, macs = diagnosis.coverage
    if not count:
        return Section("", [Row("int8 0/0 layers: the graph has no convolution or MatMul.")])
    others = Counter(each.verdict for each in diagnosis.layers if each.verdict != "int8")
    is_partial = any(not each.macs for each in diagnosis.layers if each.verdict == "unknown")
    of_macs = f"{share(int8_macs, macs)} of {'the known ' if is_partial else ''}MACs"
    text = [Span(f"int8 {int8}/{count} layers, {of_macs}", "strong")]
    if diagnosis.hazards:
        text.append(Span(f", but {_trouble(diagnosis.hazards)}", "bad"))
    elif is_flawed:
        text.append(Span(", but its accuracy is at risk", "bad"))
    elif others and list(others) != ["float"]:
        text.append(Span(f" ({', '.join(f'{n} {name}' for name, n in others.items())})", "muted"))
    filled = int8_macs / macs if macs and not is_partial else int8 / count
    rows = [Row(text, bar=None if diagnosis.hazards or is_flawed else (filled, "good"))]
    if words := assumed_lengths(diagnosis):
        rows.append(note(words))
    rows += _without_vnni(diagnosis)
    return Section("", [*rows, Row(diagnosis.remark)] if diagnosis.remark else rows)


def _trouble(found: Sequence[Hazard]) -> str:
    if any(each.stops_loading for each in found):
        return "it will not load"
    others = [each for each in found if each.code != SATURATION]
    if not others:
        return "it can saturate"
    return f"the result {'is' if any(each.is_certain for each in others) else 'can be'} wrong"


def _without_vnni(diagnosis: Diagnosis) -> list[Row]:
    layer, is_open, code = diagnosis.without_vnni()
    if layer:
        what = "can saturate" if code == SATURATION else "goes wrong"
        return [Row([Span(f"On a CPU without VNNI it {what}", "warn"), ": see --cpu avx2."])]
    words = "Without VNNI, a sample of the weights is safe; --cpu avx2 reads all."
    return [note(words)] if is_open else []


def assumed_lengths(diagnosis: Diagnosis) -> str | None:
    """The sentence that says what a share of MACs assumes, if the model has dynamic axes."""
    lengths, start = diagnosis.lengths, diagnosis.rewriter.timeline.start
    shapes = listing([f"{name}={format_shape(each)}" for name, each in lengths.inputs.items()], 1)
    if len(alike := set(lengths.inputs.values())) == 1 < len(lengths.inputs):
        shapes = f"inputs of {format_shape(alike.pop())}"
    clauses = [f"{'assume' if lengths.is_assumed else 'are for'} {shapes}"] if shapes else []
    if has_open_lengths(start):
        clauses.append("count each unknown length as 1")
    if not clauses:
        return None
    can_be_set = lengths.is_assumed or (not shapes and has_dynamic_inputs(start))
    return f"MACs {', and '.join(clauses)}{'; --shape sets the lengths' if can_be_set else ''}."


def flaws(found: Sequence[Flaw]) -> Section:
    rows = []
    for flaw in found:
        text = [Span(f"flaw {flaw.kind}", "bad"), Span(f" at {listing(flaw.nodes, 1)}:", "strong")]
        details = [Row(flaw.message), labelled("try", "; or ".join(flaw.fixes))]
        rows.append(Row(text, HAZARD, Place(0, flaw.nodes[0]), details=details))
    return Section("Flaws · they cost accuracy in any runtime", rows, "bad")


def by_code(found: Iterable[Hazard]) -> dict[str, list[Hazard]]:
    groups: dict[str, list[Hazard]] = {}
    for hazard in found:
        groups.setdefault(hazard.code, []).append(hazard)
    return groups


def to_try(alike: list[Hazard]) -> Hazard:
    """What stands for the hazards of one code. It holds no nodes, so it can go to a worker."""
    return alike[0]._replace(runtime_patch=None)


def hazards(
    diagnosis: Diagnosis, found: Sequence[Hazard], in_full: bool = False, offers: Offers = None
) -> list[Section]:
    """Those that stop the runtime, then those that spoil its result. One row for each code."""
    sections = []
    for stops in True, False:
        groups = by_code(each for each in found if each.stops_loading == stops)
        rows = [_hazard(diagnosis, alike, in_full, offers) for alike in groups.values()]
        firsts = (alike[0] for alike in groups.values())
        surest = max(firsts, key=lambda h: h.is_certain and h.code != SATURATION, default=None)
        title = f"Hazards · {hazard_effect(surest)}" if surest else ""
        sections.append(Section(title, rows, "bad"))
    return sections


def _hazard(diagnosis: Diagnosis, alike: list[Hazard], in_full: bool, offers: Offers) -> Row:
    def place(hazard: Hazard) -> Place:
        match = diagnosis.match_of(hazard)
        return Place.of_match(match) if match else Place(0, hazard.node)

    first, *others = alike
    where = listing([each.node for each in alike], 1)
    details = [Row(first.message), *([labelled("try", first.advice)] if first.advice else [])]
    if first.code == SATURATION and diagnosis.saturation != "":
        details.insert(1, Row(diagnosis.saturation) if diagnosis.saturation else note(_HOW_MUCH))
    if in_full:
        details += [labelled("also at", each.node, place(each)) for each in others[:_MAX_LINKS]]
    if offer := (offers or {}).get(to_try(alike)):
        details += offer_rows(offer, _FIXES_SHOWN)
    text = [Span(f"hazard {first.code}", "bad"), Span(f" at {where}:", "strong")]
    return Row(text, HAZARD, place(first), details=details)


def causes(diagnosis: Diagnosis, offers: Offers = None, in_full: bool = False) -> Section:
    rows = []
    for number, cause in enumerate([] if diagnosis.remark else diagnosis.causes, 1):
        trace, offer = cause.traces[0], (offers or {}).get(cause.layers[0])
        details = chain(trace.chain) if in_full else [Row(cause.message)]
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
    causes = {name: cause.code for cause in diagnosis.causes for name in cause.layers}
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
            Span(causes.get(layer.name, ""), "muted"),
            Span(layer.name),
        ]
        rows.append(Row(cells, place=place, about=layer.name))
    columns = "verdict", "MACs", "inputs", "operation", "cause", "layer"
    return Section("Layers", rows, columns=columns, is_appendix=True)


def beside_the_map(diagnosis: Diagnosis) -> list[Section]:
    """The report in short, for a narrow pane."""
    rows = []
    for row, cause in zip(causes(diagnosis).rows, diagnosis.causes, strict=False):
        where = labelled("at", abridged(cause.traces[0].root.link.node, _SHORT_NAME))
        advice = [labelled("try", cause.fixes[0])] if cause.fixes else []
        rows.append(row._replace(details=[Row(cause.summary), where, *advice]))
    found = diagnosis.flaws
    sections = [
        coverage(diagnosis, bool(found))._replace(
            title=f"As {setting(diagnosis.rewriter)} runs it"
        ),
        *hazards(diagnosis, diagnosis.hazards),
        flaws(found),
        Section("Why layers are not int8", rows),
        compressed_weights(diagnosis)._replace(title="Compressed weights"),
    ]
    if diagnosis.layers and not (diagnosis.causes or diagnosis.hazards or found):
        words = "Every layer runs in int8, and no known bug of the runtime applies on this CPU."
        sections.append(Section("Nothing to mend", [note(words)], "good"))
    return sections
