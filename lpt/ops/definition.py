"""What an operation is, and how a node of one is made."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from lpt.errors import ModelError
from lpt.graph import Array, Constant, Node, Shape, Tensor, Value
from lpt.graph.types import cast, static

Attrs: TypeAlias = Mapping[str, Any]


class Op(NamedTuple):
    name: str
    arity: tuple[int, int]
    """The least and the most inputs."""
    infer: Callable[[Sequence[Tensor], Attrs], list[tuple[str, Shape]]]
    """The type and shape of each output. Raises `ModelError` where the inputs do not fit."""
    evaluate: Callable[[Node, Sequence[Array]], list[Array]]
    attrs: Mapping[str, Any] = {}


OPS: dict[str, Op] = {}


def run(node: Node, arrays: Sequence[Array]) -> list[Array]:
    """The outputs of one node, in the types that it declares."""
    if node.opaque:
        raise ModelError(f"{node.name}: cannot evaluate the unknown operation {node.op}")
    results = OPS[node.op].evaluate(node, arrays)
    return [cast(array, value.type) for array, value in zip(results, node.outputs, strict=False)]


def fold(node: Node) -> Node:
    """Tell the outputs of a new node what they fold to, if anything. Nothing is computed yet."""
    if node.opaque or not node.inputs:
        return node
    if node.op == "ShapeOf":
        if (shape := static(node.inputs[0].shape)) is not None:
            node.output.constant = Constant.of(shape, node.output.type)
        return node
    sources = []
    for tensor in node.inputs:
        if tensor.constant is None:
            return node
        sources.append(tensor.constant)
    for index, value in enumerate(node.outputs):
        if (shape := static(value.shape)) is not None:
            value.constant = Constant(value.type, shape, _output(node, index), tuple(sources))
    return node


def _output(node: Node, index: int) -> Callable[..., Array]:
    return lambda *arrays: run(node, arrays)[index]


def make_node(
    name: str,
    op: str,
    inputs: Sequence[Tensor],
    attrs: Attrs | None = None,
    *,
    type: str | None = None,
    meta: Mapping[str, Any] | None = None,
    origin: tuple[str, ...] | None = None,
    version: str | None = None,
) -> Node:
    """A node with its attributes completed and its outputs inferred.

    `type` overrides the type of the first output; Convert needs it.
    """
    definition = OPS[op]
    attrs = {**definition.attrs, **(attrs or {})}
    inferred = definition.infer(inputs, attrs)
    outputs = tuple(Value(element_type, shape) for element_type, shape in inferred)
    if type:
        outputs[0].type = type
    return fold(Node(name, op, tuple(inputs), outputs, attrs, meta, origin, version))
