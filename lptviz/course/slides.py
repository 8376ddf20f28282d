"""A lesson as slides that each add one thing. The app and the PDF show the same ones.

They follow from the run and its notes, one paragraph to a slide.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lpt import Rewriter
from lpt.analysis.causes import Diagnosis, diagnose
from lpt.analysis.events import Event, Events
from lpt.analysis.notes import check_notes
from lpt.analysis.proof import ExampleRow, check_step, force, worked_example
from lpt.graph import Graph, Node
from lpt.graph.text import paragraphs_of, subscript
from lpt.graph.types import is_code
from lpt.rules.log import Step
from lptviz.course.dials import Dial, dials
from lptviz.course.equations import with_numbers
from lptviz.course.notes import intro, notes_for
from lptviz.course.pictures import SMALL, Picture, as_it_ends, as_it_starts, simplified
from lptviz.course.staircase import Stage, Staircase, stages
from lptviz.draw.boxes import Box
from lptviz.draw.labels import detail
from lptviz.draw.outcome import in_vain
from lptviz.draw.scene import (
    SIDES,
    Scene,
    forced_scene,
    match_scene,
    patch_scene,
)
from lptviz.draw.words import listing
from lptviz.findings import Span

_LONGEST_EQUATION = 74
_MOST_VALUES = 2**20
"""A step on a larger tensor gets its picture again, in place of a worked example."""


class Line(NamedTuple):
    """A line of a worked example: what is done, and the values that come of it."""

    label: str
    type: str
    values: str

    @property
    def is_codes(self) -> bool:
        return is_code(self.type)


class Worked(NamedTuple):
    sides: tuple[list[Line], list[Line]]
    equation: str


class Slide(NamedTuple):
    heading: str
    text: str
    figure: Picture | Worked | Stage | Dial | None = None
    """Without one, it is a title page."""
    remarks: Sequence[Span] = ()
    """What lptviz found, as opposed to what the author wrote."""
    cursor: int = 0
    """How many steps have been made."""
    event: Event | None = None


def slides(rewriter: Rewriter, name: str) -> list[Slide]:
    """`rewriter` is in the runtime's order. `name` stands in for a missing title."""
    start = rewriter.timeline.start
    check_notes(rewriter, is_strict=True)
    diagnosis = diagnose(rewriter)
    told = list(_told(Events.of(rewriter).all, len(start) <= SMALL))
    dial = (
        _best_dial(rewriter, [event for event, paragraphs in told if paragraphs])
        if len(start) <= SMALL
        else None
    )
    found = list(_opening(start, start.info.get("title") or name))
    for event, paragraphs in told:
        found += _of_event(event, paragraphs, start, diagnosis)
        if dial and dial.settings[dial.position].event is event:
            effect = "where does the outcome flip" if dial.flips else "which numbers follow"
            text = f"Change the {dial.name}: {effect}?"
            found.append(Slide("What if?", text, dial, (), event.cursor, event))
    return [*found, _ending(diagnosis)]


def _opening(start: Graph, title: str) -> Iterator[Slide]:
    paragraphs, stairs = paragraphs_of(intro(start)), Staircase.of(start)
    yield Slide(title, paragraphs.pop(0) if paragraphs[1:] else "")
    yield from (Slide(each.heading, each.text, each) for each in (stages(stairs) if stairs else ()))
    whole = as_it_starts(start)
    yield from (Slide("The graph", each, whole) for each in paragraphs or [""])


def _told(events: Sequence[Event], is_small: bool) -> Iterator[tuple[Event, list[str]]]:
    """The events worth a slide, with their paragraphs. A note is told once.

    Housekeeping is told only if it has a note, and in a large graph so is all else. Where no
    match has a note, the rules explain themselves.
    """
    said: set[str] = set()
    is_bare = not any(notes_for(each.candidate) for each in events)
    for event in events:
        notes = notes_for(event.candidate)
        if is_bare and is_small and not event.is_housekeeping:
            notes = [event.candidate.definition.explanation]
        new = [each for each in notes if each not in said]
        said.update(new)
        if new or event.hazards or (is_small and not event.is_housekeeping):
            yield event, [each for note in new for each in paragraphs_of(note)]


