"""Leaves the large tensors of an ONNX file in the file. Protobuf would copy them all to memory.

Each becomes external data that points into the model itself, before protobuf sees the bytes.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from google.protobuf.message import DecodeError

from lpt.errors import ModelError
from lpt.formats.limits import MAX_NESTING, MAX_NODES, too_deep
from lpt.formats.onnx.schema import proto

IN_THE_MODEL = "lptviz_in_the_model"
"""A key of external data that stands for its location."""

_LARGE = 1 << 14
_PLAIN_BYTES = ("onnx.TensorProto.raw_data", "onnx.TensorProto.float_data")
_VARINT, _SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_MOST_FIELDS = 3 * MAX_NODES


def without_bulk(data: memoryview) -> bytes:
    """`data` is a whole model."""
    try:
        return _thinned(data, 0, len(data), proto.ModelProto.DESCRIPTOR, 0)
    except IndexError:
        raise DecodeError from None


def _thinned(data: memoryview, at: int, end: int, message: Any, depth: int) -> bytes:
    if depth > MAX_NESTING:
        raise too_deep()
    parts: list[bytes | memoryview] = []
    for number, head, start, stop in _large_fields(data, at, end):
        if (field := message.fields_by_number.get(number)) is None:
            continue
        if stop > end:
            if field.full_name != "onnx.ModelProto.graph":
                raise DecodeError
            raise ModelError(f"the file is cut off: it has {end:,} bytes of at least {stop:,}")
        if field.full_name in _PLAIN_BYTES:
            replacement = _pointer(start, stop - start)
        elif field.message_type:
            inside = _thinned(data, start, stop, field.message_type, depth + 1)
            replacement = _encoded(number << 3 | _SIZED) + _encoded(len(inside)) + inside
        else:
            continue
        parts += data[at:head], replacement
        at = stop
    return b"".join([*parts, data[at:end]])


def _large_fields(data: memoryview, at: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """The number of each, where it begins, and where its content starts and stops."""
    for _ in range(_MOST_FIELDS):
        if (head := at) >= end:
            return
        key, at = _varint(data, at)
        if key & 7 == _SIZED:
            length, start = _varint(data, at)
            at = start + length
            if length >= _LARGE:
                yield key >> 3, head, start, at
        elif key & 7 in _FIXED_SIZES:
            at += _FIXED_SIZES[key & 7]
        elif key and key & 7 == _VARINT:
            _, at = _varint(data, at)
        else:
            raise DecodeError
    raise ModelError(f"the graph is over the limit of {_MOST_FIELDS:,} nodes and tensors")


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    """A number, seven bits to a byte, and the place after it."""
    if (byte := data[at]) < 0x80:
        return byte, at + 1
    number = byte & 0x7F
    for count in range(1, 10):
        byte = data[at + count]
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number, at + count + 1
    raise DecodeError


def _encoded(number: int) -> bytes:
    return (
        bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _encoded(number >> 7)
    )


def _pointer(offset: int, length: int) -> bytes:
    tensor = proto.TensorProto(data_location=proto.TensorProto.EXTERNAL)
    for key, value in (IN_THE_MODEL, ""), ("offset", offset), ("length", length):
        tensor.external_data.add(key=key, value=str(value))
    return tensor.SerializeToString()
