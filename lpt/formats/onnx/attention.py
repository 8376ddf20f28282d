"""Attention and rotary position embeddings, as PyTorch exports them from opset 23 on."""

from __future__ import annotations

from lpt.formats.onnx.translation import (
    InexpressibleError,
    Translation,
    axis_of,
    like,
    rank,
    shape_of,
    translates,
)
from lpt.graph import Tensor
from lpt.ops.inference import MAX_LIST

_HEADS_FIRST = (0, 2, 1, 3)


@translates("Attention")
def attention(
    node: Translation,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    lengths: Tensor | None = None,
) -> list[Tensor]:
    node.ignore("qk_matmul_output_mode", "softmax_precision", "q_num_heads", "kv_num_heads")
    node.only("left_window_size", -1)
    node.only("right_window_size", -1)
    causal, joined = node.flag("is_causal"), rank(query, least=3) == 3
    if lengths or node.number("softcap", 0.0) or (causal and (mask or past_key)):
        raise InexpressibleError("it masks or caps its scores in more than one way")
    if joined:
        query = _by_head(node, query, "q_num_heads")
        key, value = (_by_head(node, x, "kv_num_heads") for x in (key, value))
    if past_key and past_value:
        key = node.add("Concat", past_key, key, axis=2)
        value = node.add("Concat", past_value, value, axis=2)
    if mask and 0 < (shape_of(mask) or (0,))[-1] < shape_of(key)[axis_of(key, 2)]:
        raise InexpressibleError("its mask is shorter than its keys")
    shared = [_for_each_head(node, x, shape_of(query)[1]) for x in (key, value)]
    scale = like(query, node.number("scale")) if node.has("scale") else None
    mask = mask or (scale and like(query, 0))
    y = node.add_primary("ScaledDotProductAttention", query, *shared, mask, scale, causal=causal)
    if joined:
        y = node.add("Transpose", y, _HEADS_FIRST)
        y = node.add("Reshape", y, [0, 0, -1], special_zero=True)
    return [y, key, value]


def _by_head(node: Translation, x: Tensor, count: str) -> Tensor:
    split = node.add("Reshape", x, [0, 0, node.integer(count), -1], special_zero=True)
    return node.add("Transpose", split, _HEADS_FIRST)


def _for_each_head(node: Translation, x: Tensor, heads: int) -> Tensor:
    """Each head of keys or values serves a run of the query's heads."""
    groups = shape_of(x)[axis_of(x, 1)]
    if not 0 < groups <= heads <= MAX_LIST:
        raise InexpressibleError("the number of its heads is not known")
    if groups == heads:
        return x
    return node.add("Gather", x, [head * groups // heads for head in range(heads)], 1)


@translates("RotaryEmbedding")
def rotary_embedding(
    node: Translation, x: Tensor, cos: Tensor, sin: Tensor, positions: Tensor | None = None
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
