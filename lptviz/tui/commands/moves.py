"""Moving through the steps and through the graph."""

from __future__ import annotations

from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from lptviz.tui.pages.page import Choice, Option
from lptviz.tui.panes.graph import GraphPane
from lptviz.tui.question import Question
from lptviz.tui.screens.debugger import Debugger

if TYPE_CHECKING:
    from lpt.graph import Node

_MAX_EDGES = 200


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
    return ui.session.match is not None and ui.session.match.state in ("next", "ready")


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


def go_to_step(ui: Debugger) -> None:
    def go(text: str) -> None:
        if text.isdecimal() and len(text) < 19:
            ui.session.seek(int(text))
        elif text:
            ui.say(f"{text!r} is not the number of a step.", is_error=True)

    ui.ask(Question("Go to step", go))


def finish_rule(ui: Debugger) -> None:
    session = ui.session
    if (
        session.run.is_finished
        and session.run.last_steps.get(session.rule or "", 0) <= session.cursor
    ):
        ui.say(f"No step of {session.rule or 'any rule'} is left.")
    else:
        session.finish_rule()


def rejection(ui: Debugger, direction: int) -> None:
    session = ui.session
    if found := session.rejection(direction):
        session.seek(found.step, found.node, found.rule)
    elif not session.next_rejected(direction):
        run, end = session.run, session.run.coverage[-1]
        others = " r says why some layers are not int8." if end.int8 < end.layers else ""
        ui.say(f"No match is rejected {f'in this run.{others}' if run.is_finished else 'so far.'}")


def match(ui: Debugger, direction: int) -> None:
    if not ui.session.next_match(direction):
        ui.say(f"{ui.session.rule or 'The rule'} has no match at this step. [ and ] choose a rule.")


def search(ui: Debugger) -> None:
    """It finds as one types, each time from where the search began."""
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
        ui.state.query = query = query.strip()
        if exact := ui.session.graph.get(query):
            ui.session.select(exact)
        elif not (query and _find(ui, origin if has_stayed() else None, 1)):
            go_back()

    ui.ask(Question("Find a name or an operation", typed, typed=typed, cancelled=go_back))


def find_again(ui: Debugger, direction: int) -> None:
    if ui.state.query:
        _find(ui, None, direction)
    else:
        search(ui)


def _find(ui: Debugger, after: Node | None, direction: int) -> bool:
    session, query = ui.session, ui.state.query
    index, start = session.run.index, session.run.start
    if found := index.find(session.graph, after or session.selected, query, direction):
        session.select(found)
    elif session.cursor and index.find(start, start.slot(0)[0], query, 1):
        ui.say(f"No node has {query!r} at this step, but one has at the start: Home, then n.")
    else:
        ui.say(f"No node has {query!r} in its name or operation.")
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
