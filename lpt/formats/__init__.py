"""Reading and writing models: the JSON graph file, OpenVINO IR and ONNX."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from lpt.errors import ModelError
from lpt.formats.checks import check_graph
from lpt.formats.files import (
    PathLike,
    Plan,
    check_writable,
    refuse_lfs_pointer,
    refuse_overwrite,
    replacing,
    write_atomically,
)
from lpt.formats.importing import expanded, unexpanded
from lpt.graph import Graph
from lpt.graph.collector import collector_paused

__all__ = [
    "SUFFIXES",
    "check_savable",
    "check_writable",
    "expanded",
    "file_of",
    "from_dict",
    "load",
    "refuse_overwrite",
    "save",
    "write_atomically",
]

# Each is imported only when a file needs it.
_READERS = {".json": "graph_file.reader", ".xml": "ir.reader", ".onnx": "onnx"}
_WRITERS = {".json": "graph_file.writer", ".xml": "ir.writer", ".onnx": "onnx.writer"}
SUFFIXES = tuple(_READERS)
_CONVERSIONS = {
    **dict.fromkeys((".tflite", ".pb", ".pdmodel"), "convert this one to IR with OpenVINO's `ovc`"),
    **dict.fromkeys((".pt", ".pth", ".pt2"), "export this one with `torch.onnx.export`"),
    ".ort": "open the .onnx file that this one was made from",
}


def load(path: PathLike) -> Graph:
    """Read a `.json`, `.xml` or `.onnx` model. Its weights stay on disk."""
    file = Path(path)
    with _working_on(path):
        _check_readable(file)
        graph: Graph = import_module(f"{__name__}.{_READERS[file.suffix.lower()]}").read(file)
        check_graph(graph)
        sources = (file, *graph.info.get("sources", ()))
        graph.info["sources"] = tuple(source.absolute() for source in sources)
        graph.info["as_read"] = tuple(graph)
    return graph


def file_of(graph: Graph) -> Path | None:
    """The file that holds this very graph; `None` if it was made or changed since."""
    return graph.info["sources"][0] if graph.info.get("as_read") == tuple(graph) else None


def from_dict(document: dict[str, Any]) -> Graph:
    """The graph that a graph file with this content would give."""
    from lpt.formats.graph_file.reader import build

    graph = build(document, None)
    check_graph(graph)
    return graph


def save(graph: Graph, path: PathLike) -> None:
    """Write a `.json`, `.xml` or `.onnx` model with its weights, both or neither.

    Only a graph that came as ONNX is saved as ONNX.
    """
    plan = _plan(graph, path)
    with replacing([path, plan.weights] if plan.weights else [path]) as files, _working_on(path):
        files[0].writelines(plan.model)
        if plan.weights:
            files[1].writelines(plan.chunks)


def check_savable(graph: Graph, path: PathLike) -> list[Path]:
    """The files that `save` would write. Raise what it would, as far as can be told beforehand."""
    weights = _plan(graph, path).weights
    return [Path(path), weights] if weights else [Path(path)]


def _plan(graph: Graph, path: PathLike) -> Plan:
    file = Path(path)
    refuse_overwrite(graph, path)
    check_writable(path)
    with _working_on(path):
        if (suffix := file.suffix.lower()) not in _WRITERS:
            raise ModelError("a graph is saved as .json, .xml or .onnx")
        writer = import_module(f"{__name__}.{_WRITERS[suffix]}")
        plan: Plan = writer.plan(graph if suffix == ".onnx" else expanded(unexpanded(graph)), file)
    if plan.weights:
        refuse_overwrite(graph, plan.weights)
        check_writable(plan.weights)
    return plan


def _check_readable(file: Path) -> None:
    suffix = file.suffix.lower()
    if file.is_dir():
        models = sorted(each.name for each in file.iterdir() if each.suffix in (".onnx", ".xml"))
        raise ModelError(
            f"is a folder; name a model in it, such as {file / models[0]}"
            if models
            else "is a folder"
        )
    if not file.is_file():
        raise ModelError("is a device" if file.exists() else "no such file")
    if name := re.fullmatch(r"(.+\.onnx)[._]data", file.name):
        raise ModelError(f"holds only weights; open {name[1]} instead")
    if suffix == ".bin":
        raise ModelError(f"holds only weights; open {file.with_suffix('.xml').name} instead")
    if suffix not in _READERS:
        hint = f"; {_CONVERSIONS[suffix]}" if suffix in _CONVERSIONS else ""
        raise ModelError(f"a model is .json, OpenVINO IR (.xml) or .onnx{hint}")
    with file.open("rb") as opened:
        head = opened.read(64)
    if not head:
        raise ModelError("the file is empty")
    refuse_lfs_pointer(head, "the file")


@contextmanager
def _working_on(path: PathLike) -> Iterator[None]:
    """Errors name the file."""
    try:
        with collector_paused():
            yield
    except ModelError as error:
        raise type(error)(_one_line(f"{path}: {error}")) from None
    except OSError as error:
        raise ModelError(_one_line(f"{path}: {error.strerror or error}")) from None
    except MemoryError:
        raise ModelError(_one_line(f"{path}: not enough memory")) from None


def _one_line(message: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in message)
