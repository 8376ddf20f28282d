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
_LONGEST_POINTER = 1024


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
    """Unless it is held, the file is opened anew for each read."""

    def __init__(self, path: Path, hold: bool = True) -> None:
        self.path = path.absolute()
        if not path.is_file():
            raise ModelError(f"the weights file {path.name!r} is missing")
        self._status = path.stat()
        self.size = self._status.st_size
        self._touched = 0
        self._held = self._contents() if hold else None
        if self.size < _LONGEST_POINTER:
            refuse_lfs_pointer(bytes(self.read(0, self.size)), f"the weights file {path.name!r}")

    def _contents(self) -> bytes | mmap.mmap:
        try:
            with self.path.open("rb") as file:
                if self.size < _CHUNK:
                    return file.read()
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            raise ModelError(f"the weights file {self.path.name!r}: {error.strerror}") from None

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
        data = self._contents() if self._held is None else self._held
        if not isinstance(self._held, bytes) and self._has_changed():
            raise ModelError(f"{self.path} has changed since it was opened; open it again")
        self._touched += count + _READ_AHEAD
        # Pages that were read count as this process's memory until they are given back.
        if self._touched > _RESIDENT and hasattr(data, "madvise"):
            data.madvise(mmap.MADV_DONTNEED)
            self._touched = count
        return memoryview(data)[offset : offset + count]

    def _has_changed(self) -> bool:
        """A mapping outlives the file's name, but sees whatever is written into the file."""
        before = self._status
        try:
            now = self.path.stat()
        except OSError:
            return False
        if not os.path.samestat(before, now):
            return self._held is None
        return (now.st_size, now.st_mtime_ns) != (before.st_size, before.st_mtime_ns)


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
