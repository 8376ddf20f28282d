"""The page that explains one node. Its slow parts are filled in as they are worked out."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from lpt.analysis.why import Explanation, Outlook, under_ideal
from lptviz.findings.why import explained
from lptviz.tui.background import Task
from lptviz.tui.checking import gather
from lptviz.tui.messages import Redraw
from lptviz.tui.pages.findings import laid_out, offer_so_far, try_fixes
from lptviz.tui.pages.page import Page
from lptviz.tui.panes.listing import Entry
from lptviz.tui.state import State

if TYPE_CHECKING:
    from lpt.analysis.proof import Forced


class Why(Page):
    is_kept = True

    def __init__(self, state: State, explanation: Explanation) -> None:
        super().__init__(state, f"Why {explanation.node}")
        self.node = explanation.node
        self._explanation = explanation
        self._forced: Forced | None = None
        self._under_ideal: Outlook | None = None
        self.to_fix = [*explanation.to_fix[:1]]

    async def fill(self) -> None:
        await asyncio.gather(self._force(), self._ask_ideal(), try_fixes(self))

    async def _force(self) -> None:
        if (rejected := self._explanation.to_force) and self._forced is None:
            self._forced = (await gather(self.state.workers["checks"], rejected, None)).forced
            self.state.post(Redraw())

    async def _ask_ideal(self) -> None:
        if self._explanation.kind and self._under_ideal is None:
            work = partial(under_ideal, self.session.run.finished(), self._explanation)
            self._under_ideal = await Task(work).result()
            self.state.post(Redraw())

    def entries(self) -> list[Entry]:
        offer = partial(offer_so_far, self)
        return laid_out(
            self,
            explained(self._explanation, lambda _: self._forced, lambda: self._under_ideal, offer),
        )
