"""Moving through the steps and through the graph."""

from __future__ import annotations

from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from lpt.analysis.filters import Filter
from lpt.errors import ModelError
from lptviz.tui.pages.page import Choice, Option
from lptviz.tui.panes.graph import GraphPane
from lptviz.tui.question import Question
from lptviz.tui.screens.debugger import Debugger

if TYPE_CHECKING:
    from lpt.graph import Node

_MAX_EDGES = 200
_EXAMPLE = "a name, or a filter: op:MatMul is:float layer.3*"


def forward(ui: Debugger) -> None:
    session = ui.session
    if not session.is_at_end:
        session.forward()
    elif session.run.failure:
        ui.say(f"{session.run.failure}. R reloads.", is_error=True)
    else:
        onwards = "L opens the next lesson" if ui.state.is_lesson else "r shows the report"
        ui.say(f"That was the last step. Home starts again, {onwards}.")


def can_apply(ui: Debugger) -> bool:
    match = ui.session.match
    return ui.pane.NAME != "steps" and match is not None and match.state in ("next", "ready")


def apply(ui: Debugger) -> None:
    session, match = ui.session, ui.session.match
    if ui.pane.follow():
        return
    if match is None:
        ui.say(f"No rule matches {session.selected.name}. m goes to a match.")
    elif failure := match.candidate.failure:
        ui.say(f"{match.candidate.rule} is rejected here: {failure.message}")
    elif can_apply(ui):
        session.apply()
        if session.last_step and session.last_step.chosen:
            ui.say("Applied out of order: the run is now your own. O returns to the runtime's.")


def restore_order(ui: Debugger) -> None:
    was_own = ui.session.run.is_own_order
    ui.session.restore_order()
    ui.say(f"{'Back in' if was_own else 'This is'} the runtime's order.")


def go_to_step(ui: Debugger) -> None:
    def go(text: str) -> None:
        if text.isdecimal() and len(text) < 19:
            ui.session.show_step(int(text))
        elif text:
            ui.say(f"{text!r} is not the number of a step.", is_error=True)

    ui.ask(Question("Go to step", go))


def finish_rule(ui: Debugger) -> None:
    session = ui.session
    if session.run.is_finished and session.rules_last_step <= session.cursor:
        ui.say(f"No step of {session.rule or 'any rule'} is left.")
    else:
        session.finish_rule()


def rejection(ui: Debugger, direction: int) -> None:
    session = ui.session
    if found := session.find_event(direction, lambda event: event.rejection, goes_round=True):
        session.show(found)
    elif not session.next_rejected(direction):
        run, end = session.run, session.run.coverage[-1]
        others = " r says why some layers are not int8." if end.int8 < end.layers else ""
        ui.say(f"No match is rejected {f'in this run.{others}' if run.is_finished else 'so far.'}")


def match(ui: Debugger, direction: int) -> None:
    if not ui.session.next_match(direction):
        ui.say(f"{ui.session.rule or 'The rule'} has no match at this step. [ and ] choose a rule.")


def search(ui: Debugger) -> None:
    """Find a node as one types, each time from where the search began."""
    first = ui.session
    graph, origin, match, rule = first.graph, first.selected, first.match, first.rule
    first.goal = None

    def has_stayed() -> bool:
        """A replay may end, or the timeline be clicked, while the question is open."""
        return ui.session.graph is graph

    def go_back() -> None:
        if has_stayed():
            first.select(origin)
            first.match, first.rule = match, rule

    def typed(query: str) -> None:
        if exact := ui.session.graph.get(query.strip()):
            ui.state.query = Filter(f'"{exact.name}"')
            ui.session.select(exact)
            return
        try:
            ui.state.query = Filter(query)
        except ModelError as error:
            ui.say(str(error))  # It is half typed, most likely.
            return
        if not (ui.state.query.terms and _find(ui, origin if has_stayed() else None, 1)):
            go_back()

    ui.ask(Question("Find", typed, typed=typed, cancelled=go_back, example=_EXAMPLE))


def find_again(ui: Debugger, direction: int) -> None:
    if ui.state.query.terms:
        _find(ui, None, direction)
    else:
        search(ui)


def _find(ui: Debugger, after: Node | None, direction: int) -> bool:
    session, query = ui.session, ui.state.query
    index, start = session.run.index, session.run.start
    test = partial(session.run.passes, query)
    if found := index.find(
        session.graph, after or session.selected, direction, query.literals, test
    ):
        session.select(found)
    elif session.cursor and index.find(start, start.slot(0)[0], 1, query.literals, test):
        ui.say(
            f"No node matches {query.text!r} at this step, but one does at the start: Home, then n."
        )
    else:
        ui.say(f"No node matches {query.text!r}{'' if session.run.is_finished else ' so far'}.")
    return found is not None


def follow_edge(ui: Debugger, direction: int) -> None:
    session, row = ui.session, ui.get(GraphPane).selected_row
    graph, node = session.graph, row.node if row else session.selected
    if direction > 0:
        consumers = (each for value in node.outputs for each in graph.consumers(value))
        ends = sorted(set(islice(consumers, _MAX_EDGES)), key=graph.position)
    else:
        inputs = (row.inputs if row else node.inputs)[:_MAX_EDGES]
        ends = list(dict.fromkeys(filter(None, map(graph.producer, inputs))))
    if len(ends) == 1:
        session.select(ends[0])
    elif ends:
        options = [Option(each.op, each.name, partial(session.select, each)) for each in ends]
        heading = f"{'Consumers' if direction > 0 else 'Inputs'} of {node.name}"
        ui.reader.open(Choice(ui.state, heading, options))
    else:
        ui.say(f"Nothing reads {node.name}." if direction > 0 else f"{node.name} reads no node.")
