"""What a box says in the terminal, in forms from roomy to compact."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from rich.cells import cell_len, set_cell_size

from lpt.graph.types import format_shape
from lptviz.draw.boxes import Box
from lptviz.draw.labels import DEQUANTIZE
from lptviz.draw.text import printable
from lptviz.draw.words import abridged
from lptviz.draw.wrapping import Label, broken

Fullness: TypeAlias = Literal["full", "notes", "detail", "headline", "flat"]
"""Each says less than the one before. All but `flat`, one line in brackets, have a border."""
Role: TypeAlias = Literal["op", "plain", "muted", "type"]
Line: TypeAlias = list[tuple[str, Role]]

LEAST_HEIGHTS = {"full": 3, "notes": 3, "detail": 3, "headline": 3, "flat": 1}
_MAX_NAME = 28
_SHORTEST_NAME = 8
_SHORT_OPS = {
    "FakeQuantize": "FQ",
    "QuantizeLinear": "Q",
    "DequantizeLinear": "DQ",
    "ScaleShiftIE": "ScaleShift",
    "Convolution": "Conv",
    "GroupConvolution": "GroupConv",
    "ConvolutionBackpropData": "Deconv",
    "GroupConvolutionBackpropData": "GroupDeconv",
    # Their details are formulas, which say it all.
    **dict.fromkeys((DEQUANTIZE, "Add", "Subtract", "Multiply", "Divide"), ""),
}


class Form(NamedTuple):
    subject: Fullness
    context: Fullness = "flat"
    keeps: Literal["all", "operands", "none"] = "all"
    """Which of the context is drawn. Without `operands`, an Add might seem to have one input."""
    beside: int = 34
    """A box is cut to this width, if need be, so that another can stand beside it."""

    def fullness(self, box: Box) -> Fullness:
        return self.context if box.is_context else self.subject


FORMS = (
    Form("full", "full"),
    Form("full"),
    Form("notes"),
    Form("notes", keeps="operands"),
    Form("detail", beside=20),
    Form("detail", keeps="operands", beside=20),
    Form("headline", beside=16),
    Form("headline", keeps="operands", beside=16),
    Form("flat", beside=14),
    Form("flat", keeps="operands", beside=14),
    Form("flat", keeps="none", beside=14),
)


def padding(fullness: Fullness) -> int:
    """The cells between each outer edge of a box and its text."""
    return 1 if fullness == "flat" else 2


class Inside(NamedTuple):
    lines: list[Line]
    """Each is exactly as wide as the box has room."""
    on_border: str = ""
    """The type, where the lines have no room for it."""


def wanted_width(box: Box, fullness: Fullness) -> int:
    """The width at which nothing but a long name is cut."""
    name = cell_len(_name(box, _MAX_NAME)) if box.is_named else 0
    head = cell_len(f"{box.op} {box.detail}") + 2 + len(_type(box))
    widths = [head]
    if fullness == "full":
        widths.append(name + 2 + len(_shape(box)))
    elif box.is_context and box.is_named and box.op != DEQUANTIZE:
        widths = [name + 2 + cell_len(box.op) + 2 + len(_type(box))]
    elif box.is_named and not box.mark:
        widths.append(head + 2 + name)
    if fullness in ("full", "notes"):
        widths += map(cell_len, box.notes)
    return max(widths) + 2 * padding(fullness)


def inside(box: Box, fullness: Fullness, width: int) -> Inside:
    if fullness == "flat":
        return Inside([_headline(box, _type(box), width)])
    kind, whole = _type(box), f"{box.op} {box.detail}".strip()
    short = f"{_SHORT_OPS.get(box.op, box.op)} {box.detail}".strip()
    if cell_len(f"{whole if fullness == 'full' else short} {kind}") <= width:
        found, on_border = [_headline(box, kind, width, named=fullness != "full")], ""
    elif fullness == "headline" or (fullness != "full" and cell_len(short) <= width):
        found, on_border = [_headline(box, "", width)], kind
    elif fullness == "detail" and box.op == "FakeQuantize" and box.detail:
        first, *rest = broken(Label(*box.detail.parts[1:]) or box.detail, width - len("FQ "))
        found = [_line([("FQ", "op"), (f" {first}", "plain")], "", "plain", width)]
        found, on_border = found + [line for each in rest for line in _paragraph(each, width)], kind
    elif fullness == "full" or short != box.detail:
        op = box.op if cell_len(f"{box.op} {kind}") <= width else _SHORT_OPS.get(box.op) or box.op
        found, on_border = [_line([(op, "op")], kind, "type", width)], ""
        found += _paragraph(box.detail, width)
    else:
        found, on_border = _paragraph(box.detail, width), kind
    if fullness in ("full", "notes"):
        found += [line for note in box.notes for line in _paragraph(note, width)]
    if fullness == "full" and box.is_named and box.op != "Result":
        found += _name_and_shape(box, width)
    return Inside(found, on_border)


def _name_and_shape(box: Box, width: int) -> list[Line]:
    shape = _shape(box)
    room = width - len(shape) - 1
    if room >= cell_len(_name(box, _SHORTEST_NAME)):
        return [_line([(_name(box, room), "muted")], shape, "muted", width)]
    return [_line([(text, "muted")], "", "muted", width) for text in (_name(box, width), shape)]


def _headline(box: Box, kind: str, width: int, named: bool = True) -> Line:
    op, detail = box.op, str(box.detail)
    room, named = width - len(kind) - bool(kind), named and box.is_named
    if named and box.is_context and op != DEQUANTIZE:
        name = _name(box, room)
        words: Line = [(name, "plain")]
        if cell_len(f"{name}  {op}") <= room:
            words.append((f"  {op}", "muted"))
        return _line(words, kind, "type", width)
    if cell_len(f"{op} {detail}".strip()) > room:
        op = _SHORT_OPS.get(op, op)
        if detail and not op and kind == "f32" and cell_len(detail.replace(" ", "")) > room:
            kind, room = "", width
        detail = box.detail.within(room - cell_len(op) - bool(op))
        op = op or ("" if detail else box.op)
    words = [(op, "op"), (f" {detail}" if op and detail else detail, "plain")]
    spare = room - sum(cell_len(text) for text, _ in words) - 3
    has_room = detail == box.detail and spare >= cell_len(_name(box, _SHORTEST_NAME))
    if named and has_room and op != "Result":
        words.append((f"  {_name(box, spare)}", "muted"))
    return _line(words, kind, "type", width)


def _paragraph(text: str, width: int) -> list[Line]:
    return [_line([(part, "plain")], "", "plain", width) for part in broken(text, width)]


def _line(words: Line, right: str, role: Role, width: int) -> Line:
    """`words` at the left, cut where they would run into `right`."""
    right = _cut(f" {right}", width - 3) if right else ""
    room = width - cell_len(right)
    line: Line = []
    for text, its_role in words:
        line.append((_cut(text, room), its_role))
        room -= cell_len(line[-1][0])
    return [*line, (" " * room + right, role)]


def _cut(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    return f"{set_cell_size(text, width - 1).rstrip()}…" if width > 0 else ""


def _name(box: Box, width: int) -> str:
    """The user knows a Result by the name of its output."""
    name = box.detail if box.op == "Result" else box.name
    most = max(width, 0)
    while cell_len(abridged(name, most)) > width and most:
        most -= 1
    return abridged(name, most)


def _type(box: Box) -> str:
    return box.operands or (printable(box.output.type) if box.output else "")


def _shape(box: Box) -> str:
    return format_shape(box.output.shape) if box.output and box.has_shape else ""
