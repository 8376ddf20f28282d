"""Reading a model's file, and writing files so that nothing is lost."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeAlias

from lpt.errors import ModelError
from lpt.formats.limits import MAX_FILE_BYTES, MAX_ITEMS, check_node_count
from lpt.graph import Graph

PathLike: TypeAlias = str | os.PathLike[str]


class Plan(NamedTuple):
    """What saving will write. The weights are read only as `chunks` is."""

    model: Iterable[bytes | memoryview]
    weights: Path | None
    chunks: Iterable[bytes | memoryview]


def refuse_lfs_pointer(head: bytes, what: str) -> None:
    if head.startswith(b"version https://git-lfs"):
        raise ModelError(f"{what} is only a Git LFS pointer; fetch it with `git lfs pull`")


def read_whole(path: Path, node: bytes, brackets: bytes) -> bytes:
    """The limits are checked before any parsing. Each node of the file has the text `node`, and
    each of `brackets` opens something that a parser would hold in memory.
    """
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise ModelError(f"{size >> 20:,} MiB are over the limit of {MAX_FILE_BYTES >> 20} MiB")
    data = path.read_bytes()
    if size > MAX_ITEMS:
        check_node_count(data.count(node))
        if sum(map(data.count, brackets)) > MAX_ITEMS:
            raise ModelError(f"the file is over the limit of {MAX_ITEMS:,} tags, lists and objects")
    return data


def refuse_overwrite(graph: Graph, path: PathLike) -> None:
    """Raise if `path` is, by any name, the file that `graph` was read from or its weights."""
    for source in graph.info.get("sources", ()):
        with suppress(OSError, ValueError):
            if source.samefile(path):
                raise ModelError(f"{path}: the model was read from this file; choose another name")


def check_writable(path: PathLike) -> None:
    """Raise what can be told without writing."""
    with _naming(path):
        target = Path(path)
        if not target.parent.is_dir():
            problem = "its folder does not exist"
        elif target.exists() and not target.is_file():
            problem = "it is a folder or a device"
        elif not os.access(target.parent, os.W_OK):
            problem = "its folder is read-only"
        elif target.exists() and not (target.is_symlink() or os.access(target, os.W_OK)):
            problem = "it is read-only"
        else:
            return
    raise ModelError(f"{path}: cannot be written: {problem}")


def write_atomically(path: PathLike, data: bytes) -> None:
    with replacing([path]) as (file,):
        file.write(data)


@contextmanager
def replacing(paths: list[PathLike]) -> Iterator[list[BinaryIO]]:
    """Files to write, which then take the place of `paths` all together or not at all.

    The first is the one that names the others. A symbolic link is itself replaced, since the file
    behind it may be a blob that a model cache shares.
    """
    for path in paths:
        check_writable(path)
    targets = list(map(Path, paths))
    drafts = [_spare_name(target) for target in targets]
    with _naming(paths[0]):
        try:
            with ExitStack() as stack:
                files: list[BinaryIO] = [stack.enter_context(draft.open("xb")) for draft in drafts]
                yield files
                for file in files:
                    file.flush()
                    os.fsync(file.fileno())
            for draft, target in zip(drafts, targets, strict=True):
                with suppress(OSError):
                    if not target.is_symlink():
                        draft.chmod(stat.S_IMODE(target.stat().st_mode))
            _swap_in(drafts, targets)
        finally:
            _remove(drafts)


def _swap_in(drafts: list[Path], targets: list[Path]) -> None:
    """The first file leaves first and arrives last, so even a crash never pairs old with new."""
    if len(targets) == 1:
        drafts[0].replace(targets[0])
        return
    old = {target: _spare_name(target) for target in targets if os.path.lexists(target)}
    moves = [*old.items(), *reversed(list(zip(drafts, targets, strict=True)))]
    begun = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            source.replace(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not os.path.lexists(source):
                destination.replace(source)
        raise
    _remove(old.values())


def _spare_name(target: Path) -> Path:
    return target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelError(f"{path}: cannot be written: {error.strerror or error}") from None
