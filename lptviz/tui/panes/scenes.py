"""The pane that a lesson's scenes fill."""

from __future__ import annotations

from rich.text import Text

from lptviz.tui.messages import Press
from lptviz.tui.panes.pane import Pane
from lptviz.tui.state import State


class Scenes(Pane):
    state: State

    def draw(self, width: int, height: int) -> list[Text]:
        from lptviz.tui.panes.slide import slide_lines  # A model that is no lesson never needs it.

        lines = slide_lines(self.state.talk, width, height, self.palette)
        if len(lines) <= height:
            return lines
        # On a screen that is too small, it is the figure that is cut, and not the words.
        words = min(height // 3, 5)
        return [*lines[: height - words - 1], Text("  …", self.palette.muted), *lines[-words:]]

    def clicked(self, x: int, line: int, times: int) -> None:
        self.state.post(Press("→"))
