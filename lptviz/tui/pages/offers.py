"""Tried fixes, as the report and an explanation list them."""

from __future__ import annotations

from functools import partial

from rich.text import Text

from lpt.analysis.fixes import Offer, Trial
from lptviz.tui.background import REPORTED, in_worker
from lptviz.tui.commands.changes import apply_fixes
from lptviz.tui.pages.page import Page
from lptviz.tui.panes.lines import plain
from lptviz.tui.panes.listing import Entry


async def try_fixes(page: Page, node: str) -> None:
    run = page.session.run
    if node not in run.offers:
        job, worker = run.setup.job(run.rewriter.target.name), page.ui.lptviz.process("fixes")
        try:
            run.offers[node] = await in_worker(worker, job.offer, node, is_long=True)
        except REPORTED as error:
            run.offers[node] = Offer([], f"The fixes could not be tried: {error}")
        page.ui.update()


def best_of(page: Page, node: str) -> Trial | None:
    offer = page.session.run.offers.get(node)
    return offer.best if offer else None


def offer_entries(page: Page, node: str, indent: str = "", most: int | None = None) -> list[Entry]:
    palette, offer = page.palette, page.session.run.offers.get(node)
    if offer is None:
        return [page.aside("Trying the fixes on a copy of the graph…", indent)]
    entries = []
    for trial in offer.trials[:most]:
        mark, colour = ("·", palette.muted) if trial.objection else ("✓", palette.added)
        apply = partial(apply_fixes, page.ui, [trial])
        bullet = Text(f"{indent}{mark} ", colour)
        entries.append(Entry(plain(trial.text), bullet, apply, "apply this fix"))
        entries.append(Entry(plain(trial.result, colour), f"{indent}  "))
    return entries + [page.aside(offer.note, indent)] * bool(offer.note)
