"""ONNX nodes in a graph: composite nodes, which their translators define."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from lpt.errors import ModelError
from lpt.formats.onnx.messages import Operation
from lpt.formats.onnx.opaque import opaque_node
from lpt.formats.onnx.tensors import Tensors
from lpt.formats.onnx.translation import InexpressibleError, Translation, input_names
from lpt.graph import OMITTED, Expansion, Node, Tensor, Value
from lpt.ops import make_composite

MIN_OPSET = 7
_NATIVE = {"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"}


class OnnxOperation(NamedTuple):
    """The `Composite` of an ONNX node."""

    operation: Operation
    opset: int
    """The version of the standard domain."""
    tensors: Tensors

    @property
    def roles(self) -> tuple[str, ...]:
        return input_names(self.operation.kind)

    def expand(self, name: str, inputs: tuple[Tensor, ...], attrs: Mapping[str, Any]) -> Expansion:
        operation = self.operation
        if name != operation.name or attrs is not operation.attrs:
            operation = operation._replace(name=name, attrs=attrs)
        given = [None if tensor is OMITTED else tensor for tensor in inputs]
        translation = Translation(operation, self.opset, self.tensors)
        try:
            results = translation.translate(given)
        except InexpressibleError as reason:
            node = opaque_node(operation, given, f"{reason}{advice_on_opset(self.opset)}")
            return Expansion([node], node.outputs)
        nodes = translation.nodes
        for node in nodes:
            is_primary = node is (translation.primary or nodes[-1])
            node.name, node.origin = name if is_primary else f"{name}/{node.op}", (name,)
        return Expansion(nodes, tuple(results[: len(operation.outputs)]))

    def node(self, name: str, inputs: Sequence[Tensor | None], gives: Value | None = None) -> Node:
        """The node with its outputs inferred. It is composite, unless `lpt.ops` has the same."""
        given = [tensor or OMITTED for tensor in inputs]
        while given and given[-1] is OMITTED:
            given.pop()
        operation = self.operation
        if operation.op in _NATIVE:
            nodes = self.expand(name, tuple(given), operation.attrs).nodes
            if len(nodes) == 1 and not nodes[0].opaque:
                return nodes[0]
        op = f"{operation.domain or 'onnx'}.{operation.op}"
        if gives:
            return Node(name, op, tuple(given), (gives,), operation.attrs, composite=self)
        return make_composite(name, op, self, given, operation.attrs)


def advice_on_opset(opset: int) -> str:
    """What to add to a message about a node, if the model is too old. 0 stands for no opset."""
    if not 0 < opset < MIN_OPSET:
        return ""
    return (
        f"; the model has opset {opset}, and lptviz needs {MIN_OPSET} or later: "
        "upgrade it with onnx.version_converter"
    )


def onnx_node(
    name: str,
    op: str,
    inputs: Sequence[Tensor | None],
    attrs: Mapping[str, Any] | None = None,
    *,
    opset: int,
    outputs: int = 1,
    gives: Value | None = None,
) -> Node:
    """A new ONNX node with its outputs inferred. `op` is as in `Conv` or `com.microsoft.QGemm`.

    Attributes are numbers, text and tuples of them. `None` is an input that is left out.
    A composite node that `gives` a known value is not expanded until that is needed.
    """
    domain, _, op = op.removeprefix("onnx.").rpartition(".")
    tensor_names = [f"{name}:{port}" for port in range(outputs)]
    operation = Operation(name, domain, op, [], tensor_names, attrs or {})
    try:
        return OnnxOperation(operation, opset, Tensors()).node(name, inputs, gives)
    except ModelError as error:
        raise ModelError(f"{name} ({op}): {error}") from None
