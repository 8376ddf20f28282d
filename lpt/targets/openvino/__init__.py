"""OpenVINO's x86 CPU plug-in as it is today, on a CPU with AVX-512 VNNI and no AMX."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lpt.graph import Node
from lpt.rules.main.concat import SPELLS_OUT_INTEGER_ZERO_POINTS
from lpt.rules.main.mat_mul import ZERO_POINT_AFTER
from lpt.rules.main.operands import ROUNDS_MAT_MUL_ZERO_POINTS, ROUNDS_ZERO_POINTS
from lpt.rules.main.padding import PADS_CONSTANTS
from lpt.rules.markup import Restrictions
from lpt.rules.prepasses.linear import ADDS_4_BIT_ZERO_POINTS
from lpt.targets.cpu import SATURATION
from lpt.targets.openvino import pipeline
from lpt.targets.openvino.faults import FAULTS, FAULTS_WITHOUT_VNNI, KERNEL_FAULTS
from lpt.targets.openvino.faults.advice import ADVICE
from lpt.targets.openvino.faults.files import file_faults
from lpt.targets.openvino.kernels import (
    DYNAMIC_LSTM,
    KERNELS,
    NOTES,
    keeps_weights_compressed,
    pairing,
    why_lpt_is_skipped,
)
from lpt.targets.openvino.layers import has_usable_weights
from lpt.targets.openvino.preconditions import PRECONDITIONS
from lpt.targets.openvino.recurrent import INT8_SEQUENCES
from lpt.targets.openvino.remedies import REMEDIES
from lpt.targets.propagation.kernels import KernelJudge
from lpt.targets.propagation.marking import Marking
from lpt.targets.propagation.tracing import UpstreamTracer
from lpt.targets.target import Stage, Target

if TYPE_CHECKING:
    from lpt.targets.runtime import Runtime

_EITHER = ("u8", "i8")
_ACTIVATION_TYPES = {
    "Convolution": ("u8",),
    "GroupConvolution": ("u8",),
    "ConvolutionBackpropData": _EITHER,
    "MatMul": _EITHER,
}


def _port_types(node: Node, port: int) -> tuple[str, ...] | None:
    if node.op in INT8_SEQUENCES:
        return ("u8",) if port < 2 else None
    if node.op not in _ACTIVATION_TYPES or port > 1:
        return None
    if port == 1:
        return ("i8",)
    is_3d = node.op == "GroupConvolution" and len(node.output.shape or ()) == 5
    return _EITHER if is_3d else _ACTIVATION_TYPES[node.op]


def start_openvino() -> Runtime:
    from lpt.targets.openvino.installed import OpenVINO

    return OpenVINO()


PER_TENSOR = frozenset({"Convolution", "ConvolutionBackpropData"})
RESTRICTIONS = Restrictions(_port_types, PER_TENSOR, sees_through_pools=False)
_MARKING = Marking(RESTRICTIONS, (*PRECONDITIONS, has_usable_weights))

TARGET = Target(
    name="openvino",
    description="OpenVINO 2026.5 on an x86 CPU with AVX-512 VNNI and no AMX",
    stages=(
        Stage("lower", [pipeline.LOWER]),
        Stage("simplify", [pipeline.SIMPLIFY, pipeline.PADS]),
        Stage("fuse", [pipeline.FUSE]),
        Stage("prepare", [pipeline.PREPARE]),
        Stage("main", [pipeline.MAIN], mark_up=_MARKING),
        Stage("clean-up", [pipeline.CLEAN_UP]),
    ),
    judge=KernelJudge(KERNELS, keeps_weights_compressed, why_lpt_is_skipped),
    tracer=UpstreamTracer,
    runtime=start_openvino,
    kernels=KERNELS,
    options=frozenset(
        {
            ADDS_4_BIT_ZERO_POINTS,
            PADS_CONSTANTS,
            ROUNDS_ZERO_POINTS,
            ROUNDS_MAT_MUL_ZERO_POINTS,
            SPELLS_OUT_INTEGER_ZERO_POINTS,
            ZERO_POINT_AFTER,
        }
    ),
    faults=FAULTS,
    faults_without_vnni=FAULTS_WITHOUT_VNNI,
    pairing=pairing,
    file_faults=file_faults,
    kernel_faults=KERNEL_FAULTS,
    judges_opaque=(DYNAMIC_LSTM,),
    hazard_codes={*ADVICE, SATURATION},
    remedies=REMEDIES,
    notes=NOTES,
    without_limits="ideal",
)
