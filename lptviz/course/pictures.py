"""A lesson's pictures: the usual ones, less all that a newcomer has not been told."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from lpt.analysis.causes import Diagnosis
from lpt.graph import Graph, Tensor
from lpt.ops.layers import LAYERS
from lptviz.draw.boxes import Box
from lptviz.draw.labels import DEQUANTIZE
from lptviz.draw.outcome import with_outcome
from lptviz.draw.scene import REJECTED, Scene, cut_scene, graph_scene
from lptviz.draw.wrapping import Label

SMALL = 40
"""Up to this many nodes, a graph is there to be read whole, as a lesson is."""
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
    """Its sides are before and after, or the columns of a tall graph."""
    titles: tuple[str, ...] = ()
    """One for each side, if they are before and after."""
    is_open: bool = False
    """Whether the last side is held back, as a question."""


def simplified(scene: Scene, start: Graph) -> Scene:
    """Without marks, shapes and operand numbers. A name stays if it tells two nodes apart."""
    ops = Counter(node.op for node in start if node.outputs and not node.outputs[0].constant)
    layers = (box for side in scene.sides for box in side if box.op in LAYERS)
    weights = {wire.source for box in layers for wire in box.inputs if wire.port == 1}

    def plain(box: Box) -> Box:
        is_ambiguous = box.name in start and ops[start[box.name].op] > 1
        is_background = box.is_context and box.op != DEQUANTIZE
        # The context is the first to go where room is short, and branches must not lose their root.
        is_fork = sum(w.source == box.name for each in scene.sides[0] for w in each.inputs) > 1
        is_weights = box.name in weights and box.output and box.output.constant
        return box._replace(
            op="Weights" if is_weights else _PLAIN_OPS.get(box.op, box.op),
            detail=Label() if is_background or box.op == "Result" else box.detail,
            notes=tuple(each for each in box.notes if each.startswith("weights")),
            inputs=tuple(wire._replace(port=None) for wire in box.inputs),
            mark=box.mark if box.mark == REJECTED else "",
            is_context=box.is_context or (box.op in ("Parameter", "Result") and not is_fork),
            is_named=is_ambiguous and box.op not in _ARITHMETIC and not is_weights,
            has_shape=False,
        )

    return scene._replace(sides=tuple(list(map(plain, side)) for side in scene.sides))


def as_it_starts(start: Graph) -> Picture:
    return _in_columns(simplified(_whole(start), start))


def as_it_ends(diagnosis: Diagnosis) -> Picture:
    """The file's nodes, with the types that they give in the end."""
    start, end = diagnosis.rewriter.timeline.start, diagnosis.rewriter.timeline.tip
    layers = {layer.node for layer in diagnosis.layers}

    def final(name: str, port: int, tensor: Tensor) -> Tensor:
        node = end.get(name)
        return node.outputs[port] if node and node.outputs[port:] else tensor

    def ended(box: Box) -> Box:
        return box._replace(
            output=box.output and final(box.name, 0, box.output),
            inputs=tuple(
                w._replace(tensor=final(w.source, w.output, w.tensor)) for w in box.inputs
            ),
            notes=(),
            is_named=box.is_named or box.name in layers,
        )

    (boxes,) = simplified(with_outcome(_whole(start), diagnosis), start).sides
    return _in_columns(Scene((list(map(ended, boxes)),)))


def _whole(graph: Graph) -> Scene:
    if len(graph) <= SMALL:
        return graph_scene(graph)
    return cut_scene(graph, next(iter(graph.parameters or graph)), SMALL // 3, "")


def _in_columns(scene: Scene) -> Picture:
    """A tall graph cut into columns. Each begins with a copy of what it reads from the last."""
    (boxes,) = scene.sides
    rows = max(box.row for box in boxes) + 1
    count = min(-(-rows // _MAX_ROWS), _MAX_COLUMNS)
    if count > 1:
        boxes = [box._replace(notes=()) for box in boxes]
    if count == _MAX_COLUMNS:  # There is room for no more than the operations.
        boxes = [
            box._replace(detail=Label(), is_named=box.is_named and box.op in LAYERS)
            for box in boxes
        ]
    columns = []
    for first, stop in pairwise(round(rows * each / count) for each in range(count + 1)):
        own = [box for box in boxes if first <= box.row < stop]
        read = {wire.source for box in own for wire in box.inputs}
        copies = [
            box._replace(row=0, inputs=(), is_context=True, mark="", notes=())
            for box in boxes
            if box.row < first and box.name in read
        ]
        if len(copies) == 1:
            copies = [copies[0]._replace(op="continued", detail=Label(), is_named=False)]
        columns.append(copies + [box._replace(row=box.row - first + bool(copies)) for box in own])
    return Picture(Scene(tuple(columns)))
