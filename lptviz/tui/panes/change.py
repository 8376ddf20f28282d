"""The selected match before and after, or the neighbourhood of a node that has none."""

from __future__ import annotations

from itertools import zip_longest

from rich.text import Text

from lptviz.draw.cells import Drawing, draw
from lptviz.draw.diff_text import diff_lines
from lptviz.draw.scene import Scene, match_scene, node_scene, patch_scene
from lptviz.tui.panes.example import example_lines
from lptviz.tui.panes.pane import Do, Pane, plain, wrap
from lptviz.tui.state import State

GAP = "│"


def scene_of(state: State) -> Scene:
    session, subject = state.session, state.session.subject
    if subject is None:
        return node_scene(session.graph, session.selected, state.folds)
    if subject.patch is None:
        return match_scene(subject.candidate, state.folds)
    return patch_scene(subject.graph, subject.patch, state.folds)


def side_by_side(left: list[Text], right: list[Text], half: int, colour: str) -> list[Text]:
    return [
        Text.assemble(one, " " * (half - one.cell_len), (GAP, colour), other)
        for one, other in zip_longest(left, right, fillvalue=Text())
    ]


class Change(Pane, can_focus=True):
    def __init__(self, state: State, do: Do) -> None:
        super().__init__()
        self._state = state
        self._do = do
        self._drawings: list[Drawing] = []
        self._half = 0

    def shows(self) -> object:
        session = self._state.session
        return session.subject or session.selected, self._state.change

    def draw(self, width: int, height: int) -> list[Text]:
        state, palette, subject = self._state, self.palette, self._state.session.subject
        self._drawings, self._half = [], (width - len(GAP)) // 2
        self.hint = "g Graphviz"
        if subject and subject.patch:
            others = {"boxes": "d diff · e example", "diff": "d boxes", "example": "e boxes"}
            self.hint = f"{others[state.change]} · g Graphviz"
            if state.change == "diff":
                self.heading = Text("Difference")
                lines = diff_lines(subject.graph, subject.patch, palette)
                return [part for line in lines for part in wrap(line[2:], width, line[:2])]
            rule = "─" * (self._half - len("Before"))
            self.heading = Text.assemble(
                "Before ", (rule, f"not bold {self.border_colour}"), " After"
            )
            if state.change == "example":
                return self._example(width)
        else:
            name = subject.candidate.node if subject else state.session.selected.name
            self.heading = plain(
                f"Rejected: {name} stays as it is" if subject else f"Around {name}"
            )
        return self._boxes(width, height)

    def _boxes(self, width: int, height: int) -> list[Text]:
        scene, palette = scene_of(self._state), self.palette
        note = wrap(Text(scene.note, palette.muted), width) if scene.note else []
        is_pair = len(scene.sides) == 2
        self._drawings = draw(scene, self._half if is_pair else width, height - len(note), palette)
        if not is_pair:
            return self._drawings[0].lines + note
        before, after = (drawing.lines for drawing in self._drawings)
        padding = [Text()] * (height - len(note) - len(before))
        return side_by_side(before + padding, after, self._half, self.border_colour) + note

    def _example(self, width: int) -> list[Text]:
        evidence = self._state.evidence
        if not (evidence and evidence.example):
            text = "These nodes cannot be evaluated." if evidence else "Working out an example…"
            return wrap(Text(text, self.palette.muted), width)
        before, after = example_lines(evidence.example, self._half, self.palette)
        return side_by_side(before, after, self._half, self.border_colour)

    def clicked(self, x: int, line: int, times: int) -> None:
        side = int(len(self._drawings) == 2 and x > self._half)
        name = self._drawings and self._drawings[side].name_at(
            x - side * (self._half + len(GAP)), line
        )
        session = self._state.session
        if node := name and session.graph.get(name):
            self._do(lambda: session.select(node))
