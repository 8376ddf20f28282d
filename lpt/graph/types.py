"""Element types and shapes, by OpenVINO's names."""

from __future__ import annotations

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
Shape: TypeAlias = "tuple[int, ...] | None"
"""A dynamic dimension is `DYNAMIC`; a dynamic rank is `None`."""

DYNAMIC = -1
F32_MAX = float(np.finfo(np.float32).max)
UNKNOWN_TYPE = "dynamic"
"""The type of an opaque node's output where the file does not state it."""


class ElementType(NamedTuple):
    bits: int
    dtype: np.dtype[Any]
    """Holds the values in memory. Types that numpy lacks are widened, one value an element."""
    limits: tuple[int, int] | None = None


def _integer(bits: int, signed: bool) -> ElementType:
    dtype = np.dtype(f"{'i' if signed else 'u'}{max(bits // 8, 1)}")
    low = -(1 << bits - 1) if signed else 0
    return ElementType(bits, dtype, (low, low + (1 << bits) - 1))


_NARROW_FLOATS = {"bf16": 16, "f8e4m3": 8, "f8e5m2": 8, "f8e8m0": 8, "f4e2m1": 4, "nf4": 4}
_FLOATS = {
    **{f"f{bits}": ElementType(bits, np.dtype(f"f{bits // 8}")) for bits in (16, 32, 64)},
    **{name: ElementType(bits, np.dtype("f4")) for name, bits in _NARROW_FLOATS.items()},
}
_INTEGERS = {
    **{f"u{bits}": _integer(bits, signed=False) for bits in (1, 2, 4, 8, 16, 32, 64)},
    **{f"i{bits}": _integer(bits, signed=True) for bits in (2, 4, 8, 16, 32, 64)},
}
TYPES = {**_FLOATS, **_INTEGERS, "boolean": ElementType(8, np.dtype("?"))}
FLOATS = frozenset(_FLOATS)
SMALL_FLOATS = frozenset(name for name, bits in _NARROW_FLOATS.items() if bits <= 8)
"""The floating types that tensors are quantized to."""
INTEGERS = frozenset(_INTEGERS)
INT8 = frozenset({"u8", "i8"})

_NATIVE = {kind.dtype: name for name, kind in TYPES.items() if kind.bits == kind.dtype.itemsize * 8}


def is_code(element_type: str) -> bool:
    """Whether a tensor holds quantized codes, as against real values, shapes or indices."""
    return element_type in INTEGERS and TYPES[element_type].bits <= 16


def type_of(array: Array) -> str:
    return _NATIVE[array.dtype]


def limits(integer_type: str) -> tuple[int, int]:
    found = TYPES[integer_type].limits
    if found is None:
        raise ValueError(f"{integer_type} is not an integer type")
    return found


def cast(array: Array, element_type: str, is_scratch: bool = False) -> Array:
    """Give `array` another type. To an integer type, floats round half to even and saturate.

    An array that `is_scratch` is whole already, and may be written into.
    """
    kind = TYPES[element_type]
    if kind.limits is not None and array.dtype.kind == "f":
        low, high = kind.limits
        # The largest 64-bit integers are no doubles, and would round up out of range.
        top = float(high) if kind.bits < 64 else math.nextafter(high, 0)
        real = np.float32 if kind.bits <= 16 and array.itemsize <= 4 else np.float64
        array = np.asarray(array, real)
        array = array if is_scratch else np.asarray(np.rint(array))
        array.clip(low, top, out=array)
        if np.isnan(array.min(initial=0)):
            array[np.isnan(array)] = 0
    return np.asarray(array, kind.dtype)


def static(shape: Shape) -> tuple[int, ...] | None:
    """`shape` if all of it is known."""
    return None if shape is None or DYNAMIC in shape else shape


def size(shape: Shape) -> int | None:
    known = static(shape)
    return None if known is None else math.prod(known)


def compatible(first: Shape, second: Shape) -> bool:
    """Whether one tensor could have both shapes."""
    if first == second or first is None or second is None:
        return True
    return len(first) == len(second) and all(
        a == b or DYNAMIC in (a, b) for a, b in zip(first, second, strict=True)
    )


def format_shape(shape: Shape) -> str:
    if shape is None:
        return "…"
    return "×".join("?" if length == DYNAMIC else str(length) for length in shape) or "scalar"
