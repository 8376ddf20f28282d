"""The external data of a model that is being saved: one file, beside the model."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lpt.formats.onnx.schema import proto
from lpt.formats.onnx.tensors import Tensors
from lpt.formats.packing import byte_count
from lpt.formats.weights import chunks, identity
from lpt.graph import Constant

_ALIGNED_FROM = 1 << 20
_ALIGNMENT = 1 << 16
"""A runtime can map a large tensor that starts at a multiple of this, on any system."""


class ExternalData:
    def __init__(self, model: Path) -> None:
        self.path = model.with_name(f"{model.name}.data")
        self.placed: dict[object, tuple[int, Constant]] = {}
        self._size = 0

    def store(self, tensor: proto.TensorProto, values: Constant) -> None:
        """Point `tensor` to the place that `values` will have."""
        length = byte_count(values.type, values.shape)
        if (key := identity(values)) not in self.placed:
            self._size += -self._size % (_ALIGNMENT if length >= _ALIGNED_FROM else 8)
            self.placed[key] = self._size, values
            self._size += length
        tensor.data_location = tensor.EXTERNAL
        del tensor.external_data[:]
        entries = {"location": self.path.name, "offset": self.placed[key][0], "length": length}
        for name, value in entries.items():
            tensor.external_data.add(key=name, value=str(value))

    def relocate(self, message: Any, files: Tensors) -> None:
        """Store every external tensor inside `message`, at any depth."""
        if isinstance(message, proto.TensorProto):
            if message.data_location:
                self.store(message, files.external_bytes(message))
            return
        for field, value in message.ListFields():
            if field.message_type and field.message_type.name != "ValueInfoProto":
                for inner in [value] if hasattr(value, "ListFields") else value:
                    self.relocate(inner, files)

    def chunks(self) -> Iterator[bytes | memoryview]:
        end = 0
        for offset, values in self.placed.values():
            yield bytes(offset - end)
            yield from chunks(values)
            end = offset + byte_count(values.type, values.shape)
