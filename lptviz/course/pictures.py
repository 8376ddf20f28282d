"""A lesson's pictures: the usual ones, less all that a newcomer has not been told."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from lpt.graph import Graph
from lptviz.draw.boxes import Box
from lptviz.draw.labels import DEQUANTIZE
from lptviz.draw.scene import REJECTED, Scene
from lptviz.draw.wrapping import Label

_PLAIN_OPS = {
    "Parameter": "Input",
    "Result": "Output",
    "ScaleShiftIE": "ScaleShift",
    "PowerIE": "Power",
}
_ARITHMETIC = DEQUANTIZE, "Multiply", "Subtract", "Convert", "Result"
_MAX_ROWS = 7
_MAX_COLUMNS = 3


class Picture(NamedTuple):
    scene: Scene
    titles: tuple[str, ...] = ()
    """One for each side, if they are before and after."""
    is_open: bool = False
    """Whether the last side is held back, as a question."""


def simplified(scene: Scene, start: Graph) -> Scene:
    """Without marks, shapes and operand numbers. A name stays if it tells two nodes apart."""
    ops = Counter(node.op for node in start if node.outputs and not node.outputs[0].constant)

    def plain(box: Box) -> Box:
        is_ambiguous = box.name in start and ops[start[box.name].op] > 1
        return box._replace(
            op=_PLAIN_OPS.get(box.op, box.op),
            detail=Label() if box.op == "Result" else box.detail,
            notes=tuple(each for each in box.notes if each.startswith("weights")),
            inputs=tuple(wire._replace(port=None) for wire in box.inputs),
            mark=box.mark if box.mark == REJECTED else "",
            is_context=box.is_context or box.op in ("Parameter", "Result"),
            is_named=is_ambiguous and box.op not in _ARITHMETIC,
            has_shape=False,
        )

    return scene._replace(sides=tuple(list(map(plain, side)) for side in scene.sides))


def in_columns(scene: Scene) -> Scene:
    """A tall graph cut into columns. Each begins with a copy of what it reads from the last."""
    (boxes,) = scene.sides
    rows = max(box.row for box in boxes) + 1
    count = min(-(-rows // _MAX_ROWS), _MAX_COLUMNS)
    columns = []
    for first, stop in pairwise(round(rows * each / count) for each in range(count + 1)):
        own = [box for box in boxes if first <= box.row < stop]
        read = {wire.source for box in own for wire in box.inputs}
        copies = [
            box._replace(row=0, inputs=(), is_context=True, mark="", notes=())
            for box in boxes
            if box.row < first and box.name in read
        ]
        columns.append(copies + [box._replace(row=box.row - first + bool(copies)) for box in own])
    return scene._replace(sides=tuple(columns))
