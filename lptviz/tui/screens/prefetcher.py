"""What the debugger works out while no key is pressed: the later steps, and the numeric checks."""

from __future__ import annotations

import asyncio
import time
from functools import partial

from lpt.engine import Timeline
from lpt.graph.collector import keep_all
from lptviz.tui.background import Task
from lptviz.tui.run import Run
from lptviz.tui.screens.view import View
from lptviz.tui.session import SelectedMatch
from lptviz.tui.state import State
from lptviz.tui.survey import Survey

SLICE = 0.005
QUIET = 0.08
"""Seconds after a key in which nothing is worked out ahead, so that its frame comes first."""
REDRAW = 0.3


class Prefetcher:
    def __init__(self, view: View, state: State) -> None:
        self._view, self._state = view, state
        self._is_working = False
        self._quiet_until = 0.0
        self._match: SelectedMatch | None = None
        self._timeline: Timeline | None = None
        self._surveyed: Run | None = None
        self._told: tuple[Run, str | None] | None = None

    def catch_up(self) -> None:
        """After each change, start what it calls for."""
        view = self._view
        session, run = self._state.session, self._state.session.run
        if not view.is_mounted:
            return
        self._quiet_until = time.monotonic() + QUIET
        if session.cursor - 1 in run.order.counts or session.cursor + 1 in run.order.counts:
            session.count(SLICE)  # One step on, this is nearly always enough.
        if session.has_work and not self._is_working:
            self._is_working = True
            view.in_background(self._work)
        if session.goal and not view.message.text:
            view.say(f"Working out the steps: {run.known:,} so far…  esc stops it")
        if session.match is not self._match:
            self._match, self._state.results = session.match, None
            view.in_background(self._examine, "match")
        if run.is_finished and run.setup.rules and run.rewriter.timeline is not self._timeline:
            self._timeline = run.rewriter.timeline
            view.in_background(self._check_own_steps, "own")
        if (
            run.is_finished
            and not run.failure
            and self._state.is_on_map
            and run is not self._surveyed
        ):
            self._surveyed = run
            view.in_background(self._survey, "survey")
        if run.failure and (run, run.failure) != self._told:
            self._told = run, run.failure
            view.say(f"{run.failure}. R reloads.", is_error=True)
            view.call_later(view.update)

    async def _work(self) -> None:
        """Short slices on the event loop: a busy thread would slow every key press fourfold."""
        view, redraw = self._view, time.monotonic() + REDRAW
        while (session := self._state.session).has_work:
            quiet = 0 if session.goal else self._quiet_until - time.monotonic()
            await asyncio.sleep(max(quiet, 0.001))
            if quiet > 0 or session is not self._state.session:
                continue
            is_due, was_counted = time.monotonic() > redraw, session.counts is not None
            if session.goal:
                view.say("")
            with view.reporting():
                is_due |= session.work(SLICE)
            keep_all()
            if is_due or not session.has_work or was_counted != (session.counts is not None):
                view.update()
                self._quiet_until, redraw = 0, time.monotonic() + REDRAW
        self._is_working = False

    async def _survey(self) -> None:
        """Give the map its verdicts. A user who has not moved yet is taken to the worst trouble."""
        session = self._state.session
        if session.run.survey.findings:
            return
        with self._view.reporting():
            session.run.survey = await Task(partial(Survey.of, session.run.finished())).result()
            if (
                not (session.cursor or session.goal)
                and session.match
                and session.match.state == "next"
            ):
                session.select(session.run.survey.first_node)
        self._view.update()

    async def _examine(self) -> None:
        if match := self._match:
            await asyncio.sleep(2 * QUIET)
            from lptviz.tui.checking import gather

            worker = self._state.workers["checks"]
            self._state.results = await gather(worker, match.candidate, match.patch)
            self._view.update()

    async def _check_own_steps(self) -> None:
        """A step of the user's own rule is checked even if it is never looked at."""
        from lptviz.tui.checking import prove

        view, run = self._view, self._state.session.run
        own = {rule.name for rule in run.setup.rules}
        for step in [step for step in run.rewriter.steps if step.rule in own]:
            proof = await prove(self._state.workers["checks"], run, step)
            if proof.outcome == "wrong" and run is self._state.session.run and not run.failure:
                where = f"Step {step.number}, {step.rule} at {step.node},"
                view.say(f"{where} changes the numbers. v lists the wrong steps.", is_error=True)
                view.update()
                return
