"""The page of the report, with the fixes of its hazards and its costliest causes tried."""

from __future__ import annotations

from lpt.analysis.causes import Diagnosis
from lptviz.findings import Section
from lptviz.findings.report import by_code, report, to_try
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
        self.to_fix = [*map(to_try, by_code(diagnosis.hazards).values())]
        self.to_fix += (cause.layers[0] for cause in causes if cause.kind != "unknown")
        self._notes: list[tuple[str, int]] | None = None
        self._sections: list[Section] = []

    async def fill(self) -> None:
        await try_fixes(self)

    def entries(self) -> list[Entry]:
        offers = {each: offer_so_far(self, each) for each in self.to_fix}
        notes = [(offer.note, len(offer.trials)) for offer in offers.values()]
        if notes != self._notes:  # A key press must not cost a pass over the run.
            self._notes, self._sections = notes, report(self._diagnosis, offers, in_full=True)
        return laid_out(self, self._sections)
