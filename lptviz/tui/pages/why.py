"""The chain from one node back to its cause, and what would remove that."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from lpt.analysis.causes import Link
from lpt.analysis.why import KINDS, Explanation, Look, Outlook, under_ideal
from lpt.graph.text import counted
from lptviz.draw.words import listing
from lptviz.tui.background import Task
from lptviz.tui.evidence import gather
from lptviz.tui.pages.offers import offer_entries, try_fixes
from lptviz.tui.pages.page import MAX_LISTED, Page
from lptviz.tui.panes.lines import plain
from lptviz.tui.panes.listing import Entry

if TYPE_CHECKING:
    from lptviz.tui.screens.debugger import Debugger


class Why(Page):
    is_kept = True

    def __init__(self, ui: Debugger, explanation: Explanation) -> None:
        super().__init__(ui, f"Why {explanation.node}")
        self.node = explanation.node
        self._explanation = explanation
        self._forced: str | None = None
        self._under_ideal: Outlook | None = None
        cause = explanation.cause
        self._cause = cause if cause and cause.kind != "unknown" else None
        self.to_fix = self._cause.layers[:1] if self._cause else []

    async def fill(self) -> None:
        await asyncio.gather(self._force(), self._ask_ideal(), try_fixes(self))

    async def _force(self) -> None:
        rejected = self._explanation.rejected
        if rejected and self._explanation.kind in ("math", "target") and self._forced is None:
            evidence = await gather(self.ui.lptviz.process("checks"), rejected, None)
            self._forced = evidence.forced and evidence.forced.text
            self.ui.update()

    async def _ask_ideal(self) -> None:
        if self._explanation.kind and self._under_ideal is None:
            with self.ui.reporting():
                work = partial(under_ideal, self.session.run.finished(), self._explanation)
                self._under_ideal = await Task(work).result()
            self.ui.update()

    def entries(self) -> list[Entry]:
        explanation = self._explanation
        entries = [Entry(self._headline()), Entry()]
        held = explanation.held_back
        has_chain = explanation.trace or held
        if explanation.trace or not held:
            entries += self._chain(explanation.chain) if has_chain else self._looks()
            entries += self._judgement() + [Entry()] * bool(held)
        if held:
            names = listing([trace.layer.name for trace in held])
            entries += self.section(f"It has a part in keeping {names} from int8")[1:]
            entries += self._chain(held[0].chain) + self._judgement() * (not explanation.trace)
        if explanation.hazards:
            entries += self.section("Hazards") + list(map(self.hazard, explanation.hazards))
        if cause := self._cause:
            layers = f" on the {counted(len(cause.layers), 'layer')} with this cause"
            entries += self.section(f"Fixes, each tried{layers * (len(cause.layers) > 1)}")
            entries += offer_entries(self, cause.layers[0])
        if has_chain and explanation.looks:
            entries += self.section(f"The rules that looked at {explanation.node}") + self._looks()
        return entries

    def _headline(self) -> Text:
        node, op, layer, *_ = self._explanation
        line = Text.assemble(plain(node, "bold"), plain(f" ({op})", self.palette.muted))
        if layer:
            colour = self.palette.integer if layer.verdict == "int8" else self.palette.changed
            line.append(" ends as ").append(layer.verdict, f"bold {colour}")
        return line

    def _chain(self, chain: list[Link]) -> list[Entry]:
        """Of a very long one, the root is the part that must stay."""
        entries = []
        for index, link in enumerate(chain):
            if MAX_LISTED // 2 <= index < len(chain) - MAX_LISTED // 2:
                entries += self.rest(len(chain)) * (index == MAX_LISTED // 2)
                continue
            text = plain(link.text)
            text.stylize("bold", 0, len(link.node) if link.text.startswith(link.node) else 0)
            text.append(f"  step\N{NO-BREAK SPACE}{link.step}", self.palette.muted)
            arrow = Text("← " if index else "  ", self.palette.focus)
            entries.append(Entry(text, arrow, self.jump(link.step, link.at, link.rule)))
        return entries

    def _judgement(self) -> list[Entry]:
        palette, kind = self.palette, self._explanation.kind
        if not kind:
            return []
        entries = [Entry(), Entry(Text(KINDS[kind]))]
        if self._forced:
            entries.append(Entry(plain(self._forced), Text("↯ ", palette.changed)))
        if self._under_ideal:
            entries.append(self.aside(self._under_ideal.text))
        return entries

    def _looks(self) -> list[Entry]:
        looks = list(map(self._look, self._explanation.looks[:MAX_LISTED]))
        return looks or [self.aside(f"No rule looks at {self._explanation.op}.")]

    def _look(self, look: Look) -> Entry:
        palette = self.palette
        marks = {"applied": ("✓ ", palette.added), "rejected": ("✗ ", palette.removed)}
        text = Text.assemble(
            plain(look.rule, "bold"), f" {look.outcome}: ", plain(look.text, palette.muted)
        )
        mark = Text(*marks.get(look.outcome, ("· ", palette.muted)))
        return Entry(text, mark, self.jump(look.step, look.at, look.rule))
