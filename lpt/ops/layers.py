"""The operations that sum products, and so get a verdict."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from lpt.graph import Node, Shape, Tensor
from lpt.ops.products import einsum_labels
from lpt.ops.recurrent import CELLS

OUTPUT_AXES = {
    "Convolution": (0,),
    "GroupConvolution": (0, 1),
    "ConvolutionBackpropData": (1,),
    "GroupConvolutionBackpropData": (0, 2),
}
"""The axes of the weights that count output channels. All others are summed over."""

LAYERS = (*OUTPUT_AXES, "MatMul")
"""Those that are one product of their first two inputs."""
RECURRENT = tuple(name + form for name in CELLS for form in ("Cell", "Sequence"))
FUSED_ATTENTION = "ScaledDotProductAttention"
SCORES, VALUES = ATTENTION_PARTS = "/scores", "/values"
"""A fused attention is two layers, whose names end in these."""
ANY_LAYER = frozenset({*LAYERS, *RECURRENT, FUSED_ATTENTION, "Einsum"})


def products(node: Node, shape_of: Callable[[Tensor], Shape]) -> dict[str, int]:
    """The multiply-accumulates of each layer that `node` is, by the ending of the layer's name.

    A dynamic length counts as 1.
    """
    if node.op not in ANY_LAYER:
        return {}
    *inputs, output = (
        [abs(length) for length in shape_of(tensor) or (1,)]
        for tensor in (*node.inputs, node.output)
    )
    if node.op == "Einsum":
        return _einsum(node, inputs)
    first, second = inputs[:2]
    if node.op == FUSED_ATTENTION:
        scores = math.prod(output[:-1]) * math.prod(second[-2:-1])
        return {SCORES: scores * first[-1], VALUES: scores * output[-1]}
    if node.op in RECURRENT:
        return {"": recurrent_macs([first, *inputs[-3:-1]])}
    if node.op == "MatMul":
        summed = max(
            first[-2:][0 if node.attrs["transpose_a"] else -1],
            second[-2:][-node.attrs["transpose_b"]],
        )
        return {"": math.prod(output) * summed}
    positions = first if "Backprop" in node.op else output
    return {"": positions[0] * math.prod(positions[2:]) * math.prod(second)}


def recurrent_macs(shapes: Sequence[Sequence[int]]) -> int:
    """From the shapes of the data, of W and of R."""
    return sum(abs(math.prod(shapes[0][:-1]) * math.prod(weights)) for weights in shapes[1:])


def _einsum(node: Node, shapes: list[list[int]]) -> dict[str, int]:
    """It is a layer only if it sums along a label that two operands share."""
    terms, result = einsum_labels(node.attrs["equation"], list(map(len, shapes)))
    lengths: dict[str, int] = {}
    for term, shape in zip(terms, shapes, strict=True):
        for label, length in zip(term, shape, strict=False):
            lengths[label] = max(length, lengths.get(label, 0))
    summed = (label for label in lengths if label not in result)
    is_layer = any(sum(label in term for term in terms) > 1 for label in summed)
    return {"": math.prod(lengths.values())} if is_layer else {}
