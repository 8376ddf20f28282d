"""What the pages of findings share: their links, and trying the fixes that they list."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterable
from functools import partial

from lpt.analysis.fixes import Offer
from lpt.graph import Hazard
from lptviz.findings import Row, Section
from lptviz.tui.background import explained, in_worker
from lptviz.tui.messages import ApplyFix, AskWhy, Redraw
from lptviz.tui.pages.page import Page
from lptviz.tui.panes.listing import Entry
from lptviz.tui.panes.rows import entries_of
from lptviz.tui.state import State


async def try_fixes(page: Page) -> None:
    run, worker = page.session.run, page.state.workers["fixes"]
    job, began = run.setup.job(run.rewriter.target.name), time.monotonic()

    async def tick() -> None:
        while True:
            await asyncio.sleep(1)
            page.seconds_tried = int(time.monotonic() - began)
            page.state.post(Redraw())

    clock = asyncio.create_task(tick())
    try:
        for each in page.untried:
            try:
                run.offers[each] = await in_worker(worker, job.offer, each, is_long=True)
            except Exception as error:
                run.offers[each] = Offer([], f"The fixes could not be tried: {explained(error)}")
            page.state.post(Redraw())
    finally:
        clock.cancel()


def offer_so_far(page: Page, subject: str | Hazard) -> Offer:
    """The fixes for a layer or a hazard, or else a note of how long they have been tried."""
    so_far = f" {page.seconds_tried} s" if page.seconds_tried else ""
    waiting = Offer([], f"Trying the fixes on a copy of the graph…{so_far}")
    offer = page.session.run.offers.get(subject, waiting)
    if offer.wants_inputs:
        hint = "Real inputs may help: open the model with --input FILE.npz."
        return offer._replace(note=f"{offer.note or ''} {hint}".lstrip())
    return offer


def laid_out(page: Page, sections: Iterable[Section]) -> list[Entry]:
    """Following a row applies its fix, or else asks why, or else goes to its place."""

    def follower(row: Row) -> tuple[Callable[[], object], str] | None:
        if row.fix:
            return partial(page.state.post, ApplyFix(row.fix)), "apply this fix"
        if row.about:
            return partial(page.state.post, AskWhy(row.about)), "why"
        return (page.jump(*row.place), "go there") if row.place else None

    return entries_of(sections, page.palette, follower)


class Findings(Page):
    """Sections that need no further work, such as a diff."""

    is_kept = True

    def __init__(self, state: State, heading: str, sections: list[Section]) -> None:
        super().__init__(state, heading)
        self._sections = sections

    def entries(self) -> list[Entry]:
        return laid_out(self, self._sections)
