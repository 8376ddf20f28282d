"""The walk-through's page for one step or rejection."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from lpt.analysis.proof import Forced, Proof, Row, worked_example
from lpt.analysis.why import KINDS
from lpt.engine import Check, Rejection, Step
from lptviz.draw.diff_text import diff_lines
from lptviz.draw.labels import rounding_text
from lptviz.draw.palette import LIGHT, is_code
from lptviz.export.markup import paragraphs, table, tag

_SIGNS = {"wrong": "✗", "unchecked": "?", "rounds": "≈"}
_MARK_CLASSES = {"−": "removed", "+": "added", "~": "changed"}


class Entry(NamedTuple):
    """An event with its address in the page."""

    anchor: str
    event: Step | Rejection


def link(entry: Entry, evidence: Proof | Forced) -> Element:
    """Its line in the list of contents."""
    event = entry.event
    if isinstance(event, Rejection):
        kind, number, flags = "rejection", "✗", "!" * bool(event.hazards)
    else:
        kind, number = "step", str(event.number)
        flags = _SIGNS.get(evidence.outcome, "") + "!" * bool(event.patch.hazards)
    words = tag("span", tag("b", event.rule), " ", event.node)
    return tag(f"a.{kind}", tag("i", number), words, tag("em", flags), href=f"#{entry.anchor}")


def article(
    entry: Entry,
    evidence: Proof | Forced,
    picture: Element,
    notes: Mapping[str, Any],
    with_example: bool,
) -> Element:
    event = entry.event
    rule, node = event.candidate.definition, event.candidate.match.node
    if isinstance(event, Step):
        facts = [f"Step {event.number}", f"stage {event.stage}"]
        facts += ["chosen out of order"] * event.chosen
        heading = f"{event.rule} at {event.node}"
    else:
        facts = [f"Rejected after step {event.step}", event.code, event.kind]
        heading = f"{event.rule} rejects {event.node}"
    lesson = [notes.get("rules", {}).get(event.rule)]
    lesson += [
        notes.get("nodes", {}).get(name) for name in dict.fromkeys((node.name, *node.origin))
    ]
    checks = [_check(each) for each in event.candidate.checklist()]
    aside = tag(
        "aside",
        _findings(event, evidence),
        (tag("div.lesson", paragraphs(text)) for text in lesson if text),
        [tag("h3", "Conditions"), tag("ul.checks", checks)] if checks else None,
        [tag("h3", "The rule"), *paragraphs(rule.explanation)] if rule.explanation else None,
    )
    return tag(
        "article",
        tag("p.facts", " · ".join(facts), tag("a", "link", href=f"#{entry.anchor}")),
        tag("h2", heading),
        tag("p.identity", rule.identity),
        tag("div.columns", tag("figure", picture), aside),
        _example(event) if with_example and isinstance(event, Step) else None,
        _diff(event) if isinstance(event, Step) else None,
        id=entry.anchor,
    )


def _findings(event: Step | Rejection, evidence: Proof | Forced) -> Iterator[Element]:
    if isinstance(event, Rejection):
        yield finding("bad", "Rejected", f"{event.message}. {KINDS[event.kind]}")
        yield finding("good" if evidence.outcome == "right" else "warn", "Forced", evidence.text)
    else:
        tone = {"wrong": "bad", "unchecked": "warn"}.get(evidence.outcome, "good")
        yield finding(tone, "Numeric check", evidence.text)
        yield from (finding("warn", "Rounds", rounding_text(each)) for each in event.patch.rounding)
    for hazard in event.hazards if isinstance(event, Rejection) else event.patch.hazards:
        yield finding("warn", f"Hazard: {hazard.code}", hazard.message)


def finding(tone: str, heading: str, text: str) -> Element:
    return tag(f"p.finding.{tone}", tag("b", heading), " ", text)


def _check(check: Check) -> Element:
    condition, found = check
    sign, tone = ("·", "muted") if not found else ("✓", "good") if found.ok else ("✗", "bad")
    return tag(
        f"li.{tone}",
        tag("i", sign),
        tag("span", condition.requirement, " ", tag("small", condition.kind)),
        tag("code", found.text) if found and found.values else None,
    )


def _example(step: Step) -> Iterator[Element]:
    def side(title: str, rows: list[Row]) -> Element:
        cells = (
            (row.name, row.op, tag("b.codes" if is_code(row.type) else "span", row.type), row.text)
            for row in rows
        )
        return table((title, "", "type", "values"), cells)

    if found := worked_example(step.before, step.patch):
        yield tag("h3", "Worked example")
        yield tag("p.muted", "; ".join(f"{key} = {each}" for key, each in found.symbols.items()))
        yield tag("div.columns", side("Before", found.before), side("After", found.after))


def _diff(step: Step) -> Element:
    lines = [line.plain for line in diff_lines(step.before, step.patch, LIGHT)]
    shown = (tag(f"div.{_MARK_CLASSES.get(line[0], 'muted')}", line) for line in lines)
    return tag("details", tag("summary", "The change as text"), tag("div.diff", shown))
