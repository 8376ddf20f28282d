"""What the debugger works out while no key is pressed: the later steps, and the numeric checks."""

from __future__ import annotations

import asyncio
import gc
import time
from typing import TYPE_CHECKING

from lpt.engine import Timeline
from lptviz.tui.run import Run
from lptviz.tui.session import Subject

if TYPE_CHECKING:
    from lptviz.tui.screens.debugger import Debugger

SLICE = 0.005
QUIET = 0.08
"""Seconds after a key in which nothing is worked out ahead, so that its frame comes first."""
REDRAW = 0.3


class Ahead:
    def __init__(self, ui: Debugger) -> None:
        self._ui = ui
        self._is_working = False
        self._quiet_until = 0.0
        self._subject: Subject | None = None
        self._timeline: Timeline | None = None
        self._told: tuple[Run, str | None] | None = None

    def catch_up(self) -> None:
        """After each change, start what it calls for."""
        ui = self._ui
        session, run = ui.session, ui.session.run
        if not ui.is_mounted:
            return
        self._quiet_until = time.monotonic() + QUIET
        if session.cursor - 1 in run.counts or session.cursor + 1 in run.counts:
            session.count(SLICE)  # One step on, this is nearly always enough.
        if session.has_work and not self._is_working:
            self._is_working = True
            ui.in_background(self._work)
        if session.goal and not ui.message.text:
            ui.say(f"Working out the steps: {run.known:,} so far…  esc stops it")
        if session.subject is not self._subject:
            self._subject, ui.state.evidence = session.subject, None
            ui.in_background(self._examine, "subject")
        if run.is_finished and run.setup.rules and run.rewriter.timeline is not self._timeline:
            self._timeline = run.rewriter.timeline
            ui.in_background(self._check_own_steps, "own")
        if run.failure and (run, run.failure) != self._told:
            self._told = run, run.failure
            ui.say(f"{run.failure}. R reloads.", is_error=True)
            ui.call_later(ui.update)

    async def _work(self) -> None:
        """Short slices on the event loop: a busy thread would slow every key press fourfold."""
        ui, redraw = self._ui, time.monotonic() + REDRAW
        while (session := ui.session).has_work:
            quiet = 0 if session.goal else self._quiet_until - time.monotonic()
            await asyncio.sleep(max(quiet, 0.001))
            if quiet > 0 or session is not ui.session:
                continue
            is_due, was_counted = time.monotonic() > redraw, session.counts is not None
            if session.goal:
                ui.say("")
            with ui.reporting():
                is_due |= session.work(SLICE)
            gc.freeze()
            if is_due or not session.has_work or was_counted != (session.counts is not None):
                ui.update()
                self._quiet_until, redraw = 0, time.monotonic() + REDRAW
        self._is_working = False

    async def _examine(self) -> None:
        if subject := self._subject:
            await asyncio.sleep(2 * QUIET)
            from lptviz.tui.evidence import gather

            worker = self._ui.lptviz.process("checks")
            self._ui.state.evidence = await gather(worker, subject.candidate, subject.patch)
            self._ui.update()

    async def _check_own_steps(self) -> None:
        """A step of the user's own rule is checked even if it is never looked at."""
        from lptviz.tui.evidence import prove

        ui, run = self._ui, self._ui.session.run
        own = {rule.name for rule in run.setup.rules}
        for step in [step for step in run.rewriter.steps if step.rule in own]:
            proof = await prove(ui.lptviz.process("checks"), run, step)
            if proof.outcome == "wrong" and run is ui.session.run and not run.failure:
                where = f"Step {step.number}, {step.rule} at {step.node},"
                ui.say(f"{where} changes the numbers. v lists the wrong steps.", is_error=True)
                ui.update()
                return
