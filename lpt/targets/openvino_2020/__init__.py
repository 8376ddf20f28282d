"""OpenVINO's LPT of late 2020: its five rules as they were, and today's for the rest."""

from __future__ import annotations

from lpt.graph import Node
from lpt.rules import Condition, built_in_rules
from lpt.rules.draft import MARKS_DEQUANTIZATIONS
from lpt.rules.mat_mul import ZERO_POINT_AFTER
from lpt.rules.scale_shift import DISTRIBUTE, FOLD_PAIRS, FOLD_SINGLES
from lpt.targets.openvino import OPENVINO
from lpt.targets.openvino.gates import GATE
from lpt.targets.openvino_2020 import legacy, limits

_AS_THEY_WERE = {
    "clamp": limits.CLAMP,
    "reshape": limits.RESHAPE,
    "max-pool": limits.OLD_GATE,
    "mat-mul": limits.MAT_MUL,
    "mul-add": legacy.MUL_ADD,
}


def _under_old_gate(name: str) -> tuple[Condition, ...]:
    todays = OPENVINO.conditions.get(name, ())
    return (*limits.OLD_GATE, *(each for each in todays if each not in GATE))


def _port_types(node: Node, port: int) -> tuple[str, ...] | None:
    """Only constant weights had to be i8."""
    is_activation = node.op == "MatMul" and not node.inputs[port].constant
    return OPENVINO.ports.types(node, 0 if is_activation else port)


_GATED = [
    each.name for each in built_in_rules() if each.stage == "main" and "FakeQuantize" not in each.at
]

OPENVINO_2020 = OPENVINO._replace(
    name="openvino-2020",
    description="OpenVINO's LPT of late 2020",
    stages=(*OPENVINO.stages, DISTRIBUTE, FOLD_PAIRS, FOLD_SINGLES),
    ports=OPENVINO.ports._replace(types=_port_types),
    skips=lambda graph: None,
    patterns={
        **OPENVINO.patterns,
        "add-constant": (*OPENVINO.patterns["add-constant"], limits.scale_comes_from_quantizer),
        "mul-or-add": legacy.MUL_OR_ADD,
    },
    conditions={
        **OPENVINO.conditions,
        **{name: _under_old_gate(name) for name in _GATED},
        **_AS_THEY_WERE,
    },
    gate=limits.OLD_GATE,
    variants=OPENVINO.variants - {ZERO_POINT_AFTER} | {MARKS_DEQUANTIZATIONS},
    faults={name: each for name, each in OPENVINO.faults.items() if name not in _AS_THEY_WERE},
)
