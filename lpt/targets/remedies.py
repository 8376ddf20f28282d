"""The kinds of fix, and those that suit the causes which all targets share.

A target's table goes by the exact code of a cause or a hazard, and a test holds it to the codes
that exist. `lpt.analysis.fixes.planning` turns each remedy into edits.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias


class Remedy(NamedTuple):
    text: str
    changes: Literal["weights", "activations", "layer", "nothing"]
    """With `nothing` it is only advice: no edit of the file can follow it."""


Remedies: TypeAlias = Mapping[str, tuple[Remedy, ...]]
"""By code, the remedies that are particular to it, the likeliest first."""

QUANTIZED_WEIGHTS = Remedy("quantize the weights to i8", "weights")
OUTPUT_AXIS = Remedy("scale the weights along the output axis", "weights")
SYMMETRIC_WEIGHTS = Remedy("make the weights symmetric i8", "weights")
FOLDED_TRANSPOSE = Remedy("fold the Transpose into the weights", "weights")
FOLDED_WEIGHTS = Remedy("fold the operations on the weights into their codes", "weights")
NO_CLIP = Remedy("remove the Clip, and store the weights' clipped codes", "weights")
STORED_CODES = Remedy("store the constant as codes", "weights")
SMALLER_PAIRS = Remedy("shrink the pairs of weights that saturate", "weights")
SEVEN_BITS = Remedy("use 7 bits, so that no CPU saturates", "weights")
UNSIGNED_WEIGHTS = Remedy("make the second input u8, which no CPU saturates on", "weights")

ONE_SCALE = Remedy("use one scale for the whole tensor", "activations")
UNSIGNED = Remedy("use u8 in place of i8", "activations")
NO_ZERO_POINT = Remedy("quantize without a zero point", "activations")
EIGHT_BITS = Remedy("quantize to 8 bits", "activations")
POSITIVE_SCALE = Remedy("fold the sign in before the quantizer", "activations")
ONE_NODE = Remedy("write the quantizing pair as one FakeQuantize", "activations")
FULL_BOUNDS = Remedy("give the quantizer all its bounds in one shape", "activations")
NEW_QUANTIZER = Remedy("add a quantizer before the layer", "activations")
UNSIGNED_QUANTIZER = Remedy("add a u8 quantizer before the layer", "activations")
NO_QUANTIZER = Remedy("remove the quantizer, and keep its clipping", "activations")

ORDINARY = Remedy("write it as an ordinary convolution with i8 weights", "layer")
STRIDE_AS_POOL = Remedy("take the stride out of the convolution, as a MaxPool", "layer")
UNSIGNED_ACTIVATIONS = Remedy("make all i8 activations u8, with the zero point + 128", "layer")
RESULT_QUANTIZER = Remedy("add a quantizer straight behind the layer", "layer")
ZERO_POINTS = Remedy("write the zero points out", "layer")
BIAS_IN_STEPS = Remedy("store the bias as i32 at the scale s_a·s_w", "layer")
FOLDED_FACTORS = Remedy("fold the factors into the weights' scale and the bias", "layer")
IN_F32 = Remedy("quantize the f32 model, not the f16 one", "nothing")
PLAIN_STATE = Remedy("leave the first hidden state out of the quantization", "nothing")
INTEGER_CODES = Remedy("quantize the float model to int8 instead", "nothing")
STATIC = Remedy(
    "quantize the float model statically, with QuantizeLinear and DequantizeLinear", "nothing"
)


def suit(codes: str, *remedies: Remedy) -> dict[str, tuple[Remedy, ...]]:
    """The rows of a table for some codes, which white space parts."""
    return dict.fromkeys(codes.split(), remedies)


SHARED = {
    **suit("float-weights no-quantizer", QUANTIZED_WEIGHTS),
    **suit("no-rule transposed-codes", FOLDED_WEIGHTS),
    **suit("weights-scale-varies-in-sum", OUTPUT_AXIS, ONE_SCALE),
    **suit(
        """
        broadcasts-scale cannot-follow dynamic-axis scale-varies scale-varies-in-sum
        varies-in-blocks varies-in-norm varies-in-reduction varies-in-resize varies-in-window
        """,
        ONE_SCALE,
    ),
    **suit(
        """
        blurred-zero-point dynamic-count no-code-for-zero padded-zero-point zero-point
        """,
        NO_ZERO_POINT,
    ),
    **suit("zero-point-varies", ONE_SCALE, NO_ZERO_POINT),
    **suit("mixed-types shared-codes", UNSIGNED),
    **suit("no-common-type too-wide", EIGHT_BITS),
    **suit("negative-scale", POSITIVE_SCALE),
    **suit("saturation", SMALLER_PAIRS, SEVEN_BITS),
    **suit("small-floats", INTEGER_CODES),
    **suit("no-int8-kernel", ORDINARY),
    **suit(
        """
        bare-convert computed-argument computed-bounds constant-operand dynamic-weights empty-window
        float-activations float-input float-output no-axes not-nearest not-rewritten overflow
        swamped zero-scale attention-softmax float-state fused-attention
        """
    ),
}
