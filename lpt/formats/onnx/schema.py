"""The classes of ONNX's messages, without the package around them, which is slow to import."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import sys
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["proto"]


def _generated_module(name: str) -> ModuleType:
    """Protobuf keeps one class for each message, so `import onnx` later gets the same ones."""
    package = None if name in sys.modules else importlib.util.find_spec("onnx")
    folders = package and package.submodule_search_locations
    spec = folders and importlib.machinery.PathFinder.find_spec(name, folders)
    if not spec or not spec.loader:
        return importlib.import_module(name)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    from onnx import onnx_ml_pb2 as proto
else:
    proto = _generated_module("onnx.onnx_ml_pb2")
