"""Some nodes of a graph as labelled boxes and the wires between them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import compress, count, islice
from typing import NamedTuple

from lpt.graph import OMITTED, Graph, Node, Tensor
from lpt.graph.text import counted
from lpt.graph.types import format_shape, is_code, size
from lpt.ops import expansion, having, primary
from lpt.ops import roles as input_roles
from lpt.ops.layers import LAYERS
from lpt.rules.algebra.dequantization import Dequantization
from lpt.targets.propagation.kernels import Codes
from lptviz.draw import labels
from lptviz.draw.labels import DEQUANTIZE
from lptviz.draw.text import printable
from lptviz.draw.wrapping import Label

MORE_CONSUMERS = "↓ consumers not shown"
MAX_CONSTANTS = 4
_QUANTIZERS = having("quantizes")


class Wire(NamedTuple):
    source: str
    output: int
    port: int | None
    """`None` where the consumer has no other input to mistake it for."""
    tensor: Tensor


class Box(NamedTuple):
    """One node of a picture. Its texts are printable, but for the name."""

    name: str
    op: str
    detail: Label
    notes: tuple[str, ...]
    """Its constants, and what the picture leaves out."""
    output: Tensor | None
    """For a Result, what it reads."""
    inputs: tuple[Wire, ...]
    on_codes: bool
    """Whether it is in the int8 region: it gives codes, or is a layer that reads only codes."""
    mark: str = ""
    is_context: bool = False
    row: int = 0
    operands: str = ""
    """For a layer that reads only codes, their types: `u8×i8`."""
    is_named: bool = True
    has_shape: bool = True
    """A lesson's boxes leave out what they can of these two."""


def make_boxes(
    graph: Graph,
    subject: Mapping[Node, str],
    context: Collection[Node],
    folds: Mapping[Node, Dequantization],
    max_wires: int | None = None,
) -> list[Box]:
    """`subject` holds each node's mark. A constant that is not among the nodes is put in place."""
    inner = {node for found in folds.values() for node in found.nodes[:-1]}
    parts = _constant_parts(graph, folds.values(), {*subject, *context})
    shown = {*subject, *context} - parts
    sources: dict[Tensor, Node] = {value: node for node in shown for value in node.outputs}
    boxed = {
        node: (folds[node].data,) if node in folds else node.inputs
        for node in (*subject, *context)
        if node not in inner and node not in parts
    }
    wiring = {node: tuple(islice(_wires(each, sources), max_wires)) for node, each in boxed.items()}
    drawn = {
        (wire.tensor, folds[node].nodes[0] if node in folds else node)
        for node, wires in wiring.items()
        for wire in wires
    }
    boxes = []
    for node, inputs in boxed.items():
        found, wires = folds.get(node), wiring[node]
        notes: list[str] = []
        if node in subject:
            notes += _constants(graph, node, found, {wire.tensor for wire in wires})
            notes += _left_out(graph, node, inputs, wires, drawn)
        boxes.append(
            Box(
                node.name,
                DEQUANTIZE if found else printable(node.plain_op),
                labels.formula(found) if found else labels.detail(node),
                tuple(notes),
                next(iter(node.outputs or node.inputs), None),
                wires,
                works_on_codes(graph, node),
                subject.get(node, ""),
                node not in subject,
                operands=_integer_operands(graph, node),
            )
        )
    return boxes


def find_folds(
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


def _constant_parts(graph: Graph, folds: Iterable[Dequantization], shown: set[Node]) -> set[Node]:
    """The nodes that only work out a folded zero point or scale, which the formula gives."""
    parts = set()
    waiting = [each for found in folds for each in labels.constants_of(found) if each]
    for tensor in waiting:
        node = graph.producer(tensor)
        if node and node in shown and tensor.constant and graph.sole_consumer(tensor):
            parts.add(node)
            waiting += node.inputs
    return parts


def _wires(inputs: tuple[Tensor, ...], sources: Mapping[Tensor, Node]) -> Iterator[Wire]:
    numbered = any(tensor.constant is None or tensor in sources for tensor in inputs[1:])
    for port in compress(count(), map(sources.__contains__, inputs)):
        source, tensor = sources[inputs[port]], inputs[port]
        yield Wire(source.name, source.outputs.index(tensor), port if numbered else None, tensor)


def _constants(
    graph: Graph, node: Node, found: Dequantization | None, wired: set[Tensor]
) -> list[str]:
    inputs: tuple[Tensor | None, ...]
    if found:
        roles: tuple[str, ...] = ("q", "zero point", "scale")
        inputs, told = (found.data, *labels.constants_of(found)), range(1, 3)
    else:
        roles = input_roles(node)
        inputs, told = node.inputs, labels.told_by_detail(node)
    notes: list[str] = []
    for port, tensor in enumerate(inputs):
        if not (tensor and tensor.constant) or tensor in wired or tensor is OMITTED:
            continue
        is_data = len(inputs) == 1 or (told and not port)
        role = roles[port] if port < len(roles) else "data" if is_data else f"input {port}"
        if len(notes) == MAX_CONSTANTS:
            return [*notes, "more constants"]
        if port not in told:
            notes.append(Label(f"{role}:", *labels.in_place_text(graph, tensor).parts))
        elif size(tensor.shape) != 1 and node.op not in _QUANTIZERS:
            # The detail has the values, but it is the shape that says along which axis they vary.
            notes.append(f"{role} of shape {format_shape(tensor.shape)}")
    return notes


def _left_out(
    graph: Graph,
    node: Node,
    inputs: tuple[Tensor, ...],
    wires: tuple[Wire, ...],
    drawn: set[tuple[Tensor, Node]],
) -> list[str]:
    hidden = sum(tensor.constant is None for tensor in inputs)
    hidden -= sum(wire.tensor.constant is None for wire in wires)
    notes = [f"↑ {counted(hidden, 'input')} not shown"] if hidden else []
    if any(
        (value, consumer) not in drawn
        for value in node.outputs
        for consumer in graph.consumers(value)
    ):
        notes.append(MORE_CONSUMERS)
    return notes


def _integer_operands(graph: Graph, node: Node) -> str:
    layer = primary(node)
    if layer.op not in LAYERS or node.opaque:
        return ""
    types = [_operand(graph, node, each).type for each in layer.inputs[:2]]
    return "×".join(types) if all(map(is_code, types)) else ""


def _operand(graph: Graph, node: Node, tensor: Tensor) -> Tensor:
    """What a layer reads. A composite one may dequantize it inside."""
    if not node.composite:
        return Codes.of(graph, tensor).tensor
    for part in reversed(expansion(node).nodes):
        if tensor in part.outputs and not is_code(tensor.type):
            tensor = part.inputs[0]
    return tensor


def works_on_codes(graph: Graph, node: Node) -> bool:
    if primary(node).op in LAYERS and not node.opaque:
        return bool(_integer_operands(graph, node))
    return any(is_code(tensor.type) for tensor in node.outputs[:1] or node.inputs)
