"""Tried fixes, as the report and an explanation list them."""

from __future__ import annotations

import time
from functools import partial

from rich.text import Text

from lpt.analysis.fixes import Offer
from lptviz.tui.background import explained, in_worker
from lptviz.tui.commands.changes import apply_fixes
from lptviz.tui.pages.page import Page
from lptviz.tui.panes.lines import plain
from lptviz.tui.panes.listing import Entry


async def try_fixes(page: Page) -> None:
    run, worker = page.session.run, page.ui.lptviz.process("fixes")
    job, began = run.setup.job(run.rewriter.target.name), time.monotonic()

    def tick() -> None:
        page.seconds_tried = int(time.monotonic() - began)
        page.ui.update()

    clock = page.ui.set_interval(1, tick)
    try:
        for layer in page.untried:
            try:
                run.offers[layer] = await in_worker(worker, job.offer, layer, is_long=True)
            except Exception as error:
                run.offers[layer] = Offer([], f"The fixes could not be tried: {explained(error)}")
            page.ui.update()
    finally:
        clock.stop()


def offer_entries(page: Page, node: str, indent: str = "", most: int | None = None) -> list[Entry]:
    palette, offer = page.palette, page.session.run.offers.get(node)
    if offer is None:
        so_far = f" {page.seconds_tried} s" * bool(page.seconds_tried)
        return [page.aside(f"Trying the fixes on a copy of the graph…{so_far}", indent)]
    entries = []
    for trial in offer.trials[:most]:
        mark, colour = ("·", palette.muted) if trial.objection else ("✓", palette.added)
        apply = partial(apply_fixes, page.ui, [trial])
        bullet = Text(f"{indent}{mark} ", colour)
        entries.append(Entry(plain(trial.text), bullet, apply, "apply this fix"))
        entries.append(Entry(plain(trial.result, colour), f"{indent}  "))
    return entries + [page.aside(offer.note, indent)] * bool(offer.note)
