"""The user's inputs: samples from an .npz file or from arrays, and the lengths of dynamic axes."""

from __future__ import annotations

import math
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import repeat
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from lpt.errors import ModelError
from lpt.graph import DYNAMIC, Array, Graph, Node
from lpt.graph.types import format_shape
from lpt.ops import bind_inputs

Inputs: TypeAlias = "Samples | Mapping[str, Any] | str | os.PathLike[str]"
"""Real inputs as a caller may give them: arrays by name, or the path of an .npz file."""
Shapes: TypeAlias = Mapping[str, Sequence[int]]

MAX_SAMPLE_BYTES = 1 << 30
_UNREADABLE = ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error


class _Header(NamedTuple):
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype[Any]


class Samples:
    """Real inputs, checked against a graph. Iterating gives one `{input name: array}` at a time,
    in the inputs' own types. A file is read sample by sample, and nothing in it is unpickled.

    An array has its input's shape, or one more axis in front. One without that axis serves
    for every sample.
    """

    def __init__(self, graph: Graph, source: Mapping[str, Any] | str | os.PathLike[str]) -> None:
        self._graph = Graph(graph.parameters)
        self._source = source
        self.shapes: dict[str, tuple[int, ...]] = {}
        """The shape of each input in one sample."""
        self._count = 0
        for sample in self:  # A bad sample is refused before any work is done.
            self.shapes = {name: array.shape for name, array in sample.items()}
            self._count += 1

    @classmethod
    def of(cls, graph: Graph, inputs: Inputs | None) -> Samples | None:
        return inputs if inputs is None or isinstance(inputs, Samples) else cls(graph, inputs)

    def __len__(self) -> int:
        return self._count

    def first(self) -> dict[str, Array]:
        return next(iter(self))

    def __iter__(self) -> Iterator[dict[str, Array]]:
        source = self._source
        if isinstance(source, Mapping):
            arrays = {name: _as_array(name, data) for name, data in source.items()}
            count, stacked = self._layout({name: each.shape for name, each in arrays.items()})
            streams = {n: iter(a) if n in stacked else repeat(a) for n, a in arrays.items()}
            yield from self._checked(streams, count)
            return
        with _naming(source), Path(source).open("rb") as file, ExitStack() as stack:
            members = self._members(file, stack)
            headers = {name: _header(name, member) for name, member in members.items()}
            count, stacked = self._layout({name: each.shape for name, each in headers.items()})
            streams = {n: _read(members[n], each, n in stacked) for n, each in headers.items()}
            yield from self._checked(streams, count)

    def _members(self, file: IO[bytes], stack: ExitStack) -> dict[str, IO[bytes]]:
        if not zipfile.is_zipfile(file):
            raise ModelError("is no .npz file; save one with numpy.savez(file, name=array)")
        archive = stack.enter_context(zipfile.ZipFile(file))
        names = {each.removesuffix(".npy"): each for each in archive.namelist()}
        if list(names) == ["arr_0"] and len(self._graph) == 1:
            # `numpy.savez(file, array)` gives no name, and with one input none is needed.
            names = {self._graph.parameters[0].name: names["arr_0"]}
        for name in names:
            _parameter(self._graph, name)
        return {name: stack.enter_context(archive.open(each)) for name, each in names.items()}

    def _layout(self, shapes: Mapping[str, tuple[int, ...]]) -> tuple[int, dict[str, int]]:
        """The number of samples, and the arrays that have an axis of samples."""
        stacked = {}
        for name, shape in shapes.items():
            wanted = _parameter(self._graph, name).output.shape
            if wanted is None or _fits(wanted, shape):
                continue
            if not shape or not _fits(wanted, shape[1:]):
                several = "×".join(["N", *([format_shape(wanted)] if wanted else [])])
                raise ModelError(
                    f"the input {name} needs the shape {format_shape(wanted)}, "
                    f"or {several} for N samples, not {format_shape(shape)}"
                )
            stacked[name] = shape[0]
        counts = set(stacked.values()) or {1}
        if len(counts) > 1 or 0 in counts:
            found = ", ".join(f"{name} has {count}" for name, count in stacked.items())
            raise ModelError(f"each input needs the same number of samples, 1 or more: {found}")
        return counts.pop(), stacked

    def _checked(
        self, streams: Mapping[str, Iterator[Array]], count: int
    ) -> Iterator[dict[str, Array]]:
        for _ in range(count):
            bound = bind_inputs(self._graph, {name: next(each) for name, each in streams.items()})
            sample = {node.name: bound[node.output] for node in self._graph}
            for name, array in sample.items():
                if np.isnan(array).any():  # Both sides of a check would be NaN, and agree.
                    raise ModelError(f"the input {name} holds NaN")
            yield sample


