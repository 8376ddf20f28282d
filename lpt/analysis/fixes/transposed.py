"""A transposed convolution as an ordinary one, for which runtimes have more int8 kernels.

With stride s, each of the s output positions between two inputs uses every s-th tap of the
kernel. So it is an output channel of its own, which DepthToSpace then puts in its place.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpt.analysis.fixes.grids import Chain
from lpt.analysis.fixes.weights import dequantized_weights, symmetric_codes
from lpt.graph import Array, Constant, Graph, Node
from lpt.graph.types import static

_TO_THE_END = 2**31 - 1
_WINDOW = ("pads_begin", "pads_end", "dilations")


def can_be_ordinary(layer: Node) -> bool:
    if "Backprop" not in layer.op or not layer.inputs[1].constant:
        return False
    asks_size = len(layer.inputs) > 2
    is_known = not asks_size or static((layer.inputs[0].shape or (-1,) * 3)[2:]) is not None
    return is_known and len(set(layer.attrs["strides"])) == 1


def as_ordinary(graph: Graph, layer: Node) -> list[Node]:
    """The last of the nodes gives the layer's own value."""
    attrs, stride = layer.attrs, layer.attrs["strides"][0]
    codes, step = symmetric_codes(graph, layer, 1)
    is_grouped = layer.op.startswith("Group")
    if not is_grouped:
        codes, step = codes[None], step[None]
    dilations = np.array(attrs["dilations"])
    spans = (np.array(codes.shape[3:]) - 1) * dilations + 1
    has_one_tap = (spans == 1).all()
    if stride > 1 and not has_one_tap:
        codes, dilations = _by_position(codes, stride, dilations), np.ones_like(dilations)
        step = step.repeat(stride ** len(spans), 2)
    codes = np.flip(codes, tuple(range(3, codes.ndim)))
    codes, step = (each.swapaxes(1, 2)[slice(None) if is_grouped else 0] for each in (codes, step))
    weights = dequantized_weights(layer, 1, np.ascontiguousarray(codes), step)

    # With `full` padding on both sides it would give every position that any tap reaches.
    full = -(-spans // stride) - 1
    surplus = (full + 1) * stride - spans - attrs["output_padding"] + attrs["pads_end"]
    cuts = np.array([attrs["pads_begin"], surplus])
    saved = np.minimum(cuts // stride, full)
    pads, (first, last) = full - saved, cuts - saved * stride
    chain = Chain(layer.inputs[0], layer.name)
    window: dict[str, Any] = {
        key: tuple(each.tolist()) for key, each in zip(_WINDOW, (*pads, dilations), strict=True)
    }
    chain.add(layer.op.removesuffix("BackpropData"), weights.tensor, name=layer.name, **window)
    if stride > 1 and has_one_tap:
        # Only the first position has a tap, so the others' zeros are padded and not computed.
        zeros = np.zeros((2, len(spans) + 2), np.int64)
        zeros[1, 1] = math.prod(codes.shape[: 1 + is_grouped]) * (stride ** len(spans) - 1)
        chain.add("Pad", *map(Constant.of, zeros), pad_mode="constant")
    if stride > 1:
        mode = "blocks_first" if has_one_tap else "depth_first"
        chain.add("DepthToSpace", block_size=stride, mode=mode)
    if first.any() or last.any():
        axes = np.arange(len(first)) + 2
        bounds = first, np.where(last, -last, _TO_THE_END), np.ones_like(axes), axes
        chain.add("Slice", *(Constant.of(each, "i64") for each in bounds))
    chain.nodes[0] = chain.nodes[0].replace(meta=layer.meta)
    return [*weights.nodes, *chain.nodes[:-1], chain.nodes[-1].replace(outputs=layer.outputs)]


def _by_position(codes: Array, stride: int, dilations: Array) -> Array:
    """From group × input × output × taps, with each output channel one for each position."""
    channels, spans = codes.shape[:3], (np.array(codes.shape[3:]) - 1) * dilations + 1
    taps = -(-spans // stride)
    spread = np.zeros((*channels, *taps * stride), codes.dtype)
    places = [slice(0, span, step) for span, step in zip(spans, dilations, strict=True)]
    spread[:, :, :, *places] = codes
    spread = spread.reshape(*channels, *(n for count in taps for n in (count, stride)))
    order = (0, 1, 2, *range(4, spread.ndim, 2), *range(3, spread.ndim, 2))
    return spread.transpose(order).reshape(*channels[:2], -1, *taps)
