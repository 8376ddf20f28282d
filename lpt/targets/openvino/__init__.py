"""OpenVINO's x86 CPU plug-in as it is today, on a CPU with AVX-512 VNNI and no AMX."""

from __future__ import annotations

from lpt.graph import Node
from lpt.rules import Match, condition
from lpt.rules.arithmetic import is_bias
from lpt.rules.markup import Ports
from lpt.rules.mat_mul import ZERO_POINT_AFTER
from lpt.rules.operands import ROUNDS_ZERO_POINTS
from lpt.targets.openvino import layers, layout, quantizers
from lpt.targets.openvino.faults import FAULTS
from lpt.targets.openvino.gates import GATE, static_rank
from lpt.targets.openvino.kernels import KERNELS, starts_lpt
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


@condition("bias", "target", "is no bias", "a bias is left for the layer's kernel to add")
def is_no_bias(match: Match) -> bool:
    return not is_bias(match.graph, match.node)


_CONVOLUTION = (
    *GATE,
    layers.eight_bit_weights,
    layers.weights_per_output_channel,
    layers.zero_points_are_codes,
)

OPENVINO = Target(
    name="openvino",
    description="OpenVINO 2026.5 on an x86 CPU with AVX-512 VNNI and no AMX",
    stages=("lower", "prepare", "main", "clean-up"),
    ports=Ports(_port_types, frozenset({"Convolution", "ConvolutionBackpropData"})),
    kernels=KERNELS,
    skips=starts_lpt,
    compresses=frozenset({"MatMul"}),
    lacks=layout.LACKS | {"group-deconvolution"},
    patterns={"add-constant": (is_no_bias,)},
    conditions={
        **layout.CONDITIONS,
        "decompose": (quantizers.supported_levels, quantizers.can_align),
        "retype": (quantizers.can_align,),
        "convolution": _CONVOLUTION,
        "group-convolution": _CONVOLUTION,
        "deconvolution": (
            *_CONVOLUTION,
            layers.no_activation_zero_point,
            layers.no_weights_zero_point,
        ),
        "mat-mul": (
            static_rank,
            layers.no_weights_zero_point,
            layers.zero_point_meets_constant,
            layers.zero_points_are_codes,
        ),
        "add": GATE,
        "add-constant": GATE,
        "multiply": GATE,
        "multiply-constant": GATE,
        "concat": (static_rank,),
        "max-pool": GATE,
        "avg-pool": GATE,
        "relu": GATE,
        "prelu": GATE,
        "clamp": GATE,
    },
    gate=GATE,
    variants=layout.VARIANTS | {ROUNDS_ZERO_POINTS, ZERO_POINT_AFTER},
    faults=FAULTS,
)
