"""The report: coverage, then the causes by what they cost, then the hazards and the layers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from lpt.analysis.causes import Cause, Diagnosis
from lpt.analysis.verdicts import Layer
from lptviz.draw.words import cost_of, listing, other_verdicts, share
from lptviz.tui.commands.views import why
from lptviz.tui.pages.offers import offer_entries, try_fixes
from lptviz.tui.pages.page import MAX_LISTED, Page
from lptviz.tui.panes.lines import bar, plain
from lptviz.tui.panes.listing import Entry

if TYPE_CHECKING:
    from lptviz.tui.screens.debugger import Debugger

_MAX_TRIED = 8
_FIXES_SHOWN = 2


class Report(Page):
    is_kept = True

    def __init__(self, ui: Debugger, diagnosis: Diagnosis) -> None:
        super().__init__(ui, "Report, at the end of the run")
        self._diagnosis = diagnosis
        causes = [] if diagnosis.remark else diagnosis.causes[:_MAX_TRIED]
        self.to_fix = [cause.layers[0] for cause in causes if cause.kind != "unknown"]

    async def fill(self) -> None:
        await try_fixes(self)

    def entries(self) -> list[Entry]:
        diagnosis = self._diagnosis
        entries = self._coverage()
        if diagnosis.remark:
            entries += [Entry(), Entry(plain(diagnosis.remark))]
        elif diagnosis.causes:
            entries += self.section("Causes, the costliest first")
            for number, cause in enumerate(diagnosis.causes[:MAX_LISTED], 1):
                entries += [Entry()] * (number > 1) + self._cause(number, cause)
        if not diagnosis.layers:
            entries += self._rejections()
        if diagnosis.hazards:
            entries += self.section("Hazards: where the runtime computes something else")
            entries += map(self.hazard, diagnosis.hazards[:MAX_LISTED])
            entries += self.rest(len(diagnosis.hazards))
        if diagnosis.layers:
            layers = sorted(diagnosis.layers, key=lambda each: (each.verdict == "int8", -each.macs))
            entries += self.section("Layers") + [self._layer(each) for each in layers[:MAX_LISTED]]
            entries += self.rest(len(layers))
        return entries

    def _coverage(self) -> list[Entry]:
        palette, (int8, layers, int8_macs, macs) = self.palette, self._diagnosis.coverage
        if not layers:
            return [Entry(Text("The graph has no convolution or MatMul to run in int8."))]
        rest = "".join(f", {each}" for each in other_verdicts(self._diagnosis.layers))
        by_layers = Text.assemble(
            (f"{int8} of {layers} layers in int8", "bold"), (rest, palette.muted)
        )
        by_macs = Text(f"{share(int8_macs, macs)} of {macs:,} MACs", "bold")
        return [
            Entry(by_layers, bar(int8, layers, palette) + "  "),
            Entry(by_macs, bar(int8_macs, macs, palette) + "  "),
        ]

    def _why(self, name: str) -> Callable[[], None]:
        return partial(why, self.ui, name)

    def _cause(self, number: int, cause: Cause) -> list[Entry]:
        palette = self.palette
        cost = cost_of(cause, self._diagnosis.coverage.macs)
        title = Text.assemble(plain(cause.title, f"bold {palette.removed}"), (f": {cost}", "bold"))
        entries = [
            Entry(title, f"{number}. ", self._why(cause.layers[0]), "why"),
            Entry(plain(cause.message), "   "),
            Entry(plain(listing(cause.layers)), Text("   layers  ", palette.muted)),
        ]
        if cause.layers[0] in self.to_fix:
            entries += offer_entries(self, cause.layers[0], "   ", _FIXES_SHOWN)
        elif cause.fixes:
            entries.append(
                Entry(plain("; or ".join(cause.fixes)), Text("   try     ", palette.muted))
            )
        return entries

    def _rejections(self) -> list[Entry]:
        log = self._diagnosis.rewriter.rejections
        return (self.section("Rejections") if log else []) + [
            Entry(
                plain(f"{each.rule} at {each.node}: {each.message}"),
                Text("✗ ", self.palette.removed),
                self.jump(each.step, each.node, each.rule),
            )
            for each in log[:MAX_LISTED]
        ]

    def _layer(self, layer: Layer) -> Entry:
        palette = self.palette
        colour = palette.integer if layer.verdict == "int8" else palette.changed
        cost = share(layer.macs, self._diagnosis.coverage.macs)
        lead = Text.assemble((f"{layer.verdict:<13}", colour), (f"{cost:>4}  ", palette.muted))
        kind = f"  {layer.op}, {' × '.join(layer.input_types)}".rstrip(", ")
        return Entry(
            Text.assemble(plain(layer.name), plain(kind, palette.muted)),
            lead,
            self._why(layer.name),
            "why",
        )
