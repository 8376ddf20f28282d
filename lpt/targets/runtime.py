"""Asking an installed runtime what it really does. It is kept in a child process."""

from __future__ import annotations

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple, Protocol, Self, TypeAlias, TypeVar

from lpt.errors import ModelError
from lpt.formats import file_of, save
from lpt.graph import Array, Graph, Node
from lpt.worker import Worker, WorkerError, WorkerTimeout

FailureKind: TypeAlias = Literal["missing", "read", "compile", "run", "crash", "timeout"]
Execution: TypeAlias = Literal["int8", "weights-only", "float", "hidden", "absent"]
Role: TypeAlias = Literal[
    "int8", "weights-only", "float", "hidden", "quantizer", "reorder", "other"
]
Arrays: TypeAlias = dict[str, Array]
Answer = TypeVar("Answer")

_ROUNDS = 8
_MIN_ROUNDS = 2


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
    halves_weights: bool = False
    """Whether the kernel rounds the weights' codes to even ones, so as not to saturate."""


class Kernel(NamedTuple):
    """One node that the runtime executes, with the time that its counters give."""

    role: Role
    """The verdict, if it executes a layer. A `quantizer` is one that was fused into nothing."""
    op: str
    """The runtime's own word for it."""
    ms: float
    nodes: tuple[str, ...]
    """The layers that it executes, or else the one node of the file that it serves, if any."""


class ChildSide(Protocol):
    """A module whose functions run in the child, and raise `RuntimeFailure`."""

    def machine(self) -> Machine: ...

    def layers(self, path: Path) -> list[LayerRun]: ...

    def run(self, path: Path, samples: list[Arrays], optimized: bool) -> list[Arrays]: ...

    def kernels(self, path: Path, inputs: Arrays, seconds: float) -> list[Kernel]: ...

    def prepared(self, path: Path, inputs: Arrays) -> Callable[[], object]:
        """A call that runs the model once, with the runtime's default settings."""


class Runtime:
    """Use it in a `with` block. One child serves every question, and is replaced if it dies.

    Each question raises `RuntimeFailure` if there is no answer within `timeout` seconds. A
    measurement of time takes about `seconds` for each model.
    """

    name: str
    target: str
    """The target that models it."""
    suffixes: tuple[str, ...]
    """Of the files that it reads."""
    child: ChildSide
    environment: Mapping[str, str] = {}

    def __init__(self, timeout: float = 600, seconds: float = 0.5) -> None:
        self._seconds = seconds
        self._worker = Worker(timeout, self.environment, in_background=False)

    def machine(self) -> Machine:
        return self._ask(self.child.machine)

    def layers(self, model: str | Path) -> list[LayerRun]:
        """How each layer of a file is executed."""
        return self._ask(self.child.layers, Path(model).absolute())

    def run(self, model: str | Path, samples: list[Arrays], optimized: bool = True) -> list[Arrays]:
        """The outputs of a file for each sample, with the runtime's rewrites for int8 on or off."""
        return self._ask(self.child.run, Path(model).absolute(), samples, optimized)

    def outputs(self, model: str | Path, inputs: Arrays, optimized: bool = True) -> Arrays:
        """The outputs for one sample."""
        return self.run(model, [inputs], optimized)[0]

    def kernels(self, model: Path, inputs: Arrays) -> list[Kernel]:
        return self._ask(_quietest_kernels, self.child.kernels, model, inputs, self._seconds)

    def latencies(self, models: Sequence[tuple[Path, Arrays]]) -> list[float]:
        """The milliseconds that one run of each model takes."""
        return self._ask(_latencies, self.child.prepared, models, self._seconds)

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


def repeated(run: Callable[[], object], seconds: float, least: int = 1) -> list[float]:
    """The milliseconds of each of as many runs as fit into `seconds`, and of `least` anyway."""
    marks = [time.perf_counter()]
    while len(marks) <= least or marks[-1] - marks[0] < seconds:
        run()
        marks.append(time.perf_counter())
    return [1000 * (end - start) for start, end in pairwise(marks)]


def _quietest_kernels(
    count: Callable[[Path, Arrays, float], list[Kernel]], path: Path, inputs: Arrays, seconds: float
) -> list[Kernel]:
    """Counters only add up, so the model is counted anew while there is time, and each kernel
    gets its least time.
    """
    late = time.perf_counter() + 2 * seconds
    least: list[Kernel] = []
    for _ in range(_ROUNDS):
        earlier = defaultdict(list)
        for kernel in least:
            earlier[kernel._replace(ms=0)].append(kernel.ms)
        least = []
        for kernel in count(path, inputs, seconds / _ROUNDS):
            times = earlier[kernel._replace(ms=0)]
            least.append(kernel._replace(ms=min(kernel.ms, times.pop(0))) if times else kernel)
        if time.perf_counter() > late:
            break
    return least


def _latencies(
    prepared: Callable[[Path, Arrays], Callable[[], object]],
    models: Sequence[tuple[Path, Arrays]],
    seconds: float,
) -> list[float]:
    """The models take turns, and each one's quietest turn counts, so that other load cancels."""
    runs = [prepared(*model) for model in models]
    turns: list[list[float]] = []
    late = time.perf_counter() + 4 * seconds * len(runs)
    while len(turns) < (_ROUNDS if time.perf_counter() < late else _MIN_ROUNDS):
        turns.append([statistics.median(repeated(run, seconds / _ROUNDS)) for run in runs])
    return [min(each) for each in zip(*turns, strict=True)]
