"""The geometry of a window that slides over the spatial axes: convolutions and pools share it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numpy.lib.stride_tricks import as_strided

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Shape
from lpt.graph.types import format_shape
from lpt.ops.definition import Attr, Attrs, choice
from lpt.ops.slicing import shifted

WINDOW = {
    "strides": Attr("ints"),
    "dilations": Attr("ints"),
    "pads_begin": Attr("ints"),
    "pads_end": Attr("ints"),
    "auto_pad": choice("explicit", "same_upper", "same_lower", "valid", "notset"),
}
SAME = ("same_upper", "same_lower")


def fill_lists(attrs: dict[str, Any], count: int) -> None:
    """Give each spatial axis its stride, dilation and pads."""
    for key, default in ("strides", 1), ("dilations", 1), ("pads_begin", 0), ("pads_end", 0):
        values = attrs.get(key)
        if not values or (not default and attrs["auto_pad"] in (*SAME, "valid")):
            attrs[key] = (default,) * count
        elif len(values) != count:
            raise ModelError(f"{key} has {len(values)} values for {count} spatial axes")
        elif default and min(values) < 1:
            raise ModelError(f"{key} must be positive, not {list(values)}")


def split_padding(attrs: dict[str, Any], totals: Sequence[int], more_at_end: bool) -> None:
    """Share out the padding that `auto_pad` asks for."""
    smaller = tuple(max(total, 0) // 2 for total in totals)
    larger = tuple((max(total, 0) + 1) // 2 for total in totals)
    attrs["pads_begin"], attrs["pads_end"] = (smaller, larger) if more_at_end else (larger, smaller)


def reach(kernel: int, dilation: int) -> int:
    return (kernel - 1) * dilation + 1


def complete_window(attrs: dict[str, Any], data: Shape, kernel: tuple[int, ...]) -> None:
    """Fill in the lists, and the pads that `auto_pad` means on the axes of known length."""
    if data is not None and len(data) != len(kernel) + 2:
        raise ModelError(
            f"a {format_shape(kernel)} kernel needs data of rank {len(kernel) + 2}, "
            f"not {format_shape(data)}"
        )
    fill_lists(attrs, len(kernel))
    if attrs["auto_pad"] in SAME and data is not None:
        axes = zip(data[2:], kernel, attrs["strides"], attrs["dilations"], strict=True)
        totals = [
            0 if DYNAMIC in (n, k) else (n - 1) // s * s + reach(k, d) - n for n, k, s, d in axes
        ]
        split_padding(attrs, totals, attrs["auto_pad"] == "same_upper")


def output_lengths(data: Shape, kernel: tuple[int, ...], attrs: Attrs) -> tuple[int, ...]:
    if data is None:
        return (DYNAMIC,) * len(kernel)
    lengths = []
    rounding = attrs.get("rounding_type", "floor")
    for axis, (length, stride) in enumerate(zip(data[2:], attrs["strides"], strict=True)):
        if DYNAMIC in (length, kernel[axis]):
            lengths.append(DYNAMIC)
            continue
        begin, window = attrs["pads_begin"][axis], reach(kernel[axis], attrs["dilations"][axis])
        padded = begin + length + attrs["pads_end"][axis]
        if kernel[axis] < 1 or window > padded:
            raise ModelError(
                f"a window of {window} does not fit axis {axis + 2}, of padded length {padded}"
            )
        if rounding == "floor" or attrs["auto_pad"] in SAME:
            steps = (padded - window) // stride
        else:
            steps = -((window - padded) // stride)
            if rounding == "ceil_torch" and steps * stride >= begin + length:
                steps -= 1
        lengths.append(steps + 1)
    return tuple(lengths)


def pad_for_windows(
    x: Array, kernel: Sequence[int], lengths: Sequence[int], attrs: Attrs, fill: Any
) -> Array:
    """`x` with what the windows cover beyond its ends. A negative pad crops."""
    axes = zip(lengths, attrs["strides"], kernel, attrs["dilations"], strict=True)
    covered = tuple((n - 1) * s + reach(k, d) for n, s, k, d in axes)
    return shifted(x, covered, attrs["pads_begin"], fill)


def windows(padded: Array, kernel: Sequence[int], lengths: Sequence[int], attrs: Attrs) -> Array:
    """A view of the result of `pad_for_windows`: batch, channel, kernel axes, output axes."""
    steps = padded.strides[2:]
    within = [step * dilation for step, dilation in zip(steps, attrs["dilations"], strict=True)]
    between = [step * stride for step, stride in zip(steps, attrs["strides"], strict=True)]
    shape = (*padded.shape[:2], *kernel, *lengths)
    return as_strided(padded, shape, (*padded.strides[:2], *within, *between), writeable=False)
