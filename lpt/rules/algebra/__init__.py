"""What rules reason with: dequantizations, quantizers, and their scales and zero points."""
