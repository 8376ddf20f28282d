"""The remedies, and the causes and hazards that each suits. `fixes` tries them.

The tables go by exact code, and a test holds them to the codes that exist.
"""

from __future__ import annotations

from typing import NamedTuple

from lpt.analysis.causes.tracing import Trace


class Remedy(NamedTuple):
    text: str


QUANTIZED_WEIGHTS = Remedy("quantize the weights to i8")
OUTPUT_AXIS = Remedy("scale the weights along the output axis")
SYMMETRIC_WEIGHTS = Remedy("make the weights symmetric i8")
FOLDED_TRANSPOSE = Remedy("fold the Transpose into the weights")
FOLDED_WEIGHTS = Remedy("fold the operations on the weights into their codes")
NEW_WEIGHTS = (QUANTIZED_WEIGHTS, OUTPUT_AXIS, SYMMETRIC_WEIGHTS, FOLDED_TRANSPOSE, FOLDED_WEIGHTS)
"""These all end in symmetric i8 codes, and differ in what was wrong."""
NO_CLIP = Remedy("remove the Clip, and store the weights' clipped codes")
STORED_CODES = Remedy("store the constant as codes")
FOR_WEIGHTS = (*NEW_WEIGHTS, NO_CLIP, STORED_CODES)

ONE_SCALE = Remedy("use one scale for the whole tensor")
UNSIGNED = Remedy("use u8 in place of i8")
NO_ZERO_POINT = Remedy("quantize without a zero point")
EIGHT_BITS = Remedy("quantize to 8 bits")
POSITIVE_SCALE = Remedy("fold the sign in before the quantizer")
ONE_NODE = Remedy("write the quantizing pair as one FakeQuantize")
NEW_QUANTIZER = Remedy("add a quantizer before the layer")
FOR_ACTIVATIONS = (
    ONE_SCALE,
    UNSIGNED,
    NO_ZERO_POINT,
    EIGHT_BITS,
    POSITIVE_SCALE,
    ONE_NODE,
    NEW_QUANTIZER,
)

ORDINARY = Remedy("write it as an ordinary convolution with i8 weights")
STATIC = Remedy("quantize the float model statically, with QuantizeLinear and DequantizeLinear")


def _suits(codes: str, *remedies: Remedy) -> dict[str, tuple[Remedy, ...]]:
    return dict.fromkeys(codes.split(), remedies)


FOR_CAUSES = {
    **_suits("float-weights no-quantizer", QUANTIZED_WEIGHTS),
    **_suits("clipped-weights", NO_CLIP),
    **_suits("computed-weights", STORED_CODES),
    **_suits("no-rule scale-first transposed-codes weights-reshaped", FOLDED_WEIGHTS),
    **_suits("weights-rescaled", FOLDED_WEIGHTS),
    **_suits("weights-not-per-output weights-scale-varies-in-sum", OUTPUT_AXIS, ONE_SCALE),
    **_suits("weights-type weights-zero-point", SYMMETRIC_WEIGHTS, NO_ZERO_POINT),
    **_suits("weights-not-8-bit", SYMMETRIC_WEIGHTS),
    **_suits(
        """
        broadcasts-scale cannot-align cannot-follow channels-broadcast channels-merge channels-move
        channels-not-summed constant-rank dynamic-axis flattens-spatial-constant not-per-channel
        not-per-tensor not-single reflects-scale scale-varies scale-varies-in-sum
        spans-reduced-axis varies-in-blocks varies-in-norm varies-in-reduction varies-in-resize
        varies-in-window varies-off-axis varies-on-changed-axis
        """,
        ONE_SCALE,
    ),
    **_suits(
        """
        4-bit-zero-point blurred-zero-point converted-zero-point dynamic-count integer-zero-point
        no-code-for-zero padded-zero-point zero-point zero-point-not-a-code zero-point-out-of-range
        """,
        NO_ZERO_POINT,
    ),
    **_suits("zero-point-varies", ONE_SCALE, NO_ZERO_POINT),
    **_suits("activations-zero-point", UNSIGNED, NO_ZERO_POINT),
    **_suits("activations-type mixed-types shared-codes", UNSIGNED),
    **_suits("no-common-type too-wide unsupported-levels", EIGHT_BITS),
    **_suits("negative-scale", POSITIVE_SCALE),
    **_suits("strided-1x1", ONE_NODE),
    **_suits("deconvolution-stride no-int8-kernel", ORDINARY),
    **_suits("integer-operation", STATIC),
    **_suits(
        """
        bare-convert batch-changes channels-change computed-argument computed-bounds
        constant-operand dilated dynamic-rank dynamic-shape dynamic-weights empty-window
        fill-out-of-range float-activations float-input float-output indices-rank indices-used
        lpt-not-started no-axes norm-axes not-nearest not-rewritten overflow pads-several-axes
        quantized-constant rank-below-2 rank-not-2-to-5 resize-options swamped torch-rounding
        variable-weights zero-scale
        """
    ),
}
"""By the code of a cause, the remedies that are particular to it. New weights or a new quantizer
may help with any.
"""


def suggested(trace: Trace) -> list[Remedy]:
    """The remedies for a layer that is not int8, the likeliest first."""
    root = trace.root
    own = FOR_CAUSES.get(root.code, ())
    if root.kind == "unknown":
        return []
    if STATIC in own:
        return [STATIC]
    if trace.port is None:
        return [ORDINARY] if ORDINARY in own and "Backprop" in trace.layer.op else []
    if trace.on_weights:
        remedy = next((each for each in own if each in FOR_WEIGHTS), SYMMETRIC_WEIGHTS)
        return [FOLDED_TRANSPOSE if (remedy, root.op) == (FOLDED_WEIGHTS, "Transpose") else remedy]
    found = [each for each in own if each in FOR_ACTIVATIONS]
    if any(link.demands == ("u8",) for link in root.sources):
        # The runtime has made the codes u8 already, and their zero point would come back.
        found = [each for each in found if each not in (UNSIGNED, NO_ZERO_POINT)]
    return [*found, NEW_QUANTIZER]
