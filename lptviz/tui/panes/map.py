"""The whole network as a map, whose selection and the session's follow each other."""

from __future__ import annotations

from rich.text import Text

from lpt.analysis.overview import Block, Overview
from lpt.graph import Node
from lptviz.draw.map import captions
from lptviz.draw.map.layout import Box, Layout
from lptviz.draw.map.painting import Moment, paint
from lptviz.draw.map.view import MapView
from lptviz.draw.words import abridged
from lptviz.tui.panes.lines import plain
from lptviz.tui.panes.pane import RunPane
from lptviz.tui.state import State

_MARGIN = 2
"""Columns on each side, for the marks."""


class MapPane(RunPane):
    NAME = "map"
    PADDING = 0

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._view: MapView | None = None
        self._root = self._selected = Block("scope", "")
        self._choices: dict[Block, bool] = {}
        """The blocks that the user has opened or closed."""
        self._laid_out: tuple[object, Layout] | None = None
        self._followed: Node | None = None
        self._has_stepped = False
        self._left = self._top = 0
        self._first_rule = state.session.rule
        self._last_matches: dict[tuple[str, Box], int] = {}

    def is_offered(self, width: int) -> bool:
        return super().is_offered(width) and self.state.main == self.NAME

    def suits_map(self, width: int) -> bool:
        return True

    def wanted_lines(self) -> None:
        return None

    @property
    def overview(self) -> Overview:
        return self.session.run.survey.overview

    @property
    def view(self) -> MapView:
        """Made anew when the verdicts arrive or the run is replaced, at the same place."""
        overview, heat, old = self.overview, self.session.run.survey.heat, self._view
        totals = heat.totals if heat else None
        if old and old.overview is overview and old.heat is totals:
            return old
        if not old or old.overview is not overview:
            span = self._root.start, self._root.stop
            path = overview.leaves[min(span[0], len(overview.leaves) - 1)].path[:-1]
            self._root = next((b for b in path if (b.start, b.stop) == span), overview.root)
            self._choices, self._last_matches, self._followed = {}, {}, None
        self._view = MapView(overview, totals)
        return self._view

    @property
    def map(self) -> Layout:
        view, (width, height) = self.view, self.inside
        key = view, self._root, width, height, tuple(self._choices.items())
        if not self._laid_out or self._laid_out[0] != key:
            room = width - 2 * _MARGIN, height - 1
            self._laid_out = key, view.lay_out(self._root, *room, self._choices)
        return self._laid_out[1]

    @property
    def _boxes(self) -> list[Box]:
        """In the order of reading."""
        return sorted(self.map.boxes, key=lambda box: (box.y, box.x))

    @property
    def box(self) -> Box:
        """The selected box: that of the session's node, if something else has moved it."""
        layout, session = self.map, self.session
        found = next((box for box in layout.boxes if box.block is self._selected), None)
        if found and self._followed is session.selected:
            return found
        self._followed, self._has_stepped = (
            session.selected,
            session.match is not None and session.match.state == "next",
        )
        leaf = self.overview.leaf_of(session.selected, session.graph)
        while leaf not in self._root and self._root.parent:
            self._root = self._root.parent
        holding = [b for b in self.map.boxes if any(leaf - n in b.block for n in b.shifts)]
        found = min(holding, key=lambda box: box.height)
        self._selected = found.block
        self.keep_in_sight(found.y - 1, found.y + 2)
        return found

    def window(self, width: int, height: int) -> list[Text]:
        """Only the lines in sight are drawn. The last one tells of the selection."""
        box, layout, room = self.box, self.map, height - 1
        self.lines = [Text()] * (layout.height + 1)
        self.first_line = max(min(self.first_line, layout.height - room), 0)
        top = self.first_line - max(0, room - layout.height) // 3
        self._left = (layout.width - width) // 2
        if layout.width > width:
            self._left = min(max(box.x + (box.width - width) // 2, -_MARGIN), layout.width - width)
        self._top = top
        moment = Moment(self.session.graph, box.block, self._mark)
        sight = range(self._left, self._left + width), range(top, top + room)
        self._describe(box, width)
        return [*paint(self.view, layout, self.palette, moment, *sight), self._facts(box, width)]

    def _describe(self, box: Box, width: int) -> None:
        palette, heat = self.palette, self.session.run.survey.heat
        crumbs = [self.view.caption(block).title for block in self._root.path[1:]]
        while len(" › ".join(crumbs)) > width - 16 and len(crumbs) > 2:
            crumbs = ["…", *crumbs[2:]]
        self.heading = Text.assemble(
            "Map", *((f" › {each}", f"not bold {palette.text}") for each in crumbs)
        )
        if heat:
            self.heading.append(f"  coloured by {heat.name}", f"not bold {palette.changed}")
        self.hints = [("⏎", "open" if box.block.children else "rows")]
        self.hints += [("esc", "verdicts")] if heat or self.session.run.survey.differing else []
        self.hints += [("⌫", "up")] if self._root.parent else []
        self.hints += [("V", "rows")] if box.block.children else []
        self.hints += [("Z", "fold" if box.height > 1 else "unfold")] if box.block.children else []

    def _facts(self, box: Box, width: int) -> Text:
        palette, block = self.palette, box.block
        facts = "".join(f" · {each}" for each in captions.summary(self.overview, block))
        if len(box.shifts) > 1:
            facts += f", in each of {len(box.shifts)}"
        name = self.view.caption(block).title if block.children else self.session.selected.name
        if self._has_stepped and (step := self.session.next_step):
            name, facts = step.node, f" · next: {step.rule}"
        name = abridged(name, max(width - len(facts) - 2, 16))
        return Text.assemble(" ", plain(name, palette.text), (facts, palette.muted))

    def _mark(self, box: Box) -> str:
        """The sign for a difference, or for a match to come of a rule that the user has chosen."""
        session = self.session
        if differing := session.run.survey.differing:
            return "≠" if differing.of(box.block, box.shifts) else ""
        if not (session.rule and self.overview.diagnosis and session.rule != self._first_rule):
            return ""
        key = session.rule, box
        if key not in self._last_matches:
            self._last_matches[key] = self.overview.last_match(session.rule, box.block, box.shifts)
        return "▷" if self._last_matches[key] >= session.cursor else ""

    def _select(self, block: Block) -> None:
        session = self.session
        session.select(self.overview.telling_node(block, session.graph))
        self._selected, self._followed, self._has_stepped = block, session.selected, False
        box = self.box
        self.keep_in_sight(box.y - 1, box.y + 2)

    def move(self, by: int) -> None:
        boxes = self._boxes
        index = boxes.index(self.box) + (by if abs(by) == 1 else by // 2)
        self._select(boxes[min(max(index, 0), len(boxes) - 1)].block)

    def follow(self) -> bool:
        """Go into the selected block; from a single node, down to the rows."""
        block = self.box.block
        if not block.children:
            self._select(block)
            self.state.main = "graph"
            return True
        self._root, self.first_line = block, 0
        leaf = self.overview.leaf_of(self.overview.telling_node(block, self.overview.graph))
        self._select(next(child for child in block.children if leaf in child))
        return True

    @property
    def can_go_up(self) -> bool:
        return self._root.parent is not None

    def go_up(self) -> None:
        """To the nearest view that shows more than this one."""
        left = self._root
        while (parent := self._root.parent) is not None:
            self._root = parent
            if not any(box.block is left and box.height > 1 for box in self.map.boxes):
                break
        self._selected, self._followed = left, self.session.selected

    def fold(self) -> None:
        """Open or close the selected block in its place; on a node, close the block around it."""
        box = self.box
        frames = [b for b in self.map.boxes if b.height > 1 and box.block.start in b.block]
        if not captions.example(box.block).children:
            if box.block.children:
                self.follow()
            elif frames:
                self._selected = min(frames, key=lambda each: each.height).block
                self._choices[self._selected] = False
        else:
            self._choices |= {each.block: True for each in frames}
            self._choices[box.block] = box.height == 1

    def clicked(self, x: int, line: int, times: int) -> None:
        x, y = x + self._left, line - self.first_line + self._top
        hit = [b for b in self.map.boxes if b.x <= x < b.x + b.width and b.y <= y < b.y + b.height]
        if hit:
            box = min(hit, key=lambda each: each.height)
            self._select(box.block)
            if times > 1:
                self.follow()
            elif box.block.children and y == box.y and x - box.x < (5 if box.height > 1 else 3):
                self.fold()
        elif times > 1 and self.can_go_up:
            self.go_up()
