"""Convolutions: plain and grouped, forwards and transposed."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Node
from lpt.graph.types import format_shape
from lpt.ops.definition import Arrays, Attr, Attrs, Inferred, Inputs, define
from lpt.ops.inference import agree, check_size, elements, integers, need_rank, product
from lpt.ops.products import accumulator_type, accumulators
from lpt.ops.slicing import shifted
from lpt.ops.windows import (
    SAME,
    WINDOW,
    complete_window,
    output_lengths,
    pad_for_windows,
    reach,
    split_padding,
    windows,
)

_UNROLLED_ELEMENTS = 1 << 21
"""Windows are copied into a matrix a band of rows at a time, to keep memory modest."""


def _grouped_weights(inputs: Inputs, grouped: bool) -> tuple[int, ...] | None:
    """The shape of the weights, always with the groups first."""
    data, weights = inputs[0].shape, inputs[1].shape
    if weights is not None:
        need_rank(weights, 3 + grouped)
        return weights if grouped else (1, *weights)
    if data is None:
        return None
    need_rank(data, 3)
    return (DYNAMIC,) * (len(data) + 1)


def _check_channels(inputs: Inputs, taken: int) -> None:
    data = inputs[0].shape
    if data is not None and data[1] != taken:
        weights = format_shape(inputs[1].shape)
        agree(data[1], taken, f"the channels of data {format_shape(data)} and weights {weights}")


def _complete(grouped: bool, inputs: Inputs, attrs: dict[str, Any]) -> None:
    if weights := _grouped_weights(inputs, grouped):
        complete_window(attrs, inputs[0].shape, weights[3:])


def _infer(grouped: bool, inputs: Inputs, attrs: Attrs) -> Inferred:
    data, weights = inputs[0].shape, _grouped_weights(inputs, grouped)
    if weights is None:
        return [(accumulator_type(inputs), None)]
    _check_channels(inputs, product((weights[0], weights[2])))
    lengths = output_lengths(data, weights[3:], attrs)
    batch = data[0] if data else DYNAMIC
    return [(accumulator_type(inputs), (batch, product(weights[:2]), *lengths))]


def _convolve(node: Node, arrays: Arrays) -> list[Array]:
    x, weights = accumulators(node, arrays)
    if weights.ndim == x.ndim:
        weights = weights[None]
    groups, outputs, _, *kernel = weights.shape
    batch, _, *lengths = node.output.shape or ()
    depth, row = math.prod(weights.shape[2:]), math.prod(lengths[1:])
    weights = weights.reshape(groups, outputs, depth)
    view = windows(pad_for_windows(x, kernel, lengths, node.attrs, 0), kernel, lengths, node.attrs)
    check_size((groups, depth, row))
    band = max(_UNROLLED_ELEMENTS // max(groups * depth * row, 1), 1)
    result = np.empty((batch, groups, outputs, lengths[0] * row), x.dtype)
    for item in range(batch):
        for start in range(0, lengths[0], band):
            stop = min(start + band, lengths[0])
            part = view[item][(*[slice(None)] * (1 + len(kernel)), slice(start, stop))]
            columns = part.reshape(groups, depth, (stop - start) * row)
            np.matmul(weights, columns, out=result[item, ..., start * row : stop * row])
    return [result.reshape(node.output.shape or ())]


def _full_lengths(data: tuple[int, ...], kernel: tuple[int, ...], attrs: Attrs) -> list[int]:
    """What a transposed convolution covers before its pads are cut off."""
    axes = zip(data[2:], kernel, attrs["strides"], attrs["dilations"], strict=True)
    return [DYNAMIC if DYNAMIC in (n, k) else (n - 1) * s + reach(k, d) for n, k, s, d in axes]


def _complete_transposed(grouped: bool, inputs: Inputs, attrs: dict[str, Any]) -> None:
    data, weights = inputs[0].shape, _grouped_weights(inputs, grouped)
    if weights is None:
        return
    kernel = weights[3:]
    complete_window(attrs, data, kernel)
    extra = attrs["output_padding"] = attrs.get("output_padding") or (0,) * len(kernel)
    asked = elements(inputs[2]) if len(inputs) > 2 else None
    for what, values in ("output_padding", extra), ("the output shape", asked):
        if values is not None and len(values) != len(kernel):
            raise ModelError(f"{what} has {len(values)} values for {len(kernel)} spatial axes")
    if attrs["auto_pad"] in SAME:
        totals = [0] * len(kernel)
        if len(inputs) > 2 and data and (lengths := integers(inputs[2])):
            axes = zip(_full_lengths(data, kernel, attrs), extra, lengths, strict=True)
            totals = [0 if full == DYNAMIC else full + more - n for full, more, n in axes]
        # OpenVINO puts the odd cell on the other side than ONNX does.
        split_padding(attrs, totals, attrs["auto_pad"] == "same_lower")


def _infer_transposed(grouped: bool, inputs: Inputs, attrs: Attrs) -> Inferred:
    element_type, weights = accumulator_type(inputs[:2]), _grouped_weights(inputs, grouped)
    if weights is None:
        return [(element_type, None)]
    _check_channels(inputs, product(weights[:2]))
    data = inputs[0].shape or (DYNAMIC,) * (len(weights) - 1)
    if len(inputs) > 2:
        lengths = elements(inputs[2]) or (None,) * len(weights[3:])
    else:
        pads = attrs["pads_begin"], attrs["pads_end"], attrs["output_padding"]
        axes = zip(_full_lengths(data, weights[3:], attrs), *pads, strict=True)
        lengths = tuple(None if n == DYNAMIC else n - a - b + more for n, a, b, more in axes)
    if any(n is not None and n < 1 for n in lengths):
        raise ModelError(f"the output would have the lengths {list(lengths)}")
    channels = product((weights[0], weights[2]))
    return [(element_type, (data[0], channels, *(n or DYNAMIC for n in lengths)))]


def _convolve_transposed(node: Node, arrays: Arrays) -> list[Array]:
    """Each tap of the kernel adds a copy of the input, spread out by the strides."""
    x, weights = accumulators(node, arrays[:2])
    if weights.ndim == x.ndim:
        weights = weights[None]
    attrs, kernel = node.attrs, weights.shape[3:]
    batch, channels, *lengths = node.output.shape or ()
    shape = (batch, channels, *_full_lengths(x.shape, kernel, attrs))
    check_size(shape)
    full = np.zeros(shape, x.dtype)
    columns = x.reshape(batch, *weights.shape[:2], math.prod(x.shape[2:]))
    for tap in np.ndindex(*kernel):
        axes = zip(tap, attrs["dilations"], x.shape[2:], attrs["strides"], strict=True)
        target: list[Any] = [slice(k * d, k * d + (n - 1) * s + 1, s) for k, d, n, s in axes]
        matrix = np.ascontiguousarray(weights[(..., *tap)]).swapaxes(1, 2)
        full[:, :, *target] += (matrix @ columns).reshape(batch, channels, *x.shape[2:])
    return [shifted(full, lengths, [-pad for pad in attrs["pads_begin"]], 0)]


for _prefix, _grouped in ("", False), ("Group", True):
    define(
        f"{_prefix}Convolution",
        2,
        partial(_infer, _grouped),
        _convolve,
        WINDOW,
        complete=partial(_complete, _grouped),
        roles=("data", "weights"),
    )
    define(
        f"{_prefix}ConvolutionBackpropData",
        (2, 3),
        partial(_infer_transposed, _grouped),
        _convolve_transposed,
        {**WINDOW, "output_padding": Attr("ints")},
        indices=(2,),
        complete=partial(_complete_transposed, _grouped),
        roles=("data", "weights"),
    )
