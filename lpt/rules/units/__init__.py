"""Rules on ONNX's own operations. They make, break and fuse units: DQ → operation → Q."""
