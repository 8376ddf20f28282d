"""One definition for each operation: attributes, type and shape inference, and evaluation."""

from lpt.ops.definition import OPS, Op, fold, make_node, run

__all__ = ["OPS", "Op", "fold", "make_node", "run"]
