"""Add and Multiply between two branches."""

from __future__ import annotations

import numpy as np

from lpt.graph import Array, Graph, Patch, Tensor
from lpt.graph.types import FLOATS, is_code
from lpt.rules.algebra.constants import enlarges, scalar_if_uniform
from lpt.rules.algebra.dequantization import Dequantization
from lpt.rules.conditions import first_offender
from lpt.rules.draft import Draft
from lpt.rules.main.arithmetic import is_bias, scales_can_divide, stays_finite
from lpt.rules.rule import Finding, Match, condition, rule

HEAVY = ("Convolution", "GroupConvolution", "MatMul")
_WHOLE_F32 = 2.0**24
"""Above it, an f32 no longer tells one step from the next."""


@condition(
    "not-dequantized",
    "not-quantized",
    "a branch holds dequantized codes",
    "it does not join two branches of which one holds codes",
)
def a_branch_has_codes(match: Match) -> bool:
    if any(tensor.constant for tensor in match.node.inputs) or match.node.output.type not in FLOATS:
        return False
    return _has_codes(match.input(0)) or _has_codes(match.input(1))


@condition("already-rewritten", "no-rule", "reads no bare codes", "it reads codes already")
def reads_no_bare_codes(match: Match) -> bool:
    return not any(is_code(tensor.type) for tensor in match.node.inputs)


def _has_codes(branch: Dequantization) -> bool:
    """Wider integers are no codes, but masks, counts or sums."""
    return bool(branch) and is_code(branch.data.type)


@condition(
    "broadcasts-scale",
    "no-rule",
    "each branch's constants fit the other",
    "a scale of one branch would enlarge the other",
)
def constants_fit_both_branches(match: Match) -> Finding:
    port = integer_port(match)
    shape = match.node.inputs[1 - port].shape
    constants = match.input(port).constants
    return Finding(not any(enlarges(c.shape, shape) for c in constants.values()), constants, port)


def integer_port(match: Match) -> int:
    """The branch that stays integer. The other is rescaled in float, and is best the one that
    comes straight from a layer, into whose kernel a runtime can fuse the arithmetic.
    """
    return match.remember("integer port", lambda: _choose_integer_port(match))


def _choose_integer_port(match: Match) -> int:
    graph = match.graph
    branches = match.input(0), match.input(1)
    if _has_codes(branches[0]) != _has_codes(branches[1]):
        return int(_has_codes(branches[1]))
    sources = [graph.producer(branch.data) for branch in branches]
    quantized = [bool(source and source.op == "FakeQuantize") for source in sources]
    alone = [graph.sole_consumer(branch.data) is not None for branch in branches]
    heavy, fans_out = zip(*(origin_of(graph, branch.output) for branch in branches), strict=True)
    flat = [is_flat(branch.output) for branch in branches]
    stays_float_if = (
        quantized,
        alone if all(quantized) else (False, False),
        (flat[0], flat[1] and not flat[0]) if heavy[0] == heavy[1] else (False, False),
        fans_out[::-1],
        heavy,
    )
    return next((int(first) for first, second in stays_float_if if first != second), 1)


def origin_of(graph: Graph, tensor: Tensor) -> tuple[bool, bool]:
    """Whether a branch comes from a layer, and whether it has other consumers on the way."""
    fans_out = False
    for _ in range(8):  # A quantizer and a bias, each with a dequantization.
        tensor = Dequantization.ending_in(graph, tensor).data
        fans_out = fans_out or graph.sole_consumer(tensor) is None
        node = graph.producer(tensor)
        if node is None or not (node.op == "FakeQuantize" or is_bias(graph, node)):
            break
        tensor = node.inputs[0]
    return node is not None and node.op in HEAVY, fans_out


def is_flat(tensor: Tensor) -> bool:
    """Whether it holds one number for each channel."""
    shape = tensor.shape or ()
    return all(length == 1 for length in (shape[2:] or shape[-1:]))


def _restated(match: Match) -> tuple[Array, Array]:
    """The float branch's zero point and scale, in the steps of the integer branch."""

    def work_out() -> tuple[Array, Array]:
        port = integer_port(match)
        codes, other = match.input(port), match.input(1 - port)
        ratio = other.scale.astype(np.float64) / codes.scale
        return np.asarray(other.zero_point + codes.zero_point / ratio), np.asarray(ratio)

    return match.remember("restated", work_out)


