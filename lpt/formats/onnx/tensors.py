"""Tensors and their types. The values stay in their files until they are needed."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from lpt.errors import ModelError
from lpt.formats.limits import check_shape
from lpt.formats.onnx.wire import Message, integers
from lpt.formats.packing import byte_count, unpack
from lpt.formats.weights import WeightsFile, beside
from lpt.graph import DYNAMIC, Array, Constant, Shape
from lpt.graph.types import TYPES, UNKNOWN_TYPE, format_shape

_TYPES = {
    **{1: "f32", 10: "f16", 11: "f64", 16: "bf16", 9: "boolean"},
    **{17: "f8e4m3", 19: "f8e5m2", 23: "f4e2m1", 24: "f8e8m0"},
    **{25: "u2", 21: "u4", 2: "u8", 4: "u16", 12: "u32", 13: "u64"},
    **{26: "i2", 22: "i4", 3: "i8", 5: "i16", 6: "i32", 7: "i64"},
}
_EXTERNAL = 1
_LONGEST_VARINT = 10
_MAX_SPARSE_ELEMENTS = 1 << 28


def element_type(code: int) -> str:
    return _TYPES.get(code, UNKNOWN_TYPE)


def declared(info: Message) -> tuple[str, Shape]:
    """The type and the shape that a `ValueInfoProto` states."""
    tensor = info.get("type", {}).get("tensor_type", {})
    shape = None
    if "shape" in tensor:
        dims = tensor["shape"].get("dim", ())
        shape = check_shape(tuple(max(dim.get("dim_value", DYNAMIC), DYNAMIC) for dim in dims))
    return element_type(tensor.get("elem_type", 0)), shape


class Tensors:
    """Makes the constants of one model."""

    def __init__(self, model: WeightsFile) -> None:
        self._model = model
        self.external: dict[str, WeightsFile] = {}

    def constant(self, tensor: Message) -> Constant:
        name = tensor.get("values", tensor).get("name") or None
        try:
            shape = tuple(tensor.get("dims", ()))
            if DYNAMIC in check_shape(shape):
                raise ModelError("its shape has a negative dimension")
            if "values" in tensor:
                return self._sparse(tensor, shape, name)
            return self._dense(tensor, shape, name)
        except ModelError as error:
            raise ModelError(f"tensor {name!r}: {error}" if name else str(error)) from None

    def _dense(self, tensor: Message, shape: tuple[int, ...], name: str | None) -> Constant:
        kind = _TYPES.get(tensor.get("data_type", 0))
        if kind is None:
            return Constant(UNKNOWN_TYPE, shape, None, name=name)
        if tensor.get("data_location") == _EXTERNAL:
            return self._external(tensor, kind, shape, name)
        encoded = "raw_data" not in tensor and "integer_data" in tensor
        places = tensor["integer_data"] if encoded else tensor.get("float_data", ())
        places = [tensor["raw_data"]] if "raw_data" in tensor else places
        stored = sum([place.stop - place.start for place in places])
        needed = byte_count(kind, shape)
        if not encoded:
            _check_length(stored, needed, kind, shape)
            if len(places) == 1:
                return self._model.constant(kind, shape, places[0].start, name)
        width = max(TYPES[kind].bits // 8, 1)
        if not needed // width <= stored <= needed * _LONGEST_VARINT:
            _check_length(stored, needed, kind, shape)

        def values() -> Array:
            data = b"".join([self._model.read(p.start, p.stop - p.start) for p in places])
            if encoded:
                # Each number holds the bits of one element, or one byte of packed ones.
                data = integers(data).astype(f"u{width}").tobytes()
                _check_length(len(data), needed, kind, shape)
            return unpack(data, kind, shape)

        return Constant(kind, shape, values, name=name)

    def _external(
        self, tensor: Message, kind: str, shape: tuple[int, ...], name: str | None
    ) -> Constant:
        entries = {e.get("key"): e.get("value", "") for e in tensor.get("external_data", ())}
        if not (location := entries.get("location")):
            raise ModelError("its external data has no location")
        if location not in self.external:
            self.external[location] = WeightsFile(beside(self._model.path, location))
        needed = byte_count(kind, shape)
        try:
            offset, length = int(entries.get("offset") or 0), int(entries.get("length") or needed)
        except ValueError:
            raise ModelError("the offset or length of its external data is no number") from None
        _check_length(length or needed, needed, kind, shape)
        return self.external[location].constant(kind, shape, offset, name)

    def _sparse(self, tensor: Message, shape: tuple[int, ...], name: str | None) -> Constant:
        values, indices = self.constant(tensor["values"]), self.constant(tensor.get("indices", {}))
        fitting = ((values.size,), (values.size, len(shape)))
        if indices.type != "i64" or indices.shape not in fitting:
            raise ModelError("its indices do not fit its values")
        if math.prod(shape) > _MAX_SPARSE_ELEMENTS:
            raise ModelError(
                f"it is sparse, and over the limit of {_MAX_SPARSE_ELEMENTS:,} elements"
            )

        def scatter(values: Array, indices: Array) -> Array:
            dense = np.zeros(shape if indices.ndim == 2 else math.prod(shape), values.dtype)
            try:
                dense[tuple(np.atleast_2d(indices.T))] = values.reshape(-1)
            except IndexError:
                raise ModelError(f"tensor {name!r}: an index is out of range") from None
            return dense.reshape(shape)

        return Constant(values.type, shape, scatter, (values, indices), name)

    @property
    def paths(self) -> list[Path]:
        return [file.path for file in self.external.values()]


def _check_length(stored: int, needed: int, kind: str, shape: tuple[int, ...]) -> None:
    if stored != needed:
        raise ModelError(
            f"it has {stored:,} bytes of data, but {kind} {format_shape(shape)} needs {needed:,}"
        )
