"""The numeric check of every step, filled in as the worker process gets on."""

from __future__ import annotations

import asyncio
import time

from rich.text import Text

from lpt.analysis.proof import Proof, Region, Verification, WorkerError, check
from lptviz.tui.panes.listing import Entry
from lptviz.tui.panes.match import proof_mark
from lptviz.tui.panes.pane import bar, plain
from lptviz.tui.screens.page import Page
from lptviz.tui.state import State

_SECTIONS = {"wrong": "Wrong", "unchecked": "Not checked", "rounds": "Rounded as stated"}
_MOST_LISTED = 200
_REDRAW = 0.2


class VerificationPage(Page):
    def __init__(self, state: State, proofs: list[Proof]) -> None:
        """`proofs` has those of the first steps, and gets the rest."""
        super().__init__(state, "Verify")
        self._steps = state.session.rewriter.steps
        self._proofs = proofs

    def on_mount(self) -> None:
        self.run_worker(self._check())

    async def _check(self) -> None:
        redraw = 0.0
        for step in self._steps[len(self._proofs) :]:
            job = self.lptviz.checker.submit(check, Region.of(step.before, step.patch))
            try:
                self._proofs.append(await asyncio.wrap_future(job))
            except WorkerError as error:
                self._proofs.append(Proof.unchecked(error))
            if time.monotonic() > redraw:
                self.update()
                redraw = time.monotonic() + _REDRAW
        self.update()

    def entries(self) -> list[Entry]:
        palette, done, total = self.palette, len(self._proofs), len(self._steps)
        result = Verification(self._steps[:done], self._proofs)
        if done < total:
            head = Text.assemble(
                f"Checking step {done + 1:,} of {total:,}  ", bar(done, total, palette)
            )
        elif failure := self.state.session.run.failure:
            head = plain(
                f"{result.tally}. The run stops there: {failure}", f"bold {palette.removed}"
            )
        else:
            mark, colour = ("✓", palette.added) if result.passed else ("✗", palette.removed)
            head = Text(f"{mark} {result.tally}", f"bold {colour}")
        entries = [Entry(), Entry(head)]
        for outcome, title in _SECTIONS.items():
            steps = [step for step in result.steps if result.proof_of(step).outcome == outcome]
            entries += self.section(title) if steps else []
            for step in steps[:_MOST_LISTED]:
                proof = result.proof_of(step)
                mark, colour = proof_mark(proof, palette)
                where = plain(f"step {step.number}, {step.rule} at {step.node}: ")
                text = Text.assemble(where, plain(proof.text, palette.muted))
                go = self.jump(step.number - 1, step.node, step.rule)
                entries.append(Entry(text, Text(f"{mark} ", colour), go))
            entries += self.rest(len(steps) - _MOST_LISTED)
        return entries
