"""An If whose condition is known. PyTorch writes one for each `squeeze` under dynamic axes."""

from __future__ import annotations

from lpt.formats.onnx.messages import operations
from lpt.formats.onnx.opaque import captures, layers_in, with_captures
from lpt.formats.onnx.translation import InexpressibleError, Translation, translates, values_of
from lpt.graph import Tensor


@translates("If")
def taken_branch(node: Translation, condition: Tensor, *captured: Tensor | None) -> list[Tensor]:
    otherwise, then = node.subgraph("else_branch"), node.subgraph("then_branch")
    branch = then if values_of(condition).any() else otherwise
    if layers_in(node.operation):
        raise InexpressibleError("its branches hold layers")
    scope = dict(zip(captures(node.operation), captured, strict=False))
    scope |= {str(tensor.name): node.tensors.constant(tensor) for tensor in branch.initializer}

    def find(name: str) -> Tensor:
        if (tensor := scope.get(name)) is None:
            raise InexpressibleError(f"its branch reads {name!r} before it is computed")
        return tensor

    for operation in map(with_captures, operations(branch.node)):
        inner = Translation(operation, node.opset, node.tensors)
        outputs = inner.translate([find(name) if name else None for name in operation.inputs])
        scope.update(zip(operation.outputs, outputs, strict=False))
        node.nodes += inner.nodes
    return [find(str(info.name)) for info in branch.output]
