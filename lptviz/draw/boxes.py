"""Some nodes of a graph as labelled boxes and the wires between them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from lpt.graph import Graph, Node, Tensor
from lpt.graph.types import format_shape, size
from lpt.rules.dequantization import Dequantization
from lpt.targets.kernels import LAYERS, Codes
from lptviz.draw import labels
from lptviz.draw.palette import is_code
from lptviz.draw.text import printable

DEQUANTIZE = "Dequantize"
MOST_CONSTANTS = 4
_ROLES = {
    **dict.fromkeys(LAYERS, ("data", "weights")),
    **dict.fromkeys(("Reshape", "Broadcast"), ("data", "shape")),
    **dict.fromkeys(("Squeeze", "Unsqueeze", "MVN", "ReduceMean", "ReduceMax"), ("data", "axes")),
    **dict.fromkeys(("Add", "Subtract", "Multiply", "Divide", "Power"), ("by", "by")),
    "Transpose": ("data", "order"),
    "PRelu": ("data", "slope"),
    "Pad": ("data", "before", "after", "value"),
    "Gather": ("data", "indices", "axis"),
    "Split": ("data", "axis"),
    "VariadicSplit": ("data", "axis", "lengths"),
    "Slice": ("data", "start", "stop", "step", "axes"),
    "StridedSlice": ("data", "begin", "end", "stride"),
    "ScaleShiftIE": ("data", "scale", "shift"),
}


class Wire(NamedTuple):
    source: str
    output: int
    port: int | None
    """`None` where the reader has no other input to mistake it for."""
    tensor: Tensor


class Box(NamedTuple):
    """Its texts are printable, except for the name, which is the node's own."""

    name: str
    op: str
    detail: str
    notes: tuple[str, ...]
    """Its constants, and what the picture leaves out."""
    output: Tensor | None
    inputs: tuple[Wire, ...]
    on_codes: bool
    """Whether it is in the int8 region: it gives codes, or is a layer that reads only codes."""
    mark: str = ""
    is_context: bool = False
    row: int = 0


def make_boxes(
    graph: Graph,
    subject: Mapping[Node, str],
    context: Collection[Node],
    fold: bool,
    most_wires: int | None = None,
) -> list[Box]:
    """`subject` holds each node's mark. A constant that is not among the nodes is put in place."""
    folds = _folds(graph, subject, context) if fold else {}
    inner = {node for found in folds.values() for node in found.nodes[:-1]}
    shown = {*subject, *context}
    boxes = []
    for node in (*subject, *context):
        if node in inner:
            continue
        found = folds.get(node)
        inputs = (found.data,) if found else node.inputs
        wires = tuple(islice(_wires(graph, inputs, shown), most_wires))
        notes = []
        if node in subject:
            notes += _constants(graph, node, found, {wire.tensor for wire in wires})
            notes += _left_out(graph, node, inputs, wires, shown)
        boxes.append(
            Box(
                node.name,
                DEQUANTIZE if found else printable(node.op),
                labels.formula(found) if found else labels.detail(node),
                tuple(notes),
                node.output if node.outputs else None,
                wires,
                _on_codes(graph, node),
                subject.get(node, ""),
                node not in subject,
            )
        )
    return boxes


def _folds(
    graph: Graph, subject: Mapping[Node, str], context: Collection[Node]
) -> dict[Node, Dequantization]:
    """By their last nodes. None joins subject and context, or hides a mark that its end lacks."""
    folds = {}
    for group in (subject, context):
        for node in group:
            found = labels.folded_at(graph, node)
            if not found or any(each not in group for each in found.nodes):
                continue
            if subject.get(node) or not any(map(subject.get, found.nodes)):
                folds[node] = found
    return folds


def _wires(graph: Graph, inputs: tuple[Tensor, ...], shown: set[Node]) -> Iterator[Wire]:
    others_vary = any(tensor.constant is None for tensor in inputs[1:])
    numbered = others_vary or any(graph.producer(tensor) in shown for tensor in inputs[1:])
    for port, tensor in enumerate(inputs):
        source = graph.producer(tensor)
        if source and source in shown:
            output = source.outputs.index(tensor)
            yield Wire(source.name, output, port if numbered else None, tensor)


def _constants(
    graph: Graph, node: Node, found: Dequantization | None, wired: set[Tensor]
) -> list[str]:
    if found:
        roles: tuple[str, ...] = ("q", "zero point", "scale")
        inputs, told = (found.data, *labels.constants_of(found)), range(1, 3)
    else:
        roles = () if node.opaque else _ROLES.get(node.op, ())
        inputs, told = node.inputs, labels.told_by_detail(node)  # type: ignore[assignment]
    notes = []
    for port, tensor in enumerate(inputs):
        if not (tensor and tensor.constant) or tensor in wired:
            continue
        role = roles[port] if port < len(roles) else "data" if told else f"input {port}"
        if len(notes) == MOST_CONSTANTS:
            return [*notes, "more constants"]
        if port not in told:
            notes.append(
                f"{'data' if role == 'by' else role}: {labels.in_place_text(graph, tensor)}"
            )
        elif port < len(roles) and size(tensor.shape) != 1:
            # The detail has the values, but it is the shape that says along which axis they vary.
            notes.append(f"{'constant' if role == 'by' else role}: {format_shape(tensor.shape)}")
    return notes


def _left_out(
    graph: Graph, node: Node, inputs: tuple[Tensor, ...], wires: tuple[Wire, ...], shown: set[Node]
) -> list[str]:
    drawn = sum(wire.tensor.constant is None for wire in wires)
    hidden = sum(tensor.constant is None for tensor in inputs) - drawn
    notes = [f"↑ {hidden:,} input{'s' * (hidden > 1)} not shown"] if hidden else []
    if any(reader not in shown for value in node.outputs for reader in graph.readers(value)):
        notes.append("↓ readers not shown")
    return notes


def _on_codes(graph: Graph, node: Node) -> bool:
    if node.op in LAYERS and not node.opaque:
        return all(is_code(Codes.of(graph, each).tensor.type) for each in node.inputs[:2])
    return any(is_code(tensor.type) for tensor in node.outputs[:1] or node.inputs)
