"""Every step that touched a node, and every rejection of it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from rich.text import Text

from lpt.analysis.events import Event
from lpt.graph import Node
from lptviz.draw.labels import detail
from lptviz.draw.words import hazard_effect
from lptviz.tui.pages.page import Page
from lptviz.tui.panes.lines import plain
from lptviz.tui.panes.listing import Entry
from lptviz.tui.panes.rows import MAX_LISTED
from lptviz.tui.state import State


class History(Page):
    """The history of the nodes of one row: a node, or the parts of a folded dequantization."""

    is_short = is_kept = True

    def __init__(self, state: State, nodes: Sequence[Node]) -> None:
        super().__init__(state, f"History of {nodes[-1].name}")
        self._names = [node.name for node in reversed(nodes)]
        by_node = self.session.run.events.by_node
        found = {event.position: event for name in self._names for event in by_node.get(name, ())}
        self._events = [found[position] for position in sorted(found)]
        past = sum(event.cursor <= self.session.cursor for event in self._events[:MAX_LISTED])
        self.place = max(past - 1, 0), 0

    def entries(self) -> list[Entry]:
        events, start = self._events[:MAX_LISTED], self.session.run.start
        digits = len(str(self.session.run.known))
        rules = max((len(event.candidate.rule) for event in events), default=0)
        entries = []
        if node := start.get(self._names[0]):
            label = "in the file".ljust(len("step  ") + digits + rules + 3)
            bullet = Text(f"  {label}", self.palette.muted)
            entries.append(Entry(self._described(node), bullet))
        for event in events:
            mark, text = self._change(event)
            when = f"step {event.cursor:>{digits}}" if event.step else ""
            bullet = Text.assemble(
                (f"{mark} ", self.palette.of_mark(mark)),
                (when.ljust(len("step ") + digits + 2), self.palette.muted),
                plain(event.candidate.rule.ljust(rules + 2), "bold"),
            )
            for hazard in event.hazards:
                words = f"  ! {hazard.code}: {hazard_effect(hazard)}"
                text += plain(words, f"bold {self.palette.removed}")
            entries.append(Entry(text, bullet, self.in_rows(partial(self.session.show, event))))
        return entries + (
            self.rest(len(self._events)) if events else [self.aside("No step touches it.")]
        )

    def _described(self, node: Node) -> Text:
        types = ", ".join(value.type for value in node.outputs[:1])
        return Text.assemble(
            plain(f"{node.plain_op} "),
            plain(types, self.palette.of_type(types)),
            (f"  {detail(node)}", self.palette.muted),
        )

    def _change(self, event: Event) -> tuple[str, Text]:
        """The event's mark, and what became of the node."""
        if event.rejection:
            return "✗", plain(f"rejected: {event.rejection.message}", self.palette.removed)
        assert event.step
        old, new = ({each.name: each for each in side} for side in event.step.patch[:2])
        for name in self._names:
            if name in new:
                return "~" if name in old else "+", self._described(new[name])
        if gone := [old[name] for name in self._names if name in old]:
            return "−", plain(f"removes the {gone[0].plain_op}", self.palette.muted)
        return "·", Text("changes the nodes around it", self.palette.muted)
