"""Where the user is in a run, and every way of moving about in it. It knows nothing of Textual."""

from __future__ import annotations

import sys
import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Literal, NamedTuple

from lpt import Graph, RuleError
from lpt.analysis.events import Event, Group
from lpt.engine import Candidate, Check, Rejection, Step
from lpt.engine.counts import Counts
from lpt.graph import Hazard, Node, Patch
from lptviz.tui.background import note_progress
from lptviz.tui.run import Run
from lptviz.tui.search import next_node

END = sys.maxsize
PATIENCE = 0.015
"""Seconds that a key press may work. A step that is further off is reached in the background."""


class SelectedMatch(NamedTuple):
    """The match that the lower panes show."""

    candidate: Candidate
    state: Literal["next", "applied", "ready", "rejected"]
    checks: list[Check]
    patch: Patch | None
    hazards: tuple[Hazard, ...]

    @property
    def graph(self) -> Graph:
        return self.candidate.match.graph


class Goal(NamedTuple):
    needs: int
    """The step up to which the run must be known."""
    arrive: Callable[[], object]


class Bookmark(NamedTuple):
    """A place that can be found again in another run of the same model."""

    step: int
    node: str | None = None
    rule: str | None = None
    choices: tuple[Step, ...] = ()
    """The steps that were made out of order."""
    is_applied: bool = False
    """Whether the step itself is shown, and not what comes next."""


