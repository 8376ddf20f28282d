"""Arithmetic with constants, folded into the ScaleShift and Power operations of 2020."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lpt.graph import DYNAMIC, Array, Constant, Node, Patch, Tensor
from lpt.graph.types import F32_MAX, FLOATS, TYPES, limits, static
from lpt.ops import make_node
from lpt.ops.inference import promote
from lpt.rules.algebra.constants import enlarges, spanned_axes, with_rank
from lpt.rules.algebra.dequantization import Dequantization
from lpt.rules.draft import MARK, Draft
from lpt.rules.rule import Finding, Match, condition, pattern, rule

_TINY_SHIFT = 1e-5


def is_marked(node: Node | None) -> bool:
    return bool(node and node.meta and node.meta.get(MARK))


class Term(NamedTuple):
    """A Multiply, Add or Subtract of a variable and a constant."""

    node: Node
    data: Tensor
    constant: Constant

    @classmethod
    def of(cls, node: Node | None) -> Term | None:
        if node is None or node.output.constant:
            return None
        data, other = node.inputs
        if data.constant and node.op != "Subtract":
            data, other = other, data
        return cls(node, data, other.constant) if other.constant and other.constant.size else None


class Affine(NamedTuple):
    """x·w + b, as one or two terms."""

    terms: tuple[Term, ...]
    is_marked: bool

    @property
    def data(self) -> Tensor:
        return self.terms[0].data

    @property
    def enlarges(self) -> bool:
        return any(enlarges(term.constant.shape, term.data.shape) for term in self.terms)

    @property
    def weights(self) -> Array:
        first = self.terms[0]
        return first.constant.array if first.node.op == "Multiply" else np.ones((), np.float32)

    @property
    def biases(self) -> Array:
        last = self.terms[-1]
        if last.node.op == "Multiply":
            return np.zeros((), np.float32)
        array = last.constant.array
        return np.asarray(-array.astype(float)) if last.node.op == "Subtract" else array


def changes_nothing(match: Match, affine: Affine) -> bool:
    """Whether it is x·1 + 0, and can go without x becoming two things at once."""
    graph, data, output = match.graph, affine.data, match.node.output
    if affine.enlarges or (data.type, data.shape) != (output.type, output.shape):
        return False
    is_output = any(consumer.op == "Result" for consumer in graph.consumers(output))
    if is_output and graph.sole_consumer(data) is None:
        return False
    # 2020 dropped a factor near 1 too, but nothing bounds the error of that.
    return bool((affine.weights == 1).all() and (np.abs(affine.biases) < _TINY_SHIFT).all())


def _for_each_channel(affine: Affine, shape: tuple[int, ...]) -> list[Array]:
    """The constants of a ScaleShift. A marked one has them for each channel, even if equal."""
    constants = [with_rank(each, len(shape)) for each in (affine.weights, affine.biases)]
    if any(set(spanned_axes(each.shape, len(shape))) - {1} for each in constants):
        return constants
    if affine.is_marked and len(shape) > 1 and shape[1] != DYNAMIC:
        return [np.broadcast_to(each, (1, shape[1], *each.shape[2:])) for each in constants]
    return list(np.broadcast_arrays(*constants))


def _fold(match: Match, affine: Affine) -> Patch:
    node, draft = match.node, Draft(match)
    if changes_nothing(match, affine):
        if affine.biases.any():
            draft.rounds("a tiny shift is dropped", 1, affine.biases)
        draft.redirect(node.output, affine.data)
        return draft.patch()
    meta = {key: value for term in affine.terms for key, value in (term.node.meta or {}).items()}
    if affine.is_marked:
        meta[MARK] = True
    if affine.is_marked or affine.enlarges or max(affine.weights.size, affine.biases.size) > 1:
        real = promote(term.constant for term in affine.terms)
        real = real if real in FLOATS else "f32"
        constants = [
            Constant.of(c, real) for c in _for_each_channel(affine, node.output.shape or ())
        ]
        folded = make_node(node.name, "ScaleShiftIE", [affine.data, *constants])
    else:
        attrs = {"scale": float(affine.weights.item()), "shift": float(affine.biases.item())}
        folded = make_node(node.name, "PowerIE", [affine.data], attrs)
    origin = tuple(dict.fromkeys(name for term in affine.terms[::-1] for name in term.node.origin))
    draft.put(folded.replace(outputs=node.outputs, meta=meta or None, origin=origin))
    return draft.patch()


@condition(
    "not-marked",
    "no-rule",
    "ends a marked (q − z)·s",
    "it does not end a marked dequantization with a zero point",
)
def ends_marked_dequantization(match: Match) -> bool:
    found = Dequantization.ending_in(match.graph, match.node.output)
    if match.node.output.constant or not (found.subtract and found.multiply):
        return False
    return is_marked(found.subtract) or is_marked(found.multiply)


@condition("is-paired", "no-rule", "no constant is added next", "it is a pair for mul-add already")
def has_no_partner(match: Match) -> bool:
    consumer = match.graph.sole_consumer(match.node.output)
    return not (consumer and consumer.op == "Add" and Term.of(consumer))


@condition("overflow", "math", "q·s and z·s are finite", "q·s or z·s alone would overflow")
def products_are_finite(match: Match) -> Finding:
    found = Dequantization.ending_in(match.graph, match.node.output)
    codes = limits(found.data.type) if found.is_low_precision else ()
    zero_point = float(np.abs(found.zero_point).max())
    factor = max([zero_point, *map(abs, codes)])
    return Finding(factor * float(np.abs(found.scale).max()) <= F32_MAX, found.constants, None)


@rule(
    "distribute",
    at="Multiply",
    pattern=[ends_marked_dequantization, has_no_partner],
    requires=[products_are_finite],
)
def distribute(match: Match) -> Patch:
    """(q − z)·s = q·s + (−z·s)

    A dequantization that has come to rest takes the form that a ScaleShift computes.
    """
    node, draft = match.node, Draft(match)
    old = Dequantization.ending_in(match.graph, node.output)
    assert old.subtract
    marked = {**(node.meta or {}), MARK: True}
    product = node.replace(inputs=(old.subtract.inputs[0], Constant.of(old.scale)), meta=marked)
    scaled = draft.change(product, {}, type="f32").output
    shift = Constant.of(-old.zero_point * old.scale, "f32")
    like = old.subtract.replace(meta={**(old.subtract.meta or {}), MARK: True})
    draft.add("Add", [scaled, shift], output=node.output, like=like)
    return draft.patch()


@pattern("no-pair", "adds a constant to a product with a constant")
def pair_at(match: Match) -> Affine | None:
    """A mark on either operation counts for both."""
    last = Term.of(match.node)
    source = last and match.graph.producer(last.data)
    first = Term.of(source) if source and source.op == "Multiply" else None
    if not (first and last):
        return None
    return Affine((first, last), is_marked(first.node) or is_marked(last.node))


@condition(
    "rounded-product",
    "math",
    "the product is not rounded",
    "the product is rounded or saturated before the constant is added",
)
def product_is_exact(match: Match) -> Finding:
    product = pair_at.capture(match).terms[0].node
    types = {tensor.type for tensor in (*product.inputs, product.output)}
    is_wide_integer = len(types) == 1 and TYPES[product.output.type].bits >= 32
    return Finding(product.output.type in FLOATS or is_wide_integer, {"type": product.output.type})


@pair_at.rule("mul-add", at="Add", requires=[product_is_exact])
def mul_add(match: Match, pair: Affine) -> Patch:
    """x·w + b = ScaleShift(x, w, b), or Power(x, scale w, shift b)

    A pair that is marked as a dequantization, or has a constant for each channel, becomes a
    ScaleShift. Two plain numbers become a Power with the exponent 1, and x·1 + 0 just goes.
    """
    return _fold(match, pair)


@pattern("no-constant", "does float arithmetic on a variable and a constant")
def single_at(match: Match) -> Affine | None:
    """Its mark counts only on a static shape."""
    node, term = match.node, Term.of(match.node)
    if not (term and node.output.type in FLOATS and any(t.type in FLOATS for t in node.inputs)):
        return None
    return Affine((term,), is_marked(node) and static(term.data.shape) is not None)


@single_at.rule("mul-or-add", at=("Multiply", "Add", "Subtract"))
def mul_or_add(match: Match, single: Affine) -> Patch:
    """x·w = x·w + 0, and x + b = x·1 + b

    Arithmetic that found no partner becomes a ScaleShift or a Power by itself.
    """
    return _fold(match, single)
