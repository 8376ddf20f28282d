"""What the user's rules have printed."""

from __future__ import annotations

from itertools import groupby
from operator import itemgetter

from lptviz.tui.pages.page import Page
from lptviz.tui.panes.lines import plain
from lptviz.tui.panes.listing import Entry

_AT_A_BREAKPOINT = (
    "Here breakpoint() only prints. It stops in pdb under: lptviz report --rules FILE"
)


class PrintoutPage(Page):
    def entries(self) -> list[Entry]:
        printed, entries = list(self.state.setup.printed), []
        for doing, lines in groupby(printed, itemgetter(0)):
            entries += self.section(doing)
            entries += (Entry(plain(line.expandtabs(4)), "  ") for _, line in lines)
        if any(line.startswith("breakpoint()") for _, line in printed):
            entries += Entry(), Entry(plain(_AT_A_BREAKPOINT, self.palette.muted))
        return entries
