"""A view of the map: one block's insides, with as many blocks open as fit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from rich.cells import cell_len

from lpt.analysis.overview import Block, Overview, Totals
from lptviz.draw.map.captions import Caption, caption, example, signs
from lptviz.draw.map.layout import Box, Layout, Planner, members
from lptviz.draw.palette import Palette
from lptviz.draw.words import abridged

SHARE_WIDTH = 5
_MAX_TRIES = 24
_MAX_TITLE = 36


class Face(NamedTuple):
    """What a box has room for."""

    caption: Caption
    has_share: bool
    width: int


class MapView:
    def __init__(self, overview: Overview, heat: Totals | None = None) -> None:
        """With `heat`, the boxes are coloured by those numbers, and give their share of them."""
        self.overview, self.heat = overview, heat
        self.measure = heat or overview.macs
        self._planner = Planner(overview, lambda *how: self.face(*how).width)
        self._captions: dict[Block, Caption] = {}

    def share(self, box: Box) -> float:
        return self.measure.of(box.block, box.shifts) / (self.measure.whole or 1)

    def fill(self, box: Box, palette: Palette) -> str:
        """The colour of a closed box: by its verdicts, or by its share of the heat."""
        verdicts = self.overview.verdicts_in(box.block)
        if self.heat:
            return palette.tint(palette.changed, 0.06 + 0.5 * self.share(box) ** 0.5)
        if not (verdicts and self.overview.diagnosis):
            return palette.tint(palette.muted, 0.16)
        if verdicts["float"]:
            return palette.tint(palette.removed, 0.18)
        return palette.tint(palette.integer if set(verdicts) == {"int8"} else palette.changed, 0.18)

    def caption(self, block: Block) -> Caption:
        if block not in self._captions:
            self._captions[block] = caption(self.overview, block)
        return self._captions[block]

    def face(self, block: Block, room: int, is_open: bool) -> Face:
        """The detail is the first to go, then the share, and then the middle of the title."""
        title, detail, times = self.caption(block)
        layers = 0 if is_open else len(signs(self.overview, example(block)))
        fixed = 2 + (layers + 1 if layers else 0) + (len(f" ×{times}") if times > 1 else 0)
        fixed += 0 if block.kind == "node" else 2
        has_share = self.measure.of(block) > 0 and fixed + cell_len(title) + SHARE_WIDTH <= room
        fixed += SHARE_WIDTH if has_share else 0
        if is_open or fixed + cell_len(f"{title} {detail}") > room:
            detail = ""
        most = max(4, min(room - fixed, _MAX_TITLE))
        while cell_len(short := abridged(title, most)) > max(4, room - fixed):
            most -= 1
        width = fixed + cell_len(f"{short} {detail}" if detail else short)
        return Face(Caption(short, detail, times), has_share, width)

    def lay_out(
        self, root: Block, width: int, height: int, choices: Mapping[Block, bool] = {}
    ) -> Layout:
        """Open what `choices` says, and then the blocks that matter most while all of it fits."""
        opened = {block for block, is_open in choices.items() if is_open}
        layout = self._planner.lay_out(root, opened, width)
        tried = set(choices)
        for _ in range(_MAX_TRIES):
            closed = [box.block for box in layout.boxes if box.block not in tried]
            closed = [b for b in closed if members(b, False) and self.overview.layers_in(b)]
            if not closed or layout.height >= height or root.kind == "repeat":
                break
            tried.add(block := max(closed, key=self._importance))
            wider = self._planner.lay_out(root, opened | {block}, width)
            if wider.height <= height and wider.width <= width:
                layout = wider
                opened.add(block)
        return layout

    def _importance(self, block: Block) -> tuple[bool, float]:
        overview = self.overview
        is_troubled = bool(overview.roots.of(block) or overview.hazards.of(block))
        return is_troubled and not self.heat, self.measure.of(block)
