"""What OpenVINO computes wrongly, by the rule at whose turn it goes astray.

Each fault has been seen in the version that the target models, and a test holds it to that.
"""

from __future__ import annotations

from lpt.targets.openvino.faults import alignment, attributes, constants, padding, quantizers
from lpt.targets.target import Fault

FAULTS: dict[str, tuple[Fault, ...]] = {
    "lower-quantize": (quantizers.negative_scale,),
    "strip-quantizer": (quantizers.lost_clipping, quantizers.stripped_output),
    "absorb-convert": (quantizers.inverted_input,),
    "decompose": (quantizers.inverted_input, quantizers.uneven_bounds, alignment.misaligned),
    "retype": (alignment.misaligned,),
    "pad": (padding.wrong_fill, padding.shared_zero_point),
    "avg-pool": (padding.averaged_padding,),
    "space-to-batch": (padding.padded_blocks,),
    "clamp": (attributes.truncated_bounds,),
    "mvn": (attributes.unscaled_epsilon,),
    "normalize-l2": (attributes.unscaled_epsilon,),
    "gather": (constants.stale_axis,),
    "group-convolution": (constants.scale_per_group,),
    "deconvolution": (constants.wrapped_weights,),
    "mat-mul": (constants.repeated_zero_point,),
}
