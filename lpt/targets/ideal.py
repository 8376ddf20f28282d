"""A runtime that is limited by the maths alone."""

from __future__ import annotations

from lpt.ops.layers import LAYERS, RECURRENT
from lpt.rules import Match, Rule, condition
from lpt.rules.main import arithmetic, branches, convolution, interpolation, movement, selection
from lpt.rules.main.decomposition import ALIGNS_SIGNED_PAIRS
from lpt.rules.main.mat_mul import ZERO_POINT_AFTER
from lpt.rules.markup import Restrictions
from lpt.rules.prepasses import into_weights, linear, no_ops, stored_weights, transposes
from lpt.rules.prepasses.quantizer_fusions import concat_before, quantize_before_concat
from lpt.targets.openvino import PER_TENSOR, pipeline, start_openvino
from lpt.targets.propagation.kernels import INT8_KERNEL, KernelJudge
from lpt.targets.propagation.marking import Marking
from lpt.targets.propagation.tracing import UpstreamTracer
from lpt.targets.target import Stage, Target


@condition(
    "dequantized",
    "no-rule",
    "no dequantization is about to pass it",
    "a dequantization passes it anyway",
)
def is_in_the_way(match: Match) -> bool:
    is_passed = match.node.op in ("Reshape", "Transpose", "Slice", "StridedSlice", "Gather")
    return not (is_passed and match.dequantization)


@condition(
    "subtrahend", "no-rule", "the constant comes first", "a constant is subtracted in its own step"
)
def subtracts_from_constant(match: Match) -> bool:
    return match.constant(1) is None


@condition(
    "constant-part",
    "no-rule",
    "no part is constant",
    "a quantizer on a constant part would give the Concat no codes",
)
def joins_only_activations(match: Match) -> bool:
    return not any(part.constant for part in concat_before.capture(match).inputs)


_IN_PLACE_OF = {
    linear.subtract_to_add: [linear.subtract_to_add.limited(pattern=[subtracts_from_constant])],
    no_ops.drop_no_op: [no_ops.drop_no_op.limited(pattern=[is_in_the_way])],
    transposes.convert_before_transpose: [],
    into_weights.multiply_into_weights: [],
    quantize_before_concat: [quantize_before_concat.limited(pattern=[joins_only_activations])],
    stored_weights.round_zero_point: [],
    arithmetic.add_constant: [arithmetic.add_constant, arithmetic.subtract_constant],
    branches.multiply: [branches.multiply_codes, branches.multiply],
    convolution.deconvolution: [convolution.deconvolution, convolution.group_deconvolution],
    interpolation.interpolate: [interpolation.interpolate_in_float, interpolation.interpolate],
    movement.depth_to_space: [movement.roll, movement.depth_to_space, movement.space_to_depth],
    selection.broadcast: [selection.broadcast, selection.tile],
}
"""What stands in the place of one of OpenVINO's rules, where that is not just the rule."""


def _unlimited(rules: tuple[Rule, ...]) -> list[list[Rule]]:
    return [[new for old in map(Rule.limited, rules) for new in _IN_PLACE_OF.get(old, [old])]]


_MARKING = Marking(Restrictions(lambda node, port: None, PER_TENSOR, avoids_zero_points=True))
_KERNELS = dict.fromkeys((*LAYERS, *RECURRENT), INT8_KERNEL)

TARGET = Target(
    name="ideal",
    description="Every rule without any runtime's limits",
    stages=(
        Stage("lower", _unlimited(pipeline.LOWER)),
        Stage("simplify", [*_unlimited(pipeline.SIMPLIFY), *_unlimited(pipeline.PADS)]),
        Stage("fuse", _unlimited(pipeline.FUSE)),
        Stage("prepare", _unlimited(pipeline.PREPARE)),
        Stage("main", _unlimited(pipeline.MAIN), mark_up=_MARKING),
        Stage("clean-up", [pipeline.CLEAN_UP]),
    ),
    judge=KernelJudge(_KERNELS, compresses=lambda match: True),
    tracer=UpstreamTracer,
    runtime=start_openvino,
    kernels=_KERNELS,
    options=frozenset({ZERO_POINT_AFTER, ALIGNS_SIGNED_PAIRS}),
)
