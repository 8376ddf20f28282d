"""Constants that stay in their file until they are needed, and their bytes for a writer."""

from __future__ import annotations

import mmap
import os
import weakref
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from lpt.errors import ModelError
from lpt.formats.files import refuse_lfs_pointer
from lpt.formats.packing import byte_count, pack, unpack
from lpt.graph import Array, Constant

_CHUNK = 1 << 20
_WINDOW = 4 << 20
"""A file is mapped a few windows at a time, so that it costs neither memory nor addresses."""


def beside(model: Path, location: str) -> Path:
    """The file that `model` names as `location`, which must lie inside the model's folder.

    A link may lead out only to where the model's own link leads, as in a download cache.
    """
    folder = model.parent
    path = folder / location
    if not Path(location).anchor:
        try:
            real = Path(os.path.realpath(path))
        except ValueError:
            raise ModelError(f"{location!r} cannot be the name of a weights file") from None
        homes = (os.path.realpath(folder), Path(os.path.realpath(model)).parent)
        if any(real.is_relative_to(home) for home in homes):
            return path
    raise ModelError(f"the weights file {location!r} is outside the model's folder")


class WeightsFile:
    """Unless it is held, the file is opened anew for each read."""

    def __init__(self, path: Path, hold: bool = True) -> None:
        self.path = path.absolute()
        what = f"the weights file {path.name!r}"
        self._whole: bytes | None = None
        self._descriptor: int | None = None
        try:
            if not path.is_file():
                raise ModelError(f"{what} is missing")
            with path.open("rb") as file:
                self.size, _ = self._stamp = _stamp(file.fileno())
                refuse_lfs_pointer(head := file.read(64), what)
                if hold and self.size < _CHUNK:
                    self._whole = head + file.read()
                elif hold:
                    self._descriptor = os.dup(file.fileno())
                    weakref.finalize(self, os.close, self._descriptor)
                    self._window = lru_cache(4)(partial(_mapped, self._descriptor))
        except OSError as error:
            raise ModelError(f"{what}: {error.strerror}") from None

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
        if self._whole is not None:
            return memoryview(self._whole)[offset : offset + count]
        if self._descriptor is None:
            again = WeightsFile(self.path)
            self._check_unchanged(again._stamp)
            return again.read(offset, count)
        self._check_unchanged(_stamp(self._descriptor))
        start = min(offset, self.size - 1) // _WINDOW * _WINDOW
        if offset + count <= start + _WINDOW:
            data = self._window(start, min(start + _WINDOW, self.size))
        else:
            data = _mapped(self._descriptor, start, min(offset + count, self.size))
        return data[offset - start : offset - start + count]

    def _check_unchanged(self, stamp: tuple[int, int]) -> None:
        if stamp != self._stamp:
            raise ModelError(f"{self.path} has changed since it was opened; open it again")


def _stamp(descriptor: int) -> tuple[int, int]:
    status = os.fstat(descriptor)
    return status.st_size, status.st_mtime_ns


def _mapped(descriptor: int, start: int, stop: int) -> memoryview:
    try:
        data = mmap.mmap(descriptor, stop - start, access=mmap.ACCESS_READ, offset=start)
    except OSError as error:
        raise ModelError(f"the weights cannot be read: {error.strerror}") from None
    return memoryview(data)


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
