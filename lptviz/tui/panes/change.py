"""The selected match before and after, or the neighbourhood of a node that has none."""

from __future__ import annotations

from itertools import zip_longest
from typing import TYPE_CHECKING

from rich.text import Text

from lpt.graph import Patch
from lptviz.draw.cells import Drawing, draw
from lptviz.draw.diff_text import diff_lines
from lptviz.draw.scene import Scene, match_scene, node_scene, patch_scene
from lptviz.draw.words import abridged
from lptviz.tui.panes.example import example_lines
from lptviz.tui.panes.lines import padded, plain, wrap
from lptviz.tui.panes.pane import Framed

if TYPE_CHECKING:
    from lptviz.tui.screens.debugger import Debugger

_MOST_EXAMPLE_LINES = 10


class Change(Framed):
    PADDING = 0

    def __init__(self, ui: Debugger) -> None:
        super().__init__(ui)
        self._state = ui.state
        self._drawings: list[Drawing] = []
        self._half = 0

    def shows(self) -> object:
        session = self._state.session
        return session.subject or session.selected, self._state.change

    def draw(self, width: int, height: int) -> list[Text]:
        state, session, subject = self._state, self._state.session, self._state.session.subject
        self._drawings, self._half = [], (width - 1) // 2
        self.hints = [("g", "Graphviz")]
        if subject is None:
            self.heading = plain(f"Around {abridged(session.selected.name, width - 11)}")
            scene = node_scene(session.graph, session.selected, state.folds)
            return self._boxes(scene, width, height)
        if subject.patch is None:
            self.heading = plain(f"Rejected: {abridged(subject.candidate.node, width - 20)} stays")
            return self._boxes(match_scene(subject.candidate, state.folds), width, height)
        self.hints[:0] = [
            (key, "boxes" if state.change == form else form)
            for key, form in (("e", "example"), ("d", "diff"))
        ]
        if state.change == "diff":
            self.heading = Text("Difference")
            lines = diff_lines(subject.graph, subject.patch, self.palette)
            return [
                part
                for line in lines
                for part in wrap(line[2:], width - 1, Text.assemble(" ", line[:2]))
            ]
        rule = "─" * (self._half - len("─ Before ")) + "┬─", f"not bold {self.frame_colour}"
        self.heading = Text.assemble("Before ", rule, " After")
        if state.change == "example":
            return self._example()
        scene = patch_scene(subject.graph, subject.patch, state.folds)
        return self._with_example(scene, subject.patch, width, height)

    def _with_example(self, scene: Scene, patch: Patch, width: int, height: int) -> list[Text]:
        """The example's room is kept from the start, so that the boxes stay put when it comes."""
        kept = min(max(len(patch.removed), len(patch.added)) + 3, _MOST_EXAMPLE_LINES)
        rows = len({box.row for side in scene.sides for box in side if not box.is_context})
        is_small = self._state.session.run.is_small
        if height - kept < rows * (3 if is_small else 7):
            return self._boxes(scene, width, height)
        title = Text(" Worked example ", f"bold {self.palette.muted}")
        rule = "─" * (self._half - title.cell_len - 1) + "┼" + "─" * (width - self._half - 1)
        divider = Text.assemble(("─", self.frame_colour), title, (rule, self.frame_colour))
        example = self._example()
        kept = max(kept, min(len(example) + 1, height - 3 * rows))
        below = [divider, *example, *self._pair([Text()] * (kept - 1 - len(example)), [])]
        return self._boxes(scene, width, height - kept) + below

    def _boxes(self, scene: Scene, width: int, height: int) -> list[Text]:
        palette = self.palette
        note = wrap(Text(scene.note, palette.muted), width, " ") if scene.note else []
        is_pair = len(scene.sides) == 2
        self._drawings = draw(scene, self._half if is_pair else width, height - len(note), palette)
        if not is_pair:
            return self._drawings[0].lines + note
        before, after = (drawing.lines for drawing in self._drawings)
        return self._pair(before + [Text()] * (height - len(note) - len(before)), after) + note

    def _example(self) -> list[Text]:
        evidence = self._state.evidence
        if evidence and evidence.example:
            sides = example_lines(evidence.example, self._half - 1, self.palette)
            return self._pair(*([Text.assemble(" ", line) for line in side] for side in sides))
        text = "These nodes cannot be evaluated." if evidence else "…"
        return self._pair(wrap(Text(text, self.palette.muted), self._half, " "), [])

    def _pair(self, left: list[Text], right: list[Text]) -> list[Text]:
        return [
            Text.assemble(padded(one, self._half), ("│", self.frame_colour), other)
            for one, other in zip_longest(left, right, fillvalue=Text())
        ]

    def clicked(self, x: int, line: int, times: int) -> None:
        side = int(len(self._drawings) == 2 and x > self._half)
        name = self._drawings and self._drawings[side].name_at(x - side * (self._half + 1), line)
        if node := name and self._state.session.graph.get(name):
            self._state.session.select(node)
