"""The whole graph, as a rail that follows the selection."""

from __future__ import annotations

from itertools import islice

from rich.text import Text

from lpt.analysis.neighbours import is_constant
from lpt.engine import Candidate
from lpt.graph import Node
from lptviz.draw.rail.rows import RailRow, RowIndex, Rows, parent
from lptviz.draw.rail.window import Rail, Remarks
from lptviz.draw.words import abridged, worst_effect
from lptviz.tui.messages import Press
from lptviz.tui.panes.lines import plain
from lptviz.tui.panes.pane import RunPane
from lptviz.tui.state import State

_MAX_MEASURED = 50
_MARGIN = 2
"""Rows kept in sight beyond the selected one."""


class GraphPane(RunPane):
    NAME = "graph"
    PADDING = 0

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._measured: tuple[object, int] = None, 0
        self._rail: Rail | None = None
        self._drawn_for: tuple[object, ...] = ()
        self._followed: tuple[Node, int] | None = None

    @property
    def rail(self) -> Rail:
        """The rows in sight, made anew at the same place when the graph or the folding changes."""
        state, session = self.state, self.session
        graph, selected = session.graph, session.selected
        opened = parent(graph, selected) if is_constant(selected) else None
        drawn_for = (session.rewriter.timeline, graph.step, state.folds, state.constants, opened)
        if not self._rail or drawn_for != self._drawn_for:
            rows = Rows(graph, session.run.slots, state.folds, state.constants, opened)
            self._rail = Rail(rows, self._rail.top if self._rail else RowIndex(0, 0))
            self._drawn_for, self._followed = drawn_for, None
        return self._rail

    def is_offered(self, width: int) -> bool:
        return super().is_offered(width) and self.state.main == self.NAME

    def wanted_lines(self) -> int | None:
        """The most rows that a small graph has at any step."""
        state, run = self.state, self.session.run
        if not (run.is_small and run.is_finished):
            return None
        timeline = run.rewriter.timeline
        if self._measured[0] != (measured_for := (timeline, state.folds, state.constants)):
            graphs = map(timeline.graph_at, range(min(run.known, _MAX_MEASURED) + 1))
            every = (Rows(each, run.slots, state.folds, state.constants, None) for each in graphs)
            self._measured = measured_for, max(len([*e.downwards(RowIndex(0, 0))]) for e in every)
        return self._measured[1]

    @property
    def selected_row(self) -> RailRow | None:
        return self.rail.rows.row_of(self.session.selected)

    def draw(self, width: int, height: int) -> list[Text]:
        state, palette, rail = self.state, self.palette, self.rail
        session, selected = state.session, self.selected_row
        if selected and self._followed != (session.selected, height):
            self._followed = session.selected, height
            self._bring_into_sight(selected, height)
        lines = rail.draw(width - 4, height, session.run.columns, palette, self._remarks)
        made, stops = self._made_by_last_step(), state.breakpoints.values()
        for index, row in enumerate(rail.shown):
            mark = next((made[node] for node in row.nodes if node in made), " ")
            pointer = "▸" if row == selected else " "
            is_stop = any(session.run.passes(stop, node) for stop in stops for node in row.nodes)
            line = Text.assemble(
                (pointer, palette.focus),
                (mark, palette.of_mark(mark)),
                ("◆" if is_stop else " ", palette.removed),
                lines[index],
            )
            lines[index] = self.highlighted(line, width) if row == selected else line
        scope = f"   … is {abridged(rail.scope[:-1], width - 30)}" if rail.scope else ""
        self.heading = Text.assemble(
            "Graph",
            (f"  {len(session.graph):,} nodes{scope}", f"not bold {palette.muted}"),
        )
        self.hints = [
            ("↑ ↓", "select"),
            ("< >", "edges"),
            ("c", "unfold" if state.folds else "fold"),
            ("i", "inspect"),
            ("●", "integer ○ float"),
        ]
        return lines

    def _bring_into_sight(self, row: RailRow, height: int) -> None:
        """Scroll as little as will do; after a jump, put the row a third of the way down."""
        rail, margin = self.rail, min(_MARGIN, (height - 1) // 2)
        window = rail.rows.window(rail.top, height)
        above = list(islice(rail.rows.upwards(window[0].place), margin))
        below = list(islice(rail.rows.downwards(window[-1].place), 1, margin + 1))
        if row in window[margin : height - margin]:
            return
        if row in above + window[:margin]:
            line = margin
        else:
            line = height - 1 - margin if row in window + below else height // 3
        rail.top = ((line and rail.rows.moved(row.place, -line)) or row).place

    @property
    def in_sight(self) -> tuple[float, float]:
        rows, shown = self.rail.rows, self.rail.shown
        if not shown:
            return 0, 1
        first, last, total = shown[0].place, shown[-1].place, rows.end.slot
        has_more = any(islice(rows.downwards(last), 1, 2))
        start = (first.slot + 0.5) / total if rows.moved(first, -1) else 0
        return start, (last.slot + 0.5) / total if has_more else 1

    def _made_by_last_step(self) -> dict[Node, str]:
        step = self.session.last_step
        return (
            {node: "~" if node.name in step.before else "+" for node in step.patch.added}
            if step
            else {}
        )

    def _remarks(self, row: RailRow) -> Remarks:
        session = self.session
        match = session.best_match(row.nodes, session.rule)
        layer = session.run.layer(session.graph, row.node)
        is_highlighted = match is not None and match.rule == session.rule
        # Ready matches of other rules would crowd out the nodes' own details.
        shown = match and (is_highlighted or match.failure or session.is_next(match))
        mark = self._hazard(row) or (self._mark(match) if match and shown else None)
        if layer is None:
            return Remarks(mark, is_highlighted=is_highlighted)
        is_int8, palette = layer.verdict == "int8", self.palette
        verdict = Text(layer.verdict, f"bold {palette.integer}" if is_int8 else palette.muted)
        if (
            session.run.is_own_order
            and (final := session.run.verdict(row.node.name)) != layer.verdict
        ):
            verdict = Text(f"runtime: {final or '…'}", palette.changed)
        return Remarks(
            mark, verdict, "×".join(layer.input_types) if is_int8 else "", is_highlighted
        )

    def _hazard(self, row: RailRow) -> Text | None:
        """The mark for a hazard at this row, or at the constants that are collapsed into it."""
        run = self.session.run
        nodes = (
            [*row.nodes, *self.rail.rows.collapsed(row.node)] if run.runtime.events.hazards else []
        )
        for node in nodes:
            for hazard in run.hazards_at(node.name):
                effect = worst_effect([hazard])
                return plain(f"! {effect}: {hazard.code}", f"bold {self.palette.removed}")
        return None

    def _mark(self, match: Candidate) -> Text:
        palette = self.palette
        if failure := match.failure:
            return plain(f"✗ {failure.condition.code}", palette.removed)
        if self.session.is_next(match):
            return plain(f"▶ {match.rule}", f"bold {palette.focus}")
        return plain(f"▷ {match.rule}", palette.focus)

    def _select(self, row: RailRow | None) -> None:
        if row:
            self.session.select(row.node, also=row.nodes)

    def move(self, by: int) -> None:
        row = self.selected_row
        self._select(self.rail.rows.moved(row.place if row else self.rail.top, by))

    def move_to_end(self, direction: int) -> None:
        rows = self.rail.rows
        self._select(rows.moved(rows.end, -1) if direction > 0 else rows.moved(RowIndex(0, 0), 0))

    def scroll_lines(self, by: int) -> None:
        rail = self.rail
        if row := rail.rows.moved(rail.top, by):
            rail.top = row.place

    def clicked(self, x: int, line: int, times: int) -> None:
        if times > 1:
            self.state.post(Press("i"))
        elif line < len(self.rail.shown):
            row = self.rail.shown[line]
            self._followed = row.node, self.inside.height
            self._select(row)
