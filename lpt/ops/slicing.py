"""Operations that cut a tensor down or pad it out along its axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Node, Shape
from lpt.graph.types import format_shape, size
from lpt.ops.definition import Arrays, Attr, Attrs, Inferred, Inputs, choice, define
from lpt.ops.inference import axes_in, check_size, elements, integers, rank_of, unknown

_UNKNOWN = slice(None, None, 0)
"""Stands for a slice whose bounds are computed as the model runs."""


def _slice_of(start: int | None, stop: int | None, step: int | None) -> slice:
    if step == 0:
        raise ModelError("a step is 0")
    return _UNKNOWN if None in (start, stop, step) else slice(start, stop, step)


def _indexed_shape(data: tuple[int, ...], index: Sequence[Any]) -> Shape:
    """The shape of `array[index]`, for an index with an entry for each of the data's axes."""
    shape, lengths = [], iter(data)
    for entry in index:
        length = 1 if entry is None else next(lengths)
        if entry is None:
            shape.append(1)
        elif isinstance(entry, slice):
            known = length != DYNAMIC and entry is not _UNKNOWN
            shape.append(len(range(length)[entry]) if known else DYNAMIC)
        elif length != DYNAMIC and not -length <= entry < length:
            raise ModelError(f"index {entry} is out of range for a length of {length}")
    return tuple(shape)


def slice_index(inputs: Inputs, attrs: Attrs) -> tuple[Any, ...] | None:
    """A Slice as a numpy index with an entry for each axis, if its axes are known."""
    data = inputs[0].shape
    starts, stops, steps = (elements(tensor) for tensor in inputs[1:4])
    if data is None or starts is None or stops is None or steps is None:
        return None
    axes = integers(inputs[4]) if len(inputs) > 4 else range(len(starts))
    if axes is None:
        return None
    if not len(starts) == len(stops) == len(steps) == len(axes):
        raise ModelError("start, stop, step and axes differ in length")
    index = [slice(None)] * len(data)
    for position, axis in enumerate(axes_in(axes, len(data))):
        start = starts[position]
        # Going backwards from before the first element, numpy takes nothing. Slice takes that one.
        if start is not None and data[axis] > 0:
            start = max(start, -data[axis])
        index[axis] = _slice_of(start, stops[position], steps[position])
    return tuple(index)


def strided_slice_index(inputs: Inputs, attrs: Attrs) -> tuple[Any, ...] | None:
    """A StridedSlice as a numpy index with an entry for each axis, and `None` for a new one."""
    data, begins, ends = inputs[0].shape, elements(inputs[1]), elements(inputs[2])
    if data is None or begins is None or ends is None:
        return None
    steps = elements(inputs[3]) if len(inputs) > 3 else (1,) * len(begins)
    if steps is None:
        return None
    if not len(begins) == len(ends) == len(steps):
        raise ModelError("begin, end and stride differ in length")
    index: list[Any] = []
    for position, (begin, end, step) in enumerate(zip(begins, ends, steps, strict=True)):
        masks = {key for key in _MASKS if any(attrs[key][position : position + 1])}
        if "ellipsis_mask" in masks:
            index.append(...)
        elif "new_axis_mask" in masks:
            index.append(None)
        elif "shrink_axis_mask" in masks:
            index.append(0 if "begin_mask" in masks else begin or 0)
        else:
            from_start, to_end = "begin_mask" in masks, "end_mask" in masks
            entry = _slice_of(0 if from_start else begin, 0 if to_end else end, step)
            if entry is not _UNKNOWN:
                entry = slice(None if from_start else begin, None if to_end else end, step)
            index.append(entry)
    if ... not in index:
        index.append(...)
    rest = len(data) - (len(index) - index.count(None) - 1)
    if rest < 0 or index.count(...) > 1:
        raise ModelError(f"the bounds and masks do not fit the shape {format_shape(data)}")
    position = index.index(...)
    return (*index[:position], *[slice(None)] * rest, *index[position + 1 :])


