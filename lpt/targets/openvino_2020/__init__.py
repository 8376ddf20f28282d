"""OpenVINO's LPT of late 2020: its five rules as they were, and today's for the rest."""

from __future__ import annotations

from lpt.graph import Node
from lpt.rules import Condition, built_in_rules
from lpt.rules.draft import MARKS_DEQUANTIZATIONS
from lpt.rules.main.mat_mul import ZERO_POINT_AFTER
from lpt.rules.main.operands import ROUNDS_MAT_MUL_ZERO_POINTS
from lpt.rules.tidying.scale_shift import DISTRIBUTE, FOLD_PAIRS, FOLD_SINGLES
from lpt.targets.openvino import OPENVINO
from lpt.targets.openvino.kernels import no_zero_point_in_front
from lpt.targets.openvino.preconditions import PRECONDITIONS
from lpt.targets.openvino_2020 import legacy, limits

_AS_THEY_WERE = {
    "clamp": limits.CLAMP,
    "reshape": limits.RESHAPE,
    "mat-mul": limits.MAT_MUL,
    "mul-add": legacy.MUL_ADD,
}

_SHARED_PASSES = {
    "divide-to-multiply",
    "drop-no-op",
    "drop-split-concat",
    "merge-transposes",
    "negative-to-multiply",
    "pad-into-window",
    "recognise-shuffle",
    "split-batch-norm",
    "transpose-into-mat-mul",
}
"""Today's other passes before LPT would take nodes away from the five rules."""
_BEFORE_LPT = {each.name for each in built_in_rules() if each.stage in ("simplify", "fuse")}


def _with_old_preconditions(todays: tuple[Condition, ...]) -> tuple[Condition, ...]:
    return (*limits.OLD_PRECONDITIONS, *(each for each in todays if each not in PRECONDITIONS))


_GATED = {
    each.name: _with_old_preconditions(OPENVINO.conditions.get(each.name, ()))
    for each in built_in_rules()
    if each.stage == "main" and "FakeQuantize" not in each.at
}


def _port_types(node: Node, port: int) -> tuple[str, ...] | None:
    """Only constant weights had to be i8."""
    is_activation = node.op == "MatMul" and not node.inputs[port].constant
    return OPENVINO.restrictions.types(node, 0 if is_activation else port)


_MAT_MUL_KERNEL = tuple(
    limits.zero_point_meets_weights if each is no_zero_point_in_front else each
    for each in OPENVINO.kernels["MatMul"]
)
_LATER_OPTIONS = {ZERO_POINT_AFTER, ROUNDS_MAT_MUL_ZERO_POINTS}

OPENVINO_2020 = OPENVINO._replace(
    name="openvino-2020",
    description="OpenVINO's LPT of late 2020",
    stages=(*OPENVINO.stages, DISTRIBUTE, FOLD_PAIRS, FOLD_SINGLES),
    restrictions=OPENVINO.restrictions._replace(types=_port_types),
    kernels={**OPENVINO.kernels, "MatMul": _MAT_MUL_KERNEL},
    skips=lambda graph: None,
    lacks=OPENVINO.lacks | _BEFORE_LPT - _SHARED_PASSES,
    patterns={
        **OPENVINO.patterns,
        "drop-no-op": (limits.has_no_rule_of_2020,),
        "add-constant": (*OPENVINO.patterns["add-constant"], limits.scale_comes_from_quantizer),
        "mul-or-add": legacy.MUL_OR_ADD,
    },
    conditions={**OPENVINO.conditions, **_GATED, **_AS_THEY_WERE},
    gate=_with_old_preconditions(OPENVINO.gate),
    options=OPENVINO.options - _LATER_OPTIONS | {MARKS_DEQUANTIZATIONS},
    faults={},  # Each was confirmed only against today's OpenVINO.
)
