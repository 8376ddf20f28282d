"""What the steps of the chosen stage or rule changed, taken together."""

from __future__ import annotations

from collections import Counter

from rich.text import Text

from lpt.analysis.events import Group
from lpt.graph.text import counted
from lptviz.draw.text import printable
from lptviz.draw.words import abridged, cut_off, hazard_effect, share
from lptviz.tui.panes.lines import equation, padded, plain, stacked, wrap
from lptviz.tui.panes.pane import RunPane
from lptviz.tui.state import State

_BAR = 24
_MAX_NAME = 54


class GroupPane(RunPane):
    NAME = "group"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.hints = [("B", "break here"), ("esc", "back")]
        self._drawn_for: tuple[object, list[Text]] = None, []

    def is_offered(self, width: int) -> bool:
        return super().is_offered(width) and self.session.group is not None

    def suits_map(self, width: int) -> bool:
        return True

    def shows(self) -> object:
        return self.session.group

    def draw(self, width: int, height: int) -> list[Text]:
        group = self.session.group
        assert group
        self.heading = plain(f"What {'the stage ' if group.rules else ''}{group.name} changes")
        if self._drawn_for[0] != (key := (group, len(group.events), width, height, self.palette)):
            parts = [self._summary(group, width), self._trouble(group, width)]
            parts.append(self._operations(group, width))
            spare = height - len(stacked(parts, height)) - 1
            self._drawn_for = key, stacked([*parts, self._places(group, width, spare)], height)
        return self._drawn_for[1]

    def _summary(self, group: Group, width: int) -> list[Text]:
        palette, coverage = self.palette, self.session.run.coverage
        steps = [event.cursor for event in group.events if event.step]
        text = Text(
            counted(len(steps), "step") if steps else "Nothing: each match is rejected.", "bold"
        )
        if steps:
            span = f"from {steps[0]} to {steps[-1]}" if steps[1:] else f"number {steps[0]}"
            text.append(f", {span}", f"not bold {palette.muted}")
        if gain := sum(coverage[step].int8 - coverage[step - 1].int8 for step in steps):
            macs = sum(coverage[step].int8_macs - coverage[step - 1].int8_macs for step in steps)
            layers = f"{'+' if gain > 0 else '−'}{counted(abs(gain), 'int8 layer')}"
            text.append(f"   {layers}", palette.integer if gain > 0 else palette.removed)
            text.append(f", {share(abs(macs), coverage[0].macs)} of MACs", palette.muted)
        identity = "" if group.rules else group.events[0].candidate.definition.identity
        return wrap(text, width) + (equation(identity, width) if identity else [])

    def _trouble(self, group: Group, width: int) -> list[Text]:
        found = {(h.node, h.code): h for event in group.events for h in event.hazards}
        kinds = Counter(("!", h.code, hazard_effect(h)) for h in found.values())
        kinds.update(
            ("✗", each.code, each.check.condition.failure)
            for event in group.events
            if (each := event.rejection)
        )
        lines = []
        for (mark, code, words), count in kinds.items():
            text = Text.assemble(
                plain(f"{code} ×{count}", self.palette.removed), plain(f"  {words}")
            )
            lines += wrap(text, width, Text(f"{mark} ", self.palette.removed))
        return lines

    def _operations(self, group: Group, width: int) -> list[Text]:
        """A table of how many nodes of each operation were removed, changed and added."""
        counts: dict[str, Counter[str]] = {}
        for step in filter(None, (event.step for event in group.events)):
            old, new = ({(each.name, each.op) for each in side} for side in step.patch[:2])
            for mark, nodes in ("−", old - new), ("~", old & new), ("+", new - old):
                for _, op in nodes:
                    counts.setdefault(printable(op), Counter())[mark] += 1
        if not counts:
            return []
        palette, names = self.palette, min(max(map(len, counts)), 28)
        most = max(each.total() for each in counts.values())
        cells = min(max(width - names - 30, 0), _BAR)
        lines = [Text(f"{'':{names}}{'removed':>9}{'changed':>9}{'added':>9}", palette.muted)]
        for op, count in sorted(counts.items(), key=lambda each: (-each[1].total(), each[0])):
            line, bar = Text(cut_off(op, names).ljust(names)), Text("   ")
            for mark in "−~+":
                colour = palette.of_mark(mark)
                line.append(f"{mark}{count[mark]:,}".rjust(9) if count[mark] else " " * 9, colour)
                bar.append("━" * -(-cells * count[mark] // most), colour)
            lines.append(line + bar)
        return lines

    def _places(self, group: Group, width: int, height: int) -> list[Text]:
        """The group's nodes in columns, as many as fit, the troubled ones first."""
        events = sorted(group.events, key=lambda event: (not event.hazards, bool(event.step)))
        marks = ("! " if each.hazards else "  " if each.step else "✗ " for each in events)
        names = list(dict.fromkeys(zip(marks, (e.candidate.node for e in events), strict=True)))
        if height < 2 or not names:
            return []
        columns = max(width // (min(max(len(name) for _, name in names), _MAX_NAME) + 4), 1)
        room, cell = columns * (height - 1), width // columns
        if len(names) > room:
            names[room - 1 :] = [("  ", f"and {len(names) - room + 1:,} more")]
        rows = -(-len(names) // columns)
        cells = [
            padded(Text.assemble((mark, self.palette.removed), abridged(name, cell - 4)), cell)
            for mark, name in names
        ]
        lines = [Text.assemble(*cells[row::rows]) for row in range(rows)]
        return [Text("At these nodes:", self.palette.muted), *lines]
