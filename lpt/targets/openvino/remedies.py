"""The remedies for OpenVINO's own causes, and for its hazards."""

from __future__ import annotations

from lpt.targets import remedies
from lpt.targets.remedies import suit

_FOR_CAUSES = {
    **suit("clipped-weights", remedies.NO_CLIP),
    **suit("split-weights", remedies.STORED_CODES),
    **suit("computed-weights", remedies.STORED_CODES),
    **suit("scale-first weights-reshaped weights-rescaled", remedies.FOLDED_WEIGHTS),
    **suit("weights-not-per-output", remedies.OUTPUT_AXIS, remedies.ONE_SCALE),
    **suit("weights-type weights-zero-point", remedies.SYMMETRIC_WEIGHTS, remedies.NO_ZERO_POINT),
    **suit("weights-not-8-bit", remedies.SYMMETRIC_WEIGHTS),
    **suit(
        """
        cannot-align channels-broadcast channels-merge channels-move constant-rank not-per-channel
        not-per-tensor not-single reflects-scale spans-reduced-axis varies-off-axis
        varies-on-changed-axis
        """,
        remedies.ONE_SCALE,
    ),
    **suit("4-bit-zero-point integer-zero-point zero-point-out-of-range", remedies.NO_ZERO_POINT),
    **suit("activations-zero-point", remedies.UNSIGNED, remedies.NO_ZERO_POINT),
    **suit("activations-type", remedies.UNSIGNED),
    **suit("unsupported-levels", remedies.EIGHT_BITS),
    **suit("strided-1x1", remedies.ONE_NODE, remedies.STRIDE_AS_POOL),
    **suit("deconvolution-stride needs-avx512", remedies.ORDINARY),
    **suit("quantized-state", remedies.PLAIN_STATE),
    **suit("dynamic-lstm integer-operation", remedies.STATIC),
    **suit(
        """
        batch-changes dilated dynamic-rank fill-out-of-range indices-rank indices-used
        lpt-not-started norm-axes pads-several-axes quantized-constant rank-below-2 resize-options
        runs-as-loop torch-rounding variable-weights
        """
    ),
}
_FOR_HAZARDS = {
    **suit("misaligned", remedies.UNSIGNED, remedies.ONE_SCALE, remedies.POSITIVE_SCALE),
    **suit("bounds-off-channel gather-stale-axis", remedies.ONE_SCALE),
    **suit("uneven-bounds repeated-scale", remedies.FULL_BOUNDS),
    **suit("inverted-quantizer", remedies.POSITIVE_SCALE),
    **suit("narrowed packed-zero-point", remedies.EIGHT_BITS),
    **suit("pointwise-4-bit scale-per-group weights-wrap", remedies.SYMMETRIC_WEIGHTS),
    **suit("scales-along-sum", remedies.OUTPUT_AXIS),
    **suit("compressed-shape", remedies.FOLDED_WEIGHTS),
    **suit("huge-mask negative-factor resize-skipped stride-before-padding tied-square-weights"),
    **suit("quantized-operand", remedies.STORED_CODES),
    **suit("padded-zero-point uncut-zero-point", remedies.NO_ZERO_POINT, remedies.ONE_SCALE),
    **suit(
        """
        avg-pool-padding moved-twice pad-fill pad-shared-zero-point repeated-zero-point
        space-to-batch-padding
        """,
        remedies.NO_ZERO_POINT,
    ),
    **suit(
        """
        clamp-truncated clipping-lost epsilon-unscaled negated-relu reduced-in-codes stripped-output
        half-quantized-recurrent input-rank qlinear-scales qlinear-wraps quantized-gru
        infinite-scale pointwise-layout recurrent-scales unknown-form unknown-operation
        """
    ),
}
REMEDIES = remedies.SHARED | _FOR_CAUSES | _FOR_HAZARDS
