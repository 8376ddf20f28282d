"""Edits that write a convolution in a way for which runtimes have an int8 kernel."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from lpt.analysis.fixes.editor import Chain, GraphEditor
from lpt.analysis.fixes.weights import dequantized_weights, symmetric_codes
from lpt.graph import Array, Constant, Node
from lpt.graph.types import static
from lpt.ops import expansion

_TO_THE_END = 2**31 - 1
_WINDOW = ("pads_begin", "pads_end", "dilations")


class PoolStride(NamedTuple):
    """Let a MaxPool of one cell take the strides of a 1×1 convolution without padding."""

    node: str

    def write(self, editor: GraphEditor) -> None:
        node, strides = editor.node(self.node), editor.view[self.node].attrs["strides"]
        ones = (1,) * len(strides)
        chain = Chain(node.inputs[0], f"{node.name}/stride")
        chain.add("MaxPool", name=chain.name, kernel=ones, strides=strides)
        editor.feed(node, 0, chain.tensor, chain.nodes)
        editor.set_attribute(node, "strides", ones)


class OrdinaryConvolution(NamedTuple):
    """Write a transposed convolution as an ordinary one with i8 weights.

    With stride s, each of the s output positions between two inputs uses every s-th tap of the
    kernel. So it is an output channel of its own, which DepthToSpace then puts in its place.
    """

    node: str
    largest: int = 127
    """The largest code of the weights."""

    def write(self, editor: GraphEditor) -> None:
        node = editor.node(self.node)
        parts = expansion(node).nodes
        at = next(index for index, part in enumerate(parts) if part.name == node.name)
        new = _as_ordinary(editor, parts[at], self.largest)
        editor.replace(node, [*parts[:at], *new, *parts[at + 1 :]])


def can_pool_stride(layer: Node) -> bool:
    if layer.op != "Convolution" or set((layer.inputs[1].shape or ())[2:]) != {1}:
        return False
    pads = *layer.attrs["pads_begin"], *layer.attrs["pads_end"]
    return max(layer.attrs["strides"]) > 1 and not any(pads)


def can_be_ordinary(layer: Node) -> bool:
    if "Backprop" not in layer.op or not layer.inputs[1].constant:
        return False
    asks_size = len(layer.inputs) > 2
    is_known = not asks_size or static((layer.inputs[0].shape or (-1,) * 3)[2:]) is not None
    return is_known and len(set(layer.attrs["strides"])) == 1


def _as_ordinary(editor: GraphEditor, layer: Node, largest: int) -> list[Node]:
    """The nodes for the layer, the last of which gives its own value."""
    attrs, stride = layer.attrs, layer.attrs["strides"][0]
    codes, step = symmetric_codes(editor.view, layer, 1, largest)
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
    if is_grouped and editor.uses_pairs:  # As ONNX has them, without an axis for the groups.
        flat = (each.reshape(-1, *each.shape[2:]) for each in (codes, step))
        weights = dequantized_weights(editor, layer, 1, *flat)
        weights.add("Reshape", Constant.of(codes.shape, "i64"), special_zero=False)
    else:
        weights = dequantized_weights(editor, layer, 1, np.ascontiguousarray(codes), step)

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
