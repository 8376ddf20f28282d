"""Rotary position embeddings, as PyTorch exports them from opset 23 on."""

from __future__ import annotations

from lpt.formats.onnx.expansion import Expansion, InexpressibleError, rank, shape_of, translates
from lpt.graph import Tensor


@translates("RotaryEmbedding")
def rotary_embedding(
    node: Expansion, x: Tensor, cos: Tensor, sin: Tensor, positions: Tensor | None = None
) -> Tensor:
    """Pairs of each head's first features are turned by the angles of their position."""
    heads, joined = node.integer("num_heads", 0), rank(x, least=3) == 3
    if joined:
        x = node.add("Reshape", x, [0, 0, heads, -1], special_zero=True)
    features = shape_of(x)[-1]
    turned = node.integer("rotary_embedding_dim", 0) or features
    if not 0 < turned <= features:
        raise InexpressibleError("the size of its heads is not known")
    if positions:
        cos, sin = (node.add("Gather", table, positions, 0) for table in (cos, sin))
    cos, sin = (node.add("Unsqueeze", table, [2 if joined else 1]) for table in (cos, sin))

    def cut(start: int, stop: int, step: int = 1) -> Tensor:
        return node.add("Slice", x, [start], [stop], [step], [-1])

    def times(a: Tensor, b: Tensor) -> Tensor:
        return node.add("Multiply", a, b)

    interleaved, half = node.flag("interleaved"), turned // 2
    a, b = (
        (cut(0, turned, 2), cut(1, turned, 2)) if interleaved else (cut(0, half), cut(half, turned))
    )
    parts = [
        node.add("Subtract", times(a, cos), times(b, sin)),
        node.add("Add", times(a, sin), times(b, cos)),
    ]
    if interleaved:
        pairs = node.add("Concat", *[node.add("Unsqueeze", part, [-1]) for part in parts], axis=-1)
        parts = [node.add("Reshape", pairs, [0, 0, 0, -1], special_zero=True)]
    y = node.add("Concat", *parts, cut(turned, features) if turned < features else None, axis=-1)
    return node.add("Reshape", y, [0, 0, -1], special_zero=True) if joined else y
