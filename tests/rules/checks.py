"""Whether a step is sound and keeps the numbers, judged without the product's own checks."""

import numpy as np

from lpt.engine.validation import find_error
from lpt.ops import bind_inputs, evaluate_nodes

QUANTIZERS = {"FakeQuantize", "QuantizeLinear"}
HALF_FLOATS = {"f16", "bf16"}


def check_step(step, inputs):
    """The values on the patch's boundary stay as they were, up to the rounding that it admits."""
    before, after, patch = step.before, step.after, step.patch
    flaw = find_error(before, patch)
    assert flaw is None, f"{step.rule} at {step.node}: {flaw}"
    assert _ends(after) == _ends(before)
    results = [node.attrs["name"] for node in patch.added if node.op == "Result"]
    old, new = (
        evaluate_nodes(
            graph,
            bind_inputs(graph, inputs),
            [*patch.boundary, *(graph.outputs[name] for name in results)],
        )
        for graph in (before, after)
    )
    touched = (*patch.removed, *patch.added)
    types = {each.type for node in touched for each in (*node.inputs, *node.outputs)}
    precision = 4e-3 if types & HALF_FLOATS else 3e-5
    admitted = sum(each.steps * each.unit() for each in patch.rounding)
    # A value on a tie may fall to either side once a quantizer's bounds are restated.
    may_tie = any(node.op in QUANTIZERS for node in touched)
    # A quantizer rounds in f32 in proportion to its range, however small the value.
    ends = [
        t.constant for n in touched if n.op == "FakeQuantize" for t in n.inputs[3:] if t.constant
    ]
    admitted += 1e-6 * max((np.abs(end.array).max() for end in ends), default=0)
    for expected, found in zip(old, new, strict=True):
        misses = count_misses(expected, found, precision, admitted)
        allowed = 1 + expected.size // 100 if may_tie and expected.size > 8 else 0
        assert misses <= allowed, f"{step.rule} at {step.node}: {expected} became {found}"


def count_misses(expected, found, precision=3e-5, admitted=0):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    expected, found = expected.astype(float), found.astype(float)
    size = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    close = np.isclose(found, expected, 0, precision * size + admitted * 1.001, equal_nan=True)
    return int((~close).sum())


def _ends(graph):
    return {name: (tensor.type, tensor.shape) for name, tensor in graph.outputs.items()}
