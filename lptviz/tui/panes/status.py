"""The status line: the model, the timeline and the int8 coverage."""

from __future__ import annotations

from bisect import bisect_left

from rich.cells import cell_len
from rich.text import Text

from lpt.graph.text import counted
from lptviz.draw.text import printable, shorten
from lptviz.draw.words import share, worst_effect
from lptviz.tui.messages import ClosePages
from lptviz.tui.panes.pane import Pane
from lptviz.tui.state import State
from lptviz.tui.theme import tint

_LEVELS = " ▁▂▃▄▅▆▇█"
_SHORTEST_BAR = 12
_FEWEST_CHARTED = 3


class Status(Pane):
    """The status line. With two rows, the upper one charts the coverage over the timeline."""

    state: State

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._bar = range(0)

    def draw(self, width: int, height: int) -> list[Text]:
        session, palette = self.state.session, self.palette
        run, width = session.run, width - 1
        coverage = run.coverage[min(session.cursor, run.known)]
        step = f"step {session.cursor}/{run.known if run.is_finished else '…'}"
        step = step.rjust(len("step /") + 2 * len(str(run.known)))
        int8 = f"int8 {coverage.int8}/{coverage.layers}"
        int8 = int8.rjust(len("int8 /") + 2 * len(str(coverage.layers)))
        colour = palette.text if run.runtime.events.hazards else palette.integer
        right = Text.assemble(" ", (int8, f"bold {colour}"))
        if width >= 100:
            macs = f", {share(coverage.int8_macs, coverage.macs)} of MACs" if coverage.macs else ""
            right.append(f" layers{macs}".ljust(21 if macs else 0), palette.muted)
        right = self._warnings(width - len(step) - right.cell_len - 2) + right
        room = width - len(step) - right.cell_len - 2
        left = Text.assemble(" ", self._title(room - _SHORTEST_BAR - 2), (step, "bold"), " ")
        self._bar = range(left.cell_len, width - right.cell_len)
        line = Text.assemble(left, self._timeline(), right)
        return [self._chart(), line][-height:]

    def _warnings(self, room: int) -> Text:
        """What the coverage must not be read without: in words if they fit, else in signs."""
        run, bad = self.state.session.run, f"bold {self.palette.removed}"
        found: list[tuple[tuple[str, str, str], str]] = []
        if run.failure:
            found.append((("✗ stopped", "✗ stopped", "✗"), bad))
        if hazards := run.runtime.events.hazards:
            count = counted(len(hazards), "hazard")
            effect = worst_effect([hazard for hazard, _ in hazards.values()])
            found.append(((f"! {count}: {effect}", f"! {count}", f"!{len(hazards)}"), bad))
        if run.is_own_order:
            end = run.runtime.coverage[-1]
            result = f": {end.int8}/{end.layers}" if run.runtime.is_finished and end.layers else ""
            words = f"your order (runtime's{result}, O)", "your order", "own"
            found.append((words, f"bold {self.palette.changed}"))
        for brevity, spare in enumerate((_SHORTEST_BAR + 30, _SHORTEST_BAR, 0)):
            text = Text.assemble(*((f" {words[brevity]} ", style) for words, style in found))
            if text.cell_len + spare <= room:
                return text
        return Text()

    def _title(self, room: int) -> Text:
        state, palette, session = self.state, self.palette, self.state.session
        title = session.graph.info.get("title") if state.is_presenting else None
        name = printable(str(title or state.setup.model.name))
        cpu = f" · {state.setup.options.cpu}" if state.setup.options.cpu else ""
        target = (
            f" · {session.rewriter.target.name}{cpu}{' · edited' if state.setup.edits else ''}  "
        )
        brand = "lptviz  " if room >= cell_len(name) + len(target) + 8 else ""
        room = min(room - len(brand) - len(target), 40)
        if room < 6:
            return Text()
        short = Text(shorten(name, room))
        short.truncate(room, overflow="ellipsis")  # Some characters take two cells.
        return Text.assemble((brand, f"bold {palette.focus}"), short, (target, palette.muted))

    def _step_at(self, cell: int) -> int:
        return round(cell * self.state.session.run.known / max(len(self._bar) - 1, 1))

    def _cell_of(self, step: int) -> int:
        known = self.state.session.run.known
        return round(min(step / known, 1) * (len(self._bar) - 1)) if known else 0

    def _timeline(self) -> Text:
        session, palette = self.state.session, self.palette
        log, here = session.rewriter.rejections, self._cell_of(session.cursor)
        hazards = session.run.events.hazards.values()
        faulty = {self._cell_of(event.cursor if event else 0) for _, event in hazards}
        bar = Text()
        for cell in range(len(self._bar)):
            index = bisect_left(log, cell, key=lambda each: self._cell_of(each.step))
            if cell == here:
                bar.append("●", palette.removed if cell in faulty else palette.focus)
            elif cell in faulty:
                bar.append("!", f"bold reverse {palette.removed}")
            elif index < len(log) and self._cell_of(log[index].step) == cell:
                bar.append("✗", palette.removed)
            else:
                bar.append(*(("━", palette.focus) if cell < here else ("─", palette.muted)))
        return bar

    def _chart(self) -> Text:
        session, palette = self.state.session, self.palette
        if session.run.coverage[0].layers < _FEWEST_CHARTED:
            return Text()
        coverages = (session.run.coverage[self._step_at(cell)] for cell in range(len(self._bar)))
        levels = "".join(_LEVELS[-(-7 * each.int8 // (each.layers or 1))] for each in coverages)
        past = self._cell_of(session.cursor) + 1
        return Text.assemble(
            " " * self._bar.start,
            (levels[:past], palette.integer),
            (levels[past:], tint(palette, palette.integer, 0.25)),
        )

    def clicked(self, x: int, line: int, times: int) -> None:
        if x in self._bar:
            self.state.post(ClosePages())
            self.state.session.seek(self._step_at(x - self._bar.start))