class Session:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.rewriter = run.rewriter
        self.selected = run.start.slot(run.slots[0])[0]
        self.match: SelectedMatch | None = None
        self.rule: str | None = None
        """The rule whose matches are highlighted."""
        self.group: Group | None = None
        """The stage or rule that is chosen in the tree of steps, in place of a match."""
        self.hazard: Hazard | None = None
        """The hazard that was last gone to."""
        self.goal: Goal | None = None
        self._position = run.start.position(self.selected)
        self._matches = lru_cache(512)(self._find_matches)

    @property
    def graph(self) -> Graph:
        return self.rewriter.graph

    @property
    def cursor(self) -> int:
        return self.rewriter.cursor

    @property
    def counts(self) -> Counts | None:
        """The counts of matches at this step, once they are worked out."""
        return self.run.order.counts.get(self.cursor)

    @property
    def next_step(self) -> Step | None:
        return self.run.step_after(self.cursor)

    @property
    def last_step(self) -> Step | None:
        return self.rewriter.steps[self.cursor - 1] if self.cursor else None

    @property
    def is_at_end(self) -> bool:
        return self.run.is_finished and self.cursor >= self.run.known

    # Working ahead

    @property
    def has_work(self) -> bool:
        return not self.run.is_finished or self.counts is None or self.goal is not None

    def work(self, seconds: float, ahead: bool = True) -> bool:
        """Work towards the goal, or else `ahead`. True if the goal was reached."""
        run, deadline = self.run, time.perf_counter() + seconds
        while self.goal or (ahead and self.has_work):
            if self.goal and (run.is_finished or run.known > self.goal.needs):
                goal, self.goal = self.goal, None
                goal.arrive()
                return True
            if time.perf_counter() > deadline:
                break
            if self.counts is None and not self.goal:
                run.count(self.cursor)
            else:
                run.advance()
        return False

    def count(self, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        while self.counts is None and time.perf_counter() < deadline:
            self.run.count(self.cursor)

    def _work_through(self, ahead: bool = False) -> None:
        """Work until all is done. It is for a task's thread."""
        while self.goal or (ahead and self.has_work):
            note_progress()
            self.work(PATIENCE, ahead)

    def when_known(self, step: int, arrive: Callable[[], object]) -> None:
        self.goal = Goal(step, arrive)
        self.work(PATIENCE, ahead=False)

    # Moving in time

    def seek(self, step: int, node: str | None = None, rule: str | None = None) -> None:
        """Go to a step, and there to `node` and the match of `rule`, or to what comes next."""

        def arrive() -> None:
            self.rewriter.seek(min(step, self.run.known))
            if found := node and self.graph.get(node):
                self.select(found, rule)
            else:
                self._show_what_comes()

        self.when_known(step, arrive)

    def show_step(self, number: int) -> None:
        """Go to a step and show that step itself, so that every pane has the same number."""

        def arrive() -> None:
            self.rewriter.seek(min(number, self.run.known))
            if self.last_step and self.cursor == number:
                self._show_step(self.last_step, "applied")
            else:
                self._show_what_comes()

        self.when_known(number, arrive)

    def follow(self, step: int, node: str, rule: str | None = None) -> None:
        """Go to a place that a finding names. Those are all in the runtime's order."""
        self.run.restore_order()
        made = self.run.step_after(step)
        if made and (made.rule, made.node) == (rule, node):
            self.show_step(made.number)
        else:
            self.seek(step, node, rule)

    def show(self, event: Event) -> None:
        self.goal = None
        self.rewriter.seek(event.cursor)
        if event.step:
            self._show_step(event.step, "applied")
        elif event.rejection:
            self._show_rejection(event.rejection)

    def show_hazard(self, hazard: Hazard, event: Event | None) -> None:
        self.run.restore_order()
        self.hazard = hazard
        if event:
            self.show(event)
        else:
            self.seek(0, hazard.node)

    def restore_order(self) -> None:
        """Return to the runtime's order: to its end from the end, else to where the two part."""
        if self.run.is_own_order:
            was_at_end = self.is_at_end
            self.run.restore_order()
            self._keep_selection()
            self.seek(END if was_at_end else self.cursor)

    def forward(self) -> None:
        """Make the next step. If the last one is being shown, that is shown in its place."""
        pending = self.goal.needs if self.goal else self.cursor
        is_looking_back = self.match and self.match.state == "applied"
        (self.show_step if is_looking_back else self.seek)(pending + 1)

    def back(self) -> None:
        self.run.undo()
        self._keep_selection()
        self.seek(self.cursor)

    def apply(self) -> None:
        """Apply the selected match, which is accepted."""
        assert self.match
        if self.match.state == "next":
            self.forward()
            return
        self.run.apply(self.match.candidate)
        self._show_step(self.rewriter.steps[self.cursor - 1], "applied")
        self.when_known(self.cursor, lambda: None)

    def finish_rule(self) -> None:
        self.when_known(END, lambda: self.seek(max(self.rules_last_step, self.cursor)))

    @property
    def rules_last_step(self) -> int:
        group = self.run.events.rules.get(self.rule or "")
        return group.last_step if group else 0

    def finish_stage(self) -> None:
        def arrive() -> None:
            starts = self.rewriter.timeline.stage_starts.values()
            self.seek(min((step for step in starts if step > self.cursor), default=END))

        self.when_known(END, arrive)

    def _events_here(self) -> list[Event]:
        """The last step, the rejections after it, and the next step."""
        events, key = self.run.events.all, attrgetter("cursor")
        first = bisect_left(events, self.cursor, key=key)
        return events[first : bisect_right(events, self.cursor, key=key) + 1]

    @property
    def event(self) -> Event | None:
        """The event that the selected match is, if it is one."""
        match = self.match
        for event in self._events_here() if match else ():
            if match and event.candidate.is_like(match.candidate):
                state = "next" if event.cursor > self.cursor else "applied"
                if match.state == (state if event.step else "rejected"):
                    return event
        return None

    def find_event(
        self, direction: int, test: Callable[[Event], object], goes_round: bool = False
    ) -> Event | None:
        """The nearest event after or before what is shown that passes `test`."""
        events, shown = self.run.events.all, self.event
        if shown and shown.cursor == self.cursor:
            before, after = shown.position - 1, shown.position + 1
        else:
            after = bisect_left(events, self.cursor, key=attrgetter("cursor")) + bool(self.cursor)
            before = after - 1
        ahead = range(after, len(events)) if direction > 0 else range(before, -1, -1)
        rest = range(len(events))[::direction] if goes_round else ()
        return next((events[at] for at in chain(ahead, rest) if test(events[at])), None)

    def tell_on(self) -> bool:
        """Show the next rejection or step, whichever comes first. False at the end."""
        here, match = self._rejections_here(), self.match
        shown = [(each.node, each.rule) for each in here]
        current = match and (match.candidate.node, match.candidate.rule)
        if current in shown[:-1]:
            self._show_rejection(here[len(shown) - shown[::-1].index(current)])
        elif current in shown and self.next_step:
            self._show_step(self.next_step, "next")
        elif self.is_at_end:
            return False
        else:
            self.forward()
            for first in self._rejections_here()[:1] if self.goal is None else ():
                self._show_rejection(first)
        return True

    def _rejections_here(self) -> list[Rejection]:
        return [event.rejection for event in self._events_here() if event.rejection]

    def _show_what_comes(self) -> None:
        """Show the next step, or first a rejection in a small graph, where that is the point."""
        if (self.run.is_small or not self.run.known) and (here := self._rejections_here()):
            self._show_rejection(here[0])
        elif self.next_step:
            self._show_step(self.next_step, "next")
        elif self.last_step:
            self._show_step(self.last_step, "applied")
        else:
            self.match = self.group = None

    def _show_rejection(self, rejection: Rejection) -> None:
        self.select(self.graph[rejection.node], rejection.rule)

    def _show_step(self, step: Step, state: Literal["next", "applied"]) -> None:
        patch = step.patch
        self.match = SelectedMatch(
            step.candidate, state, step.candidate.checklist(), patch, patch.hazards
        )
        self.rule, self.group = step.rule, None
        self._position = step.before.position(step.candidate.match.node)
        self.selected = step.candidate.match.node
        self._keep_selection()

    def _keep_selection(self) -> None:
        """The graph has changed: select the same name, or else what stands nearest."""
        graph, slot = self.graph, self._position[0]
        onwards = (*range(slot, min(slot + 64, graph.slot_count)), graph.slot_count - 1)
        nearest = (node for index in onwards for node in graph.slot(index))
        self.selected = graph.get(self.selected.name) or next(nearest, None) or next(iter(graph))
        self._position = graph.position(self.selected)
        if self.match and self.match.state != "applied" and self.match.graph is not graph:
            self.match = None

    # Moving in the graph

    def matches(self, node: Node) -> list[Candidate]:
        return self._matches(node, self.cursor, self.rewriter.timeline)

    def _find_matches(self, node: Node, *_when: object) -> list[Candidate]:
        try:
            return list(self.rewriter.pipeline.candidates(self.graph, node))
        except RuleError as error:
            self.run.failure = self.run.failure or str(error)
            return []

    def is_next(self, candidate: Candidate) -> bool:
        step = self.next_step
        return step is not None and step.candidate.is_like(candidate)

    def best_match(self, nodes: list[Node], rule: str | None = None) -> Candidate | None:
        """The match to show at `nodes`: that of `rule`, else the next, else an accepted one."""
        return max(
            (candidate for node in nodes for candidate in self.matches(node)),
            key=lambda each: (each.rule == rule, self.is_next(each), each.accepted),
            default=None,
        )

    def select(self, node: Node, rule: str | None = None, also: list[Node] | None = None) -> None:
        """Select a node and preview its match. `also` are the other nodes of its row."""
        self.goal = None
        self.selected, self._position = node, self.graph.position(node)
        self.rule = rule or self.rule
        self.match = self.group = None
        if candidate := self.best_match([node, *(also or ())], self.rule):
            self.match = self._preview(candidate)

    def _preview(self, candidate: Candidate) -> SelectedMatch:
        step = self.next_step
        if step and step.candidate.is_like(candidate):
            return SelectedMatch(
                step.candidate, "next", candidate.checklist(), step.patch, step.patch.hazards
            )
        patch = candidate.patch() if candidate.accepted else None
        hazards = self.rewriter.pipeline.hazards(candidate, patch)
        return SelectedMatch(
            candidate, "ready" if patch else "rejected", candidate.checklist(), patch, hazards
        )

    def next_match(self, direction: int) -> bool:
        """Select the selected rule's next match, if it has one."""
        rules = set(self.rewriter.pipeline.rules)
        if self.counts is not None:
            rules = {rule for rule, _ in self.counts}
        return self._next_match(direction, rules & {self.rule or ""}, lambda candidate: True)

    def next_rejected(self, direction: int) -> bool:
        """Select the next match that is rejected in the graph as it stands, if there is one."""
        rules = {rule for rule, is_accepted in self.counts or () if not is_accepted}
        return self._next_match(direction, rules, lambda candidate: not candidate.accepted)

    def _next_match(
        self, direction: int, rules: set[str], test: Callable[[Candidate], bool]
    ) -> bool:
        ops = {op for rule in rules for op in self.rewriter.pipeline.rules[rule].at}

        def wanted(node: Node) -> list[Candidate]:
            matches = self.matches(node) if node.op in ops else ()
            return [each for each in matches if each.rule in rules and test(each)]

        found = ops and next_node(self.graph, self.selected, direction, wanted)
        if found:
            self.select(found, wanted(found)[0].rule)
        return bool(found)

    def select_rule(self, rule: str) -> None:
        self.rule = rule
        if any(each.rule == rule for each in self.matches(self.selected)):
            self.select(self.selected)
        else:
            self.next_match(1)

    # Carrying the place over to another run

    @property
    def bookmark(self) -> Bookmark:
        """The place to return to. An end at which a rule failed is not taken for the end."""
        follows = self.match and self.match.state in ("next", "applied")
        is_done = self.is_at_end and self.cursor and not self.run.failure
        choices = tuple(step for step in self.rewriter.steps[: self.cursor] if step.chosen)
        node = None if follows else self.selected.name
        if self.match and self.match.state == "applied" and not is_done:
            return Bookmark(self.cursor, None, self.rule, choices, is_applied=True)
        return Bookmark(END if is_done else self.cursor, node, self.rule, choices)

    def go_to(self, place: Bookmark) -> None:
        """Go to a bookmark, making its choices again where they still apply. It may take long."""
        for step in place.choices:
            self.when_known(step.number, lambda: None)
            self._work_through()
            self.rewriter.seek(min(step.number - 1, self.run.known))
            with suppress(ValueError):
                self.run.apply(step.candidate)
        # A user's rule may never end, which is better found out here than at a key press.
        if self.run.is_small or self.rewriter.own_rules:
            self.when_known(END, lambda: None)
            self._work_through()
        if place.is_applied:
            self.show_step(place.step)
        else:
            self.seek(place.step, place.node, place.rule)
        self._work_through(ahead=self.run.is_small)
