"""The numeric check of every step, filled in as the worker process gets on."""

from __future__ import annotations

import time
from functools import partial
from itertools import takewhile

from rich.text import Text

from lpt.analysis.proof import Verification
from lpt.graph.text import counted
from lptviz.draw.words import hazard_effect
from lptviz.tui.checking import prove
from lptviz.tui.messages import Redraw
from lptviz.tui.pages.page import Page
from lptviz.tui.panes.lines import bar, plain
from lptviz.tui.panes.listing import Entry
from lptviz.tui.panes.match_lines import proof_mark
from lptviz.tui.panes.rows import MAX_LISTED
from lptviz.tui.state import State

_SECTIONS = {"wrong": "Wrong", "unchecked": "Not checked", "rounds": "Rounded as stated"}
_REDRAW = 0.2


class VerificationPage(Page):
    is_kept = True

    def __init__(self, state: State) -> None:
        super().__init__(
            state, "Verify, in your own order" if state.session.run.is_own_order else "Verify"
        )
        self._steps = state.session.rewriter.steps

    async def fill(self) -> None:
        redraw = time.monotonic() + _REDRAW
        for step in self._steps:
            await prove(self.state.workers["checks"], self.session.run, step)
            if time.monotonic() > redraw:
                self.state.post(Redraw())
                redraw = time.monotonic() + _REDRAW
        self.state.post(Redraw())

    def entries(self) -> list[Entry]:
        palette, proofs = self.palette, self.session.run.proofs
        done = list(takewhile(lambda step: step.candidate in proofs, self._steps))
        result = Verification(done, [proofs[step.candidate] for step in done])
        entries = [Entry(self._headline(result))]
        entries += self._hazards()
        for outcome, title in _SECTIONS.items():
            steps = [step for step in done if result.proof_of(step).outcome == outcome]
            entries += self.section(title) if steps else []
            for step in steps[:MAX_LISTED]:
                proof = result.proof_of(step)
                mark, colour = proof_mark(proof, palette)
                where = plain(f"step {step.number}, {step.rule} at {step.node}: ")
                text = Text.assemble(where, plain(proof.text, palette.muted))
                go = self.in_rows(partial(self.session.show_step, step.number))
                entries.append(Entry(text, Text(f"{mark} ", colour), go))
            entries += self.rest(len(steps))
        return entries

    def _hazards(self) -> list[Entry]:
        hazards, bad = self.session.run.hazards, f"bold {self.palette.removed}"
        entries = self.section("Hazards") if hazards else []
        for hazard, event in hazards[:MAX_LISTED]:
            when = f"step {event.cursor}, " if event and event.step else ""
            text = Text.assemble(
                plain(f"{when}{hazard.code} at {hazard.node}: "),
                (hazard_effect(hazard), bad),
                plain(f". {hazard.message}", self.palette.muted),
            )
            go = self.in_rows(partial(self.session.show_hazard, hazard, event))
            entries.append(Entry(text, Text("! ", bad), go))
        return entries + self.rest(len(hazards))

    def _headline(self, result: Verification) -> Text:
        palette, done, total = self.palette, len(result.steps), len(self._steps)
        if done < total:
            doing = f"  Checking step {done + 1:,} of {total:,}"
            return Text.assemble(bar(done / total, palette), doing)
        if failure := self.session.run.failure:
            return plain(f"✗ {result.tally}. There it stops: {failure}", f"bold {palette.removed}")
        if result.passed and (hazards := self.session.run.hazards):
            words = f"! {counted(len(hazards), 'hazard')}: the runtime departs from these steps."
            return Text.assemble(
                (words, f"bold {palette.removed}"), f" They are right: {result.tally}"
            )
        mark, colour = ("✓", palette.added) if result.passed else ("✗", palette.removed)
        return Text(f"{mark} {result.tally}", f"bold {colour}")
