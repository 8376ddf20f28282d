"""OpenVINO's rules in the order in which they get their turn, each with OpenVINO's limits."""

from lpt.rules.cleanup import fusing
from lpt.rules.main import (
    activations,
    arithmetic,
    branches,
    concat,
    conversions,
    convolution,
    decomposition,
    interpolation,
    mat_mul,
    movement,
    normalization,
    padding,
    pooling,
    recurrent,
    reduction,
    selection,
)
from lpt.rules.prepasses import (
    into_weights,
    linear,
    lowering,
    no_ops,
    pad_into_window,
    products,
    quantizer_fusions,
    rearranging,
    sixteen_bits,
    stored_weights,
    transposes,
    twins,
)
from lpt.targets.openvino import layers, operations, passes, quantizers, strides, weights
from lpt.targets.openvino import movement_limits as moves
from lpt.targets.openvino import recurrent as recurrent_limits
from lpt.targets.openvino.movement_limits import stated_arguments
from lpt.targets.openvino.preconditions import PRECONDITIONS as USUAL
from lpt.targets.openvino.preconditions import static_rank

LOWER = (
    lowering.lower_quantize,
    lowering.lower_dequantize,
    lowering.fold_shape,
    products.decompose_attention.limited(recurrent_limits.has_no_cache),
    products.decompose_einsum,
)

SIMPLIFY = (
    linear.split_batch_norm,
    linear.divide_to_multiply,
    linear.negative_to_multiply,
    linear.subtract_to_add,
    linear.merge_multiplies,
    linear.merge_adds,
    linear.swap_add_multiply,
    no_ops.drop_no_op,
    no_ops.drop_split_concat,
    rearranging.transpose_into_mat_mul,
    rearranging.merge_transposes,
    rearranging.transpose_to_reshape,
    rearranging.merge_reshapes,
    rearranging.recognise_shuffle,
    rearranging.concat_to_broadcast,
    sixteen_bits.strip_quantizer,
    transposes.convert_before_transpose,
    transposes.quantize_before_transpose,
    twins.merge_twins.limited(pattern=[passes.shares_its_constants]),
)
# A pass of its own, so that the no-ops between a Pad and its window are gone.
PADS = (pad_into_window.pad_into_window.limited(pattern=[passes.reaches_no_late_pool]),)

FUSE = (
    decomposition.join_pair,
    into_weights.scale_into_weights.limited(pattern=[passes.factor_fits_weights]),
    into_weights.multiply_into_weights,
    quantizer_fusions.multiply_into_quantizer.limited(pattern=[passes.leaves_a_plain_quantizer]),
    quantizer_fusions.clamp_into_quantizer,
    quantizer_fusions.arithmetic_into_quantizer,
)

PREPARE = (
    quantizer_fusions.quantize_before_concat.limited(pattern=[passes.joins_several_sources]),
    stored_weights.rearrange_weights.limited(pattern=[passes.has_evident_layout]),
    stored_weights.round_zero_point,
)

_CONVOLUTION = (
    *USUAL,
    layers.narrow_activations,
    layers.constant_weights,
    weights.weights_not_clipped,
    weights.weights_not_computed,
    layers.eight_bit_weights,
    layers.weights_per_output_channel,
    layers.zero_points_are_codes,
)
_PLAIN_WEIGHTS = (layers.weights_not_rescaled, layers.weights_not_reshaped)

MAIN = (
    activations.relu.limited(*USUAL),
    activations.prelu.limited(*USUAL, stated_arguments),
    activations.clamp.limited(*USUAL),
    arithmetic.add_constant.limited(
        *operations.ADD_CONSTANT, pattern=[operations.is_no_bias, operations.is_done_or_matters]
    ),
    arithmetic.multiply_constant.limited(*USUAL),
    branches.add.limited(*USUAL),
    branches.multiply.limited(*USUAL),
    concat.concat.limited(static_rank, operations.constants_lie_along_axis),
    conversions.convert,
    convolution.convolution.limited(
        *_CONVOLUTION,
        strides.keeps_its_strides,
        quantizers.inputs_keep_levels,
        first=_PLAIN_WEIGHTS,
    ),
    convolution.group_convolution.limited(
        *_CONVOLUTION,
        layers.weights_precede_scale,
        quantizers.inputs_keep_levels,
        first=[layers.weights_not_rescaled],
    ),
    convolution.deconvolution.limited(
        *_CONVOLUTION,
        layers.no_activation_zero_point,
        layers.no_weights_zero_point,
        first=_PLAIN_WEIGHTS,
    ),
    decomposition.absorb_convert,
    decomposition.decompose.limited(
        quantizers.supported_levels, quantizers.can_align, first=[quantizers.at_most_8_bits]
    ),
    decomposition.retype.limited(quantizers.has_no_4_bit_zero_point, quantizers.can_align),
    interpolation.interpolate.limited(*USUAL, stated_arguments, moves.plain_resize),
    movement.reshape.limited(*USUAL, *moves.RESHAPE),
    movement.squeeze.limited(*USUAL, stated_arguments),
    movement.unsqueeze.limited(*USUAL),
    movement.transpose.limited(
        *USUAL, stated_arguments, moves.channels_stay, moves.constants_have_rank
    ),
    movement.shuffle_channels.limited(static_rank),
    movement.depth_to_space.limited(*USUAL, moves.uniform_constants),
    mat_mul.mat_mul.limited(
        static_rank,
        layers.narrow_activations,
        layers.can_split_second_input,
        layers.has_signed_codes,
        layers.no_4_bit_pair,
        layers.no_weights_zero_point,
        layers.zero_point_meets_constant,
        layers.weights_precede_scale,
        quantizers.inputs_keep_levels,
        first=[layers.weights_not_reshaped],
    ),
    normalization.mvn.limited(*USUAL, stated_arguments, moves.no_subtract),
    normalization.normalize_l2.limited(*USUAL, moves.normalizes_channels, moves.uniform_constants),
    padding.pad.limited(static_rank, *moves.PAD),
    padding.space_to_batch.limited(*USUAL, moves.single_constants),
    padding.batch_to_space.limited(*USUAL, moves.single_constants),
    pooling.max_pool.limited(*USUAL, *operations.POOLING, operations.indices_are_unused),
    pooling.avg_pool.limited(*USUAL, *operations.POOLING),
    recurrent.recurrent.limited(*recurrent_limits.OPERANDS, first=recurrent_limits.BEFORE_WEIGHTS),
    reduction.reduce_max.limited(static_rank, *moves.REDUCE),
    reduction.reduce_min.limited(static_rank, *moves.REDUCE),
    reduction.reduce_mean.limited(static_rank, *moves.REDUCE),
    reduction.reduce_sum.limited(static_rank, *moves.REDUCE),
    selection.slice_.limited(*USUAL, moves.single_constants),
    selection.strided_slice.limited(*moves.STRIDED_SLICE),
    selection.split.limited(static_rank, stated_arguments),
    selection.gather.limited(*USUAL, moves.gathers_by_list),
    selection.broadcast.limited(*USUAL, moves.broadcast_keeps_channels),
    fusing.fuse_input,  # It must come after the decompositions, which need the same input.
)

CLEAN_UP = (fusing.drop_quantizer, fusing.recompose, fusing.fold_quantizer, fusing.fuse_convert)
