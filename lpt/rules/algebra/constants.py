"""Questions about the small constants of a quantizer: where they vary, and their least form."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from lpt.graph import Array, Constant, Shape


def is_uniform(array: Array) -> bool:
    return array.size <= 1 or bool((array == array.flat[0]).all())


def with_rank(array: Array, rank: int) -> Array:
    """`array` with the leading axes that broadcasting would give it."""
    missing = rank - array.ndim
    return array.reshape((1,) * missing + array.shape) if missing > 0 else array


def spanned_axes(shape: tuple[int, ...], rank: int) -> list[int]:
    """The axes of the data along which a constant has several elements, equal or not."""
    return [axis for axis, length in enumerate(shape, rank - len(shape)) if length != 1]


def varying_axes(array: Array, rank: int) -> list[int]:
    """The axes of the data along which a constant's values differ."""
    if is_uniform(array):
        return []
    axes = spanned_axes(array.shape, rank)
    if len(axes) == 1:
        return axes
    return [axis for axis in axes if (array != array.take([0], axis - rank)).any()]


def first_along(array: Array, axes: Iterable[int], rank: int) -> Array:
    """Keep one element along these axes of the data."""
    for axis in set(axes).intersection(spanned_axes(array.shape, rank)):
        array = array.take([0], axis - rank)
    return array


def scalar_if_uniform(array: Array) -> Array:
    return np.asarray(array.flat[0]) if array.ndim and array.size and is_uniform(array) else array


def enlarges(constant: tuple[int, ...], data: Shape) -> bool:
    """Whether broadcasting a constant against the data may give a larger shape."""
    if data is None:
        return constant != ()
    if len(constant) > len(data):
        return True
    return any(c != 1 and d == 1 for c, d in zip(constant[::-1], data[::-1], strict=False))


def combined(function: Callable[..., Array], *constants: Constant) -> Constant:
    """An elementwise function of constants, as f32. It is computed only when it is read."""
    shapes = {constant.shape for constant in constants}
    shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)

    def compute(*arrays: Array) -> Array:
        return np.asarray(function(*(array.astype(np.float64) for array in arrays)), np.float32)

    return Constant("f32", shape, compute, constants)


def round_half_away(array: Array) -> Array:
    return np.asarray(np.copysign(np.floor(np.abs(array) + 0.5), array))
