"""The values of a constant as JSON numbers, in both directions and without loss."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

import numpy as np

from lpt.errors import ModelError
from lpt.formats.limits import check_shape
from lpt.formats.packing import pack, unpack
from lpt.graph import Array
from lpt.graph.types import TYPES, format_shape
from lpt.ops import check_size

NON_FINITE = {"inf": math.inf, "-inf": -math.inf, "nan": math.nan}
"""JSON has no such numbers, so they are written as strings."""


def to_array(values: Any, element_type: str, shape: tuple[int, ...] | None) -> Array:
    array = _numbers(values)
    if element_type == "u64" and array.dtype.kind == "f":
        # numpy takes the largest whole numbers for floats, which lack their last digits.
        with suppress(OverflowError, ValueError), np.errstate(all="ignore"):
            exact = np.asarray(values, np.uint64)
            array = exact if (exact == array).all() else array
    array = _typed(array, element_type)
    if shape is None:
        check_shape(array.shape)
        return array
    if array.size == math.prod(shape):
        return array.reshape(shape)
    if array.size == 1:
        check_size(shape)
        return np.broadcast_to(array.reshape(()), shape)
    raise ModelError(
        f"the shape {format_shape(shape)} takes {math.prod(shape):,} values or one, "
        f"not {array.size:,}"
    )


def _numbers(values: Any) -> Array:
    try:
        array = np.asarray(values)
    except ValueError:
        raise ModelError("the nested lists of values differ in length") from None
    if array.dtype.kind in "biuf":
        return array
    items = np.asarray(values, object)
    numbers = [NON_FINITE.get(item, item) if type(item) is str else item for item in items.ravel()]
    for item in numbers:
        if not isinstance(item, int | float) or (isinstance(item, int) and abs(item) > 1e308):
            raise ModelError(f"the value {item!r:.40} is not a number")
    return np.array(numbers, float).reshape(items.shape)


def _typed(array: Array, element_type: str) -> Array:
    bits, dtype, limits = TYPES[element_type]
    with np.errstate(all="ignore"):
        typed = array.astype(dtype)
        if dtype.kind == "f":
            if bits < dtype.itemsize * 8:
                typed = unpack(pack(typed, element_type), element_type, typed.shape)
            misfits = np.isfinite(array) & ~np.isfinite(typed)
        else:
            low, high = limits or (0, 1)
            misfits = (typed != array) | (typed.astype(float) < low) | (typed.astype(float) > high)
    if misfits.any():
        raise ModelError(f"the value {array[misfits].flat[0]} does not fit the type {element_type}")
    return typed


def to_values(array: Array) -> list[Any]:
    """A flat list, each float with the fewest digits that give it back."""
    flat = array.reshape(-1)
    if flat.dtype.kind != "f":
        return list(flat.tolist())
    short = flat.astype(str).astype(float)
    with np.errstate(all="ignore"):
        exact = np.where(short.astype(flat.dtype) == flat, short, flat)
    return [to_number(value) for value in exact.tolist()]


def to_number(value: float) -> float | str:
    return value if math.isfinite(value) else str(value)