def _infer_slice(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, index = inputs[0].shape, slice_index(inputs, attrs)
    if data is None or index is None:
        return [(inputs[0].type, unknown(rank_of(inputs[0])))]
    return [(inputs[0].type, _indexed_shape(data, index))]


def _infer_strided_slice(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, index = inputs[0].shape, strided_slice_index(inputs, attrs)
    return [
        (inputs[0].type, None if data is None or index is None else _indexed_shape(data, index))
    ]


def _complete_masks(inputs: Inputs, attrs: dict[str, Any]) -> None:
    """OpenVINO wants the masks that are not empty to be equally long."""
    count = max(len(attrs[key]) for key in _MASKS)
    for key in _MASKS:
        if attrs[key]:
            attrs[key] = (*attrs[key], *(0,) * count)[:count]


_MASKS = ("begin_mask", "end_mask", "new_axis_mask", "shrink_axis_mask", "ellipsis_mask")
define(
    "Slice",
    (4, 5),
    _infer_slice,
    lambda node, arrays: [arrays[0][slice_index(node.inputs, node.attrs)]],
    indices=(1, 2, 3, 4),
    version=8,
    flow="moves",
    traits={"selects"},
    roles=("data", "start", "stop", "step", "axes"),
)
define(
    "StridedSlice",
    (3, 4),
    _infer_strided_slice,
    lambda node, arrays: [arrays[0][strided_slice_index(node.inputs, node.attrs)]],
    dict.fromkeys(_MASKS, Attr("ints", ())),
    indices=(1, 2, 3),
    complete=_complete_masks,
    flow="moves",
    traits={"selects"},
    roles=("data", "begin", "end", "stride"),
)


def shifted(x: Array, lengths: Sequence[int], offsets: Sequence[int], fill: Any) -> Array:
    """`x` with its last axes at other lengths, moved by `offsets`: cropped here, filled there."""
    leading = x.ndim - len(lengths)
    source: list[Any] = [...]
    target: list[Any] = [...]
    for old, new, offset in zip(x.shape[leading:], lengths, offsets, strict=True):
        start = max(offset, 0)
        stop = max(min(old + offset, new), start)
        source.append(slice(start - offset, stop - offset))
        target.append(slice(start, stop))
    inside: Array = x[tuple(source)]
    shape = (*x.shape[:leading], *lengths)
    if inside.shape == shape:
        return inside
    check_size(shape)
    result = np.full(shape, fill, x.dtype)
    result[tuple(target)] = inside
    return result


def _infer_pad(inputs: Inputs, attrs: Attrs) -> Inferred:
    data, begins, ends = inputs[0].shape, elements(inputs[1]), elements(inputs[2])
    if len(inputs) > 3 and size(inputs[3].shape) not in (1, None):
        raise ModelError(f"the fill must be one value, not {format_shape(inputs[3].shape)}")
    if data is None or begins is None or ends is None:
        return [(inputs[0].type, unknown(rank_of(inputs[0])))]
    if not len(data) == len(begins) == len(ends):
        raise ModelError(f"needs a pad before and after each axis of {format_shape(data)}")
    shape = []
    for length, begin, end in zip(data, begins, ends, strict=True):
        if length == DYNAMIC or begin is None or end is None:
            shape.append(DYNAMIC)
        elif length + begin + end < 0:
            raise ModelError(f"pads of {begin} and {end} crop more than a length of {length}")
        else:
            shape.append(length + begin + end)
    return [(inputs[0].type, tuple(shape))]


def _pad(node: Node, arrays: Arrays) -> list[Array]:
    """A negative pad crops. Each cell of the output looks up its place in the input."""
    x, mode = arrays[0], node.attrs["pad_mode"]
    begins, shape = integers(node.inputs[1]) or (), node.output.shape or ()
    if mode == "constant":
        fill = arrays[3].reshape(()) if len(arrays) > 3 else np.zeros((), x.dtype)
        return [shifted(x.astype(np.result_type(x, fill), copy=False), shape, begins, fill)]
    # Axes that shrink go first, so that nothing is larger than the input or the output.
    for axis in sorted(range(x.ndim), key=lambda axis: shape[axis] - x.shape[axis]):
        if begins[axis] or shape[axis] != x.shape[axis]:
            places, length = np.arange(shape[axis]) - begins[axis], x.shape[axis]
            if mode != "edge":
                period = max(2 * length - 2, 1) if mode == "reflect" else 2 * length
                places %= period
                places = np.minimum(places, period - places - (mode == "symmetric"))
            x = x.take(places, axis, mode="clip")
    return [x]


def _pad_version(node: Node) -> int:
    pads = [integers(tensor) for tensor in node.inputs[1:3]]
    return 12 if any(values is None or min(values, default=0) < 0 for values in pads) else 1


define(
    "Pad",
    (3, 4),
    _infer_pad,
    _pad,
    {"pad_mode": choice("constant", "edge", "reflect", "symmetric")},
    indices=(1, 2),
    version=_pad_version,
    roles=("data", "pads before", "pads after", "value"),
)
