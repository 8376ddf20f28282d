"""Moving through the steps and through the graph."""

from __future__ import annotations

from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from lptviz.tui.panes.footer import Question
from lptviz.tui.screens.page import Choice

if TYPE_CHECKING:
    from lptviz.tui.screens.debugger import Debugger

_MOST_EDGES = 200


def apply(ui: Debugger) -> None:
    session, subject = ui.session, ui.session.subject
    if subject is None:
        ui.say(f"No rule matches {session.selected.name}. m goes to a match.")
    elif failure := subject.candidate.failure:
        ui.say(f"{subject.candidate.rule} is rejected here: {failure.message}")
    elif subject.state != "applied":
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
    else:
        ui.say("No match is rejected " + ("in this run." if session.run.is_finished else "so far."))


def match(ui: Debugger, direction: int) -> None:
    if not ui.session.next_match(direction):
        ui.say(f"{ui.session.rule or 'The rule'} has no match at this step. [ and ] choose a rule.")


def search(ui: Debugger) -> None:
    session = ui.session
    origin, subject = session.selected, session.subject

    def go_back() -> None:
        if origin in session.graph:
            session.select(origin)
            session.subject = subject

    def typed(query: str) -> None:
        go_back()
        ui.state.query = query.strip()
        if exact := session.graph.get(ui.state.query):
            session.select(exact)
        elif ui.state.query:
            find_again(ui, 1)

    ui.ask(Question("Find a name or an operation", typed, typed=typed, cancelled=go_back))


def find_again(ui: Debugger, direction: int) -> None:
    session, query = ui.session, ui.state.query
    if not query:
        search(ui)
    elif found := session.run.index.find(session.graph, session.selected, query, direction):
        session.select(found)
    else:
        ui.say(f"No node has {query!r} in its name or operation at this step.")


def follow_edge(ui: Debugger, direction: int) -> None:
    session, row = ui.session, ui.graph.selected_row
    graph, node = session.graph, row.node if row else session.selected
    if direction > 0:
        readers = (each for value in node.outputs for each in graph.readers(value))
        ends = sorted(set(islice(readers, _MOST_EDGES)), key=graph.position)
    else:
        inputs = (row.inputs if row else node.inputs)[:_MOST_EDGES]
        ends = list(dict.fromkeys(filter(None, map(graph.producer, inputs))))
    if len(ends) == 1:
        session.select(ends[0])
    elif ends:
        options = [(each.op, each.name, partial(session.select, each)) for each in ends]
        ui.open(
            Choice(ui.state, f"{'Readers' if direction > 0 else 'Inputs'} of {node.name}", options)
        )
    else:
        ui.say(f"Nothing reads {node.name}." if direction > 0 else f"{node.name} reads no node.")
