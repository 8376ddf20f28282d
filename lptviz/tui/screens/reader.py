"""The pages that are open, one over another, and those that a link last led out of."""

from __future__ import annotations

from functools import partial

from lpt.engine import Timeline
from lptviz.tui.pages.page import Page
from lptviz.tui.panes.listing import Listing
from lptviz.tui.screens.view import View
from lptviz.tui.state import State


class Reader:
    def __init__(self, view: View, state: State) -> None:
        self._view, self._state = view, state
        self._pages: list[Page] = []
        self._left: tuple[Timeline, list[Page]] | None = None
        self.listing = Listing(
            state,
            lambda: self.page.entries() if self.page else [],
            lambda by: bool(self.page and self.page.scroll(by)),
        )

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
        """Whether there are pages to return to, made from this order of steps."""
        return self._left is not None and self._left[0] is self._state.session.rewriter.timeline

    def go_back(self) -> None:
        if self._left and self.can_return:
            self._show(self._left[1])

    def _show(self, pages: list[Page]) -> None:
        view, listing = self._view, self.listing
        if self.page:
            self.page.place = listing.chosen, listing.first_line
        self._pages = pages
        view.workers.cancel_group(view, "page")
        if page := self.page:
            listing.chosen, listing.first_line = page.place
            listing.heading = page.heading
            view.in_background(partial(self._fill, page), "page")
            if page.is_kept:
                self._left = self._state.session.rewriter.timeline, [p for p in pages if p.is_kept]

    async def _fill(self, page: Page) -> None:
        with self._view.reporting():
            await page.fill()
        self._view.update()

    def lay_out(self, width: int, height: int) -> None:
        self.listing.display = self.page is not None
        if self.page:
            self.page.width, self.page.height = max(width - 4, 3), max(height - 2, 1)
            wanted = self.page.lines_wanted(width) if self.page.is_short else height
            self.listing.place(width, min(wanted, height))
