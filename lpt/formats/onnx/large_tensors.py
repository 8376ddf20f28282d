"""Leaves the large tensors of an ONNX file in the file. Protobuf would copy them all to memory.

Before protobuf sees the bytes, each large run of values is replaced by a short pointer to it. The
pointer stays in the same field, so protobuf's own rules decide which of repeated fields counts.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

from google.protobuf.message import DecodeError

from lpt.errors import ModelError
from lpt.formats.limits import MAX_NESTING, MAX_NODES, too_deep
from lpt.formats.onnx.schema import proto

_MARK = os.urandom(8).hex().encode()
"""Opens a pointer. Hexadecimal digits are also ordinary floats, so `float_data` keeps them."""
_POINTER = re.compile(_MARK + rb"(.{8})(.{8})")

_LARGE = 1 << 14
_PLAIN_BYTES = ("onnx.TensorProto.raw_data", "onnx.TensorProto.float_data")
_VARINT, _SIZED, _GROUP = 0, 2, 3
_FIXED_SIZES = {1: 8, 5: 4}
_MAX_GRAPH_FIELDS = 3 * MAX_NODES
_MAX_OTHER_FIELDS = 1024
"""Past so many fields, a message is a long list of single numbers, which protobuf reads faster."""


def with_pointers(data: memoryview) -> bytes:
    """A serialized model, with a pointer in place of each large run of values."""
    try:
        return _thinned(data, 0, len(data), proto.ModelProto.DESCRIPTOR, 0)
    except IndexError:
        raise DecodeError from None


def without_pointers(
    data: bytes, message: Any = proto.ModelProto.DESCRIPTOR
) -> list[bytes | range]:
    """The parts of a serialized message, each pointer replaced by its range in the file."""
    parts: list[bytes | range] = []
    at = 0
    fields = _sized_fields(memoryview(data), 0, len(data), len(_MARK), len(data))
    for number, head, start, stop in fields if _MARK in data else ():
        if data.find(_MARK, start, stop) >= 0:
            kind, content = message.fields_by_number[number].message_type, data[start:stop]
            inside = without_pointers(content, kind) if kind else pieces(content)
            length = _encoded(sum(map(len, inside)))
            parts += data[at:head] + _encoded(number << 3 | _SIZED) + length, *inside
            at = stop
    return [*parts, data[at:]]


def pieces(data: bytes) -> list[bytes | range]:
    """The parts of a tensor's bytes: those that are here, and the places of those in the file."""
    if _MARK not in data:
        return [data]
    found: list[bytes | range] = []
    at = 0
    for pointer in _POINTER.finditer(data):
        found += data[at : pointer.start()], range(int(pointer[1], 16), int(pointer[2], 16))
        at = pointer.end()
    return [piece for piece in (*found, data[at:]) if piece]


def _thinned(data: memoryview, at: int, end: int, message: Any, depth: int) -> bytes:
    if depth > MAX_NESTING:
        raise too_deep()
    parts: list[bytes | memoryview] = []
    limit = _MAX_GRAPH_FIELDS if "node" in message.fields_by_name else _MAX_OTHER_FIELDS
    for number, head, start, stop in _sized_fields(data, at, end, _LARGE, limit):
        if (field := message.fields_by_number.get(number)) is None:
            continue
        if stop > end:
            if field.full_name != "onnx.ModelProto.graph":
                raise DecodeError
            raise ModelError(f"the file is cut off: it has {end:,} bytes of at least {stop:,}")
        if field.full_name in _PLAIN_BYTES:
            inside = b"%s%08x%08x" % (_MARK, start, stop)
        elif field.message_type:
            inside = _thinned(data, start, stop, field.message_type, depth + 1)
        else:
            continue
        parts += data[at:head], _encoded(number << 3 | _SIZED), _encoded(len(inside)), inside
        at = stop
    return b"".join([*parts, data[at:end]])


def _sized_fields(
    data: memoryview, at: int, end: int, min_length: int, limit: int
) -> Iterator[tuple[int, int, int, int]]:
    """Among the first `limit` fields, those that are long enough: the number of each, where it
    begins, and where its content starts and stops.
    """
    for _ in range(limit):
        if (head := at) >= end:
            return
        key, at = _varint(data, at)
        if key & 7 == _SIZED:
            length, start = _varint(data, at)
            at = start + length
            if length >= min_length:
                yield key >> 3, head, start, at
        elif key & 7 in _FIXED_SIZES:
            at += _FIXED_SIZES[key & 7]
        elif key and key & 7 == _VARINT:
            _, at = _varint(data, at)
        elif key & 7 == _GROUP:
            # ONNX has no groups. Protobuf knows where one ends, and gets the rest as it is.
            return
        else:
            raise DecodeError
    if limit == _MAX_GRAPH_FIELDS and at < end:
        raise ModelError(f"the graph is over the limit of {_MAX_GRAPH_FIELDS:,} nodes and tensors")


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
