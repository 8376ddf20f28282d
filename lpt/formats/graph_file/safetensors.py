"""The weights beside a graph file, as safetensors. The library of that name would hold them all
in memory.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import msgspec

from lpt.errors import ModelError
from lpt.formats.limits import MAX_FILE_BYTES
from lpt.formats.packing import byte_count
from lpt.formats.spelling import unknown
from lpt.formats.weights import WeightsFile, chunks
from lpt.graph import Constant
from lpt.graph.types import TYPES

_RENAMED = {"boolean": "BOOL", "f8e4m3": "F8_E4M3", "f8e5m2": "F8_E5M2", "f8e8m0": "F8_E8M0"}


class _Tensor(msgspec.Struct):
    dtype: str
    shape: tuple[int, ...]
    data_offsets: tuple[int, int]


def _layout(element_type: str, shape: tuple[int, ...]) -> tuple[str, tuple[int, ...]]:
    """Types of under 8 bits are stored as their packed bytes."""
    if TYPES[element_type].bits < 8:
        return "U8", (byte_count(element_type, shape),)
    return _RENAMED.get(element_type, element_type.upper()), shape


class Tensors:
    def __init__(self, path: Path) -> None:
        self.file = WeightsFile(path)
        length = int.from_bytes(self.file.read(0, 8), "little")
        self._start = 8 + length
        try:
            header = msgspec.json.decode(
                self.file.read(8, min(length, MAX_FILE_BYTES)), type=dict[str, msgspec.Raw]
            )
            header.pop("__metadata__", None)
            decoder = msgspec.json.Decoder(_Tensor)
            self._tensors = {key: decoder.decode(raw) for key, raw in header.items()}
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise ModelError(f"{path.name!r} is not a safetensors file, or is cut off") from None

    def offset(self, key: str, element_type: str, shape: tuple[int, ...]) -> int:
        if key not in self._tensors:
            raise unknown(f"tensor in {self.file.path.name!r}:", key, self._tensors)
        tensor = self._tensors[key]
        begin, end = tensor.data_offsets
        expected = (*_layout(element_type, shape), byte_count(element_type, shape))
        if (tensor.dtype, tensor.shape, end - begin) != expected or begin < 0:
            raise ModelError(
                f"the tensor {key!r} in {self.file.path.name!r} is not {element_type} {list(shape)}"
            )
        return self._start + begin


def encode(tensors: dict[str, Constant]) -> Iterator[bytes | memoryview]:
    # The widest first, which leaves each one aligned.
    ordered = sorted(tensors.items(), key=lambda item: -TYPES[item[1].type].bits)
    header, offset = {}, 0
    for key, constant in ordered:
        dtype, shape = _layout(constant.type, constant.shape)
        end = offset + byte_count(constant.type, constant.shape)
        header[key] = {"dtype": dtype, "shape": shape, "data_offsets": (offset, end)}
        offset = end
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    yield len(text).to_bytes(8, "little") + text
    for _, constant in ordered:
        yield from chunks(constant)
