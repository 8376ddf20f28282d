"""The lessons and samples, each with a line and a preview, and a way to open a file."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from lpt import load
from lptviz.course import Sample, samples
from lptviz.draw.cells import draw
from lptviz.draw.scene import Scene, cut_scene, graph_scene
from lptviz.tui.action import Action
from lptviz.tui.messages import OpenModel
from lptviz.tui.panes.lines import plain, wrap
from lptviz.tui.panes.listing import Entry, Listing
from lptviz.tui.panes.pane import Framed, Pane
from lptviz.tui.screens.view import View
from lptviz.tui.state import ScreenState


@cache
def _scene(path: Path, height: int) -> Scene:
    """A graph that is too tall for the preview shows its beginning."""
    graph = load(path)
    whole = graph_scene(graph)
    if 2 * max(box.row for box in whole.sides[0]) < height:
        return whole
    return cut_scene(graph, graph.parameters[0], max(height // 2, 1), "")


class Banner(Pane):
    def draw(self, width: int, height: int) -> list[Text]:
        about = "How a quantized network comes to run in int8, step by step"
        name = " lptviz  ", f"bold {self.palette.focus}"
        return [Text.assemble(name, (about, self.palette.muted))]


class Preview(Framed):
    def __init__(self, state: ScreenState, chosen: Callable[[], Sample]) -> None:
        super().__init__(state)
        self._chosen = chosen

    def shows(self) -> object:
        return self._chosen()

    def draw(self, width: int, height: int) -> list[Text]:
        sample, palette = self._chosen(), self.palette
        self.heading = plain(sample.title)
        lines = [
            *wrap(plain(sample.description), width),
            plain(f"lptviz demo {sample.name}", palette.muted),
            Text(),
        ]
        scene = _scene(sample.path, height - len(lines) - 1)
        note = [plain(scene.note, palette.muted)] if scene.note else []
        return lines + draw(scene, width, height - len(lines + note), palette)[0].lines + note


class Gallery(View):
    def __init__(
        self, state: ScreenState, keys: Sequence[Action[Gallery]], current: Path | None
    ) -> None:
        """`current` is the model that is open behind it."""
        super().__init__(state)
        self._keys = keys
        self.can_return = current is not None
        self._samples = samples()
        self._banner = Banner(state)
        self._preview = Preview(state, lambda: self._samples[self.listing.chosen])
        state.active = self.listing = Listing(state, self._entries)
        self.listing.heading = Text("Lessons")
        paths = [sample.path for sample in self._samples]
        self.listing.chosen = paths.index(current) if current in paths else 0

    @property
    def actions(self) -> Sequence[Action[Gallery]]:
        return self._keys

    def body(self) -> ComposeResult:
        yield self._banner
        yield Horizontal(self.listing, self._preview)

    def panes(self) -> Sequence[Pane]:
        return self._banner, self.listing, self._preview

    def lay_out(self) -> None:
        super().lay_out()
        width, height = self.app.size
        wanted = max(len(sample.title) for sample in self._samples) + len("│ ▸ 10  │")
        self._banner.styles.height = 1
        self.listing.place(min(wanted, width * 3 // 5), height - 2)

    def _entries(self) -> list[Entry]:
        return [
            Entry(
                plain(sample.title),
                Text(f"{number:>2} ", self.state.palette.muted),
                partial(self.post, OpenModel(sample.path, in_scenes=True)),
                "open",
            )
            for number, sample in enumerate(self._samples, 1)
        ]

    def list_keys(self) -> None:
        listed = "; ".join(f"{each.shown} {each.help.lower()}" for each in self.actions)
        self.say(f"Keys: {listed}. In the debugger, ? lists its own.")

    def close(self) -> None:
        if not self.abandon() and self.can_return:
            self.app.pop_screen()
