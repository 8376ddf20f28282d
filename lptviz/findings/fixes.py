"""Fixes that have been tried, as findings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lptviz.findings.rows import FAILED, PASSED, Row, Section, Span, labelled, note

if TYPE_CHECKING:
    from lpt.analysis.fixes import Offer, Trial
    from lpt.targets.settings import Setting


def trial_row(trial: Trial) -> Row:
    mark = FAILED if trial.objection else PASSED
    return Row(trial.text, mark, details=[Row([Span(trial.result, mark.tone)])], fix=trial)


def offer_rows(offer: Offer, most: int | None = None) -> list[Row]:
    rows = [trial_row(trial) for trial in offer.trials[:most]]
    return [*rows, note(offer.note)] if offer.note else rows


def settings(found: list[Setting]) -> Section:
    rows = [labelled(each.function, each.argument) for each in found]
    return Section("To keep this when you quantize again, pass to", rows)
