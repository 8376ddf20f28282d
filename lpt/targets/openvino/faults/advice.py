"""For each of OpenVINO's known bugs, by its hazard's code, how a model can avoid it."""

_NO_ZERO_POINT = "quantize its input without a zero point, or leave that input in float"
_AS_PAIRS = "quantize in the QDQ format, not with QOperator nodes"
_PER_TENSOR = "quantize its input with one scale and one zero point for the whole tensor"

ADVICE = {
    "avg-pool-padding": "pad with a Pad before the quantizer, or leave the pool's input in float",
    "bounds-off-channel": "give the quantizer one range for the whole tensor",
    "clamp-truncated": "put the Clamp before the quantizer, or make its bounds whole codes",
    "clipping-lost": "put a Clamp to the quantizer's range before it",
    "compressed-shape": "store the weights as the matrix that the layer reads",
    "epsilon-unscaled": "leave the normalization's input in float",
    "gather-stale-axis": _PER_TENSOR,
    "half-quantized-recurrent": "leave this layer's weights in float",
    "huge-mask": "leave the mask, and the sum that it joins, out of the quantization",
    "infinite-scale": "leave the mask, and the sum that it joins, out of the quantization",
    "input-rank": "give the input a shape; its lengths may stay dynamic",
    "inverted-quantizer": "negate the input, and quantize it with a positive scale",
    "misaligned": "quantize the activations as u8, with positive scales",
    "moved-twice": "keep only one of the two quantizers behind the Concat",
    "narrowed": "quantize to 8 bits yourself, or remove the quantizer",
    "negated-relu": "put the negative factor behind the quantizer, into the next layer's weights",
    "negative-factor": "fold the signs into the weights before or behind the quantizer",
    "packed-zero-point": "quantize this layer's input to 8 bits",
    "pad-fill": "put the Pad before the quantizer",
    "pad-shared-zero-point": "give this dequantization a zero point constant of its own",
    "padded-zero-point": _NO_ZERO_POINT,
    "pointwise-4-bit": "quantize this layer's weights to 8 bits",
    "pointwise-layout": "leave this layer's weights in float",
    "qlinear-scales": _AS_PAIRS,
    "qlinear-wraps": _AS_PAIRS,
    "quantized-gru": "leave the GRU's weights in float",
    "quantized-operand": "store the constant as integer codes, or leave it in float",
    "recurrent-scales": "leave this layer in float, or give W and R one set of scales, and the "
    "data and the state one range that covers [−1, 1]",
    "reduced-in-codes": "quantize before the reduction, and not behind it",
    "repeated-scale": _PER_TENSOR,
    "repeated-zero-point": _PER_TENSOR,
    "resize-skipped": "give the Resize its sizes, or a scale of 1 where the length stays",
    "scale-per-group": "give the weights one scale for each output channel",
    "scales-along-sum": "give the weights one scale for each output channel",
    "space-to-batch-padding": _NO_ZERO_POINT,
    "stride-before-padding": "write it as a 3×3 convolution whose outer weights are 0",
    "stripped-output": "remove the 16-bit quantizer",
    "tied-square-weights": "store a transposed copy of the weights for one of the two layers",
    "uncut-zero-point": "give the quantizer one scale and one zero point for the whole tensor",
    "uneven-bounds": "give the lower and the upper output bounds the same shape",
    "unknown-form": "export this node in another form",
    "unknown-operation": "export it in standard operations: quantize in the QDQ format, and "
    "without ONNX Runtime's optimizations",
    "weights-wrap": "quantize the weights as symmetric i8",
}
