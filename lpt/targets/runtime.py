"""Asking an installed runtime what it really does. It is kept in a child process."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple, Protocol, Self, TypeAlias, TypeVar

from lpt.errors import ModelError
from lpt.formats import file_of, save
from lpt.graph import Array, Graph, Node
from lpt.worker import Worker, WorkerError, WorkerTimeout

FailureKind: TypeAlias = Literal["missing", "read", "compile", "run", "crash", "timeout"]
Execution: TypeAlias = Literal["int8", "weights-only", "float", "hidden", "absent"]
Arrays: TypeAlias = dict[str, Array]
Answer = TypeVar("Answer")


class RuntimeFailure(Exception):
    """The runtime gave no answer. The message is one line."""

    def __init__(self, kind: FailureKind, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind
        self.message = message

    def __str__(self) -> str:
        return self.message


class Machine(NamedTuple):
    """The runtime's version and the CPU. Verdicts and numbers depend on both."""

    version: str
    cpu: str
    saturates: bool
    """Whether its int8 kernels clip sums of two products to 16 bits, as on x86 without VNNI."""
    features: frozenset[str] = frozenset()
    """Those that the runtime uses here, of `avx512`, `amx` and `bf16`."""


class LayerRun(NamedTuple):
    """How one layer of the file is executed."""

    name: str
    op: str
    verdict: Execution
    """`hidden` inside a fused node, which does not tell; `absent` if no node executes it."""
    input_types: tuple[str, ...] = ()
    kernel: str = ""


class ChildSide(Protocol):
    """A module whose functions run in the child, and raise `RuntimeFailure`."""

    def machine(self) -> Machine: ...

    def layers(self, path: Path) -> list[LayerRun]: ...

    def outputs(self, path: Path, inputs: Arrays, optimized: bool) -> Arrays: ...


class Runtime:
    """Use it in a `with` block. One child serves every question, and is replaced if it dies.

    Each question raises `RuntimeFailure` if there is no answer within `timeout` seconds.
    """

    name: str
    target: str
    """The target that models it."""
    suffixes: tuple[str, ...]
    """Of the files that it reads."""
    child: ChildSide
    environment: Mapping[str, str] = {}

    def __init__(self, timeout: float = 600) -> None:
        self._worker = Worker(timeout, self.environment, in_background=False)

    def machine(self) -> Machine:
        return self._ask(self.child.machine)

    def layers(self, model: str | Path) -> list[LayerRun]:
        """How each layer of a file is executed."""
        return self._ask(self.child.layers, Path(model).absolute())

    def outputs(
        self, model: str | Path, inputs: Mapping[str, Array], *, optimized: bool = True
    ) -> Arrays:
        """The outputs of a file, with the runtime's rewrites for int8 on or off."""
        return self._ask(self.child.outputs, Path(model).absolute(), dict(inputs), optimized)

    def cpu_difference(self, layer: Node, actual: LayerRun, machine: Machine) -> str:
        """Why a layer runs otherwise than predicted, if it is because of this CPU."""
        return ""

    @contextmanager
    def file(self, graph: Graph) -> Iterator[Path]:
        """The graph's own file if the runtime reads that, else a temporary one."""
        path = file_of(graph)
        if path and path.suffix.lower() in self.suffixes:
            yield path
            return
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for suffix in self.suffixes:
                try:
                    save(graph, path := Path(folder, f"model{suffix}"))
                    break
                except ModelError as error:
                    cause = str(error).removeprefix(f"{path}: ")
            else:
                raise ModelError(f"cannot be handed to {self.name}: {cause}")
            yield path

    def _ask(self, question: Callable[..., Answer], *arguments: Any) -> Answer:
        try:
            return self._worker.call(question, *arguments)
        except WorkerTimeout as error:
            raise RuntimeFailure("timeout", f"{self.name} gave {error}") from None
        except WorkerError as error:
            raise RuntimeFailure("crash", f"{self.name} crashed: {error}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.close()
