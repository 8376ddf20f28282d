"""The walk-through's first page: coverage, causes, hazards and layers."""

from __future__ import annotations

from collections.abc import Iterator

from lpt.analysis.causes import Diagnosis
from lpt.analysis.proof import Verification
from lpt.engine import Step
from lptviz import __version__
from lptviz.course import intro
from lptviz.draw.words import setting
from lptviz.export.walk.events import Entry, finding, numeric_check
from lptviz.export.walk.findings import Anchors, laid_out
from lptviz.export.walk.html_tree import Element, paragraphs, table, tag
from lptviz.findings import Place, Row
from lptviz.findings.report import report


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
    *findings, layers = report(diagnosis, in_full=True)
    anchor = _anchors(diagnosis, entries)
    lesson = paragraphs(intro(rewriter.timeline.start))
    return tag(
        "article",
        tag("p.facts", f"Summary · target {setting(rewriter)} · lptviz {__version__}"),
        tag("h2", info.get("title") or name),
        paragraphs(info.get("description") or ""),
        tag("div.lesson", lesson) if lesson else None,
        laid_out(findings, anchor),
        _extent(len(checked.steps), len(rewriter.steps)),
        _numbers(checked, bool(diagnosis.hazards)),
        tag("div.wholes", (tag("section", tag("h3", key), each) for key, each in figures.items())),
        _rules(entries),
        laid_out([layers], anchor),
        id="summary",
        data_position="Summary",
    )


def _anchors(diagnosis: Diagnosis, entries: list[Entry]) -> Anchors:
    """A row leads to its step or rejection. A layer that has neither leads to its cause."""
    events: dict[object, str] = {}
    for entry in reversed(entries):
        place = Place.of_match(entry.event.candidate)
        events[place] = events[place.node, place.rule] = entry.anchor
    numbered = enumerate([] if diagnosis.remark else diagnosis.causes, 1)
    causes = {name: f"finding-{number}" for number, cause in numbered for name in cause.layers}

    def anchor(row: Row) -> str | None:
        found = row.place and (events.get(row.place) or events.get(row.place[1:]))
        return found or (None if row.details else causes.get(row.about or ""))

    return anchor


def _extent(shown: int, total: int) -> Element | None:
    if shown == total:
        return None
    words = f"It ends after step {shown} of {total}. The verdicts are those of the whole run."
    return finding("warn", "This is a part of the run.", words)


def _numbers(checked: Verification, has_hazards: bool) -> Element:
    step = checked.first_not_passed
    tone = "bad" if checked.first_wrong else "good" if checked.passed else "warn"
    return numeric_check(tone, checked.text, has_hazards, step and f"step-{step.number}")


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
