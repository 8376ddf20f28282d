"""The chain from one node back to its cause, and what would remove that."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from lpt.analysis.why import KINDS, Explanation, Look, under_ideal
from lptviz.tui.background import in_thread
from lptviz.tui.evidence import gather
from lptviz.tui.panes.listing import Entry
from lptviz.tui.panes.pane import plain
from lptviz.tui.screens.page import Page

if TYPE_CHECKING:
    from lptviz.tui.screens.debugger import Debugger

_UNDER_IDEAL = {
    True: "A runtime without limits (the target ideal) would succeed.",
    False: "A runtime without limits (the target ideal) would fail too.",
}


class Why(Page):
    def __init__(self, ui: Debugger, explanation: Explanation) -> None:
        super().__init__(ui.state, f"Why {explanation.node}")
        self._ui = ui
        self._explanation = explanation
        self._forced: str | None = None
        self._under_ideal: bool | None = None

    def on_mount(self) -> None:
        self.run_worker(self._dig())

    async def _dig(self) -> None:
        explanation = self._explanation
        if explanation.rejected:
            evidence = await gather(self.lptviz.checker, explanation.rejected, None)
            self._forced = evidence.forced and evidence.forced.text
            self.update()
        with self.reporting():
            rewriter = self.state.session.run.finished()
            self._under_ideal = await in_thread(partial(under_ideal, rewriter, explanation))
        self.update()

    def entries(self) -> list[Entry]:
        explanation, palette = self._explanation, self.palette
        entries = [Entry(self._headline()), *[Entry()] * bool(explanation.chain)]
        for index, link in enumerate(explanation.chain):
            text = plain(link.text)
            text.stylize("bold", 0, len(link.node) if link.text.startswith(link.node) else 0)
            text.append(f"  step {link.step}", palette.muted)
            arrow = Text("← " if index else "  ", palette.focus)
            entries.append(Entry(text, arrow, self.jump(link.step, link.at, link.rule)))
        entries += self._judgement()
        if explanation.looks:
            entries += self.section(f"The rules that looked at {explanation.node}")
            entries += map(self._look, explanation.looks)
        elif not explanation.chain:
            entries += [Entry(), Entry(plain(f"No rule looks at {explanation.op}.", palette.muted))]
        return entries

    def _headline(self) -> Text:
        node, op, layer, *_ = self._explanation
        line = Text.assemble(plain(node, "bold"), plain(f" ({op})", self.palette.muted))
        if layer:
            colour = self.palette.integer if layer.verdict == "int8" else self.palette.changed
            line.append(" ends as ").append(layer.verdict, f"bold {colour}")
        return line

    def _judgement(self) -> list[Entry]:
        trace, rejected = self._explanation.trace, self._explanation.rejected
        kind = (
            trace.root.kind
            if trace
            else rejected and rejected.failure and rejected.failure.condition.kind
        )
        if not kind:
            return []
        ideal = "" if self._under_ideal is None else f" {_UNDER_IDEAL[self._under_ideal]}"
        entries = [Entry(), Entry(Text(KINDS[kind] + ideal))]
        if self._forced:
            entries.append(
                Entry(
                    plain(self._forced, self.palette.changed), Text("Forced: ", self.palette.muted)
                )
            )
        return entries

    def _look(self, look: Look) -> Entry:
        palette = self.palette
        marks = {"applied": ("✓ ", palette.added), "rejected": ("✗ ", palette.removed)}
        text = Text.assemble(
            plain(look.rule, "bold"), f" {look.outcome}: ", plain(look.text, palette.muted)
        )
        mark = Text(*marks.get(look.outcome, ("· ", palette.muted)))
        return Entry(text, mark, self.jump(look.step, look.at, look.rule))
