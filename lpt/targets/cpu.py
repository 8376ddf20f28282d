"""The processors that a runtime may run on, as far as they differ in int8."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from lpt.errors import ModelError
from lpt.graph import Node
from lpt.ops.layers import ANY_LAYER

SATURATES = "cpu-saturates"
"""Among a target's options when it predicts for a CPU that saturates."""
SATURATION = "saturation"
"""The code of the hazard."""
LARGEST_SUM = 2**15 - 1
LARGEST_SAFE_WEIGHT = 64
"""Two products of this weight code and the largest u8 code still fit in 16 bits."""

Pairing: TypeAlias = Literal["channels", "window"]
"""Which two products are added first: those of neighbouring channels at one place of the window,
or neighbours in the flattened window. The two differ only for an odd number of channels."""


class CPU(NamedTuple):
    name: str
    description: str
    saturates: bool
    """Whether it adds two products of u8 and i8 in 16 bits, and clips what does not fit."""


AVX512_VNNI = CPU("avx512-vnni", "an x86 CPU with AVX-512 VNNI and no AMX", saturates=False)
AVX2 = CPU("avx2", "an x86 CPU with AVX2 and no VNNI", saturates=True)
DEFAULT_CPU = AVX512_VNNI
CPUS = {cpu.name: cpu for cpu in (AVX512_VNNI, AVX2)}


def find_cpu(name: str) -> CPU:
    if name not in CPUS:
        raise ModelError(f"unknown CPU {name!r}; the CPUs are {', '.join(CPUS)}")
    return CPUS[name]


def may_saturate(name: str | None) -> bool:
    """Whether the named CPU saturates. Without a name, a model may run on any of them."""
    cpus = CPUS.values() if name is None else [find_cpu(name)]
    return any(cpu.saturates for cpu in cpus)


def has_pairwise_sums(layer: Node) -> bool:
    """Whether it is a layer whose kernel adds in 16 bits, as all but a depthwise one's do."""
    is_depthwise = layer.op == "GroupConvolution" and (layer.inputs[1].shape or ())[1:3] == (1, 1)
    return (layer.op in ANY_LAYER or bool(layer.opaque)) and not is_depthwise
