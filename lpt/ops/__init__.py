"""One definition for each operation: attributes, type and shape inference, and evaluation."""

# Importing a family enters its operations in `OPS`.
from lpt.ops import (  # noqa: F401
    activations,
    arithmetic,
    blocks,
    boundary,
    convolution,
    detection,
    gathering,
    generation,
    interpolation,
    pooling,
    recurrent,
    reduction,
    reshaping,
    sampling,
)
from lpt.ops.definition import ATTR_ALIASES, OPS, Attr, having, opset, role, roles
from lpt.ops.evaluation import Case, bind_inputs, evaluate, evaluate_cases, evaluate_nodes
from lpt.ops.inference import check_size, integers
from lpt.ops.nodes import cause_of, expansion, fold, make_composite, make_node, primary, remade, run
from lpt.ops.quantization import fake_quantize, spread

__all__ = [
    "ATTR_ALIASES",
    "OPS",
    "Attr",
    "Case",
    "bind_inputs",
    "cause_of",
    "check_size",
    "evaluate",
    "evaluate_cases",
    "evaluate_nodes",
    "expansion",
    "fake_quantize",
    "fold",
    "having",
    "integers",
    "make_composite",
    "make_node",
    "opset",
    "primary",
    "remade",
    "role",
    "roles",
    "run",
    "spread",
]
