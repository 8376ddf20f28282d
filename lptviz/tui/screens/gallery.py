"""The lessons and samples, each with a line and a preview, and a way to open a file."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from lpt import load
from lptviz.course import Sample, samples
from lptviz.draw.cells import draw
from lptviz.draw.scene import Scene, cut_scene, graph_scene
from lptviz.tui.action import Action, bindings
from lptviz.tui.commands.files import open_file, open_model
from lptviz.tui.panes.listing import Entry, Listing
from lptviz.tui.panes.pane import Pane, plain, wrap
from lptviz.tui.screens.page import LIST_KEYS, QUIT, THEME
from lptviz.tui.screens.view import View

_PREVIEWED_NODES = 14


@cache
def _scene(path: Path) -> Scene:
    graph = load(path)
    if len(graph) <= 2 * _PREVIEWED_NODES:
        return graph_scene(graph)
    return cut_scene(graph, graph.parameters[0], _PREVIEWED_NODES, "")


class Banner(Pane):
    def draw(self, width: int, height: int) -> list[Text]:
        name = Text("lptviz  ", f"bold {self.palette.focus}")
        return [
            Text.assemble(
                name,
                ("How a quantized network comes to run in int8, step by step", self.palette.muted),
            )
        ]


class Preview(Pane):
    def __init__(self, chosen: Callable[[], Sample]) -> None:
        super().__init__()
        self._chosen = chosen

    def shows(self) -> object:
        return self._chosen()

    def draw(self, width: int, height: int) -> list[Text]:
        sample = self._chosen()
        self.heading, self.hint = plain(sample.title), f"lptviz demo {sample.name}"
        lines = [*wrap(plain(sample.description), width), Text()]
        return lines + draw(_scene(sample.path), width, height - len(lines), self.palette)[0].lines


class Gallery(View):
    ACTIONS = (
        *LIST_KEYS,
        Action(
            "enter right",
            "Open the chosen sample",
            lambda gallery: gallery.listing.follow(),
            "open",
            1,
        ),
        Action("o", "Open a file", open_file, "open a file", 1),
        Action(
            "escape",
            "Return to the debugger",
            lambda gallery: gallery.close(),
            "back",
            2,
            lambda gallery: gallery.can_return,
        ),
        Action("?", "List the keys", lambda gallery: gallery.list_keys()),
        THEME,
        QUIT,
    )
    BINDINGS = bindings(ACTIONS)

    def __init__(self, can_return: bool) -> None:
        super().__init__()
        self.can_return = can_return
        self._samples = samples()
        self.listing = Listing(self._entries, self.do)
        self.listing.heading = Text("Lessons")

    def body(self) -> ComposeResult:
        yield Banner()
        yield Horizontal(self.listing, Preview(lambda: self._samples[self.listing.chosen]))

    def _entries(self) -> list[Entry]:
        return [
            Entry(
                plain(sample.title),
                Text(f"{number:>2} ", self.palette.muted),
                partial(open_model, self, sample.path),
            )
            for number, sample in enumerate(self._samples, 1)
        ]

    def list_keys(self) -> None:
        self.say(
            "↑ ↓ choose a sample, ⏎ opens it, o opens a model of your own, q quits. In the debugger, ? lists its keys."
        )

    def close(self) -> None:
        if not self.abandon() and self.can_return:
            self.app.pop_screen()
