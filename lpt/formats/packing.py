"""Element types as bytes: little-endian, with narrow types packed as OpenVINO and ONNX do."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np

from lpt.graph import Array
from lpt.graph.types import TYPES
from lpt.ops.narrow_floats import narrow_dtype

_NF4 = (
    *(-1.0, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453),
    *(-0.28444138169288635, -0.18477343022823334, -0.09105003625154495, 0.0),
    *(0.07958029955625534, 0.16093020141124725, 0.24611230194568634, 0.33791524171829224),
    *(0.44070982933044434, 0.5626170039176941, 0.7229568362236023, 1.0),
)


@lru_cache(4096)
def byte_count(element_type: str, shape: tuple[int, ...]) -> int:
    return (math.prod(shape) * TYPES[element_type].bits + 7) // 8


def unpack(data: Any, element_type: str, shape: tuple[int, ...]) -> Array:
    """The values in `data`, a buffer of `byte_count` bytes. It copies only to widen them."""
    bits, dtype, _ = TYPES[element_type]
    values: Array
    if bits >= 8:
        values = np.frombuffer(data, _stored_dtype(element_type))
    else:
        values = _split(np.frombuffer(data, np.uint8), bits)[: math.prod(shape)]
        if element_type == "nf4":
            values = np.array(_NF4, dtype)[values]
        elif dtype.kind == "i":
            values = (values << 8 - bits).view(np.int8) >> 8 - bits
        else:
            values = values.view(_stored_dtype(element_type))
    return values.astype(dtype, copy=False).reshape(shape)


def pack(values: Array, element_type: str) -> bytes:
    bits = TYPES[element_type].bits
    if element_type == "nf4":
        codes = np.searchsorted(np.convolve(_NF4, (0.5, 0.5), "valid"), values).astype(np.uint8)
    else:
        codes = values.astype(_stored_dtype(element_type), copy=False)
    if bits >= 8:
        return codes.tobytes()
    fields = codes.reshape(-1).view(np.uint8) & (1 << bits) - 1
    rows = np.pad(fields, (0, -fields.size % (8 // bits))).reshape(-1, 8 // bits)
    return bytes(np.bitwise_or.reduce(rows << _shifts(bits), axis=1))


def _stored_dtype(element_type: str) -> np.dtype[Any]:
    narrow = narrow_dtype(element_type)
    return TYPES[element_type].dtype if narrow is None else narrow


def _shifts(bits: int) -> Array:
    """Where each element sits in its byte. Only single bits start from the top."""
    shifts = np.arange(0, 8, bits, dtype=np.uint8)
    return shifts[::-1] if bits == 1 else shifts


def _split(packed: Array, bits: int) -> Array:
    codes = np.empty((packed.size, 8 // bits), np.uint8)
    for index, shift in enumerate(_shifts(bits)):
        codes[:, index] = packed >> shift & (1 << bits) - 1
    return codes.reshape(-1)
