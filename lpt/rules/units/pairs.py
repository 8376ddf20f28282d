"""Reading and adding ONNX nodes, above all QuantizeLinear (Q) and DequantizeLinear (DQ)."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lpt.formats.onnx import onnx_node, opset_of
from lpt.graph import OMITTED, Constant, Graph, Node, Tensor, Value
from lpt.graph.types import INTEGERS, limits
from lpt.rules.draft import Draft

Q, DQ = "QuantizeLinear", "DequantizeLinear"
CLIPS = ("onnx.Relu", "onnx.Clip")
OVERRIDABLE = "overridable"
"""The key in a graph's `info` for the initializers that an input of the model may replace."""


def readers(graph: Graph, tensor: Tensor) -> Iterator[tuple[Node, int]]:
    """Each input that reads a value, as a node and a port. An output of the model counts."""
    for node in graph.consumers(tensor):
        for port, each in enumerate(node.inputs):
            if each is tensor:
                yield node, port


def sole_reader(graph: Graph, tensor: Tensor, *ops: str) -> Node | None:
    """The node of the only input that reads `tensor`, if it is one of `ops`, or they are none."""
    node = graph.sole_consumer(tensor)
    return node if node and (not ops or node.op in ops) and node.inputs.count(tensor) == 1 else None


def is_read_by(graph: Graph, tensor: Tensor, op: str) -> bool:
    return any(node.op == op for node in graph.consumers(tensor))


def made_by(graph: Graph, tensor: Tensor | None, *ops: str) -> Node | None:
    node = graph.producer(tensor) if tensor else None
    return node if node and node.op in ops and not node.opaque else None


def stored(graph: Graph, tensor: Tensor | None) -> Constant | None:
    """`tensor` if it is an initializer that nothing can replace."""
    is_stored = type(tensor) is Constant and tensor not in graph.info.get(OVERRIDABLE, ())
    return tensor.constant if tensor and is_stored else None


def optional(node: Node, port: int) -> Tensor | None:
    return (
        node.inputs[port] if port < len(node.inputs) and node.inputs[port] is not OMITTED else None
    )


def is_single(tensor: Tensor | None) -> bool:
    """Whether it has one element, or is left out."""
    return tensor is None or tensor.shape in ((), (1,))


def is_per_tensor(node: Node) -> bool:
    return all(map(is_single, node.inputs[1:]))


def codes_type(node: Node) -> str:
    return node.output.type if node.op == Q else node.inputs[0].type


def zero_point(node: Node) -> Tensor:
    """That of a Q or DQ, written out."""
    return optional(node, 2) or Constant.of(0, codes_type(node))


class Grid(NamedTuple):
    """The values that a Q or DQ with one constant scale can stand for."""

    type: str
    scale: float
    zero_point: float | None

    @classmethod
    def of(cls, graph: Graph, node: Node) -> Grid | None:
        numbers: list[float] = []
        for tensor in node.inputs[1:]:
            if not (is_single(tensor) and (constant := stored(graph, tensor))):
                return None
            numbers.append(constant.array.item())
        return cls(codes_type(node), numbers[0], numbers[1] if numbers[1:] else None)

    @property
    def ends(self) -> tuple[float, float]:
        """The values of the first and the last code."""
        first, last = limits(self.type) if self.type in INTEGERS else (-math.inf, math.inf)
        zero = self.zero_point or 0
        return (first - zero) * self.scale, (last - zero) * self.scale


def are_equal(graph: Graph, first: Node, second: Node) -> bool:
    """Whether two of Q and DQ state one and the same scale and zero point."""
    grid = Grid.of(graph, first)
    return grid is not None and grid.zero_point is not None and grid == Grid.of(graph, second)


def bounds(graph: Graph, clip: Node) -> tuple[float, float] | None:
    """Those of a Relu or Clip, if they are constant."""
    if clip.op == "onnx.Relu":
        return 0, math.inf
    found = [clip.attrs.get("min", -math.inf), clip.attrs.get("max", math.inf)]
    for index in 0, 1:
        if tensor := optional(clip, index + 1):
            if not (is_single(tensor) and (constant := stored(graph, tensor))):
                return None
            found[index] = constant.array.item()
    return found[0], found[1]


def add_onnx(
    draft: Draft,
    op: str,
    inputs: Sequence[Tensor | None],
    attrs: Mapping[str, Any] | None = None,
    *,
    like: Node | None = None,
    output: Value | None = None,
    requeue: bool = False,
) -> Value:
    """Add an ONNX node. With `like` it takes that node's name, and with `output` that value."""
    name = like.name if like else draft.name(op.rpartition(".")[2].lower())
    node = onnx_node(name, op, inputs, attrs, opset=opset_of(draft.graph), gives=output)
    node.origin, node.meta = (like.origin, like.meta) if like else (draft.match.node.origin, None)
    return draft.put(node.replace(), requeue=requeue).output


def add_like(
    draft: Draft,
    op: str,
    data: Tensor,
    model: Node,
    output: Value | None = None,
    *,
    axis: int | None = None,
    base: str | None = None,
    requeue: bool = False,
) -> Value:
    """Add a Q or DQ with the parameters of `model`, to which it traces back.

    Its name starts with `base`, or else with that of the matched node.
    """
    kind = codes_type(model) if op == Q else model.inputs[1].type
    node = Node(
        draft.name("q" if op == Q else "dq", base),
        op,
        (data, *model.inputs[1:]),
        (output or Value(kind, data.shape),),
        model.attrs if axis is None else {**model.attrs, "axis": axis},
        origin=model.origin,
    )
    return draft.put(node, requeue=requeue).output


def renewed(draft: Draft, node: Node, inputs: Mapping[int, Tensor] | None = None) -> Value:
    """Give `node` a new first output, so that a later node can take over the old one."""
    changed = draft.change(node, inputs or {})
    value = Value(node.output.type, node.output.shape)
    return draft.put(changed.replace(outputs=(value, *node.outputs[1:]))).output