@condition(
    "swamped",
    "math",
    "the branches are of like size",
    "the other branch would be lost in the rounding of so large a one, as beside a mask",
)
def branches_are_commensurate(match: Match) -> Finding:
    zero_point, ratio = (np.abs(each) for each in _restated(match))
    holds = zero_point.max() < _WHOLE_F32 and ratio.min() > _WHOLE_F32**-2
    return Finding(bool(holds), {"ratio of the scales": ratio}, integer_port(match))


@rule(
    "add",
    at="Add",
    pattern=[a_branch_has_codes, reads_no_bare_codes],
    requires=[
        scales_can_divide,
        constants_fit_both_branches,
        stays_finite(_restated),
        branches_are_commensurate,
    ],
)
def add(match: Match) -> Patch:
    """(q₁ − z₁)·s₁ + (q₂ − z₂)·s₂ = ((q₁ − z₁ − z₂·s₂/s₁)·s₁/s₂ + q₂)·s₂

    One branch is added as plain codes. The other is restated in that branch's steps, and their
    common scale follows the sum.
    """
    port = integer_port(match)
    codes, other = match.input(port), match.input(1 - port)
    draft = Draft(match)
    zero_point, scale = _restated(match)
    restated = draft.dequantize(
        other.data,
        scalar_if_uniform(zero_point) if zero_point.any() else None,
        scalar_if_uniform(scale),
        like=other,
        base=f"{match.node.name}/rescale",
    )
    total = draft.change(match.node, {port: codes.data, 1 - port: restated}, type="f32")
    draft.dequantize(total.output, None, codes.scale, match.node.output, like=codes)
    return draft.patch()


@condition("zero-point", "math", "the integer branch has no zero point", "code 0 is not the real 0")
def integer_branch_has_no_zero_point(match: Match) -> Finding:
    port = integer_port(match)
    zero_point = match.input(port).zero_point
    return first_offender("zero point", zero_point, zero_point != 0)._replace(port=port)


def _both_scales(match: Match) -> tuple[Array]:
    return (np.asarray(match.input(0).scale.astype(np.float64) * match.input(1).scale),)


@condition("float-input", "not-quantized", "both branches hold codes", "one branch is float")
def both_branches_have_codes(match: Match) -> bool:
    return a_branch_has_codes.check(match).ok and all(_has_codes(match.input(p)) for p in (0, 1))


@rule(
    "multiply-codes",
    at="Multiply",
    pattern=[both_branches_have_codes],
    requires=[stays_finite(_both_scales)],
)
def multiply_codes(match: Match) -> Patch:
    """(q₁ − z₁)·s₁ · (q₂ − z₂)·s₂ = (q₁ − z₁)·(q₂ − z₂)·(s₁·s₂)

    Both scales follow the product.
    """
    draft, centred = Draft(match), {}
    for port, old in enumerate((match.input(0), match.input(1))):
        centred[port] = old.subtract.output if old.subtract else old.data
    product = draft.change(match.node, centred, type="f32").output
    draft.dequantize(product, None, *_both_scales(match), match.node.output)
    return draft.patch()


@rule(
    "multiply",
    at="Multiply",
    pattern=[a_branch_has_codes, reads_no_bare_codes],
    requires=[
        integer_branch_has_no_zero_point,
        constants_fit_both_branches,
        stays_finite(_both_scales),
    ],
)
def multiply(match: Match) -> Patch:
    """(q₁ − z₁)·s₁ · q₂·s₂ = ((q₁ − z₁)·s₁·s₂) · q₂

    One branch takes both scales, so that the other is multiplied as plain codes.
    """
    port = integer_port(match)
    codes, other = match.input(port), match.input(1 - port)
    draft = Draft(match)
    scaled = draft.dequantize(
        other.data,
        other.zero_point if other.subtract else None,
        *_both_scales(match),
        like=other,
        base=f"{match.node.name}/rescale",
    )
    draft.change(match.node, {port: codes.data, 1 - port: scaled})
    return draft.patch()
