"""What the installed OpenVINO can answer, and the ways in which it can fail to."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

FailureKind: TypeAlias = Literal["missing", "read", "compile", "run", "crash", "timeout"]
Execution: TypeAlias = Literal["int8", "weights-only", "float", "hidden", "absent"]


class OpenVINOError(Exception):
    """OpenVINO gave no answer. The message is one line."""

    def __init__(self, kind: FailureKind, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind
        self.message = message

    def __str__(self) -> str:
        return self.message


class Runtime(NamedTuple):
    """Who answers: verdicts and numbers both depend on the version and the CPU."""

    version: str
    cpu: str
    capabilities: tuple[str, ...]
    """The plug-in's own list, such as `FP32` and `INT8`."""
    avx512: bool
    saturates: bool
    """Whether its int8 kernels clip sums of two products to 16 bits, as on x86 without VNNI."""


class LayerRun(NamedTuple):
    """How one layer of the file is executed."""

    name: str
    op: str
    verdict: Execution
    """`hidden` inside a fused node, which does not tell; `absent` if no node executes it."""
    input_types: tuple[str, ...] = ()
    runs_as: str = ""
    """The kind of runtime node, such as `FullyConnected`."""
    kernel: str = ""
