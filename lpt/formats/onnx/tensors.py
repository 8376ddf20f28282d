"""Tensors and their types. Values are unpacked when needed, and large ones stay on disk."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lpt.errors import ModelError
from lpt.formats.limits import check_shape
from lpt.formats.onnx.large_tensors import pieces
from lpt.formats.onnx.schema import proto
from lpt.formats.packing import byte_count, unpack
from lpt.formats.weights import WeightsFile, beside, chunks
from lpt.graph import DYNAMIC, Array, Constant, Shape
from lpt.graph.types import TYPES, UNKNOWN_TYPE, format_shape

_TYPES = {
    **{1: "f32", 10: "f16", 11: "f64", 16: "bf16", 9: "boolean"},
    **{17: "f8e4m3", 19: "f8e5m2", 23: "f4e2m1", 24: "f8e8m0"},
    **{25: "u2", 21: "u4", 2: "u8", 4: "u16", 12: "u32", 13: "u64"},
    **{26: "i2", 22: "i4", 3: "i8", 5: "i16", 6: "i32", 7: "i64"},
}
_CODES = {kind: code for code, kind in _TYPES.items()}
_FIELDS = {
    "f64": ("double_data", "f8"),
    "i64": ("int64_data", "i8"),
    "u32": ("uint64_data", "u4"),
    "u64": ("uint64_data", "u8"),
}
"""Where values are if not raw. f32 has `float_data`. Other types have their bits in `int32_data`,
packed ones a byte in each number."""
_MAX_SPARSE_ELEMENTS = 1 << 28
_MAX_FILES_HELD = 16
"""A model may have a file for each tensor, and a process may keep only so many open."""


def element_type(code: int) -> str:
    return _TYPES.get(code, UNKNOWN_TYPE)


def type_code(kind: str) -> int:
    if kind not in _CODES:
        raise ModelError("a type is not known" if kind == UNKNOWN_TYPE else f"ONNX has no {kind}")
    return _CODES[kind]


def declared(info: proto.ValueInfoProto) -> tuple[str, Shape]:
    tensor = info.type.tensor_type
    shape = None
    if tensor.HasField("shape"):
        lengths = (d.dim_value if d.HasField("dim_value") else DYNAMIC for d in tensor.shape.dim)
        shape = check_shape(tuple(max(length, DYNAMIC) for length in lengths))
    return element_type(tensor.elem_type), shape


class Tensors:
    """Makes the constants of one model, or without one, of tensors that hold their own values."""

    def __init__(self, model: WeightsFile | None = None) -> None:
        self._source = model
        self._files: dict[str, WeightsFile] = {}

    def __reduce__(self) -> tuple[type[Tensors], tuple[()]]:
        """Open files do not go to another process."""
        return Tensors, ()

    @property
    def model(self) -> WeightsFile:
        if self._source is None:
            raise ModelError("its values are in a file that is not open")
        return self._source

    @property
    def paths(self) -> list[Path]:
        return [file.path for file in self._files.values()]

    def constant(self, tensor: proto.TensorProto | proto.SparseTensorProto) -> Constant:
        name = str(tensor.name if isinstance(tensor, proto.TensorProto) else tensor.values.name)
        try:
            shape = tuple(tensor.dims[:])
            if shape and DYNAMIC in check_shape(shape):
                raise ModelError("its shape has a negative dimension")
            if not isinstance(tensor, proto.TensorProto):
                return self._sparse(tensor, shape, name)
            if (kind := element_type(tensor.data_type)) == UNKNOWN_TYPE:
                return Constant(kind, shape, None, name=name)
            if tensor.data_location:
                return self._external(tensor, kind, shape, name)
            if data := tensor.raw_data:
                return self._from_bytes(data, kind, shape, name)
            if kind == "f32":
                data = np.array(tensor.float_data[:], "<f4").tobytes()
                return self._from_bytes(data, kind, shape, name)
            return _from_numbers(tensor, kind, shape, name)
        except ModelError as error:
            raise ModelError(f"tensor {name!r}: {error}" if name else str(error)) from None

    def _from_bytes(self, data: bytes, kind: str, shape: tuple[int, ...], name: str) -> Constant:
        parts = pieces(data)
        _check_length(sum(map(len, parts)), kind, shape)
        if len(parts) == 1 and isinstance(parts[0], range):
            return self.model.constant(kind, shape, parts[0].start, name)

        return Constant(
            kind, shape, lambda: unpack(b"".join(self.read(parts)), kind, shape), (), name
        )

    def read(self, parts: list[bytes | range]) -> Iterator[bytes | memoryview]:
        """The bytes of `parts`, whose ranges are places in the model's file."""
        for part in parts:
            if isinstance(part, range):
                yield from chunks(self.model.constant("u8", (len(part),), part.start))
            else:
                yield part

    def external_bytes(self, tensor: proto.TensorProto) -> Constant:
        """The data of an external tensor of any type, as u8."""
        file, offset, length = self._place(tensor)
        if (kind := element_type(tensor.data_type)) != UNKNOWN_TYPE:
            length = byte_count(kind, tuple(tensor.dims))
        elif not length:
            length = max(file.size - offset, 0)
        return file.constant("u8", (length,), offset)

    def _external(
        self, tensor: proto.TensorProto, kind: str, shape: tuple[int, ...], name: str
    ) -> Constant:
        file, offset, length = self._place(tensor)
        if length:
            _check_length(length, kind, shape)
        return file.constant(kind, shape, offset, name)

    def _place(self, tensor: proto.TensorProto) -> tuple[WeightsFile, int, int]:
        """The file, offset and length of external data. A length that is not stated is 0."""
        entries = {entry.key: str(entry.value) for entry in tensor.external_data}
        file = self._file(entries.get("location"))
        try:
            return file, int(entries.get("offset") or 0), int(entries.get("length") or 0)
        except ValueError:
            raise ModelError("the offset or length of its external data is no number") from None

    def _file(self, location: str | None) -> WeightsFile:
        if not location:
            raise ModelError("its external data has no location")
        if location not in self._files:
            path = beside(self.model.path, location)
            self._files[location] = WeightsFile(path, hold=len(self._files) < _MAX_FILES_HELD)
        return self._files[location]

    def _sparse(
        self, tensor: proto.SparseTensorProto, shape: tuple[int, ...], name: str
    ) -> Constant:
        values, indices = self.constant(tensor.values), self.constant(tensor.indices)
        fitting = ((values.size,), (values.size, len(shape)))
        if indices.type != "i64" or indices.shape not in fitting:
            raise ModelError("its indices do not fit its values")
        if math.prod(shape) > _MAX_SPARSE_ELEMENTS:
            raise ModelError(f"a sparse tensor is limited to {_MAX_SPARSE_ELEMENTS:,} elements")

        def scatter(values: Array, indices: Array) -> Array:
            dense = np.zeros(shape if indices.ndim == 2 else math.prod(shape), values.dtype)
            try:
                dense[tuple(np.atleast_2d(indices.T))] = values.reshape(-1)
            except (IndexError, ValueError):
                raise ModelError(f"tensor {name!r}: an index is out of range") from None
            return dense.reshape(shape)

        return Constant(values.type, shape, scatter, (values, indices), name)


def _from_numbers(
    tensor: proto.TensorProto, kind: str, shape: tuple[int, ...], name: str
) -> Constant:
    field, dtype = _storage(kind)
    numbers = getattr(tensor, field)
    _check_length(len(numbers) * dtype.itemsize, kind, shape)
    wide = np.int64 if field == "int32_data" else dtype

    def values() -> Array:
        return unpack(np.array(numbers[:], wide).astype(dtype, copy=False), kind, shape)

    return Constant(kind, shape, values, (), name)


@functools.cache
def _storage(kind: str) -> tuple[str, np.dtype[np.generic]]:
    field, dtype = _FIELDS.get(kind) or ("int32_data", f"u{max(TYPES[kind].bits // 8, 1)}")
    return field, np.dtype(dtype)


def _check_length(stored: int, kind: str, shape: tuple[int, ...]) -> None:
    if stored != (needed := byte_count(kind, shape)):
        raise ModelError(
            f"it has {stored:,} bytes of data, but {kind} {format_shape(shape)} needs {needed:,}"
        )
