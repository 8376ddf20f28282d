"""How boxes, edges and headings look in Graphviz.

Text from a model goes only into HTML-like labels, through `_escaped`.
"""

from __future__ import annotations

import html
from collections.abc import Iterable
from typing import NamedTuple

from lpt.analysis.diff import ADDED, CHANGED, REMOVED
from lpt.graph.types import is_code
from lptviz.draw.boxes import Box, Wire
from lptviz.draw.labels import tensor_text
from lptviz.draw.palette import LIGHT
from lptviz.draw.scene import FOCUS, REJECTED, Scene
from lptviz.draw.text import printable, shorten
from lptviz.draw.words import abridged
from lptviz.draw.wrapping import broken

INT8_FILL = "#ddeeff"
PANEL_FILL = "#f5f6f9"
_BOX_COLUMNS = 36
_NOTE_COLUMNS = 42
_TITLE_COLUMNS = 72
_CAPTION_COLUMNS = 88
_LINE_SPACING = 1.45
"""More than any font takes, so that the height of a row does not depend on the fonts at hand."""
_BOX_PADDING = 14
_LABEL_HEIGHT = 17


class _Mark(NamedTuple):
    word: str
    outline: dict[str, str]
    in_legend: str = 'border="2"'


_MARKS = {
    REMOVED: _Mark(
        "removed",
        {"style": "rounded,filled,dashed", "penwidth": "1.6"},
        'border="1" style="dashed"',
    ),
    ADDED: _Mark("added", {"penwidth": "2.6"}),
    CHANGED: _Mark("changed", {"penwidth": "1.2", "peripheries": "2"}, 'border="1"'),
    REJECTED: _Mark("rejected", {"penwidth": "2.6"}),
    FOCUS: _Mark("selected", {"penwidth": "2.6"}),
}


class Caption(NamedTuple):
    text: str
    colour: str = LIGHT.real


class Line(NamedTuple):
    text: str
    size: float
    colour: str = LIGHT.text
    bold: bool = False

    def cell(self, attributes: str = "") -> str:
        body = f"<b>{_escaped(self.text)}</b>" if self.bold else _escaped(self.text)
        font = f'<font point-size="{self.size:.3g}" color="{self.colour}">{body}</font>'
        return f"<td{attributes and ' '}{attributes}>{font}</td>"


def box_look(box: Box) -> dict[str, str]:
    rows = [line.cell() for line in box_lines(box)]
    look = {
        "fillcolor": INT8_FILL if box.on_codes else LIGHT.background,
        "color": LIGHT.integer if box.on_codes else LIGHT.real,
    }
    if box.mark:
        colour = LIGHT.of_mark(box.mark)
        rows[0] = (
            Line(box.mark, 18, colour, True).cell(f'rowspan="{len(rows)}" width="22" align="left"')
            + rows[0]
        )
        look |= {"color": colour} | _MARKS[box.mark].outline
    elif box.is_context:
        look |= {"color": LIGHT.muted, "penwidth": "0.5"}
    return look | {"label": f"<{_table(rows)}>"}


def max_height(box: Box) -> float:
    """In points."""
    text = sum(line.size * _LINE_SPACING for line in box_lines(box))
    return text + _BOX_PADDING + 8 * (box.mark == CHANGED)


def box_lines(box: Box, columns: int = _BOX_COLUMNS) -> list[Line]:
    ink = LIGHT.real if box.is_context else LIGHT.text
    lines = [Line(shorten(box.op, _BOX_COLUMNS), 12, ink, bold=True)]
    lines += (Line(part, 11, ink) for part in broken(box.detail, columns))
    for note in box.notes:
        lines += (Line(part, 10, LIGHT.real) for part in broken(note, _NOTE_COLUMNS))
    if box.op != "Result":
        lines.append(Line(abridged(box.name, columns + 6), 9, LIGHT.muted))
    return lines


def wire_words(wire: Wire) -> str:
    words = f"{'' if wire.port is None else f'#{wire.port} '}{tensor_text(wire.tensor)}"
    return f"{words} (output {wire.output})" if wire.output else words


def edge_look(wire: Wire) -> dict[str, str]:
    colour, on_codes = LIGHT.of_type(wire.tensor.type), is_code(wire.tensor.type)
    cell = Line(wire_words(wire), 10, colour, on_codes).cell()
    return {
        "label": f"<{_table([_gap(4, _LABEL_HEIGHT) + cell + _gap(4)])}>",
        "color": colour,
        "penwidth": "2.2" if on_codes else "1",
    }


def blank_edge_label(width: int = 1, height: int = _LABEL_HEIGHT) -> str:
    """By default as high as the label of a real edge."""
    return f"<{_table([_gap(width, height)])}>"


def side_label(name: str) -> str:
    return f"<{_table([Line(name, 13, LIGHT.real, bold=True).cell()])}>"


def label(cells: Iterable[Line]) -> str:
    """Pieces of text side by side."""
    return f"<{_table([''.join(each.cell() for each in cells)])}>"


def heading(
    title: str, captions: Iterable[Caption], scene: Scene | None = None, region: str = ""
) -> str:
    """The title, the captions and a scene's legend, in which `region` says what blue means."""
    lines = [Line(part, 17, bold=True) for part in broken(printable(title), _TITLE_COLUMNS)]
    for text, colour in captions:
        lines += [Line(part, 12, colour) for part in broken(printable(text), _CAPTION_COLUMNS)]
    rows = [line.cell('cellpadding="2"') for line in lines]
    rows += [_gap(1, 8), f"<td>{_legend(scene, region)}</td>"] if scene else []
    return f"<{_table([*rows, _gap(1, 10)])}>"


def _legend(scene: Scene, region: str) -> str:
    def chip(words: str, colour: str, look: str = 'border="1"') -> str:
        return Line(f"\xa0{words}\xa0", 10, colour).cell(f'{look} color="{colour}" cellpadding="2"')

    boxes = [box for side in scene.sides for box in side]
    marks = {box.mark for box in boxes}
    chips = [chip(region, LIGHT.integer, f'border="1" bgcolor="{INT8_FILL}"')]
    chips.append(chip("in float", LIGHT.real))
    chips += [
        chip(f"{mark} {look.word}", LIGHT.of_mark(mark), look.in_legend)
        for mark, look in _MARKS.items()
        if mark in marks
    ]
    if any(wire.port is not None for box in boxes for wire in box.inputs):
        chips.append(chip("#0 is the first operand", LIGHT.real, 'border="0"'))
    return _table([_gap(6).join(chips)])


def _table(rows: Iterable[str]) -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table border="0" cellborder="0" cellspacing="0" cellpadding="1">{body}</table>'


def _gap(width: int, height: int = 1) -> str:
    return f'<td width="{width}" height="{height}"></td>'


def _escaped(text: str) -> str:
    """Graphviz expands `\\N` even here, and refuses a tag without text."""
    return html.escape(text).replace("\\", "\\\\").replace("]", "&#93;") or " "
