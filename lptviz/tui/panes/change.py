"""The selected match before and after, or the neighbourhood of a node that has none."""

from __future__ import annotations

from itertools import zip_longest

from rich.text import Text

from lpt.graph import Patch
from lptviz.draw.cells import Drawing, draw
from lptviz.draw.diff_text import diff_lines
from lptviz.draw.scene import Scene, match_scene, node_scene, patch_scene
from lptviz.draw.words import abridged
from lptviz.tui.panes.example import example_lines
from lptviz.tui.panes.lines import padded, plain, wrap
from lptviz.tui.panes.pane import RunPane
from lptviz.tui.state import State

_EXAMPLE_EXTRA = 3
"""Lines of a worked example beyond one for each node: its heading and its inputs."""
_PLAIN_BOX, _FULL_BOX = 4, 7
"""Lines for a row of boxes. In a lesson, an example is worth more than the boxes' details."""


class ChangePane(RunPane):
    NAME = "change"
    PADDING = 0

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._drawings: list[Drawing] = []
        self._half = 0

    def is_offered(self, width: int) -> bool:
        return self.session.group is None or self.state.is_presenting

    def shows(self) -> object:
        session = self.session
        return session.match or session.selected, self.state.change

    def draw(self, width: int, height: int) -> list[Text]:
        state, session, match = self.state, self.session, self.session.match
        self._drawings, self._half = [], (width - 1) // 2
        self.hints = [("g", "Graphviz")]
        if match is None:
            self.heading = plain(f"Around {abridged(session.selected.name, width - 11)}")
            scene = node_scene(session.graph, session.selected, state.folds)
            return self._boxes(scene, width, height)
        if match.patch is None:
            self.heading = plain(f"Rejected at {abridged(match.candidate.node, width - 16)}")
            return self._boxes(match_scene(match.candidate, state.folds), width, height)
        self.hints[:0] = [
            (key, "boxes" if state.change == form else form)
            for key, form in (("e", "example"), ("d", "diff"))
        ]
        if state.change == "diff":
            self.heading = Text("Difference")
            lines = diff_lines(match.graph, match.patch, self.palette)
            return [
                part
                for line in lines
                for part in wrap(line[2:], width - 1, Text.assemble(" ", line[:2]))
            ]
        rule = "─" * (self._half - len("─ Before ")) + "┬─", f"not bold {self.frame_colour}"
        self.heading = Text.assemble("Before ", rule, " After")
        if state.change == "example":
            return self._example(height)
        scene = patch_scene(match.graph, match.patch, state.folds)
        return self._with_example(scene, match.patch, width, height)

    def _with_example(self, scene: Scene, patch: Patch, width: int, height: int) -> list[Text]:
        """The example's room is kept from the start, so that the boxes stay put when it comes."""
        kept = _EXAMPLE_EXTRA + max(len(patch.removed), len(patch.added))
        rows = len({box.row for side in scene.sides for box in side if not box.is_context})
        least = _PLAIN_BOX if self.session.run.is_small else _FULL_BOX
        if height - kept < rows * least:
            return self._boxes(scene, width, height)
        title = Text(" Worked example ", f"bold {self.palette.muted}")
        rule = "─" * (self._half - title.cell_len - 1) + "┼" + "─" * (width - self._half - 1)
        divider = Text.assemble(("─", self.frame_colour), title, (rule, self.frame_colour))
        example = self._example(kept - 1)
        return [*self._boxes(scene, width, height - max(kept, len(example) + 1)), divider, *example]

    def _boxes(self, scene: Scene, width: int, height: int) -> list[Text]:
        palette = self.palette
        note = wrap(Text(scene.note, palette.muted), width, " ") if scene.note else []
        is_pair = len(scene.sides) == 2
        self._drawings = draw(scene, self._half if is_pair else width, height - len(note), palette)
        if not is_pair:
            return self._drawings[0].lines + note
        before, after = (drawing.lines for drawing in self._drawings)
        return self._pair(before + [Text()] * (height - len(note) - len(before)), after) + note

    def _example(self, height: int) -> list[Text]:
        results, right = self.state.results, []
        if results and results.example:
            sides = example_lines(results.example, self._half - 1, height, self.palette)
            left, right = ([Text.assemble(" ", line) for line in side] for side in sides)
        else:
            text = "These nodes cannot be evaluated." if results else "…"
            left = wrap(Text(text, self.palette.muted), self._half, " ")
        return self._pair(left + [Text()] * (height - len(left)), right)

    def _pair(self, left: list[Text], right: list[Text]) -> list[Text]:
        return [
            Text.assemble(padded(one, self._half), ("│", self.frame_colour), other)
            for one, other in zip_longest(left, right, fillvalue=Text())
        ]

    def clicked(self, x: int, line: int, times: int) -> None:
        side = int(len(self._drawings) == 2 and x > self._half)
        name = self._drawings and self._drawings[side].name_at(x - side * (self._half + 1), line)
        if node := name and self.session.graph.get(name):
            self.session.select(node)
