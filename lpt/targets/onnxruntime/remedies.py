"""The remedies for ONNX Runtime's own causes, and for its hazards."""

from __future__ import annotations

from lpt.targets import remedies
from lpt.targets.cpu import SATURATION
from lpt.targets.remedies import suit

_FOR_CAUSES = {
    **suit("shared-signed signed-input", remedies.UNSIGNED_ACTIVATIONS),
    **suit(
        "signed-zero-point result-type",
        *(remedies.UNSIGNED_ACTIVATIONS, remedies.RESULT_QUANTIZER),
    ),
    **suit(
        "no-output-quantizer shared-result clipping-follows clipping-needed output-scale-varies",
        remedies.RESULT_QUANTIZER,
    ),
    **suit("unfolded", remedies.FOLDED_FACTORS, remedies.RESULT_QUANTIZER),
    **suit("scaled-gemm", remedies.FOLDED_FACTORS),
    **suit("float-bias bias-type", remedies.BIAS_IN_STEPS, remedies.RESULT_QUANTIZER),
    **suit("bias-scale scale-shape", remedies.BIAS_IN_STEPS),
    **suit("no-zero-point", remedies.ZERO_POINTS),
    **suit("no-quantizer", remedies.QUANTIZED_WEIGHTS, remedies.UNSIGNED_QUANTIZER),
    **suit("no-rule", remedies.FOLDED_WEIGHTS, remedies.UNSIGNED_QUANTIZER),
    **suit("old-max-pool", remedies.UNSIGNED_QUANTIZER, remedies.RESULT_QUANTIZER),
    **suit("scale-varies", remedies.UNSIGNED_QUANTIZER, remedies.RESULT_QUANTIZER),
    **suit("not-8-bit", remedies.EIGHT_BITS, remedies.UNSIGNED_QUANTIZER),
    **suit("half-floats", remedies.IN_F32),
    **suit(
        """
        batched-weights bias-overflow block-layout clipping-parameters not-plain-product requantizes
        shared-weights weights-not-in-blocks
        """
    ),
}
_FOR_HAZARDS = {
    **suit(SATURATION, remedies.UNSIGNED_WEIGHTS, remedies.SMALLER_PAIRS),
    **suit(
        "scales-misread scales-refused",
        *(remedies.OUTPUT_AXIS, remedies.ONE_SCALE, remedies.RESULT_QUANTIZER),
    ),
    **suit("weights-rounded", remedies.QUANTIZED_WEIGHTS),
    **suit("bias-misread", remedies.BIAS_IN_STEPS),
    **suit("stated-type", remedies.UNSIGNED_ACTIVATIONS),
    **suit("sign-lost", remedies.ZERO_POINTS),
    **suit("clipping-dropped order-reversed", remedies.POSITIVE_SCALE, remedies.EIGHT_BITS),
    **suit("no-such-kernel", remedies.EIGHT_BITS, remedies.SYMMETRIC_WEIGHTS),
    **suit("activations-rounded bias-wraps pool-miscounts unknown-operation"),
}
REMEDIES = remedies.SHARED | _FOR_CAUSES | _FOR_HAZARDS