def _best_dial(rewriter: Rewriter, events: list[Event]) -> Dial | None:
    """At the first event that goes wrong, else at the last that matters: one that flips it."""
    troubled = [e for e in events if e.hazards or not e.step or e.step.patch.rounding]
    plain = None
    for event in (troubled or [each for each in events[::-1] if not each.is_housekeeping])[:1]:
        for dial in dials(rewriter, event):
            if dial.flips:
                return dial
            plain = plain or dial
    return plain


def _of_event(
    event: Event, paragraphs: list[str], start: Graph, diagnosis: Diagnosis
) -> Iterator[Slide]:
    """Before, with the paragraphs up to a question; after; and the numbers, with the last one."""
    asked = max((n for n, each in enumerate(paragraphs, 1) if each.endswith("?")), default=0)
    questions, answers = paragraphs[:asked], paragraphs[asked:]
    last = answers.pop() if answers[1:] else ""
    has_numbers = bool(last or (paragraphs and not questions))
    node, step = event.candidate.match.node, event.step
    picture, remarks = outcome_of(event, start)
    if step and (caveat := in_vain(step.before, step.patch, diagnosis.layers)):
        remarks.append(Span(f"! {caveat}", "warn"))
    subject = _subject(node, picture.scene)

    def slide(heading: str, text: str, figure: Picture | Worked, *found: Span) -> Slide:
        return Slide(heading, text, figure, found, event.cursor, event)

    if paragraphs:
        sides = list(map(_unmarked, picture.scene.sides))
        before = Picture(Scene((sides[0], sides[-1])), SIDES, is_open=True)
        for text in questions or [f"Can {subject} be rewritten?"]:
            yield slide("The question", text, before)._replace(cursor=event.cursor - bool(step))
    for text in answers or ["" if paragraphs else f"In passing, a rule meets {subject}."]:
        if step:
            # A hazard waits for the numbers, since the picture shows the right rewrite.
            urgent = [] if event.hazards else [e for e in remarks if e.text[0] in "✗!"]
            yield slide("The rewrite", text, picture, *(urgent if has_numbers else remarks))
        else:
            yield slide("No rewrite", text, picture, *remarks)
    if step and has_numbers:
        text = last or "The same input goes down both sides, and the results are compared."
        yield slide("The numbers", text, _worked(step) or picture, *remarks)
    elif paragraphs and not step:
        forced = force(event.candidate)
        scene = forced_scene(event.candidate, forced)
        anyway = (
            Picture(simplified(scene, start), (SIDES[0], "Rewritten anyway")) if scene else picture
        )
        is_right = forced.outcome == "right"
        remark = Span(f"{'✓' if is_right else '✗'} {forced.text}", "good" if is_right else "bad")
        heading = "A counterexample" if forced.outcome == "wrong" else "Would it be wrong?"
        yield slide(heading, last or "Make the rewrite anyway, and compare.", anyway, remark)


def _unmarked(side: list[Box]) -> list[Box]:
    return [box._replace(mark="") for box in side]


def _subject(node: Node, scene: Scene) -> str:
    box = next((box for box in scene.sides[0] if box.name == node.name), None)
    return node.name if box is None or box.is_named else f"the {box.op}"


def outcome_of(event: Event, start: Graph) -> tuple[Picture, list[Span]]:
    """The picture of a step or a rejection, and what there is to say of it."""
    hazards = [Span(f"! {each.message}", "bad") for each in dict.fromkeys(event.hazards)]
    if not (step := event.step):
        assert event.rejection
        why = Span(f"✗ {event.rejection.check.condition.failure}", "bad")
        return Picture(simplified(match_scene(event.candidate), start)), [why, *hazards]
    picture = Picture(simplified(patch_scene(step.before, step.patch), start), SIDES)
    proof = check_step(step)
    if proof.outcome == "wrong":
        return picture, [Span(f"✗ {proof.text}", "bad"), *hazards]
    if hazards or not proof.passed:
        return picture, hazards or [Span(f"? {proof.text}", "warn")]
    if proof.outcome == "rounds":
        most = max((each.steps for each in step.patch.rounding), default=0)
        text = f"The sides differ by rounding: by {most:.2g} of a step at most"
        return picture, [Span(f"≈ {text if most else proof.text}", "warn")]
    return picture, [Span(f"✓ Both sides agree: {proof.text}", "good")]


