"""A runtime that is limited by the maths alone."""

from __future__ import annotations

from lpt.ops.layers import LAYERS
from lpt.rules import Match, condition
from lpt.rules.main.decomposition import ALIGNS_SIGNED_PAIRS
from lpt.rules.main.mat_mul import ZERO_POINT_AFTER
from lpt.rules.markup import Restrictions
from lpt.rules.preparing.quantizer_fusions import concat_before
from lpt.targets.kernels import INT8_KERNEL
from lpt.targets.openvino import OPENVINO
from lpt.targets.target import Target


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
    concat = concat_before(match)
    return bool(concat and not any(part.constant for part in concat.inputs))


IDEAL = Target(
    name="ideal",
    description="Every rule without any runtime's limits",
    stages=OPENVINO.stages,
    restrictions=Restrictions(
        lambda node, port: None, OPENVINO.restrictions.per_tensor, avoids_zero_points=True
    ),
    kernels=dict.fromkeys(LAYERS, INT8_KERNEL),
    compresses=lambda match: True,
    lacks=frozenset(
        {
            "multiply-into-weights",
            "convert-before-transpose",
            "round-zero-point",
            "multiply-to-group-convolution",
        }
    ),
    patterns={
        "drop-no-op": (is_in_the_way,),
        "subtract-to-add": (subtracts_from_constant,),
        "quantize-before-concat": (joins_only_activations,),
    },
    options=frozenset({ZERO_POINT_AFTER, ALIGNS_SIGNED_PAIRS}),
)
