"""A window of the rail's rows, each with its wires and its columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from rich.cells import set_cell_size
from rich.text import Text

from lpt.analysis.neighbours import is_constant
from lpt.graph import OMITTED, Graph, Node, Tensor
from lpt.graph.types import format_shape, is_code
from lpt.ops import primary
from lpt.ops.layers import LAYERS
from lptviz.draw.labels import DEQUANTIZE, detail, formula, in_place_text, told_by_detail
from lptviz.draw.palette import Palette
from lptviz.draw.rail.lanes import Cell, Lanes
from lptviz.draw.rail.rows import RailRow, RowIndex, Rows
from lptviz.draw.text import printable, shorten
from lptviz.draw.words import abridged, cut_off, short_op

LOOK_BACK = 32
"""Rows above the window that are laid out too, for the wires that only pass through it."""
_MAX_CONSTANTS = 4
_ADDED_BY_RULES = len("/multiply")
_GOOD_NAME, _GOOD_DETAILS, _LEAST_MARK = 26, 36, 16
_SHORTEST_SCOPE = 8
_SIGNS = {"Parameter": "▽▼", "Result": "□■"}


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
        ops = sorted(len(node.plain_op) for node in nodes) or [0]
        shapes = {node.output.shape for node in nodes if node.outputs}
        forks = sum(not start.sole_consumer(value) for node in nodes for value in node.outputs)
        return cls(
            lanes=min(forks + len(start.parameters), 4) or 1,
            name=names[len(names) * 49 // 50] + _ADDED_BY_RULES,
            op=max(len(DEQUANTIZE), ops[len(ops) * 19 // 20]),
            type=len("u8×i8") if any(primary(node).op in LAYERS for node in nodes) else len("bf16"),
            shape=min(max((len(format_shape(shape)) for shape in shapes), default=0), 16),
        )

    def within(self, width: int) -> Columns:
        """The widths in a line of `width`. Names go before details, which other panes repeat."""
        lanes = min(self.lanes, max(width, 0) // 28 + 1)
        op = min(self.op, 8 if width < 70 and self.name > 24 else 12 if width < 100 else 16)
        rest = width - 2 * lanes - len("● ") - op - self.type - 3
        name = max(min(self.name, rest - min(max(rest * 2 // 5, _LEAST_MARK), _GOOD_DETAILS)), 4)
        if self.name > _GOOD_NAME > name:
            name = max(min(self.name, rest - len("float")), 4)
        has_shape = rest - name - self.shape >= _GOOD_DETAILS
        return Columns(lanes, name, op, self.type, self.shape if has_shape else 0)


class Remarks(NamedTuple):
    """What the debugger has to say of a row."""

    match: Text | None = None
    """Shown in place of the node's details."""
    verdict: Text | None = None
    """Shown at the right end."""
    int8_types: str = ""
    """For a layer that runs in int8, the types that it multiplies."""
    is_highlighted: bool = False


class Rail:
    """A window on the rows. It remembers its lanes while it scrolls through one graph."""

    def __init__(self, rows: Rows, top: RowIndex) -> None:
        self.rows = rows
        self.top = top
        self.shown: list[RailRow] = []
        self.scope = ""
        """The start that the names in sight share, which `…` stands for."""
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
        self.scope = _common_scope([shown_name(row.node) for row in self.shown], columns.name)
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
        element_type = tensor.type if tensor else ""
        is_integer = bool(said.int8_types) or is_code(element_type)
        precision = palette.integer if is_integer else palette.real
        colour = palette.muted if is_minor else palette.text
        line.append(f"{_SIGNS.get(node.op, '○●')[is_integer]} ", precision)
        name = shown_name(node)
        if self.scope and name.startswith(self.scope):
            name = f"…{name[len(self.scope) - 1 :]}"
        style = f"bold {palette.focus}" if said.is_highlighted else colour
        line.append(_cell(abridged(name, columns.name), columns.name), style)
        if said.match and width - line.cell_len - columns.op - columns.type - 2 < _LEAST_MARK:
            said.match.truncate(max(width - line.cell_len, 1), overflow="ellipsis", pad=True)
            return line.append_text(said.match)
        op = short_op(DEQUANTIZE if row.dequantization else node.plain_op, columns.op)
        line.append(_cell(op, columns.op), palette.integer if said.int8_types else colour)
        types = cut_off(said.int8_types or element_type, columns.type)
        line.append(_cell(types, columns.type), precision)
        if columns.shape:
            shape = format_shape(tensor.shape) if tensor and not row.dequantization else ""
            line.append(_cell(shape, columns.shape) + " ", palette.muted)
        room = width - line.cell_len
        verdict = Text.assemble(" ", said.verdict) if said.verdict else Text()
        if said.match and room - verdict.cell_len < min(said.match.cell_len, 24):
            verdict = Text()
        if (room := room - verdict.cell_len) > 0:
            tail = said.match or Text(self._details(row, room), palette.muted)
            tail.truncate(room, overflow="ellipsis", pad=True)
            line.append_text(tail)
        line.append_text(verdict if room >= 0 else verdict[1:])
        line.truncate(width, overflow="ellipsis", pad=True)
        return line

    def _details(self, row: RailRow, width: int) -> str:
        """The node's detail, and then as many of its constants as there is room for."""
        if row.dequantization:
            return formula(row.dequantization).within(width)
        node, told = row.node, told_by_detail(row.node)
        if node.op == "Result":
            return ""
        text = detail(node).within(width)
        for port, tensor in enumerate(node.inputs[:_MAX_CONSTANTS]):
            if (
                tensor.constant
                and tensor is not OMITTED
                and port not in told
                and node.plain_op != "Reshape"
            ):
                room = width - len(text) - len("  ‹›" if text else "‹›")
                if not (constant := in_place_text(self.rows.graph, tensor).within(room)):
                    break
                text = f"{text}  ‹{constant}›".lstrip()
        return text


def shown_name(node: Node) -> str:
    """An output goes by the name that the model gives it."""
    return str(node.attrs["name"]) if node.op == "Result" else node.name


def _common_scope(names: list[str], width: int) -> str:
    """The start, up to a `/` or `.`, whose removal lets the most of these names fit."""
    saved: Counter[str] = Counter()
    sharing: Counter[str] = Counter()
    for name in names:
        excess = len(name) - width
        for end, char in enumerate(name[:200][:-1], 1):
            if char in "/." and end > _SHORTEST_SCOPE:
                saved[name[:end]] += max(min(excess, end - len("…/")), 0)
                sharing[name[:end]] += 1
    shared = [each for each in saved if sharing[each] > max(len(names) // 4, 1)]
    best = max(shared, key=saved.__getitem__, default="")
    return best if saved[best] else ""


def _wires(cells: list[Cell], width: int, palette: Palette) -> Text:
    line = Text()
    for glyph, element_type in cells:
        line.append(glyph, None if glyph == " " else palette.of_type(element_type))
    return line.append(" " * (width - len(cells)))


def _cell(text: str, width: int) -> str:
    return set_cell_size(shorten(printable(text), width), width) + " "
