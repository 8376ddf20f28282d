"""Add and Multiply, with a constant or between two branches."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lpt.graph import Array, Constant, Graph, Node, Patch, Tensor
from lpt.graph.types import FLOATS, TYPES
from lpt.rules.algebra.constants import enlarges, scalar_if_uniform, spanned_axes
from lpt.rules.algebra.dequantization import Dequantization, data_and_constant
from lpt.rules.conditions import F32_MAX, first_offender
from lpt.rules.draft import Draft
from lpt.rules.rule import Condition, Finding, Match, condition, rule

_HEAVY = ("Convolution", "GroupConvolution", "MatMul")
_LAYERS = (*_HEAVY, "ConvolutionBackpropData", "GroupConvolutionBackpropData")
_SMALLEST_SCALE = 1e-32
_WHOLE_F32 = 2.0**24
"""Above it, an f32 no longer tells one step from the next."""


def is_bias(graph: Graph, node: Node) -> bool:
    """Whether `node` adds a number for each channel to a layer's output, dequantized or not."""
    if node.op != "Add":
        return False
    data, constant = data_and_constant(graph, node)
    if constant is None or len(spanned_axes(constant.shape, 0)) > 1:
        return False
    layer = graph.producer(data)
    while layer and layer.op in ("Multiply", "Subtract") and graph.made_at(layer):
        layer = graph.producer(layer.inputs[0])
    return layer is not None and layer.op in _LAYERS


def _variable_port(match: Match) -> int:
    return int(match.node.inputs[0].constant is not None)


def scaled_input(match: Match) -> Dequantization:
    """Of a node that has a constant, the other input."""
    return match.input(_variable_port(match))


def _scaled_input_and_constant(match: Match) -> tuple[Dequantization, Array]:
    port = _variable_port(match)
    constant = match.constant(1 - port)
    assert constant
    return match.input(port), constant.array.astype(np.float64)


@condition(
    "not-dequantized",
    "not-quantized",
    "one input is scaled, the other constant",
    "it does not join a scaled input and a constant",
)
def scaled_and_constant(match: Match) -> bool:
    node = match.node
    if node.output.constant or node.output.type not in FLOATS:
        return False
    if data_and_constant(match.graph, node)[1] is None:
        return False
    return scaled_input(match).multiply is not None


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


def _has_codes(branch: Dequantization) -> bool:
    """Wider integers are no codes, but masks, counts or sums."""
    return branch.is_low_precision and TYPES[branch.data.type].bits <= 16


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


@condition("zero-scale", "math", "no scale is zero", "a zero scale cannot be divided by")
def scales_can_divide(match: Match) -> Finding:
    scales = [(port, match.input(port).scale) for port in (0, 1) if not match.constant(port)]
    for port, scale in scales:
        found = first_offender("scale", scale, np.abs(scale) < _SMALLEST_SCALE)
        if not found.ok:
            return found._replace(port=port)
    return Finding(True, {f"scale {port}": scale for port, scale in scales})


def _stays_finite(new_constants: Callable[[Match], tuple[Array, ...]]) -> Condition:
    @condition("overflow", "math", "the new constants are finite", "a new constant would overflow")
    def is_finite(match: Match) -> Finding:
        with np.errstate(all="ignore"):  # The checklist asks even past a zero scale.
            largest = max(float(np.abs(each).max()) for each in new_constants(match))
        return Finding(largest <= F32_MAX, {"largest": largest}, None)

    return is_finite


def _shifted_zero_point(match: Match) -> tuple[Array]:
    old, constant = _scaled_input_and_constant(match)
    shift = constant / old.scale
    return (np.asarray(old.zero_point + (shift if match.node.op == "Subtract" else -shift)),)


def _shift(match: Match) -> Patch:
    old, draft = scaled_input(match), Draft(match)
    zero_point = scalar_if_uniform(*_shifted_zero_point(match))
    draft.dequantize(old.data, zero_point, old.scale, match.node.output, like=old)
    return draft.patch()


_CAN_SHIFT = (scales_can_divide, _stays_finite(_shifted_zero_point))


@rule("add-constant", at="Add", pattern=[scaled_and_constant], requires=_CAN_SHIFT)
def add_constant(match: Match) -> Patch:
    """(q − z)·s + b = (q − (z − b/s))·s

    The constant joins the zero point, so that the result is a dequantization again.
    """
    return _shift(match)


@rule("subtract-constant", at="Subtract", pattern=[scaled_and_constant], requires=_CAN_SHIFT)
def subtract_constant(match: Match) -> Patch:
    """(q − z)·s − c = (q − (z + c/s))·s"""
    return _shift(match)


def _joined_scale(match: Match) -> tuple[Array]:
    old, constant = _scaled_input_and_constant(match)
    return (np.asarray(old.scale * constant),)


@rule(
    "multiply-constant",
    at="Multiply",
    pattern=[scaled_and_constant],
    requires=[_stays_finite(_joined_scale)],
)
def multiply_constant(match: Match) -> Patch:
    """(q − z)·s·c = (q − z)·(s·c)

    The constant joins the scale.
    """
    old = scaled_input(match)
    assert old.multiply
    draft = Draft(match)
    unscaled = data_and_constant(match.graph, old.multiply)[0]
    scale = Constant.of(*_joined_scale(match))
    draft.change(match.node, {0: unscaled, 1: scale})
    return draft.patch()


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
    alone = [graph.sole_reader(branch.data) is not None for branch in branches]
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
    """Whether a branch comes from a layer, and whether it has other readers on the way."""
    fans_out = False
    for _ in range(8):  # A quantizer and a bias, each with a dequantization.
        tensor = Dequantization.ending_in(graph, tensor).data
        fans_out = fans_out or graph.sole_reader(tensor) is None
        node = graph.producer(tensor)
        if node is None or not (node.op == "FakeQuantize" or is_bias(graph, node)):
            break
        tensor = node.inputs[0]
    return node is not None and node.op in _HEAVY, fans_out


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
    pattern=[a_branch_has_codes],
    requires=[
        scales_can_divide,
        constants_fit_both_branches,
        _stays_finite(_restated),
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
    requires=[_stays_finite(_both_scales)],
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
    pattern=[a_branch_has_codes],
    requires=[
        integer_branch_has_no_zero_point,
        constants_fit_both_branches,
        _stays_finite(_both_scales),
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
