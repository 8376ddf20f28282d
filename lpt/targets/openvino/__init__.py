"""OpenVINO's x86 CPU plug-in as it is today, on a CPU with AVX-512 VNNI and no AMX."""

from __future__ import annotations

from lpt.graph import Node
from lpt.rules.main.concat import SPELLS_OUT_INTEGER_ZERO_POINTS
from lpt.rules.main.mat_mul import ZERO_POINT_AFTER
from lpt.rules.main.operands import ROUNDS_MAT_MUL_ZERO_POINTS, ROUNDS_ZERO_POINTS
from lpt.rules.markup import Restrictions
from lpt.rules.preparing.linear import ADDS_4_BIT_ZERO_POINTS
from lpt.targets.openvino import layers, layout, operations, passes, quantizers, strides, weights
from lpt.targets.openvino.faults import FAULTS
from lpt.targets.openvino.kernels import KERNELS, keeps_weights_compressed, why_lpt_is_skipped
from lpt.targets.openvino.preconditions import PRECONDITIONS, static_rank
from lpt.targets.target import Target

_EITHER = ("u8", "i8")
_ACTIVATION_TYPES = {
    "Convolution": ("u8",),
    "GroupConvolution": ("u8",),
    "ConvolutionBackpropData": _EITHER,
    "MatMul": _EITHER,
}


def _port_types(node: Node, port: int) -> tuple[str, ...] | None:
    if node.op not in _ACTIVATION_TYPES or port > 1:
        return None
    if port == 1:
        return ("i8",)
    is_3d = node.op == "GroupConvolution" and len(node.output.shape or ()) == 5
    return _EITHER if is_3d else _ACTIVATION_TYPES[node.op]


_CONVOLUTION = (
    *PRECONDITIONS,
    layers.narrow_activations,
    layers.constant_weights,
    weights.weights_not_clipped,
    weights.weights_not_computed,
    layers.eight_bit_weights,
    layers.weights_per_output_channel,
    layers.zero_points_are_codes,
)

OPENVINO = Target(
    name="openvino",
    description="OpenVINO 2026.5 on an x86 CPU with AVX-512 VNNI and no AMX",
    stages=("lower", "simplify", "fuse", "prepare", "main", "clean-up"),
    restrictions=Restrictions(
        _port_types, frozenset({"Convolution", "ConvolutionBackpropData"}), sees_through_pools=False
    ),
    kernels=KERNELS,
    skips=why_lpt_is_skipped,
    compresses=keeps_weights_compressed,
    lacks=layout.LACKS | {"group-deconvolution", "multiply-codes", "subtract-constant"},
    patterns={
        **passes.PATTERNS,
        "add-constant": (operations.is_no_bias, operations.is_done_or_matters),
        "multiply-to-group-convolution": (operations.is_switched_on,),
    },
    preconditions={
        "decompose": (quantizers.at_most_8_bits,),
        "mat-mul": (layers.weights_not_reshaped,),
        "convolution": (layers.weights_not_rescaled, layers.weights_not_reshaped),
        "group-convolution": (layers.weights_not_rescaled,),
        "deconvolution": (layers.weights_not_rescaled, layers.weights_not_reshaped),
    },
    conditions={
        **layout.CONDITIONS,
        "decompose": (quantizers.supported_levels, quantizers.can_align),
        "retype": (quantizers.has_no_4_bit_zero_point, quantizers.can_align),
        "convolution": (*_CONVOLUTION, strides.keeps_its_strides, quantizers.inputs_keep_levels),
        "group-convolution": (*_CONVOLUTION, layers.weights_precede_scale),
        "deconvolution": (
            *_CONVOLUTION,
            layers.no_activation_zero_point,
            layers.no_weights_zero_point,
        ),
        "mat-mul": (
            static_rank,
            layers.narrow_activations,
            layers.can_split_second_input,
            layers.has_signed_codes,
            layers.no_weights_zero_point,
            layers.zero_point_meets_constant,
            layers.weights_precede_scale,
        ),
        "add": PRECONDITIONS,
        "add-constant": operations.ADD_CONSTANT,
        "multiply": PRECONDITIONS,
        "multiply-constant": PRECONDITIONS,
        "concat": (static_rank, operations.constants_lie_along_axis),
        "max-pool": (*PRECONDITIONS, *operations.POOLING, operations.indices_are_unused),
        "avg-pool": (*PRECONDITIONS, *operations.POOLING),
        "relu": PRECONDITIONS,
        "prelu": (*PRECONDITIONS, layout.stated_arguments),
        "clamp": PRECONDITIONS,
    },
    gate=(*PRECONDITIONS, layers.has_usable_weights),
    options=layout.OPTIONS
    | {
        ADDS_4_BIT_ZERO_POINTS,
        ROUNDS_ZERO_POINTS,
        ROUNDS_MAT_MUL_ZERO_POINTS,
        ZERO_POINT_AFTER,
        SPELLS_OUT_INTEGER_ZERO_POINTS,
    },
    faults=FAULTS,
)
