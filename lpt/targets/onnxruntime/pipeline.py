"""The passes that bear on int8, in the runtime's order.

Left out are those that change no verdict: the fusions of float operations, and the memory layout.
"""

from __future__ import annotations

from lpt.rules.units import (
    absorbing,
    constants,
    layers,
    operations,
    quantizers,
    simplifying,
    transposes,
)
from lpt.targets.onnxruntime import limits
from lpt.targets.onnxruntime.limits import OPERANDS, RESULT

CONV = layers.conv_unit.limited(
    first=(*OPERANDS, *RESULT, limits.has_i32_bias, limits.has_near_bias_scale)
)
MAT_MUL = layers.mat_mul_unit.limited(limits.is_matrix_if_per_column, first=(*OPERANDS, *RESULT))
MAT_MUL_TO_FLOAT = layers.mat_mul_to_float.limited(first=(*OPERANDS, limits.clipping_has_quantizer))
GEMM = layers.gemm_unit.limited(
    first=(*OPERANDS, *RESULT, limits.states_zero_points, limits.has_i32_bias)
)
LAYERS = (CONV, MAT_MUL, MAT_MUL_TO_FLOAT, GEMM)
PACK_WEIGHTS = constants.pack_weights.limited(
    limits.has_known_layout,
    limits.owns_its_weights,
    limits.is_not_clipped,
    pattern=[limits.has_wide_activations],
)
OPERATION = operations.operation_unit.limited(
    first=(
        *(limits.takes_the_codes, limits.has_lone_quantizer, limits.clipping_has_quantizer),
        limits.softmax_scale_is_positive,
    )
)
QUANTIZE_CONSTANTS = constants.quantize_constants.limited(first=[limits.bias_scale_folds])
DROP_CLIPPING = quantizers.drop_clipping.limited(first=[limits.states_its_range])

_TRANSPOSES = [
    [transposes.join_transposes],
    [
        transposes.transpose_weights.limited(limits.can_be_copied),
        transposes.pair_after_transpose.limited(limits.can_be_copied),
        *(quantizers.drop_empty_unit, transposes.pair_before_transpose),
    ],
]
LOAD = [[quantizers.clone_dequantize]]
BASIC = [
    [
        *(simplifying.drop_identity, simplifying.relu_into_clip),
        *(absorbing.sum_into_gemm, absorbing.transpose_into_gemm),
        *(absorbing.fold_into_weights, absorbing.pad_into_conv),
    ],
    [quantizers.merge_pairs],
    [simplifying.merge_duplicates],
    [simplifying.fold_constant],
    [absorbing.mat_mul_add],
    [simplifying.join_reshapes],
    [quantizers.pair_backward.limited(limits.pools_codes)],
    [quantizers.pair_forward.limited(limits.pools_codes)],
    [QUANTIZE_CONSTANTS],
    *LOAD,
    *_TRANSPOSES,
]
MAIN = [
    [DROP_CLIPPING, absorbing.transpose_into_gemm],
    *_TRANSPOSES,
    [quantizers.signed_to_unsigned.limited(limits.has_one_reader, limits.states_one_zero_point)],
    [
        *(*LAYERS, PACK_WEIGHTS, OPERATION, operations.arg_max),
        operations.move_codes.limited(limits.takes_the_codes, limits.pair_states_zero_points),
    ],
]
