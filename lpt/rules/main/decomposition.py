"""Splitting a FakeQuantize into integer codes and a dequantization."""

from __future__ import annotations

import numpy as np

from lpt.graph import Array, Constant, Patch, Tensor, Value
from lpt.graph.types import INTEGERS, limits
from lpt.rules.algebra.constants import is_uniform, round_half_away
from lpt.rules.algebra.dequantization import Dequantization
from lpt.rules.algebra.quantizer import (
    Quantizer,
    code_range,
    integer_convert_after,
    types_for_levels,
)
from lpt.rules.draft import Draft
from lpt.rules.rule import Finding, Match, condition, rule

ALIGNS_SIGNED_PAIRS = "aligns-signed-pairs"
"""An i8 pair is aligned even if it stays i8, as it would be on its way to u8."""


def quantizer_at(match: Match) -> Quantizer:
    quantizer = match.remember("quantizer", lambda: Quantizer.of(match.node))
    if quantizer is None:
        raise ValueError("the bounds of the FakeQuantize are not constant")
    return quantizer


def chosen_type(match: Match, quantizer: Quantizer) -> str:
    fitting = types_for_levels(quantizer.levels)
    chosen = match.markup.group(quantizer).type
    return chosen if chosen in fitting else quantizer.preferred_type or fitting[0]


@condition("weights", "no-rule", "quantizes activations", "weights are left to their layer")
def on_activations(match: Match) -> bool:
    return match.node.inputs[0].constant is None and 0 not in (match.node.output.shape or ())


@condition("already-split", "no-rule", "gives real values", "it has been split already")
def gives_real_values(match: Match) -> bool:
    versions = match.graph.versions(match.node.name)
    return not any(each.output.type in INTEGERS for each in versions) and not _convert(match)


@condition("no-convert", "no-rule", "a Convert to integers follows", "no Convert follows it")
def before_integer_convert(match: Match) -> bool:
    return _convert(match)


def _convert(match: Match) -> bool:
    """Whether a Convert follows that changes nothing, as the codes are whole and fit its type."""
    convert = integer_convert_after(match.graph, match.node)
    quantizer = convert and Quantizer.of(match.node)
    if not (convert and quantizer):
        return False
    least, most = limits(convert.output.type)
    return all(
        low % 1 == 0 == (high - low) % (quantizer.levels - 1)
        and least <= min(low, high) <= max(low, high) <= most
        for low, high in quantizer.intervals
    )


@condition("computed-bounds", "no-rule", "bounds are constant", "its bounds are not constants")
def constant_bounds(match: Match) -> Finding:
    bounds = [tensor.constant for tensor in match.node.inputs[1:]]
    return Finding(all(bound and bound.array.size for bound in bounds), port=None)


@condition(
    "no-common-type",
    "target",
    "a type suits every consumer",
    "no integer type holds its codes and suits every layer that reads them",
)
def has_a_type(match: Match) -> Finding:
    quantizer = quantizer_at(match)
    group = match.markup.group(quantizer)
    if group.type in types_for_levels(quantizer.levels):
        return Finding(True, {"": group.type})
    demands = {demand.types: demand.layer for demand in group.demands}
    values = {f"{layer} takes": " or ".join(types) for types, layer in demands.items()}
    return Finding(False, {"levels": quantizer.levels, **values}, None, tuple(demands.values()))


@condition(
    "type-suits", "no-rule", "has another type than is wanted", "its type suits its consumers"
)
def has_another_type(match: Match) -> bool:
    if match.node.output.type not in INTEGERS or not (quantizer := Quantizer.of(match.node)):
        return False
    wanted = match.markup.group(quantizer).type
    if wanted not in types_for_levels(quantizer.levels):
        return False
    return wanted != match.node.output.type or _is_yet_to_be_aligned(match, quantizer)


def _is_yet_to_be_aligned(match: Match, quantizer: Quantizer) -> bool:
    if ALIGNS_SIGNED_PAIRS not in match.options or match.node.output.type != "i8":
        return False
    if quantizer.levels != 256:  # It has been aligned, and lost levels by that.
        return False
    whole, after = quantizer.dequantized(match.graph)
    interval = _shared_interval(match, whole) if after else None
    if not interval:
        return False
    first, last = code_range(quantizer.levels, "i8")
    return not np.allclose(after.scale, (interval[1] - interval[0]) / (last - first), 1e-5, 0)


@condition(
    "shared-codes",
    "target",
    "one dequantization reads it",
    "its codes have other consumers, so it keeps a type that a layer does not want",
)
def read_by_one_dequantization(match: Match) -> Finding:
    quantizer = quantizer_at(match)
    values = {"is": match.node.output.type, "wanted": match.markup.group(quantizer).type}
    after = quantizer.dequantized(match.graph)[1]
    is_whole = after.multiply or (after and match.graph.sole_consumer(after.output))
    return Finding(bool(is_whole), values, None)


@condition("not-16-bit", "no-rule", "begins a 16-bit pair", "it begins no 16-bit pair")
def begins_wide_pair(match: Match) -> bool:
    if match.node.attrs["levels"] != 65536 or not _convert(match):
        return False
    return bool(quantizer_at(match).dequantized(match.graph)[1])


@rule("join-pair", at="FakeQuantize", pattern=[on_activations, begins_wide_pair])
def join_pair(match: Match) -> Patch:
    """(FakeQuantize(x, first, last) − z)·s = FakeQuantize(x, (first − z)·s, (last − z)·s)

    No int8 kernel reads 16-bit codes, so their quantizer and dequantization become one node.
    """
    return joined(Draft(match))


