"""Breakpoints, and running on to an event: one that they accept, a hazard, a node's next step."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lpt.analysis.events import Event
from lpt.analysis.filters import Filter
from lpt.graph.text import counted
from lptviz.tui.pages.page import Choice, Option
from lptviz.tui.panes.rules import Rules
from lptviz.tui.question import Question
from lptviz.tui.run import Run
from lptviz.tui.screens.debugger import Debugger
from lptviz.tui.session import END


def toggle(ui: Debugger) -> None:
    """Set or clear the breakpoint on what is selected: a stage, a rule, or a node."""
    session = ui.session
    if group := session.group:
        stop = Filter.exactly("stage" if group.rules else "rule", group.name)
    elif ui.pane.NAME == Rules.NAME and session.rule:
        stop = Filter.exactly("rule", session.rule)
    else:
        stop = Filter.exactly("name", session.selected.name)
    _toggle(ui, stop)


def _toggle(ui: Debugger, stop: Filter) -> None:
    if ui.state.breakpoints.pop(stop.text, None):
        ui.say(f"Cleared the breakpoint {stop.text}")
    else:
        _add(ui, stop)


def _add(ui: Debugger, stop: Filter) -> None:
    def tell(hits: str) -> None:
        ui.say(f"Breakpoint {stop.text} is set, with {hits}. Continue with . or back with ,")

    ui.state.breakpoints[stop.text] = stop
    ui.slowly("Counting the stops", partial(_hits, ui.session.run, stop), tell)


def _hits(run: Run, stop: Filter) -> str:
    count = sum(stop.accepts_event(event, run.verdict) for event in run.events.all)
    return counted(count, "stop") + ("" if run.is_finished else " so far")


def manage(ui: Debugger) -> None:
    """List the breakpoints, and those that one is likely to want."""

    def answered(text: str) -> None:
        if (stop := Filter(text)).terms:
            _add(ui, stop)

    session, stops = ui.session, ui.state.breakpoints
    usual = {
        Filter.exactly("name", session.selected.name).text: "the selected node",
        **(
            {Filter.exactly("rule", session.rule).text: "the selected rule"} if session.rule else {}
        ),
        "is:rejected": "every rejection",
        "is:hazard": "every hazard",
    }
    question = Question("Break at", answered, example="op:MatMul is:rejected layer.3*")
    options = [Option("  a filter…", "type one; ? lists the terms", partial(ui.ask, question))]
    for text in dict.fromkeys([*stops, *usual]):
        about = "set" if text in stops else usual[text]
        name = f"{'◆' if text in stops else '◇'} {text}"
        options.append(Option(name, about, partial(_toggle, ui, stops.get(text) or Filter(text))))
    ui.reader.open(Choice(ui.state, "Breakpoints", options, verb="set or clear"))


def _run_to(
    ui: Debugger,
    direction: int,
    test: Callable[[Event], object],
    then: Callable[[Event | None], object],
) -> None:
    """Show the nearest event that passes `test`, and hand it to `then`. It may be far."""
    session = ui.session

    def search() -> None:
        events = session.run.events

        def arrive(event: Event | None) -> None:
            if ui.session.run.events is events:
                if event:
                    session.show(event)
                then(event)

        ui.slowly("Running on", partial(session.find_event, direction, test), arrive)

    ui.when_finished(search)


def resume(ui: Debugger, direction: int) -> None:
    """Go to the next event that a breakpoint accepts, or else to that end of the run."""
    session, stops = ui.session, list(ui.state.breakpoints.values())

    def hit(event: Event) -> list[str]:
        return [each.text for each in stops if each.accepts_event(event, session.run.verdict)]

    def tell(event: Event | None) -> None:
        if event:
            ui.say(f"Stopped at the breakpoint {hit(event)[0]}")
            return
        session.seek(END if direction > 0 else 0)
        reason = "No more stops" if stops else "No breakpoint is set (B sets one, * lists them)"
        ui.say(f"{reason}: this is the {'end' if direction > 0 else 'start'} of the run.")

    _run_to(ui, direction, hit, tell)


def until_selected(ui: Debugger) -> None:
    nodes, name = ui.selected_nodes, ui.session.selected.name
    names = {node.name for node in nodes}
    missing = f"No later step touches {name}. h lists the earlier ones."
    _run_to(
        ui,
        1,
        lambda event: any(node.name in names for node in event.nodes),
        lambda event: None if event else ui.say(missing),
    )


def step_over(ui: Debugger, direction: int) -> None:
    missing = f"Only housekeeping {'is left' if direction > 0 else 'comes before this'}."
    _run_to(
        ui,
        direction,
        lambda event: not event.is_housekeeping,
        lambda event: None if event else ui.say(missing),
    )


def next_hazard(ui: Debugger) -> None:
    """Go round the runtime's hazards."""

    def arrive() -> None:
        session = ui.session
        if not (hazards := session.run.hazards):
            ui.say("This run has no hazard.")
            return
        hazards.sort(key=lambda each: each[1].position if each[1] else -1)
        shown = [index for index, each in enumerate(hazards) if each[0] is session.hazard]
        index = (shown[0] + 1) % len(hazards) if shown else 0
        hazard, event = hazards[index]
        session.show_hazard(hazard, event)
        if len(hazards) > 1 or not (session.match and session.match.hazards):
            which = f"Hazard {index + 1} of {len(hazards)}, {hazard.code} at {hazard.node}"
            is_shown = session.match and session.match.hazards
            ui.say(f"{which}." if is_shown else f"{which}: {hazard.message}")

    ui.when_finished(arrive)
