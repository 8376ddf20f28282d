"""The remedies for ONNX Runtime's own causes, and for its hazards."""

from __future__ import annotations

from lpt.targets import remedies
from lpt.targets.remedies import suit

_FOR_CAUSES = {
    **suit("not-8-bit", remedies.EIGHT_BITS),
    **suit(
        """
        shared-signed signed-zero-point signed-input result-type no-output-quantizer unfolded
        shared-result clipping-follows clipping-needed clipping-parameters output-scale-varies
        float-bias bias-type bias-scale no-zero-point scaled-gemm batched-weights half-floats
        block-layout not-plain-product requantizes shared-weights weights-not-in-blocks
        """
    ),
}
_FOR_HAZARDS = {
    **suit("scales-misread scales-refused", remedies.OUTPUT_AXIS, remedies.ONE_SCALE),
    **suit(
        """
        uneven-zero-points bias-misread bias-wraps weights-rounded stated-type sign-lost
        clipping-dropped order-reversed pool-miscounts no-such-kernel activations-rounded
        """
    ),
}
REMEDIES = remedies.SHARED | _FOR_CAUSES | _FOR_HAZARDS
