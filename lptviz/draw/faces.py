"""What a box says in the terminal, in forms from roomy to compact."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple, TypeAlias

from rich.cells import cell_len, set_cell_size

from lpt.graph.types import format_shape
from lptviz.draw.boxes import DEQUANTIZE, Box
from lptviz.draw.text import printable, shorten

Face: TypeAlias = Literal["full", "notes", "headline", "flat"]
"""All but `flat`, which is one line in brackets, have a border."""
Role: TypeAlias = Literal["op", "plain", "muted", "type"]
Line: TypeAlias = list[tuple[str, Role]]

LEAST_HEIGHTS = {"full": 4, "notes": 3, "headline": 3, "flat": 1}
_LONGEST_NAME = 28
_SHORTEST_NAME = 8
_SHORT_OPS = {
    "FakeQuantize": "FQ",
    "QuantizeLinear": "Q",
    "DequantizeLinear": "DQ",
    "Convolution": "Conv",
    "GroupConvolution": "GroupConv",
    "ConvolutionBackpropData": "Deconv",
    "GroupConvolutionBackpropData": "GroupDeconv",
    # Their details are formulas, which say it all.
    **dict.fromkeys((DEQUANTIZE, "Add", "Subtract", "Multiply", "Divide"), ""),
}
_CONDENSING = (
    (" … ", "…"),
    ("^256 levels, ", ""),
    (" by channel| = .*", ""),
    (r"\[[^]]*\]", "[…]"),
    (", .*| → .*", ""),
    (" ([−+·]) ", r"\1"),
    (r"·[^·]+$", "·s"),
    (r"^\(([qx]).+\)", r"(\1−z)"),
)


class Form(NamedTuple):
    subject: Face
    context: Face | None

    def face(self, box: Box) -> Face:
        return self.context if box.is_context and self.context else self.subject


FORMS = (
    Form("full", "full"),
    Form("full", "flat"),
    Form("notes", "flat"),
    Form("notes", None),
    Form("headline", "flat"),
    Form("headline", None),
    Form("flat", "flat"),
    Form("flat", None),
)


def padding(face: Face) -> int:
    """The cells between each outer edge of a box and its text."""
    return 1 if face == "flat" else 2


def wanted_width(box: Box, face: Face) -> int:
    """The width at which nothing but a long name is cut."""
    name = min(cell_len(printable(box.name)), _LONGEST_NAME)
    head = cell_len(f"{box.op} {box.detail}") + 2 + len(_type(box))
    widths = [head]
    if face == "full":
        widths.append(name + 2 + len(_shape(box)))
    elif box.is_context:
        widths = [name + 2 + cell_len(box.op) + 2 + len(_type(box))]
    elif not box.mark:
        widths.append(head + 2 + name)
    if face in ("full", "notes"):
        widths += map(cell_len, box.notes)
    return max(widths) + 2 * padding(face)


def lines(box: Box, face: Face, width: int) -> list[Line]:
    """The inside of a box, each line exactly `width` cells wide."""
    if face != "full":
        found = [_headline(box, width)]
    elif not box.detail or cell_len(f"{box.op} {box.detail}  {_type(box)}") <= width:
        found = [_line([(box.op, "op"), (f" {box.detail}", "plain")], _type(box), "type", width)]
    else:
        found = [_line([(box.op, "op")], _type(box), "type", width), *_wrapped(box.detail, width)]
    if face in ("full", "notes"):
        found += [_plain(note, width) for note in box.notes]
    if face == "full":
        shape = _shape(box)
        name = _name(box, max(width - len(shape) - 2, _SHORTEST_NAME))
        found.append(_line([(name, "muted")], shape, "muted", width))
    return found


def _headline(box: Box, width: int) -> Line:
    op, detail, kind = box.op, box.detail, _type(box)
    room = width - len(kind) - 1
    if box.is_context and op != DEQUANTIZE:
        name = _name(box, room)
        words: Line = [(name, "plain")]
        if cell_len(f"{name}  {op}") < room:
            words.append((f"  {op}", "muted"))
        return _line(words, kind, "type", width)
    if cell_len(f"{op} {detail}".strip()) > room:
        op = _SHORT_OPS.get(op, op)
        if detail and not op and kind == "f32" and cell_len(detail.replace(" ", "")) > room:
            kind, room = "", width
        detail = _condensed(detail, room - cell_len(op) - bool(op))
        op = op or ("" if detail else box.op)
    words = [(op, "op"), (f" {detail}" if op and detail else detail, "plain")]
    spare = room - sum(cell_len(text) for text, _ in words) - 3
    if detail == box.detail and spare >= min(_SHORTEST_NAME, len(box.name)):
        words.append((f"  {_name(box, spare)}", "muted"))
    return _line(words, kind, "type", width)


def _wrapped(detail: str, width: int) -> list[Line]:
    parts = [detail] if cell_len(detail) <= width else detail.split(", ", 1)
    return [_plain(part, width) for part in parts]


def _plain(text: str, width: int) -> Line:
    return _line([(_condensed(text, width), "plain")], "", "plain", width)


def _condensed(text: str, width: int) -> str:
    """Drop what says least. A number is never cut short, as it would read as another."""
    for pattern, shorter in _CONDENSING:
        if cell_len(text) > width:
            text = re.sub(pattern, shorter, text)
    while cell_len(text) > width:
        kept = text.removesuffix(" …").rpartition(" ")[0]
        text = kept and f"{kept.rstrip(',')} …"
        if not text:
            break
    return text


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
    name = printable(box.name)
    most = max(width, 0)
    while cell_len(shorten(name, most)) > width and most:
        most -= 1
    return shorten(name, most)


def _type(box: Box) -> str:
    return printable(box.output.type) if box.output else ""


def _shape(box: Box) -> str:
    return format_shape(box.output.shape) if box.output else ""