def joined(draft: Draft) -> Patch:
    """Make one FakeQuantize of the matched one and its dequantization."""
    node = draft.match.node
    quantizer, after = quantizer_at(draft.match).dequantized(draft.graph)
    assert isinstance(after.output, Value)
    inputs = (*node.inputs[:3], Constant.of(quantizer.low), Constant.of(quantizer.high))
    draft.put(node.replace(inputs=inputs, outputs=(after.output,)))
    return draft.patch()


@rule("absorb-convert", at="FakeQuantize", pattern=[on_activations, before_integer_convert])
def absorb_convert(match: Match) -> Patch:
    """Convert(FakeQuantize(x)) = FakeQuantize(x) as integers

    A quantizer whose outputs are whole codes can give them in the integer type itself.
    """
    draft = Draft(match)
    (convert,) = match.graph.consumers(match.node.output)
    draft.put(match.node.replace(outputs=convert.outputs), requeue=True)
    return draft.patch()


@rule(
    "decompose",
    at="FakeQuantize",
    pattern=[on_activations, gives_real_values],
    requires=[constant_bounds, has_a_type],
)
def decompose(match: Match) -> Patch:
    """FakeQuantize(x) = (q − z)·s, where s = (high − low)/(last code − first code)

    The quantizer now gives the integer codes q, and a dequantization restores the real values.
    The layers downstream decide between u8 and i8. Quantizers that meet in a Concat before a
    convolution are aligned: they share one scale, and the narrower ones keep fewer levels.
    """
    return _split(match, quantizer_at(match), Dequantization(match.node.output))


@rule(
    "retype",
    at="FakeQuantize",
    pattern=[on_activations, has_another_type],
    requires=[read_by_one_dequantization],
)
def retype(match: Match) -> Patch:
    """(q − z)·s = ((q ± 128) − (z ± 128))·s

    A quantizer and its dequantization change to the type that the layers downstream ask for.
    """
    return _split(match, *quantizer_at(match).dequantized(match.graph))


def _split(match: Match, quantizer: Quantizer, replaced: Dequantization) -> Patch:
    draft = Draft(match)
    integer_type = chosen_type(match, quantizer)
    zero_point: Array | None
    if interval := _shared_interval(match, quantizer):
        codes, zero_point, scale = aligned_codes(draft, quantizer, integer_type, interval)
    else:
        codes = emit_codes(draft, quantizer, integer_type)
        zero_point, scale, error = split_for(quantizer, integer_type)
        draft.rounds("the codes are made whole and the offset is dropped", error, scale)
    assert isinstance(replaced.output, Value)
    draft.dequantize(codes, zero_point, scale, replaced.output, like=replaced)
    return draft.patch()


def split_for(quantizer: Quantizer, integer_type: str) -> tuple[Array | None, Array, float]:
    """The zero point, if one is kept, the scale, and by how many steps the two may be off."""
    zero_point, scale = quantizer.split(integer_type)
    first, last = code_range(quantizer.levels, integer_type)
    error = 0.0 if last - first == quantizer.levels - 1 else 0.5
    if not zero_point.any():
        return None, scale, error
    if quantizer.preferred_type == integer_type:
        return None, scale, error + float(np.abs(zero_point * scale).max() / np.abs(scale).max())
    return zero_point, scale, error


def emit_codes(draft: Draft, quantizer: Quantizer, integer_type: str) -> Tensor:
    first, last = quantizer.codes(integer_type)
    bounds = {3: Constant.of(first, "f32"), 4: Constant.of(last, "f32")}
    node, matched = quantizer.node, draft.match.node
    if node is matched or (
        draft.graph.sole_consumer(node.output) and matched.inputs[0] is not node.output
    ):
        return draft.change(node, bounds, type=integer_type, requeue=node is matched).output
    inputs, name = [*node.inputs[:3], *bounds.values()], draft.name("codes", node.name)
    return draft.add(node.op, inputs, node.attrs, name=name, type=integer_type, like=node)


def _shared_interval(match: Match, quantizer: Quantizer) -> tuple[float, float] | None:
    alignment = match.markup.group(quantizer).alignment
    if not alignment or match.node.name not in match.markup.aligned_for:
        return None
    low, high = alignment.interval
    ends = quantizer.low, quantizer.high
    # After steps out of order the bounds may no longer be those that the markup saw.
    fits = all(is_uniform(end) and low <= end.flat[0] <= high for end in ends)
    return alignment.interval if fits and low < high else None


def aligned_codes(
    draft: Draft, quantizer: Quantizer, integer_type: str, interval: tuple[float, float]
) -> tuple[Tensor, Array | None, Array]:
    first, last = code_range(quantizer.levels, integer_type)
    scale = (interval[1] - interval[0]) / (last - first)
    exact_zero_point = first - interval[0] / scale
    zero_point = round_half_away(np.asarray(exact_zero_point))
    exact_ends = np.array([quantizer.low.flat[0], quantizer.high.flat[0]], np.float64) / scale
    ends = round_half_away(exact_ends + exact_zero_point)
    levels = max(int(abs(ends[1] - ends[0])) + 1, 2)
    error = np.abs(ends - zero_point - exact_ends).max()
    if levels != quantizer.levels:
        error += 0.5 + 0.5 * abs(exact_ends[1] - exact_ends[0]) / (quantizer.levels - 1)
    draft.rounds(f"aligned to a shared scale, it keeps {levels} levels", error, np.asarray(scale))
    bounds = {3: Constant.of(ends[0], "f32"), 4: Constant.of(ends[1], "f32")}
    node = draft.change(quantizer.node, bounds, {"levels": levels}, type=integer_type, requeue=True)
    return node.output, zero_point if zero_point else None, np.asarray(scale, np.float32)
