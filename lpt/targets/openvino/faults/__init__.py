"""What OpenVINO computes wrongly, by the rule at whose turn it goes astray.

Each fault has been seen in the version that the target models, and a test holds it to that.
"""

from __future__ import annotations

from lpt.graph import Hazard, Patch
from lpt.rules import Match
from lpt.targets.openvino.faults import (
    alignment,
    attributes,
    concats,
    constants,
    kernels,
    matrices,
    padding,
    quantizers,
    recurrent,
)
from lpt.targets.openvino.kernels import why_lpt_is_skipped
from lpt.targets.target import Fault


def _in_lpt(*faults: Fault) -> tuple[Fault, ...]:
    """These do no harm to a model on which OpenVINO does not run LPT.

    They ask the markup, so they are not for the stages before it.
    """

    def guarded(fault: Fault) -> Fault:
        def if_started(match: Match, patch: Patch | None) -> Hazard | None:
            found = fault(match, patch)
            return found if found and not match.markup.fact(why_lpt_is_skipped) else None

        return if_started

    return tuple(map(guarded, faults))


_AT_ANY_QUANTIZER = (
    quantizers.inverted_input,
    quantizers.bounds_along_axis_2,
    quantizers.bounds_along_axis_1,
    *_in_lpt(kernels.reduced_in_codes, kernels.negated_relu),
)
FAULTS: dict[str, tuple[Fault, ...]] = {
    "lower-quantize": (quantizers.negative_scale,),
    "strip-quantizer": (quantizers.lost_clipping, quantizers.stripped_output),
    "quantize-before-concat": (concats.uncut_zero_point, concats.second_move),
    "absorb-convert": _AT_ANY_QUANTIZER,
    "decompose": (
        *_AT_ANY_QUANTIZER,
        *_in_lpt(quantizers.uneven_bounds, quantizers.narrowed, alignment.misaligned),
    ),
    "retype": _in_lpt(alignment.misaligned),
    "pad": _in_lpt(padding.wrong_fill, padding.shared_zero_point),
    "avg-pool": _in_lpt(padding.averaged_padding),
    "space-to-batch": _in_lpt(padding.padded_blocks),
    "clamp": _in_lpt(attributes.truncated_bounds),
    "mvn": _in_lpt(attributes.unscaled_epsilon),
    "normalize-l2": _in_lpt(attributes.unscaled_epsilon),
    "add-constant": _in_lpt(constants.quantized_operand),
    "multiply-constant": _in_lpt(constants.quantized_operand),
    "depth-to-space": _in_lpt(constants.repeated_over_depth),
    "gather": _in_lpt(constants.stale_axis),
    "convolution": _in_lpt(constants.pointwise_4_bit_pair),
    "group-convolution": _in_lpt(constants.scale_per_group),
    "deconvolution": _in_lpt(constants.wrapped_weights),
    "recurrent": _in_lpt(recurrent.uncompiled, recurrent.shared_scales),
    "mat-mul": _in_lpt(constants.repeated_zero_point, constants.repeated_scale),
}
FAULTS_WITHOUT_VNNI = dict.fromkeys(
    ("convolution", "group-convolution"), _in_lpt(kernels.padded_zero_point)
)
KERNEL_FAULTS = (
    matrices.compressed_weights,
    matrices.tied_weights,
    kernels.negative_factors,
    padding.strides_before_padding,
)
