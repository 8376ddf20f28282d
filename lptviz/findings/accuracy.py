"""What `accuracy` measured and whom it blames, as findings."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from lpt.graph.text import counted, percent
from lptviz.draw.words import abridged, listing
from lptviz.findings.fixes import settings
from lptviz.findings.rows import (
    DOUBT,
    FAILED,
    PASSED,
    Place,
    Row,
    Section,
    Span,
    labelled,
    note,
)

if TYPE_CHECKING:
    from lpt.analysis.accuracy import Accuracy, Culprit, Repair, Repaired, Score

_SHORT_NAME = 30
_STEPS = 7
"""The most that the curve shows."""


def accuracy(result: Accuracy) -> list[Section]:
    title = "The quantizers to blame, the worst first"
    if result.is_spread:
        title = "No one quantizer is to blame; these do the most harm"
    elif result.score is None:
        title = "What the constants show"
    return [verdict(result), Section(title, culprit_rows(result)), curve(result)]


def beside_the_map(result: Accuracy) -> list[Section]:
    """The headline and the culprits in short, for a narrow pane."""
    rows = []
    for row, culprit in zip(culprit_rows(result), result.culprits, strict=True):
        name = culprit.nodes[0]
        message = Row(culprit.message.replace(name, abridged(name, _SHORT_NAME)))
        rows.append(row._replace(details=[message, row.details[-1]]))
    headline = verdict(result)
    return [Section("Accuracy", headline.rows[:1]), Section("Quantizers to blame", rows)]


def error_words(score: Score) -> str:
    error = score.error.value
    return "infinite" if math.isinf(error) else percent(1 if 0.99 < error < 1 else error)


def agreement_words(score: Score) -> str:
    agreeing, count = score.agreement or (0, 1)
    return f"{agreeing}/{count} ({percent(agreeing / count)})"


def verdict(result: Accuracy) -> Section:
    """The headline, and what it does not cover."""
    score, floor = result.score, result.floor
    if score is None:
        found = "" if result.culprits else ", and they show no flaw"
        text = f"Without samples only the constants were checked{found}."
        return Section("", [Row(text, DOUBT), note("--input FILE.npz measures the error.")])
    if not result.quantizers and not floor:
        text = "No quantizer of an activation can be bypassed, so nothing was measured."
        return Section(
            "", [Row(text, DOUBT), note("--reference measures against the float model.")]
        )
    is_over = score.error.value > result.max_error
    limit = f"{'over' if is_over else 'within'} the limit of {percent(result.max_error)}"
    where = f" at {score.error.place}" if score.error.value else ""
    head = [Span(f"error {error_words(score)}", "bad" if is_over else "strong")]
    head.append(Span(f"{where} on {counted(result.samples, 'sample')}, {limit}"))
    is_partial = result.culprits or (result.unbypassed and not floor)
    rows = [Row(head, FAILED if is_over else DOUBT if is_partial else PASSED)]
    if score.agreement and floor:
        rows.append(Row(f"The top class is the reference's in {agreement_words(score)}."))
    if floor:
        rest = f"With no quantizer of an activation, {error_words(floor)} remains"
        left = [floor.error.value, *(each.error_without or 0 for each in result.culprits[-1:])]
        if min(left) > result.max_error:
            text = f"{rest}: that is in the weights, or the reference is another model."
            rows.append(Row([Span(text, "warn")]))
        else:
            rows.append(note(f"{rest}, from the weights."))
    else:
        bypassed = counted(result.quantizers, "quantizer")
        text = f"That is against the same model with its {bypassed} of activations bypassed."
        rows.append(note(f"{text} Only --reference shows the harm in the weights."))
    if result.unbypassed and not floor:
        rows.append(
            note(f"Not measured, as it cannot be bypassed: {listing(result.unbypassed, 1)}")
        )
    return Section("", rows)


def culprit_rows(result: Accuracy) -> list[Row]:
    return [_culprit(each, number) for number, each in enumerate(result.culprits, 1)]


def _culprit(culprit: Culprit, number: int) -> Row:
    first, *others = culprit.nodes
    text = [Span(culprit.kind, "warn")]
    if others:
        text.append(Span(f" in {counted(len(culprit.nodes), 'quantizer')}", "strong"))
    if culprit.score_without and culprit.kind != "bias":
        whom = "those above and " if number > 1 else ""
        whom += "these" if others else "this one"
        text.append(Span(f": error {error_words(culprit.score_without)} without {whom}", "strong"))
    details = [Row(culprit.message)]
    if others:
        details.append(labelled("also", listing(others, 1), Place(0, others[0])))
    details.append(labelled("try", "; or ".join(culprit.fixes)))
    return Row(text, Span(f"{number}."), Place(0, first), details=details, gist=f", at {first}")


def curve(result: Accuracy) -> Section:
    """So many quantizers left in float, so much error."""
    if not result.is_spread or result.score is None:
        return Section("", [])
    points, count = [(0, result.score)], 0
    for culprit in result.culprits:
        if culprit.score_without and culprit.kind != "bias":
            count += len(culprit.nodes)
            points.append((count, culprit.score_without))
    last = len(points) - 1
    points = [points[at] for at in sorted({last * n // _STEPS for n in range(_STEPS + 1)})]
    finite = [score.error.value for _, score in points if math.isfinite(score.error.value)]
    has_classes = bool(result.score.agreement)
    rows = []
    for count, score in points:
        cells = [str(count), *([agreement_words(score)] if has_classes else [])]
        share = min(score.error.value / (max(finite) or 1), 1) if finite else 1
        is_over = score.error.value > result.max_error
        bar = (share, "bad") if is_over else (share, "good")
        rows.append(Row([*cells, error_words(score).ljust(5)], bar=bar))  # type: ignore[arg-type]
    columns = ["in float", *(["same class"] if has_classes else []), "error"]
    return Section("The error as quantizers are left in float", rows, columns=columns)


def repaired(result: Accuracy, outcome: Repaired) -> list[Section]:
    """What was done about each culprit, what that gained and cost, and how to keep it."""
    assert result.score
    (int8, layers, *_), after = outcome.before.coverage, outcome.after.coverage
    error = f"error {error_words(result.score)} → {error_words(outcome.score)}"
    cost = f"int8 {int8}/{layers} layers"
    cost += ", as before" if after.int8 == int8 else f" → {after.int8}/{after.layers}"
    text = [Span(error, "strong"), Span(f"; {cost}, in {outcome.after.rewriter.target.name}")]
    rows = [Row(text, PASSED if outcome.passed else FAILED)]
    if outcome.score.agreement:
        both = f"{agreement_words(result.score)} → {agreement_words(outcome.score)}"
        rows.append(Row(f"The top class agrees in {both}."))
    rows = rows if any(each.means for each in outcome.repairs) else []
    if not outcome.passed and any(each.costs_layers for each in outcome.repairs):
        rows.append(note("--trade-layers repairs the rest too, at that cost."))
    repairs = [_repair(each, number) for number, each in enumerate(outcome.repairs, 1)]
    return [
        Section("Repairs, each checked on the samples", repairs),
        Section("", rows),
        settings(outcome.settings),
    ]


def _repair(repair: Repair, number: int) -> Row:
    text = [Span(f"{listing(repair.culprit.nodes, 1)}: ")]
    text.append(Span(repair.means.text, "good") if repair.means else Span("not repaired", "warn"))
    details = [labelled("now float", listing(repair.lost))] if repair.lost else []
    details += [note(repair.objection)] if repair.objection else []
    return Row(text, Span(f"{number}."), Place(0, repair.culprit.nodes[0]), details=details)


def next_steps() -> Section:
    """For the app, where a culprit is a link."""
    rows = [
        note("At a culprit, I shows its values on its levels."),
        note("lptviz accuracy MODEL --input FILE.npz -o OUT saves the model repaired."),
    ]
    return Section("", rows)
