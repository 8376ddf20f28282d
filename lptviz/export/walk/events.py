"""The walk-through's page for one step or rejection."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lpt.analysis.proof import ExampleRow, Forced, Proof, worked_example
from lpt.analysis.verdicts import Coverage
from lpt.analysis.why import KINDS
from lpt.engine import Check, Rejection, Step
from lpt.graph import Hazard
from lpt.graph.types import is_code
from lptviz.course import notes_for, with_numbers
from lptviz.draw.diff_text import diff_lines
from lptviz.draw.labels import rounding_text
from lptviz.draw.palette import LIGHT
from lptviz.draw.scene import MAX_PATCH_NODES
from lptviz.draw.words import check_words, hazard_effect, match_words
from lptviz.export.walk.html_tree import Element, paragraphs, table, tag

_ADDED_BY_EXPORTERS = re.compile("(_output_0)?_(Dequantize|Quantize)Linear")
_SIGNS = {"wrong": "✗", "unchecked": "?", "rounds": "≈"}
_MARK_CLASSES = {"−": "removed", "+": "added", "~": "changed"}


class Entry(NamedTuple):
    """An event with its address in the page."""

    anchor: str
    position: str
    """Such as "Rejection 1 of 3"."""
    event: Step | Rejection
    coverage: Coverage
    """Just after it."""
    caveat: str | None = None
    """Why the runtime does not run in int8 what the step puts on codes."""

    @property
    def hazards(self) -> tuple[Hazard, ...]:
        return self.event.patch.hazards if isinstance(self.event, Step) else self.event.hazards


def link(entry: Entry, evidence: Proof | Forced) -> Element:
    """Its line in the list of contents."""
    event = entry.event
    if isinstance(event, Rejection):
        kind, number, flags = "rejection", "✗", ""
    else:
        kind, number, flags = "step", str(event.number), _SIGNS.get(evidence.outcome, "")
    words = tag(
        "div",
        tag("b", event.rule),
        " ",
        tag("span", tag("bdi", _ADDED_BY_EXPORTERS.sub("", event.node) or event.node)),
    )
    parts = (
        tag("i", number),
        words,
        tag("em", flags, tag("b.removed", "!") if entry.hazards else None),
    )
    patch = event.patch if isinstance(event, Step) else None
    changed = [node.name for node in (*patch.removed, *patch.added)] if patch else []
    near = " ".join(list(dict.fromkeys(changed))[:MAX_PATCH_NODES])
    found_by = {"data_node": event.node, "data_rule": event.rule, "data_near": near}
    return tag(f"a.{kind}", parts, href=f"#{entry.anchor}", title=event.node, **found_by)


def article(entry: Entry, evidence: Proof | Forced, figure: Element, with_example: bool) -> Element:
    event, rule = entry.event, entry.event.candidate.definition
    if isinstance(event, Step):
        facts = [entry.position, f"stage {event.stage}"]
        facts += ["chosen out of order"] if event.chosen else []
        numbers = with_numbers(event.before, event.patch)
    else:
        facts = [entry.position, f"after step {event.step}", event.code, event.kind]
        numbers = []
    if entry.coverage.layers:
        facts.append(f"int8 {entry.coverage.int8}/{entry.coverage.layers}")
    lesson = paragraphs("\n\n".join(notes_for(event.candidate)))
    checks = [_check(each) for each in event.candidate.checklist()]
    details = _diff(event) if isinstance(event, Step) else None
    example = _example(event) if with_example and isinstance(event, Step) else None
    aside = tag(
        "aside",
        map(_hazard, entry.hazards),
        finding("warn", "Not int8", entry.caveat) if entry.caveat else None,
        _findings(event, evidence),
        tag("div.lesson", lesson) if lesson else None,
        [tag("h3", "Conditions"), tag("ul.checks", checks)] if checks else None,
        [tag("h3", "The rule"), *paragraphs(rule.explanation)] if rule.explanation else None,
    )
    return tag(
        "article",
        tag("p.facts", " · ".join(facts), tag("button.copy", "copy link")),
        tag("h2", f"{match_words(event.candidate)} {event.node}"),
        tag(
            "div.identity",
            _equation("p", rule.identity),
            (_equation("p.numbers", each) for each in numbers),
        ),
        tag("div.columns", figure, aside, tag("section", example, details)),
        id=entry.anchor,
        data_position=entry.position,
    )


def _equation(selector: str, text: str) -> Element:
    """A long one breaks between its sides first."""
    return tag(selector, ((tag("span", side), " ") for side in re.split(" (?=[=≈] )", text)))


def _hazard(hazard: Hazard) -> Element:
    advice = f" Try: {hazard.advice}." if hazard.advice else ""
    heading = f"Hazard {hazard.code}: {hazard_effect(hazard)}"
    return finding("bad", heading, f"{hazard.message}.{advice}")


def _findings(event: Step | Rejection, evidence: Proof | Forced) -> Iterator[Element]:
    if isinstance(event, Rejection):
        yield finding("bad", "Rejected", f"{event.message}. {KINDS[event.kind]}")
        yield finding("good" if evidence.outcome == "right" else "warn", "Forced", evidence.text)
    else:
        tone = {"wrong": "bad", "unchecked": "warn"}.get(evidence.outcome, "good")
        yield numeric_check(tone, evidence.text, bool(event.patch.hazards))
        yield from (finding("warn", "Rounds", rounding_text(each)) for each in event.patch.rounding)


def numeric_check(tone: str, text: str, has_hazards: bool, anchor: str | None = None) -> Element:
    """Beside a hazard it is not green, lest it be taken for a check of the runtime."""
    if has_hazards and tone == "good":
        return finding("muted", "Numeric check of lptviz's own rewrite, not the runtime's", text)
    return finding(tone, "Numeric check", text, anchor)


def finding(tone: str, heading: str, text: str, anchor: str | None = None) -> Element:
    way = (" ", tag("a", "Go there", href=f"#{anchor}")) if anchor else None
    return tag(f"p.finding.{tone}", tag("b", heading), " ", text, way)


def _check(check: Check) -> Element:
    condition, found = check
    sign, tone = ("·", "muted") if not found else ("✓", "good") if found.ok else ("✗", "bad")
    # Other kinds than these name a failure, and would puzzle beside a tick.
    tells = condition.kind in ("math", "target") or tone == "bad"
    words, values = check_words(check)
    return tag(
        f"li.{tone}",
        tag("i", sign),
        tag("span", words, " ", tag("small", condition.kind) if tells else None),
        tag("code", values) if values else None,
    )


def _example(step: Step) -> Iterator[Element]:
    def side(title: str, rows: list[ExampleRow]) -> Element:
        cells = (
            (
                (row.op, " ", tag("span.muted", row.name)),
                tag("b.codes" if is_code(row.type) else "span", row.type),
                row.text,
            )
            for row in rows
        )
        return table((title, "type", "values"), cells)

    if found := worked_example(step.before, step.patch):
        yield tag("h3", "Worked example")
        yield tag("p.muted", "; ".join(f"{key} = {each}" for key, each in found.symbols.items()))
        yield tag("div.example", side("Before", found.before), side("After", found.after))


def _diff(step: Step) -> Element:
    lines = [line.plain for line in diff_lines(step.before, step.patch, LIGHT)]
    shown = (tag(f"div.{_MARK_CLASSES.get(line[0], 'muted')}", line) for line in lines)
    return tag("details", tag("summary", "The change as text"), tag("div.diff", shown))
