"""What `fix` did and what it left, as findings."""

from __future__ import annotations

from lpt.analysis.causes import Cause, Diagnosis
from lpt.analysis.fixes import Offer, Outcome
from lpt.analysis.fixes.trials import error_text
from lpt.graph import Hazard
from lpt.graph.text import counted
from lpt.targets.settings import for_remedies
from lptviz.draw.words import hazard_effect, listing, share
from lptviz.findings.fixes import offer_rows, settings, trial_row
from lptviz.findings.report import assumed_lengths, hazards
from lptviz.findings.rows import Row, Section, Span, note


def applied(outcome: Outcome) -> list[Section]:
    before, after = _coverage(outcome.before), _coverage(outcome.after)
    notes = [assumed_lengths(outcome.after)]
    if outcome.error is None:
        is_sound = not (outcome.left or outcome.hazards)
        summary = f"{before}: {'there is nothing to fix' if is_sound else 'no fix was applied'}."
    else:
        summary = f"{before} → {after}, with {error_text(outcome.error)}."
        notes.insert(0, outcome.method)
    rows = [Row([Span(summary, "strong")]), *(note(each) for each in notes if each)]
    if outcome.saturating:
        text = f"Layers that were int8 already, such as {outcome.saturating}, can still saturate"
        rows.append(Row([Span(f"{text} on a CPU without VNNI; --cpu avx2 mends them.", "warn")]))
    remedies = (change.remedy for trial in outcome.applied for change in trial.changes)
    return [
        Section("", [trial_row(trial) for trial in outcome.applied]),
        Section("", rows),
        settings(for_remedies(outcome.before.rewriter.source, remedies)),
    ]


def _coverage(diagnosis: Diagnosis) -> str:
    int8, layers, int8_macs, macs = diagnosis.coverage
    text = f"int8 {int8}/{layers} layers, {share(int8_macs, macs)} of MACs"
    return f"{text} ({counted(len(diagnosis.hazards), 'hazard')})" if diagnosis.hazards else text


def unfixed(diagnosis: Diagnosis, cause: Cause, offer: Offer) -> Section:
    heading = Row(
        [Span(f"Not fixed: {listing(cause.layers)}", "warn")], details=[Row(cause.message)]
    )
    return Section("", offer_rows(offer) if diagnosis.remark else [heading, *offer_rows(offer)])


def remaining_hazard(diagnosis: Diagnosis, alike: list[Hazard], offer: Offer) -> Section:
    rows = [row for section in hazards(diagnosis, alike) for row in section.rows]
    title = f"A hazard remains · {hazard_effect(alike[0])}"
    return Section(title, [*rows, *offer_rows(offer)], "bad")
