"""A window of the rail's rows, each with its wires and its columns."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from rich.cells import set_cell_size
from rich.text import Text

from lpt.analysis.neighbours import is_constant
from lpt.graph import Graph, Node, Tensor
from lpt.graph.types import format_shape
from lptviz.draw.labels import DEQUANTIZE, detail, formula, in_place_text, told_by_detail
from lptviz.draw.palette import Palette
from lptviz.draw.rail.lanes import Cell, Lanes
from lptviz.draw.rail.rows import RailRow, RowIndex, Rows
from lptviz.draw.text import printable, shorten
from lptviz.draw.words import abridged, cut_off, short_op

LOOK_BACK = 32
"""Rows above the window that are laid out too, for the wires that only pass through it."""
_MAX_CONSTANTS = 4
_ADDED_BY_RULES = 6


class Columns(NamedTuple):
    """Widths that hold for a whole model, so that nothing shifts as one scrolls or steps."""

    lanes: int
    name: int
    op: int
    type: int
    shape: int

    @classmethod
    def needed_by(cls, start: Graph) -> Columns:
        nodes = [node for node in start if not is_constant(node)]
        names = sorted(len(node.name) for node in nodes) or [0]
        shapes = {node.output.shape for node in nodes if node.outputs}
        forks = sum(not start.sole_consumer(value) for node in nodes for value in node.outputs)
        return cls(
            lanes=min(forks + len(start.parameters), 4) or 1,
            name=names[len(names) * 9 // 10] + _ADDED_BY_RULES,
            op=max([len(DEQUANTIZE), *(len(node.op) for node in nodes)]),
            type=max([3, *(len(value.type) for node in nodes for value in node.outputs)]),
            shape=max((len(format_shape(shape)) for shape in shapes), default=0),
        )

    def within(self, width: int) -> Columns:
        """Short of room, long names count for more than the details, which other panes repeat."""
        lanes, type_width = min(self.lanes, max(width, 0) // 24 + 1), min(self.type, 4)
        is_tight = width < 70 and self.name > 24
        op = min(self.op, 8 if is_tight else 12 if width < 80 else 16)
        rest = width - 2 * lanes - op - type_width - 3
        name = max(min(self.name, rest - 14 if is_tight else rest // 2), 4)
        shape = min(self.shape, 14)
        return Columns(lanes, name, op, type_width, shape if rest - name - shape >= 24 else 0)


class Remarks(NamedTuple):
    """What the debugger has to say of a row."""

    match: Text | None = None
    """Shown in place of the node's details."""
    verdict: str = ""
    is_highlighted: bool = False


class Rail:
    """A window on the rows. It remembers its lanes while it scrolls through one graph."""

    def __init__(self, rows: Rows, top: RowIndex) -> None:
        self.rows = rows
        self.top = top
        self.shown: list[RailRow] = []
        self._kept: dict[Tensor, int] = {}

    def draw(
        self,
        width: int,
        height: int,
        columns: Columns,
        palette: Palette,
        remarks: Callable[[RailRow], Remarks],
    ) -> list[Text]:
        self.shown = self.rows.window(self.top, height)
        if not self.shown:
            return []
        self.top = self.shown[0].place
        above = list(islice(self.rows.upwards(self.top), LOOK_BACK))[::-1]
        columns = columns.within(width)
        most = columns.lanes + max(columns.name - 10, 0) // 2
        lanes = Lanes(self.rows.graph, above + self.shown, most, self._kept)
        self._kept = lanes.by_value
        wires = [lanes.draw(len(above) + index) for index in range(len(self.shown))]
        gutter = max(2 * columns.lanes, *(len(cells) + 1 for cells in wires))
        columns = columns._replace(name=max(columns.name + 2 * columns.lanes - gutter, 1))
        return [
            self._line(row, _wires(cells, gutter, palette), width, columns, palette, remarks(row))
            for row, cells in zip(self.shown, wires, strict=True)
        ]

    def _line(
        self,
        row: RailRow,
        line: Text,
        width: int,
        columns: Columns,
        palette: Palette,
        said: Remarks,
    ) -> Text:
        node = row.node
        tensor = next(iter(node.outputs or node.inputs), None)
        is_minor = row.dequantization or is_constant(node)
        is_int8 = said.verdict == "int8"
        colour = palette.muted if is_minor else palette.text
        style = f"bold {palette.focus}" if said.is_highlighted else colour
        line.append(_cell(abridged(shown_name(node), columns.name), columns.name), style)
        op = short_op(DEQUANTIZE if row.dequantization else node.op, columns.op)
        line.append(_cell(op, columns.op), palette.integer if is_int8 else colour)
        element_type = tensor.type if tensor else ""
        line.append(
            _cell(cut_off(element_type, columns.type), columns.type), palette.of_type(element_type)
        )
        if columns.shape:
            shape = format_shape(tensor.shape) if tensor and not row.dequantization else ""
            line.append(_cell(shape, columns.shape) + " ", palette.muted)
        room, verdict = width - line.cell_len, said.verdict and f" {said.verdict}"
        if said.match and room - len(verdict) < min(said.match.cell_len, 24):
            verdict = ""
        room = max(room - len(verdict), 1)
        tail = said.match or Text(self._details(row, room), palette.muted)
        tail.truncate(room, overflow="ellipsis", pad=True)
        return line.append_text(tail).append(
            verdict, f"bold {palette.integer}" if is_int8 else palette.muted
        )

    def _details(self, row: RailRow, width: int) -> str:
        """The node's detail, and then as many of its constants as there is room for."""
        if row.dequantization:
            return formula(row.dequantization).within(width)
        node, told = row.node, told_by_detail(row.node)
        if node.op == "Result":
            return ""
        text = detail(node).within(width)
        for port, tensor in enumerate(node.inputs[:_MAX_CONSTANTS]):
            if tensor.constant and port not in told and node.op != "Reshape":
                room = width - len(text) - len("  ‹›" if text else "‹›")
                if not (constant := in_place_text(self.rows.graph, tensor).within(room)):
                    break
                text = f"{text}  ‹{constant}›".lstrip()
        return text


def shown_name(node: Node) -> str:
    """An output goes by the name that the model gives it."""
    return str(node.attrs["name"]) if node.op == "Result" else node.name


def _wires(cells: list[Cell], width: int, palette: Palette) -> Text:
    line = Text()
    for glyph, element_type in cells:
        line.append(glyph, None if glyph == " " else palette.of_type(element_type))
    return line.append(" " * (width - len(cells)))


def _cell(text: str, width: int) -> str:
    return set_cell_size(shorten(printable(text), width), width) + " "
