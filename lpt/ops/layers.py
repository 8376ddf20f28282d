"""The operations that sum products, and so get a verdict."""

OUTPUT_AXES = {
    "Convolution": (0,),
    "GroupConvolution": (0, 1),
    "ConvolutionBackpropData": (1,),
    "GroupConvolutionBackpropData": (0, 2),
}
"""The axes of the weights that count output channels. All others are summed over."""

LAYERS = (*OUTPUT_AXES, "MatMul")

FUSED_ATTENTION = "ScaledDotProductAttention"
"""It counts as one layer, whose types the file does not tell."""
