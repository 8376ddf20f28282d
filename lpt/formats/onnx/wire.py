"""Protobuf's wire format, decoded in place.

The protobuf library would copy every weight twice, and takes longer to import than a network
takes to read. Here bulk data is only located, and stays in the mapped file until it is needed.
"""

from __future__ import annotations

import struct
from enum import Enum
from typing import Any, TypeAlias

import numpy as np

from lpt.errors import ModelError
from lpt.graph import Array

Message: TypeAlias = dict[str, Any]
"""The fields that are present, by name. A repeated field is a list."""
Schema: TypeAlias = "dict[int, tuple[str, Kind | Schema, bool]]"
"""By field number: the name, the kind or nested schema, and whether the field repeats."""


class Kind(Enum):
    INTEGER = 0
    TEXT = 1
    FLOATS = 2
    PLACE = 3
    """Not decoded: the slice of the file that holds it. Packed and loose numbers are then alike."""


_INTEGER, _TEXT, _FLOATS, _PLACE = Kind
_VARINT, _SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def decode(data: memoryview, at: int, end: int, schema: Schema) -> Message:
    message: Message = {}
    try:
        while at < end:
            key = data[at]
            at += 1
            if key > 127:
                key, at = _varint(data, at - 1)
            wire, start = key & 7, at
            if wire == _SIZED or wire == _VARINT:  # noqa: SIM109 (this is the hottest line)
                number = data[at]
                at += 1
                if number > 127:
                    number, at = _varint(data, start)
                if wire == _SIZED:
                    start = at
                    at += number
            else:
                at += _FIXED_SIZES[wire]
            if not start <= at <= end:
                raise IndexError
            if (field := schema.get(key >> 3)) is None:
                continue
            name, kind, repeated = field
            value: Any
            if kind is _TEXT and wire == _SIZED:
                value = str(data[start:at], "utf-8", "backslashreplace")
            elif kind is _INTEGER and wire == _VARINT:
                value = number
            elif kind is _PLACE:
                value = slice(start, at)
            elif isinstance(kind, dict) and wire == _SIZED:
                value = decode(data, start, at, kind)
            elif repeated and (kind is _INTEGER or kind is _FLOATS):
                message.setdefault(name, []).extend(_numbers(data[start:at], kind))
                continue
            else:
                raise KeyError
            if not repeated:
                message[name] = value
            elif name in message:
                message[name].append(value)
            else:
                message[name] = [value]
    except IndexError:
        raise ModelError("the file is cut off, or is not an ONNX model") from None
    except KeyError:
        raise ModelError("the file is damaged, or is not an ONNX model") from None
    return message


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    """The signed 64-bit number that starts at `at`, and where it ends."""
    number = 0
    for shift in range(0, 70, 7):
        byte = data[at]
        at += 1
        number |= (byte & 127) << shift
        if byte < 128:
            return (number + 2**63) % 2**64 - 2**63, at
    raise KeyError


def _numbers(data: memoryview, kind: Kind) -> Any:
    if kind is _FLOATS:
        return struct.unpack_from(f"<{len(data) // 4}f", data)
    return integers(data).tolist()


def integers(data: bytes | memoryview) -> Array:
    """Packed varints, as int64."""
    encoded = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(encoded < 128)
    if len(ends) == len(encoded):
        return encoded.astype(np.int64)
    lengths = np.diff(ends, prepend=-1)
    numbers = encoded[ends].astype(np.int64)
    for back in range(1, min(lengths.max(initial=0), 10)):
        numbers = np.where(lengths > back, numbers << 7 | encoded[ends - back] & 127, numbers)
    return numbers
