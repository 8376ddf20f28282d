"""OpenVINO's LPT of late 2020: its five rules as they were, and today's for the rest."""

from __future__ import annotations

from lpt.graph import Node
from lpt.rules import Rule
from lpt.rules.cleanup import scale_shift
from lpt.rules.draft import MARKS_DEQUANTIZATIONS
from lpt.rules.main import activations, arithmetic, mat_mul, movement
from lpt.rules.main.operands import ROUNDS_MAT_MUL_ZERO_POINTS
from lpt.rules.prepasses import linear, no_ops, pad_into_window, rearranging
from lpt.targets import openvino, remedies
from lpt.targets.openvino import passes, pipeline
from lpt.targets.openvino.kernels import KERNELS, keeps_weights_compressed, no_zero_point_in_front
from lpt.targets.openvino.layers import has_usable_weights
from lpt.targets.openvino.preconditions import PRECONDITIONS
from lpt.targets.openvino_2020 import legacy, limits
from lpt.targets.propagation.kernels import KernelJudge
from lpt.targets.propagation.marking import Marking
from lpt.targets.remedies import suit
from lpt.targets.target import Stage

# Today's other passes before LPT would take nodes away from the five rules.
_SIMPLIFY = (
    linear.split_batch_norm,
    linear.divide_to_multiply,
    linear.negative_to_multiply,
    no_ops.drop_no_op.limited(pattern=[limits.has_no_rule_of_2020]),
    no_ops.drop_split_concat,
    pad_into_window.pad_into_window.limited(pattern=[passes.reaches_no_late_pool]),
    rearranging.transpose_into_mat_mul,
    rearranging.merge_transposes,
    rearranging.recognise_shuffle,
)
_AS_THEY_WERE = {
    activations.clamp.name: limits.CLAMP,
    movement.reshape.name: limits.RESHAPE,
    mat_mul.mat_mul.name: limits.MAT_MUL,
}


def _as_in_2020(rule: Rule) -> Rule:
    """A rule of today's main stage, under the preconditions and limits of 2020."""
    if "FakeQuantize" in rule.at:
        return rule
    requires, first, pattern = rule.limits
    requires = (*limits.OLD_PRECONDITIONS, *(c for c in requires if c not in PRECONDITIONS))
    if rule.name == arithmetic.add_constant.name:
        pattern += (limits.scale_comes_from_quantizer,)
    return rule.limited(*_AS_THEY_WERE.get(rule.name, requires), first=first, pattern=pattern)


def _port_types(node: Node, port: int) -> tuple[str, ...] | None:
    """Only constant weights had to be i8."""
    is_activation = node.op == "MatMul" and not node.inputs[port].constant
    return openvino.RESTRICTIONS.types(node, 0 if is_activation else port)


_MARKING = Marking(
    openvino.RESTRICTIONS._replace(types=_port_types),
    (*limits.OLD_PRECONDITIONS, has_usable_weights),
)
_KERNELS = KERNELS | {
    "MatMul": tuple(
        limits.zero_point_meets_weights if each is no_zero_point_in_front else each
        for each in KERNELS["MatMul"]
    )
}
_LATER_OPTIONS = {mat_mul.ZERO_POINT_AFTER, ROUNDS_MAT_MUL_ZERO_POINTS}
_REMEDIES = {
    **openvino.TARGET.remedies,
    **suit("channels-not-summed flattens-spatial-constant", remedies.ONE_SCALE),
    **suit("converted-zero-point zero-point-not-a-code", remedies.NO_ZERO_POINT),
    **suit("channels-change dynamic-shape rank-not-2-to-5"),
}

TARGET = openvino.TARGET._replace(
    name="openvino-2020",
    description="OpenVINO's LPT of late 2020",
    stages=(
        Stage("lower", [pipeline.LOWER]),
        Stage("simplify", [_SIMPLIFY]),
        Stage("fuse", [()]),
        Stage("prepare", [pipeline.PREPARE]),
        Stage("main", [list(map(_as_in_2020, pipeline.MAIN))], mark_up=_MARKING),
        Stage("clean-up", [pipeline.CLEAN_UP]),
        Stage("distribute", [[scale_shift.distribute]]),
        Stage("fold-pairs", [[scale_shift.mul_add.limited(*legacy.MUL_ADD)]]),
        Stage("fold-singles", [[scale_shift.mul_or_add.limited(pattern=legacy.MUL_OR_ADD)]]),
    ),
    judge=KernelJudge(_KERNELS, keeps_weights_compressed),
    kernels=_KERNELS,
    options=openvino.TARGET.options - _LATER_OPTIONS | {MARKS_DEQUANTIZATIONS},
    faults={},  # Each was confirmed only against today's OpenVINO.
    faults_without_vnni={},
    remedies=_REMEDIES,
    file_faults=lambda source: [],
)
