"""ONNX Runtime's CPU provider on x86-64, with its default options."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lpt.targets.cpu import SATURATION
from lpt.targets.onnxruntime import pipeline
from lpt.targets.onnxruntime.faults import ADVICE, FAULTS, file_faults
from lpt.targets.onnxruntime.importing import imported
from lpt.targets.onnxruntime.kernels import KNOWN_OPAQUE, judge, pairing
from lpt.targets.onnxruntime.remedies import REMEDIES
from lpt.targets.onnxruntime.tracing import UnitTracer
from lpt.targets.target import MAIN_STAGE, Stage, Target

if TYPE_CHECKING:
    from lpt.targets.runtime import Runtime

_ROUNDS = 10


def start_onnxruntime() -> Runtime:
    from lpt.targets.onnxruntime.installed import OnnxRuntime

    return OnnxRuntime()


TARGET = Target(
    name="onnxruntime",
    description="ONNX Runtime 1.32 on an x86-64 CPU",
    stages=(
        Stage("load", pipeline.LOAD),
        Stage("basic", pipeline.BASIC, _ROUNDS),
        Stage(MAIN_STAGE, pipeline.MAIN, _ROUNDS),
    ),
    judge=judge,
    tracer=UnitTracer,
    runtime=start_onnxruntime,
    imports=imported,
    judges_opaque=KNOWN_OPAQUE,
    faults=FAULTS,
    file_faults=file_faults,
    pairing=pairing,
    hazard_codes={*ADVICE, SATURATION},
    remedies=REMEDIES,
)
