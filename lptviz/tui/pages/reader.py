"""The pages that are open, one over another, and those that a link last led out of."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lpt.engine import Timeline
from lptviz.tui.pages.page import Page
from lptviz.tui.panes.listing import Listing

if TYPE_CHECKING:
    from lptviz.tui.screens.debugger import Debugger


class Reader:
    def __init__(self, ui: Debugger) -> None:
        self._ui = ui
        self._pages: list[Page] = []
        self._left: tuple[Timeline, list[Page]] | None = None
        self.listing = Listing(ui, lambda: self.page.entries() if self.page else [])

    @property
    def page(self) -> Page | None:
        return self._pages[-1] if self._pages else None

    def open(self, page: Page) -> None:
        self._show([*self._pages, page])

    def close(self) -> None:
        self._show(self._pages[:-1])

    def close_all(self) -> None:
        self._show([])

    @property
    def can_return(self) -> bool:
        """Their links hold only for the steps that they were made from."""
        return self._left is not None and self._left[0] is self._ui.session.rewriter.timeline

    def go_back(self) -> None:
        if self._left and self.can_return:
            self._show(self._left[1])

    def _show(self, pages: list[Page]) -> None:
        ui, listing = self._ui, self.listing
        if self.page:
            self.page.place = listing.chosen, listing.first_line
        self._pages = pages
        ui.workers.cancel_group(ui, "page")
        if page := self.page:
            listing.chosen, listing.first_line = page.place
            listing.heading = page.heading
            ui.in_background(page.fill, "page")
            if page.is_kept:
                self._left = ui.session.rewriter.timeline, [p for p in pages if p.is_kept]

    def lay_out(self, width: int, height: int) -> None:
        self.listing.display = self.page is not None
        if self.page:
            wanted = self.page.lines_wanted(width) if self.page.is_short else height
            self.listing.place(width, min(wanted, height))
