"""LPT itself: splitting the quantizers, and moving each dequantization past an operation."""