def at_setting(dial: Dial, position: int, start: Graph) -> tuple[Picture, list[Span]]:
    """The match at one setting of a dial, and the condition that some setting fails."""
    event = dial.settings[position].event
    picture, remarks = outcome_of(event, start)
    failures = (each.event.candidate.failure for each in dial.settings)
    if not (failed := event.candidate.failure or next(filter(None, failures), None)):
        return picture, remarks
    condition = f"Condition: {failed.condition.requirement}"
    if event.step:
        troubles = [each for each in remarks if each.tone != "good"]
        return picture, [Span(f"✓ {condition}. It holds.", "good"), *troubles]
    (side,) = picture.scene.sides
    stays = Picture(Scene((_unmarked(side), side)), (SIDES[0], "No rewrite"))
    return stays, [Span(f"✗ {condition}. It fails.", "bad")]


def outcome_in_brief(event: Event) -> Span:
    """One line: the equation of a step, or what stands against it."""
    if not (step := event.step):
        assert event.rejection
        return Span(f"✗ {event.rejection.check.condition.failure}", "bad")
    if step.patch.hazards:
        return Span(f"! {step.patch.hazards[0].message}", "bad")
    if step.patch.rounding:
        return Span(f"≈ {step.patch.rounding[0].reason}", "warn")
    return Span(f"✓ {equation_of(step) or 'The rewrite is made, and changes no number.'}", "good")


def _worked(step: Step) -> Worked | None:
    shapes = (
        tensor.shape for node in step.patch.removed for tensor in (*node.inputs, *node.outputs)
    )
    is_quick = all(abs(math.prod(shape or ())) <= _MOST_VALUES for shape in shapes)
    example = worked_example(step.before, step.patch) if is_quick else None
    if example is None:
        return None

    inputs = [row for row in example.before if row.op == "Input" and row.name != "weights"]
    symbols = {
        row.name: ("q" if is_code(row.type) else "x") + subscript(number)
        for number, row in enumerate(inputs if inputs[1:] else (), 1)
    }

    def lines(rows: list[ExampleRow], graph: Graph) -> list[Line]:
        kept = [row for row in rows if row.op != "Convert" or row is rows[-1]]
        return [Line(_label(row, graph, symbols), row.type, row.text) for row in kept]

    sides = lines(example.before, step.before), lines(example.after, step.after)
    return Worked(sides, equation_of(step))


def equation_of(step: Step) -> str:
    """Its equation, unless that is harder to read than its picture."""
    equations = with_numbers(step.before, step.patch)
    readable = (each for each in equations if len(each) <= _LONGEST_EQUATION and "FQ(" not in each)
    return next(readable, "")


def _label(row: ExampleRow, graph: Graph, symbols: dict[str, str]) -> str:
    """Arithmetic is given as what it does. `symbols` tells the inputs apart, if they are many."""
    if row.op == "Input":
        return "Weights" if row.name == "weights" else f"Input {symbols.get(row.name, '')}"
    node = graph.get(row.name)
    text = detail(node) if node and row.op in ("Subtract", "Multiply", "Add") else ""
    if not node or text[:2] not in ("x ", "q ") or "[" in text:
        return row.op.removesuffix("IE")
    source = graph.producer(node.inputs[0])
    if source and source.op == "Convert":
        source = graph.producer(source.inputs[0])
    return f"{symbols.get(source.name, '') if source else ''} {text[2:]}".lstrip()


def _ending(diagnosis: Diagnosis) -> Slide:
    start, end = diagnosis.rewriter.timeline.start, diagnosis.rewriter.timeline.tip
    text = start.info.get("description") or ""
    if not diagnosis.layers:
        return Slide("To remember" if text else "The end", text, cursor=end.step)
    int8 = [layer.name for layer in diagnosis.layers if layer.verdict == "int8"]
    remarks = [Span(f"✓ In int8: {listing(int8)}", "good")] if int8 else []
    for cause in diagnosis.causes[:2]:
        remarks.append(
            Span(f"✗ Not in int8: {listing(cause.layers)}. The cause: {cause.summary}", "bad")
        )
    remarks += (Span(f"! {each.message}", "bad") for each in diagnosis.hazards[:1])
    return Slide("The result", text, as_it_ends(diagnosis), remarks, end.step)