def input_shapes(
    graph: Graph, shapes: Shapes | None = None, samples: Samples | None = None
) -> dict[str, tuple[int, ...]]:
    """The shapes that the user chose, by Parameter: `shapes`, else those of `samples`.

    An input that is not named takes each dynamic length from the same dynamic axis of one that
    is, as a mask follows its tokens. If that leaves a length open, the input is left out.
    """
    chosen = {}
    lengths: dict[int, int] = {}
    for name, shape in (shapes or {}).items():
        node = _parameter(graph, name)
        wanted = node.output.shape
        if wanted is not None and not _fits(wanted, shape):
            raise ModelError(
                f"the input {name} has the shape {format_shape(wanted)}, "
                f"which {format_shape(tuple(shape))} does not fit"
            )
        chosen[node.name] = tuple(shape)
        lengths = {
            axis: shape[axis] for axis, n in enumerate(wanted or ()) if n == DYNAMIC
        } | lengths
    for node in graph.parameters:
        own = node.output.shape
        if node.name in chosen or own is None or DYNAMIC not in own:
            continue
        fallback = samples.shapes[node.name] if samples else own
        filled = [lengths.get(i, fallback[i]) if n == DYNAMIC else n for i, n in enumerate(own)]
        if DYNAMIC not in filled:
            chosen[node.name] = tuple(filled)
    return (samples.shapes if samples else {}) | chosen


def _fits(wanted: Sequence[int], shape: Sequence[int]) -> bool:
    pairs = zip(wanted, shape, strict=False)
    return len(wanted) == len(shape) and all(n in (m, DYNAMIC) for n, m in pairs)


def _parameter(graph: Graph, name: str) -> Node:
    """The input with this name, which may be its tensor's."""
    parameters = graph.parameters
    for node in sorted(parameters, key=lambda node: node.name != name):
        if name == node.name or name in node.output.names:
            return node
    known = (f"{n.name} ({n.output.type} {format_shape(n.output.shape)})" for n in parameters)
    raise ModelError(f"the model has no input {name}; its inputs are: {', '.join(known) or 'none'}")


def _as_array(name: str, data: Any) -> Array:
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ModelError(f"the input {name} is no array: {error}") from None


def _header(name: str, member: IO[bytes]) -> _Header:
    if np.lib.format.read_magic(member) == (1, 0):
        header = _Header(*np.lib.format.read_array_header_1_0(member))
    else:
        header = _Header(*np.lib.format.read_array_header_2_0(member))
    if header.dtype.kind not in "biuf":
        raise ModelError(f"the input {name} needs numbers, not {header.dtype}")
    return header


def _read(member: IO[bytes], header: _Header, is_stacked: bool) -> Iterator[Array]:
    """One array for each sample. In Fortran's order they are interleaved, so all are read."""
    is_streamed = is_stacked and not header.is_fortran
    shape = header.shape[1:] if is_streamed else header.shape
    size = math.prod(shape) * header.dtype.itemsize
    if size > MAX_SAMPLE_BYTES:
        raise ModelError(f"{size:,} bytes in one piece are over the limit of {MAX_SAMPLE_BYTES:,}")
    while True:
        array = np.frombuffer(member.read(size), header.dtype)
        array = array.reshape(shape, order="F" if header.is_fortran else "C")
        if is_streamed:
            yield array
        else:
            yield from array if is_stacked else repeat(array)


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror or error}") from None
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    except _UNREADABLE as error:
        raise ModelError(f"{path}: its arrays cannot be read: {error}") from None
