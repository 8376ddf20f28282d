"""What the targets share that move dequantizations down past the layers, as LPT does."""
