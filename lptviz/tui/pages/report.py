"""The page of the report, with the fixes of its costliest causes tried."""

from __future__ import annotations

from lpt.analysis.causes import Diagnosis
from lptviz.findings.report import report
from lptviz.tui.pages.findings import laid_out, offer_so_far, try_fixes
from lptviz.tui.pages.page import Page
from lptviz.tui.panes.listing import Entry
from lptviz.tui.state import State

_MAX_TRIED = 8


class Report(Page):
    is_kept = True

    def __init__(self, state: State, diagnosis: Diagnosis) -> None:
        when = (
            "in the runtime's order" if state.session.run.is_own_order else "at the end of the run"
        )
        super().__init__(state, f"Report, {when}")
        self._diagnosis = diagnosis
        causes = [] if diagnosis.remark else diagnosis.causes[:_MAX_TRIED]
        self.to_fix = [cause.layers[0] for cause in causes if cause.kind != "unknown"]

    async def fill(self) -> None:
        await try_fixes(self)

    def entries(self) -> list[Entry]:
        offers = {layer: offer_so_far(self, layer) for layer in self.to_fix}
        return laid_out(self, report(self._diagnosis, offers, in_full=True))
