"""`diff` as findings. The runs are called A and B."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from lpt.analysis.differences import Differences, LayerPair, Sides, count_ranges
from lpt.graph.text import counted, format_number
from lpt.rules.algebra.quantizer import Quantizer
from lptviz.draw.words import listing, match_words, share
from lptviz.findings.report import assumed_lengths, coverage, hazards, verdict_span
from lptviz.findings.rows import PASSED, Place, Row, Section, Span, labelled, note

SIDES = "AB"
_BULLET = Span("•", "muted")
Item = TypeVar("Item")


def differences(found: Differences, here: int = 0) -> list[Section]:
    """The rows point into the run whose index is `here`."""
    sections = [_headlines(found)]
    for side, own in enumerate(found.hazards):
        for each in hazards(found.sides[side], own):
            rows = each.rows if side == here else [row._replace(place=None) for row in each.rows]
            title = each.title.replace("Hazards", f"Hazards in {SIDES[side]} only")
            sections.append(each._replace(title=title, rows=rows))
    return [
        *sections,
        Section("Verdicts", _layers(found, found.verdicts, here)),
        Section("The same verdict for another cause", _layers(found, found.causes, here)),
        Section("Quantizers", _quantizers(found, here)),
        _parting(found, here),
    ]


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _headlines(found: Differences) -> Section:
    rows = [
        coverage(side).rows[0]._replace(mark=Span(f"{name}:", "strong"), bar=None)
        for name, side in zip(SIDES, found.sides, strict=True)
    ]
    lengths = [assumed_lengths(side) for side in found.sides]
    if lengths[0] != lengths[1]:
        lengths = [each and f"In {name}, {each}" for name, each in zip(SIDES, lengths, strict=True)]
    rows += [note(each) for each in dict.fromkeys(lengths) if each]
    if renamed := sum(ours != theirs for ours, theirs in found.pairs.items()):
        rows.append(note(f"Paired by structure, as the names differ: {counted(renamed, 'layer')}."))
    if not found.found:
        rows.append(Row("No verdict, cause, hazard or quantizer differs.", PASSED))
    return Section("", rows)


def _layers(found: Differences, pairs: list[LayerPair], here: int) -> list[Row]:
    """One row for the layers that differ alike, the costliest first."""

    def cost(alike: list[LayerPair]) -> tuple[int, int]:
        side = 0 if alike[0].layers[0] else 1
        macs = sum(layer.macs for each in alike if (layer := each.layers[side]))
        return macs, found.sides[side].coverage.macs

    rows = []
    traces = [side.traces for side in found.sides]
    groups = _grouped(pairs, lambda each: (each.verdicts, each.codes))
    for alike in sorted(groups, key=lambda each: -cost(each)[0] / (cost(each)[1] or 1)):
        first = alike[0]
        before, after = (verdict_span(each or "absent") for each in first.verdicts)
        if before == after:
            before, after = Span(f"{before.text}, {first.codes[0]}"), Span(f"{first.codes[1]}")
        size = f": {counted(len(alike), 'layer')}, {share(*cost(alike))} of MACs"
        details, place = [], None
        for side, layer in enumerate(first.layers):
            if layer and (trace := traces[side].get(layer.name)):
                at = Place.of_link(trace.root.link) if side == here else None
                details.append(labelled(f"in {SIDES[side]}", trace.root.link.text, at))
                place = place or at
        names = [each.name for each in alike]
        details.append(labelled("layers", listing(names, 3 if len(names[0]) < 20 else 1)))
        own = first.layers[here]
        place = place or (Place(0, own.node) if own else None)
        text = [before, Span(" → "), after, Span(size, "strong")]
        about = own.name if own else None
        rows.append(Row(text, _BULLET, place, about, details, f", {listing(names, 1)}"))
    return rows


def _form(quantizer: Quantizer | None) -> str:
    if quantizer is None:
        return "none"
    codes = quantizer.type or f"{quantizer.levels} levels"
    if quantizer.type and quantizer.levels.bit_count() != 1:
        codes += f" with {quantizer.levels} levels"
    if count_ranges(quantizer) == 1:
        return f"{codes} per tensor"
    is_blocked = any(end.squeeze().ndim > 1 for end in quantizer.ends)
    return f"{codes} per {'block' if is_blocked else 'channel'}"


def _quantizers(found: Differences, here: int) -> list[Row]:
    def key(pair: Sides[Quantizer]) -> tuple[bool, str, str]:
        is_constant = any(each.node.output.constant for each in pair if each)
        return is_constant, _form(pair[0]), _form(pair[1])

    rows = []
    for alike in sorted(_grouped(found.quantizers, key), key=len, reverse=True):
        is_constant, before, after = key(alike[0])
        change = f"{before}, other ranges" if before == after else f"{before} → {after}"
        count = f": {len(alike):,} on {'constants' if is_constant else 'activations'}"
        details = []
        for name, each in zip(SIDES, alike[0], strict=True):
            if each:
                low, high = each.bounds
                span = f"{format_number(low.min())} … {format_number(high.max())}"
                details.append(labelled(f"in {name}", f"{each.node.origin[0]} spans {span}"))
        own = alike[0][here]
        place = Place(0, own.node.name) if own else None
        rows.append(Row([change, Span(count, "strong")], _BULLET, place, details=details))
    return rows


def _parting(found: Differences, here: int) -> Section:
    if found.parting is None:
        return Section("", [note("Both runs take the same steps.")])
    rows = []
    for side, match in enumerate(found.parting.matches):
        text = f"{match_words(match)} {match.node}" if match else "has ended"
        if match and match.failure:
            text += f": {match.failure.message}"
        place = Place.of_match(match) if match and side == here else None
        rows.append(Row(text, Span(f"{SIDES[side]}:", "strong"), place))
    return Section(f"The runs part at step {found.parting.number}", rows)
