"""Folding arithmetic into the bounds of a FakeQuantize, and other clean-up."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lpt.graph import Array, Constant, Patch, Tensor
from lpt.graph.types import FLOATS, INTEGERS, limits
from lpt.rules.algebra.constants import combined, spanned_axes
from lpt.rules.algebra.dequantization import data_and_constant, is_widening
from lpt.rules.algebra.quantizer import Quantizer, integer_convert_after
from lpt.rules.draft import Draft
from lpt.rules.main.arithmetic import is_bias
from lpt.rules.main.decomposition import joined, on_activations, quantizer_at
from lpt.rules.main.recurrent import is_left_to_a_kernel
from lpt.rules.rule import Match, condition, pattern, rule

_INVERSES: dict[str, Callable[[Array, Array], Array]] = {
    "Multiply": np.divide,
    "Subtract": np.add,
    "Add": np.subtract,
}
_LARGEST_FACTOR = 1e20
"""Past it, or below its inverse, a bound divided by the factor may leave the range of f32."""


class Arithmetic(NamedTuple):
    op: str
    data: Tensor
    constant: Constant | None


def absorbable(match: Match, tensor: Tensor) -> Arithmetic | None:
    """The operation that computes `tensor`, if a quantizer's bounds can undo it."""
    graph = match.graph
    node = graph.producer(tensor)
    if node is None or tensor.type not in FLOATS:
        return None
    if is_widening(node):
        source = graph.producer(node.inputs[0])
        is_kept = node.inputs[0].type == "i32" or (source and source.op == "FakeQuantize")
        return None if is_kept else Arithmetic(node.op, node.inputs[0], None)
    if node.op not in _INVERSES:
        return None
    data, constant = data_and_constant(graph, node)
    if constant is None or not set(spanned_axes(constant.shape, len(data.shape or ()))) <= {1}:
        return None
    if node.op == "Multiply":
        factor = constant.array.astype(np.float32, copy=False)
        if not 1 / _LARGEST_FACTOR < factor.min() <= factor.max() < _LARGEST_FACTOR:
            return None
    return None if is_bias(graph, node) else Arithmetic(node.op, data, constant)


def absorb(match: Match, chain: list[Arithmetic], requeue: bool = False) -> Patch:
    """Take operations into the bounds: lazily, as a zero point may be a sum over weights."""
    bounds = {port: bound for port in (1, 2) if (bound := match.constant(port))}
    for op, _, constant in chain:
        if constant:
            bounds = {port: combined(_INVERSES[op], old, constant) for port, old in bounds.items()}
    draft = Draft(match)
    draft.change(match.node, {0: chain[-1].data, **bounds}, requeue=requeue)
    return draft.patch()


@pattern("nothing-to-fuse", "follows an Add, Subtract or positive Multiply by a constant")
def _arithmetic_before(match: Match) -> list[Arithmetic] | None:
    chain, data = [], match.node.inputs[0]
    while match.constant(1) and match.constant(2) and (found := absorbable(match, data)):
        chain.append(found)
        data = found.data
    return chain or None


@_arithmetic_before.rule("fuse-input", at="FakeQuantize", first=[on_activations])
def fuse_input(match: Match, chain: list[Arithmetic]) -> Patch:
    """FakeQuantize((x − z)·s, low, high) = FakeQuantize(x, low/s + z, high/s + z)

    This is where a dequantization ends its journey: the next quantizer takes it into its bounds.
    """
    return absorb(match, chain)


@condition(
    "changes-codes", "no-rule", "maps each code to itself", "it does not map each code to itself"
)
def maps_codes_to_themselves(match: Match) -> bool:
    node = match.node
    element_type = node.output.type
    if element_type not in INTEGERS or node.inputs[0].type != element_type:
        return False
    least, most = limits(element_type)
    if node.attrs["levels"] != most - least + 1 or node.inputs[0].shape != node.output.shape:
        return False
    # A linear map that moves neither end by half a step moves no code at all.
    slack = zip(node.inputs[1:], (least, most, least, most), (0.4, 0.4, 0, 0), strict=True)
    return all(
        bound.constant and np.abs(bound.constant.array - end).max() <= allowed
        for bound, end, allowed in slack
    )


@rule("drop-quantizer", at="FakeQuantize", pattern=[maps_codes_to_themselves])
def drop_quantizer(match: Match) -> Patch:
    """FakeQuantize(q) = q, when its bounds are those of the type of q

    It is what remains of a dequantization and a quantizer with the same scale and zero point.
    """
    draft = Draft(match)
    draft.bypass(maps_codes_to_themselves, lambda each: each.node.inputs[0])
    return draft.patch()


@condition(
    "codes-are-used",
    "no-rule",
    "only its dequantization reads it",
    "something other than one dequantization reads its codes",
)
def read_only_by_dequantization(match: Match) -> bool:
    if match.node.output.type not in INTEGERS:
        return False
    consumer = match.graph.sole_consumer(match.node.output)
    if consumer is None or consumer.op != "Convert" or not (quantizer := Quantizer.of(match.node)):
        return False
    after = quantizer.dequantized(match.graph)[1]
    return bool(after) and not is_left_to_a_kernel(match.graph, after.output)


@rule("recompose", at="FakeQuantize", pattern=[on_activations, read_only_by_dequantization])
def recompose(match: Match) -> Patch:
    """(FakeQuantize(x, first, last) − z)·s = FakeQuantize(x, (first − z)·s, (last − z)·s)

    A dequantization that never moved goes back into its quantizer, which is float again.
    """
    stated, draft = quantizer_at(match), Draft(match)
    if ((stated.high - stated.low) % (stated.levels - 1)).any():
        scale = stated.dequantized(match.graph)[1].scale
        draft.rounds("codes between the integers are no longer rounded", 0.5, scale)
    return joined(draft)


@pattern("not-constant", "gives a constant, and begins no pair")
def _real_constant(match: Match) -> Constant | None:
    output = match.node.output
    is_real = output.type in FLOATS and not integer_convert_after(match.graph, match.node)
    is_wanted = next(match.graph.consumers(output), None)
    is_folded = is_real and is_wanted and not is_left_to_a_kernel(match.graph, output)
    return output.constant if is_folded else None


@_real_constant.rule("fold-quantizer", at="FakeQuantize")
def fold_quantizer(match: Match, folded: Constant) -> Patch:
    """FakeQuantize(a constant) = a constant

    Weights that no layer has split into codes are rounded once, and stored as floats.
    """
    draft = Draft(match)
    draft.redirect(match.node.output, folded)
    return draft.patch()


@pattern("no-convert", "reads converted integers and a constant")
def _codes_and_constant(match: Match) -> tuple[Tensor, Constant] | None:
    data, other = match.node.inputs
    convert = None if data.constant else match.graph.producer(data)
    if other.constant and convert and is_widening(convert) and convert.inputs[0].type in INTEGERS:
        return convert.inputs[0], other.constant
    return None


@_codes_and_constant.rule("fuse-convert", at=("Subtract", "Multiply", "Add"))
def fuse_convert(match: Match, found: tuple[Tensor, Constant]) -> Patch:
    """Convert(q)·s = q·s

    Arithmetic can read the integers itself, so the Convert before it goes.
    """
    draft, (codes, constant) = Draft(match), found
    if constant.type in INTEGERS:
        constant = Constant.of(constant.array, "f32")
    draft.change(match.node, {0: codes, 1: constant})
    return draft.patch()
