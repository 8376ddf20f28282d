"""Constants that stay in their file until they are needed, and their bytes for a writer."""

from __future__ import annotations

import mmap
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lpt.errors import ModelError
from lpt.formats.files import refuse_lfs_pointer
from lpt.formats.packing import byte_count, pack, unpack
from lpt.graph import Array, Constant

_CHUNK = 1 << 20
_READ_AHEAD = 1 << 16
"""What the system maps around even the smallest read."""
_RESIDENT = 16 << 20


def beside(model: Path, location: str) -> Path:
    """The file that `model` names as `location`, which must lie inside the model's folder.

    A link may lead out only to where the model's own link leads, as in a download cache.
    """
    folder = model.parent
    path = folder / location
    if "\0" not in location and not Path(location).anchor:
        real = Path(os.path.realpath(path))
        homes = (os.path.realpath(folder), Path(os.path.realpath(model)).parent)
        if any(real.is_relative_to(home) for home in homes):
            return path
    raise ModelError(f"the weights file {location!r} is outside the model's folder")


class WeightsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._touched = 0
        self._data: bytes | mmap.mmap
        try:
            if not path.is_file():
                raise ModelError(f"the weights file {path.name!r} is missing")
            with path.open("rb") as file:
                # A mapping holds a file open, and a process may hold only so many.
                if path.stat().st_size < _CHUNK:
                    self._data = file.read()
                else:
                    self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            raise ModelError(f"the weights file {path.name!r}: {error.strerror}") from None
        self.size = len(self._data)
        refuse_lfs_pointer(self._data[:64], f"the weights file {path.name!r}")

    def constant(
        self,
        element_type: str,
        shape: tuple[int, ...],
        offset: int,
        name: str | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> Constant:
        stored = _Stored(self, offset, element_type, shape)
        if not 0 <= offset <= self.size - stored.length:
            raise ModelError(
                f"the weights file {self.path.name!r} is too short: it has {self.size:,} bytes, "
                f"and {stored.length:,} are needed at offset {offset:,}"
            )
        return Constant(element_type, shape, stored, (), name, meta)

    def read(self, offset: int, count: int) -> memoryview:
        if isinstance(self._data, mmap.mmap):
            if self._data.size() != self.size:
                raise ModelError(f"{self.path} has changed since it was opened; open it again")
            self._touched += count + _READ_AHEAD
            # Pages that were read count as this process's memory until they are given back.
            if self._touched > _RESIDENT and hasattr(mmap, "MADV_DONTNEED"):
                self._data.madvise(mmap.MADV_DONTNEED)
                self._touched = count
        return memoryview(self._data)[offset : offset + count]


class _Stored:
    __slots__ = ("file", "length", "offset", "shape", "type")

    def __init__(self, file: WeightsFile, offset: int, type: str, shape: tuple[int, ...]) -> None:
        self.file, self.offset, self.type, self.shape = file, offset, type, shape
        self.length = byte_count(type, shape)

    def __call__(self) -> Array:
        data = self.file.read(self.offset, self.length)
        # Small arrays are kept, and a copy is safe from whatever happens to the file.
        return unpack(bytes(data) if self.length <= _CHUNK else data, self.type, self.shape)


def identity(constant: Constant) -> object:
    """Equal for constants that share their bytes in a file, so that they share them again."""
    stored = constant.compute
    return (stored.file, stored.offset, stored.length) if isinstance(stored, _Stored) else constant


def chunks(constant: Constant) -> Iterator[bytes | memoryview]:
    """The bytes of `constant`, a little at a time."""
    stored = constant.compute
    if isinstance(stored, _Stored):
        for start in range(0, stored.length, _CHUNK):
            yield stored.file.read(stored.offset + start, min(_CHUNK, stored.length - start))
    else:
        array = constant.array
        flat = array.reshape(-1) if array.flags.c_contiguous else array.flat
        for start in range(0, array.size, _CHUNK):
            yield pack(flat[start : start + _CHUNK], constant.type)


def reshaped(constant: Constant, shape: tuple[int, ...]) -> Constant:
    """The same values in another shape, still in their file if they were."""
    stored = constant.compute
    if isinstance(stored, _Stored):
        return stored.file.constant(constant.type, shape, stored.offset)
    return Constant(constant.type, shape, lambda array: array.reshape(shape), (constant,))
